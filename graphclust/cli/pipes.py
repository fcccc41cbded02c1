"""Letting a command finish its work after the reader of its output, such as ``head``, has left."""

import io
import sys
from collections.abc import Buffer
from typing import TextIO


class _PipeThatMayClose(io.FileIO):
    """A file descriptor that discards what it is given once nobody reads it."""

    def write(self, data: Buffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def outlive_closed_pipes() -> None:
    """Make standard output and standard error ignore a reader that has left.

    Plugins and libraries print too, so the streams themselves are replaced.
    """
    sys.stdout = _ignoring_closed_pipe(sys.stdout)
    sys.stderr = _ignoring_closed_pipe(sys.stderr)


def _ignoring_closed_pipe(stream: TextIO) -> TextIO:
    """Return a stream to the same place, or `stream` itself if that cannot be a pipe."""
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty() or stream.seekable():
        return stream
    stream.flush()
    return io.TextIOWrapper(
        io.BufferedWriter(_PipeThatMayClose(stream.fileno(), "w", closefd=False)),
        encoding=stream.encoding,
        errors=stream.errors,
        # Python writes through if it was told not to buffer its output.
        line_buffering=stream.line_buffering or stream.write_through,
    )
