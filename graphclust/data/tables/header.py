"""Finding where a table starts in a text file or a sheet, and removing what is not data.

People put titles above a table, leave blank rows in it, and often give it no header. This module
decides that a row is the header only when the row itself shows it. Doubtful cases are decided
later, when the ids can be examined, in `formats.edge_list` and `node_table`.
"""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.options import Options
from graphclust.data.tables.column_names import CLEAR_ENDPOINT_NAMES, CLEAR_ID_NAMES, simplify_name
from graphclust.data.tables.table import Table
from graphclust.data.tables.values import Cells, as_text
from graphclust.errors import InputError, counted

# What a table has a row for. It decides which names of columns are expected.
type Purpose = Literal["edges", "nodes"]
type Row = Sequence[str]

# A table must start within this many rows. The number is a judgement: it allows a long preamble,
# and makes it unlikely that a data row far down, with a cell such as "id", is taken for the header.
MAX_TITLE_ROWS = 40
# A title is taken to fill at most this share of a row, and a header more. This is a judgement too.
_MAX_TITLE_FILL = 0.5
# A title is unlikely to have exactly one word fewer than an edge table this wide has columns.
_MIN_MATRIX_WIDTH = 5
# A note quotes this many characters of a skipped title.
_TITLE_CHARACTERS_SHOWN = 40


class TableLayout(NamedTuple):
    """Where a table is among the rows of its file.

    Attributes
    ----------
    first_row : int
        The index of the table's first row. The rows above it are titles, comments or blank.
    width : int
        The number of columns.
    has_header : bool
        True if the first row is certainly the header. False if it is not, or if that is in doubt.
    """

    first_row: int
    width: int
    has_header: bool

    @property
    def first_data_row(self) -> int:
        """The index of the first row that is not known to be the header."""
        return self.first_row + 1 if self.has_header else self.first_row


def find_layout(rows: Sequence[Row], purpose: Purpose, options: Options) -> TableLayout:
    """Find the table in the first `rows` of a file. Blank lines and comments are empty rows."""
    n_filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    non_blank = [index for index, count in enumerate(n_filled) if count > 0]
    if not non_blank:
        raise InputError("The file is empty, apart from blank lines or comments.")
    # A tie goes to the length that comes first, and later rows are the likelier to be data.
    width = statistics.mode(len(rows[index]) for index in reversed(non_blank))
    candidates = [index for index in non_blank if index < MAX_TITLE_ROWS]
    header_allowed = options.header is not False
    header_stated = options.header is True

    # A row with the usual names of columns is the header, whatever is above it.
    if header_allowed:
        for index in candidates:
            is_full = n_filled[index] > _MAX_TITLE_FILL * width
            if is_full and _has_expected_names(rows[index], purpose, options):
                return TableLayout(index, max(width, len(rows[index])), has_header=True)

    # Otherwise the table starts at the first row that does not look like a title.
    typical_filled = statistics.median(n_filled[index] for index in non_blank)
    for index in candidates:
        row = rows[index]
        next_row_is_filled = index + 1 in candidates
        lacks_one_cell = n_filled[index] == width - 1
        may_be_matrix = width >= _MIN_MATRIX_WIDTH
        may_lack_id_name = (purpose == "nodes" or may_be_matrix) and next_row_is_filled
        # The header of a matrix may be all numbers, since those can be ids.
        names_each_node = lacks_one_cell and len(set(row)) == len(row) == width - 1
        if purpose == "edges" and may_be_matrix and names_each_node and next_row_is_filled:
            return TableLayout(index, width, has_header=header_allowed)
        if may_lack_id_name and lacks_one_cell and _is_header_without_id_name(row, width):
            return TableLayout(index, width, has_header=header_allowed)

        # A title that is split at its spaces can fill a row, but then a blank line follows it.
        stands_apart = index == candidates[0] and len(row) != width and not next_row_is_filled
        is_title = stands_apart or _looks_like_title(row, n_filled[index], typical_filled)
        # An edge whose other cells are empty fills as little of its row as a title does.
        is_edge = purpose == "edges" and _looks_like_edge(row, width, rows[index + 1 :])
        if is_edge or not is_title:
            return TableLayout(index, max(width, len(row)), has_header=header_stated)

    fullest_row = n_filled.index(max(n_filled))
    return TableLayout(fullest_row, width, has_header=header_stated)


def finish_table(table: Table, layout: TableLayout, top_rows: Sequence[Row]) -> Table:
    """Set the header if it is known, note any titles, and drop rows and columns without data.

    `table` holds the rows from ``layout.first_data_row`` on, and `top_rows` are the file's rows in
    which the layout was found.
    """
    written_names = list(top_rows[layout.first_row]) if layout.has_header else []
    columns = _drop_empty_last_columns(table.columns, written_names)
    header = None
    if layout.has_header:
        # A header that is too short lacks its first name, as in the files of R's write.table.
        n_unnamed = max(0, len(columns) - len(written_names))
        header = [""] * n_unnamed + written_names[: len(columns)]
    notes = _notes_on_titles(top_rows[: layout.first_row])
    table = replace(table, columns=columns, header=header, notes=notes)

    table = _drop_rows_equal_to(table, [""] * len(columns))
    if header:
        # Files that were joined end to end repeat their header.
        table = _drop_rows_equal_to(table, header)
    if len(table) == 0:
        raise InputError("The table is empty: it has a header and no rows.")
    return table


def with_header_from_comment(table: Table, purpose: Purpose, options: Options) -> Table:
    """Use the last comment above a table as its header, if it names the columns in the usual way.

    That is how NumPy's ``savetxt`` and many collections of networks write a header.
    """
    if not table.comments:
        return table
    for delimiter in (table.delimiter, ",", None):
        names = [name.strip() for name in table.comments[-1].split(delimiter)]
        if len(names) == len(table.columns) and _has_expected_names(names, purpose, options):
            return replace(table, header=names)
    return table


def _has_expected_names(row: Row, purpose: Purpose, options: Options) -> bool:
    """Tell whether a row holds the usual names of columns, or a name that the user gave."""
    names = {simplify_name(cell) for cell in row}
    if purpose == "edges":
        has_usual_names = any(names.issuperset(pair) for pair in CLEAR_ENDPOINT_NAMES)
        requested = [options.source_column, options.target_column, options.weight_column]
    else:
        has_usual_names = not names.isdisjoint(CLEAR_ID_NAMES)
        requested = [options.id_column, options.label_column]
    # A column that was requested by its position says nothing about the header.
    requested_names = {simplify_name(name) for name in requested if name and not name.isdigit()}
    return has_usual_names or not names.isdisjoint(requested_names)


def _is_header_without_id_name(row: Row, width: int) -> bool:
    """Tell whether a row that lacks one cell is a header as pandas or R writes it."""
    if len(row) == width:
        # pandas leaves the cell above the index empty.
        return not row[0]
    # R's write.table leaves that cell out. A single word is more likely to be a title.
    return len(row) == width - 1 and len(row) > 1 and not any(cell.isdigit() for cell in row)


def _looks_like_title(row: Row, n_filled: int, typical_filled: float) -> bool:
    """Tell whether a row is much emptier than most, or starts like ``Exported on:``."""
    if row[0].strip().endswith(":"):
        return True
    if typical_filled == 1:
        # In a table of one column, every row has a single cell.
        return False
    return n_filled == 1 or n_filled <= _MAX_TITLE_FILL * typical_filled


def _looks_like_edge(row: Row, width: int, later_rows: Sequence[Row]) -> bool:
    """Tell whether a row starts with two ids, of which one is also in a later edge."""
    endpoints = row[:2]
    if len(row) != width or not all(endpoints):
        return False
    return any(cell in endpoints for later_row in later_rows for cell in later_row[:2])


def _notes_on_titles(rows_above: Sequence[Row]) -> list[str]:
    """Return a note if any text above the table was skipped."""
    lines = [" ".join(row).strip() for row in rows_above]
    titles = [line for line in lines if line]
    if not titles:
        return []
    first_title = titles[0][:_TITLE_CHARACTERS_SHOWN]
    return [f"skipped {counted(len(titles), 'line')} above the table, from {first_title!r}"]


def _drop_empty_last_columns(columns: list[Cells], names: list[str]) -> list[Cells]:
    """Drop the columns without a name or a value, which delimiters at the ends of lines make."""
    kept = list(columns)
    while len(kept) > 1:
        is_named = any(name.strip() for name in names[len(kept) - 1 :])
        # The first cell is tested by itself, since it usually spares a pass over the column.
        if is_named or not _equals(kept[-1][:1], "").all() or not _equals(kept[-1], "").all():
            break
        kept.pop()
    return kept


def _drop_rows_equal_to(table: Table, unwanted: Row) -> Table:
    """Drop every row whose cells are those of `unwanted`."""
    is_unwanted = np.ones(len(table), dtype=bool)
    for cells, text in zip(table.columns, unwanted, strict=True):
        if not is_unwanted.any():
            break
        is_unwanted &= _equals(cells, text.strip())
    return table.filter_rows(~is_unwanted)


def _equals(cells: Cells, text: str) -> NDArray[np.bool_]:
    """Compare each cell with `text`, a chunk at a time so that a long column is never copied."""
    chunks = [pc.equal(as_text(chunk), text) for chunk in cells.chunks]
    return np.asarray(pa.chunked_array(chunks, pa.bool_()))
