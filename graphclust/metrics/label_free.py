"""Scores that need no labels."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from graphclust.graph import Graph
from graphclust.metrics.predictability import Predictability

LABEL_FREE_METRICS = ("score", "modularity", "conductance")
SCORE_VERSION = 1


class Scorer:
    """Scores partitions of one graph, preparing the graph once.

    - ``modularity``: Newman's, with edge weights. Each noise node (-1) is a cluster of its own.
    - ``conductance``: the mean over clusters of cut / min(volume, volume of the rest), where that
      is defined, and 1 if it is nowhere. Lower is better.
    - ``score``: the mean of modularity, floored at 0, and the two values of `Predictability`.
      Without features it is the floored modularity. It compares partitions at one k.

    Examples
    --------
    >>> pairs = Graph([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]])
    >>> Scorer(pairs)([0, 0, 1, 1])
    {'score': 0.5, 'modularity': 0.5, 'conductance': 0.0}
    """

    def __init__(self, graph: Graph) -> None:
        self._edges = sp.triu(graph.adjacency, format="coo").astype(np.float64)
        self._degrees = graph.adjacency.astype(np.float64).sum(axis=1)
        self._predictability = None if graph.features is None else Predictability(graph)

    def __call__(self, labels: ArrayLike, k: int | None = None) -> dict[str, float]:
        """Score a partition. Give the `k` that was asked for, so that empty clusters cost."""
        given = np.asarray(labels)
        noise = given < 0
        names, kept = np.unique(given[~noise], return_inverse=True)
        groups = np.empty(len(given), dtype=np.int64)
        groups[~noise], groups[noise] = kept, len(names) + np.arange(noise.sum())

        volumes = np.bincount(groups, self._degrees)
        total = volumes.sum()
        source, target = groups[self._edges.row], groups[self._edges.col]
        crossing = self._edges.data * (source != target)
        cuts = sum(np.bincount(end, crossing, len(volumes)) for end in (source, target))
        modularity = 1 - np.sum(cuts) / total - np.square(volumes / total).sum() if total else 0.0
        smaller = np.minimum(volumes, total - volumes)
        defined = (smaller > 0) & (np.arange(len(volumes)) < len(names))
        conductance = np.mean(np.asarray(cuts)[defined] / smaller[defined]) if defined.any() else 1

        terms = [max(0.0, modularity)]
        if self._predictability is not None:
            terms += self._predictability(np.minimum(groups, len(names)), k)
        values = np.mean(terms), modularity, conductance
        return dict(zip(LABEL_FREE_METRICS, map(float, values), strict=True))
