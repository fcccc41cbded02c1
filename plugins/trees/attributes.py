"""Unsupervised extremely randomised trees (UET) over the nodes' attributes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit, prange
from numpy.typing import NDArray

from graphclust import Graph
from graphclust.manifold import Nodes, Values

from .forest import Forest

Leaves = NDArray[np.uint16]

MAX_LEAVES = 2**16
ORDERS, TREES_PER_ORDER = 50, 24


def attribute_forest(graph: Graph, seed: int, n_trees: int, leaf_share: float) -> "AttributeForest":
    table, categorical = attributes(graph)
    columns = table.indptr.astype(np.int64), table.indices.astype(np.int32), table.data
    seeds = np.random.default_rng(seed).integers(2**32, size=n_trees, dtype=np.uint32)
    leaves = _grow(*columns, categorical, graph.n_nodes, leaf_share * graph.n_nodes, seeds)
    return AttributeForest(leaves.T.copy())


def attributes(graph: Graph) -> tuple[sp.csc_array, NDArray[np.bool_]]:
    """The columns to split on, and which of them are categorical.

    Constant columns are left out, and the one-hot columns of a category become one again.
    """
    features = sp.csc_array(graph.features)
    categorical = np.array([column.kind == "categorical" for column in graph.columns])
    by_source = defaultdict(list)
    for at in np.flatnonzero(categorical):
        by_source[graph.columns[at].source].append(at)
    single, codes = np.ones(graph.n_features, dtype=bool), []
    for members in by_source.values():
        held = features[:, members] != 0
        if len(members) > 1 and held.sum(axis=1).max() <= 1:
            single[members] = False
            codes.append(sp.csc_array(held @ np.arange(1, len(members) + 1)[:, None]))
    table = sp.hstack([features[:, single], *codes], format="csc", dtype=np.float32)
    categorical = np.append(categorical[single], np.ones(len(codes), dtype=bool))
    varies = table.max(axis=0).toarray() > table.min(axis=0).toarray()
    return table[:, varies], categorical[varies]


class AttributeForest(Forest):
    """√(1 − s), where s is the share of trees in which two nodes are in the same leaf.

    Parameters
    ----------
    leaves : ndarray of shape (n_nodes, n_trees)
    """

    def __init__(self, leaves: Leaves) -> None:
        self.leaves, self.n_nodes = leaves, len(leaves)

    def between(self, nodes: Nodes, others: Nodes) -> Values:
        apart = _trees_apart(self.leaves, nodes, others)
        return np.sqrt(apart / np.float32(self.leaves.shape[1]))

    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        by_tree = self.leaves.T.copy()
        for _ in range(ORDERS):
            shuffled = rng.permutation(self.n_nodes)
            trees = rng.permutation(len(by_tree))[:TREES_PER_ORDER]
            yield shuffled[np.lexsort(by_tree[trees].take(shuffled, axis=1))]


@njit(cache=True, parallel=True)
def _grow(
    indptr: NDArray[np.int64],
    rows: Nodes,
    values: Values,
    categorical: NDArray[np.bool_],
    n_rows: int,
    largest_leaf: float,
    seeds: NDArray[np.uint32],
) -> Leaves:
    leaves = np.empty((len(seeds), n_rows), np.uint16)
    for t in prange(len(seeds)):
        _grow_tree(indptr, rows, values, categorical, largest_leaf, seeds[t], leaves[t])
    return leaves


@njit(cache=True)
def _grow_tree(
    indptr: NDArray[np.int64],
    rows: Nodes,
    values: Values,
    categorical: NDArray[np.bool_],
    largest_leaf: float,
    seed: int,
    leaf_of: Leaves,
) -> None:
    # Compiled code has a generator for each thread, apart from NumPy's.
    np.random.seed(seed)  # noqa: NPY002
    # Growing depth first keeps the columns on a node's path in the first `depth` places.
    columns, leaves = np.arange(len(categorical)), 1
    inside = np.empty(len(leaf_of) + 1, np.int64)
    leaf_of[:] = 0
    waiting = [(0, len(leaf_of), 0)]
    while waiting and leaves < MAX_LEAVES:
        leaf, size, depth = waiting.pop()
        if size <= largest_leaf or depth == len(columns):
            continue
        drawn = np.random.randint(depth, len(columns))  # noqa: NPY002
        column = columns[drawn]
        columns[drawn], columns[depth] = columns[depth], column
        count = 0
        for entry in range(indptr[column], indptr[column + 1]):
            inside[count] = entry
            count += leaf_of[rows[entry]] == leaf
        moved = _split(values, inside[:count], size, categorical[column])
        if 0 < moved < size:
            for entry in inside[:moved]:
                leaf_of[rows[entry]] = leaves
            waiting.append((leaf, size - moved, depth + 1))
            waiting.append((leaves, moved, depth + 1))
            leaves += 1


@njit(cache=True)
def _split(values: Values, entries: NDArray[np.int64], size: int, categorical: bool) -> int:
    """Draw a test on a node's `size` values, of which `entries` are those that are not zero.

    The entries on the other side from zero move to the front; their number is returned.
    """
    draw = np.random.random()  # noqa: NPY002
    if categorical:
        row = int(draw * size)
        cut = values[entries[row]] if row < len(entries) else 0.0
    else:
        low, high = (0.0, 0.0) if len(entries) < size else (np.inf, -np.inf)
        for entry in entries:
            low, high = min(low, values[entry]), max(high, values[entry])
        cut = low + draw * (high - low)
    moved, side_of_zero = 0, cut == 0 if categorical else cut < 0
    for entry in entries:
        entries[moved] = entry
        moved += (cut == values[entry] if categorical else cut < values[entry]) != side_of_zero
    return moved


@njit(cache=True, parallel=True)
def _trees_apart(leaves: Leaves, nodes: Nodes, others: Nodes) -> NDArray[np.uint16]:
    counts = np.empty(others.shape, np.uint16)
    for row in prange(len(nodes)):
        i = nodes[row]
        for column in range(others.shape[1]):
            j, count = others[row, column], np.uint16(0)
            for t in range(leaves.shape[1]):
                count = np.uint16(count + np.uint16(leaves[i, t] != leaves[j, t]))
            counts[row, column] = count
    return counts
