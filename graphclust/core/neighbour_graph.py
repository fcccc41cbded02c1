"""Graphs whose edges join each node to the nodes with the nearest features."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphclust.core.graph import Graph
from graphclust.system.limits import check_fits_memory

# A judgement. It allows for a link's distance and index, its two ends, and its symmetric copy.
BYTES_PER_LINK = 80

# How many neighbours each row of a table gets, unless the user says otherwise. It is a judgement.
DEFAULT_NEIGHBOURS = 10
# In such a graph, many nodes have exactly as many neighbours as each node was given. This cheap
# test comes first, and nearly every other graph fails it.
MIN_SHARE_AT_LOWEST_DEGREE = 0.02
MIN_NEIGHBOURS = 2
# The search for the true neighbours of one node is a pass over all the features.
NODES_CHECKED = 32
# Distances in float32 differ by this share of the longest, depending on how they are computed.
DISTANCE_TOLERANCE = 1e-2


def nearest_neighbour_graph(features: Any, n_neighbours: int) -> sp.csr_array:
    """Return the directed graph from each row to its nearest rows, by exact Euclidean distance."""
    from sklearn.neighbors import kneighbors_graph

    n_nodes = features.shape[0]
    if n_nodes == 1:
        return sp.csr_array((1, 1))
    n_neighbours = min(n_neighbours, n_nodes - 1)
    check_fits_memory(
        f"Joining {n_nodes:,} nodes to {n_neighbours:,} neighbours each",
        BYTES_PER_LINK * n_nodes * n_neighbours,
        "Give a smaller --knn.",
    )
    # Ties go to the earlier row, so in a table that is sorted by class they would leak the labels.
    # The rows are therefore shuffled, with a fixed seed so that a table always gives one graph.
    order = np.random.default_rng(0).permutation(n_nodes)
    edges = kneighbors_graph(features[order], n_neighbours, n_jobs=-1).tocoo()
    endpoints = (order[edges.row], order[edges.col])
    return sp.csr_array((edges.data, endpoints), shape=(n_nodes, n_nodes))


def edges_come_from_features(graph: Graph) -> bool:
    """Tell whether the edges only join each node to the nodes with the nearest features."""
    return neighbour_radius(graph) is not None


def neighbour_radius(graph: Graph) -> float | None:
    """Return the typical distance to a node's last neighbour, if the edges come from the features.

    The result is None for any other graph. It is 0 where most nodes have many exact copies.
    """
    degrees = np.diff(graph.adjacency.indptr)
    n_neighbours = int(degrees.min())
    if graph.features is None or n_neighbours < MIN_NEIGHBOURS:
        return None
    share_at_lowest = np.mean(degrees == n_neighbours)
    is_complete = n_neighbours == graph.n_nodes - 1
    if share_at_lowest < MIN_SHARE_AT_LOWEST_DEGREE or is_complete:
        return None

    from sklearn.metrics import euclidean_distances

    nodes = np.random.default_rng(0).permutation(graph.n_nodes)[:NODES_CHECKED]
    all_distances = euclidean_distances(graph.features[nodes], graph.features)
    radii = []
    for node, distances in zip(nodes, all_distances, strict=True):
        distances[node] = np.inf
        radius = np.partition(distances, n_neighbours - 1)[n_neighbours - 1]
        linked = np.sort(distances[graph.adjacency[[node]].indices])
        if linked[n_neighbours - 1] > (1 + DISTANCE_TOLERANCE) * radius + 1e-6:
            return None
        radii.append(radius)
    median = float(np.median(radii))
    return median if median > 1e-6 else 0.0
