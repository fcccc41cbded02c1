"""Weighing several relations without labels, so that every method gets one graph.

A relation is good if the nodes that it joins are alike. Likeness comes from the features, or
without any, from the other half of the edges. A relation's weight is the share of its edges that is
kept. Lowering the edges' own weights would not do, because most methods ignore those.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from pandas.util import hash_array

from graphclust.core.graph import Graph, Matrix
from graphclust.data.raw_graph import RawGraph, RelationWeight

# All of these are judgements, made with acm_relations and generated graphs in view.
# Nodes are compared in this many dimensions. The leading ones hold the clusters, if any do.
N_DIMENSIONS = 8
# Without features, those dimensions are found by this many rounds of averaging over neighbours.
AVERAGING_ROUNDS = 20
# A relation's likeness is measured on at most this many of its edges.
SAMPLED_EDGES = 50_000
# A difference in likeness is believed only beyond this many standard errors.
SIGNIFICANCE = 3
# A relation is kept whole if its edges have at least this share of the best likeness.
GOOD_ENOUGH = 0.8
# Weights are rounded, so that another machine's arithmetic gives the same graph.
WEIGHT_DIGITS = 2

type _Points = NDArray[np.float64]


class _Likeness(NamedTuple):
    """How much more alike linked nodes are than any two, and the standard error of that."""

    mean: float
    error: float


def weigh_relations(graph: RawGraph, features: Matrix | None) -> list[RelationWeight]:
    """Thin out the edges of the poorer relations, in place, and return each relation's weight."""
    assert graph.relations is not None
    names, codes = graph.relations.names, graph.relations.codes
    lower = np.minimum(graph.sources, graph.targets).astype(np.int64)
    upper = np.maximum(graph.sources, graph.targets).astype(np.int64)
    is_edge = lower != upper
    if graph.weights is not None:
        is_edge &= graph.weights != 0
    matrices = []
    for code in range(len(names)):
        is_own = is_edge & (codes == code)
        entries = (np.ones(np.count_nonzero(is_own), dtype=bool), (lower[is_own], upper[is_own]))
        matrices.append(sp.csr_array(entries, shape=(graph.n_nodes, graph.n_nodes)))

    weights = None
    if features is not None:
        weights = _weights(matrices, _points_from_features(features))
    if weights is None:
        seen, unseen = zip(*map(_halves, matrices), strict=True)
        weights = _weights(list(unseen), _points_from_edges(list(seen)))
    if weights is None:
        weights = np.ones(len(names))

    weights = np.array([float(f"{weight:.{WEIGHT_DIGITS}g}") for weight in weights])
    if (weights < 1).any():
        graph.keep_edges(_lottery(lower, upper) < weights[codes])
    return [
        RelationWeight(name, int(matrix.nnz), float(weight))
        for name, matrix, weight in zip(names, matrices, weights, strict=True)
    ]


def _weights(matrices: list[sp.csr_array], points: _Points) -> NDArray[np.float64] | None:
    """Return the share of each relation to keep, or None if `points` show nothing of any of them.

    Each matrix is the upper triangle of a relation's adjacency.
    """
    from scipy.optimize import nnls

    likeness = [_likeness(matrix, points) for matrix in matrices]
    best = max(likeness, key=lambda one: one.mean - SIGNIFICANCE * one.error)
    if best.mean <= SIGNIFICANCE * best.error:
        return None
    is_good = np.array(
        [
            one.mean + SIGNIFICANCE * np.hypot(one.error, best.error) >= GOOD_ENOUGH * best.mean
            for one in likeness
        ]
    )
    if is_good.all():
        return np.ones(len(matrices))

    # A relation's share is its part in predicting each node from the means of its neighbours. This
    # credits a dense, loose relation for reaching the nodes that a sparse, exact one misses.
    means = np.column_stack([(_walk(matrix) @ points).ravel() for matrix in matrices])
    shares, _ = nnls(means, points.ravel())
    if not shares.any():
        return None
    share_per_edge = shares / np.maximum(1, [matrix.nnz for matrix in matrices])
    leader = int(np.argmax(shares))
    relative = np.minimum(1, share_per_edge / share_per_edge[leader])
    # That credit comes from averaging over many edges, which a thinned relation no longer has. So
    # it is discounted by how much looser each edge is than one of the leading relation.
    edge_likeness = np.array([max(0, one.mean) for one in likeness])
    if edge_likeness[leader] > 0:
        relative *= np.minimum(1, edge_likeness / edge_likeness[leader])
    return np.where(is_good, 1, relative)


def _likeness(matrix: sp.csr_array, points: _Points) -> _Likeness:
    """Compare the cosines along a relation's edges with those of the same ends, shuffled."""
    edges = matrix.tocoo()
    if edges.nnz < 2:
        return _Likeness(0, np.inf)
    stride = 1 + edges.nnz // SAMPLED_EDGES
    first, second = points[edges.row[::stride]], points[edges.col[::stride]]
    centre = (first.mean(axis=0) + second.mean(axis=0)) / 2
    cosines = np.einsum("ij,ij->i", first, second) - centre @ centre
    # Edges that share their nodes are not independent observations.
    n_independent = min(len(cosines), len(points))
    return _Likeness(float(cosines.mean()), float(cosines.std() / np.sqrt(n_independent)))


def _points_from_features(features: Matrix) -> _Points:
    # This imports scikit-learn, which takes longer than reading most files.
    from graphclust.embedding import principal_components

    no_edges = sp.csr_array((features.shape[0], features.shape[0]))
    components = principal_components(Graph(no_edges, features), 0, N_DIMENSIONS)
    return _as_directions(components.astype(np.float64))


def _points_from_edges(matrices: list[sp.csr_array]) -> _Points:
    """Embed the nodes by the relations together, giving each the same say at every node."""
    walk = sum(map(_walk, matrices)) / len(matrices)
    n_nodes = matrices[0].shape[0]
    points = np.random.default_rng(0).standard_normal((n_nodes, min(n_nodes, N_DIMENSIONS)))
    for _ in range(AVERAGING_ROUNDS):
        points = points + walk @ points
        points, _ = np.linalg.qr(points - points.mean(axis=0))
    return _as_directions(points)


def _as_directions(points: _Points) -> _Points:
    """Centre the points, and give each a length of 1."""
    centred = points - points.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(centred / np.where(lengths > 0, lengths, 1))


def _walk(upper: sp.csr_array) -> sp.csr_array:
    """Return the operator that averages over each node's neighbours in one relation."""
    from sklearn.preprocessing import normalize

    return normalize(sp.csr_array(upper + upper.T, dtype=np.float32), norm="l1")


def _halves(matrix: sp.csr_array) -> tuple[sp.csr_array, sp.csr_array]:
    """Split a relation's edges at random. A pair falls in the same half in every relation."""
    edges = matrix.tocoo()
    is_first = _lottery(edges.row.astype(np.int64), edges.col.astype(np.int64)) < 0.5
    first, second = (
        sp.csr_array((edges.data[keep], (edges.row[keep], edges.col[keep])), shape=matrix.shape)
        for keep in (is_first, ~is_first)
    )
    return first, second


def _lottery(lower: NDArray[np.int64], upper: NDArray[np.int64]) -> NDArray[np.float64]:
    """Draw a number from 0 to 1 for each pair of nodes, which depends on that pair alone."""
    return np.asarray(hash_array((lower << 32) + upper) >> np.uint64(11)) / 2.0**53
