"""Building the adjacency matrix, from a list of edges or from the nodes' features."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph
from graphclust.errors import InputError, counted

NEGATIVE_WEIGHTS_ADVICE = (
    "Give --negative-weights drop to leave such edges out, or --negative-weights abs to take their "
    "size."
)

_FLOAT32 = np.finfo(np.float32)


def merge_edges(graph: RawGraph, options: Options) -> sp.csr_array:
    """Return the upper triangle of the undirected graph's adjacency matrix.

    Loops and edges of weight 0 are dropped. A pair that is listed more than once, in either
    direction, gets the largest or the sum of its weights. Both are reported in the graph's notes.
    """
    n_nodes = graph.n_nodes
    lower_ends = np.minimum(graph.sources, graph.targets)
    upper_ends = np.maximum(graph.sources, graph.targets)
    is_kept = lower_ends != upper_ends
    n_loops = len(is_kept) - np.count_nonzero(is_kept)
    if n_loops > 0:
        graph.notes.append(f"dropped {counted(n_loops, 'loop')}")

    weights = None
    if graph.weights is not None:
        weights = graph.weights.astype(np.float64)
        is_negative = is_kept & (weights < 0)
        if options.negative_weights and is_negative.any():
            action = "dropped" if options.negative_weights == "drop" else "took the size of"
            graph.notes.append(f"{action} {counted(is_negative.sum(), 'negative weight')}")
        if options.negative_weights == "drop":
            is_kept &= ~is_negative
        if options.negative_weights:
            weights = np.abs(weights)
        _check_weights(graph, weights)
        n_zeros = np.count_nonzero(is_kept & (weights == 0))
        if n_zeros > 0:
            graph.notes.append(f"dropped {counted(n_zeros, 'zero-weight edge')}")
        is_kept &= weights != 0

    # Each pair is coded as its position in the flattened matrix. Sorting these codes brings
    # repeats together, and also puts the edges in the order that a CSR matrix needs.
    pairs = lower_ends[is_kept].astype(np.int64) * n_nodes + upper_ends[is_kept]
    if weights is None or (weights == 1).all():
        # With no weights to carry along, a sort in place takes less time and memory.
        pairs.sort()
        weights = np.ones(len(pairs), np.float32)
    else:
        order = np.argsort(pairs)
        pairs = pairs[order]
        weights = weights[is_kept][order]

    first_of_each_pair = np.flatnonzero(np.diff(pairs, prepend=-1))
    if options.repeats == "sum":
        merged_weights = np.add.reduceat(weights, first_of_each_pair)
        rule = "adding their weights"
    else:
        merged_weights = np.maximum.reduceat(weights, first_of_each_pair)
        rule = "keeping the largest weight"
    n_merged = len(pairs) - len(first_of_each_pair)
    if n_merged > 0:
        graph.notes.append(f"merged {counted(n_merged, 'repeated or reversed edge')}, {rule}")

    pairs = pairs[first_of_each_pair]
    row_starts = np.searchsorted(pairs, n_nodes * np.arange(n_nodes + 1))
    return sp.csr_array((merged_weights, pairs % n_nodes, row_starts), shape=(n_nodes, n_nodes))


def _check_weights(graph: RawGraph, weights: NDArray[np.float64]) -> None:
    """Refuse a weight that is negative or NaN, or that a float32 cannot hold."""
    is_valid = (weights == 0) | ((weights >= _FLOAT32.tiny) & (weights <= _FLOAT32.max))
    if is_valid.all():
        return
    edge = np.argmin(is_valid)
    endpoints = np.array([graph.sources[edge], graph.targets[edge]])
    if graph.ids is None:
        source, target = endpoints + graph.first_id
    else:
        source, target = graph.ids.take(endpoints).tolist()
    remedy = "Correct it, or give --weight-column none."
    if weights[edge] < 0:
        remedy = NEGATIVE_WEIGHTS_ADVICE
    raise InputError(
        f"The edge from {source} to {target} has the weight {weights[edge]:g}. Weights must "
        f"be 0, or from 1e-37 to 1e38. {remedy}"
    )
