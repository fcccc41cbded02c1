"""The `load` function, which turns files, names and Python objects into a `Dataset`."""

import os
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from graphclust.data.dataset import Dataset
from graphclust.data.encoders import Encoder
from graphclust.data.files import File
from graphclust.data.formats import read_graph, read_node_data
from graphclust.data.formats.in_memory import as_dataset, to_node_data, to_raw_graph
from graphclust.data.joining import build_dataset
from graphclust.data.limits import check_limit
from graphclust.data.locating import absolute_name, locate, paths_read
from graphclust.data.naming import dataset_name
from graphclust.data.options import Options
from graphclust.data.raw_graph import NodeData
from graphclust.data.synthetic import generate
from graphclust.data.tables.sheets import WORKBOOK_SUFFIXES, find_node_sheet

_DEMO = re.compile(r"demo(?::(?P<n_nodes>\d+))?")


def load(data: Any = None, features: Any = None, labels: Any = None, **options: Any) -> Dataset:
    """Load a graph, with its node features and its true labels if there are any.

    Direction is ignored, loops are dropped, and a pair of nodes that is listed more than once
    becomes one edge. The rows of a node table are joined with the nodes by id, and its columns
    are encoded as features. The layout of a table and the roles of its columns are guessed:
    :meth:`Dataset.describe` shows the guesses, and the options overrule them.

    Parameters
    ----------
    data : str, path or graph object, optional
        The graph, which is one of these:

        - A file, or a folder or zip. It holds an edge list or an adjacency matrix as a table
          (delimited text, ``.parquet``, ``.xlsx``), a network (``.gml``, ``.graphml``, ``.gexf``,
          ``.json``, ``.net``, ``.sif``), matrices (``.npz``, ``.npy``, ``.mtx``, ``.mat``,
          ``.h5ad``), or LINQS ``.cites`` and ``.content`` files. A file may be compressed as
          ``.gz``, ``.bz2`` or ``.xz``, and ``book.xlsx#Sheet`` names a sheet.
        - A name from :func:`~graphclust.datasets`, such as ``"cora"``.
        - ``"demo"`` for the default graph of :func:`~graphclust.generate`, or ``"demo:N"`` for one
          with N nodes.
        - A ``Dataset``, a ``Graph``, a graph of PyG, networkx, igraph or AnnData, a pandas or
          polars edge list, an adjacency matrix, or a mapping from relations to such matrices.

        If it is left out, each node of `features` is linked to its nearest neighbours. If
        `features` is left out too, the graph is ``"demo"``.
    features : str, path, pandas object or array, optional
        A node table, whose columns are encoded, or a matrix of shape (n_nodes, n_features), which
        is used as it is. It replaces any features that `data` has.
    labels : str, path, pandas object, dict or array, optional
        The true classes of some or all of the nodes. They replace any that `data` has, and no
        method sees them.
    **options
        The reading options below, which the command line has too. A column is given by its name,
        or by its position counted from 1.

    Returns
    -------
    Dataset
        The nodes of an edge list are sorted by id, so the order of its rows has no effect. Other
        sources keep their own order. If `features` is a frame, the nodes follow its rows.

    Other Parameters
    ----------------
    id_column : str, optional
        The column of a node table, or the attribute of a network, that holds the ids.
    source_column, target_column : str, optional
        The columns of an edge list that hold the two ends of each edge.
    weight_column : str, optional
        The column of edge weights, or ``"none"`` to leave weights out.
    label_column : str, optional
        The column of true classes, or ``"none"`` to take no column for them.
    relation_column : str, optional
        The column that says which relation each edge is of, or ``"none"`` to stack them all.
    name_column : str, optional
        The column of a node table by which reports call the nodes, or ``"none"`` for their ids.
    two_mode : {"source", "target", "both", "no"}, optional
        Says that the two ends of an edge, or a matrix's rows and columns, are different kinds of
        thing, and which of them results are to cover. ``"no"`` says that they are the same kind.
    negative_weights : {"drop", "abs"}, optional
        Whether to leave out the edges of negative weight, or to take their size. By default they
        are refused.
    first_id : int, optional
        The id of the first row, in a matrix or a table that has no ids.
    text_model : str, optional
        A sentence-transformers model, by its name on the hub or its folder, that encodes the text
        columns beside their words. It needs the extra ``text``.
    ignore : list of str, optional
        Columns to leave out.
    kinds : dict, optional
        How to encode particular columns: as ``"numeric"``, ``"categorical"``, ``"text"`` or
        ``"date"``. A date may come with its format, as in ``"date:%d/%m/%Y"``.
    repeats : {"max", "sum"}, default="max"
        How to combine the weights of a pair that is listed more than once.
    knn : int, default=10
        The number of nearest neighbours, when the graph is built from `features`.
    header : bool, optional
        Whether the tables have a header.
    delimiter : str, optional
        The character between cells, or ``"tab"`` or ``"space"``.
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, default="utf-8"
        The encoding of text files. A byte-order mark takes precedence.

    Raises
    ------
    InputError
        If an input is missing, malformed or ambiguous, or the inputs do not fit together. The
        message names the cause and the remedy.
    GraphclustError
        If a named dataset cannot be downloaded.

    Examples
    --------
    >>> from graphclust import load
    >>> load("demo:100").graph.n_nodes
    100

    A node table may be in any order, and need not have a row for every node.

    >>> import pandas as pd
    >>> edges = pd.DataFrame({"from": ["ann", "bo"], "to": ["bo", "cy"]})
    >>> nodes = pd.DataFrame({"id": ["cy", "ann"], "age": [31, 58]})
    >>> dataset = load(edges, features=nodes)
    >>> dataset.ids.tolist()
    ['cy', 'ann', 'bo']
    >>> dataset.notes
    ['the features: no row for 1 node']
    """
    return load_with(Options.parse(options), data, features, labels)


def load_with(
    reading: Options,
    data: Any,
    features: Any = None,
    labels: Any = None,
    fitted: Sequence[Encoder] | None = None,
) -> Dataset:
    """Do what `load` does. A node table is encoded by `fitted`, if a model's encoders are given."""
    if data is None and features is None:
        data = "demo"
    data_alone = features is None and labels is None and not reading.given()
    if isinstance(data, Dataset) and data_alone:
        return data

    # These are keyed by the argument's name. `origin` has every argument that is not in memory.
    arguments = {"data": data, "features": features, "labels": labels}
    files: dict[str, File] = {}
    origin: dict[str, str] = {}
    demo = _DEMO.fullmatch(data) if isinstance(data, str) else None
    for argument, value in arguments.items():
        if argument == "data" and demo:
            origin[argument] = value
        elif isinstance(value, str | os.PathLike):
            files[argument] = locate(value, may_be_dataset=argument == "data")
            origin[argument] = absolute_name(value, files[argument])

    if demo:
        data = _generate_demo(demo["n_nodes"])
    dataset = as_dataset(data) if data_alone else None
    if dataset is None:
        dataset = _read_and_join(data, features, labels, files, reading, fitted)

    can_be_reloaded = all(value is None or name in origin for name, value in arguments.items())
    dataset.origin = origin if can_be_reloaded else None
    dataset.options = reading.given()
    dataset.files = [path for file in files.values() for path in paths_read(file)]
    main_source = origin.get("features" if data is None else "data")
    if main_source:
        dataset.name = dataset_name(main_source)
    return dataset


def _generate_demo(n_nodes: str | None) -> Dataset:
    """Generate ``demo``, with the number of nodes that followed its name, if one did."""
    if n_nodes is None:
        return generate()
    check_limit("nodes", int(n_nodes))
    return generate(int(n_nodes))


def _read_and_join(
    data: Any,
    features: Any,
    labels: Any,
    files: dict[str, File],
    options: Options,
    fitted: Sequence[Encoder] | None,
) -> Dataset:
    """Read each of `load`'s arguments, from its entry in `files` if it has one, and join them."""
    graph = None
    features_file = files.get("features")
    if "data" in files:
        graph = read_graph(files["data"], options)
        if files["data"].suffix in WORKBOOK_SUFFIXES and features is None:
            features_file = find_node_sheet(files["data"])
    elif data is not None:
        graph = to_raw_graph(data, options)
    feature_data = _node_data("features", features, features_file, options)
    label_data = _node_data("labels", labels, files.get("labels"), options)
    # Arrow keeps the memory of the cells that it has freed, and building the graph needs it.
    pa.default_memory_pool().release_unused()
    are_from_file = ("data" if features is None else "features") in files
    return build_dataset(
        graph, feature_data, label_data, options, fitted, copy_features=not are_from_file
    )


def _node_data(argument: str, value: Any, file: File | None, options: Options) -> NodeData | None:
    """Read or convert the features or the labels, if there are any."""
    if file is not None:
        return read_node_data(file, options)
    if value is not None:
        return to_node_data(value, argument)
    return None
