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
# The limit on nodes keeps each index within an int32.
_NODE_BITS = 32


def merge_edges(graph: RawGraph, options: Options) -> sp.csr_array:
    """Return the upper triangle of the undirected graph's adjacency matrix.

    Loops and edges of weight 0 are dropped. A pair that is listed more than once, in either
    direction, gets the largest or the sum of its weights. Both are reported in the graph's notes.
    """
    is_kept = graph.sources != graph.targets
    n_loops = len(is_kept) - np.count_nonzero(is_kept)
    if n_loops > 0:
        graph.notes.append(f"dropped {counted(n_loops, 'loop')}")
    weights = None
    if graph.weights is not None and (graph.weights != 1).any():
        weights, is_kept = _usable_weights(graph, is_kept, options)

    # Each pair is coded as one number, with its lower end in the high bits. Sorting these codes
    # brings repeats together, and also puts the edges in the order that a CSR matrix needs.
    pairs = np.minimum(graph.sources, graph.targets).astype(np.int64)
    pairs <<= _NODE_BITS
    pairs |= np.maximum(graph.sources, graph.targets)
    if not is_kept.all():
        pairs = pairs[is_kept]
    if weights is None:
        # With no weights to carry along, a sort in place takes less time and memory.
        if (pairs[1:] < pairs[:-1]).any():
            pairs.sort()
        weights = np.ones(len(pairs), np.float32)
    else:
        order = np.argsort(pairs)
        pairs = pairs[order]
        weights = weights[is_kept][order]

    is_repeat = pairs[1:] == pairs[:-1]
    if is_repeat.any():
        first_of_each_pair = np.flatnonzero(np.append(True, ~is_repeat))
        if options.repeats == "sum":
            weights = np.add.reduceat(weights, first_of_each_pair)
            rule = "adding their weights"
        else:
            weights = np.maximum.reduceat(weights, first_of_each_pair)
            rule = "keeping the largest weight"
        merged = counted(len(pairs) - len(first_of_each_pair), "repeated or reversed edge")
        graph.notes.append(f"merged {merged}, {rule}")
        pairs = pairs[first_of_each_pair]

    row_starts = np.searchsorted(pairs, np.arange(graph.n_nodes + 1) << _NODE_BITS)
    row_starts = row_starts.astype(sp.get_index_dtype(maxval=len(pairs)))
    # The conversion keeps only the low bits, which hold the upper end.
    upper_ends = pairs.astype(np.int32)
    return sp.csr_array((weights, upper_ends, row_starts), shape=(graph.n_nodes, graph.n_nodes))


def _usable_weights(
    graph: RawGraph, is_kept: NDArray[np.bool_], options: Options
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return the checked weights, and which of the kept edges have a weight that keeps them so."""
    weights = np.asarray(graph.weights, dtype=np.float64)
    is_negative = is_kept & (weights < 0)
    if options.negative_weights and is_negative.any():
        action = "dropped" if options.negative_weights == "drop" else "took the size of"
        graph.notes.append(f"{action} {counted(is_negative.sum(), 'negative weight')}")
    if options.negative_weights == "drop":
        is_kept = is_kept & ~is_negative
    if options.negative_weights:
        weights = np.abs(weights)
    _check_weights(graph, weights)
    n_zeros = np.count_nonzero(is_kept & (weights == 0))
    if n_zeros > 0:
        graph.notes.append(f"dropped {counted(n_zeros, 'zero-weight edge')}")
    return weights, is_kept & (weights != 0)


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
