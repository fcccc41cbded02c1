"""Subgraphs that stand for a graph that is too large to work on whole."""

import numpy as np

from graphclust.graph import Graph, Labels

WALK_LENGTH = 8


def walked(graph: Graph, size: int, rng: np.random.Generator) -> Labels:
    """At most `size` nodes, in order, that short random walks visit.

    Among nodes that are drawn independently from a large graph, there would be almost no edge.
    """
    adjacency, length = graph.adjacency, min(WALK_LENGTH, size) if graph.n_edges else 1
    here = rng.choice(graph.n_nodes, min(size // length, graph.n_nodes), replace=False)
    visited = [here]
    for _ in range(length - 1):
        first = adjacency.indptr[here]
        degrees = adjacency.indptr[here + 1] - first
        onward = adjacency.indices.take(first + rng.integers(np.maximum(degrees, 1)), mode="clip")
        # With nowhere to go, a walk starts afresh.
        here = np.where(degrees > 0, onward, rng.integers(graph.n_nodes, size=len(here)))
        visited.append(here)
    return np.unique(visited)


def subgraph(graph: Graph, nodes: Labels) -> Graph:
    """Those nodes, and every edge among them."""
    features = None if graph.features is None else graph.features[nodes]
    return Graph(graph.adjacency[nodes][:, nodes], features, graph.columns)
