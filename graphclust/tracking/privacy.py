"""Who may read a local store, whose database and artifacts hold values from the user's data.

What graphclust creates is for its user alone, unless it is in a folder that was set up for a team.
There the umask decides, as for any other file. What exists already is never changed.
"""

import os
import stat
from pathlib import Path

# The umask applies on top of each of these.
_PRIVATE_FOLDER_MODE = 0o700
_PRIVATE_FILE_MODE = 0o600
_SHARED_FILE_MODE = 0o666


def is_shared(folder: Path) -> bool:
    """Return whether a folder was opened to others on purpose, which no usual umask does."""
    status = folder.stat()
    if status.st_mode & stat.S_ISGID:
        return True
    # Anyone may write to a sticky folder, such as /tmp, but its users are no team.
    if status.st_mode & stat.S_ISVTX:
        return False
    if status.st_mode & stat.S_IWOTH:
        return True
    return bool(status.st_mode & stat.S_IWGRP) and status.st_gid != os.getegid()


def new_file_mode(folder: Path) -> int:
    """Return the mode with which to create a file in `folder`."""
    return _SHARED_FILE_MODE if is_shared(folder) else _PRIVATE_FILE_MODE


def protect_new_folder(path: Path) -> None:
    """Create the outermost missing folder of `path` as private, which hides all that goes in it."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    if missing and not is_shared(missing[-1].parent):
        missing[-1].mkdir(mode=_PRIVATE_FOLDER_MODE, exist_ok=True)
