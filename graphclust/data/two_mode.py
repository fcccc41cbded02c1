"""Two-mode data, whose edges each join two different kinds of thing, such as a user and a film.

Both sides are nodes of one graph. The *main* side is the one whose clusters were asked for, or the
source if both were. It comes first, and node tables and labels are matched with its ids.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphclust.data.ids import consecutive_ids, find_ids
from graphclust.data.limits import check_limit
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph, Sides, from_matrix
from graphclust.errors import InputError

# The attributes in which networkx and igraph say which side a node is on.
_SIDE_ATTRIBUTES = ["bipartite", "type"]


def from_any_matrix(name: str, matrix: Any, options: Options, **node_data: Any) -> RawGraph:
    """Make a graph from an adjacency matrix or, under ``two_mode``, from an incidence matrix.

    `node_data` may hold the ``features`` and ``labels`` that came with an adjacency matrix.
    """
    if not options.is_two_mode:
        return from_matrix(name, matrix, **node_data)
    if np.ndim(matrix) != 2 or any(value is not None for value in node_data.values()):
        raise InputError("--two-mode needs a matrix alone, with a row and a column for each thing.")
    check_limit("nodes", sum(matrix.shape))
    first = options.first_id or 0
    row_ids, column_ids = (consecutive_ids(count, first) for count in matrix.shape)
    return replace(from_incidence(name, matrix, options, row_ids, column_ids), first_id=first)


def from_incidence(
    name: str, matrix: Any, options: Options, row_ids: pa.Array, column_ids: pa.Array
) -> RawGraph:
    """Make a graph from a matrix whose rows are the sources and whose columns are the targets."""
    entries = sp.coo_array(matrix)
    graph = RawGraph(
        name=name,
        n_nodes=0,
        sources=entries.row,
        targets=entries.col,
        weights=entries.data,
        has_numeric_ids=True,
    )
    return _with_sides(graph, row_ids, column_ids, options)


def separate_sides(graph: RawGraph, options: Options) -> RawGraph:
    """Give each id that an edge list has at both ends a node on each side."""
    assert graph.ids is not None
    source_nodes, sources = _used_nodes(graph.sources, graph.n_nodes)
    target_nodes, targets = _used_nodes(graph.targets, graph.n_nodes)
    separated = replace(graph, sources=sources, targets=targets)
    return _with_sides(
        separated, graph.ids.take(source_nodes), graph.ids.take(target_nodes), options
    )


def mark_sides(graph: RawGraph, options: Options) -> None:
    """Find the side of each node of a network: from an attribute, or from the edges' ends."""
    is_target = np.zeros(graph.n_nodes, dtype=bool)
    is_target[graph.targets] = True
    table = graph.attributes
    for name in table.columns_called(_SIDE_ATTRIBUTES) if table else []:
        assert table is not None
        values, codes = np.unique(table.text(name).to_pylist(), return_inverse=True)
        if len(values) == 2:
            is_target = codes == 1
            graph.not_features[name] = "the side"
            break
    if (is_target[graph.sources] == is_target[graph.targets]).any():
        raise InputError(
            "--two-mode needs each edge to join the two sides, and this network's do not. Give "
            "its nodes the attribute bipartite, or leave the option out."
        )
    assert options.two_mode is not None
    graph.sides = Sides(options.two_mode, is_target)


def _used_nodes(ends: Any, n_nodes: int) -> tuple[Any, Any]:
    """Return the nodes that appear among `ends`, and `ends` as positions among those."""
    is_used = np.zeros(n_nodes, dtype=bool)
    is_used[ends] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[ends]


def _with_sides(
    graph: RawGraph, source_ids: pa.Array, target_ids: pa.Array, options: Options
) -> RawGraph:
    """Make the nodes of a graph whose sources and targets are each numbered within their side."""
    assert options.two_mode is not None
    is_target = np.repeat([False, True], [len(source_ids), len(target_ids)])
    sides = Sides(options.two_mode, is_target)
    ids = pa.concat_arrays([source_ids, target_ids])
    if (find_ids(source_ids, among=target_ids) >= 0).any():
        prefixed = pc.binary_join_element_wise(sides.prefix, ids, "")
        ids = pc.if_else(sides.is_main, ids, prefixed)
    return replace(
        graph,
        n_nodes=len(ids),
        targets=graph.targets + len(source_ids),
        ids=ids,
        has_node_order=False,
        sides=sides,
    )
