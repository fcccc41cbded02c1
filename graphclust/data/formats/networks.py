"""Reading networkx graphs, and the network files that are parsed into those."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow.compute as pc

from graphclust.data.files import File
from graphclust.data.formats.edge_columns import find_relations, read_weights
from graphclust.data.ids import find_repeats
from graphclust.data.options import Options
from graphclust.data.raw_graph import DIRECTION_IGNORED, ColumnRole, RawGraph
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import WEIGHT_NAMES
from graphclust.data.tables.values import as_text, to_column
from graphclust.data.two_mode import mark_sides
from graphclust.errors import InputError, counted

NETWORK_SUFFIXES = (".gml", ".graphml", ".gexf", ".json", ".net", ".sif")

# Drawing programs save each node's position under the first two names, and its looks beside those.
_POSITION = ("x", "y")
_LOOKS = ("z", "r", "g", "b", "size", "color", "shape", "shape_type")


def read_network(file: File, options: Options) -> RawGraph:
    """Read a file that has one of `NETWORK_SUFFIXES`."""
    # networkx is slow to import.
    from graphclust.data.formats.network_files import parse_network

    network = parse_network(file, options)
    graph = from_network(str(file), network.graph, options, network.id_attribute)
    table = graph.attributes
    if table is not None and all(table.columns_called([name]) for name in _POSITION):
        drawing = table.columns_called([*_POSITION, *_LOOKS])
        graph.not_features |= dict.fromkeys(drawing, "a drawing's layout")
    return graph


def from_network(
    name: str, network: Any, options: Options, id_attribute: str | None = None
) -> RawGraph:
    """Convert a networkx graph.

    If every node has a vector under the attribute ``x``, as in PyG, those are the features. The
    other attributes become a node table.

    Parameters
    ----------
    name : str
        What messages call the graph.
    network : networkx.Graph
        It may be directed, or a multigraph.
    options : Options
    id_attribute : str, optional
        The attribute that holds the ids, unless ``options.id_column`` names another. With neither,
        the ids are networkx's own nodes.
    """
    nodes = list(network)
    if not nodes:
        raise InputError("The graph is empty: it has no nodes.")
    node_table = _attribute_table(
        name,
        list(network.nodes.values()),
        defaults=network.graph.get("node_default", {}),
        locate_row=lambda row: f"node {nodes[row]!r}",
    )

    if options.id_column:
        id_attribute = node_table.find(options.id_column) or id_attribute
    id_cells = node_table[id_attribute] if id_attribute else to_column(list(map(str, nodes)))
    ids = as_text(id_cells).combine_chunks()
    repeats = find_repeats(ids)
    if len(repeats) > 0:
        raise InputError(
            f"Two nodes have the id {ids[repeats[0]].as_py()!r}. Give another --id-column."
        )

    index_of = {node: index for index, node in enumerate(nodes)}
    edges = list(network.edges(data=True))
    endpoints = np.array(
        [(index_of[source], index_of[target]) for source, target, _ in edges], np.int64
    ).reshape(-1, 2)
    graph = RawGraph(
        name=name,
        n_nodes=len(nodes),
        sources=endpoints[:, 0],
        targets=endpoints[:, 1],
        ids=ids,
        has_numeric_ids=not id_attribute and all(isinstance(node, Integral) for node in nodes),
    )
    edge_table = _attribute_table(
        name,
        [attributes for _, _, attributes in edges],
        defaults=network.graph.get("edge_default", {}),
        locate_row=lambda row: f"edge {edges[row][:2]}",
    )
    _add_weights(graph, edge_table, options)
    graph.relations = find_relations(edge_table, [], options) if edge_table.columns else None
    if graph.relations is not None and graph.relations.column is not None:
        graph.roles.append(ColumnRole(name, graph.relations.column, "relation"))
    if network.is_directed():
        graph.notes.append(DIRECTION_IGNORED)
    if id_attribute is not None:
        graph.roles.append(ColumnRole(name, id_attribute, "id"))
    _add_node_attributes(graph, network, node_table, id_attribute)
    if options.is_two_mode:
        mark_sides(graph, options)
    return graph


def _add_weights(graph: RawGraph, edge_table: Table, options: Options) -> None:
    """Set the graph's weights from an attribute of its edges. An edge that lacks it has 1."""
    if options.weight_column == "none":
        return
    if options.weight_column:
        name = edge_table.require(options.weight_column)
    else:
        candidates = edge_table.columns_called(WEIGHT_NAMES)
        if not candidates:
            return
        name = candidates[0]
    text = edge_table.text(name)
    is_missing = pc.equal(text, "")
    n_missing = pc.sum(is_missing).as_py()
    if n_missing:
        graph.notes.append(f"gave the weight 1 to {counted(n_missing, 'edge')} with none, or NaN")
    edge_table.columns[edge_table.names.index(name)] = pc.if_else(is_missing, "1", text)
    graph.weights = read_weights(edge_table, name, options)
    graph.roles.append(ColumnRole(graph.name, name, "weight"))


def _add_node_attributes(
    graph: RawGraph, network: Any, node_table: Table, id_attribute: str | None
) -> None:
    """Set the graph's feature matrix and its table of attributes, where it has them."""
    left_out = {id_attribute}
    vectors = [attributes.get("x") for attributes in network.nodes.values()]
    if all(np.ndim(vector) == 1 for vector in vectors):
        graph.features = np.vstack(vectors)
        left_out.add("x")
    kept = [name for name in node_table.names if name not in left_out]
    if kept:
        columns = [node_table[name] for name in kept]
        graph.attributes = Table(graph.name, columns, kept, locate_row=node_table.locate_row)


def _attribute_table(
    name: str,
    attributes: list[dict[Any, Any]],
    defaults: dict[Any, Any],
    locate_row: Callable[[int], str],
) -> Table:
    """Make a table of the attributes of the nodes or the edges, leaving out nested ones."""
    rows = [defaults | row for row in attributes]
    keys = dict.fromkeys(
        key for row in rows for key, value in row.items() if not isinstance(value, dict | None)
    )
    columns = [to_column([row.get(key) for row in rows]) for key in keys]
    # These formats write numbers with a decimal point, as a comma-separated file does.
    return Table(name, columns, list(map(str, keys)), locate_row=locate_row, delimiter=",")
