"""Sparse diffusion graphs, which link each node to those that random walks from it reach most."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.typing import NDArray

from graphclust.core.graph import Graph
from graphclust.propagation import with_loops
from graphclust.system.compiling import compiled

__all__ = ["BATCHES", "TOLERANCE", "Indices", "Values", "pagerank", "random_walks"]

# ε of Andersen, Chung and Lang: a node pushes its residual on while that exceeds ε × its degree.
# The value is a judgement, which trades accuracy against work in proportion to 1 / ε.
TOLERANCE = 1e-4
# The source nodes are dealt into this many batches, which threads share out. Each batch allocates
# its working arrays once. The number does not affect the result.
BATCHES = 64

Indices = NDArray[np.int32]
Values = NDArray[np.float32]


def pagerank(graph: Graph, restart: float, keep: int) -> sp.csr_array:
    """Approximate the personalised PageRank matrix, in time linear in the number of nodes.

    The exact matrix is r(I − (1 − r)Â)⁻¹, where Â is the symmetrically normalised adjacency matrix
    with self-loops. The entries are found by the push algorithm of Andersen, Chung and Lang,
    "Local Graph Partitioning using PageRank Vectors", FOCS 2006, and so are slightly too small.

    Parameters
    ----------
    graph : Graph
    restart : float
        r, the probability that a walk returns to its start at each step.
    keep : int
        How many of its largest entries each row keeps.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        It is symmetric: the entry of two nodes is stored if either of them keeps it.

    Examples
    --------
    >>> pagerank(Graph([[0, 1], [1, 0]]), 0.2, 2).toarray().astype(float).round(2).tolist()
    [[0.6, 0.4], [0.4, 0.6]]
    """
    n = graph.n_nodes
    keep = min(keep, n)
    adjacency = with_loops(graph)
    degrees = adjacency.sum(axis=1)
    nodes, values = _push(
        adjacency.indptr, adjacency.indices, adjacency.data, degrees, restart, keep
    )
    row_starts = keep * np.arange(n + 1, dtype=sp.get_index_dtype(maxval=n * keep))
    largest = sp.csr_array((values.ravel(), nodes.ravel(), row_starts), shape=(n, n))
    # A row with fewer than `keep` entries is padded with zeros, which all sit in column 0.
    largest.sum_duplicates()
    return sp.csr_array(largest.maximum(largest.T))


def random_walks(graph: Graph, walks: int, length: int, rng: np.random.Generator) -> sp.csr_array:
    """Count how often random walks from each node visit each other node.

    A step follows an edge with a probability in proportion to its weight. Every node gets a
    self-loop first.

    Parameters
    ----------
    graph : Graph
    walks : int
        The number of walks from each node.
    length : int
        The number of steps in each walk.
    rng : numpy.random.Generator

    Returns
    -------
    scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        Entry (i, j) is the visits to j by walks from i, plus the visits to i by walks from j.

    Examples
    --------
    >>> visits = random_walks(Graph([[0, 1], [1, 0]]), 5, 3, np.random.default_rng(0))
    >>> int(visits.sum())  # 2 nodes × 5 walks × 3 steps, each counted in both directions
    60
    """
    n = graph.n_nodes
    adjacency = with_loops(graph)
    # An edge is drawn by finding a uniform number among the cumulative weights of its node's row.
    cumulative_weights = np.cumsum(adjacency.data, dtype=np.float64)
    row_bounds = np.concatenate([[0], cumulative_weights[adjacency.indptr[1:] - 1]])
    starts = np.repeat(np.arange(n), walks)
    current = starts
    visits = sp.csr_array((n, n), dtype=np.float32)
    for _ in range(length):
        draws = rng.uniform(row_bounds[current], row_bounds[current + 1])
        entries = np.searchsorted(cumulative_weights, draws, side="right")
        current = adjacency.indices.take(entries, mode="clip")
        visits += sp.csr_array((np.ones(len(starts), np.float32), (starts, current)), shape=(n, n))
    return visits + visits.T


@compiled(parallel=True)
def _push(
    indptr: Indices, indices: Indices, weights: Values, degrees: Values, restart: float, keep: int
) -> tuple[Indices, Values]:
    """Return the columns and values of each row's largest entries, both of shape (n, keep)."""
    n = len(degrees)
    nodes = np.zeros((n, keep), np.int32)
    values = np.zeros((n, keep), np.float32)
    for batch in prange(BATCHES):
        estimate = np.zeros(n)
        residual = np.zeros(n)
        is_queued = np.zeros(n, np.bool_)
        for source in range(batch, n, BATCHES):
            residual[source] = 1.0
            queue = [source]
            touched = [source]
            # The queue grows while it is being read.
            for node in queue:
                mass = residual[node]
                residual[node] = 0.0
                is_queued[node] = False
                estimate[node] += restart * mass
                for entry in range(indptr[node], indptr[node + 1]):
                    other: Any = np.int64(indices[entry])
                    if residual[other] == 0 and estimate[other] == 0:
                        touched.append(other)
                    residual[other] += (1 - restart) * mass * weights[entry] / degrees[node]
                    if not is_queued[other] and residual[other] > TOLERANCE * degrees[other]:
                        is_queued[other] = True
                        queue.append(other)
            reached = np.array(touched)
            # A node would keep at least this share of the residual that it has not pushed on.
            scores = estimate[reached] + restart * residual[reached]
            # This turns the random-walk normalisation into the symmetric one.
            scores = scores * np.sqrt(degrees[source] / degrees[reached])
            best = np.argsort(-scores)[:keep]
            nodes[source, : len(best)] = reached[best]
            values[source, : len(best)] = scores[best]
            # Only what this source touched is reset, or each source would cost O(n).
            estimate[reached] = 0.0
            residual[reached] = 0.0
    return nodes, values
