"""Structure trees (the paper's Algorithm 1) and their mass-based dissimilarity (its Eq. 1).

A tree splits a set of vertices in two: a random *pivot* and its neighbours go left, and the rest go
right. The *mass* of two vertices is the size of the smallest tree node that holds both. Their
dissimilarity is their mean mass over the trees, divided by the number of vertices.

A tree is stored as three arrays:

position
    Each vertex's place when the leaves are read from left to right.
gaps
    The mass of each two vertices that are adjacent in that order. The mass of any pair is then the
    largest gap between them.
keys
    Two numbers for each vertex, in the high and the low bits of one integer. Its *spine value* is
    its mass with the rightmost vertex, or the size of the tree node at which it leaves the tree's
    right-hand spine. The vertices that leave there form a *branch*. Its *branch value* is its mass
    with the rightmost vertex of its branch, or the most that the low bits can hold.

If two vertices have different spine values, their mass is the larger of the two. Within a branch,
the same holds for the branch values. That vectorises over the trees, and on a sparse graph it
covers nearly every pair. Only the rest need the gaps.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.typing import NDArray

from graphclust import Graph
from graphclust.manifold import STEPS_AHEAD, Nodes, Values, compiled, prefetch

from .forest import Forest, all_pairs, prefetch_later_pair, tree_batches

# A pair's masses are summed over the trees in an int32.
MAX_TOTAL_MASS = 2**31 - 1
# A key is an int32 that is never negative.
KEY_BITS = 31
# The neighbour search starts from the edges, and from the orders of at most this many trees. It is
# a judgement, which trades the quality of the first guesses against time.
MAX_ORDERS = 32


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

    follows_edges = True

    def __init__(self, graph: Graph, pivots: Nodes, min_leaf: int) -> None:
        self.n_nodes = graph.n_nodes
        self.n_trees = len(pivots)
        # With self-loops, a pivot's row lists exactly the vertices that go left.
        adjacency = graph.adjacency + sp.eye_array(graph.n_nodes, dtype=np.float32, format="csr")
        indptr = adjacency.indptr.astype(np.int64)
        indices = adjacency.indices.astype(np.int32)
        self._branch_bits = KEY_BITS - self.n_nodes.bit_length()
        self._position = np.empty_like(pivots)
        self._gaps = np.empty_like(pivots)
        # The keys are stored by vertex, so that a loop over the trees reads contiguous memory.
        self._keys = np.empty((self.n_nodes, self.n_trees), np.int32)
        for trees in tree_batches(self.n_trees, self.n_nodes, "growing trees over the edges"):
            self._position[trees], self._gaps[trees], self._keys.T[trees] = _grow_trees(
                indptr, indices, pivots[trees], min_leaf, self._branch_bits
            )

    def between(self, nodes: Nodes, others: Nodes) -> Values:
        """Return the dissimilarity of ``nodes[i]`` and ``others[i, j]`` at ``[i, j]``."""
        return self._normalise(
            _sum_masses(self._keys, self._branch_bits, self._position, self._gaps, nodes, others)
        )

    def matrix(self) -> Values:
        """Return all pairs, computed from the spine values and then corrected where those tie."""
        spine = self._keys >> self._branch_bits
        totals = all_pairs(partial(_sum_larger_spines, spine), self.n_nodes)
        vertex_at = np.argsort(self._position).astype(np.int32)
        _correct_equal_spines(totals, spine, self._position, self._gaps, vertex_at)
        return self._normalise(totals)

    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Yield each tree's vertices from left to right."""
        for position in self._position[:MAX_ORDERS]:
            vertex_at = np.empty_like(position)
            vertex_at[position] = np.arange(self.n_nodes, dtype=np.int32)
            yield vertex_at

    def _normalise(self, totals: Values) -> Values:
        """Turn total masses into dissimilarities, in place."""
        totals /= np.float32(self.n_nodes * self.n_trees)
        return totals


@compiled(parallel=True)
def _grow_trees(
    indptr: NDArray[np.int64], indices: Nodes, pivots: Nodes, min_leaf: int, branch_bits: int
) -> tuple[Nodes, Nodes, Nodes]:
    """Return the arrays position, gaps and keys, each with a row for every tree."""
    position = np.empty_like(pivots)
    gaps = np.empty_like(pivots)
    keys = np.empty_like(pivots)
    for tree in prange(len(pivots)):
        vertex_at = _grow_tree(indptr, indices, pivots[tree], min_leaf, position[tree], gaps[tree])
        _write_keys(vertex_at, gaps[tree], branch_bits, keys[tree])
    return position, gaps, keys


@compiled()
def _grow_tree(
    indptr: NDArray[np.int64],
    indices: Nodes,
    pivots: Nodes,
    min_leaf: int,
    position: Nodes,
    gaps: Nodes,
) -> Nodes:
    """Grow one tree into `position` and `gaps`, and return its vertices from left to right.

    This takes time linear in the edges.
    """
    n = len(pivots)
    # `vertex_at` is the inverse of `position`. Each leaf is a run of consecutive positions.
    vertex_at, leaf_of, leaf_start, leaf_stop = np.zeros((4, n), np.int32)
    for vertex in range(n):
        vertex_at[vertex] = position[vertex] = vertex
    gaps[:] = 0
    leaf_stop[0] = n
    n_leaves = 1
    for turn, pivot in enumerate(pivots):
        if turn + 2 * STEPS_AHEAD < n:
            later_pivot = pivots[turn + 2 * STEPS_AHEAD]
            prefetch(indptr, later_pivot)
            prefetch(leaf_of, later_pivot)
            next_pivot = pivots[turn + STEPS_AHEAD]
            prefetch(indices, indptr[next_pivot])
            prefetch(indices, indptr[next_pivot + 1] - 1)
            prefetch(leaf_start, leaf_of[next_pivot])
            prefetch(leaf_stop, leaf_of[next_pivot])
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
            gaps[middle - 1] = stop - start
            new_leaf = n_leaves
            n_leaves += 1
            for vertex in vertex_at[start:middle]:
                leaf_of[vertex] = new_leaf
            leaf_start[new_leaf] = start
            leaf_stop[new_leaf] = middle
            leaf_start[leaf] = middle
    # The mass of two vertices in the same leaf is that leaf's size.
    for leaf in range(n_leaves):
        gaps[leaf_start[leaf] : leaf_stop[leaf] - 1] = leaf_stop[leaf] - leaf_start[leaf]
    return vertex_at


@compiled()
def _write_keys(vertex_at: Nodes, gaps: Nodes, branch_bits: int, keys: Nodes) -> None:
    """Write each vertex's key in one tree, in a pass from right to left."""
    max_branch_value = (1 << branch_bits) - 1
    spine_value = branch_value = 0
    for position in range(len(gaps) - 1, -1, -1):
        if gaps[position] > spine_value:
            spine_value = gaps[position]
            branch_value = 0
        else:
            branch_value = max(branch_value, gaps[position])
        keys[vertex_at[position]] = spine_value << branch_bits | min(branch_value, max_branch_value)


@compiled(parallel=True)
def _sum_masses(
    keys: Nodes, branch_bits: int, position: Nodes, gaps: Nodes, nodes: Nodes, others: Nodes
) -> Values:
    """Sum the mass of ``nodes[i]`` and ``others[i, j]`` over the trees."""
    n_rows, width = others.shape
    totals = np.empty((n_rows, width), np.float32)
    for row in prange(n_rows):
        i = nodes[row]
        for column in range(width):
            prefetch_later_pair(keys, nodes, others, row, column)
            j = others[row, column]
            if i == j:
                totals[row, column] = 0
                continue
            # The casts keep the sums at 32 bits, so that a vector instruction takes more trees.
            total = n_unknown = np.int32(0)
            for tree in range(keys.shape[1]):
                mass = _mass_from_keys(keys[i, tree], keys[j, tree], branch_bits)
                total = np.int32(total + mass)
                n_unknown = np.int32(n_unknown + (1 if mass == 0 else 0))
            if n_unknown > 0:
                for tree in range(keys.shape[1]):
                    if _mass_from_keys(keys[i, tree], keys[j, tree], branch_bits) == 0:
                        mass = _largest_gap(gaps, tree, position[tree, i], position[tree, j])
                        total = np.int32(total + mass)
            totals[row, column] = total
    return totals


@compiled(forceinline=True)
def _mass_from_keys(first: np.int32, second: np.int32, branch_bits: int) -> np.int32:
    """Return the mass of two vertices in one tree, or 0 if their keys do not tell it."""
    # The mask changes no value. Like the casts, it lets the compiler keep to 32 bits.
    shift = branch_bits & 31
    max_branch_value = np.int32((1 << shift) - 1)
    larger = max(first, second)
    if np.int32(first ^ second) > max_branch_value:
        return np.int32(np.uint32(larger) >> shift)
    branch_value = np.int32(larger & max_branch_value)
    if first == second or branch_value == max_branch_value:
        return np.int32(0)
    return branch_value


@compiled()
def _largest_gap(gaps: Nodes, tree: int, first: int, second: int) -> np.int32:
    """Return the largest gap between two positions in one tree."""
    largest = np.int32(0)
    for position in range(min(first, second), max(first, second)):
        largest = max(largest, gaps[tree, np.uint32(position)])
    return largest


@compiled(parallel=True)
def _sum_larger_spines(spine: Nodes, nodes: Nodes, others: Nodes) -> Values:
    """Sum over the trees the larger spine value of ``nodes[i]`` and ``others[i, j]``."""
    totals = np.empty(others.shape, np.float32)
    for row in prange(len(nodes)):
        i = nodes[row]
        for column in range(others.shape[1]):
            j = others[row, column]
            total = np.int32(0)
            for tree in range(spine.shape[1]):
                total = np.int32(total + max(spine[i, tree], spine[j, tree]))
            totals[row, column] = 0 if i == j else total
    return totals


@compiled(parallel=True)
def _correct_equal_spines(
    totals: Values, spine: Nodes, position: Nodes, gaps: Nodes, vertex_at: Nodes
) -> None:
    """Subtract from the matrix `totals` what `_sum_larger_spines` overcounted within branches.

    Vertices with equal spine values are adjacent in a tree's order, so a scan in each direction
    from a vertex meets them all.
    """
    n = len(totals)
    for i in prange(n):
        for tree in range(len(vertex_at)):
            for direction in (-1, 1):
                mass = 0
                other_position = position[tree, i] + direction
                while 0 <= other_position < n:
                    gap_crossed = min(other_position, other_position - direction)
                    mass = max(mass, gaps[tree, gap_crossed])
                    if mass >= spine[i, tree]:
                        break
                    totals[i, vertex_at[tree, other_position]] -= np.float32(spine[i, tree] - mass)
                    other_position += direction
