"""Cutting a large matrix into bands of rows, so that a computation's temporary arrays stay small.

They then fit in the processor's cache, which is also faster than working on the whole matrix.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

# A band holds about this many values. It is a judgement between the size of a cache and the cost of
# calling NumPy once for each band.
BAND_VALUES = 2**17


def row_bands(n_rows: int, width: int, n_values: int | None = None) -> Iterator[slice]:
    """Yield slices that cover the rows of a dense matrix with `width` columns. There is always one.

    Each holds about `n_values` values, or by default `BAND_VALUES`.

    Examples
    --------
    >>> list(row_bands(3, width=2**16))
    [slice(0, 2, None), slice(2, 3, None)]
    """
    step = max(1, (n_values or BAND_VALUES) // max(1, width))
    for start in range(0, max(1, n_rows), step):
        yield slice(start, min(start + step, n_rows))


def sparse_bands(indptr: NDArray[Any]) -> Iterator[tuple[slice, slice]]:
    """Yield the rows of each band of a CSR matrix, and the positions of their stored entries."""
    inner = np.searchsorted(indptr, np.arange(BAND_VALUES, indptr[-1], BAND_VALUES))
    for start, stop in pairwise(np.unique([0, *inner, len(indptr) - 1]).tolist()):
        yield slice(start, stop), slice(indptr[start], indptr[stop])


def entry_rows(indptr: NDArray[Any], rows: slice, values: NDArray[Any]) -> NDArray[Any]:
    """Return ``values[i]`` for each stored entry (i, j) in a band of a CSR matrix."""
    return np.repeat(values[rows], np.diff(indptr[rows.start : rows.stop + 1]))


def by_bands(compute: Callable[[slice], NDArray[Any]], n_rows: int, width: int) -> NDArray[Any]:
    """Stack what `compute` gives for each of `row_bands`, without holding the result twice.

    Examples
    --------
    >>> by_bands(lambda rows: 2 * np.arange(3)[rows], 3, width=2**16).tolist()
    [0, 2, 4]
    """
    first, *others = row_bands(n_rows, width)
    values = compute(first)
    if not others:
        return values
    result = np.empty((n_rows, *values.shape[1:]), values.dtype)
    result[first] = values
    for rows in others:
        result[rows] = compute(rows)
    return result


def column_sums(matrix: NDArray[Any]) -> NDArray[np.float64]:
    """Sum each column. NumPy's own sum is slower, and in float32 loses the later rows of millions.

    Examples
    --------
    >>> column_sums(np.array([[1.0, 2.0], [3.0, 4.0]])).tolist()
    [4.0, 6.0]
    """
    sums = np.zeros(matrix.shape[1])
    for rows in row_bands(*matrix.shape):
        sums += np.ones(rows.stop - rows.start, matrix.dtype) @ matrix[rows]
    return sums


def upper_triangle(matrix: sp.csr_array, k: int = 0) -> sp.csr_array:
    """Return what ``scipy.sparse.triu`` does, in a fraction of its time and memory.

    Examples
    --------
    >>> upper_triangle(sp.csr_array([[1, 2], [3, 4]]), k=1).toarray().tolist()
    [[0, 2], [0, 0]]
    """
    return _triangle(matrix, np.greater_equal, k)


def lower_triangle(matrix: sp.csr_array) -> sp.csr_array:
    """Return the entries on and below the diagonal, as `upper_triangle` does those above.

    Examples
    --------
    >>> lower_triangle(sp.csr_array([[1, 2], [3, 4]])).toarray().tolist()
    [[1, 0], [3, 4]]
    """
    return _triangle(matrix, np.less_equal, 0)


def _triangle(matrix: sp.csr_array, compare: np.ufunc, k: int) -> sp.csr_array:
    """Keep each entry (i, j) for which ``compare(j, i + k)`` holds."""
    diagonal = np.arange(matrix.shape[0], dtype=matrix.indices.dtype) + k
    # The system gives no memory to the ends of these, which are never written.
    indices = np.empty_like(matrix.indices)
    data = np.empty_like(matrix.data)
    indptr = np.zeros_like(matrix.indptr)
    for rows, entries in sparse_bands(matrix.indptr):
        columns = matrix.indices[entries]
        kept = np.flatnonzero(compare(columns, entry_rows(matrix.indptr, rows, diagonal)))
        start = indptr[rows.start]
        indices[start : start + len(kept)] = columns.take(kept)
        data[start : start + len(kept)] = matrix.data[entries].take(kept)
        row_ends = matrix.indptr[1:][rows] - entries.start
        indptr[1:][rows] = start + np.searchsorted(kept, row_ends)
    return sp.csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), shape=matrix.shape)
