"""Modularity and conductance: how well a partition keeps the edges inside its clusters."""

from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from graphclust.core.graph import Graph, Labels
from graphclust.system.bands import entry_rows, sparse_bands


class Structure:
    """Measures partitions of one graph by their edges."""

    def __init__(self, graph: Graph) -> None:
        self._adjacency = graph.adjacency
        self._degrees = weighted_degrees(graph.adjacency)

    @cached_property
    def chance_modularity(self) -> float:
        """The modularity of a random graph with these degrees: 1/√d for a mean degree of d."""
        norms = np.sqrt(weighted_degrees(self._adjacency.power(2, dtype=np.float64)))
        return float(norms.sum() / (self._degrees.sum() or 1))

    def __call__(self, groups: Labels, n_clusters: int) -> tuple[float, float]:
        """Return the modularity and the mean conductance.

        The groups numbered below `n_clusters` are clusters. Any others are single noise nodes,
        which count towards modularity but have no conductance.
        """
        volumes = np.bincount(groups, self._degrees)
        total = volumes.sum()
        if total == 0:
            return 0.0, 1.0
        cuts = np.maximum(volumes - inner_weights(self._adjacency, groups), 0)
        modularity = 1 - cuts.sum() / total - np.square(volumes / total).sum()

        smaller_side = np.minimum(volumes, total - volumes)
        defined = (smaller_side > 0) & (np.arange(len(volumes)) < n_clusters)
        conductance = np.mean(cuts[defined] / smaller_side[defined]) if defined.any() else 1
        return float(modularity), float(conductance)


def weighted_degrees(adjacency: sp.csr_array) -> NDArray[np.float64]:
    """Return the total weight of each node's edges, summed in float64."""
    bands = sparse_bands(adjacency.indptr)
    return np.concatenate([adjacency[rows].sum(axis=1, dtype=np.float64) for rows, _ in bands])


def inner_weights(adjacency: sp.csr_array, groups: Labels) -> NDArray[np.float64]:
    """Return the weight of the edges inside each group, with each edge counted at both its ends."""
    totals = np.zeros(groups.max() + 1)
    # In the narrowest integer type, the groups of a million nodes stay in the cache.
    narrow = groups.astype(np.min_scalar_type(len(totals)))
    for rows, entries in sparse_bands(adjacency.indptr):
        at_source = entry_rows(adjacency.indptr, rows, narrow)
        inner = np.flatnonzero(at_source == narrow.take(adjacency.indices[entries]))
        weights = adjacency.data[entries].take(inner).astype(np.float64)
        np.add.at(totals, at_source.take(inner).astype(np.intp), weights)
    return totals


def noise_as_own_groups(labels: ArrayLike) -> tuple[Labels, int]:
    """Number the clusters from 0, then each noise node; also return how many clusters there are."""
    labels = np.asarray(labels)
    is_noise = labels < 0
    renumbered, clusters = pd.factorize(labels[~is_noise], sort=True)
    groups = np.empty(len(labels), dtype=np.int64)
    groups[~is_noise] = renumbered
    groups[is_noise] = len(clusters) + np.arange(is_noise.sum())
    return groups, len(clusters)
