"""Sparse matrix products with gradients, at a cost linear in a graph's edges.

`Constant` is for a matrix whose values are fixed, such as a normalised adjacency. `Pattern` is for
one whose values are learned, such as attention weights, and `Pairs` for one that is not symmetric.
"""

import copy
import warnings
from typing import Any, NamedTuple, Self, cast

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from graphclust.core.graph import Matrix
from graphclust.nn.dense import product
from graphclust.nn.layers import keep_mask
from graphclust.propagation import csr_product


class Pairs:
    """Pairs of nodes, given as the entries of a sparse matrix, and inner products across them.

    Parameters
    ----------
    matrix : scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        Its indices must be sorted.
    device : torch.device, optional

    Attributes
    ----------
    size : int
        The number of nodes.
    offsets : Tensor of shape (n_nodes + 1,)
        Where each row's entries start.
    cols : Tensor of shape (n_entries,)
        The column of each entry.

    Examples
    --------
    >>> pairs = Pairs(sp.csr_array([[0, 1], [0, 0]]))
    >>> pairs.products(torch.tensor([[2.0], [3.0]]), torch.tensor([[5.0], [7.0]])).tolist()
    [14.0]
    """

    def __init__(self, matrix: sp.csr_array, device: torch.device | None = None) -> None:
        if not matrix.has_sorted_indices:
            raise ValueError("Sort the matrix's indices, so that its values are in CSR order.")
        self.size: int = matrix.shape[0]
        self.offsets = _index_tensor(matrix.indptr, device)
        self.cols = _index_tensor(matrix.indices, device)
        self._transposed_positions = _transposed_positions(matrix, device)

    def products(self, left: Tensor, right: Tensor) -> Tensor:
        """Return ``left[i] @ right[j]`` for each entry (i, j), with gradients."""
        return cast(Tensor, _PairProducts.apply(self, left, right))

    def sampled_product(self, left: Tensor, right: Tensor) -> Tensor:
        """Return `products` without gradients, in float32 or a wider dtype."""
        dtype = torch.promote_types(left.dtype, torch.float32)
        zeros = torch.zeros(len(self.cols), dtype=dtype, device=left.device)
        with warnings.catch_warnings():
            # Torch warns that CSR tensors are in beta, which a user can do nothing about.
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            mask = torch.sparse_csr_tensor(
                self.offsets, self.cols, zeros, (self.size, self.size), check_invariants=False
            )
        sampled = torch.sparse.sampled_addmm(mask, left.to(dtype), right.to(dtype).T, beta=0)
        return cast(Tensor, sampled.values())


class Pattern(Pairs):
    """The positions of the entries of a sparse matrix, with operations on values at them.

    A matrix on this pattern is a vector of `values`, one for each entry, in CSR order. The values
    may carry a gradient, and need not be symmetric. No operation uses a scattered sum, whose order
    varies on a GPU, so results repeat there too.

    Parameters
    ----------
    matrix : scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        Its indices must be sorted, and it must have the entry (j, i) wherever it has (i, j).
    device : torch.device, optional

    Attributes
    ----------
    size : int
        The number of nodes.
    offsets : Tensor of shape (n_nodes + 1,)
        Where each row's entries start.
    rows, cols : Tensor of shape (n_entries,)
        The row and the column of each entry.
    mirror : Tensor of shape (n_entries,)
        For each entry (i, j), the position of (j, i). So ``values[mirror]`` is the transpose.

    Examples
    --------
    >>> pattern = Pattern(sp.csr_array([[0, 1], [1, 0]]))
    >>> pattern.multiply(torch.tensor([2.0, 3.0]), torch.tensor([[1.0], [10.0]])).tolist()
    [[20.0], [3.0]]
    """

    def __init__(self, matrix: sp.csr_array, device: torch.device | None = None) -> None:
        super().__init__(matrix, device)
        self.rows = _index_tensor(np.repeat(np.arange(self.size), np.diff(matrix.indptr)), device)
        self.mirror = self._transposed_positions.values
        if not torch.equal(self.rows[self.mirror], self.cols):
            raise ValueError("The pattern must be symmetric.")
        # The transpose has the same entries, so it needs no arrays of its own.
        self._transposed_positions = _CSR(self.offsets, self.cols, self.mirror)

    def multiply(self, values: Tensor, dense: Tensor) -> Tensor:
        """Return the matrix of `values` times `dense` (n_nodes, width), in the latter's dtype."""
        return cast(Tensor, _PatternProduct.apply(self, values, dense))

    def at_rows(self, per_node: Tensor) -> Tensor:
        """Return ``per_node[i]`` for each entry (i, j)."""
        return cast(Tensor, _AtRows.apply(self, per_node))

    def transpose(self, values: Tensor) -> Tensor:
        """Return the values of the transposed matrix."""
        return values.index_select(0, self.mirror)

    def row_sums(self, values: Tensor) -> Tensor:
        """Return the sum of each row's values, with shape (n_nodes,)."""
        return self._reduce_rows(values, "sum")

    def row_normalise(self, values: Tensor) -> Tensor:
        """Return the values divided by their row's sum."""
        return values / self.at_rows(self.row_sums(values))

    def row_softmax(self, values: Tensor) -> Tensor:
        """Return the softmax over the entries of each row."""
        # Subtracting each row's maximum keeps exp from overflowing, and changes nothing else.
        row_maxima = self._reduce_rows(values.detach(), "max")
        return self.row_normalise((values - self.at_rows(row_maxima)).exp())

    def inner_products(self, embedding: Tensor) -> Tensor:
        """Return ``embedding[i] @ embedding[j]`` for each entry (i, j), with a gradient."""
        return cast(Tensor, _InnerProducts.apply(self, embedding))

    def _reduce_rows(self, values: Tensor, reduction: str) -> Tensor:
        # `unsafe` skips a check of the offsets, for which the host would wait on a GPU.
        return torch.segment_reduce(values, reduction, offsets=self.offsets, unsafe=True)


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
    >>> (Constant(sp.csr_array([[0.0, 2.0]])) @ torch.tensor([[1.0], [10.0]])).tolist()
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
        self._sparse: list[tuple[_CSR, _CSR]] = []
        if isinstance(factors[-1], np.ndarray):
            whole = factors[-1]
            for factor in reversed(factors[:-1]):
                whole = factor @ whole
            self._dense = torch.tensor(whole, dtype=dtype, device=device)
        else:
            for factor in reversed(factors):
                self._sparse.append((_to_csr(factor, device), _to_csr(factor.T, device)))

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
    >>> (Features(sp.csr_array([[0.0, 2.0]])) @ torch.tensor([[1.0], [10.0]])).tolist()
    [[20.0]]
    """

    def __init__(
        self, matrix: Matrix, device: torch.device | None = None, dtype: torch.dtype = torch.float32
    ) -> None:
        self._sparse: tuple[_CSR, _CSR] | None = None
        if isinstance(matrix, np.ndarray):
            self._values = torch.tensor(matrix, dtype=dtype, device=device)
        else:
            self._sparse = _to_csr(matrix, device), _transposed_positions(matrix, device)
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
        matrix, transposed_positions = self._sparse
        transpose = transposed_positions.picking(self._values)
        result = _ConstantProduct.apply(matrix._replace(values=self._values), transpose, weights)
        return cast(Tensor, result)


class _CSR(NamedTuple):
    """The three arrays of a matrix in compressed sparse row format."""

    offsets: Tensor
    cols: Tensor
    values: Tensor

    def times(self, dense: Tensor) -> Tensor:
        """Return the product with `dense`, without a gradient."""
        return csr_product(offsets=self.offsets, cols=self.cols, values=self.values, dense=dense)

    def picking(self, values: Tensor) -> "_CSR":
        """Return this matrix of positions, with each replaced by the value at that position."""
        return self._replace(values=values.index_select(0, self.values))


def _to_csr(matrix: Matrix, device: torch.device | None) -> _CSR:
    csr = sp.csr_array(matrix, dtype=np.float32)
    return _CSR(
        offsets=_index_tensor(csr.indptr, device),
        cols=_index_tensor(csr.indices, device),
        values=torch.tensor(csr.data, device=device),
    )


def _index_tensor(indices: NDArray[Any], device: torch.device | None) -> Tensor:
    return torch.as_tensor(indices.astype(np.int64), device=device)


def _transposed_positions(matrix: sp.csr_array, device: torch.device | None) -> _CSR:
    """Return the transposed matrix, whose values are its entries' positions in `matrix`."""
    positions = np.arange(len(matrix.indices))
    numbered = sp.csr_array((positions, matrix.indices, matrix.indptr), matrix.shape)
    # Converting to CSC is a counting sort, which is far faster than argsort.
    by_column = numbered.tocsc()
    arrays = by_column.indptr, by_column.indices, by_column.data
    return _CSR(*(_index_tensor(array, device) for array in arrays))


class _PatternProduct(torch.autograd.Function):
    """`Pattern.multiply`, with gradients for both the values and the dense matrix."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
        ctx.pattern = pattern
        # Only the values' gradient needs the dense matrix, so otherwise it may be freed early.
        ctx.save_for_backward(values, dense if values.requires_grad else None)
        return _CSR(pattern.offsets, pattern.cols, values).times(dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        pattern = ctx.pattern
        values, dense = ctx.saved_tensors
        _, needs_values, needs_dense = ctx.needs_input_grad
        grad_values = grad_dense = None
        if needs_values:
            grad_values = pattern.sampled_product(grad, dense)
        if needs_dense:
            grad_dense = _CSR(pattern.offsets, pattern.cols, pattern.transpose(values)).times(grad)
        return None, grad_values, grad_dense


class _ConstantProduct(torch.autograd.Function):
    """The product with one sparse factor of a `Constant`."""

    @staticmethod
    def forward(ctx: Any, matrix: _CSR, transpose: _CSR, dense: Tensor) -> Tensor:
        ctx.transpose = transpose
        return matrix.times(dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transpose.times(grad)


class _PairProducts(torch.autograd.Function):
    """`Pairs.products`. If G holds the entries' gradients, those of L and R are GR and GᵀL."""

    @staticmethod
    def forward(ctx: Any, pairs: Pairs, left: Tensor, right: Tensor) -> Tensor:
        ctx.pairs = pairs
        ctx.save_for_backward(left, right)
        return pairs.sampled_product(left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        pairs = ctx.pairs
        left, right = ctx.saved_tensors
        grad_left = _CSR(pairs.offsets, pairs.cols, grad).times(right)
        return None, grad_left, pairs._transposed_positions.picking(grad).times(left)


class _InnerProducts(torch.autograd.Function):
    """`Pattern.inner_products`. If G holds the entries' gradients, that of Z is (G + Gᵀ) Z."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, embedding: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(embedding)
        return pattern.sampled_product(embedding, embedding)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        pattern = ctx.pattern
        (embedding,) = ctx.saved_tensors
        symmetrised = _CSR(pattern.offsets, pattern.cols, grad + pattern.transpose(grad))
        return None, symmetrised.times(embedding)


class _AtRows(torch.autograd.Function):
    """`Pattern.at_rows`, whose gradient sums each row in order where autograd would scatter."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, per_node: Tensor) -> Tensor:
        ctx.pattern = pattern
        return per_node.index_select(0, pattern.rows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, ctx.pattern.row_sums(grad)
