"""The unrelated groupings that one graph can hold: by communities, by attributes and by roles."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from graphclust import Column, Graph
from graphclust.embedding import Vectors

type Grouping = Literal["best", "communities", "attributes", "roles"]

# Roles shade into one another, so finer bands would always fit better. This is a judgement of how
# many a reader can use.
MAX_ROLES = 6
# Triangles are counted for as many nodes at once as have about this many paths of two steps, which
# bounds the memory of the sparse product.
PATHS_AT_ONCE = 2**24


def data_for(graph: Graph, by: Grouping, for_counting: bool = False) -> Graph:
    """Return the part of a graph's data that a grouping is found in.

    Data `for_counting` tells how many clusters there are, and need not have every node.
    """
    if by == "communities":
        return Graph(graph.adjacency)
    if by == "attributes":
        return _table(graph.features, graph.columns)
    if by == "roles":
        counts = role_counts(graph)
        if for_counting:
            # Isolated nodes, or nodes with the same small counts, would pass for a tight cluster.
            counts = counts[counts[:, 0] > 0]
            counts += np.random.default_rng(0).uniform(-0.5, 0.5, counts.shape)
        logs = np.log1p(counts)
        # Rounding can give a constant column a deviation, but no range.
        deviations = np.where(np.ptp(logs, axis=0) > 0, logs.std(axis=0), 1)
        return _table((logs - logs.mean(axis=0)) / deviations)
    return graph


def search_limits(by: Grouping) -> dict[str, Any]:
    """Return the arguments of `graphclust.selection.choose_k` that a grouping needs."""
    return {"inward_only": by == "communities", "max_k": MAX_ROLES if by == "roles" else None}


def _table(features: Any, columns: Sequence[Column] | None = None) -> Graph:
    n_nodes = features.shape[0]
    return Graph(sp.csr_array((n_nodes, n_nodes)), features, columns, copy=False)


def role_counts(graph: Graph) -> Vectors:
    """Describe each node's place in the network, whoever its neighbours are.

    The columns are its degree, its triangles and its neighbours'
    total degree. A hub has a high degree, a bridge has few triangles for its degree, and a node on
    the rim has few neighbours.
    """
    adjacency = graph.adjacency.sign()
    degrees = adjacency.sum(axis=1, dtype=np.float64)
    neighbour_degrees = adjacency @ degrees
    band_numbers = np.cumsum(neighbour_degrees) // PATHS_AT_ONCE
    bands = np.split(np.arange(graph.n_nodes), np.flatnonzero(np.diff(band_numbers)) + 1)
    triangles = np.concatenate(
        [((adjacency[band] @ adjacency) * adjacency[band]).sum(axis=1) / 2 for band in bands]
    )
    return np.column_stack([degrees, triangles, neighbour_degrees])
