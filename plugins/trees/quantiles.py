"""The paper's quantile transform, and the nearest neighbours under it.

Each value of the dissimilarity matrix is replaced by its rank within its column, from 0 to 1. That
stops a node that is fairly close to everything from being everyone's neighbour. The ranks are
interpolated between ten quantiles, as scikit-learn's ``QuantileTransformer(n_quantiles=10)`` does.
The quantiles themselves are NumPy's default ones, which scikit-learn used before its release 1.10.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from numba import prange

from graphclust.manifold import (
    STEPS_AHEAD,
    Neighbours,
    Nodes,
    Values,
    approximate_neighbours,
    compiled,
    exact_neighbours,
    in_bands,
    prefetch,
)

from .forest import Forest

# As in the authors' program.
N_QUANTILES = 10
# Without the full matrix, each column's quantiles are estimated from this many rows. It is a
# judgement, which leaves nearly thirty values between one quantile and the next.
SAMPLE_SIZE = 256


def neighbours_in_matrix(matrix: Values, count: int, rng: np.random.Generator) -> Neighbours:
    """Find each node's `count` nearest under the transform, exactly, from the full matrix."""
    n = len(matrix)
    quantiles = _column_quantiles(lambda band: matrix[band], n_nodes=n, width=n)

    def transformed_rows(band: Nodes) -> Values:
        columns = np.tile(np.arange(n, dtype=np.int32), (len(band), 1))
        return _transform(matrix[band], columns, quantiles)

    return exact_neighbours(transformed_rows, n, count, rng)


def neighbours_in_forest(
    forest: Forest, count: int, rng: np.random.Generator, edges: sp.csr_array | None
) -> Neighbours:
    """Find each node's `count` nearest under the transform, approximately, without the matrix."""
    sample = rng.permutation(forest.n_nodes)[:SAMPLE_SIZE].astype(np.int32)

    def sampled_rows(band: Nodes) -> Values:
        return forest.between(band, np.tile(sample, (len(band), 1)))

    quantiles = _column_quantiles(sampled_rows, n_nodes=forest.n_nodes, width=len(sample))
    # A column's least value is the 0 on the diagonal, which the sample mostly misses.
    quantiles[:, 0] = 0

    def measure(nodes: Nodes, others: Nodes) -> Values:
        return _transform(forest.between(nodes, others), others, quantiles)

    return approximate_neighbours(measure, forest.orders(rng), count, rng, edges)


def _column_quantiles(rows: Callable[[Nodes], Values], n_nodes: int, width: int) -> Values:
    """Return each column's quantiles, shape (n_nodes, N_QUANTILES).

    The matrix is symmetric, so they are those of its rows, of which `rows` gives `width` values.
    """
    positions = np.linspace(0, width - 1, N_QUANTILES)
    floor_and_ceiling = np.array([np.floor(positions), np.ceil(positions)], dtype=int)
    # One sort is faster than the many partitions that np.quantile would make.
    values = np.vstack(
        [np.sort(rows(band))[:, floor_and_ceiling] for band in in_bands(n_nodes, width)]
    )
    below, above = values[:, 0], values[:, 1]
    return np.ascontiguousarray(below + (above - below) * (positions % 1), dtype=np.float32)


@compiled(parallel=True, error_model="numpy")
def _transform(values: Values, columns: Nodes, quantiles: Values) -> Values:
    """Rank each value from 0 to 1 within its column of the full matrix, which `columns` gives."""
    ranks = np.empty_like(values)
    for row in prange(len(values)):
        for entry in range(values.shape[1]):
            if entry + STEPS_AHEAD < values.shape[1]:
                prefetch(quantiles, columns[row, entry + STEPS_AHEAD])
            value = values[row, entry]
            column = columns[row, entry]
            n_below = n_at_or_below = 0
            for quantile in range(N_QUANTILES):
                if quantiles[column, quantile] < value:
                    n_below += 1
                if quantiles[column, quantile] <= value:
                    n_at_or_below += 1
            if n_below == 0:
                rank = 0.0
            elif n_at_or_below == N_QUANTILES:
                rank = N_QUANTILES - 1
            elif n_below < n_at_or_below:
                # The value equals one or more quantiles, and takes the mean of their ranks.
                rank = (n_below + n_at_or_below - 1) / 2
            else:
                low = quantiles[column, n_below - 1]
                high = quantiles[column, n_below]
                rank = n_below - 1 + (value - low) / (high - low)
            ranks[row, entry] = rank / (N_QUANTILES - 1)
    return ranks
