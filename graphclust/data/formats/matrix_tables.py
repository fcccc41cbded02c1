"""Recognising a table that is a matrix, in the layouts that people, R and pandas write."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.data.files import FileError
from graphclust.data.formats.edge_columns import MAJORITY, read_weights
from graphclust.data.formats.node_numbers import in_one_number_form
from graphclust.data.ids import consecutive_ids, find_ids, find_repeats
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph, from_matrix
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import ENDPOINT_NAMES, simplify_name
from graphclust.data.tables.numeric import NUMBER_LIKE
from graphclust.data.tables.values import Cells, has_numeric_type, is_missing, matches
from graphclust.data.two_mode import from_any_matrix, from_incidence

# The thresholds of the guesses are judgements.
# A table of two columns is always an edge list, even if it has the shape of a matrix.
_MIN_WIDTH = 3
# A narrower table could as well be an edge list with weights and times. So it is a matrix only if
# it has exactly the same ids across and down.
_MIN_DOUBTFUL_WIDTH = 5
# Where the ids across and down only overlap, one side has at most this many times the other's.
_MAX_SIDE_RATIO = 4
# An edge list has few zeros or blanks. A table of numbers with this share of them is a matrix.
_MIN_EMPTY_SHARE = 1 / 3
# With more zeros or blanks than this, the first two columns are no edge list's ends.
_MAX_EMPTY_SHARE_OF_ENDS = 0.2
# Ids across and down are looked for only if this share of the other cells are numbers.
_MIN_NUMBER_SHARE = 0.75
# Only this many columns are examined to see whether a table holds numbers.
_COLUMNS_EXAMINED = 30

_TOTAL_NAMES = {"total", "totals", "grandtotal", "sum", "all"}
_TRUE = r"(?i)^true$"
_ZERO = r"(?i)^(0([.,]0*)?|false)$"


def read_as_matrix(table: Table, options: Options) -> RawGraph | None:
    """Read the table as an adjacency or an incidence matrix, or return None if it is neither."""
    width = len(table.columns)
    if width < _MIN_WIDTH or (width < _MIN_DOUBTFUL_WIDTH and len(table) > width):
        return None
    may_have_header = table.header is not None or options.header is not False
    headed = table if table.header else table.with_first_row_as_header()
    simple_names = {simplify_name(name) for name in headed.header or []}
    has_end_names = any(simple_names.issuperset(pair) for pair in ENDPOINT_NAMES)
    # A few cells of other kinds do not make a matrix an edge list. They are reported by name.
    if len(headed) == 0 or _share_of_numbers(headed, headed.names[1:]) < _MIN_NUMBER_SHARE:
        return None

    if may_have_header and not has_end_names:
        headed = _without_totals(headed, options)
    if may_have_header and (graph := _with_ids_on_both_axes(headed, options)) is not None:
        return graph
    if width < _MIN_DOUBTFUL_WIDTH or has_end_names or not _holds_numbers(headed, headed.names[1:]):
        return None

    is_all_numbers = _holds_numbers(headed, headed.names[:1])
    first_row_is_numbers = table.header is None and _holds_numbers(table, table.names)
    if first_row_is_numbers and len(table) == width:
        return from_any_matrix(table.name, _values(table, table.names, options), options)
    if (
        may_have_header
        and is_all_numbers
        and len(headed) == width
        and _are_distinct(_header(headed))
    ):
        # The nodes are named across the top alone.
        values = _values(headed, headed.names, options)
        if _could_be_adjacency(values) and not options.is_two_mode:
            return from_matrix(table.name, values, ids=_header(headed), has_numeric_ids=False)

    if _empty_share(headed, headed.names[1:]) < _MIN_EMPTY_SHARE and not (
        options.is_two_mode and headed.first_column_is_unnamed
    ):
        return None
    row_ids = headed.text(headed.names[0]).combine_chunks()
    has_row_ids = may_have_header and _are_distinct(row_ids) and _are_distinct(_header(headed)[1:])
    is_bare_matrix = (
        first_row_is_numbers and _empty_share(table, table.names[:2]) > _MAX_EMPTY_SHARE_OF_ENDS
    )
    if not has_row_ids and not is_bare_matrix:
        return None
    if not options.is_two_mode:
        raise FileError(
            f"{table.name}: it seems to be a matrix whose rows and columns are different things. "
            "For clusters of the rows, of the columns or of both, give --two-mode source, target "
            "or both. If it holds features, give it as --features. If it is an edge list, name its "
            "--source-column and --target-column."
        )
    if has_row_ids:
        return _incidence(headed, options)
    return from_any_matrix(table.name, _values(table, table.names, options), options)


def _without_totals(table: Table, options: Options) -> Table:
    """Drop a last row or column that is named like a total, and is the sum of the others."""
    has_column = simplify_name(table.names[-1]) in _TOTAL_NAMES
    has_row = simplify_name(table.row(len(table) - 1)[0]) in _TOTAL_NAMES
    if not (has_column or has_row) or not _holds_numbers(table, table.names[1:]):
        return table
    values = _values(table, table.names[1:], options)
    if has_row and np.allclose(values[-1], values[:-1].sum(axis=0), rtol=1e-3):
        table = table.filter_rows(np.arange(len(table)) < len(table) - 1)
    if has_column and np.allclose(values[:, -1], values[:, :-1].sum(axis=1), rtol=1e-3):
        table = replace(table, columns=table.columns[:-1], header=table.names[:-1])
    return table


def _with_ids_on_both_axes(table: Table, options: Options) -> RawGraph | None:
    """Read a matrix whose header and first column name the same nodes, in any order."""
    id_column, *node_columns = table.names
    n_rows, n_columns = len(table), len(node_columns)
    if max(n_rows, n_columns) > _MAX_SIDE_RATIO * min(n_rows, n_columns):
        return None
    both = in_one_number_form(
        pa.concat_arrays([table.text(id_column).combine_chunks(), _header(table)[1:]])
    )
    row_ids, column_ids = both[:n_rows], both[n_rows:]
    if not (_are_distinct(row_ids) and _are_distinct(column_ids)):
        return None

    node_of_column = find_ids(column_ids, among=row_ids)
    n_shared = np.count_nonzero(node_of_column >= 0)
    is_wide = len(table.columns) >= _MIN_DOUBTFUL_WIDTH
    is_by_position = n_rows == n_columns > n_shared and _are_renamed(column_ids, row_ids)
    # A cross-tabulation lacks the row or the column of a node that is only ever at one end.
    overlaps = is_wide and n_shared >= MAJORITY * min(n_rows, n_columns)
    if not (n_shared == n_rows == n_columns or is_by_position or overlaps):
        return None
    if options.is_two_mode:
        return _incidence(table, options)

    values = _values(table, node_columns, options)
    if is_by_position:
        node_of_column = np.arange(n_columns)
    elif n_shared < max(n_rows, n_columns) and options.two_mode is None:
        # Rows and columns that are merely numbered need not be the same things.
        are_numbered = _count_up(row_ids) and _count_up(column_ids)
        if are_numbered and row_ids[0] == column_ids[0]:
            return None
    is_new = node_of_column < 0
    node_of_column[is_new] = n_rows + np.arange(np.count_nonzero(is_new))
    ids = pa.concat_arrays([row_ids, column_ids.filter(is_new)])
    entries = sp.coo_array(values)
    adjacency = sp.coo_array(
        (entries.data, (entries.row, node_of_column[entries.col])), shape=(len(ids), len(ids))
    )
    return from_matrix(
        table.name, adjacency, ids=ids, has_numeric_ids=has_numeric_type(table[id_column])
    )


def _are_renamed(column_ids: pa.Array, row_ids: pa.Array) -> bool:
    """Tell whether the header names the rows' nodes in their order, but as a program spells them.

    R calls the columns of a matrix without names V1, V2 and so on. It also puts an X before a name
    that starts with a digit, and points in place of spaces.
    """
    pairs = zip(column_ids.to_pylist(), row_ids.to_pylist(), strict=True)
    return all(
        simplify_name(column) in (simplify_name(row), f"x{simplify_name(row)}", f"v{row}")
        for column, row in pairs
    )


def _incidence(table: Table, options: Options) -> RawGraph:
    """Read a matrix whose first column and header name two kinds of thing."""
    id_column, *node_columns = table.names
    row_ids = table.text(id_column).combine_chunks()
    values = _values(table, node_columns, options)
    graph = from_incidence(table.name, values, options, row_ids, _header(table)[1:])
    return replace(graph, has_numeric_ids=has_numeric_type(table[id_column]))


def _values(table: Table, names: list[str], options: Options) -> NDArray[np.float64]:
    """Read these columns as weights. A cell may also be true, false or blank."""
    columns = []
    for name in names:
        text = table.text(name)
        text = pc.if_else(_is_no_edge(text), "0", pc.if_else(matches(text, _TRUE), "1", text))
        columns.append(read_weights(replace(table, columns=[text], header=[name]), name, options))
    return np.column_stack(columns)


def _is_no_edge(text: Cells) -> NDArray[np.bool_]:
    return matches(text, _ZERO) | is_missing(text)


def _header(table: Table) -> pa.Array:
    return pa.array([name.strip() for name in table.header or []], pa.string())


def _holds_numbers(table: Table, names: list[str]) -> bool:
    """Tell whether the top of these columns has nothing but numbers, truth values and blanks."""
    return _share_of_numbers(table, names) == 1


def _share_of_numbers(table: Table, names: list[str]) -> float:
    heads = [table.head(name) for name in names[:_COLUMNS_EXAMINED]]
    is_number = [matches(h, NUMBER_LIKE) | matches(h, _TRUE) | _is_no_edge(h) for h in heads]
    return float(np.mean(is_number))


def _empty_share(table: Table, names: list[str]) -> float:
    """Return the median share of zeros and blanks in the top of these columns."""
    heads = [table.head(name) for name in names[:_COLUMNS_EXAMINED]]
    shares = [_is_no_edge(head).mean() for head in heads]
    # The first two would be an edge list's ends, whatever sparse measurements follow them.
    return float(min(np.median(shares), max(shares[:2])))


def _could_be_adjacency(values: NDArray[np.float64]) -> bool:
    return bool(np.array_equal(values, values.T) or not values.diagonal().any())


def _are_distinct(ids: pa.Array) -> bool:
    return pc.index(ids, "").as_py() < 0 and len(find_repeats(ids)) == 0


def _count_up(ids: pa.Array) -> bool:
    """Tell whether the ids are 0, 1, 2 and so on, or 1, 2, 3 and so on."""
    return any(ids.equals(consecutive_ids(len(ids), first)) for first in (0, 1))
