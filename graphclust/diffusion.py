"""Sparse diffusion graphs, which link each node to those that random walks from it reach most."""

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
# The columns of a node's record in `_push`, which keeps them together so that a visit to a node is
# one read from memory. They are followed by the values of STATE.
ESTIMATE, RESIDUAL, DEGREE, STATE = range(4)
UNTOUCHED, TOUCHED, QUEUED = range(3)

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
        How many of its largest entries each row keeps. Of equal ones, those reached first stay.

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
        records = np.zeros((n, 4))
        records[:, DEGREE] = degrees
        # A node is in the queue once at most, so the queue can go round an array of this size.
        queue = np.empty(n, np.int32)
        touched = np.empty(n, np.int32)
        for source in range(batch, n, BATCHES):
            count = _push_from(source, indptr, indices, weights, restart, records, queue, touched)
            for node in touched[:count]:
                # A node would keep at least this share of the residual that it has not pushed on.
                score = records[node, ESTIMATE] + restart * records[node, RESIDUAL]
                # This turns the random-walk normalisation into the symmetric one.
                score *= np.sqrt(degrees[source] / np.float32(records[node, DEGREE]))
                if np.float32(score) > values[source, -1]:
                    _insert(nodes[source], values[source], node, np.float32(score))
                # Only what this source touched is reset, or each source would cost O(n).
                records[node, ESTIMATE] = records[node, RESIDUAL] = 0.0
                records[node, STATE] = UNTOUCHED
    return nodes, values


@compiled()
def _insert(nodes: Indices, values: Values, node: int, value: np.float32) -> None:
    """Put an entry into a row in falling order, after any equal ones, and drop the row's last."""
    position = len(values) - 1
    while position > 0 and values[position - 1] < value:
        nodes[position], values[position] = nodes[position - 1], values[position - 1]
        position -= 1
    nodes[position], values[position] = node, value


@compiled()
def _push_from(
    source: int,
    indptr: Indices,
    indices: Indices,
    weights: Values,
    restart: float,
    records: NDArray[np.float64],
    queue: Indices,
    touched: Indices,
) -> int:
    """Push a unit of mass out from `source`. Return how many nodes that has listed in `touched`."""
    records[source, RESIDUAL] = 1.0
    queue[0] = touched[0] = source
    n_read, n_queued, n_touched = 0, 1, 1
    while n_read < n_queued:
        node = queue[n_read % len(queue)]
        n_read += 1
        mass = records[node, RESIDUAL]
        records[node, RESIDUAL] = 0.0
        records[node, STATE] = TOUCHED
        records[node, ESTIMATE] += restart * mass
        degree = records[node, DEGREE]
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if records[other, STATE] == UNTOUCHED:
                records[other, STATE] = TOUCHED
                touched[n_touched] = other
                n_touched += 1
            records[other, RESIDUAL] += (1 - restart) * mass * weights[entry] / degree
            is_large = records[other, RESIDUAL] > TOLERANCE * records[other, DEGREE]
            if is_large and records[other, STATE] != QUEUED:
                records[other, STATE] = QUEUED
                queue[n_queued % len(queue)] = other
                n_queued += 1
    return n_touched
