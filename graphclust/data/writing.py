"""Writing results to files."""

import os
import re
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphclust.errors import GraphclustError, InputError

# What a spreadsheet could run. A plain -5 or @handle cannot, and stays as it is so that it joins.
_FORMULA = re.compile(r"\s*(=|[-+@].*[(|!])", re.DOTALL)


def check_output(
    out: str | os.PathLike[str] | None, kinds: Sequence[str] = (".csv",)
) -> Path | None:
    """Refuse a path that cannot be written, so that no work is lost to it later."""
    if out is None:
        return None
    path = Path(out).expanduser()
    if path.suffix.lower() not in kinds:
        raise InputError(f"Cannot write {out}: the output must be a {' or '.join(kinds)} file.")
    if path.is_dir():
        raise InputError(f"Cannot write {out}: it is a folder.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {out}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {out}: the folder {path.parent} is read-only.")
    return path.resolve()


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    text = frame.select_dtypes(exclude="number")
    guarded = frame.assign(**{name: text[name].map(_as_text) for name in text})
    _replace(path, lambda draft: guarded.to_csv(draft, index=False))


def write_matrix(frame: pd.DataFrame, path: Path) -> None:
    """Write the bare values as ``.npy``, or as CSV with the ids on both sides."""
    if path.suffix.lower() == ".npy":
        _replace(path, lambda draft: np.save(draft, frame.to_numpy()))
    else:
        _replace(path, frame.rename(index=_as_text, columns=_as_text).to_csv)


def _replace(path: Path, write: Callable[[Path], object]) -> None:
    """Replace `path` in one step, so that it is never seen half written."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix.lower()}")
    try:
        write(draft)
        draft.replace(path)
    except OSError as error:
        raise GraphclustError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
