"""Products of a fixed matrix, such as a normalised adjacency or the features, with learned ones.

The cost of a product with a sparse matrix, and of its gradient, is linear in the matrix's entries.
"""

import copy
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor

from graphclust.core.graph import Matrix
from graphclust.nn.csr import CSR, to_csr, transposed_positions
from graphclust.nn.dense import product
from graphclust.nn.layers import keep_mask


class Constant:
    """A product of fixed matrices, which multiplies trainable ones with the ``@`` operator.

    Parameters
    ----------
    *factors : sparse or dense arrays
        If the last factor is dense, their product is formed once. Otherwise they stay sparse, and
        are applied one after another, because their product could have far more entries.
    device : torch.device, optional
    dtype : torch.dtype
        The dtype in which a dense product is stored and multiplied.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> (Constant(csr_array([[0.0, 2.0]])) @ torch.tensor([[1.0], [10.0]])).tolist()
    [[20.0]]
    """

    def __init__(
        self,
        *factors: Matrix,
        device: torch.device | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self._dense: Tensor | None = None
        # Each factor with its transpose, which the backward pass needs, from right to left.
        self._sparse: list[tuple[CSR, CSR]] = []
        if isinstance(factors[-1], np.ndarray):
            whole = factors[-1]
            for factor in reversed(factors[:-1]):
                whole = factor @ whole
            self._dense = torch.tensor(whole, dtype=dtype, device=device)
        else:
            for factor in reversed(factors):
                self._sparse.append((to_csr(factor, device), to_csr(factor.T, device)))

    def __matmul__(self, right: Tensor) -> Tensor:
        """Return the product with `right`, in the dtype of `right`."""
        if self._dense is not None:
            return product(self._dense, right.to(self._dense.dtype)).to(right.dtype)
        for matrix, transpose in self._sparse:
            right = _ConstantProduct.apply(matrix, transpose, right)
        return right


class Features:
    """A matrix of node features, which multiplies trainable weights, perhaps after dropout.

    Parameters
    ----------
    matrix : sparse or dense array of shape (n_nodes, n_features)
    device, dtype
        As for `Constant`.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> (Features(csr_array([[0.0, 2.0]])) @ torch.tensor([[1.0], [10.0]])).tolist()
    [[20.0]]
    """

    def __init__(
        self, matrix: Matrix, device: torch.device | None = None, dtype: torch.dtype = torch.float32
    ) -> None:
        self._sparse: tuple[CSR, CSR] | None = None
        if isinstance(matrix, np.ndarray):
            self._values = torch.tensor(matrix, dtype=dtype, device=device)
        else:
            self._sparse = to_csr(matrix, device), transposed_positions(matrix, device)
            self._values = self._sparse[0].values

    def thinned(self, rate: float, generator: torch.Generator) -> Self:
        """Return the features with each entry set to zero with probability `rate`."""
        thinned = copy.copy(self)
        thinned._values = self._values * keep_mask(self._values.shape, rate, generator)
        return thinned

    def __matmul__(self, weights: Tensor) -> Tensor:
        """Return the product with `weights`, in the dtype of `weights`."""
        if self._sparse is None:
            return product(self._values, weights.to(self._values.dtype)).to(weights.dtype)
        matrix, positions = self._sparse
        transpose = positions.picking(self._values)
        result = _ConstantProduct.apply(matrix._replace(values=self._values), transpose, weights)
        return cast(Tensor, result)


class _ConstantProduct(torch.autograd.Function):
    """The product with one sparse factor of a `Constant`."""

    @staticmethod
    def forward(ctx: Any, matrix: CSR, transpose: CSR, dense: Tensor) -> Tensor:
        ctx.transpose = transpose
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transpose.times(grad)
