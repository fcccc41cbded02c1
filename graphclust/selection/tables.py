"""Adding and removing the edges that join each row of a table to its nearest rows."""

import numpy as np
import scipy.sparse as sp

from graphclust.core.graph import Graph
from graphclust.core.neighbour_graph import edges_come_from_features, nearest_neighbour_graph
from graphclust.metrics.features import split_features

# The same number as a table gets that is read without a graph.
NEIGHBOURS = 10
# The exact search compares all pairs of rows. This many products take a few seconds.
MAX_PRODUCTS = 2e10


def with_neighbour_edges(graph: Graph) -> Graph:
    """Join each row of a table of numbers to its nearest rows. Other graphs are returned as given.

    Those edges show curved clusters and many small ones, which k-means misses.
    """
    too_costly = graph.n_nodes**2 * graph.n_features > MAX_PRODUCTS
    if graph.n_edges or graph.features is None or too_costly or graph.n_nodes <= 2 * NEIGHBOURS:
        return graph
    words, numbers = split_features(graph.features)
    if words.shape[1] or not np.any(numbers):
        return graph
    return Graph(nearest_neighbour_graph(numbers, NEIGHBOURS), numbers, graph.columns)


def without_neighbour_edges(graph: Graph) -> Graph:
    """Drop the edges if they only join each row to its nearest rows."""
    if not edges_come_from_features(graph):
        return graph
    return Graph(sp.csr_array(graph.adjacency.shape), graph.features, graph.columns, copy=False)
