"""The `Dataset` class: a graph, with the ids and true labels that methods must not see."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import connected_components

from graphclust.core.graph import Graph, Labels
from graphclust.data.encoders import Encoder
from graphclust.data.ids import PLAIN_INTEGER
from graphclust.data.raw_graph import ColumnRole, RelationWeight, Sides
from graphclust.data.tables.values import as_text, to_column
from graphclust.errors import InputError

# `describe` shows this many ids, so that a user can see that the right column was read.
_IDS_SHOWN = 5


class Dataset:
    """A graph, the ids of its nodes, and their true classes if they are known.

    A clustering method is given only the `graph`. The ids are used to write results, and the
    labels to score them. Datasets usually come from :func:`~graphclust.load` or
    :func:`~graphclust.generate`.

    Parameters
    ----------
    graph : Graph
        The edges and the features.
    labels : array-like of shape (n_nodes,), optional
        Each node's class, as numbers or as text. NaN, None, empty text or a negative number marks
        a node without a label, except that -1 is a class when the only other value is 1.
    ids : array-like of shape (n_nodes,), optional
        Each node's id. By default the nodes are numbered from 0.
    name : str, default="graph"
        What results and reports call the dataset.

    Attributes
    ----------
    graph : Graph
        The edges and the features.
    name : str
        What results and reports call the dataset.
    ids : ndarray of shape (n_nodes,)
        The id of the node in each row of the graph.
    labels : ndarray of shape (n_nodes,) or None
        Each node's class, numbered from 0, or -1 if it has none. None if no node has a label.
    names : pyarrow.Array or None
        What reports call each node: its name, its title or the start of its text. It is null for a
        node that has none, and None if no column holds any.
    encoders : list
        What turned each column of a node table into features, in the order of the features.
    class_names : list of str
        What each class was called in the input, in the order of their numbers.
    origin : dict or None
        The ``data``, ``features`` and ``labels`` that ``load`` was given, as names or absolute
        paths, from which it can be loaded again. None if any of them was an object in memory.
    options : dict
        The reading options that ``load`` was given, where they differ from the defaults.
    files : list of pathlib.Path
        The files that it was read from.
    roles : list of tuple
        What each column of the input was used for, as named tuples ``(file, column, role)``.
    notes : list of str
        What was merged, dropped or assumed in reading it.
    relations : list of tuple
        If it had several, named tuples ``(name, edges, weight)``. A relation's weight is the share
        of its edges that the graph has kept.
    sides : tuple or None
        For two-mode data, a named tuple with the side that is ``wanted``, and ``is_target`` for
        each node.

    Raises
    ------
    InputError
        If `labels` or `ids` does not have one value for each node.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust import Dataset, Graph
    >>> path = Graph(np.eye(3, k=1))
    >>> dataset = Dataset(path, labels=["red", "blue", ""], ids=["ann", "bo", "cy"], name="path")
    >>> dataset
    Dataset(path: 3 nodes, 2 edges, 0 features, 2 classes)
    >>> dataset.labels.tolist(), dataset.class_names
    ([1, 0, -1], ['blue', 'red'])
    """

    def __init__(
        self,
        graph: Graph,
        labels: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        name: str = "graph",
    ) -> None:
        self.graph = graph
        self.name = name
        self.origin: dict[str, Any] | None = None
        self.options: dict[str, Any] = {}
        self.files: list[Path] = []
        self.names: pa.Array | None = None
        self.encoders: list[Encoder] = []
        self.roles: list[ColumnRole] = []
        self.notes: list[str] = []
        self.relations: list[RelationWeight] = []
        self.sides: Sides | None = None
        self.ids = np.arange(graph.n_nodes) if ids is None else self._one_per_node(ids, "ids")
        self.labels: Labels | None = None
        self.class_names: list[str] = []
        if labels is not None:
            self.labels, self.class_names = number_classes(self._one_per_node(labels, "labels"))

    @property
    def n_classes(self) -> int | None:
        """The number of true classes, or None if there are no labels."""
        return None if self.labels is None else int(self.labels.max()) + 1

    @property
    def source(self) -> str:
        """The path or the name that the graph was loaded from, or else ``"memory"``."""
        origin = self.origin or {}
        return str(origin.get("data", origin.get("features", "memory")))

    @property
    def has_integer_ids(self) -> bool:
        """Whether results give the ids as integers."""
        ids = self.ids if self.sides is None else self.node_frame()["node"]
        return ids.dtype.kind in "iu"

    @property
    def n_wanted(self) -> int:
        """The number of nodes that results cover: all, or the first ones, which are one side."""
        if self.sides is None or self.sides.wanted == "both":
            return self.graph.n_nodes
        return int(np.count_nonzero(self.sides.is_main))

    def node_frame(self) -> pd.DataFrame:
        """Return the ids of the nodes that results cover, in the column ``node``.

        If both sides of two-mode data are wanted, the column ``side`` has ``source`` or ``target``.
        """
        frame = pd.DataFrame({"node": self.ids[: self.n_wanted]})
        if self.sides is None:
            return frame
        if self.sides.wanted == "both":
            frame["side"] = np.where(self.sides.is_target, "target", "source")
        if not is_numeric(self.ids):
            ids = frame["node"]
            others = ids[~self.sides.is_main[: len(ids)]]
            if others.str.startswith(self.sides.prefix).all():
                frame.loc[others.index, "node"] = others.str.removeprefix(self.sides.prefix)
            if self.sides.has_integer_ids and frame["node"].str.match(PLAIN_INTEGER).all():
                frame["node"] = frame["node"].astype(np.int64)
        return frame

    def describe(self) -> dict[str, Any]:
        """Summarise the dataset and how it was read, as ``graphclust inspect --json`` does.

        Returns
        -------
        dict
            With these keys:

            - ``name``;
            - ``nodes``, ``edges``, ``features`` and ``classes``: how many there are of each;
            - ``labelled`` and ``isolated``: how many nodes have a label, and how many no edge;
            - ``components`` and ``largest_component``: the number of connected components, and
              the number of nodes in the largest;
            - ``weighted``: whether the edges have weights;
            - ``first_ids``: the ids of the first few nodes;
            - ``columns`` and ``relations``: the attributes `roles` and `relations`, as
              dictionaries; and ``notes``.

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust import Dataset, Graph
        >>> summary = Dataset(Graph(np.eye(4, k=2))).describe()
        >>> summary["nodes"], summary["edges"], summary["components"]
        (4, 2, 2)
        """
        graph = self.graph
        # The matrix is symmetric, so its strong components are the ordinary ones, and scipy finds
        # those without making a transposed copy.
        n_components, component_of_node = connected_components(graph.adjacency, connection="strong")
        degrees = np.diff(graph.adjacency.indptr)
        return {
            "name": self.name,
            "nodes": graph.n_nodes,
            "edges": graph.n_edges,
            "features": graph.n_features,
            "classes": self.n_classes,
            "labelled": 0 if self.labels is None else int((self.labels >= 0).sum()),
            "isolated": int((degrees == 0).sum()),
            "components": int(n_components),
            "largest_component": int(np.bincount(component_of_node).max()),
            "weighted": graph.weighted,
            "first_ids": self.ids[:_IDS_SHOWN].tolist(),
            "columns": [role._asdict() for role in self.roles],
            "relations": [relation._asdict() for relation in self.relations],
            "notes": self.notes,
        }

    def _one_per_node(self, values: ArrayLike, argument: str) -> NDArray[Any]:
        """Return `values` as a flat array, after checking that there is one for each node."""
        array = np.asarray(values)
        check_one_per_node(array, self.graph.n_nodes, argument)
        return array.ravel()

    def __str__(self) -> str:
        graph = self.graph
        edges = "weighted edges" if graph.weighted else "edges"
        classes = "no labels" if self.labels is None else f"{self.n_classes} classes"
        return (
            f"{self.name}: {graph.n_nodes:,} nodes, {graph.n_edges:,} {edges}, "
            f"{graph.n_features:,} features, {classes}"
        )

    def __repr__(self) -> str:
        return f"Dataset({self})"


def check_one_per_node(values: NDArray[Any], n_nodes: int, noun: str) -> None:
    """Raise an `InputError`, which calls the values `noun`, unless they are one column."""
    if values.shape not in ((n_nodes,), (n_nodes, 1)):
        raise InputError(f"Expected {n_nodes} {noun}, one for each node, got shape {values.shape}.")


def is_numeric(values: NDArray[Any]) -> bool:
    """Tell whether an array holds booleans, integers or floats."""
    return values.dtype.kind in "biuf"


def number_classes(values: NDArray[Any]) -> tuple[Labels | None, list[str]]:
    """Number the classes from 0 in sorted order. Returns each node's number, and the names."""
    is_not_nan = values == values
    if is_numeric(values):
        # Two classes are often coded as -1 and 1. Otherwise a negative number means no label.
        is_sign_coded = np.array_equal(np.unique(values[is_not_nan]), [-1, 1])
        is_labelled = is_not_nan if is_sign_coded else values >= 0
    else:
        is_not_none = np.not_equal(values.astype(object), np.array(None))
        values = values.astype(str)
        is_labelled = is_not_none & is_not_nan & (values != "")
    if not is_labelled.any():
        return None, []

    names, codes = np.unique(values[is_labelled], return_inverse=True)
    # np.unique sorts capitals first, but case should not affect the order of the classes.
    sort_keys = names if is_numeric(names) else np.char.lower(names)
    order = np.argsort(sort_keys, kind="stable")
    labels = np.full(len(values), -1, dtype=np.int64)
    labels[is_labelled] = np.argsort(order)[codes]
    return labels, as_text(to_column(names[order])).to_pylist()
