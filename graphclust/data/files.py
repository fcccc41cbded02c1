"""Opening files that may be compressed or inside a zip, with errors that name the file."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

import webencodings

from graphclust.data.limits import check_expansion, check_limit
from graphclust.errors import InputError, unknown

# Files are read in pieces of this size. It is a judgement: large enough that Python's work for each
# piece does not matter, and small enough that the copies made in cleaning its text do not either.
CHUNK_BYTES = 4 * 2**20

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, gzip.BadGzipFile, EOFError)

# A message quotes this many bytes around one that cannot be decoded.
_BYTES_SHOWN_BEFORE = 12
_BYTES_SHOWN_AFTER = 8


class FileError(InputError):
    """A mistake in a file, with a message that already names the file."""


@contextmanager
def errors_naming(source: object) -> Iterator[None]:
    """Turn any error in the block into a `FileError` whose message starts with `source`.

    Blocks may be nested. The innermost one names the file.
    """
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(f"{source}: {error}") from None
    except _DAMAGE_ERRORS as error:
        raise FileError(f"{source} is damaged or cut short ({error}). Copy it again.") from error
    except Exception as error:
        # The parsers raise almost any type of exception on malformed input.
        cause = str(error).rstrip(".") or type(error).__name__
        raise FileError(f"{source} cannot be read: {cause}. Check it, or save it again.") from error


@dataclass(frozen=True)
class File:
    """Something to read: a file, a folder, or a file inside a zip.

    Attributes
    ----------
    path : Path
        The file, folder or zip on disk.
    member : str or None
        The file's name inside the zip at `path`.
    sheet : str or None
        The sheet to read, if the file is a workbook.
    """

    path: Path
    member: str | None = None
    sheet: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def uncompressed_name(self) -> PurePosixPath:
        """The name within the folder or zip, without a final ``.gz``, ``.bz2`` or ``.xz``."""
        name = PurePosixPath(self.member or self.path.name)
        return name.with_suffix("") if name.suffix.lower() in _DECOMPRESSORS else name

    @property
    def suffix(self) -> str:
        """The suffix that tells the format, in lower case: ``.csv`` for ``edges.CSV.gz``."""
        return self.uncompressed_name.suffix.lower()

    @property
    def is_folder_or_zip(self) -> bool:
        """Whether it holds other files, which `members` lists."""
        return self.path.is_dir() or self.suffix == ".zip"

    def members(self) -> list["File"]:
        """List the files in this folder or zip, except for hidden ones."""
        if self.path.is_dir():
            files = [File(path) for path in sorted(self.path.iterdir()) if path.is_file()]
        else:
            with zipfile.ZipFile(self.path) as archive:
                check_limit("bytes unpacked", sum(entry.file_size for entry in archive.infolist()))
                names = sorted(name for name in archive.namelist() if not name.endswith("/"))
            files = [File(self.path, member=name) for name in names]
        return [file for file in files if not file.uncompressed_name.name.startswith(".")]

    def siblings(self) -> list["File"]:
        """List the files in the same folder or zip as this one, itself included."""
        container = self.path if self.member else self.path.parent
        return File(container).members()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the decompressed bytes. Any error in the block is reported as this file's."""
        source = zipfile.Path(self.path, self.member) if self.member else self.path
        decompress: Any = _DECOMPRESSORS.get(source.suffix.lower(), nullcontext)
        with errors_naming(self), source.open("rb") as packed, decompress(packed) as stream:
            if not stream.peek(1):
                raise InputError("The file is empty. Export it again.")
            yield stream

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        """Give a path to the plain content, for a library that takes no stream."""
        if self.member is None and self.uncompressed_name.name == self.path.name:
            yield self.path
            return
        with TemporaryDirectory() as folder:
            path = Path(folder, self.uncompressed_name.name)
            with path.open("wb") as stream:
                stream.writelines(self.chunks())
            yield path

    def chunks(self) -> Iterator[bytes]:
        """Yield the decompressed bytes in pieces, and stop with an error if there are too many."""
        with self.open() as stream:
            packed_bytes = self.path.stat().st_size
            unpacked_bytes = 0
            while chunk := stream.read(CHUNK_BYTES):
                unpacked_bytes += len(chunk)
                check_expansion(unpacked_bytes, packed_bytes)
                yield chunk

    def text(self, encoding: str) -> Iterator[str]:
        """Yield the text in pieces. A byte-order mark takes precedence over `encoding`."""
        if webencodings.lookup(encoding) is None:
            raise unknown("encoding", encoding, ["utf-8", "windows-1252", "shift_jis", "gbk"])
        line = 1
        try:
            pieces, _ = webencodings.iter_decode(self.chunks(), encoding, errors="strict")
            for piece in pieces:
                line += piece.count("\n")
                yield piece
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            start = max(0, error.start - _BYTES_SHOWN_BEFORE)
            shown = error.object[start : error.end + _BYTES_SHOWN_AFTER]
            raise FileError(
                f"{self}: line {line} is not {encoding} text, at {shown!r}. Save the file as "
                "UTF-8, or name its encoding, such as --encoding windows-1252."
            ) from None
