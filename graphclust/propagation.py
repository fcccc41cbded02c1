"""Normalised adjacency matrices, and fast products that spread a signal over a graph.

The notation is that of the graph-learning literature. A is the adjacency matrix and D is the
diagonal matrix of the row sums of A + I. Then Ā = D⁻¹(A + I) averages over each node's
neighbourhood, and Â = D^(−1/2) (A + I) D^(−1/2) is the operator of a graph convolution.

Importing this module does not import torch.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Graph, Labels

if TYPE_CHECKING:
    from torch import Tensor

__all__ = [
    "FEW_FEATURES",
    "MANY_ENTRIES",
    "polynomial",
    "row_normalised",
    "spread",
    "symmetrically_normalised",
    "walks_from",
    "with_loops",
]

#: `spread` uses torch for an operator with at least this many entries. From about this size, the
#: faster products of one fit make up for the time that importing torch takes.
MANY_ENTRIES = 1_500_000

#: Up to this many feature columns, propagating all of them is less work than an iterative search
#: for the leading directions, which propagates a few columns many times. It is a judgement.
FEW_FEATURES = 250


def with_loops(graph: Graph, loops: float = 1) -> sp.csr_array:
    """Return A + I, the adjacency matrix with a self-loop at every node.

    Edge weights are first scaled to a mean of 1, so that a loop counts as one typical edge.

    Parameters
    ----------
    graph : Graph
    loops : float
        The weight of each self-loop.

    Returns
    -------
    scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        Its indices are sorted, as `graphclust.nn.Pattern` requires.

    Examples
    --------
    >>> with_loops(Graph(sp.csr_array([[0, 1], [1, 0]]))).toarray().tolist()
    [[1.0, 1.0], [1.0, 1.0]]
    """
    adjacency = graph.adjacency
    if graph.weighted:
        adjacency = adjacency / adjacency.data.mean()
    identity = sp.eye_array(graph.n_nodes, dtype=np.float32)
    return (adjacency + loops * identity).tocsr().sorted_indices()


def row_normalised(matrix: sp.csr_array) -> sp.csr_array:
    """Return D⁻¹M, a copy of the matrix M whose rows sum to 1. For M = A + I, this is Ā.

    Examples
    --------
    >>> row_normalised(sp.csr_array([[1.0, 3.0], [0.0, 2.0]])).toarray().tolist()
    [[0.25, 0.75], [0.0, 1.0]]
    """
    scaled = matrix.copy()
    scaled.data /= _repeat_for_entries(matrix.sum(axis=1), matrix)
    return scaled


def symmetrically_normalised(matrix: sp.csr_array) -> sp.csr_array:
    """Return D^(−1/2) M D^(−1/2), where D holds the row sums of M. For M = A + I, this is Â.

    Examples
    --------
    >>> symmetrically_normalised(sp.csr_array([[1.0, 3.0], [3.0, 1.0]])).toarray().tolist()
    [[0.25, 0.75], [0.75, 0.25]]
    """
    roots = np.sqrt(matrix.sum(axis=1))
    scaled = matrix.copy()
    scaled.data /= _repeat_for_entries(roots, matrix) * roots[matrix.indices]
    return scaled


def _repeat_for_entries(per_row: NDArray[Any], matrix: sp.csr_array) -> NDArray[Any]:
    """Return ``per_row[i]`` for each stored entry (i, j) of `matrix`."""
    return np.repeat(per_row, np.diff(matrix.indptr))


def spread(operator: sp.csr_array, signal: NDArray[Any]) -> NDArray[Any]:
    """Return ``operator @ signal``, faster than scipy does on a large graph.

    A large float32 product runs in torch, which prefetches rows and uses several threads.

    Parameters
    ----------
    operator : scipy.sparse.csr_array of shape (n_rows, n_nodes)
    signal : ndarray of shape (n_nodes, width)

    Returns
    -------
    ndarray of shape (n_rows, width)
    """
    is_float32 = operator.dtype == np.float32 and signal.dtype == np.float32
    if operator.nnz < MANY_ENTRIES or not is_float32:
        return np.asarray(operator @ signal)
    return csr_product(
        offsets=_as_tensor(operator.indptr),
        cols=_as_tensor(operator.indices),
        values=_as_tensor(operator.data),
        dense=_as_tensor(signal),
    ).numpy()


def polynomial[Signal: (NDArray[Any], "Tensor")](
    operator: sp.csr_array | Callable[[Signal], Signal], weights: Sequence[float], signal: Signal
) -> Signal:
    """Return Σₜ weights[t] · operatorᵗ · signal.

    It uses Horner's rule, so no power of the operator is formed.

    Parameters
    ----------
    operator : scipy.sparse.csr_array of shape (n_nodes, n_nodes), or callable
        A function returns the product with a signal as a new array, and may work on tensors.
    weights : sequence of float
        The coefficient of each power, starting with the power 0.
    signal : ndarray of shape (n_nodes, width)

    Returns
    -------
    ndarray of shape (n_nodes, width)

    Examples
    --------
    >>> swap = sp.csr_array([[0.0, 1.0], [1.0, 0.0]])
    >>> polynomial(swap, [1.0, 0.5], np.array([[2.0], [4.0]])).tolist()
    [[4.0], [5.0]]
    """
    multiply: Callable[..., Any] = operator if callable(operator) else partial(spread, operator)
    total: Signal = weights[-1] * signal
    for weight in reversed(weights[:-1]):
        total = multiply(total)
        total += weight * signal
    return total


def walks_from(graph: Graph, starts: Labels, steps: int, rng: np.random.Generator) -> Labels:
    """Take a uniform random walk from each of `starts`. A walk from an isolated node stays there.

    Returns
    -------
    ndarray of shape (len(starts), steps)
        The node that each walk has reached after each step.

    Examples
    --------
    >>> walks_from(Graph([[0, 1], [1, 0]]), np.array([0]), 3, np.random.default_rng(0)).tolist()
    [[1, 0, 1]]
    """
    if graph.n_edges == 0:
        return np.repeat(starts[:, None], steps, axis=1)
    adjacency = graph.adjacency
    visited = np.empty((len(starts), steps), dtype=np.int64)
    current = starts
    for step in range(steps):
        row_starts = adjacency.indptr[current]
        degrees = adjacency.indptr[current + 1] - row_starts
        entries = row_starts + rng.integers(np.maximum(degrees, 1))
        current = np.where(degrees > 0, adjacency.indices.take(entries, mode="clip"), current)
        visited[:, step] = current
    return visited


def csr_product(
    *, offsets: "Tensor", cols: "Tensor", values: "Tensor", dense: "Tensor"
) -> "Tensor":
    """Multiply a matrix, given by its three CSR arrays, with `dense`. There is no gradient.

    This is the kernel behind `spread` and the sparse products of `graphclust.nn`. Each row of the
    result is a weighted sum of rows of `dense`, which is what ``embedding_bag`` computes.
    """
    import torch

    # Unlike torch.sparse.mm, embedding_bag has a fast bfloat16 kernel. Torch takes that kernel
    # only when no input asks for a gradient, so the inputs are detached.
    return torch.nn.functional.embedding_bag(
        cols,
        dense.detach().contiguous(),
        offsets,
        mode="sum",
        per_sample_weights=values.detach().to(dense.dtype),
        include_last_offset=True,
    )


def _as_tensor(array: NDArray[Any]) -> "Tensor":
    """Share the array's memory with torch, even if it is read-only. A strided one is copied."""
    from torch.utils.dlpack import from_dlpack

    return from_dlpack(np.ascontiguousarray(array))
