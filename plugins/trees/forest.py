"""The interface of the two kinds of forest, and the weighted mean of two forests."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from graphclust import report_progress
from graphclust.manifold import STEPS_AHEAD, Measure, Nodes, Values, compiled, prefetch

# The matrix is computed this many columns at a time, so that those nodes' data stay in the CPU's
# cache while every other node is compared with them. The value is a judgement.
COLUMNS_PER_BAND = 256
# In one batch, each thread grows trees with about this many nodes in all. It is a judgement, which
# trades a prompt answer to Ctrl-C against threads that wait for each other as a batch ends.
NODES_PER_BATCH = 500_000


class Forest(ABC):
    """A dissimilarity between nodes: symmetric, from 0 to 1, and 0 from a node to itself."""

    n_nodes: int
    # Whether linked nodes tend to be near, which makes the edges good guesses at the nearest.
    follows_edges = False

    @abstractmethod
    def between(self, nodes: Nodes, others: Nodes) -> Values:
        """Return the dissimilarity of ``nodes[i]`` and ``others[i, j]`` at ``[i, j]``."""

    @abstractmethod
    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Yield permutations of the nodes in which similar ones tend to be adjacent.

        The approximate neighbour search takes its first guesses from them.
        """

    def matrix(self) -> Values:
        """Return the dissimilarities of all pairs, shape (n_nodes, n_nodes)."""
        return all_pairs(self.between, self.n_nodes)


class Blend(Forest):
    """The weighted mean of two forests: (1 − weight) · first + weight · second."""

    def __init__(self, first: Forest, second: Forest, weight: float) -> None:
        self.first = first
        self.second = second
        self.weight = weight
        self.n_nodes = first.n_nodes
        self.follows_edges = first.follows_edges or second.follows_edges

    def between(self, nodes: Nodes, others: Nodes) -> Values:
        """Return the weighted mean of the two forests' dissimilarities for these pairs."""
        return self._mix(self.first.between(nodes, others), self.second.between(nodes, others))

    def matrix(self) -> Values:
        """Return the weighted mean of the two matrices, each computed in its forest's own way."""
        return self._mix(self.first.matrix(), self.second.matrix())

    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Yield the orders of both forests."""
        yield from self.first.orders(rng)
        yield from self.second.orders(rng)

    def _mix(self, first: Values, second: Values) -> Values:
        """Compute the mean in place, because a third n × n matrix might not fit in memory."""
        second -= first
        second *= self.weight
        first += second
        return first


def tree_batches(n_trees: int, n_nodes: int, activity: str) -> Iterator[slice]:
    """Yield the trees to grow in each call of a compiled kernel, and report the progress.

    Python takes Ctrl-C only between such calls. The batches do not affect the result.
    """
    batch_size = numba.get_num_threads() * max(1, NODES_PER_BATCH // n_nodes)
    for start in range(0, n_trees, batch_size):
        report_progress(activity, start / n_trees)
        yield slice(start, start + batch_size)


def all_pairs(between: Measure, n_nodes: int) -> Values:
    """Return the matrix of a symmetric measure, by computing its lower triangle and mirroring."""
    matrix = np.empty((n_nodes, n_nodes), np.float32)
    nodes = np.arange(n_nodes, dtype=np.int32)
    for start in range(0, n_nodes, COLUMNS_PER_BAND):
        report_progress("measuring all pairs of nodes", 1 - (1 - start / n_nodes) ** 2)
        band = slice(start, start + COLUMNS_PER_BAND)
        values = between(nodes[start:], np.tile(nodes[band], (n_nodes - start, 1)))
        matrix[start:, band] = values
        matrix[band, start:] = values.T
    return matrix


@compiled(forceinline=True)
def prefetch_later_pair(
    by_node: NDArray[Any], nodes: Nodes, others: Nodes, row: int, column: int
) -> None:
    """Start to fetch the rows of `by_node` that a kernel will soon compare.

    The kernel compares ``nodes[row]`` with ``others[row, column]``, one column after another.
    """
    n_rows, width = others.shape
    if column == 0 and row + 1 < n_rows:
        prefetch(by_node, nodes[row + 1])
    if column + STEPS_AHEAD < width:
        prefetch(by_node, others[row, column + STEPS_AHEAD])
