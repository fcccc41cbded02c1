"""Weighted points, which are compared with centres a block of rows at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import dense
from graphclust.errors import InputError

type Array = NDArray[Any]
type Rows = Array | sp.csr_array
#: The built-in `map`, or a pool's, which also gives its results in order.
type Mapper = Callable[[Callable[[slice], Any], Iterable[slice]], Iterable[Any]]

# A block's rows and scores hold about this many values. Such a block stays in the processor's
# cache, and yet takes much longer than the Python around it, which threads cannot share.
VALUES_PER_BLOCK = 2**19
MIN_ROWS_PER_BLOCK = 256
# The mean and the spread only set the origin and the tolerances, so this many rows are enough.
ROWS_FOR_MOMENTS = 20_000
# float32 has seven digits. It is used if the mean is within this many spreads of zero, and if the
# spread is in a range where products neither overflow nor vanish.
MAX_FLOAT32_OFFSET = 100
FLOAT32_SPREADS = (1e-10, 1e10)


@dataclass(frozen=True)
class Points:
    """The rows of a dense or sparse matrix, which is never changed, or copied whole.

    Attributes
    ----------
    matrix : sparse or dense array of shape (n_points, n_dimensions)
    weights : ndarray of shape (n_points,)
    origin : ndarray of shape (n_dimensions,)
        About the mean. Centres are measured from it, which keeps the digits of a small spread.
    variance : float
        About the mean squared distance from `origin`.
    dtype : type
        The precision in which points are compared with centres.
    mapper : callable
        What runs a function on each block.
    """

    matrix: Rows
    weights: Array
    origin: Array
    variance: float
    dtype: type
    mapper: Mapper

    @classmethod
    def of(cls, matrix: Rows, weights: Array | None, mapper: Mapper) -> Self:
        """Measure the mean and the spread of `matrix`, and choose the precision by them."""
        n_points = matrix.shape[0]
        if matrix.ndim != 2:
            raise InputError(f"k-means needs a row for each point, not the shape {matrix.shape}.")
        if sp.issparse(matrix):
            matrix = sp.csr_array(matrix)
        if weights is None:
            weights = np.broadcast_to(1.0, n_points)
        elif np.shape(weights) != (n_points,) or np.min(weights) < 0 or not np.any(weights):
            raise InputError("k-means needs a weight for each point: none negative, not all zero.")
        rows = matrix[:: 1 + n_points // ROWS_FOR_MOMENTS]
        with np.errstate(invalid="ignore"):
            origin = rows.sum(axis=0, dtype=np.float64) / rows.shape[0]
        require_finite(origin)
        points = cls(rows, weights, origin, 0.0, np.float64, mapper)
        variance = float(points.squared_lengths().mean())
        spread = np.sqrt(variance)
        is_near_zero = np.linalg.norm(origin) <= MAX_FLOAT32_OFFSET * spread
        suits_float32 = is_near_zero and FLOAT32_SPREADS[0] < spread < FLOAT32_SPREADS[1]
        dtype = np.float32 if suits_float32 else np.float64
        return cls(matrix, np.asarray(weights, np.float64), origin, variance, dtype, mapper)

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def rows(self, block: slice) -> Rows:
        """Return a block of rows, in the working precision."""
        # Slicing a sparse matrix copies it.
        is_whole = block.start == 0 and block.stop >= len(self)
        return (self.matrix if is_whole else self.matrix[block]).astype(self.dtype, copy=False)

    def map_blocks[T](self, function: Callable[[slice], T], n_centres: int) -> Iterable[T]:
        """Call `function` on each block of rows, which it will compare with `n_centres` centres.

        The blocks do not depend on the number of threads, and so neither does any sum over them.
        """
        # This is the number of stored values, also in a sparse matrix.
        values = self.matrix.size + n_centres * len(self)
        n_blocks = min(-(-values // VALUES_PER_BLOCK), len(self) // MIN_ROWS_PER_BLOCK)
        if n_blocks <= 1:
            return [function(slice(0, len(self)))]
        size = -(-len(self) // n_blocks)
        blocks = (slice(start, start + size) for start in range(0, len(self), size))
        return self.mapper(function, blocks)

    def squared_lengths(self) -> Array:
        """Return each point's squared distance from the origin."""

        def measure(block: slice) -> Array:
            rows = self.matrix[block].astype(np.float64)
            if isinstance(rows, np.ndarray):
                rows -= self.origin
                return np.asarray(np.einsum("ij,ij->i", rows, rows))
            shift = self.origin @ self.origin - 2 * (rows @ self.origin)
            return np.asarray(np.maximum(rows.power(2).sum(axis=1) + shift, 0))

        return np.concatenate(list(self.map_blocks(measure, 0)))

    def scorer(self, centres: Array) -> Callable[[Rows], Array]:
        """Return a function from rows to their scores, of shape (n_centres, n_rows).

        A score is the squared distance to a centre, less the row's entry in `squared_lengths`.
        """
        shifted = centres - self.origin
        offsets = np.einsum("ij,ij->i", shifted, shifted) + 2 * (shifted @ self.origin)
        offsets = offsets.astype(self.dtype)[:, None]
        slopes = np.multiply(shifted.T, -2, dtype=self.dtype, order="C")

        def score(rows: Rows) -> Array:
            # With a row for each centre, NumPy finds the minimum for many points at once.
            if isinstance(rows, np.ndarray):
                scores = slopes.T @ rows.T
            else:
                scores = np.ascontiguousarray((rows @ slopes).T)
            scores += offsets
            return np.asarray(scores)

        return score

    def at(self, indices: Array) -> Array:
        """Return some of the points as a dense array, to serve as centres."""
        rows = self.matrix[indices]
        return np.asarray(dense(rows), dtype=np.float64)

    def subset(self, indices: Array) -> Self:
        """Return a copy of some of the points."""
        matrix: Rows = self.matrix[indices].astype(self.dtype, copy=False)
        return replace(self, matrix=matrix, weights=self.weights[indices])

    def coreset(self, size: int, rng: np.random.Generator) -> Self:
        """Return about `size` points, weighted so that their inertia estimates that of all.

        Far points are likelier to be drawn, so that a small, distant cluster is not missed
        (Bachem, Lucic and Krause, "Scalable k-Means Clustering via Lightweight Coresets", 2018).
        All the points are returned if a sample would save less than half of them.
        """
        if len(self) <= 2 * size:
            return self
        inertias = self.weights * self.squared_lengths()
        require_finite(inertias)
        shares = self.weights / self.weights.sum() + inertias / (inertias.sum() or 1)
        chances = np.minimum(size / shares.sum() * shares, 1)
        chosen = np.flatnonzero(rng.random(len(self)) < chances)
        sample = self.subset(chosen)
        return replace(sample, weights=sample.weights / chances[chosen])


def require_finite(values: Array) -> None:
    """Refuse points from which `values` came out as NaN or infinite."""
    if not np.isfinite(values).all():
        raise InputError("k-means needs finite points, but some values are NaN or infinite.")
