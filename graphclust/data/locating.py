"""Finding the file that a path or a dataset's name refers to."""

import os
from difflib import get_close_matches
from pathlib import Path

from graphclust.data.files import File
from graphclust.data.formats.matrices import find_companions
from graphclust.data.named import CATALOGUE, fetch, local_datasets
from graphclust.data.tables.sheets import WORKBOOK_SUFFIXES
from graphclust.errors import InputError, unknown

# A file is suggested in place of a missing one only if difflib finds their paths this similar. It
# is a judgement, above difflib's default of 0.6 because the two paths share their folder anyway.
_MIN_SIMILARITY = 0.7


def locate(source: str | os.PathLike[str], may_be_dataset: bool) -> File:
    """Return the file, folder or sheet (``book.xlsx#Sheet``) that `source` names.

    If there is none and `may_be_dataset` is true, `source` is looked up as the name of a dataset,
    which is downloaded if need be.
    """
    name = os.fspath(source)
    path = Path(name).expanduser()
    # PyG makes folders such as "texas", which hold only other folders and so nothing to read.
    is_library_folder = (
        may_be_dataset and name in CATALOGUE and path.is_dir() and not File(path).members()
    )
    # An empty name would otherwise be the current folder.
    if name and path.exists() and not is_library_folder:
        return File(path)
    workbook, _, sheet = str(path).rpartition("#")
    if workbook.lower().endswith(WORKBOOK_SUFFIXES) and Path(workbook).exists():
        return File(Path(workbook), sheet=sheet)

    if may_be_dataset:
        local = local_datasets()
        if name in local:
            return File(local[name])
        if name in CATALOGUE:
            return File(fetch(name))
        is_bare_word = not path.suffix and len(path.parts) <= 1
        if is_bare_word:
            known = {"demo", *CATALOGUE, *local}
            raise unknown("dataset", name, known, "Or give the path of a file.")

    message = f"There is no file {name}."
    in_same_folder = [str(other) for other in path.parent.glob("*")]
    similar = get_close_matches(str(path), in_same_folder, n=1, cutoff=_MIN_SIMILARITY)
    if similar:
        message += f" Did you mean {similar[0]!r}?"
    raise InputError(message)


def absolute_name(source: str | os.PathLike[str], file: File) -> str:
    """Return a name for `source`, which was found at `file`, that works from any folder."""
    if file.sheet:
        return f"{file.path.resolve()}#{file.sheet}"
    if file.path == Path(source).expanduser():
        return str(file.path.resolve())
    # It is a dataset's name, which stays a name because its file is elsewhere on other machines.
    return str(source)


def paths_read(file: File) -> list[Path]:
    """Return the absolute paths of what is read for `file`, so that no output overwrites one."""
    files = file.members() if file.path.is_dir() else [file, *find_companions(file).values()]
    return [member.path.resolve() for member in files]
