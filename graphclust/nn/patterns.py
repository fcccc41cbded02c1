"""Sparse matrices whose values are learned, with gradients at a cost linear in their entries.

`Pattern` is for a matrix with symmetric positions, such as attention weights on a graph's edges.
`Pairs` offers inner products at any positions.
"""

import warnings
from typing import Any, cast

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphclust.nn.csr import CSR, index_tensor, transposed_positions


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
        self.offsets = index_tensor(matrix.indptr, device)
        self.cols = index_tensor(matrix.indices, device)
        self._transposed_positions = transposed_positions(matrix, device)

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
    size, offsets
        As for `Pairs`.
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
        self.rows = index_tensor(np.repeat(np.arange(self.size), np.diff(matrix.indptr)), device)
        self.mirror = self._transposed_positions.values
        if not torch.equal(self.rows[self.mirror], self.cols):
            raise ValueError("The pattern must be symmetric.")
        # The transpose has the same entries, so it needs no arrays of its own.
        self._transposed_positions = CSR(self.offsets, self.cols, self.mirror)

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


class _PatternProduct(torch.autograd.Function):
    """`Pattern.multiply`, with gradients for both the values and the dense matrix."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
        ctx.pattern = pattern
        # Only the values' gradient needs the dense matrix, so otherwise it may be freed early.
        ctx.save_for_backward(values, dense if values.requires_grad else None)
        return CSR(pattern.offsets, pattern.cols, values).times(dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        pattern = ctx.pattern
        values, dense = ctx.saved_tensors
        _, needs_values, needs_dense = ctx.needs_input_grad
        grad_values = grad_dense = None
        if needs_values:
            grad_values = pattern.sampled_product(grad, dense)
        if needs_dense:
            grad_dense = CSR(pattern.offsets, pattern.cols, pattern.transpose(values)).times(grad)
        return None, grad_values, grad_dense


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
        grad_left = CSR(pairs.offsets, pairs.cols, grad).times(right)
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
        symmetrised = CSR(pattern.offsets, pattern.cols, grad + pattern.transpose(grad))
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
