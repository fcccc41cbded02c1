"""A sparse matrix as three tensors, from which `constants` and `patterns` build their products."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from graphclust.core.graph import Matrix
from graphclust.propagation import csr_product


class CSR(NamedTuple):
    """The three arrays of a matrix in compressed sparse row format."""

    offsets: Tensor
    cols: Tensor
    values: Tensor

    def times(self, dense: Tensor) -> Tensor:
        """Return the product with `dense`, without a gradient."""
        return csr_product(offsets=self.offsets, cols=self.cols, values=self.values, dense=dense)

    def picking(self, values: Tensor) -> "CSR":
        """Return this matrix of positions, with each replaced by the value at that position."""
        return self._replace(values=values.index_select(0, self.values))


class FixedMatrix:
    """A float32 copy of a matrix on a device. Only gradients need its transpose, so that can wait.

    Attributes
    ----------
    csr : CSR
    """

    def __init__(self, matrix: Matrix, device: torch.device | None) -> None:
        self._on_host = sp.csr_array(matrix, dtype=np.float32, copy=True)
        self._device = device
        self.csr = self._to_device(self._on_host)

    @cached_property
    def transpose(self) -> CSR:
        """The transposed matrix."""
        return self._to_device(self._on_host.T.tocsr())

    @cached_property
    def transposed_positions(self) -> CSR:
        """The transposed matrix, whose values are its entries' positions in this one."""
        return transposed_positions(self._on_host, self._device)

    def _to_device(self, matrix: sp.csr_array) -> CSR:
        """Return the matrix as tensors, which on the CPU share its memory."""
        arrays = matrix.indptr, matrix.indices, matrix.data
        return CSR(*(torch.as_tensor(array, device=self._device) for array in arrays))


def index_tensor(indices: NDArray[Any], device: torch.device | None) -> Tensor:
    """Copy an array of indices to `device`, as int64."""
    return torch.as_tensor(indices.astype(np.int64), device=device)


def transposed_positions(matrix: sp.csr_array, device: torch.device | None) -> CSR:
    """Return the transposed matrix, whose values are its entries' positions in `matrix`."""
    positions = np.arange(len(matrix.indices))
    numbered = sp.csr_array((positions, matrix.indices, matrix.indptr), matrix.shape)
    # Converting to CSC is a counting sort, which is far faster than argsort.
    by_column = numbered.tocsc()
    arrays = by_column.indptr, by_column.indices, by_column.data
    return CSR(*(index_tensor(array, device) for array in arrays))
