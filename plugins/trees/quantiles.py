"""The paper's quantile transform, and the nearest neighbours under it.

Each column of the dissimilarity is mapped through its own ten quantiles, as scikit-learn's
``QuantileTransformer(n_quantiles=10)`` does. That stops a node that is fairly close to everything
from being everyone's neighbour.
"""

from collections.abc import Callable

import numpy as np
from numba import njit, prange

from graphclust.manifold import (
    Neighbours,
    Nodes,
    Values,
    approximate_neighbours,
    exact_neighbours,
    in_bands,
)

from .forest import Forest

QUANTILES = 10
# Without the matrix, each column's quantiles come from this many of its rows.
SAMPLE = 512


def neighbours_in_matrix(matrix: Values, count: int, rng: np.random.Generator) -> Neighbours:
    n = len(matrix)
    quantiles = _quantiles(lambda band: matrix[band], n, n)

    def rows(band: Nodes) -> Values:
        everyone = np.tile(np.arange(n, dtype=np.int32), (len(band), 1))
        return _transform(matrix[band], everyone, quantiles)

    return exact_neighbours(rows, n, count, rng)


def neighbours_in_forest(forest: Forest, count: int, rng: np.random.Generator) -> Neighbours:
    sample = rng.permutation(forest.n_nodes)[:SAMPLE].astype(np.int32)
    quantiles = _quantiles(
        lambda band: forest.between(band, np.tile(sample, (len(band), 1))),
        forest.n_nodes,
        len(sample),
    )
    # A column's least value is on the diagonal, which the sample mostly misses.
    quantiles[:, 0] = 0

    def measure(nodes: Nodes, others: Nodes) -> Values:
        return _transform(forest.between(nodes, others), others, quantiles)

    return approximate_neighbours(measure, forest.orders(rng), count, rng)


def _quantiles(rows: Callable[[Nodes], Values], n_nodes: int, width: int) -> Values:
    """Shape (n_nodes, QUANTILES). By symmetry, a column's are those of its row."""
    places = np.linspace(0, width - 1, QUANTILES)
    ends = np.array([np.floor(places), np.ceil(places)], dtype=int)
    # Sorting is several times faster than np.quantile's partitions.
    found = np.vstack([np.sort(rows(band))[:, ends] for band in in_bands(n_nodes, width)])
    below, above = found[:, 0], found[:, 1]
    return np.ascontiguousarray(below + (above - below) * (places % 1), dtype=np.float32)


@njit(cache=True, parallel=True, error_model="numpy")
def _transform(values: Values, columns: Nodes, quantiles: Values) -> Values:
    ranks = np.empty_like(values)
    for row in prange(len(values)):
        for at in range(values.shape[1]):
            value, j = values[row, at], columns[row, at]
            below = up_to = 0
            for q in range(QUANTILES):
                below += quantiles[j, q] < value
                up_to += quantiles[j, q] <= value
            if below == 0:
                rank = 0.0
            elif up_to == QUANTILES:
                rank = QUANTILES - 1
            elif below < up_to:
                rank = (below + up_to - 1) / 2
            else:
                low, high = quantiles[j, below - 1], quantiles[j, below]
                rank = below - 1 + (value - low) / (high - low)
            ranks[row, at] = rank / (QUANTILES - 1)
    return ranks
