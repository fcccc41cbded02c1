"""Approximate nearest-neighbour search under any dissimilarity, in the manner of NN-descent.

Dong, Charikar and Li, "Efficient K-Nearest Neighbor Graph Construction for Generic Similarity
Measures", WWW 2011.

On a large graph, fetching a node's data from memory takes longer than measuring a pair. So where it
can, the search measures one after another the pairs that have nodes in common.
"""

from collections.abc import Iterable
from itertools import batched, chain
from typing import Any

import numba
import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from graphclust.core.progress import report_progress
from graphclust.manifold.neighbours import Measure, Neighbours, Nodes, Values, in_bands
from graphclust.manifold.prefetching import STEPS_AHEAD, prefetch
from graphclust.system.compiling import compiled

# The search improves its neighbours for this many rounds, on the graph that links every node to its
# nearest so far. In a round, each node follows a sample of its links, and then a sample of the
# links at their other ends. All three values are judgements, which trade the share of true
# neighbours found against time.
ROUNDS = 6
LINKS_PER_NODE = 30
SAMPLED_LINKS = 16
# A large graph gets fewer rounds, since each of them takes longer for a node once the data outgrow
# the cache. Both values are judgements.
LARGE_GRAPH_NODES = 200_000
LARGE_GRAPH_ROUNDS = 4
# The guesses from this many orders are held at once. It is a judgement, which trades memory against
# measuring again a guess that an earlier batch has rejected.
ORDERS_PER_BATCH = 32
# At most this many of a node's edges are tried. It is a judgement, which bounds the time.
SAMPLED_EDGES = 64
ACTIVITY = "finding nearest neighbours"


def approximate_neighbours(
    measure: Measure,
    orders: Iterable[NDArray[Any]],
    count: int,
    rng: np.random.Generator,
    edges: sp.csr_array | None = None,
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
    edges : scipy.sparse.csr_array of shape (n_nodes, n_nodes), optional
        Further guesses, in each node's row. Of a long row, a sample is tried.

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
    report_progress(ACTIVITY, 0)
    orders = iter(orders)
    first_order = next(orders)
    n = len(first_order)
    count = min(count, n - 1)
    best = Neighbours(np.empty((n, count), np.int32), np.empty((n, count), np.float32))
    if count == 0:
        return best
    # A tie keeps the earlier neighbour, so starting at random also breaks ties at random.
    _fill_at_random(best, measure, rng)
    if edges is not None:
        _try_edges(best, measure, edges, rng)
    for batch in batched(chain([first_order], orders), ORDERS_PER_BATCH):
        report_progress(ACTIVITY, 0)
        _try_adjacent_nodes(best, measure, batch)
    rounds = ROUNDS if n <= LARGE_GRAPH_NODES else LARGE_GRAPH_ROUNDS
    for n_rounds in range(rounds):
        report_progress(ACTIVITY, (n_rounds + 1) / (rounds + 1))
        _try_neighbours_of_neighbours(best, measure, rng)
    return best


def _fill_at_random(best: Neighbours, measure: Measure, rng: np.random.Generator) -> None:
    """Fill each node's list with the nodes that follow it in a random cycle."""
    n, count = best.nodes.shape
    cycle = rng.permutation(n).astype(np.int32)
    following = sliding_window_view(np.append(cycle[1:], cycle[:count]), count)
    for band in in_bands(n, count):
        others = following[band]
        distances = measure(cycle[band], others)
        by_distance = np.argsort(distances, axis=1)
        best.nodes[cycle[band]] = np.take_along_axis(others, by_distance, axis=1)
        best.distances[cycle[band]] = np.take_along_axis(distances, by_distance, axis=1)


def _try_edges(
    best: Neighbours, measure: Measure, edges: sp.csr_array, rng: np.random.Generator
) -> None:
    """Try for each node those in its row of `edges`."""
    linked = np.flatnonzero(np.diff(edges.indptr)).astype(np.int32)
    for band in in_bands(len(linked), SAMPLED_EDGES):
        nodes = linked[band]
        _try(best, measure, nodes, _sample_links(edges[nodes], SAMPLED_EDGES, rng))


def _try_adjacent_nodes(
    best: Neighbours, measure: Measure, orders: tuple[NDArray[Any], ...]
) -> None:
    """Try for each node those on either side of it in each order."""
    n = len(best.nodes)
    guesses = np.empty((2 * len(orders), n), np.int32)
    for number, order in enumerate(orders):
        guesses[2 * number][order] = np.roll(order, 1)
        guesses[2 * number + 1][order] = np.roll(order, -1)
    for band in in_bands(n, len(guesses)):
        _try(best, measure, band, guesses[:, band[0] : band[-1] + 1].T.copy())


def _try_neighbours_of_neighbours(
    best: Neighbours, measure: Measure, rng: np.random.Generator
) -> None:
    """Try for each node some that are one or two links away."""
    n = len(best.nodes)
    links = _links(best)
    middles = _sample_links(links, SAMPLED_LINKS, rng).ravel()
    # The middle node is a candidate too, since the link may only be in that node's list.
    ends = np.column_stack([np.arange(n, dtype=np.int32), _sample_links(links, SAMPLED_LINKS, rng)])
    # The steps that reach the same middle node have the same candidates, so they go together.
    steps = np.argsort(middles)
    for band in in_bands(len(steps), ends.shape[1]):
        starts = (steps[band] // SAMPLED_LINKS).astype(np.int32)
        _try(best, measure, starts, ends.take(middles[steps[band]], axis=0))


def _links(best: Neighbours) -> sp.csr_array:
    """List in each node's row its few nearest, and then the nodes that have it among theirs."""
    nearest = best.nodes[:, :LINKS_PER_NODE]
    outgoing = Neighbours(nearest, np.ones(nearest.shape, np.float32)).to_sparse()
    links = sp.hstack([outgoing, outgoing.T.tocsr()], format="csr")
    # Unlike a sum, this need not look for repeats. It only numbers the second half from n.
    links.indices %= len(nearest)
    return links


def _sample_links(links: sp.csr_array, count: int, rng: np.random.Generator) -> Nodes:
    """Draw evenly spaced entries of each row, shape (n_rows, count). No row may be empty."""
    degrees = np.diff(links.indptr)[:, None]
    offsets = (rng.integers(degrees) + degrees * np.arange(count)) // count
    return np.asarray(links.indices[links.indptr[:-1, None] + offsets], dtype=np.int32)


def _try(best: Neighbours, measure: Measure, nodes: Nodes, candidates: Nodes) -> None:
    """Measure ``candidates[i]`` from ``nodes[i]``, and put those that are near enough in `best`."""
    _cancel_known(best.nodes, nodes, candidates)
    distances = np.asarray(measure(nodes, candidates), dtype=np.float32)
    _keep_nearer(best.nodes, best.distances, nodes, candidates, distances, numba.get_num_threads())


@compiled(parallel=True)
def _cancel_known(best_nodes: Nodes, nodes: Nodes, candidates: Nodes) -> None:
    """Replace each repeated or listed candidate by the node itself, which is quick to measure."""
    for row in prange(len(nodes)):
        if row + STEPS_AHEAD < len(nodes):
            prefetch(best_nodes, nodes[row + STEPS_AHEAD])
        node = nodes[row]
        for column in range(candidates.shape[1]):
            candidate = candidates[row, column]
            is_listed = _is_among(candidate, best_nodes, node, best_nodes.shape[1])
            if is_listed or _is_among(candidate, candidates, row, column):
                candidates[row, column] = node


@compiled(forceinline=True)
def _is_among(node: int, table: Nodes, row: int, width: int) -> bool:
    """Return whether a node is in ``table[row, :width]``."""
    # Without an early exit, the loop compiles to vector instructions.
    n_found = np.int32(0)
    for column in range(width):
        n_found = np.int32(n_found + (1 if table[row, column] == node else 0))
    return bool(n_found > 0)


@compiled(parallel=True)
def _keep_nearer(
    best_nodes: Nodes,
    best_distances: Values,
    nodes: Nodes,
    candidates: Nodes,
    distances: Values,
    n_threads: int,
) -> None:
    """Insert the candidates into their nodes' sorted lists, from which the furthest drop out."""
    count = best_nodes.shape[1]
    # A node may have several rows. One thread takes them all, in order, so that the result does not
    # depend on the number of threads.
    for thread in prange(n_threads):
        for row in range(len(nodes)):
            later_node = nodes[min(row + STEPS_AHEAD, len(nodes) - 1)]
            if later_node % n_threads == thread:
                prefetch(best_distances, later_node)
                prefetch(best_nodes, later_node)
            node = nodes[row]
            if node % n_threads != thread:
                continue
            for column in range(candidates.shape[1]):
                candidate = candidates[row, column]
                distance = distances[row, column]
                place = count - 1
                if distance >= best_distances[node, place] or candidate == node:
                    continue
                if _is_among(candidate, best_nodes, node, count):
                    continue
                while place > 0 and best_distances[node, place - 1] > distance:
                    best_nodes[node, place] = best_nodes[node, place - 1]
                    best_distances[node, place] = best_distances[node, place - 1]
                    place -= 1
                best_nodes[node, place] = candidate
                best_distances[node, place] = distance
