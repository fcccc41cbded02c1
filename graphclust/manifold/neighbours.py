"""Nearest-neighbour search under any dissimilarity.

Ties are broken at random. Files are often sorted by class, so breaking ties by node number would
leak the labels.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.progress import report_progress

type Nodes = NDArray[np.int32]
type Values = NDArray[np.float32]
# `measure(nodes, others)` returns the dissimilarity of nodes[i] and others[i, j] at [i, j].
type Measure = Callable[[Nodes, Nodes], Values]

# A band of rows holds about this many values, or 4 MB of float32. It is a judgement: large enough
# to hide Python's overhead, and small enough for the temporary arrays to cost little memory.
VALUES_PER_BAND = 2**20
# The approximate search improves its neighbours for this many rounds. In each round, a node's
# candidates are the ends of random walks on the graph that links every node to its nearest so far.
# All three values are judgements, which trade the share of true neighbours found against time.
ROUNDS = 4
WALKS_PER_NODE = 256
LINKS_PER_NODE = 30


class Neighbours(NamedTuple):
    """Each node's nearest other nodes, nearest first.

    Attributes
    ----------
    nodes : ndarray of shape (n_nodes, count)
        The neighbours' numbers.
    distances : ndarray of shape (n_nodes, count)
        Their dissimilarities from the node.
    """

    nodes: Nodes
    distances: Values

    def to_sparse(self) -> sp.csr_array:
        """Return the distances as a matrix of shape (n_nodes, n_nodes), in the same order."""
        n, count = self.nodes.shape
        row_starts = count * np.arange(n + 1)
        return sp.csr_array(
            (self.distances.flatten(), self.nodes.flatten(), row_starts), shape=(n, n)
        )


def in_bands(n_nodes: int, width: int) -> list[Nodes]:
    """Split the nodes into bands, so that a large matrix can be computed a few rows at a time.

    Parameters
    ----------
    n_nodes : int
    width : int
        The number of values in each node's row.

    Returns
    -------
    list of ndarray
        Runs of consecutive node numbers, whose rows hold about a million values for each run.

    Examples
    --------
    >>> [band.tolist() for band in in_bands(5, width=500_000)]
    [[0, 1], [2, 3], [4]]
    """
    band_size = max(1, VALUES_PER_BAND // max(1, width))
    return np.split(np.arange(n_nodes, dtype=np.int32), range(band_size, n_nodes, band_size))


def exact_neighbours(
    rows: Callable[[Nodes], Values], n_nodes: int, count: int, rng: np.random.Generator
) -> Neighbours:
    """Find each node's nearest neighbours by comparing all pairs, a band of rows at a time.

    Parameters
    ----------
    rows : callable
        ``rows(nodes)`` returns the dissimilarities of those nodes to every node, in a new array of
        shape (len(nodes), n_nodes). The search overwrites that array.
    n_nodes : int
    count : int
        The number of neighbours, which is lowered to ``n_nodes - 1`` if it is more.
    rng : numpy.random.Generator
        Breaks ties.

    Returns
    -------
    Neighbours

    Examples
    --------
    >>> x = np.array([0, 1, 5], dtype=np.float32)
    >>> rng = np.random.default_rng(0)
    >>> exact_neighbours(lambda nodes: abs(x[nodes, None] - x), 3, 1, rng).nodes.tolist()
    [[1], [0], [1]]
    """
    count = min(count, n_nodes - 1)
    node_bands = in_bands(n_nodes, n_nodes)
    bands: list[Neighbours] = []
    for band in node_bands:
        report_progress("finding nearest neighbours", len(bands) / len(node_bands))
        distances = rows(band)
        # A node is not its own neighbour.
        distances[np.arange(len(band)), band] = np.inf
        all_nodes = np.broadcast_to(np.arange(n_nodes, dtype=np.int32), distances.shape)
        bands.append(_closest(all_nodes, distances, count, rng))
    return _stack(bands)


def approximate_neighbours(
    measure: Measure, orders: Iterable[NDArray[Any]], count: int, rng: np.random.Generator
) -> Neighbours:
    """Find most of each node's nearest neighbours, in time linear in the number of nodes.

    As in NN-descent, the search starts from guesses, and improves them by trying the neighbours of
    each node's neighbours. The distances that it returns are exact.

    Parameters
    ----------
    measure : callable
        ``measure(nodes, others)`` takes arrays of the shapes (m,) and (m, width). It returns the
        dissimilarity of ``nodes[i]`` and ``others[i, j]`` at ``[i, j]``.
    orders : iterable of ndarray of shape (n_nodes,)
        At least one permutation of the nodes in which similar nodes tend to be adjacent. A node's
        first guesses are those on either side of it in each.
    count : int
        The number of neighbours, which is lowered to ``n_nodes - 1`` if it is more.
    rng : numpy.random.Generator

    Returns
    -------
    Neighbours

    Examples
    --------
    >>> x = np.array([0, 1, 5], dtype=np.float32)
    >>> def measure(nodes, others):
    ...     return abs(x[nodes, None] - x[others])
    >>> approximate_neighbours(measure, [x.argsort()], 1, np.random.default_rng(0)).nodes.tolist()
    [[1], [0], [1]]
    """
    report_progress("finding nearest neighbours", 0)
    guesses = [_preceding(order, offset) for order in orders for offset in (-1, 1)]
    n = len(guesses[0])
    count = min(count, n - 1)
    # These random guesses make sure that every node has `count` distinct candidates.
    shuffled = rng.permutation(n)
    guesses += [_preceding(shuffled, offset) for offset in range(1, count + 1)]

    def closest_candidates(band: Nodes, candidates: Nodes) -> Neighbours:
        candidates = np.sort(candidates, axis=1)
        # Each repeated candidate is replaced by the node itself, which is quick to measure and is
        # then ruled out.
        np.copyto(candidates[:, 1:], band[:, None], where=np.diff(candidates, axis=1) == 0)
        distances = np.where(candidates == band[:, None], np.inf, measure(band, candidates))
        return _closest(candidates, distances, count, rng)

    def improve(current: Neighbours) -> Neighbours:
        links = _neighbour_graph(current)
        bands = []
        for band in in_bands(n, count + WALKS_PER_NODE):
            candidates = np.hstack([current.nodes[band], _walk_ends(links, band, rng)])
            bands.append(closest_candidates(band, candidates))
        return _stack(bands)

    best = _stack(
        [
            closest_candidates(band, np.column_stack([guess[band] for guess in guesses]))
            for band in in_bands(n, len(guesses))
        ]
    )
    if count == 0:
        return best
    for n_rounds in range(ROUNDS):
        report_progress("finding nearest neighbours", (n_rounds + 1) / (ROUNDS + 1))
        best = improve(best)
    return best


def _preceding(order: NDArray[Any], offset: int) -> Nodes:
    """Return for each node the one that is `offset` places before it in `order`, cyclically."""
    preceding = np.empty(len(order), np.int32)
    preceding[order] = np.roll(order, offset)
    return preceding


def _neighbour_graph(neighbours: Neighbours) -> sp.csr_array:
    """Return the undirected graph that links each node to its few nearest neighbours."""
    nearest = neighbours.nodes[:, :LINKS_PER_NODE]
    directed = Neighbours(nearest, np.ones(nearest.shape, np.float32)).to_sparse()
    return (directed + directed.T).tocsr()


def _walk_ends(links: sp.csr_array, starts: Nodes, rng: np.random.Generator) -> Nodes:
    """Return where random walks of one or two steps end, shape (len(starts), WALKS_PER_NODE)."""

    def step(nodes: Nodes) -> Nodes:
        row_starts = links.indptr[nodes]
        degrees = links.indptr[nodes + 1] - row_starts
        draws = rng.integers(2**31, size=nodes.shape, dtype=np.int32)
        return np.asarray(links.indices[row_starts + draws % degrees], dtype=np.int32)

    ends = step(np.repeat(starts[:, None], WALKS_PER_NODE, axis=1))
    # The first few walks stop here, where they can find nodes that have the start as a neighbour.
    ends[:, LINKS_PER_NODE:] = step(ends[:, LINKS_PER_NODE:])
    return ends


def _closest(
    candidates: Nodes, distances: Values, count: int, rng: np.random.Generator
) -> Neighbours:
    """Select the `count` closest candidates in each row, and sort them by distance."""
    # The columns are shuffled, so that ties are broken at random.
    shuffled = rng.permutation(distances.shape[1])
    smallest = np.argpartition(distances.take(shuffled, axis=1), count - 1, axis=1)[:, :count]
    columns = shuffled[smallest]
    rows = np.arange(len(distances))[:, None]
    columns = columns[rows, np.argsort(distances[rows, columns], axis=1)]
    return Neighbours(candidates[rows, columns], distances[rows, columns])


def _stack(bands: Sequence[Neighbours]) -> Neighbours:
    """Join the results for consecutive bands of nodes."""
    return Neighbours(
        nodes=np.vstack([band.nodes for band in bands]),
        distances=np.vstack([band.distances for band in bands]),
    )
