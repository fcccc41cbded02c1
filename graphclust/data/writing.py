"""Writing results to files, and checking beforehand that they can be written.

Every file is replaced in one step, so that it is never seen half written.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphclust.data.own_outputs import MAIN_SHEET, is_own_output, record_sheets
from graphclust.errors import InputError
from graphclust.system.storage import replace_file

# The suffixes that `write_table` knows.
TABLES = (".csv", ".parquet", ".xlsx")
# An Excel sheet has 2**20 rows, and the header takes one of them.
MAX_SHEET_ROWS = 2**20 - 1
MAX_SHEET_COLUMNS = 2**14
# Excel counts a cell's text in UTF-16, where a character such as an emoji takes two places.
MAX_CELL_CHARACTERS = 2**15 - 1
# A message quotes this much of a text that is too long.
_CHARACTERS_QUOTED = 30

# A sheet's column is as wide as the longest of its first cells, up to a limit, plus some padding.
# The widths are in characters, and all three numbers are a matter of appearance.
_ROWS_MEASURED = 100
_MAX_COLUMN_WIDTH = 60
_COLUMN_PADDING = 2

# Text that a spreadsheet could run as a formula. A plain -5 or @handle cannot be run, and is left
# as it is so that it still matches the user's own ids.
_FORMULA = re.compile(r"\s*(=|[-+@].*[(|!])", re.DOTALL)
# The characters that XML 1.0 forbids. Workbooks and GraphML are both XML.
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_output(out: str | os.PathLike[str], suffixes: Sequence[str]) -> Path:
    """Refuse a path that cannot be written, before any work is done that would be lost.

    The path must end in one of `suffixes`. It is returned as an absolute path.
    """
    path = Path(out).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {out}: the output must be a {' or '.join(suffixes)} file.")
    if path.is_dir():
        raise InputError(f"Cannot write {out}: it is a folder.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {out}: it is a device or a pipe, and not a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {out}: it is read-only.")
    target = path.resolve()
    folder = target.parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {out}: the folder {folder} does not exist.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {out}: the folder {folder} is read-only.")
    # The suffix chooses the format, so a link's own must be kept.
    return target if target.suffix == path.suffix else path.absolute()


def check_replaceable(path: Path, *, overwrite: bool = False) -> None:
    """Refuse to replace a file that graphclust did not write, unless `overwrite` allows it."""
    if overwrite or not path.exists():
        return
    # An empty file, as from `mktemp`, has nothing to lose.
    if path.stat().st_size > 0 and not is_own_output(path):
        raise InputError(
            f"Cannot write {path}: it exists, and holds something that graphclust did not write. "
            "Choose another name, or give --overwrite to replace it."
        )


def check_contents(
    path: Path, inputs: Sequence[Path], ids: Iterable[Any], n_rows: int, *, overwrite: bool = False
) -> None:
    """Refuse to destroy a user's file, or to write what the format cannot hold.

    The output will hold the node `ids`, in a table of `n_rows` rows. `overwrite` is as for
    `check_replaceable`, but never allows replacing one of the `inputs`.
    """
    suffix = path.suffix.lower()
    if path.exists() and any(path.samefile(input_path) for input_path in inputs):
        raise InputError(f"Cannot write {path}: it is an input. Choose another name.")
    check_replaceable(path, overwrite=overwrite)
    if suffix == ".xlsx":
        _check_sheet_size(path, n_rows)
    if suffix in (".xlsx", ".graphml"):
        for node in map(str, ids):
            if _NOT_IN_XML.search(node):
                raise InputError(f"Cannot write {path}: it cannot hold the id {node!r}. Use .csv.")
            if suffix == ".xlsx":
                _check_id_fits_cell(path, node)


def write_table(
    frame: pd.DataFrame,
    path: Path,
    id_columns: Sequence[str] = (),
    extra_sheets: Callable[[], Mapping[str, pd.DataFrame]] = dict,
) -> None:
    """Write a frame, without its index, as Parquet or a workbook if the suffix says so, or as CSV.

    Parameters
    ----------
    frame : pandas.DataFrame
    path : Path
    id_columns : sequence of str, optional
        The columns that hold node ids. A workbook stores them as text, since Excel would round a
        long number.
    extra_sheets : callable, optional
        Returns further sheets by their titles. It is called only for a workbook.
    """
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        replace_file(path, partial(frame.to_parquet, index=False))
    elif suffix == ".xlsx":
        sheets = {MAIN_SHEET: frame.astype(dict.fromkeys(id_columns, str)), **extra_sheets()}
        # Not all of this is known before the fit: an embedding's width, or the ids that have left.
        for sheet in sheets.values():
            _check_sheet_size(path, *sheet.shape)
        for column in id_columns:
            for node in frame[column]:
                _check_id_fits_cell(path, str(node))
        replace_file(path, partial(_write_workbook, sheets))
    else:
        text = frame.select_dtypes(exclude="number")
        escaped = frame.assign(**{name: text[name].map(_escape_formula) for name in text})
        replace_file(path, partial(escaped.to_csv, index=False))


def write_graphml(nodes: pd.DataFrame, adjacency: sp.csr_array, path: Path) -> None:
    """Write a graph. The first column of `nodes` has the ids, and the others become attributes."""
    import networkx as nx

    ids = nodes.iloc[:, 0].astype(str).to_numpy()
    attributes = nodes.iloc[:, 1:].to_dict("records")
    edges = sp.triu(adjacency)
    network = nx.Graph()
    network.add_nodes_from(zip(ids, attributes, strict=True))
    network.add_weighted_edges_from(
        zip(ids[edges.row], ids[edges.col], edges.data.tolist(), strict=True)
    )
    replace_file(path, partial(nx.write_graphml, network, named_key_ids=True))


def write_matrix(frame: pd.DataFrame, path: Path) -> None:
    """Write a node-by-node matrix: its bare values as ``.npy``, or as CSV with the nodes' ids."""
    if path.suffix.lower() == ".npy":
        replace_file(path, lambda draft: np.save(draft, frame.to_numpy()))
    else:
        escaped = frame.rename(index=_escape_formula, columns=_escape_formula)
        replace_file(path, escaped.to_csv)


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that was put before a CSV cell to keep it from being run."""
    if cell.startswith("'") and _FORMULA.match(cell[1:]):
        return cell[1:]
    return cell


def _escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would otherwise run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell):
        return f"'{cell}"
    return cell


def _check_sheet_size(path: Path, n_rows: int, n_columns: int = 1) -> None:
    if n_rows > MAX_SHEET_ROWS:
        raise InputError(f"Cannot write {path}: {n_rows:,} rows do not fit a sheet. Use .csv.")
    if n_columns > MAX_SHEET_COLUMNS:
        raise InputError(
            f"Cannot write {path}: {n_columns:,} columns do not fit a sheet. Use .csv."
        )


def _check_id_fits_cell(path: Path, node: str) -> None:
    if _shortened(node) != node:
        raise InputError(
            f"Cannot write {path}: the id that begins {node[:_CHARACTERS_QUOTED]!r} is past a "
            f"cell's limit of {MAX_CELL_CHARACTERS:,} characters. Use .csv."
        )


def _shortened(text: str) -> str:
    """Return as much of `text` as a cell holds, with an ellipsis if that is not all of it."""
    bytes_per_place = 2
    encoded = text.encode("utf-16-le", errors="surrogatepass")
    if len(encoded) <= bytes_per_place * MAX_CELL_CHARACTERS:
        return text
    kept = encoded[: bytes_per_place * (MAX_CELL_CHARACTERS - 1)]
    return kept.decode("utf-16-le", errors="ignore") + "…"


def _write_workbook(frames: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write each frame as a sheet, with its key for the title."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def to_cell(sheet: Any, value: Any) -> Any:
        if value is pd.NA:
            return None
        if not isinstance(value, str):
            return value
        # The type "s" keeps text that starts with "=" from being a formula, and the format "@"
        # keeps Excel from converting the text when the cell is edited.
        cell = WriteOnlyCell(sheet, _shortened(_NOT_IN_XML.sub(" ", value)))
        cell.data_type = "s"
        cell.number_format = "@"
        return cell

    book = Workbook(write_only=True)
    for title, frame in frames.items():
        sheet = book.create_sheet(title)
        for position, (name, values) in enumerate(frame.head(_ROWS_MEASURED).items(), start=1):
            longest = max(len(str(value)) for value in [name, *values])
            width = min(longest, _MAX_COLUMN_WIDTH) + _COLUMN_PADDING
            sheet.column_dimensions[get_column_letter(position)].width = width
        for row in chain([frame.columns], frame.itertuples(index=False)):
            sheet.append([to_cell(sheet, value) for value in row])
    record_sheets(book)
    book.save(path)
