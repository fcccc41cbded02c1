"""Joining a raw graph with its features and labels into a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Graph
from graphclust.core.neighbour_graph import nearest_neighbour_graph
from graphclust.data.dataset import Dataset, number_classes
from graphclust.data.edges import merge_edges
from graphclust.data.encoders import Encoder
from graphclust.data.features import features_as_fitted, features_from_matrix, features_from_table
from graphclust.data.files import FileError, errors_naming
from graphclust.data.ids import PLAIN_INTEGER, argsort_ids
from graphclust.data.labels import find_labels, labels_in_node_order
from graphclust.data.matching import MatchedData, match_rows
from graphclust.data.node_names import find_node_names
from graphclust.data.node_table import prepare_node_table
from graphclust.data.options import Options
from graphclust.data.raw_graph import NodeData, RawGraph, RelationWeight
from graphclust.data.relations import weigh_relations
from graphclust.data.tables import Table
from graphclust.data.tables.table import MAX_NAMES_OFFERED
from graphclust.data.tables.values import has_numeric_type, matches
from graphclust.data.unused_columns import roles_of_non_features
from graphclust.errors import InputError, unknown


def build_dataset(
    raw: RawGraph | None,
    features: NodeData | None,
    labels: NodeData | None,
    options: Options,
    fitted: Sequence[Encoder] | None = None,
    copy_features: bool = True,
) -> Dataset:
    """Join a graph with its features and labels.

    Parameters
    ----------
    raw : RawGraph or None
        It is changed in place. If it is None, the nodes are the rows of `features`, and each is
        linked to its nearest neighbours.
    features, labels : NodeData or None
        They take the place of any that came with the graph.
    options : Options
    fitted : sequence of Encoder, optional
        A model's encoders, to use in place of new ones. No edges are then made from the features.
    copy_features : bool, default True
        It can be False if the caller holds no array that the features came from.
    """
    if raw is None:
        assert features is not None
        raw = _graph_without_edges(features, options)
    if options.first_id is not None:
        raw.first_id = options.first_id

    # Match every source of features and labels with the nodes. The first table gives the features
    # unless there is a matrix, and any of the tables may have a column of labels.
    feature_matrix = _own_data(raw, raw.features)
    label_data = _own_data(raw, raw.labels)
    attributes = _own_data(raw, raw.attributes)
    tables = [] if attributes is None else [attributes]
    leading_rows = None
    if features is not None:
        matched = match_rows(features, raw, options, add_nodes=True)
        leading_rows = matched.node_of_row if features.sets_order else None
        if isinstance(matched.content, Table):
            tables.insert(0, matched)
            feature_matrix = None
        else:
            feature_matrix = matched
    if labels is not None:
        label_data = match_rows(labels, raw, options, add_nodes=False)
        if features is None and labels.sets_order and not raw.has_node_order:
            leading_rows = label_data.node_of_row

    # Node i of the raw graph becomes node final_index[i] of the dataset.
    order = _node_order(raw, leading_rows)
    final_index = np.argsort(order).astype(np.int32)

    label_data, label_column = find_labels(label_data, tables, raw, options)
    classes, numbered_classes = _classes_in_node_order(label_data, final_index, raw)
    if fitted is None:
        _check_requested_columns_exist(options, raw, tables)
    values = None
    columns = None
    encoders: list[Encoder] = []
    if feature_matrix is not None:
        values = features_from_matrix(feature_matrix, final_index)
    elif tables and fitted:
        values = features_as_fitted(tables[0], final_index, fitted, options)
        encoders = list(fitted)
    elif tables and fitted is None:
        row_classes = None
        if numbered_classes is not None:
            row_classes = numbered_classes[final_index[tables[0].node_of_row]]
        left_out = roles_of_non_features(tables[0], row_classes, label_column, raw, options)
        values, columns, encoders = features_from_table(
            tables[0], final_index, left_out, raw, options
        )
    if options.text_model and not any(role.role.startswith("text") for role in raw.roles):
        raise InputError("--text-model needs a column of text. Name one with --kind NAME=text.")

    relations: list[RelationWeight] = []
    with errors_naming(raw.name):
        _reorder_nodes(raw, order, final_index)
        if raw.needs_edges and fitted is None:
            adjacency = _adjacency_from_features(raw, values, options)
        else:
            if raw.relations is not None and options.relation_column != "none":
                relations = weigh_relations(raw, values)
            adjacency = _adjacency_from_edges(raw, options)
    with errors_naming(raw.name if feature_matrix is None else feature_matrix.name):
        graph = Graph(adjacency, values, columns, copy=copy_features)
    dataset = Dataset(graph, labels=classes, ids=_ids_for_user(raw))
    dataset.encoders = encoders
    dataset.names = find_node_names(tables, final_index, raw.roles, options.name_column)
    dataset.roles = raw.roles
    dataset.notes = raw.notes
    dataset.relations = relations
    if raw.sides is not None:
        dataset.sides = raw.sides._replace(has_integer_ids=raw.has_numeric_ids)
    return dataset


def _node_order(raw: RawGraph, leading_rows: NDArray[np.int64] | None) -> NDArray[Any]:
    """Return the raw graph's nodes in the order that the dataset has them.

    The order of an edge list's rows must not change the result, so its nodes are sorted by id.
    The nodes in `leading_rows` come first, and so does the main side of two-mode data.
    """
    if raw.has_node_order:
        order = np.arange(raw.n_nodes)
    elif raw.sides is None:
        order = argsort_ids(raw.ids_or_numbers())
    else:
        # Each side is sorted alone, since the other's ids may not be numbers.
        ids = pc.replace_substring_regex(raw.ids_or_numbers(), f"^{raw.sides.prefix}", "")
        sides = [np.flatnonzero(raw.sides.is_target == side) for side in (False, True)]
        order = np.concatenate([nodes[argsort_ids(ids.take(nodes))] for nodes in sides])
    if leading_rows is not None:
        leading = leading_rows[leading_rows >= 0]
        order = np.concatenate([leading, order[~np.isin(order, leading)]])
    # With both sides wanted, a table that describes both keeps its own order.
    if raw.sides is not None and (leading_rows is None or raw.sides.wanted != "both"):
        order = order[np.argsort(~raw.sides.is_main[order], kind="stable")]
    return order


def _classes_in_node_order(
    labels: MatchedData | None, final_index: NDArray[np.int32], raw: RawGraph
) -> tuple[NDArray[Any] | None, NDArray[np.int64] | None]:
    """Return each node's class as it was given, and as a number. A single class counts as none."""
    if labels is None:
        return None, None
    with errors_naming(labels.name):
        classes = labels_in_node_order(labels, final_index)
    numbered, names = number_classes(classes)
    if len(names) == 1:
        raw.notes.append(f"{labels.name}: every label is {names[0]!r}, so none is used")
        return None, None
    return classes, numbered


def _graph_without_edges(features: NodeData, options: Options) -> RawGraph:
    """Make a graph that has a node for each row of the features, and no edges yet."""
    if isinstance(features.content, Table):
        # The table is prepared again when it is matched, so these notes go to a list of their own.
        copy = replace(features.content, notes=[])
        table, id_column, ids = prepare_node_table(copy, graph=None, options=options)
        if len(table) == 0:
            raise FileError(f"{table.name}: the table is empty: it has a header and no rows.")
        n_nodes = len(table)
        has_numeric_ids = id_column is None or has_numeric_type(table[id_column])
    else:
        n_nodes = np.shape(features.content)[0]
        ids = None
        has_numeric_ids = True
    no_nodes = np.zeros(0, np.int64)
    return RawGraph(
        name=features.name,
        n_nodes=n_nodes,
        sources=no_nodes,
        targets=no_nodes,
        ids=ids,
        has_numeric_ids=has_numeric_ids,
        needs_edges=True,
    )


def _own_data(raw: RawGraph, content: Any) -> MatchedData | None:
    """Wrap features, labels or attributes that came with the graph, and so are in its order."""
    if content is None:
        return None
    return MatchedData(raw.name, content, node_of_row=np.arange(raw.n_nodes))


def _check_requested_columns_exist(
    options: Options, raw: RawGraph, tables: list[MatchedData]
) -> None:
    """Refuse a name in the options ``ignore`` or ``kinds`` that no input has a column for."""
    # The columns of the edge list and of the labels already have their roles.
    other_columns = [role.column for role in raw.roles]
    for requested in [*options.ignore, *options.kinds]:
        if requested in other_columns or any(table.content.find(requested) for table in tables):
            continue
        names = [name for table in tables for name in table.content.names[:MAX_NAMES_OFFERED]]
        raise unknown("column", requested, names + other_columns[:MAX_NAMES_OFFERED])


def _reorder_nodes(raw: RawGraph, order: NDArray[Any], final_index: NDArray[np.int32]) -> None:
    """Put the graph's ids in their final order, and renumber the ends of its edges to match."""
    if np.array_equal(order, np.arange(len(order))):
        return
    raw.sources = final_index[raw.sources]
    raw.targets = final_index[raw.targets]
    raw.ids = raw.ids_or_numbers().take(order)
    if raw.sides is not None:
        raw.sides = raw.sides._replace(is_target=raw.sides.is_target[order])


def _adjacency_from_edges(raw: RawGraph, options: Options) -> sp.csr_array:
    """Build the adjacency matrix from the edges that the graph lists."""
    if options.weight_column == "none" and raw.weights is not None:
        # A matrix always has values. Without weights, a stored zero is still not an edge.
        raw.weights = raw.weights != 0
    return merge_edges(raw, options)


def _adjacency_from_features(raw: RawGraph, features: Any, options: Options) -> sp.csr_array:
    """Link each node to its nearest neighbours, and add a note that says so."""
    if features is None:
        raise InputError("No column gives features to build a graph from. Give a --kind.")
    raw.notes.append(f"no edges given, so each node joins its {options.knn} nearest")
    return nearest_neighbour_graph(features, options.knn)


def _ids_for_user(raw: RawGraph) -> NDArray[Any]:
    """Return the ids as integers if the source stored them as such, and otherwise as text."""
    if raw.ids is None:
        return raw.first_id + np.arange(raw.n_nodes)
    if raw.has_numeric_ids and matches(raw.ids, PLAIN_INTEGER).all():
        return np.asarray(raw.ids.cast(pa.int64()))
    return np.asarray(raw.ids)
