"""Files on disk or in a zip, compressed or not, and errors that name them."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import webencodings

from graphclust.data.limits import check_expansion, check_limit
from graphclust.errors import InputError, unknown

CHUNK = 2**22

_DECOMPRESS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class FileError(InputError):
    """A mistake in a file, which the message names."""


@contextmanager
def blame(name: object) -> Iterator[None]:
    """Turn what goes wrong in the block into a message that names the file."""
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(f"{name}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, gzip.BadGzipFile, EOFError) as error:
        raise FileError(f"{name} is damaged or cut short ({error}). Copy it again.") from error
    except Exception as error:
        # The parsers raise almost any type on malformed input.
        cause = str(error).rstrip(".") or type(error).__name__
        raise FileError(f"{name} cannot be read: {cause}. Check it, or save it again.") from error


@dataclass(frozen=True)
class File:
    """A file, or the `member` of a zip. `sheet` picks from a workbook."""

    path: Path
    member: str | None = None
    sheet: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def plain(self) -> PurePosixPath:
        """The name within the folder or zip, without any suffix for compression."""
        name = PurePosixPath(self.member or self.path.name)
        return name.with_suffix("") if name.suffix.lower() in _DECOMPRESS else name

    @property
    def suffix(self) -> str:
        return self.plain.suffix.lower()

    def members(self) -> list["File"]:
        """The files in this folder or zip, less the hidden ones."""
        if self.path.is_dir():
            found = [File(path) for path in sorted(self.path.iterdir()) if path.is_file()]
        else:
            with zipfile.ZipFile(self.path) as archive:
                check_limit("bytes unpacked", sum(entry.file_size for entry in archive.infolist()))
                names = sorted(name for name in archive.namelist() if not name.endswith("/"))
            found = [File(self.path, name) for name in names]
        return [file for file in found if not file.plain.name.startswith(".")]

    def siblings(self) -> list["File"]:
        return File(self.path if self.member else self.path.parent).members()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        source = zipfile.Path(self.path, self.member) if self.member else self.path
        decompress: Any = _DECOMPRESS.get(source.suffix.lower(), nullcontext)
        with blame(self), source.open("rb") as packed, decompress(packed) as stream:
            if not stream.peek(1):
                raise InputError("The file is empty. Export it again.")
            yield stream

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            size, packed = 0, self.path.stat().st_size
            while chunk := stream.read(CHUNK):
                check_expansion(size := size + len(chunk), packed)
                yield chunk

    def text(self, encoding: str) -> Iterator[str]:
        """The text, in pieces. A byte-order mark takes precedence over `encoding`."""
        if webencodings.lookup(encoding) is None:
            raise unknown("encoding", encoding, ["utf-8", "windows-1252", "shift_jis", "gbk"])
        line = 1
        try:
            for piece in webencodings.iter_decode(self.chunks(), encoding, "strict")[0]:
                line += piece.count("\n")
                yield piece
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            shown = error.object[max(0, error.start - 12) : error.end + 8]
            raise FileError(
                f"{self}: line {line} is not {encoding} text, at {shown!r}. Save the file as "
                "UTF-8, or name its encoding, such as --encoding windows-1252."
            ) from None
