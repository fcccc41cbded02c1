"""Converting the Python objects that `load` accepts in place of files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphclust.core.graph import Graph, as_graph, as_pyg_data
from graphclust.data.dataset import Dataset
from graphclust.data.files import errors_naming
from graphclust.data.formats import libraries
from graphclust.data.formats.edge_list import from_edge_table
from graphclust.data.formats.libraries import is_instance_of
from graphclust.data.formats.networks import from_network
from graphclust.data.options import Options
from graphclust.data.raw_graph import NodeData, RawGraph, from_matrix, from_relations
from graphclust.data.tables import from_frame
from graphclust.data.tables.values import as_text, to_column
from graphclust.data.two_mode import from_any_matrix
from graphclust.errors import InputError


def as_dataset(data: Any) -> Dataset | None:
    """Return a `Dataset`, a `Graph` or a PyG graph as a dataset, and None for anything else."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Graph):
        return Dataset(data)
    pyg_data = as_pyg_data(data)
    if pyg_data is None:
        return None
    return Dataset(as_graph(pyg_data), labels=libraries.pyg_labels(pyg_data))


def to_raw_graph(data: Any, options: Options) -> RawGraph:
    """Convert any object that holds a graph."""
    if isinstance(data, Dataset | Graph):
        return _from_dataset(data if isinstance(data, Dataset) else Dataset(data))
    if is_instance_of(data, "polars", "DataFrame"):
        data = data.to_pandas()
    if isinstance(data, pd.DataFrame):
        return _from_edge_frame(data, options)
    if is_instance_of(data, "networkx", "Graph"):
        return from_network("the networkx graph", data, options)
    if is_instance_of(data, "igraph", "Graph"):
        return libraries.from_igraph(data, options)
    if is_instance_of(data, "anndata", "AnnData"):
        with errors_naming("the AnnData"):
            return libraries.from_anndata("the AnnData", data)
    if (pyg_data := as_pyg_data(data)) is not None:
        return libraries.from_pyg(pyg_data)
    if _is_matrix(data):
        with errors_naming("the matrix"):
            return from_any_matrix("the matrix", data, options)
    if isinstance(data, Mapping) and data and all(map(_is_matrix, data.values())):
        with errors_naming("the relations"):
            return from_relations("the relations", data)
    raise InputError(
        "Expected a path, a Graph, a graph of PyG, networkx, igraph or AnnData, a pandas or polars "
        f"edge list, an adjacency matrix or a mapping of those, got {type(data).__name__}."
    )


def to_node_data(value: Any, argument: str) -> NodeData:
    """Convert the value of `load`'s `argument`, which is ``"features"`` or ``"labels"``."""
    name = f"the {argument}"
    if is_instance_of(value, "polars", "DataFrame") or is_instance_of(value, "polars", "Series"):
        value = value.to_pandas()
    is_ordered = isinstance(value, pd.DataFrame | pd.Series)
    if isinstance(value, dict | pd.Series):
        column_name = "label" if argument == "labels" else "x"
        value = pd.Series(value).rename(column_name).to_frame()
    if isinstance(value, pd.DataFrame):
        value = from_frame(value, name)
    return NodeData(name, value, sets_order=is_ordered)


def _is_matrix(value: Any) -> bool:
    return bool(sp.issparse(value) or isinstance(value, np.ndarray))


def _from_dataset(dataset: Dataset) -> RawGraph:
    """Take a dataset apart, so that it can be joined with other features or labels."""
    are_row_numbers = np.array_equal(dataset.ids, np.arange(len(dataset.ids)))
    graph = from_matrix(
        dataset.name,
        sp.triu(dataset.graph.adjacency),
        ids=None if are_row_numbers else as_text(to_column(dataset.ids)).combine_chunks(),
        has_numeric_ids=are_row_numbers or dataset.ids.dtype.kind in "iu",
        features=dataset.graph.features,
        labels=dataset.labels,
    )
    graph.sides = dataset.sides
    return graph


def _from_edge_frame(frame: pd.DataFrame, options: Options) -> RawGraph:
    """Convert a frame that is an edge list or a matrix."""
    # With its default names, a frame of two edges has the same index and columns too.
    is_square = len(frame) > 2 and frame.shape[0] == frame.shape[1]
    has_same_ids = is_square and set(map(str, frame.index)) == set(map(str, frame.columns))
    has_default_axes = all(axis.equals(pd.RangeIndex(len(axis))) for axis in frame.axes)
    if has_same_ids and has_default_axes and (frame.equals(frame.T) or options.is_two_mode):
        return to_raw_graph(frame.to_numpy(), options)

    # A named index holds data, such as the sources. An unnamed one of integers only numbers the
    # rows, unless the columns have the same numbers.
    is_unnamed = frame.index.names == [None]
    if is_unnamed and (has_same_ids or not pd.api.types.is_integer_dtype(frame.index)):
        frame = frame.reset_index(names="", allow_duplicates=True)
    else:
        is_numbered_across = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
        frame = frame.reset_index(drop=is_unnamed, allow_duplicates=True)
        if is_numbered_across and is_unnamed and frame.shape[1] <= 4:
            frame = frame.rename(columns={0: "source", 1: "target", 2: "weight"})
        elif is_numbered_across and is_unnamed:
            table = from_frame(frame, "the edge frame")
            return from_edge_table(replace(table, header=None), options)
    return from_edge_table(from_frame(frame, "the edge frame"), options)
