"""Computing a large array a band of rows or columns at a time, to bound the peak of memory."""

from collections.abc import Callable, Iterable

import torch
from sklearn.utils import gen_batches
from torch import Tensor

# Both sizes are judgements between memory and speed. A band of rows passes through dense layers,
# which are efficient at this size. Each band of columns takes its own pass over a graph's edges.
ROWS_PER_BAND = 2048
VALUES_PER_COLUMN_BAND = 2**25
# A product with a graph fetches a band's rows at random, which is fastest in whole lines of cache.
VALUES_PER_CACHE_LINE = 16


def by_rows(
    compute: Callable[[slice], Tensor], n_rows: int, *, reusing: Tensor | None = None
) -> Tensor:
    """Return ``compute(slice(None))``, computed in bands of rows if gradients are off.

    So one piece of code serves both a training step, for which autograd would keep every band
    anyway, and the prediction on a graph too large to hold each layer for all nodes.

    Parameters
    ----------
    compute : callable
        It takes a slice, and returns those rows of the result.
    n_rows : int
    reusing : Tensor, optional
        An array with the result's shape and dtype, which may be overwritten with the result. A band
        may be computed from the part of it that the band replaces.

    Examples
    --------
    >>> inputs = torch.arange(3)
    >>> by_rows(lambda rows: inputs[rows].square(), n_rows=3).tolist()
    [0, 1, 4]
    """
    return _in_bands(compute, _bands(n_rows, ROWS_PER_BAND), dim=0, out=reusing)


def by_columns(
    compute: Callable[[slice], Tensor], shape: tuple[int, ...], *, reusing: Tensor | None = None
) -> Tensor:
    """Do as `by_rows` does with bands of columns, which a product with a graph treats separately.

    `shape` is that of the result.
    """
    return _in_bands(compute, column_bands(shape), dim=1, out=reusing)


def column_bands(shape: tuple[int, ...]) -> list[slice]:
    """Return the bands in which `by_columns` computes an array of this shape."""
    n_rows, n_columns = shape
    band_size = max(1, VALUES_PER_COLUMN_BAND // n_rows)
    if band_size > VALUES_PER_CACHE_LINE:
        band_size -= band_size % VALUES_PER_CACHE_LINE
    return _bands(n_columns, band_size)


def _bands(length: int, band_size: int) -> list[slice]:
    if torch.is_grad_enabled() or length <= band_size:
        return [slice(None)]
    return list(gen_batches(length, band_size))


def _in_bands(
    compute: Callable[[slice], Tensor], bands: list[slice], dim: int, out: Tensor | None
) -> Tensor:
    if len(bands) == 1:
        return compute(bands[0])
    return fill_in_bands(map(compute, bands), bands[-1].stop, dim=dim, out=out)


def fill_in_bands(
    bands: Iterable[Tensor], length: int, *, dim: int = 0, out: Tensor | None = None
) -> Tensor:
    """Concatenate consecutive bands of an array, while holding only one of them at a time.

    ``torch.cat`` needs all the bands at once, and so holds the whole array twice. Bands that are
    kept in a list also stop the allocator from reusing the freed memory between them.

    Parameters
    ----------
    bands : iterable of Tensor
        Pass a generator, so that each band is computed after the one before has been stored.
    length : int
        The size of the result along `dim`, which is the sum of the bands' sizes.
    dim : int
        0 for bands of rows, and 1 for bands of columns.
    out : Tensor, optional
        The array to fill. A band may be computed from the part of `out` that it replaces.

    Returns
    -------
    Tensor
        `out` if it is given, and otherwise an array with the dtype and device of the first band.
        A band that is the whole array is then returned as it is, without a copy.

    Examples
    --------
    >>> import torch
    >>> inputs = torch.arange(5)
    >>> fill_in_bands((band.square() for band in inputs.split(2)), length=5).tolist()
    [0, 1, 4, 9, 16]
    """
    filled = 0
    for band in bands:
        size = band.shape[dim]
        if out is None:
            if size == length:
                return band
            shape = list(band.shape)
            shape[dim] = length
            out = band.new_empty(shape)
        out.narrow(dim, filled, size).copy_(band)
        filled += size
        # Otherwise this band would stay in memory while the next one is computed.
        del band
    if out is None or filled != length:
        raise ValueError(f"The bands' sizes must add up to length={length}, but give {filled}.")
    return out
