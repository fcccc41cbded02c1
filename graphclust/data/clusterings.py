"""Reading a clustering that any tool has made, and matching it with a dataset's nodes."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from graphclust.core.graph import Labels
from graphclust.data.dataset import Dataset, is_numeric, number_classes
from graphclust.data.files import FileError, errors_naming
from graphclust.data.formats import read_node_data
from graphclust.data.formats.in_memory import to_node_data
from graphclust.data.formats.networks import NETWORK_SUFFIXES
from graphclust.data.labels import labels_in_node_order, read_label_column
from graphclust.data.locating import locate
from graphclust.data.matching import match_rows
from graphclust.data.options import Options
from graphclust.data.previous import read_previous
from graphclust.data.raw_graph import NodeData, RawGraph
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import LABEL_NAMES
from graphclust.data.tables.table import MAX_NAMES_OFFERED
from graphclust.data.tables.values import as_text, to_column
from graphclust.data.unused_columns import earlier_clusterings
from graphclust.data.writing import unescape_formula
from graphclust.errors import InputError


def read_clustering(source: Any, dataset: Dataset, column: str | None) -> tuple[Labels, int]:
    """Return each node's cluster, numbered from 0, and how many nodes `source` leaves out.

    `source` is anything that `load` takes as labels, and `column` names its clusters if need be. A
    node that is left out, or whose cluster is empty or negative, is noise (-1).
    """
    # The two sides of two-mode data are told apart only by this reader.
    is_file = isinstance(source, str | os.PathLike)
    if is_file and (dataset.sides is not None or locate(source, False).suffix in NETWORK_SUFFIXES):
        source, is_file = read_previous(source), False
    # The other options describe the graph's own files.
    options = Options.parse({"first_id": dataset.options.get("first_id")})
    if is_file:
        data = _without_escapes(read_node_data(locate(source, False), options))
    else:
        data = to_node_data(source, "labels")._replace(name="the clusters")

    nodes = _nodes_of(dataset, follows_rows=not is_file)
    matched = match_rows(data, nodes, options, add_nodes=False)
    if isinstance(matched.content, Table):
        name = _cluster_column(matched.content, matched.id_column, column)
        matched, _ = read_label_column(matched, name, nodes)
    with errors_naming(data.name):
        values = labels_in_node_order(matched, np.arange(nodes.n_nodes, dtype=np.int32))
    if is_numeric(values):
        if (values[values >= 0] % 1 != 0).any():
            raise InputError(f"{data.name} has fractions, where each node's cluster is expected.")
        values = np.where(values < 0, np.nan, values)
    labels, _ = number_classes(values)
    if labels is None:
        raise InputError(f"{data.name} holds no clusters.")
    return labels, int(nodes.n_nodes - np.count_nonzero(matched.node_of_row >= 0))


def _without_escapes(data: NodeData) -> NodeData:
    """Undo the apostrophes that our own CSV files put before an id such as ``=1+1``."""
    table = data.content
    if not isinstance(table, Table) or table.delimiter is None:
        return data
    ids = to_column(map(unescape_formula, as_text(table.columns[0]).to_pylist()))
    return data._replace(content=replace(table, columns=[ids, *table.columns[1:]]))


def _nodes_of(dataset: Dataset, follows_rows: bool) -> RawGraph:
    """Return the dataset's nodes without their edges, for rows to be matched with.

    Another tool cannot know our order of the nodes, so a file without ids is matched only with
    nodes that are numbered. In Python, an array follows ``dataset.ids``.
    """
    ids = dataset.ids
    is_row_numbers = np.array_equal(ids, np.arange(len(ids)))
    no_edges = np.zeros(0, np.int64)
    return RawGraph(
        name=dataset.name,
        n_nodes=len(ids),
        sources=no_edges,
        targets=no_edges,
        ids=as_text(to_column(ids)).combine_chunks(),
        has_node_order=follows_rows or is_row_numbers,
    )


def _cluster_column(table: Table, id_column: str | None, requested: str | None) -> str:
    if requested is not None:
        return table.require(requested)
    others = [name for name in table.names if name != id_column]
    if not others:
        raise FileError(f"{table.name}: it has only ids. Add a column of clusters.")
    named_like_clusters = [name for name in earlier_clusterings(table) if name != "confidence"]
    guesses = (
        table.columns_called(["cluster"]),
        named_like_clusters,
        others,
        table.columns_called(LABEL_NAMES),
    )
    for candidates in guesses:
        if len(candidates) == 1:
            return candidates[0]
    raise FileError(f"{table.name}: give --cluster-column, as one of {others[:MAX_NAMES_OFFERED]}.")
