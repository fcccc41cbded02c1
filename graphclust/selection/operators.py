"""Operators that spread a signal over a graph, without a rescaled copy of its edges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from graphclust.embedding import Vectors
from graphclust.propagation import spread
from graphclust.system.bands import row_bands


@dataclass(frozen=True)
class Operator:
    """The matrix L (A + loop · I) R, where A is an adjacency matrix and L and R are diagonal.

    Multiply it with a dense signal, as in ``operator @ signal``.

    Attributes
    ----------
    adjacency : scipy.sparse.csr_array
    loop : float
    left, right : ndarray of shape (n_nodes, 1)
        The diagonals of L and R. Without `right`, R is the identity.

    Examples
    --------
    >>> walk = Operator.walk(sp.csr_array([[0, 1], [1, 0]], dtype="float32"))
    >>> (walk @ np.array([[1.0], [3.0]])).tolist()
    [[2.0], [2.0]]
    """

    adjacency: sp.csr_array
    loop: float
    left: Vectors
    right: Vectors | None = None

    @classmethod
    def walk(cls, adjacency: sp.csr_array) -> Self:
        """Return the average over each node and its neighbours. A loop is one typical edge."""
        loop = float(adjacency.data.mean()) if adjacency.nnz > 0 else 1.0
        return cls(adjacency, loop, left=1 / (_degrees(adjacency) + loop))

    @classmethod
    def convolution(cls, adjacency: sp.csr_array) -> Self:
        """Return the symmetric form of `walk`, in which hubs pass on less."""
        walk = cls.walk(adjacency)
        scale = np.sqrt(walk.left)
        return cls(adjacency, walk.loop, left=scale, right=scale)

    @classmethod
    def regularised(cls, adjacency: sp.csr_array) -> Self:
        """Return the adjacency, normalised by degrees that are raised by their mean.

        That keeps small components and dangling trees from taking the leading eigenvectors (Qin and
        Rohe, 2013).
        """
        degrees = _degrees(adjacency)
        scale = 1 / np.sqrt(degrees + (degrees.mean() or 1))
        return cls(adjacency, loop=0, left=scale, right=scale)

    def __matmul__(self, signal: Vectors) -> Vectors:
        if self.right is not None:
            signal = self.right * signal
        product = spread(self.adjacency, signal)
        for rows in row_bands(*product.shape):
            if self.loop:
                product[rows] += self.loop * signal[rows]
            product[rows] *= self.left[rows]
        return product


def smoothing(
    operator: Operator, signal: Vectors, hops: Sequence[int]
) -> Iterator[tuple[int, Vectors]]:
    """Yield each t in `hops`, with the sum of the operator's powers 0 to t applied to `signal`.

    To save memory each sum is built in the array of the one before, so use it before the next.
    """
    total = signal.copy()
    for hop in range(max(hops) + 1):
        if hop > 0:
            signal = operator @ signal
            total += signal
        if hop in hops:
            yield hop, total


def smoothed(operator: Operator, signal: Vectors, hops: int) -> Vectors:
    """Return the sum of the operator's powers from 0 to `hops`, applied to `signal`."""
    ((_, total),) = smoothing(operator, signal, [hops])
    return total


def _degrees(adjacency: sp.csr_array) -> Vectors:
    return np.asarray(adjacency.sum(axis=1))[:, None]
