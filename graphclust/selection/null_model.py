"""A graph like a given one, but with no structure."""

import numpy as np
import scipy.sparse as sp

from graphclust.core.graph import Graph, dense
from graphclust.core.words import word_columns
from graphclust.metrics.features import Numbers, standardised
from graphclust.selection.tables import without_neighbour_edges

# A larger graph is sampled, to save time. Chance does better on fewer nodes, so the sample errs on
# the cautious side.
MAX_NODES = 20_000
# Where this share of all pairs is linked, most rewired edges would repeat one another.
DENSE_SHARE = 0.25


def shuffled(graph: Graph, rng: np.random.Generator) -> Graph:
    """Keep the degrees, the weights and each attribute's values, but break the ties among them."""
    # Edges that follow from the features would, once rewired, count as data of their own.
    graph = without_neighbour_edges(graph)
    if graph.n_nodes > MAX_NODES:
        graph = _sampled(graph, rng)
    adjacency = _rewired(graph, rng)
    if graph.features is None:
        return Graph(adjacency)
    features = _shuffled_features(graph, rng)
    if graph.n_edges == 0 and not word_columns(graph.features).any():
        features = _with_correlations_of(dense(graph.features), dense(features))
    return Graph(adjacency, features, graph.columns)


def _with_correlations_of(original: Numbers, independent: Numbers) -> Numbers:
    """Mix shuffled columns to the correlations of the original, which are no sign of clusters."""
    standard = standardised(original)
    variances, directions = np.linalg.eigh(standard.T @ standard / len(standard))
    square_root = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
    return np.asarray(standardised(independent) @ square_root)


def _rewired(graph: Graph, rng: np.random.Generator) -> sp.csr_array:
    """Pair the edges' ends at random. In a dense weighted graph, only move the weights."""
    edges = sp.triu(graph.adjacency, format="coo")
    ends = np.stack([edges.row, edges.col])
    is_dense = graph.adjacency.nnz >= DENSE_SHARE * graph.n_nodes**2
    if not (is_dense and graph.weighted):
        ends = rng.permutation(ends.ravel()).reshape(2, -1)
    pairs, first_seen = np.unique(np.sort(ends, axis=0), axis=1, return_index=True)
    return sp.csr_array((rng.permutation(edges.data)[first_seen], tuple(pairs)), edges.shape)


def _shuffled_features(graph: Graph, rng: np.random.Generator) -> sp.csr_array:
    """Permute each column's rows. The one-hot columns of one category move together."""
    features = sp.csc_array(graph.features, copy=True)
    order = np.arange(graph.n_nodes)
    previous_category = None
    for index, column in enumerate(graph.columns):
        category = column.source if column.kind == "categorical" else None
        if category is None or category != previous_category:
            rng.shuffle(order)
        previous_category = category
        rows = features.indices[features.indptr[index] : features.indptr[index + 1]]
        rows[:] = order[rows]
    features.has_sorted_indices = False
    return features.tocsr()


def _sampled(graph: Graph, rng: np.random.Generator) -> Graph:
    """Draw `MAX_NODES` nodes, and join the ends of their edges among themselves."""
    nodes = rng.choice(graph.n_nodes, MAX_NODES, replace=False)
    ends = graph.adjacency[nodes].tocoo()
    first, second = rng.permutation(ends.nnz)[: ends.nnz // 2 * 2].reshape(2, -1)
    # Repeated pairs add up, which Boolean weights prevent in an unweighted graph.
    weights = ends.data[first] if graph.weighted else ends.data[first] > 0
    pairs = ends.row[first], ends.row[second]
    features = None if graph.features is None else graph.features[nodes]
    return Graph(sp.csr_array((weights, pairs), (MAX_NODES, MAX_NODES)), features, graph.columns)
