"""Sampling subgraphs from a graph that is too large to work on whole."""

import numpy as np

from graphclust.core.graph import Graph, Labels
from graphclust.core.neighbour_graph import nearest_neighbour_graph
from graphclust.propagation import walks_from

# The number of nodes on a walk. It is a judgement: longer walks keep more edges in the sample, and
# shorter ones spread it over more of the graph.
WALK_LENGTH = 8


def random_walk_sample(graph: Graph, size: int, rng: np.random.Generator) -> Labels:
    """Sample nodes along short random walks, so that the sample has edges inside it.

    Nodes that were drawn independently from a large graph would share almost no edges.

    Returns
    -------
    ndarray of shape (min(size, n_nodes),)
        The first distinct nodes that the walks visit, one walk after another, sorted by number.
        Their count is exact, because torch's CPU backend (oneDNN) builds and keeps new kernels for
        each shape that it meets.
    """
    size = min(size, graph.n_nodes)
    # The walks start at `size` distinct nodes, so they are sure to visit enough.
    starts = rng.choice(graph.n_nodes, size, replace=False)
    visited = walks_from(graph, starts, WALK_LENGTH - 1, rng)
    nodes, first_visits = np.unique(np.column_stack([starts, visited]), return_index=True)
    last_visit_kept = np.partition(first_visits, size - 1)[size - 1]
    return np.asarray(nodes[first_visits <= last_visit_kept])


def subgraph(graph: Graph, nodes: Labels) -> Graph:
    """Return the subgraph induced by `nodes`: those nodes, their features, and their edges."""
    features = None if graph.features is None else graph.features[nodes]
    return Graph(graph.adjacency[nodes][:, nodes], features, graph.columns, copy=False)


def subtable(graph: Graph, nodes: Labels) -> Graph:
    """Return some rows of a table that was given neighbour edges, with those edges built afresh."""
    assert graph.features is not None
    features = graph.features[nodes]
    n_neighbours = int(np.diff(graph.adjacency.indptr).min())
    adjacency = nearest_neighbour_graph(features, n_neighbours)
    return Graph(adjacency, features, graph.columns, copy=False)
