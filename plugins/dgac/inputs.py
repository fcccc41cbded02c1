"""What DGAC computes once, before it trains: its two diffused inputs and its target.

Y is the features, scaled so that S = YYᵀ holds their cosines, normalised symmetrically by degree.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from graphclust import Graph, Matrix
from graphclust.embedding import (
    Vectors,
    k_means,
    leading_eigenvectors,
    scale_by_largest,
    smoothed_components,
)
from graphclust.propagation import polynomial, spread, symmetrically_normalised, with_loops
from graphclust.selection import rank

# The authors' α for graphs whose links cross classes, and for cora, whose links do not.
DECAYS = (0.2, 1.0)
# The restarts of k-means when those two are compared. It is a judgement.
COMPARISON_RESTARTS = 3
# The depth of the eigensolvers. It is a judgement: the inputs need only span the leading vectors
# roughly, and the solver's memory grows with it.
KRYLOV_DEPTH = 4
# This avoids a division by zero where a node has no features.
TINY = 1e-12


class Inputs(NamedTuple):
    """The fixed arrays of a fit. Each has a row for every node, of length about 1.

    Attributes
    ----------
    feature_vectors : ndarray
        U, the leading eigenvectors of S.
    diffused_features : ndarray
        U, diffused over the graph.
    diffused_graph : ndarray
        The leading eigenvectors of Â, diffused over S.
    """

    feature_vectors: Vectors
    diffused_features: Vectors
    diffused_graph: Vectors


class Target(NamedTuple):
    """The leading components of the features, after those are diffused over the graph with α."""

    decay: float
    components: Vectors


def hop_weights(decay: float, hops: int) -> list[float]:
    """Return the weight of each power of the operator in a diffusion, which is decayˡ."""
    return [decay**hop for hop in range(hops + 1)]


def normalised_adjacency(graph: Graph) -> sp.csr_array:
    """Return Â."""
    return symmetrically_normalised(with_loops(graph))


def diffused_inputs(graph: Graph, seed: int, width: int, decay: float, hops: int) -> Inputs:
    """Compute the inputs, with at most `width` columns each. It is a stage that trials share."""
    factor = _affinity_factor(graph)
    adjacency = normalised_adjacency(graph)
    weights = hop_weights(decay, hops)

    def over_affinities(block: Vectors) -> Vectors:
        return np.asarray(factor @ (factor.T @ block))

    # The eigensolver takes the most memory here, so it runs before the other results are held.
    over_graph = partial(spread, adjacency)
    graph_vectors = leading_eigenvectors(over_graph, graph.n_nodes, width, seed, KRYLOV_DEPTH)
    diffused_graph = _at_unit_scale(polynomial(over_affinities, weights, graph_vectors))
    components = smoothed_components(factor, np.asarray, width, seed, depth=KRYLOV_DEPTH)
    feature_vectors = normalize(components, axis=0)
    diffused_features = _at_unit_scale(polynomial(adjacency, weights, feature_vectors))
    return Inputs(_at_unit_scale(feature_vectors), diffused_features, diffused_graph)


def best_target(
    graph: Graph, seed: int, decays: tuple[float, ...], k: int, width: int, hops: int
) -> Target:
    """Return the target for that one of `decays` at which k-means has the best label-free score."""
    features = _unit_features(graph)
    adjacency = normalised_adjacency(graph)
    targets = {}
    for decay in decays:
        smooth = partial(polynomial, adjacency, hop_weights(decay, hops))
        components = smoothed_components(features, smooth, width, seed, depth=KRYLOV_DEPTH)
        targets[str(decay)] = Target(decay, normalize(components))
    if len(decays) == 1:
        return targets[str(decays[0])]
    partitions = {
        name: k_means(target.components, k, seed, COMPARISON_RESTARTS)
        for name, target in targets.items()
    }
    return targets[rank(graph, partitions, k)[0].name]


def _unit_features(graph: Graph) -> Matrix:
    assert graph.features is not None
    # Dividing a sparse matrix makes it float64, in which every later product is far slower.
    return normalize(scale_by_largest(graph.features))


def _affinity_factor(graph: Graph) -> Matrix:
    """Return Y."""
    rows = _unit_features(graph)
    # Magnitudes keep the degrees positive, and the diffusion stable, if features can be negative.
    magnitudes = abs(rows)
    degrees = magnitudes @ np.asarray(magnitudes.sum(axis=0)).ravel()
    return sp.diags_array(1 / np.sqrt(np.maximum(degrees, TINY))) @ rows


def _at_unit_scale(vectors: Vectors) -> Vectors:
    """Scale an array so that its rows have a root mean square length of 1."""
    return np.asarray(vectors * (len(vectors) ** 0.5 / max(float(np.linalg.norm(vectors)), TINY)))
