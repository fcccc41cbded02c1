"""Finding which node each row of features or labels belongs to."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.files import FileError, errors_naming
from graphclust.data.ids import consecutive_ids, find_ids, normalise_ids
from graphclust.data.node_table import prepare_node_table
from graphclust.data.options import Options
from graphclust.data.raw_graph import NodeData, RawGraph
from graphclust.data.tables import Table
from graphclust.data.tables.values import has_numeric_type, matches
from graphclust.errors import counted

# A number of up to 18 digits always fits an int64.
_NODE_NUMBER = r"^\d{1,18}$"
# A message quotes this many ids as examples.
_IDS_SHOWN = 3


class MatchedData(NamedTuple):
    """Features or labels whose rows have been matched with the nodes of a `RawGraph`.

    Attributes
    ----------
    name : str
        What messages call it.
    content : Table, array or sparse matrix
    node_of_row : ndarray of shape (n_rows,)
        The index of each row's node, or -1 for a row that is left out.
    id_column : str or None
        The table's column of ids, if it has one.
    """

    name: str
    content: Any
    node_of_row: NDArray[np.int64]
    id_column: str | None = None


def match_rows(data: NodeData, graph: RawGraph, options: Options, add_nodes: bool) -> MatchedData:
    """Match rows with nodes, by id if the rows have ids and otherwise by position.

    A row whose id is not in the graph becomes an isolated node if `add_nodes` is true, and is left
    out if not. The graph is changed in place: it gains any such nodes, and notes on what was done.
    """
    content = data.content
    id_column = None
    ids = None
    notes = []
    with errors_naming(data.name):
        if isinstance(content, Table):
            content, id_column, ids = prepare_node_table(content, graph, options)
        if id_column is None:
            node_of_row = _match_by_position(NodeData(data.name, content), graph, options)
            ids = consecutive_ids(len(node_of_row), graph.first_id)
        else:
            node_of_row = _match_by_id(content, id_column, ids, graph, options)
    assert ids is not None
    if isinstance(content, Table):
        notes += content.notes

    is_unmatched = node_of_row < 0
    n_unmatched = np.count_nonzero(is_unmatched)
    n_described = graph.n_nodes if graph.sides is None else np.count_nonzero(graph.sides.is_main)
    n_nodes_without_row = n_described - (len(node_of_row) - n_unmatched)
    if n_nodes_without_row > 0:
        notes.append(f"no row for {counted(n_nodes_without_row, 'node')}")
    if n_unmatched > 0 and add_nodes:
        graph.ids = pa.concat_arrays([graph.ids_or_numbers(), ids.filter(is_unmatched)])
        node_of_row[is_unmatched] = np.arange(graph.n_nodes, len(graph.ids))
        graph.n_nodes = len(graph.ids)
        if graph.sides is not None:
            graph.sides = graph.sides.with_more_nodes(int(n_unmatched))
        notes.append(f"no edge for {counted(n_unmatched, 'node')}")
    elif n_unmatched > 0:
        notes.append(f"left out {counted(n_unmatched, 'id')} not in the graph")
    graph.notes += [f"{data.name}: {note}" for note in notes]
    return MatchedData(data.name, content, node_of_row, id_column)


def _match_by_id(
    table: Table, id_column: str, ids: pa.Array, graph: RawGraph, options: Options
) -> NDArray[np.int64]:
    """Return the node that has each row's id, or -1."""
    if graph.ids is None and options.first_id is None:
        _name_nodes_after_table(graph, table, id_column, ids)
    graph_ids = graph.ids_or_numbers()
    node_of_row = find_ids(ids, among=graph_ids)
    if (node_of_row < 0).all():
        raise FileError(
            f"{table.name}: no id in its column {id_column!r}, such as "
            f"{ids[:_IDS_SHOWN].tolist()}, is in {graph.name}, whose ids are like "
            f"{graph_ids[:_IDS_SHOWN].tolist()}. Check that the files belong together, or give "
            "--id-column."
        )

    # An unmatched row that nearly has the id of a node without a row is surely meant for it.
    unmatched_rows = np.flatnonzero(node_of_row < 0)
    if len(unmatched_rows) > 0:
        ids_without_row = graph_ids.filter(~np.isin(np.arange(len(graph_ids)), node_of_row))
        lookalikes = find_ids(_loosen(ids.take(unmatched_rows)), among=_loosen(ids_without_row))
        if (lookalikes >= 0).any():
            first = np.argmax(lookalikes >= 0)
            row = unmatched_rows[first]
            lookalike = ids_without_row[lookalikes[first]].as_py()
            raise table.cell_error(
                row,
                id_column,
                f"the id {ids[row].as_py()!r} is not in {graph.name}, but {lookalike!r} is and has "
                "no row. Spell it the same way in both.",
            )
    return node_of_row


def _name_nodes_after_table(graph: RawGraph, table: Table, id_column: str, ids: pa.Array) -> None:
    """Decide how the nodes of a bare matrix are called, from the ids in a node table.

    If the ids could be the nodes' numbers, they decide whether those count from 0 or from 1.
    Otherwise, if there is one id for each node, the nodes take the ids in order.
    """
    if matches(ids, _NODE_NUMBER).all():
        numbers = np.array(ids.tolist(), np.int64)
        lowest = numbers.min()
        highest = numbers.max()
        if highest <= graph.n_nodes:
            # The id n can only count from 1, and the id 0 from 0. With neither, the count stays
            # as the matrix's format has it.
            if highest == graph.n_nodes:
                graph.first_id = 1
            elif lowest == 0:
                graph.first_id = 0
            return
    if len(ids) == graph.n_nodes:
        graph.ids = ids
        graph.has_numeric_ids = has_numeric_type(table[id_column])
        table.notes.append(f"{graph.name} has no ids, so rows were matched in order")


def _loosen(ids: pa.Array) -> pa.Array:
    """Remove what a spreadsheet may change in an id: its case, leading zeros and a final ".0"."""
    lower_case = pc.utf8_lower(normalise_ids(ids))
    return pc.replace_substring_regex(lower_case, r"^0*(\d+)(\.0+)?$", r"\1")


def _match_by_position(data: NodeData, graph: RawGraph, options: Options) -> NDArray[np.int64]:
    """Return the node of each row of a table or an array that has no ids, or -1."""
    is_table = isinstance(data.content, Table)
    n_rows = len(data.content) if is_table else np.shape(data.content)[0]
    if not graph.has_node_order:
        return _match_with_numbered_edge_list(data.name, n_rows, graph, options)
    if n_rows != graph.n_nodes:
        raise FileError(
            f"{data.name}: it has {n_rows:,} rows and no ids, for the {graph.n_nodes:,} nodes of "
            f"{graph.name}. Give it a row for each node, or name its --id-column."
        )

    in_listed_order = np.arange(n_rows)
    if graph.ids is None:
        return in_listed_order
    by_number = find_ids(consecutive_ids(n_rows, first=0), among=graph.ids)
    if by_number.min() < 0 or np.array_equal(by_number, in_listed_order):
        return in_listed_order
    # The ids are 0 to n - 1, but listed in another order. A table's rows are numbered as a pandas
    # frame's are, so they go by number. An array could have been made either way.
    if not is_table:
        raise FileError(
            f"{data.name}: the nodes of {graph.name} are numbered but not in order, so row i may "
            "be for the node i or for the i-th node. Give a table with ids instead."
        )
    return by_number


def _match_with_numbered_edge_list(
    name: str, n_rows: int, graph: RawGraph, options: Options
) -> NDArray[np.int64]:
    """Match rows with an edge list whose ids are row numbers. A row that no edge names gets -1."""
    graph_ids = graph.ids_or_numbers()
    described_ids = graph_ids if graph.sides is None else graph_ids.filter(graph.sides.is_main)
    possible_first_ids = [
        first
        for first in ((0, 1) if options.first_id is None else (options.first_id,))
        if (find_ids(described_ids, among=consecutive_ids(n_rows, first)) >= 0).all()
    ]
    # If the ids could count from either 0 or 1, a guess might shift every row by one.
    if len(possible_first_ids) != 1:
        raise FileError(
            f"{name}: it has no ids, and those of {graph.name}, such as "
            f"{graph_ids[:_IDS_SHOWN].tolist()}, are not plainly the numbers of its {n_rows:,} "
            "rows. Say with --first-id which id the first row has, add a column of ids, or name "
            "the --id-column."
        )
    graph.first_id = possible_first_ids[0]
    return find_ids(consecutive_ids(n_rows, graph.first_id), among=graph_ids)
