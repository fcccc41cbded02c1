"""Markov clustering (MCL).

The flow matrix is stored as the transpose of van Dongen's, so that each row sums to 1: row i says
where a random walk from node i ends.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from graphclust import Clusterer, Float, Graph, param, report_progress
from graphclust.manifold import Nodes, compiled, in_bands

Flows = NDArray[np.float64]
Offsets = NDArray[np.int64]

# The flow has converged when no entry changes by more than these, the defaults of numpy.allclose.
RELATIVE_TOLERANCE = 1e-5
ABSOLUTE_TOLERANCE = 1e-8
# A rough allowance for each entry of the flow, whose value and column take 12 bytes.
BYTES_PER_ENTRY = 16
# A band's rows are dealt into this many chunks, which threads share out. It is kept small because
# each chunk allocates arrays as long as the graph. The number does not affect the result.
N_CHUNKS = 8


class MCL(Clusterer):
    """Markov clustering: let random walks spread, and strengthen the strong, until they settle.

    Each round squares the matrix of flows between nodes (expansion), raises its entries to a power
    (inflation), and drops the smallest (pruning). It uses the edges and their weights only, finds
    the number of clusters itself, and makes no random choice.

    van Dongen, "Graph Clustering by Flow Simulation", University of Utrecht, 2000.

    Examples
    --------
    >>> MCL().fit_predict(Graph([[0, 0, 1], [0, 0, 0], [1, 0, 0]]))
    array([0, 1, 0])
    """

    relative_cost = 3
    needs_k = False
    uses_weights = True

    # The defaults are those of the markov_clustering package.
    inflation: float = param(
        2.0, gt=1, search=Float(1.2, 3.0, log=True), doc="Higher gives more, smaller clusters."
    )
    prune: float = param(1e-3, ge=1e-6, lt=1, doc="Flows below this are dropped.")
    max_iter: int = param(100, ge=1, doc="Most rounds of expansion and inflation.")

    def cluster(self, graph: Graph) -> Any:
        """Iterate the flow to convergence, and join each node to where most of its flow ends."""
        flow = initial_flow(graph)
        for n_rounds in range(self.max_iter):
            activity = f"round {n_rounds + 1} of at most {self.max_iter}"
            report_progress(activity, n_rounds / self.max_iter)
            previous = flow
            flow = expand_and_inflate(previous, self.inflation, self.prune)
            if _has_converged(previous, flow):
                break
        n = graph.n_nodes
        strongest = sp.csr_array((np.ones(n), (np.arange(n), flow.argmax(axis=1))), shape=(n, n))
        _, labels = connected_components(strongest, directed=False)
        return labels

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes of the flow, which is seldom much fuller than after two steps."""
        degrees_with_loops = np.diff(graph.adjacency.indptr) + 1.0
        two_step_paths = np.square(degrees_with_loops).mean()
        entries_per_row = min(graph.n_nodes, 1 / self.prune, two_step_paths)
        return int(BYTES_PER_ENTRY * graph.n_nodes * entries_per_row)


def initial_flow(graph: Graph) -> sp.csr_array:
    """Return the transition matrix of a random walk on the graph with self-loops.

    A node's loop is as heavy as its heaviest edge. That gives the usual A + I on an unweighted
    graph, and does not depend on the unit of the weights.
    """
    adjacency = graph.adjacency.astype(np.float64)
    heaviest = adjacency.max(axis=1).toarray()
    looped = adjacency + sp.diags_array(np.where(heaviest > 0, heaviest, 1))
    return (sp.diags_array(1 / looped.sum(axis=1)) @ looped).tocsr()


def expand_and_inflate(flow: sp.csr_array, inflation: float, prune: float) -> sp.csr_array:
    """Do one round of MCL. Each row is pruned at once, so the full square is never in memory."""
    n = flow.shape[0]
    indptr = flow.indptr.astype(np.int64)
    indices = flow.indices.astype(np.int32, copy=False)
    # A row sums to 1, so no more entries than this can reach the pruning threshold.
    max_entries = min(n, int(1 / prune) + 1)
    bands = []
    for band in in_bands(n, max_entries):
        counts, columns, values = _next_rows(
            indptr, indices, flow.data, band, inflation, prune, max_entries
        )
        is_filled = np.arange(max_entries) < counts[:, None]
        row_starts = np.append(0, counts.cumsum()).astype(np.int32)
        bands.append(
            sp.csr_array((values[is_filled], columns[is_filled], row_starts), shape=(len(band), n))
        )
    return sp.vstack(bands, format="csr")


def _has_converged(previous: sp.csr_array, flow: sp.csr_array) -> bool:
    """Return whether a round left the flow as it was, within the tolerances."""
    if previous.nnz != flow.nnz:
        return False
    excess = abs(flow - previous) - RELATIVE_TOLERANCE * previous
    return bool(excess.max() <= ABSOLUTE_TOLERANCE)


@compiled(parallel=True)
def _next_rows(
    indptr: Offsets,
    indices: Nodes,
    data: Flows,
    rows: Nodes,
    inflation: float,
    prune: float,
    max_entries: int,
) -> tuple[Nodes, Nodes, Flows]:
    """Return each new row's number of entries, and its columns and values, padded to one length."""
    counts = np.empty(len(rows), np.int32)
    columns = np.empty((len(rows), max_entries), np.int32)
    values = np.empty((len(rows), max_entries))
    for chunk in prange(N_CHUNKS):
        dense_row = np.zeros(len(indptr))
        reached = np.empty(len(indptr), np.int32)
        for i in range(chunk, len(rows), N_CHUNKS):
            n_reached = _expand(indptr, indices, data, rows[i], dense_row, reached)
            counts[i] = _inflate(
                dense_row, reached[:n_reached], inflation, prune, columns[i], values[i]
            )
    return counts, columns, values


@compiled()
def _expand(
    indptr: Offsets, indices: Nodes, data: Flows, row: int, dense_row: Flows, reached: Nodes
) -> int:
    """Add a row of the square to `dense_row`, list its columns in `reached`, and count them."""
    n_reached = 0
    for first_step in range(indptr[row], indptr[row + 1]):
        via = indices[first_step]
        flow_to_via = data[first_step]
        for second_step in range(indptr[via], indptr[via + 1]):
            column = indices[second_step]
            # Writing before the test lets the compiler do without a hard-to-predict branch.
            reached[n_reached] = column
            if dense_row[column] == 0:
                n_reached += 1
            dense_row[column] += flow_to_via * data[second_step]
    return n_reached


@compiled()
def _inflate(
    dense_row: Flows, reached: Nodes, inflation: float, prune: float, columns: Nodes, values: Flows
) -> int:
    """Inflate and prune `dense_row` into `columns` and `values`, and return how many are kept.

    The largest entry is always kept. `dense_row` is left all zero, ready for the next row.
    """
    largest = 0.0
    for column in reached:
        largest = max(largest, dense_row[column])
    total = 0.0
    for column in reached:
        # Scaling the largest entry to 1 keeps a high power from underflowing.
        ratio = dense_row[column] / largest
        # For the default inflation, a product is much faster than a general power.
        dense_row[column] = ratio * ratio if inflation == 2 else ratio**inflation
        total += dense_row[column]
    # If even the largest entry is under the threshold, it and its ties stay, while there is room.
    threshold = min(1.0, prune * total)
    n_kept = 0
    for column in reached:
        if dense_row[column] >= threshold and n_kept < len(columns):
            columns[n_kept] = column
            values[n_kept] = dense_row[column] / total
            n_kept += 1
        dense_row[column] = 0
    return n_kept
