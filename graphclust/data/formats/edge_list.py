"""Turning a table into a graph. It has a row for each edge, or is a matrix."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.files import FileError
from graphclust.data.formats.edge_columns import find_relations, find_weight_column, read_weights
from graphclust.data.formats.edge_ends import check_sides_may_merge, find_end_columns
from graphclust.data.formats.edge_header import without_first_row_of_names
from graphclust.data.formats.matrix_tables import read_as_matrix
from graphclust.data.formats.node_numbers import number_nodes
from graphclust.data.options import Options
from graphclust.data.raw_graph import ColumnRole, RawGraph
from graphclust.data.tables import Table
from graphclust.data.tables.values import has_numeric_type
from graphclust.data.two_mode import separate_sides

# How much of a table a message quotes.
_CHARACTERS_SHOWN = 60
_WEIGHT_CANDIDATES_SHOWN = 8


def from_edge_table(table: Table, options: Options) -> RawGraph:
    """Make a graph from a table, guessing its header and the roles of its columns."""
    _check_shape(table)
    if options.source_column is None:
        graph = read_as_matrix(table, options)
        if graph is not None:
            return graph
    if table.header is None and options.header is None:
        table = without_first_row_of_names(table)
        _check_shape(table)

    ends = find_end_columns(table, options)
    source_column, target_column = ends
    ids, endpoints = number_nodes(table[source_column], table[target_column])
    _check_no_id_is_empty(table, ends, ids, endpoints)
    if options.two_mode is None:
        check_sides_may_merge(table, ends, ids, endpoints)

    roles = {source_column: "source", target_column: "target"}
    notes = [f"{table.name}: {note}" for note in table.notes]
    relations = find_relations(table, ends, options)
    if relations is not None and relations.column is not None:
        roles[relations.column] = "relation"
    weights = None
    weight_column = find_weight_column(table, ends, options)
    other_columns = [name for name in table.names if name not in roles]
    if weight_column is not None:
        roles[weight_column] = "weight"
        weights = read_weights(table, weight_column, options)
    elif other_columns and options.weight_column is None:
        candidates = other_columns[:_WEIGHT_CANDIDATES_SHOWN]
        notes.append(f"{table.name}: no weights; --weight-column can name one of {candidates}")

    graph = RawGraph(
        name=table.name,
        n_nodes=len(ids),
        sources=endpoints[0],
        targets=endpoints[1],
        weights=weights,
        relations=relations,
        ids=ids,
        has_node_order=False,
        has_numeric_ids=all(has_numeric_type(table[name]) for name in ends),
        roles=[ColumnRole(table.name, name, roles.get(name, "unused")) for name in table.names],
        notes=notes,
    )
    return separate_sides(graph, options) if options.is_two_mode else graph


def _check_shape(table: Table) -> None:
    """Refuse a table that has no rows, or only one column."""
    if len(table) == 0:
        contents = "no rows"
    elif len(table.columns) < 2:
        contents = f"one column, starting {table.row(0)[0][:_CHARACTERS_SHOWN]!r}"
    else:
        return
    raise FileError(
        f"{table.name}: an edge list needs a source and a target column, and this has {contents}. "
        "Give --delimiter if the columns were not told apart."
    )


def _check_no_id_is_empty(
    table: Table, endpoint_columns: list[str], ids: pa.Array, endpoints: NDArray[np.int32]
) -> None:
    """Refuse an edge with an empty cell for one of its ends."""
    empty_node = pc.index(ids, "").as_py()
    if empty_node < 0:
        return
    side, row = divmod(int(np.argmax(endpoints == empty_node)), len(table))
    raise table.cell_error(
        row,
        endpoint_columns[side],
        f"the id is empty in {table.row(row)}. Fill it in, or remove the row. A node without edges "
        "goes in --features.",
    )
