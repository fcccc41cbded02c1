"""What the two kinds of forest have in common, and their weighted mean."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphclust.manifold import Measure, Nodes, Values

# A band of this many nodes stays in the cache while all the others pass by it.
BAND = 256


class Forest(ABC):
    """A symmetric dissimilarity between nodes, from 0 to 1, that is 0 from a node to itself."""

    n_nodes: int

    @abstractmethod
    def between(self, nodes: Nodes, others: Nodes) -> Values:
        """From ``nodes[i]`` to each of ``others[i]``, in the shape of `others`."""

    @abstractmethod
    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        """Permutations of the nodes, in which similar ones tend to be adjacent."""

    def matrix(self) -> Values:
        """All pairs, shape (n_nodes, n_nodes)."""
        return all_pairs(self.between, self.n_nodes)


class Blend(Forest):
    """(1 − weight) · first + weight · second."""

    def __init__(self, first: Forest, second: Forest, weight: float) -> None:
        self.first, self.second, self.weight = first, second, weight
        self.n_nodes = first.n_nodes

    def between(self, nodes: Nodes, others: Nodes) -> Values:
        return self._mix(self.first.between(nodes, others), self.second.between(nodes, others))

    def matrix(self) -> Values:
        return self._mix(self.first.matrix(), self.second.matrix())

    def orders(self, rng: np.random.Generator) -> Iterator[NDArray[Any]]:
        yield from self.first.orders(rng)
        yield from self.second.orders(rng)

    def _mix(self, first: Values, second: Values) -> Values:
        second -= first
        second *= self.weight
        first += second
        return first


def all_pairs(between: Measure, n_nodes: int) -> Values:
    """Measure the lower triangle, and mirror it."""
    matrix, nodes = np.empty((n_nodes, n_nodes), np.float32), np.arange(n_nodes, dtype=np.int32)
    for start in range(0, n_nodes, BAND):
        band = slice(start, start + BAND)
        values = between(nodes[start:], np.tile(nodes[band], (n_nodes - start, 1)))
        matrix[start:, band], matrix[band, start:] = values, values.T
    return matrix
