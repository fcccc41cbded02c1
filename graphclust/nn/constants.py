"""Products of a fixed matrix, such as a normalised adjacency or the features, with learned ones.

The cost of a product with a sparse matrix, and of its gradient, is linear in the matrix's entries.
"""

import copy
from typing import Any, Self, cast

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphclust.core.graph import Matrix
from graphclust.nn.bands import by_columns
from graphclust.nn.csr import CSR, FixedMatrix
from graphclust.nn.dense import product
from graphclust.nn.layers import keep_mask
from graphclust.propagation import spread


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
        # These are applied in this order, which is from right to left, and then any dense factor.
        self._sparse: list[FixedMatrix] = []
        if isinstance(factors[-1], np.ndarray):
            whole = factors[-1]
            for factor in reversed(factors[:-1]):
                whole = spread(factor.tocsr(), whole) if sp.issparse(factor) else factor @ whole
            self._dense = torch.tensor(whole, dtype=dtype, device=device)
        else:
            self._sparse = [FixedMatrix(factor, device) for factor in reversed(factors)]

    def __matmul__(self, right: Tensor) -> Tensor:
        """Return the product with `right`, in the dtype of `right`."""
        for factor in self._sparse:
            transpose = factor.transpose if _needs_gradient(right) else None
            right = _ConstantProduct.apply(factor.csr, transpose, right)
        if self._dense is None:
            return right
        return product(self._dense, right.to(self._dense.dtype)).to(right.dtype)

    def times_overwriting(self, right: Tensor) -> Tensor:
        """Return ``self @ right`` for a square matrix. Without gradients it may reuse `right`."""
        return by_columns(lambda columns: self @ right[:, columns], right.shape, reusing=right)

    def times_constant(self, right: "Constant") -> "Constant":
        """Return the product with another `Constant`, which is formed now if that one is dense."""
        both = copy.copy(right)
        if right._dense is None:
            both._sparse, both._dense = [*right._sparse, *self._sparse], self._dense
        else:
            both._dense = self @ right._dense
        return both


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
        self._sparse: FixedMatrix | None = None
        if isinstance(matrix, np.ndarray):
            self._values = torch.tensor(matrix, dtype=dtype, device=device)
        else:
            self._sparse = FixedMatrix(matrix, device)
            self._values = self._sparse.csr.values

    def thinned(self, rate: float, generator: torch.Generator) -> Self:
        """Return the features with each entry set to zero with probability `rate`."""
        thinned = copy.copy(self)
        thinned._values = self._values * keep_mask(self._values.shape, rate, generator)
        return thinned

    def __matmul__(self, weights: Tensor) -> Tensor:
        """Return the product with `weights`, in the dtype of `weights`."""
        if self._sparse is None:
            return product(self._values, weights.to(self._values.dtype)).to(weights.dtype)
        matrix = self._sparse.csr._replace(values=self._values)
        transpose = None
        if _needs_gradient(weights):
            transpose = self._sparse.transposed_positions.picking(self._values)
        return cast(Tensor, _ConstantProduct.apply(matrix, transpose, weights))


def _needs_gradient(values: Tensor) -> bool:
    return torch.is_grad_enabled() and values.requires_grad


class _ConstantProduct(torch.autograd.Function):
    """The product with one sparse factor of a `Constant`."""

    @staticmethod
    def forward(ctx: Any, matrix: CSR, transpose: CSR | None, dense: Tensor) -> Tensor:
        ctx.transpose = transpose
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transpose.times(grad)
