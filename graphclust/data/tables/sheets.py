"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from graphclust.data.files import File
from graphclust.data.limits import check_expansion, check_limit
from graphclust.data.options import Options
from graphclust.data.tables.header import Purpose, find_start, tidied
from graphclust.data.tables.table import HEAD_ROWS, Table, to_column
from graphclust.errors import InputError, unknown

_SHEET_NAMES = {"edges": "edge|link|connection", "nodes": "node|vert|element|graphclust$"}


def node_sheet(file: File) -> File | None:
    """The workbook's sheet of nodes, if it has one beside its edges."""
    with _workbook(file) as book:
        names = _named(book.sheetnames, "nodes") if _named(book.sheetnames, "edges") else []
    return File(file.path, file.member, names[0]) if len(names) == 1 else None


def read_sheet(file: File, purpose: Purpose, options: Options) -> Table:
    with _workbook(file) as book:
        sheet = _choose(book, file, purpose)
        # The size that a sheet states is often wrong.
        sheet.reset_dimensions()
        rows = [_trimmed(row) for row in sheet.iter_rows(values_only=True)]
    width = max(map(len, rows), default=0)
    check_limit("values", width * len(rows), 200_000_000)
    left = next((at for at in range(width) if any(row[at:][:1] > [""] for row in rows)), 0)
    rows = [(row + [""] * (width - len(row)))[left:] for row in rows]
    start = find_start(rows[:HEAD_ROWS], purpose, options)
    body = start.row + start.is_header
    columns = [to_column([row[at] for row in rows[body:]]) for at in range(start.width)]
    table = Table(f"{file}#{sheet.title}", columns, None, lambda row: f"row {body + row + 1}")
    # Numbers are written here with a point, whatever the sheet shows.
    table.delimiter = ","
    titles = [" ".join(row).strip() for row in rows[: start.row]]
    return tidied(table, start, rows[start.row], [title for title in titles if title])


@contextmanager
def _workbook(file: File) -> Iterator[Any]:
    from openpyxl import load_workbook

    with file.open() as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist())
        check_expansion(unpacked, file.path.stat().st_size)
        with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
            yield book


def _named(names: list[str], purpose: Purpose) -> list[str]:
    return [name for name in names if re.match(_SHEET_NAMES[purpose], name, re.IGNORECASE)]


def _choose(book: Any, file: File, purpose: Purpose) -> Any:
    if file.sheet is not None:
        if file.sheet not in book.sheetnames:
            raise unknown("sheet", file.sheet, book.sheetnames)
        return book[file.sheet]
    used = [sheet.title for sheet in book.worksheets if _holds_a_table(sheet)]
    names = _named(used, purpose) or used or book.sheetnames[:1]
    if len(names) > 1:
        raise InputError(f"It has the sheets {', '.join(names)}. Name one, as in {file}#{names[0]}")
    return book[names[0]]


def _holds_a_table(sheet: Any) -> bool:
    sheet.reset_dimensions()
    wide = sum(sum(map(bool, _trimmed(row))) > 1 for row in islice(sheet.values, HEAD_ROWS))
    return wide > 1 and not re.match("read ?me|notes|about", sheet.title, re.IGNORECASE)


def _trimmed(row: tuple[Any, ...]) -> list[str]:
    cells = ["" if value is None else str(value) for value in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
