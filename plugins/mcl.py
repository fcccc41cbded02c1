"""Markov clustering. The flow matrix is held transposed, so that each row sums to 1."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import njit, prange
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from graphclust import Clusterer, Float, Graph, param
from graphclust.manifold import Nodes, in_bands

Flows = NDArray[np.float64]
Offsets = NDArray[np.int64]

CHUNKS = 8


class MCL(Clusterer):
    """Markov clustering: let random walks spread, and strengthen the strong, until they settle.

    van Dongen, "Graph Clustering by Flow Simulation", University of Utrecht, 2000.

    Examples
    --------
    >>> MCL().fit_predict(Graph([[0, 0, 1], [0, 0, 0], [1, 0, 0]]))
    array([0, 1, 0])
    """

    needs_k = False
    uses_weights = True

    inflation: float = param(
        2.0, gt=1, search=Float(1.2, 3.0, log=True), doc="Higher gives more, smaller clusters."
    )
    prune: float = param(1e-3, ge=1e-6, lt=1, doc="Flows below this are dropped.")
    max_iter: int = param(100, ge=1, doc="Most rounds of expansion and inflation.")

    def cluster(self, graph: Graph) -> Any:
        edges = graph.adjacency.astype(np.float64)
        # A loop as heavy as the node's heaviest edge is A + I without weights, and has no unit.
        heaviest = edges.max(axis=1).toarray()
        flow = edges + sp.diags_array(np.where(heaviest > 0, heaviest, 1))
        flow = sp.diags_array(1 / flow.sum(axis=1)) @ flow
        for _ in range(self.max_iter):
            before, flow = flow, advance(flow.tocsr(), self.inflation, self.prune)
            if before.nnz == flow.nnz and (abs(flow - before) - 1e-5 * before).max() <= 1e-8:
                break
        n = graph.n_nodes
        strongest = sp.csr_array((np.ones(n), (np.arange(n), flow.argmax(axis=1))), (n, n))
        return connected_components(strongest, directed=False)[1]

    def memory_needed(self, graph: Graph) -> int:
        """The flow is seldom much fuller than after two steps, and pruning bounds each row."""
        paths = np.square(np.diff(graph.adjacency.indptr) + 1.0).mean()
        return int(16 * graph.n_nodes * min(graph.n_nodes, 1 / self.prune, paths))


def advance(flow: sp.csr_array, inflation: float, prune: float) -> sp.csr_array:
    """Square, inflate and prune, a row at a time, so that the full square is never held."""
    n, bands = flow.shape[0], []
    parts = flow.indptr.astype(np.int64), flow.indices.astype(np.int32, copy=False), flow.data
    width = min(n, int(1 / prune) + 1)
    for band in in_bands(n, width):
        counts, targets, values = _advance(*parts, band, inflation, prune, width)
        kept, offsets = np.arange(width) < counts[:, None], np.append(0, counts.cumsum())
        entries = values[kept], targets[kept], offsets.astype(np.int32)
        bands.append(sp.csr_array(entries, shape=(len(band), n)))
    return sp.vstack(bands, format="csr")


@njit(cache=True, parallel=True)
def _advance(
    indptr: Offsets,
    indices: Nodes,
    data: Flows,
    rows: Nodes,
    inflation: float,
    prune: float,
    width: int,
) -> tuple[Nodes, Nodes, Flows]:
    counts = np.empty(len(rows), np.int32)
    targets, values = np.empty((len(rows), width), np.int32), np.empty((len(rows), width))
    for chunk in prange(CHUNKS):
        sums, reached = np.zeros(len(indptr)), np.empty(len(indptr), np.int32)
        for at in range(chunk, len(rows), CHUNKS):
            count = _expand(indptr, indices, data, rows[at], sums, reached)
            counts[at] = _inflate(sums, reached[:count], inflation, prune, targets[at], values[at])
    return counts, targets, values


@njit(cache=True)
def _expand(
    indptr: Offsets, indices: Nodes, data: Flows, row: int, sums: Flows, reached: Nodes
) -> int:
    """Add a row of the square to `sums`, list its columns in `reached`, and count them."""
    count = 0
    for first in range(indptr[row], indptr[row + 1]):
        via, share = indices[first], data[first]
        for second in range(indptr[via], indptr[via + 1]):
            target = reached[count] = indices[second]
            count += sums[target] == 0
            sums[target] += share * data[second]
    return count


@njit(cache=True)
def _inflate(
    sums: Flows, reached: Nodes, inflation: float, prune: float, targets: Nodes, values: Flows
) -> int:
    """Move what survives pruning, and always the largest, from `sums` to the output."""
    largest, total, kept = 0.0, 0.0, 0
    for target in reached:
        largest = max(largest, sums[target])
    for target in reached:
        ratio = sums[target] / largest
        sums[target] = ratio * ratio if inflation == 2 else ratio**inflation
        total += sums[target]
    for target in reached:
        # Where even the largest is too small, those that tie with it stay as far as there is room.
        if sums[target] >= min(1.0, prune * total) and kept < len(targets):
            targets[kept], values[kept] = target, sums[target] / total
            kept += 1
        sums[target] = 0
    return kept
