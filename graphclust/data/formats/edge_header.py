"""Deciding whether the first row of an edge list is a header, a line of counts, or an edge."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.files import FileError
from graphclust.data.formats.node_numbers import number_nodes
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import ENDPOINT_NAMES, WEIGHT_NAMES, simplify_name
from graphclust.data.tables.numeric import NUMBER_LIKE
from graphclust.data.tables.values import matches

# The thresholds of the guesses are judgements, which the user's options overrule.
# In deciding whether the first row is a header, only this many columns are examined.
_COLUMNS_EXAMINED = 8
# If isolated pairs are a smaller share of the edges than this, a first row like one is a header.
_RARE_ISOLATED_PAIRS = 0.01
# In a table of fewer rows, a first row that counts the rest may do so by chance.
_MIN_ROWS_FOR_COUNTS = 10


def without_first_row_of_names(table: Table) -> Table:
    """Take off the first row of a table that has no header yet, unless that row is an edge."""
    if _first_row_counts_the_rest(table):
        table.notes.append(
            f"skipped {table.locate_row(0)}, which counts the nodes and edges; "
            "--no-header makes it an edge"
        )
        return table.filter_rows(np.arange(len(table)) > 0)
    if _first_row_numbers_the_columns(table) or _first_row_is_header(table):
        table = table.with_first_row_as_header()
        table.notes.append(f"took {table.header} for the header; --no-header makes it an edge")
        if table.header == [str(number) for number in range(len(table.columns))]:
            # Such a header names nothing, so the columns are still known by their positions.
            table = replace(table, header=None)
    return table


def _first_row_counts_the_rest(table: Table) -> bool:
    """Tell whether the first row gives the numbers of nodes and of edges, in either order."""
    cells = table.row(0)
    n_rows = len(table) - 1
    if n_rows < _MIN_ROWS_FOR_COUNTS or not all(cell.isdecimal() for cell in cells):
        return False
    counts = [int(cell) for cell in cells]
    # An undirected edge may be counted once, and listed in both directions.
    n_edges = next((count for count in counts if n_rows in (count, 2 * count)), None)
    if n_edges is None:
        return False
    counts.remove(n_edges)
    ids, _ = number_nodes(table.columns[0][1:], table.columns[1][1:])
    if not matches(ids, r"^\d{1,18}$").all():
        return True
    highest = pc.max(ids.cast("int64")).as_py()
    if n_edges <= highest:
        # The row could be an edge of existing nodes, so its other count has to fit exactly.
        return any(count in (len(ids), highest + 1) and count > 1 for count in counts)
    return max(counts) >= len(ids)


def _first_row_numbers_the_columns(table: Table) -> bool:
    """Tell whether the first row is the header 0, 1, ... that pandas writes by default."""
    if len(table) == 1 or table.row(0) != [str(number) for number in range(len(table.columns))]:
        return False
    ends = table.names[:2]
    if any(matches(table.head(name)[1:], "^[012]$").any() for name in ends):
        # An edge from 0 to 1 is the likeliest first row of all, wherever the ids start from 0.
        weights = [table.head(name)[1:] for name in table.names[2:3]]
        return any(matches(cells, r"^0\.\d+$").all() for cells in weights)
    return not any(matches(table.text(name)[1:], "^[012]$").any() for name in ends)


def _first_row_is_header(table: Table) -> bool:
    """Decide whether a first row without the usual names is a header or an edge.

    The tests run from the surest to the weakest. If none decides, the user is asked.
    """
    first_row = table.row(0)
    if len(table) == 1:
        return any(simplify_name(cell) in WEIGHT_NAMES for cell in first_row[2:])
    cells_below = [table.head(name)[1:] for name in table.names[:_COLUMNS_EXAMINED]]
    has_numbers_below = [matches(cells, NUMBER_LIKE).all() for cells in cells_below]
    is_word_above_numbers = [
        has_numbers and not re.match(NUMBER_LIKE, cell)
        for has_numbers, cell in zip(has_numbers_below, first_row, strict=False)
    ]

    # Where the ids are numbers, a word above them is a name.
    if any(has_numbers_below[:2]):
        return any(is_word_above_numbers[:2])

    # The names of columns do not appear again as nodes.
    is_isolated_pair = _mark_isolated_pairs(table)
    if not is_isolated_pair[0]:
        return False

    # A further column of numbers, such as the weights, has either a name or a number on top.
    if any(has_numbers_below):
        return any(is_word_above_numbers)

    # A cell such as "item8" above "item0" and "item1" is one more id.
    id_patterns = {_mask_digits(cell) for cells in cells_below[:2] for cell in cells.to_pylist()}
    if _mask_digits(first_row[0]) in id_patterns:
        return False

    if _look_like_paired_names(first_row[0], first_row[1]):
        return True

    # The row is a header or an isolated pair, and the latter is unlikely if few other rows are.
    # Files that are separated by spaces seldom have a header, so for them this is not enough.
    if is_isolated_pair[1:].mean() < _RARE_ISOLATED_PAIRS and table.delimiter != " ":
        return True
    raise FileError(
        f"{table.name}: {table.locate_row(0)}, {first_row[:2]}, may be a header or an edge between "
        "two nodes that have no other. Give --header or --no-header."
    )


def _mark_isolated_pairs(table: Table) -> NDArray[np.bool_]:
    """Mark each row whose first two cells appear nowhere else in the first two columns."""
    _, endpoints = number_nodes(table.columns[0], table.columns[1])
    appears_once = np.bincount(endpoints.ravel()) == 1
    return np.asarray(appears_once[endpoints].all(axis=0))


def _mask_digits(cell: str) -> str:
    """Replace each number in a cell by 0, so that "item8" and "item12" become equal."""
    return re.sub(r"\d+", "0", cell)


def _look_like_paired_names(first: str, second: str) -> bool:
    """Tell whether two cells are a usual pair of names, or are like "user_a" and "user_b"."""
    if (simplify_name(first), simplify_name(second)) in ENDPOINT_NAMES:
        return True
    return len(first) > 1 and first[:-1] == second[:-1]
