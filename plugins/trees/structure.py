"""Structure trees (the paper's Algorithm 1) and their mass-based dissimilarity (its Eq. 1).

A tree splits a set of vertices in two: a random *pivot* and its neighbours go left, and the rest go
right. The *mass* of two vertices is the size of the smallest tree node that holds both. Their
dissimilarity is their mean mass over the trees, divided by the number of vertices.

A tree is stored as three arrays:

position
    Each vertex's place when the leaves are read from left to right.
gaps
    The mass of each two vertices that are adjacent in that order. The mass of any pair is then the
    largest gap between them. To find that quickly, the array is a segment tree: the gap after
    position p is at index n + p, and each lower index i holds the larger of those at 2i and 2i + 1.
spine
    Each vertex's mass with the rightmost vertex. This is the size of the tree node at which the
    vertex branches off the tree's right-hand spine.

If two vertices have different spine values, their mass is the larger of the two, which vectorises
over the trees. On a sparse graph that covers nearly every pair, and only the rest need the gaps.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.typing import NDArray

from graphclust import Graph
from graphclust.manifold import Nodes, Values, compiled

from .forest import Forest, all_pairs, tree_batches

# A pair's masses are summed over the trees in an int32.
MAX_TOTAL_MASS = 2**31 - 1
# The neighbour search starts from the orders of at most this many trees, which is all of them by
# default. It is a judgement, which trades the quality of the first guesses against time.
MAX_ORDERS = 200


def structure_forest(graph: Graph, seed: int, n_trees: int, min_leaf: int) -> "StructureForest":
    """Grow `n_trees` trees, which split no tree node of fewer than `min_leaf` vertices."""
    pivots = np.tile(np.arange(graph.n_nodes, dtype=np.int32), (n_trees, 1))
    rng = np.random.default_rng(seed)
    for tree_pivots in pivots:
        rng.shuffle(tree_pivots)
    return StructureForest(graph, pivots, min_leaf)


class StructureForest(Forest):
    """A forest of structure trees.

    Each vertex in turn acts as the pivot of the leaf that holds it, and splits that leaf if it can.
    If the turns are in random order, this is the same as drawing each tree node's pivot uniformly
    from its unused vertices.

    Parameters
    ----------
    graph : Graph
    pivots : ndarray of shape (n_trees, n_nodes)
        For each tree, the order in which the vertices take their turns.
    min_leaf : int
        A tree node with fewer vertices is not split.
    """

    def __init__(self, graph: Graph, pivots: Nodes, min_leaf: int) -> None:
        self.n_nodes = graph.n_nodes
        self.n_trees = len(pivots)
        # With self-loops, a pivot's row lists exactly the vertices that go left.
        adjacency = graph.adjacency + sp.eye_array(graph.n_nodes, dtype=np.float32, format="csr")
        indptr = adjacency.indptr.astype(np.int64)
        indices = adjacency.indices.astype(np.int32)
        position = np.empty_like(pivots)
        self._gaps = np.empty((self.n_trees, 2 * self.n_nodes), np.int32)
        spine = np.empty_like(pivots)
        for trees in tree_batches(self.n_trees, self.n_nodes, "growing trees over the edges"):
            position[trees], self._gaps[trees], spine[trees] = _grow_trees(
                indptr, indices, pivots[trees], min_leaf
            )
        # These are stored by vertex, so that a loop over the trees reads contiguous memory.
        self._position = position.T.copy()
        self._spine = spine.T.copy()

    def between(self, nodes: Nodes, others: Nodes) -> Values:
        """Return the dissimilarity of ``nodes[i]`` and ``others[i, j]`` at ``[i, j]``."""
        return self._normalise(self._total_mass(nodes, others, exact=True))

    def matrix(self) -> Values:
        """Return all pairs, computed from the spine values and then corrected where those tie."""
        totals = all_pairs(partial(self._total_mass, exact=False), self.n_nodes)
        vertex_at = np.argsort(self._position.T).astype(np.int32, order="C")
        _correct_equal_spines(totals, self._spine, self._position, self._gaps, vertex_at)
        return self._normalise(totals)

    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Yield each tree's vertices from left to right."""
        for position in self._position.T[:MAX_ORDERS]:
            yield np.argsort(position)

    def _total_mass(self, nodes: Nodes, others: Nodes, exact: bool) -> Values:
        """Call `_sum_masses` on this forest."""
        return _sum_masses(self._spine, self._position, self._gaps, nodes, others, exact)

    def _normalise(self, totals: Values) -> Values:
        """Turn total masses into dissimilarities, in place."""
        totals /= np.float32(self.n_nodes * self.n_trees)
        return totals


@compiled(parallel=True)
def _grow_trees(
    indptr: NDArray[np.int64], indices: Nodes, pivots: Nodes, min_leaf: int
) -> tuple[Nodes, Nodes, Nodes]:
    """Return the arrays position, gaps and spine, each with a row for every tree."""
    n_trees, n = pivots.shape
    position = np.empty_like(pivots)
    gaps = np.empty((n_trees, 2 * n), np.int32)
    spine = np.empty_like(pivots)
    for tree in prange(n_trees):
        _grow_tree(indptr, indices, pivots[tree], min_leaf, position[tree], gaps[tree], spine[tree])
    return position, gaps, spine


@compiled()
def _grow_tree(
    indptr: NDArray[np.int64],
    indices: Nodes,
    pivots: Nodes,
    min_leaf: int,
    position: Nodes,
    gaps: Nodes,
    spine: Nodes,
) -> None:
    """Grow one tree into `position`, `gaps` and `spine`, in time linear in the edges."""
    n = len(pivots)
    # `vertex_at` is the inverse of `position`. Each leaf is a run of consecutive positions.
    vertex_at, leaf_of, leaf_start, leaf_stop = np.zeros((4, n), np.int32)
    for vertex in range(n):
        vertex_at[vertex] = position[vertex] = vertex
    gaps[:] = 0
    leaf_stop[0] = n
    n_leaves = 1
    for pivot in pivots:
        leaf = leaf_of[pivot]
        start = leaf_start[leaf]
        stop = leaf_stop[leaf]
        if stop - start < min_leaf:
            continue
        # Swap the pivot and its neighbours to the front of the leaf.
        middle = start
        for vertex in indices[indptr[pivot] : indptr[pivot + 1]]:
            if leaf_of[vertex] == leaf:
                displaced = vertex_at[middle]
                vacated = position[vertex]
                vertex_at[vacated] = displaced
                position[displaced] = vacated
                vertex_at[middle] = vertex
                position[vertex] = middle
                middle += 1
        # They become a new leaf, unless they are the whole of this one.
        if middle < stop:
            gaps[n + middle - 1] = stop - start
            new_leaf = n_leaves
            n_leaves += 1
            for vertex in vertex_at[start:middle]:
                leaf_of[vertex] = new_leaf
            leaf_start[new_leaf] = start
            leaf_stop[new_leaf] = middle
            leaf_start[leaf] = middle
    # The mass of two vertices in the same leaf is that leaf's size.
    for leaf in range(n_leaves):
        gaps[n + leaf_start[leaf] : n + leaf_stop[leaf] - 1] = leaf_stop[leaf] - leaf_start[leaf]
    # One pass from right to left fills in both the spine values and the segment tree.
    largest_gap = 0
    for index in range(n - 1, -1, -1):
        largest_gap = max(largest_gap, gaps[n + index])
        spine[vertex_at[index]] = largest_gap
        gaps[index] = max(gaps[2 * index], gaps[2 * index + 1])


@compiled(parallel=True)
def _sum_masses(
    spine: Nodes, position: Nodes, gaps: Nodes, nodes: Nodes, others: Nodes, exact: bool
) -> Values:
    """Sum the mass of ``nodes[i]`` and ``others[i, j]`` over the trees.

    Unless `exact`, two equal spine values are taken to be the mass, which may be too much.
    """
    totals = np.empty(others.shape, np.float32)
    for row in prange(len(nodes)):
        i = nodes[row]
        for column in range(others.shape[1]):
            j = others[row, column]
            # The casts keep the sums at 32 bits, so that a vector instruction takes more trees.
            total = n_ties = np.int32(0)
            for tree in range(spine.shape[1]):
                total = np.int32(total + max(spine[i, tree], spine[j, tree]))
                n_ties = np.int32(n_ties + (1 if spine[i, tree] == spine[j, tree] else 0))
            if exact and n_ties > 0 and i != j:
                for tree in range(spine.shape[1]):
                    if spine[i, tree] == spine[j, tree]:
                        mass = _largest_gap(gaps, tree, position[i, tree], position[j, tree])
                        total = np.int32(total + mass - spine[i, tree])
            totals[row, column] = 0 if i == j else total
    return totals


@compiled()
def _largest_gap(gaps: Nodes, tree: int, first: int, second: int) -> int:
    """Return the largest gap between two positions, by climbing the segment tree."""
    n = gaps.shape[1] // 2
    low = n + min(first, second)
    high = n + max(first, second)
    largest = 0
    while low < high:
        largest = max(largest, gaps[tree, low], gaps[tree, high - 1])
        low = (low + 1) // 2
        high = high // 2
    return largest


@compiled(parallel=True)
def _correct_equal_spines(
    totals: Values, spine: Nodes, position: Nodes, gaps: Nodes, vertex_at: Nodes
) -> None:
    """Subtract from the matrix `totals` what `_sum_masses` overcounted when it was not exact.

    Vertices with equal spine values are adjacent in a tree's order, so a scan in each direction
    from a vertex meets them all.
    """
    n = len(totals)
    for i in prange(n):
        for tree in range(len(vertex_at)):
            for direction in (-1, 1):
                mass = 0
                other_position = position[i, tree] + direction
                while 0 <= other_position < n:
                    gap_crossed = min(other_position, other_position - direction)
                    mass = max(mass, gaps[tree, n + gap_crossed])
                    if mass >= spine[i, tree]:
                        break
                    totals[i, vertex_at[tree, other_position]] -= np.float32(spine[i, tree] - mass)
                    other_position += direction
