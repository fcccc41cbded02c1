"""Each node's nearest others.

Ties are broken at random. Files are often sorted by class, so breaking them by node number would
leak the labels.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Nodes: TypeAlias = NDArray[np.int32]
Values: TypeAlias = NDArray[np.float32]
# From ``nodes[i]`` to each of ``others[i]``, in the shape of the second argument.
Measure: TypeAlias = Callable[[Nodes, Nodes], Values]

PAIRS_AT_ONCE = 2**20
# Each round tries this many walks from a node, of two steps that each go to a near neighbour.
ROUNDS, WALKS, NEAR = 4, 256, 30


class Neighbours(NamedTuple):
    """Both arrays have shape (n_nodes, count), and each row is sorted nearest first."""

    nodes: Nodes
    distances: Values

    def to_sparse(self) -> sp.csr_array:
        n, count = self.nodes.shape
        entries = self.distances.flatten(), self.nodes.flatten(), count * np.arange(n + 1)
        return sp.csr_array(entries, shape=(n, n))


def in_bands(n_nodes: int, width: int) -> list[Nodes]:
    """The nodes in runs, short enough that `width` values for each take little memory."""
    size = max(1, PAIRS_AT_ONCE // max(1, width))
    return np.split(np.arange(n_nodes, dtype=np.int32), range(size, n_nodes, size))


def exact_neighbours(
    rows: Callable[[Nodes], Values], n_nodes: int, count: int, rng: np.random.Generator
) -> Neighbours:
    """Search all pairs. ``rows(nodes)`` gives a new array of shape (len(nodes), n_nodes)."""
    found = []
    for band in in_bands(n_nodes, n_nodes):
        values = rows(band)
        values[np.arange(len(band)), band] = np.inf
        everyone = np.broadcast_to(np.arange(n_nodes, dtype=np.int32), values.shape)
        found.append(_closest(everyone, values, min(count, n_nodes - 1), rng))
    return _joined(found)


def approximate_neighbours(
    measure: Measure, orders: Iterable[NDArray[Any]], count: int, rng: np.random.Generator
) -> Neighbours:
    """Search in linear time, by trying the neighbours of each node's best so far.

    The first guesses are the nodes on either side in each of `orders`: permutations of the nodes,
    in which similar ones tend to be adjacent.
    """
    guesses = [_shifted(order, step) for order in orders for step in (-1, 1)]
    n = len(guesses[0])
    # These make sure of `count` different candidates.
    shuffled, count = rng.permutation(n), min(count, n - 1)
    guesses += [_shifted(shuffled, step) for step in range(1, count + 1)]

    def best_of(band: Nodes, candidates: Nodes) -> Neighbours:
        candidates = np.sort(candidates, axis=1)
        # A node is quickly measured against itself, so that takes the place of each repeat.
        np.copyto(candidates[:, 1:], band[:, None], where=np.diff(candidates, axis=1) == 0)
        values = np.where(candidates == band[:, None], np.inf, measure(band, candidates))
        return _closest(candidates, values, count, rng)

    best = _joined(
        best_of(band, np.column_stack([guess[band] for guess in guesses]))
        for band in in_bands(n, len(guesses))
    )
    for _ in range(ROUNDS if count else 0):
        ends = best.nodes[:, :NEAR]
        near = Neighbours(ends, np.ones(ends.shape, np.float32)).to_sparse()
        near = (near + near.T).tocsr()
        best = _joined(
            [
                best_of(band, np.hstack([best.nodes[band], _walk(near, band, rng)]))
                for band in in_bands(n, count + WALKS)
            ]
        )
    return best


def _shifted(order: NDArray[Any], step: int) -> Nodes:
    """For each node, the one `step` places before it in `order`."""
    beside = np.empty(len(order), np.int32)
    beside[order] = np.roll(order, step)
    return beside


def _walk(graph: sp.csr_array, starts: Nodes, rng: np.random.Generator) -> Nodes:
    """Where `WALKS` random walks from each start end. `NEAR` of them stop after one step."""

    def step(nodes: Nodes) -> Nodes:
        first = graph.indptr[nodes]
        offset = rng.integers(2**31, size=nodes.shape, dtype=np.int32)
        entries = first + offset % (graph.indptr[nodes + 1] - first)
        return np.asarray(graph.indices[entries], dtype=np.int32)

    ends = step(np.repeat(starts[:, None], WALKS, axis=1))
    ends[:, NEAR:] = step(ends[:, NEAR:])
    return ends


def _closest(candidates: Nodes, values: Values, count: int, rng: np.random.Generator) -> Neighbours:
    shuffled = rng.permutation(values.shape[1])
    chosen = shuffled[np.argpartition(values.take(shuffled, axis=1), count - 1, axis=1)[:, :count]]
    rows = np.arange(len(values))[:, None]
    chosen = chosen[rows, np.argsort(values[rows, chosen], axis=1)]
    return Neighbours(candidates[rows, chosen], values[rows, chosen])


def _joined(bands: Iterable[Neighbours]) -> Neighbours:
    return Neighbours(*map(np.vstack, zip(*bands, strict=True)))
