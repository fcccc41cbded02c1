"""Reading CSV, TSV and whitespace-separated text into a table.

Arrow parses the file, because it is fast. It does not keep line numbers, so when a message needs
one, the file is read again with Python's own parser.
"""

import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from graphclust.data.files import File
from graphclust.data.limits import LIMITS, check_limit
from graphclust.data.options import Options
from graphclust.data.tables.header import (
    Purpose,
    TableLayout,
    find_layout,
    finish_table,
    with_header_from_comment,
)
from graphclust.data.tables.lines import COMMENT, DelimitedText
from graphclust.data.tables.table import HEAD_ROWS, Table
from graphclust.data.tables.values import Cells
from graphclust.errors import InputError

# A message quotes this many characters of a bad line.
_LINE_CHARACTERS_SHOWN = 80


def read_delimited(file: File, purpose: Purpose, options: Options) -> Table:
    """Read a delimited text file. Every column is text, so that an id such as 007 is kept."""
    text = DelimitedText(file, options)
    top_records = list(islice(text.records(), HEAD_ROWS))
    top_rows = [record.cells for record in top_records]
    layout = find_layout(top_rows, purpose, options)
    check_limit("columns", layout.width)

    # A quoted cell may span lines, so the lines above the data can outnumber the rows.
    lines_above = top_records[layout.first_data_row - 1].line if layout.first_data_row > 0 else 0
    try:
        columns = _parse_with_arrow(text, layout.width, lines_above)
    except pa.ArrowInvalid:
        # Either a row has the wrong length, which counting the rows reports with its line, or
        # there are no rows, which `finish_table` reports.
        n_rows = sum(1 for _ in _lines_of_data_rows(text, layout))
        if n_rows > 0:
            raise
        columns = [pa.chunked_array([], pa.string())] * layout.width
    check_limit("edges", len(columns[0]))

    table = Table(
        str(file),
        columns,
        header=None,
        locate_row=partial(_locate_row, text, layout),
        delimiter=text.delimiter,
        comments=text.top_comments(),
    )
    _check_quotes_are_closed(table, text)
    table = finish_table(table, layout, top_rows)
    if table.header is None and options.header is None:
        table = with_header_from_comment(table, purpose, options)
    return table


def _parse_with_arrow(text: DelimitedText, width: int, skip_lines: int) -> list[Cells]:
    """Parse the data rows. A row of another width is an error, unless it is blank or a comment."""

    def on_row_of_other_width(row: Any) -> str:
        is_blank = not row.text.strip(f" \t{text.delimiter}")
        return "skip" if is_blank or COMMENT.fullmatch(row.text) else "error"

    names = [str(index) for index in range(width)]
    parsed = arrow_csv.read_csv(
        io.BufferedReader(_Utf8Stream(text.blocks(skip_lines))),
        read_options=arrow_csv.ReadOptions(
            column_names=names, block_size=LIMITS["bytes in a line"], use_threads=False
        ),
        parse_options=arrow_csv.ParseOptions(
            delimiter=text.delimiter,
            newlines_in_values=True,
            invalid_row_handler=on_row_of_other_width,
        ),
        convert_options=arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return list(parsed.columns)


def _lines_of_data_rows(text: DelimitedText, layout: TableLayout) -> Iterator[int]:
    """Yield the line of each data row, and raise an error at a row of the wrong length."""
    for line, cells in islice(text.records(), layout.first_data_row, None):
        if len(cells) == layout.width:
            yield line
        elif any(cell.strip() for cell in cells):
            shown = text.delimiter.join(cells)[:_LINE_CHARACTERS_SHOWN]
            raise InputError(
                f"line {line} has {len(cells)} cells where the table has {layout.width}: "
                f"{shown!r}. Mend the line, quote any cell that holds {text.delimiter!r}, or give "
                "--delimiter."
            )


def _locate_row(text: DelimitedText, layout: TableLayout, row: int) -> str:
    """Say on which line a data row is."""
    line = next(islice(_lines_of_data_rows(text, layout), row, None))
    return f"line {line}"


def _check_quotes_are_closed(table: Table, text: DelimitedText) -> None:
    """Refuse a quote that is never closed, after which Arrow reads the rest as a single cell."""
    if len(table) == 0:
        return
    last_cell = table.row(len(table) - 1)[-1]
    if last_cell.count("\n") > 1:
        # The cell may really have several lines. The strict parser raises an error if it has not.
        list(text.records(strict=True))


class _Utf8Stream(io.RawIOBase):
    """A binary stream of the UTF-8 bytes of some pieces of text, for Arrow to read from."""

    def __init__(self, pieces: Iterator[str]) -> None:
        # An empty piece would be taken for the end of the stream.
        self._pieces = (piece for piece in pieces if piece)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if len(self._unread) == 0:
            self._unread = memoryview(next(self._pieces, "").encode())
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        return size
