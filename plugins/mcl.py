"""Markov clustering (MCL).

The flow matrix is stored as the transpose of van Dongen's, so that each row sums to 1: row i says
where a random walk from node i ends.
"""

from typing import Any

import numba
import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from graphclust import Clusterer, Float, Graph, param, report_progress
from graphclust.manifold import Nodes, compiled, in_bands

Flows = NDArray[np.float64]
Offsets = NDArray[np.int64]
# With unsigned indices, numba need not allow for negative ones that count from the end.
Columns = NDArray[np.unsignedinteger]

# The flow has converged when no entry changes by more than these, the defaults of numpy.allclose.
RELATIVE_TOLERANCE = 1e-5
ABSOLUTE_TOLERANCE = 1e-8
# An entry of the flow is a float64 value and an int32 column.
BYTES_PER_ENTRY = 12
# A round skips its smallest products if it would otherwise take more than about this many. It is a
# judgement: they take some ten seconds.
MAX_EXACT_PRODUCTS = 2**31
# What is skipped takes from no entry more than this share of the least that can survive pruning. It
# is a judgement, whose effect on the clusters benchmarks/graphtrees_shortcuts.py measures.
MAX_SKIPPED_SHARE = 0.25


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
        """Estimate the bytes of the flow, which is seldom much fuller than after one round."""
        degrees_with_loops = np.diff(graph.adjacency.indptr) + 1.0
        # On a graph of equal degrees d and no triangles, a path of two steps is left with about
        # 1 / (d² + d^inflation) of its row. So the paths through a node of high degree are pruned.
        paths = np.square(degrees_with_loops)
        with np.errstate(over="ignore"):
            survive = paths + degrees_with_loops**self.inflation <= 1 / self.prune
        n_entries = degrees_with_loops.sum() + paths[survive].sum()
        return int(BYTES_PER_ENTRY * n_entries)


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
    """Do one round of MCL. Each row is pruned at once, so the full square is never in memory.

    A long round skips its smallest products, for which it reorders the entries in `flow`'s rows.
    """
    n = flow.shape[0]
    indptr = flow.indptr.astype(np.int64)
    # These share their memory with `flow`, so that sorting them keeps it the same matrix.
    indices = flow.indices.view(f"uint{8 * flow.indices.itemsize}")
    # The most that an entry of the square may lose, as a share of the largest in its row.
    max_loss = 0.0
    if flow.nnz**2 / n > MAX_EXACT_PRODUCTS:
        max_loss = MAX_SKIPPED_SHARE * prune ** (1 / inflation)
        for band in in_bands(n, flow.nnz // n):
            _sort_largest_first(indptr, indices, flow.data, band)
    # A row sums to 1, so no more entries than this can reach the pruning threshold.
    max_entries = min(n, int(1 / prune) + 1)
    # Each thread has a row of these, which are as long as the graph and so are allocated only once.
    shape = (numba.get_num_threads(), n + 1)
    workspace = np.zeros(shape), np.empty(shape, np.uint32), np.empty(shape)
    row_starts = np.zeros(n + 1, np.int64)
    all_columns = np.empty(0, np.int32)
    all_values = np.empty(0)
    for band in in_bands(n, max_entries):
        counts, columns, values = _next_rows(
            indptr, indices, flow.data, band, inflation, prune, max_loss, max_entries, *workspace
        )
        start = len(all_values)
        row_starts[band + 1] = start + counts.cumsum()
        # Growing in place saves the second copy of the flow that joining the bands would take.
        all_columns.resize(start + counts.sum(), refcheck=False)
        all_values.resize(start + counts.sum(), refcheck=False)
        _concatenate(columns, counts, all_columns[start:])
        _concatenate(values, counts, all_values[start:])
    # scipy would widen the columns' numbers to match 64-bit row starts.
    index_dtype = sp.get_index_dtype(maxval=len(all_values))
    return sp.csr_array((all_values, all_columns, row_starts.astype(index_dtype)), shape=(n, n))


def _has_converged(previous: sp.csr_array, flow: sp.csr_array) -> bool:
    """Return whether a round left the flow as it was, within the tolerances."""
    if previous.nnz != flow.nnz:
        return False
    excess = abs(flow - previous) - RELATIVE_TOLERANCE * previous
    return bool(excess.max() <= ABSOLUTE_TOLERANCE)


@compiled(parallel=True)
def _sort_largest_first(indptr: Offsets, indices: Columns, data: Flows, rows: Nodes) -> None:
    """Sort the entries of each of these rows by falling value, in place."""
    for i in prange(len(rows)):
        start = indptr[rows[i]]
        columns = indices[start : indptr[rows[i] + 1]]
        values = data[start : indptr[rows[i] + 1]]
        old_columns = columns.copy()
        old_values = values.copy()
        order = np.argsort(old_values)
        for place in range(len(order)):
            columns[place] = old_columns[order[-1 - place]]
            values[place] = old_values[order[-1 - place]]


@compiled(parallel=True)
def _next_rows(
    indptr: Offsets,
    indices: Columns,
    data: Flows,
    rows: Nodes,
    inflation: float,
    prune: float,
    max_loss: float,
    max_entries: int,
    dense_rows: Flows,
    reached: Columns,
    sums: Flows,
) -> tuple[Nodes, Nodes, Flows]:
    """Return each new row's number of entries, and its columns and values, padded to one length.

    The last three arguments have a row for each thread to work in. Their number does not affect the
    result.
    """
    counts = np.empty(len(rows), np.int32)
    columns = np.empty((len(rows), max_entries), np.int32)
    values = np.empty((len(rows), max_entries))
    n_threads = len(dense_rows)
    for thread in prange(n_threads):
        dense_row, row_columns, row_sums = dense_rows[thread], reached[thread], sums[thread]
        for i in range(thread, len(rows), n_threads):
            size = _expand(
                indptr, indices, data, rows[i], max_loss, dense_row, row_columns, row_sums
            )
            counts[i] = _inflate(
                row_columns[:size], row_sums[:size], inflation, prune, columns[i], values[i]
            )
    return counts, columns, values


@compiled()
def _expand(
    indptr: Offsets,
    indices: Columns,
    data: Flows,
    row: int,
    max_loss: float,
    dense_row: Flows,
    reached: Columns,
    sums: Flows,
) -> int:
    """Write a row of the square as columns in `reached` and values in `sums`, and count them.

    `dense_row` is all zero, before and after. Unless `max_loss` is 0, the rows must be sorted with
    their largest entries first.
    """
    # The row's largest value is at least its first product, and each value has at most one product
    # for each entry of the row.
    start = indptr[row]
    first_product = data[start] * data[indptr[indices[start]]]
    min_product = max_loss * first_product / (indptr[row + 1] - start)
    n_reached = np.uint64(0)
    for first_step in range(start, indptr[row + 1]):
        via = indices[first_step]
        flow_to_via = data[first_step]
        for second_step in range(np.uint64(indptr[via]), np.uint64(indptr[via + 1])):
            product = flow_to_via * data[second_step]
            if product < min_product:
                break
            column = indices[second_step]
            # Writing before the test lets the compiler do without a hard-to-predict branch.
            reached[n_reached] = column
            n_reached += np.uint64(1 if dense_row[column] == 0 else 0)
            dense_row[column] += product
    # On a large graph `dense_row` does not fit in the cache, so it is read only once more.
    for place in range(n_reached):
        sums[place] = dense_row[reached[place]]
        dense_row[reached[place]] = 0
    return int(n_reached)


@compiled(error_model="numpy")
def _inflate(
    reached: Columns, sums: Flows, inflation: float, prune: float, columns: Nodes, values: Flows
) -> int:
    """Inflate and prune a row into `columns` and `values`, and return how many entries are kept.

    The largest entry is always kept. `sums` is overwritten.
    """
    largest = 0.0
    for value in sums:
        largest = max(largest, value)
    total = 0.0
    for place in range(len(sums)):
        # Scaling the largest entry to 1 keeps a high power from underflowing.
        ratio = sums[place] / largest
        # For the default inflation, a product is much faster than a general power.
        sums[place] = ratio * ratio if inflation == 2 else ratio**inflation
        total += sums[place]
    # If even the largest entry is under the threshold, it and its ties stay, while there is room.
    threshold = min(1.0, prune * total)
    n_kept = 0
    for place in range(len(sums)):
        if sums[place] >= threshold and n_kept < len(columns):
            columns[n_kept] = reached[place]
            values[n_kept] = sums[place] / total
            n_kept += 1
    return n_kept


@compiled()
def _concatenate(padded: NDArray[Any], counts: Nodes, out: NDArray[Any]) -> None:
    """Copy the first ``counts[i]`` entries of each row i to `out`, one row after another."""
    n_copied = 0
    for row in range(len(counts)):
        for entry in range(counts[row]):
            out[n_copied] = padded[row, entry]
            n_copied += 1
