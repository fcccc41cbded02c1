"""SSGC: k-means on features that are averaged over neighbourhoods of several sizes."""

from functools import partial

import numpy as np

from graphclust import Choice, Clusterer, Float, Graph, Int, Labels, param
from graphclust.embedding import Vectors, k_means, scale_by_largest, smoothed_components, unit_rows
from graphclust.propagation import FEW_FEATURES, polynomial, symmetrically_normalised, with_loops

# k-means weights each node by its degree plus this. The value need only be small and positive, so
# that the weights are not all zero on a graph without edges.
ISOLATED_NODE_WEIGHT = 1e-3
# Rough counts of the float32 arrays, each with a row for every node, that are in memory at once:
# copies of the features if they are smoothed whole, and otherwise of the embedding.
FEATURE_COPIES = 3
EMBEDDING_COPIES = 4
FLOAT32_BYTES = 4


class SSGC(Clusterer):
    """K-means on the leading directions of features averaged over 1 to `hops` steps.

    The smoothed features are F = αX + (1 − α)/t · Σₗ ÂˡX, where l runs from 1 to t, X holds the
    features, and Â is the symmetrically normalised adjacency matrix with self-loops. Nothing is
    trained.

    Zhu and Koniusz, "Simple Spectral Graph Convolution", ICLR 2021.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, min(components, n_features))
        F, projected onto its leading right singular vectors, with rows at unit length.

    Examples
    --------
    >>> from graphclust import generate
    >>> SSGC(3).fit(generate(60, 3).graph).embedding_.shape
    (60, 16)
    """

    relative_cost = 2
    needs_features = True
    uses_weights = True
    provides = ("embedding",)

    hops: int = param(16, ge=1, search=Int(1, 60, log=True), doc="t, the longest propagation.")
    alpha: float = param(
        0.05, ge=0, le=1, search=Float(0, 0.3), doc="α, the share of a node's own features."
    )
    components: int = param(16, ge=1, search=Choice(8, 16, 32), doc="Singular vectors to keep.")

    def cluster(self, graph: Graph) -> Labels:
        """Run k-means on the embedding, with each node weighted by its degree."""
        self.embedding_ = self.embed(graph)
        # Smoothing draws linked nodes together and leaves isolated ones far out, where they would
        # otherwise take the centres for themselves.
        weights = np.diff(graph.adjacency.indptr) + ISOLATED_NODE_WEIGHT
        return k_means(self.embedding_, self.n_clusters, self.random_state, weights=weights)

    def memory_needed(self, graph: Graph) -> int:
        """Allow for the dense arrays that smoothing makes."""
        default = super().memory_needed(graph)
        if graph.n_features <= FEW_FEATURES:
            # The default already counts copies of the features, unless they are stored sparse.
            return max(default, FLOAT32_BYTES * FEATURE_COPIES * graph.n_features * graph.n_nodes)
        return default + FLOAT32_BYTES * EMBEDDING_COPIES * self.components * graph.n_nodes

    def embed(self, graph: Graph) -> Vectors:
        """Compute what a fit stores as ``embedding_``."""
        assert graph.features is not None
        features = scale_by_largest(graph.features)
        hop_weights = [self.alpha] + [(1 - self.alpha) / self.hops] * self.hops
        smooth = partial(polynomial, symmetrically_normalised(with_loops(graph)), hop_weights)
        components = smoothed_components(features, smooth, self.components, self.random_state)
        return np.asarray(unit_rows(components))
