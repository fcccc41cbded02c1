"""Structure trees (Algorithm 1) and their mass-based dissimilarity (Eq. 1).

A tree is stored as the order of its vertices from left to right, and for each gap between two
of them the size of the smallest tree node that spans it. The mass of any pair is then the
largest gap between them.

A vertex's *spine* is its mass with the rightmost vertex. Two vertices with different spines have
the larger as their mass, which vectorises over the trees. On a sparse graph that is nearly every
pair, and only the rest need the gaps.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit, prange
from numpy.typing import NDArray

from graphclust import Graph
from graphclust.manifold import Nodes, Values

from .forest import Forest, all_pairs

ORDERS = 200


def structure_forest(graph: Graph, seed: int, n_trees: int, min_leaf: int) -> "StructureForest":
    nodes = np.tile(np.arange(graph.n_nodes, dtype=np.int32), (n_trees, 1))
    pivots = np.random.default_rng(seed).permuted(nodes, axis=1, out=nodes)
    return StructureForest(graph, pivots, min_leaf)


class StructureForest(Forest):
    """One tree for each row of `pivots`, a permutation of the vertices.

    Each vertex in turn splits the tree node that holds it, if it can: it and its neighbours go
    left. With a random permutation, that draws each node's pivot evenly from its unused vertices.
    """

    def __init__(self, graph: Graph, pivots: Nodes, min_leaf: int) -> None:
        self.n_nodes, self.n_trees = graph.n_nodes, len(pivots)
        closed = graph.adjacency + sp.eye_array(graph.n_nodes, dtype=np.float32, format="csr")
        edges = closed.indptr.astype(np.int64), closed.indices.astype(np.int32)
        place, self._gaps, spine = _grow(*edges, pivots, min_leaf)
        self._place, self._spine = place.T.copy(), spine.T.copy()

    def between(self, nodes: Nodes, others: Nodes) -> Values:
        return self._mean(self._total(nodes, others, exact=True))

    def matrix(self) -> Values:
        totals = all_pairs(partial(self._total, exact=False), self.n_nodes)
        order = np.argsort(self._place.T).astype(np.int32, order="C")
        _correct_equal_spines(totals, self._spine, self._place, self._gaps, order)
        return self._mean(totals)

    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        return map(np.argsort, self._place.T[:ORDERS])

    def _total(self, nodes: Nodes, others: Nodes, exact: bool) -> Values:
        return _total_mass(self._spine, self._place, self._gaps, nodes, others, exact)

    def _mean(self, totals: Values) -> Values:
        totals /= np.float32(self.n_nodes * self.n_trees)
        return totals


@njit(cache=True, parallel=True)
def _grow(
    indptr: NDArray[np.int64], indices: Nodes, pivots: Nodes, min_leaf: int
) -> tuple[Nodes, Nodes, Nodes]:
    """Each tree's places, gaps and spines.

    The gap after place p is at n + p. Each lower index i holds the larger of 2i and 2i + 1.
    """
    n_trees, n = pivots.shape
    place, spine = np.empty_like(pivots), np.empty_like(pivots)
    gaps = np.empty((n_trees, 2 * n), np.int32)
    for t in prange(n_trees):
        _grow_tree(indptr, indices, pivots[t], min_leaf, place[t], gaps[t], spine[t])
    return place, gaps, spine


@njit(cache=True)
def _grow_tree(
    indptr: NDArray[np.int64],
    indices: Nodes,
    pivots: Nodes,
    min_leaf: int,
    place: Nodes,
    gaps: Nodes,
    spine: Nodes,
) -> None:
    n = len(pivots)
    order, leaf_of, start, stop = np.zeros((4, n), np.int32)
    for vertex in range(n):
        order[vertex] = place[vertex] = vertex
    gaps[:], stop[0], leaves = 0, n, 1
    for pivot in pivots:
        leaf = leaf_of[pivot]
        low, high = start[leaf], stop[leaf]
        if high - low < min_leaf:
            continue
        middle = low
        for vertex in indices[indptr[pivot] : indptr[pivot + 1]]:
            if leaf_of[vertex] == leaf:
                displaced = order[middle]
                order[place[vertex]], place[displaced] = displaced, place[vertex]
                order[middle], place[vertex] = vertex, middle
                middle += 1
        if middle < high:
            gaps[n + middle - 1] = high - low
            for vertex in order[low:middle]:
                leaf_of[vertex] = leaves
            start[leaves], stop[leaves], start[leaf] = low, middle, middle
            leaves += 1
    for leaf in range(leaves):
        gaps[n + start[leaf] : n + stop[leaf] - 1] = stop[leaf] - start[leaf]
    largest = 0
    for at in range(n - 1, -1, -1):
        spine[order[at]] = largest = max(largest, gaps[n + at])
        gaps[at] = max(gaps[2 * at], gaps[2 * at + 1])


@njit(cache=True, parallel=True)
def _total_mass(
    spine: Nodes, place: Nodes, gaps: Nodes, nodes: Nodes, others: Nodes, exact: bool
) -> Values:
    """Masses summed over the trees. Unless `exact`, equal spines are taken for the mass."""
    totals = np.empty(others.shape, np.float32)
    for row in prange(len(nodes)):
        i = nodes[row]
        for column in range(others.shape[1]):
            j = others[row, column]
            # The casts stop numba from widening the sums, which would halve the vectors.
            total = equal = np.int32(0)
            for t in range(spine.shape[1]):
                total = np.int32(total + max(spine[i, t], spine[j, t]))
                equal = np.int32(equal + (spine[i, t] == spine[j, t]))
            if exact and equal and i != j:
                for t in range(spine.shape[1]):
                    if spine[i, t] == spine[j, t]:
                        mass = _largest_gap(gaps, t, place[i, t], place[j, t])
                        total = np.int32(total + mass - spine[i, t])
            totals[row, column] = 0 if i == j else total
    return totals


@njit(cache=True)
def _largest_gap(gaps: Nodes, t: int, first: int, second: int) -> int:
    n, largest = gaps.shape[1] // 2, 0
    low, high = n + min(first, second), n + max(first, second)
    while low < high:
        largest = max(largest, gaps[t, low], gaps[t, high - 1])
        low, high = (low + 1) // 2, high // 2
    return largest


@njit(cache=True, parallel=True)
def _correct_equal_spines(
    totals: Values, spine: Nodes, place: Nodes, gaps: Nodes, order: Nodes
) -> None:
    """Vertices with equal spines are adjacent, so a walk each way from a vertex meets them all."""
    n = len(totals)
    for i in prange(n):
        for t in range(len(order)):
            for step in (-1, 1):
                mass, at = 0, place[i, t] + step
                while 0 <= at < n:
                    mass = max(mass, gaps[t, n + min(at, at - step)])
                    if mass >= spine[i, t]:
                        break
                    totals[i, order[t, at]] -= np.float32(spine[i, t] - mass)
                    at += step
