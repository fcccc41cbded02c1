"""The sparse operators that spread a signal over a graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.graph import Graph


def with_loops(graph: Graph, loops: float = 1) -> sp.csr_array:
    """A + I, with weights scaled to a mean of 1 so that a loop counts as one typical edge."""
    adjacency = graph.adjacency
    if graph.weighted:
        adjacency = adjacency / adjacency.data.mean()
    identity = sp.eye_array(graph.n_nodes, dtype=np.float32)
    return (adjacency + loops * identity).tocsr().sorted_indices()


def row_normalised(matrix: sp.csr_array) -> sp.csr_array:
    """D⁻¹M, where D holds the row sums. Of A + I, this is Ā.

    Examples
    --------
    >>> row_normalised(sp.csr_array([[1.0, 3.0], [0.0, 2.0]])).toarray().tolist()
    [[0.25, 0.75], [0.0, 1.0]]
    """
    scaled = matrix.copy()
    scaled.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return scaled


def symmetrically_normalised(matrix: sp.csr_array) -> sp.csr_array:
    """D^(−1/2) M D^(−1/2), where D holds the row sums. Of A + I, this is Â."""
    roots, scaled = np.sqrt(matrix.sum(axis=1)), matrix.copy()
    scaled.data /= np.repeat(roots, np.diff(matrix.indptr)) * roots[matrix.indices]
    return scaled


def polynomial(
    operator: sp.csr_array, weights: Sequence[float], signal: NDArray[Any]
) -> NDArray[Any]:
    """Σₜ weights[t] · operatorᵗ · signal, without forming a power of the operator."""
    total: NDArray[Any] = weights[-1] * signal
    for weight in reversed(weights[:-1]):
        total = operator @ total
        total += weight * signal
    return total
