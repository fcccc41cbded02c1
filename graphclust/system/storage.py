"""Writing files so that they survive a crash, and the folder that holds unfinished work."""

import json
import os
import shutil
import stat
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphclust.errors import GraphclustError, InputError

_PRIVATE_FOLDER_MODE = 0o700
_PRIVATE_FILE_MODE = 0o600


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
    """Create a folder inside the state folder, or raise an error that says how to use another.

    Unfinished work holds ids and results from the user's data, so only the user may open the
    folders that this creates. One that exists keeps its permissions.
    """
    try:
        # With `parents=True`, the mode would apply to the last folder alone.
        missing_parents = [parent for parent in path.parents if not parent.exists()]
        for folder in [*reversed(missing_parents), path]:
            folder.mkdir(mode=_PRIVATE_FOLDER_MODE, exist_ok=True)
    except OSError as error:
        raise GraphclustError(
            f"Cannot make {path}: {error.strerror}. GRAPHCLUST_STATE names another folder."
        ) from error


def replace_file(path: Path, write: Callable[[Path], object]) -> None:
    """Write a file atomically, so that it is never seen half written, even after a power cut.

    ``write(temporary_path)`` writes the content to a file beside `path`, which is then renamed.
    A file that is replaced keeps its permissions, and a symbolic link is written through.
    """
    target = path.resolve()
    # The suffix is kept, because some writers choose their format by it.
    temporary = target.with_name(f".{uuid.uuid4().hex}{path.suffix.lower()}")
    try:
        if target.exists():
            # The new content must not be more readable than the old, even while it is written.
            temporary.touch(mode=_PRIVATE_FILE_MODE)
        write(temporary)
        with temporary.open("r+b") as file:
            if target.exists():
                _copy_permissions(target, temporary)
            os.fsync(file.fileno())
        temporary.replace(target)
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
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"Cannot read {path}: it does not hold a JSON object.")
    return document


def _copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the owner, group, mode and access control list of `old`, as far as is allowed."""
    old_status = old.stat()
    # A user may give a file to any group that they are in, but only root may give it away. Some
    # file systems, such as FAT, have no permissions to set.
    with suppress(OSError):
        shutil.chown(new, group=old_status.st_gid)
        shutil.chown(new, user=old_status.st_uid)
    with suppress(OSError):
        # Unlike `copymode`, this copies an access control list. It also copies the times.
        shutil.copystat(old, new)
        os.utime(new)
        if new.stat().st_gid != old_status.st_gid:
            # What one group was allowed must not pass to another.
            new.chmod(stat.S_IMODE(old_status.st_mode) & ~stat.S_IRWXG)
