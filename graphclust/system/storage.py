"""Writing files so that they survive a crash, and the folder that holds unfinished work."""

import json
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from graphclust.errors import GraphclustError, InputError


def state_folder(beside: Path | None = None) -> Path:
    """Return the folder in which graphclust keeps unfinished work, without creating it.

    It is ``GRAPHCLUST_STATE`` if that is set. Otherwise it is ``.graphclust`` inside the folder
    `beside`, which defaults to the working folder.
    """
    override = os.environ.get("GRAPHCLUST_STATE")
    if override:
        return Path(override).expanduser().resolve()
    return (beside or Path.cwd()) / ".graphclust"


def make_folder(path: Path) -> None:
    """Create a folder inside the state folder, or raise an error that says how to use another."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GraphclustError(
            f"Cannot make {path}: {error.strerror}. GRAPHCLUST_STATE names another folder."
        ) from error


def replace_file(path: Path, write: Callable[[Path], object]) -> None:
    """Write a file atomically, so that it is never seen half written, even after a power cut.

    ``write(temporary_path)`` writes the content to a file beside `path`, which is then renamed.
    """
    # The suffix is kept, because some writers choose their format by it.
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix.lower()}")
    try:
        write(temporary)
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise GraphclustError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def replace_bytes(path: Path, data: bytes) -> None:
    """Write `data` to a file atomically, as `replace_file` does."""
    replace_file(path, lambda temporary: temporary.write_bytes(data))


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON object, or raise InputError that names the file."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
