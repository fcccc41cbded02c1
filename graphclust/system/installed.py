"""The entry points of the installed packages, which are read again only after an installation."""

import sys
from functools import lru_cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path


def entry_points_of(group: str) -> EntryPoints:
    """Return the entry points of a group. Reading them opens a file of every installed package."""
    # Installing or removing a package changes the folder that holds it.
    folders = [Path(name).stat() for name in sys.path if Path(name).exists()]
    state = tuple((folder.st_ino, folder.st_mtime_ns) for folder in folders)
    return _all_entry_points(state).select(group=group)


@lru_cache(maxsize=1)
def _all_entry_points(_state_of_path: object) -> EntryPoints:
    return entry_points()
