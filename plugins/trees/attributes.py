"""Unsupervised extremely randomised trees (UET) over the nodes' attributes.

A tree splits the rows of the feature matrix by random tests on random columns. Two rows are similar
if many trees put them in the same leaf, so a tree is stored as nothing but each row's leaf.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.typing import NDArray

from graphclust import Graph
from graphclust.manifold import Nodes, Values, compiled

from .forest import Forest, prefetch_later_pair, tree_batches

Leaves = NDArray[np.uint16]

# Leaf numbers have 16 bits, so that many of them fit in one vector instruction.
MAX_LEAVES = 2**16
# The most leaf numbers that a vector instruction takes, at 8 bits each.
TREES_PER_VECTOR = 64
# The neighbour search starts from this many orders, each of which sorts the rows by their leaves in
# several trees, since one tree's leaves are too large to tell much. Both values are judgements,
# which trade the quality of the first guesses against time.
N_ORDERS = 50
TREES_PER_ORDER = 32
# Each of those trees gives this many bits of a 64-bit key to sort by.
BITS_PER_TREE = 64 // TREES_PER_ORDER
# The multiplier of Fibonacci hashing, which is 2⁶⁴ divided by the golden ratio.
HASH_MULTIPLIER = 0x9E3779B97F4A7C15


def attribute_forest(graph: Graph, seed: int, n_trees: int, leaf_share: float) -> "AttributeForest":
    """Grow `n_trees` trees, which split any tree node that holds over `leaf_share` of the rows."""
    table, is_categorical = attribute_table(graph)
    seeds = np.random.default_rng(seed).integers(2**32, size=n_trees, dtype=np.uint32)
    indptr = table.indptr.astype(np.int64)
    rows = table.indices.astype(np.int32, copy=False)
    leaves = np.empty((n_trees, graph.n_nodes), np.uint16)
    for trees in tree_batches(n_trees, graph.n_nodes, "growing trees over the attributes"):
        leaves[trees] = _grow_trees(
            indptr=indptr,
            rows=rows,
            values=table.data,
            is_categorical=is_categorical,
            n_rows=graph.n_nodes,
            max_leaf_size=leaf_share * graph.n_nodes,
            seeds=seeds[trees],
        )
    return AttributeForest(leaves)


def attribute_table(graph: Graph) -> tuple[sp.csc_array, NDArray[np.bool_]]:
    """Return the columns that the trees split on, and whether each of them is categorical.

    Constant columns are left out. The one-hot columns of a category are merged into one column of
    codes, so that a category with many values is drawn no more often than any other column.
    """
    features = _by_column(graph.features)
    is_categorical = np.array([column.kind == "categorical" for column in graph.columns])
    columns_by_source = defaultdict(list)
    for column in np.flatnonzero(is_categorical):
        columns_by_source[graph.columns[column].source].append(column)

    is_unmerged = np.ones(graph.n_features, dtype=bool)
    code_columns = []
    for columns in columns_by_source.values():
        indicators = features[:, columns] != 0
        is_one_hot = len(columns) > 1 and indicators.sum(axis=1).max() <= 1
        if is_one_hot:
            is_unmerged[columns] = False
            codes = np.arange(1, len(columns) + 1)
            code_columns.append(sp.csc_array(indicators @ codes[:, None]))

    # The table is copied only if it has to change, since it may be the largest array of the fit.
    table = features
    if code_columns:
        table = sp.hstack([features[:, is_unmerged], *code_columns], format="csc", dtype=np.float32)
    is_categorical = np.append(is_categorical[is_unmerged], np.ones(len(code_columns), dtype=bool))
    varies = table.max(axis=0).toarray() > table.min(axis=0).toarray()
    if not varies.all():
        table = table[:, varies]
    return table, is_categorical[varies]


def _by_column(features: Any) -> sp.csc_array:
    """Convert features to CSC. For a dense array, scipy's way takes several times the memory."""
    if sp.issparse(features):
        return sp.csc_array(features)
    n_rows, n_columns = features.shape
    index_dtype = sp.get_index_dtype(maxval=features.size)
    rows = np.tile(np.arange(n_rows, dtype=index_dtype), n_columns)
    column_starts = n_rows * np.arange(n_columns + 1, dtype=index_dtype)
    table = sp.csc_array((features.flatten(order="F"), rows, column_starts), shape=features.shape)
    table.eliminate_zeros()
    return table


class AttributeForest(Forest):
    """The dissimilarity √(1 − s), where s is the share of trees in which two nodes share a leaf.

    Parameters
    ----------
    leaves : ndarray of shape (n_trees, n_nodes)
        The number of each node's leaf in each tree.
    """

    def __init__(self, leaves: Leaves) -> None:
        self.n_trees, self.n_nodes = leaves.shape
        # The leaves are stored by node, so that a loop over the trees reads contiguous memory, and
        # in 8 bits if they fit. Trees of one leaf, which separate nothing, pad the rows to a length
        # that vector instructions take with no remainder.
        width = TREES_PER_VECTOR * math.ceil(self.n_trees / TREES_PER_VECTOR)
        self._leaves = np.zeros((self.n_nodes, width), np.min_scalar_type(leaves.max()))
        self._leaves[:, : self.n_trees] = leaves.T

    def between(self, nodes: Nodes, others: Nodes) -> Values:
        """Return the dissimilarity of ``nodes[i]`` and ``others[i, j]`` at ``[i, j]``."""
        n_separating = _count_separating_trees(self._leaves, nodes, others)
        return np.sqrt(n_separating / np.float32(self.n_trees))

    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Yield the nodes sorted by their leaves in a few random trees, with ties shuffled."""
        for _ in range(N_ORDERS):
            shuffled = rng.permutation(self.n_nodes).astype(np.int32)
            trees = rng.permutation(self.n_trees)[:TREES_PER_ORDER]
            yield shuffled[np.argsort(_sort_keys(self._leaves, trees)[shuffled])]


@compiled(parallel=True)
def _grow_trees(
    indptr: NDArray[np.int64],
    rows: Nodes,
    values: Values,
    is_categorical: NDArray[np.bool_],
    n_rows: int,
    max_leaf_size: float,
    seeds: NDArray[np.uint32],
) -> Leaves:
    """Grow a tree from each seed on a table in CSC form. Return leaves, shape (n_trees, n_rows)."""
    leaves = np.empty((len(seeds), n_rows), np.uint16)
    for tree in prange(len(seeds)):
        _grow_tree(indptr, rows, values, is_categorical, max_leaf_size, seeds[tree], leaves[tree])
    return leaves


@compiled()
def _grow_tree(
    indptr: NDArray[np.int64],
    rows: Nodes,
    values: Values,
    is_categorical: NDArray[np.bool_],
    max_leaf_size: float,
    seed: int,
    leaf_of: Leaves,
) -> None:
    """Grow one tree, and write each row's leaf to `leaf_of`.

    In a split, the rows on the same side as the value 0 keep their leaf number. So only a column's
    stored entries are visited, however many zeros it has.
    """
    # This seeds numba's generator for the current thread, and leaves NumPy's alone.
    np.random.seed(seed)  # noqa: NPY002
    # A column is used once on each path. Because the tree grows depth first, swapping each drawn
    # column to the place `depth` keeps the unused ones in columns[depth:].
    columns = np.arange(len(is_categorical))
    entries_in_leaf = np.empty(len(leaf_of) + 1, np.int64)
    leaf_of[:] = 0
    n_leaves = 1
    stack = [(0, len(leaf_of), 0)]
    while stack and n_leaves < MAX_LEAVES:
        leaf, size, depth = stack.pop()
        if size <= max_leaf_size or depth == len(columns):
            continue
        drawn = np.random.randint(depth, len(columns))  # noqa: NPY002
        column = columns[drawn]
        columns[drawn], columns[depth] = columns[depth], column
        n_entries = 0
        for entry in range(indptr[column], indptr[column + 1]):
            # Writing before the test lets the compiler do without a hard-to-predict branch.
            entries_in_leaf[n_entries] = entry
            if leaf_of[rows[entry]] == leaf:
                n_entries += 1
        n_moved = _split(values, entries_in_leaf[:n_entries], size, is_categorical[column])
        if 0 < n_moved < size:
            new_leaf = n_leaves
            n_leaves += 1
            for entry in entries_in_leaf[:n_moved]:
                leaf_of[rows[entry]] = new_leaf
            stack.append((leaf, size - n_moved, depth + 1))
            stack.append((new_leaf, n_moved, depth + 1))


@compiled()
def _split(values: Values, entries: NDArray[np.int64], size: int, is_categorical: bool) -> int:
    """Draw a random test on one column, in a tree node of `size` rows.

    `entries` indexes the tree node's non-zero `values`. Those that the test separates from the
    value 0 are moved to the front of `entries`, and their number is returned.
    """
    draw = np.random.random()  # noqa: NPY002
    if is_categorical:
        # The test is for equality with the value of a random row.
        row = int(draw * size)
        cut = values[entries[row]] if row < len(entries) else 0.0
    else:
        # The test is for exceeding a uniform threshold between the lowest and the highest value.
        low = np.inf
        high = -np.inf
        has_zeros = len(entries) < size
        if has_zeros:
            low = high = 0.0
        for entry in entries:
            low = min(low, values[entry])
            high = max(high, values[entry])
        cut = low + draw * (high - low)
    zero_passes = _passes(0.0, cut, is_categorical)
    n_moved = 0
    for entry in entries:
        entries[n_moved] = entry
        if _passes(values[entry], cut, is_categorical) != zero_passes:
            n_moved += 1
    return n_moved


@compiled()
def _passes(value: float, cut: float, is_categorical: bool) -> bool:
    """Apply a split's test to one value."""
    return value == cut if is_categorical else value > cut


@compiled(parallel=True)
def _count_separating_trees(leaves: Leaves, nodes: Nodes, others: Nodes) -> NDArray[np.uint16]:
    """Count for each pair of nodes the trees that put them in different leaves."""
    n_rows, width = others.shape
    counts = np.empty((n_rows, width), np.uint16)
    for row in prange(n_rows):
        i = nodes[row]
        for column in range(width):
            prefetch_later_pair(leaves, nodes, others, row, column)
            j = others[row, column]
            if i == j:
                counts[row, column] = 0
                continue
            count = np.uint16(0)
            for tree in range(leaves.shape[1]):
                # The casts keep the sum at 16 bits, so that a vector instruction takes more trees.
                increment = np.uint16(1 if leaves[i, tree] != leaves[j, tree] else 0)
                count = np.uint16(count + increment)
            counts[row, column] = count
    return counts


@compiled(parallel=True)
def _sort_keys(leaves: Leaves, trees: NDArray[np.int64]) -> NDArray[np.uint64]:
    """Return keys that start alike for two rows, for as long as `trees` keep those rows together.

    Each tree adds a few bits, from a hash of the row's leaves in it and in the trees before it.
    """
    keys = np.empty(len(leaves), np.uint64)
    for row in prange(len(leaves)):
        key = digest = np.uint64(0)
        for tree in trees:
            digest = (digest + np.uint64(leaves[row, tree] + 1)) * np.uint64(HASH_MULTIPLIER)
            key = key << np.uint64(BITS_PER_TREE) | digest >> np.uint64(64 - BITS_PER_TREE)
        keys[row] = key
    return keys
