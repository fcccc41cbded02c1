"""What DGAC computes once, before it trains: its two diffused inputs and its target.

Y is the features, scaled so that S = YYᵀ holds their cosines, normalised symmetrically by degree.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from torch import Tensor

from graphclust import Graph, Matrix
from graphclust.embedding import (
    Vectors,
    k_means,
    leading_eigenvectors,
    scale_by_largest,
    smoothed_components,
)
from graphclust.propagation import spread, symmetrically_normalised, with_loops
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
    target : ndarray
        The leading components of the features, after those are diffused over the graph.
    """

    feature_vectors: Vectors
    diffused_features: Vectors
    diffused_graph: Vectors
    target: Vectors


def diffuse[Signal: (Tensor, Vectors)](
    step: Callable[[Signal], Signal], signal: Signal, *, decay: float, hops: int
) -> Signal:
    """Return the sum, for l from 0 to `hops`, of decayˡ times `signal` after l steps."""
    total = signal
    for _ in range(hops):
        total = decay * step(total) + signal
    return total


def graph_step(graph: Graph) -> Callable[[Vectors], Vectors]:
    """Return the function that multiplies by Â."""
    return partial(spread, symmetrically_normalised(with_loops(graph)))


def diffused_inputs(graph: Graph, seed: int, width: int, decay: float, hops: int) -> Inputs:
    """Compute the inputs, with at most `width` columns each. It is a stage that trials share."""
    factor = _affinity_factor(graph)
    over_graph = graph_step(graph)

    def over_affinities(block: Vectors) -> Vectors:
        return np.asarray(factor @ (factor.T @ block))

    components = smoothed_components(factor, np.asarray, width, seed, depth=KRYLOV_DEPTH)
    feature_vectors = normalize(components, axis=0)
    graph_vectors = leading_eigenvectors(over_graph, graph.n_nodes, width, seed, KRYLOV_DEPTH)
    return Inputs(
        _at_unit_scale(feature_vectors),
        _at_unit_scale(diffuse(over_graph, feature_vectors, decay=decay, hops=hops)),
        _at_unit_scale(diffuse(over_affinities, graph_vectors, decay=decay, hops=hops)),
        _target(graph, seed, width, decay, hops),
    )


def better_decay(graph: Graph, seed: int, k: int, width: int, hops: int) -> float:
    """Return the one of `DECAYS` at which k-means on the target has the higher label-free score."""
    partitions = {
        str(decay): k_means(_target(graph, seed, width, decay, hops), k, seed, COMPARISON_RESTARTS)
        for decay in DECAYS
    }
    return float(rank(graph, partitions, k)[0].name)


def _target(graph: Graph, seed: int, width: int, decay: float, hops: int) -> Vectors:
    smooth = partial(diffuse, graph_step(graph), decay=decay, hops=hops)
    components = smoothed_components(_unit_features(graph), smooth, width, seed, depth=KRYLOV_DEPTH)
    return np.asarray(normalize(components))


def _unit_features(graph: Graph) -> Matrix:
    assert graph.features is not None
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
