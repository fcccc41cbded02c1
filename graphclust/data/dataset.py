"""A graph together with what methods must not see."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphclust.errors import InputError
from graphclust.graph import Graph, Labels


class Dataset:
    """A graph, its node ids, and its true classes if they are known.

    Parameters
    ----------
    graph : Graph
    labels : array of shape (n_nodes,), optional
        Numbers or text. A negative number, NaN or empty text marks an unlabelled node.
    ids : array of shape (n_nodes,), optional
        By default the row numbers.
    name : str
    source : str, optional
        What `load` takes to read this dataset again.

    Attributes
    ----------
    labels : ndarray of shape (n_nodes,) or None
        Classes numbered from 0, and -1 where there is none.
    """

    def __init__(
        self,
        graph: Graph,
        labels: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        name: str = "graph",
        source: str | None = None,
    ) -> None:
        self.graph, self.name, self.source = graph, name, source
        self.ids = np.arange(graph.n_nodes) if ids is None else self._per_node("ids", ids)
        self.labels = None if labels is None else _numbered(self._per_node("labels", labels))

    @property
    def n_classes(self) -> int | None:
        return None if self.labels is None else int(self.labels.max()) + 1

    def _per_node(self, what: str, values: ArrayLike) -> NDArray[Any]:
        array, n = np.asarray(values), self.graph.n_nodes
        if array.shape not in ((n,), (n, 1)):
            raise InputError(f"Expected {n} {what}, one for each node, got shape {array.shape}.")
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


def _numbered(values: NDArray[Any]) -> Labels | None:
    if values.dtype.kind in "biuf":
        known = values >= 0
    else:
        present = np.not_equal(values.astype(object), np.array(None)) & (values == values)
        values = values.astype(str)
        known = present & (values != "")
    if not known.any():
        return None
    labels = np.full(len(values), -1, dtype=np.int64)
    labels[known] = np.unique(values[known], return_inverse=True)[1]
    return labels
