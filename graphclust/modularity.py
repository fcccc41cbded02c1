"""The Louvain and Leiden algorithms, which share their local moves and their aggregation.

They are compiled here because the libraries are slower, have a restrictive licence, or keep one
seed for the whole process. The benchmark suite's `communities` compares them.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.system.compiling import compiled

__all__ = ["run_leiden", "run_louvain"]

# With unsigned indices, numba need not allow for negative ones that count from the end.
type Indices = NDArray[np.uint32]

# Nodes are visited in about this many shuffled runs of consecutive nodes, so that a large graph is
# read from memory mostly in order. It is a judgement.
N_RUNS = 2**14
# A move must gain this share of the node's degree, so that float32's rounding moves none for ever.
MIN_GAIN = 1e-6
# The columns of a tally, which has a row for each community: its total degree, and the weight of
# its edges to the node at hand. They are read together, and so are kept side by side.
VOLUME, LINK = 0, 1


class Level(NamedTuple):
    """A graph in CSR form. A node may stand for many, and then has the sum of their degrees."""

    indptr: NDArray[np.uint64]
    indices: Indices
    weights: NDArray[np.float32]
    degrees: NDArray[np.float64]


def run_louvain(adjacency: sp.csr_array, resolution: float, seed: int) -> Labels:
    """Find communities by moving nodes, then whole communities, for as long as modularity rises.

    Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large
    networks", Journal of Statistical Mechanics 2008.

    Parameters
    ----------
    adjacency : scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        It must be symmetric, with positive weights and no self-loops, as a `Graph`'s is.
    resolution : float
        Higher gives more, smaller communities.
    seed : int

    Returns
    -------
    ndarray of shape (n_nodes,)
        Each node's community, numbered from 0. A node without edges has its own.

    Examples
    --------
    >>> run_louvain(sp.csr_array([[0, 1, 0], [1, 0, 0], [0, 0, 0]]), 1, seed=0).tolist()
    [0, 0, 1]
    """
    return _optimise(adjacency, resolution, seed, iterations=1, refine=False)


def run_leiden(
    adjacency: sp.csr_array, resolution: float, seed: int, iterations: int = 2
) -> Labels:
    """Do as `run_louvain` does, but move connected parts of communities, so each is connected.

    A node joins the part that gains most, where the paper draws one at random.

    Traag, Waltman and van Eck, "From Louvain to Leiden", Scientific Reports 2019.

    Parameters
    ----------
    adjacency, resolution, seed
        As for `run_louvain`.
    iterations : int, default 2
        The number of passes, each of which starts from the last one's result.

    Returns
    -------
    ndarray of shape (n_nodes,)

    Examples
    --------
    >>> run_leiden(sp.csr_array([[0, 1, 0], [1, 0, 0], [0, 0, 0]]), 1, seed=0).tolist()
    [0, 0, 1]
    """
    return _optimise(adjacency, resolution, seed, iterations, refine=True)


def _optimise(
    adjacency: sp.csr_array, resolution: float, seed: int, iterations: int, refine: bool
) -> Labels:
    labels = np.arange(adjacency.shape[0], dtype=np.uint32)
    if adjacency.nnz > 0:
        graph = _first_level(sp.csr_array(adjacency))
        # Modularity expects an edge of this weight, times the product of its ends' degrees.
        expected = float(resolution / graph.degrees.sum())
        rng = np.random.default_rng(seed)
        for _ in range(iterations):
            labels = _climb_levels(graph, labels, expected, refine, rng)
    return labels.astype(np.int64)


def _first_level(adjacency: sp.csr_array) -> Level:
    # Weights of at most 1 cannot overflow when they are added up. None may be zero, since a sum of
    # zero is how the kernels tell that they have not yet met a community.
    weights = np.asarray(adjacency.data / adjacency.data.max(), dtype=np.float32)
    np.maximum(weights, np.finfo(np.float32).tiny, out=weights)
    linked = np.flatnonzero(np.diff(adjacency.indptr))
    degrees = np.zeros(adjacency.shape[0])
    degrees[linked] = np.add.reduceat(weights, adjacency.indptr[linked])
    indptr, indices = adjacency.indptr.astype(np.uint64), adjacency.indices.astype(np.uint32)
    return Level(indptr, indices, weights, degrees)


def _climb_levels(
    level: Level, communities: Indices, expected: float, refine: bool, rng: np.random.Generator
) -> Indices:
    """Improve `communities` on ever smaller graphs, until no nodes merge."""
    # This maps each node of the first level to the node that holds it in the current one.
    holders = np.arange(len(communities), dtype=np.uint32)
    while True:
        n_nodes = len(communities)
        order = _visiting_order(n_nodes, rng)
        _move_nodes(level, communities, order, expected)
        communities, n_groups = _renumbered(communities)
        groups = communities
        if refine:
            parts = np.arange(n_nodes, dtype=np.uint32)
            tally = _tally(level, parts)
            _refine(*level, communities, order, expected, parts, tally, *_scratch(n_nodes))
            groups, n_groups = _renumbered(parts)
        if n_groups == n_nodes:
            return holders
        holders = groups[holders]
        level = _aggregated(level, groups, n_groups)
        inherited = np.empty(n_groups, dtype=np.uint32)
        inherited[groups] = communities
        communities = inherited


def _visiting_order(n_nodes: int, rng: np.random.Generator) -> Indices:
    run_length = -(-n_nodes // N_RUNS)
    starts = rng.permutation(np.arange(0, n_nodes, run_length))
    order = (starts[:, None] + np.arange(run_length)).ravel()
    return np.asarray(order[order < n_nodes], dtype=np.uint32)


def _renumbered(labels: Indices) -> tuple[Indices, int]:
    """Number the labels from 0 without gaps, and count them."""
    counts = np.cumsum(np.bincount(labels) > 0, dtype=np.uint32)
    return counts[labels] - np.uint32(1), int(counts[-1])


def _tally(level: Level, communities: Indices) -> NDArray[np.float64]:
    tally = np.zeros((len(communities), 2))
    tally[:, VOLUME] = np.bincount(communities, level.degrees, minlength=len(communities))
    return tally


def _scratch(n_nodes: int) -> tuple[Indices, NDArray[np.bool_]]:
    """Return room for a list of communities, and a flag that is set for each node."""
    return np.empty(n_nodes + 1, dtype=np.uint32), np.ones(n_nodes, dtype=np.bool_)


def _move_nodes(level: Level, communities: Indices, order: Indices, expected: float) -> None:
    """Move nodes to their best communities, in place, until none is left to look at again."""
    tally = _tally(level, communities)
    sizes = np.bincount(communities, minlength=len(communities))
    met, is_due = _scratch(len(communities))
    # Coming back to Python after each sweep lets Ctrl-C through.
    while is_due.any():
        _sweep(*level, communities, order, expected, sizes, tally, met, is_due)


def _aggregated(level: Level, groups: Indices, n_groups: int) -> Level:
    """Return the graph that has a node for each group."""
    members = np.argsort(groups, kind="stable").astype(np.uint32)
    indptr = np.zeros(n_groups + 1, dtype=np.uint64)
    # Only the part that is written to takes memory.
    indices = np.empty(len(level.indices) + 1, dtype=np.uint32)
    weights = np.empty(len(level.indices), dtype=np.float32)
    _sum_edges(*level[:3], groups, members, np.zeros(n_groups), indptr, indices, weights)
    degrees = np.bincount(groups, level.degrees).astype(np.float64)
    return Level(indptr, indices[: indptr[-1]], weights[: indptr[-1]], degrees)


@compiled(nogil=True)
def _sweep(
    indptr: Any,
    indices: Any,
    weights: Any,
    degrees: Any,
    communities: Any,
    order: Any,
    expected: float,
    sizes: Any,
    tally: Any,
    met: Any,
    is_due: Any,
) -> None:
    """Move each node that is due to its best community, which makes its neighbours due."""
    spare = 0
    for node in order:
        if not is_due[node]:
            continue
        is_due[node] = False
        n_met = 0
        for edge in range(indptr[node], indptr[node + 1]):
            community = communities[indices[edge]]
            # Without a branch here, the processor can wait for many neighbours' data at once.
            met[n_met] = community
            n_met += tally[community, LINK] == 0
            tally[community, LINK] += weights[edge]

        own = best = communities[node]
        degree = degrees[node]
        tally[own, VOLUME] -= degree
        best_gain = tally[own, LINK] - expected * degree * tally[own, VOLUME] + MIN_GAIN * degree
        for index in range(n_met):
            community = met[index]
            gain = tally[community, LINK] - expected * degree * tally[community, VOLUME]
            tally[community, LINK] = 0
            if gain > best_gain:
                best, best_gain = community, gain
        if best_gain < 0 and sizes[own] > 1:
            # The node does better on its own.
            while sizes[spare] > 0:
                spare = (spare + 1) % len(sizes)
            best = np.uint32(spare)
        tally[best, VOLUME] += degree
        if best != own:
            communities[node] = best
            sizes[own] -= 1
            sizes[best] += 1
            for edge in range(indptr[node], indptr[node + 1]):
                is_due[indices[edge]] |= communities[indices[edge]] != best


@compiled(nogil=True)
def _refine(
    indptr: Any,
    indices: Any,
    weights: Any,
    degrees: Any,
    communities: Any,
    order: Any,
    expected: float,
    parts: Any,
    tally: Any,
    met: Any,
    is_alone: Any,
) -> None:
    """Let each node that is still alone join the best neighbouring part of its own community."""
    for node in order:
        if not is_alone[node]:
            continue
        n_met = 0
        for edge in range(indptr[node], indptr[node + 1]):
            if communities[indices[edge]] == communities[node]:
                part = parts[indices[edge]]
                met[n_met] = part
                n_met += tally[part, LINK] == 0
                tally[part, LINK] += weights[edge]

        best, best_gain = node, 0.0
        for index in range(n_met):
            part = met[index]
            gain = tally[part, LINK] - expected * degrees[node] * tally[part, VOLUME]
            tally[part, LINK] = 0
            if gain > best_gain:
                best, best_gain = part, gain
        if best != node:
            # A part is numbered after its first node.
            parts[node] = best
            is_alone[best] = False
            tally[best, VOLUME] += degrees[node]


@compiled(nogil=True)
def _sum_edges(
    indptr: Any,
    indices: Any,
    weights: Any,
    groups: Any,
    members: Any,
    links: Any,
    new_indptr: Any,
    new_indices: Any,
    new_weights: Any,
) -> None:
    """Write the total weight between each two groups. `members` lists the nodes group by group."""
    start = end = 0
    for position in range(len(members)):
        node = members[position]
        group = groups[node]
        for edge in range(indptr[node], indptr[node + 1]):
            other = groups[indices[edge]]
            new_indices[end] = other
            end += (links[other] == 0) & (other != group)
            links[other] += weights[edge]
        if position + 1 == len(members) or groups[members[position + 1]] != group:
            for entry in range(start, end):
                new_weights[entry] = links[new_indices[entry]]
                links[new_indices[entry]] = 0
            links[group] = 0
            new_indptr[group + 1] = start = end
