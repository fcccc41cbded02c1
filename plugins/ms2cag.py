"""M-S2CAG: spectral clustering by modularity, on the affinities of smoothed features."""

import numpy as np
import scipy.sparse as sp

from graphclust import Clusterer, Float, Graph, Int, Labels, Matrix, param
from graphclust.embedding import (
    SPARE_VECTORS,
    Vectors,
    k_means,
    leading_eigenvectors,
    scale_by_largest,
    tf_idf,
    unit_rows,
)
from graphclust.propagation import (
    FEW_FEATURES,
    polynomial,
    row_normalised,
    symmetrically_normalised,
    with_loops,
)

# Rough allowances for memory. For each node and each vector that it tracks, the eigensolver holds
# ten float32 in its basis, and some more while it works.
EIGENSOLVER_BYTES_PER_ENTRY = 64
FEATURE_COPIES = 2
# An eigenvalue under this share of the largest is within float32's rounding error. It is raised to
# that share, so that dividing by it does not magnify the error.
MIN_EIGENVALUE_RATIO = 1e-7
# This avoids a division by zero when every feature is zero.
TINY = 1e-30


class MS2CAG(Clusterer):
    """K-means on the leading eigenvectors of the modularity of smoothed features' affinities.

    The features are smoothed over the graph, which gives Z. The affinity of two nodes is the dot
    product of their rows of Z. Those affinities, ZZᵀ, form a dense weighted graph with degrees d,
    whose modularity matrix is ZZᵀ − γ ddᵀ / Σd. Nothing is trained, and no n × n matrix is formed.

    Lin, Yang, Zheng and Ke, "Spectral Subspace Clustering for Attributed Graphs", KDD 2025.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, at most n_clusters)
        The leading eigenvectors of the modularity matrix, with rows at unit length.

    Examples
    --------
    >>> from graphclust import generate
    >>> MS2CAG(3).fit(generate(60, 3).graph).embedding_.shape
    (60, 3)
    """

    relative_cost = 2
    needs_features = True
    uses_weights = True
    provides = ("embedding",)

    hops: int = param(10, ge=0, search=Int(2, 40, log=True), doc="T, the rounds of smoothing.")
    alpha: float = param(
        0.9, gt=0, search=Float(0.5, 1.5), doc="α; each hop weighs α times the one before."
    )
    gamma: float = param(0.9, ge=0, le=1, search=Float(0.9, 1), doc="γ, modularity's resolution.")

    def cluster(self, graph: Graph) -> Labels:
        """Run k-means on the embedding."""
        self.embedding_ = self.embed(graph)
        return k_means(self.embedding_, self.n_clusters, self.random_state)

    def memory_needed(self, graph: Graph) -> int:
        """Add the copies of the features, and the eigensolver's basis, to the default estimate."""
        n_vectors = (self.n_clusters or 0) + SPARE_VECTORS
        return (
            super().memory_needed(graph)
            + FEATURE_COPIES * graph.feature_bytes
            + EIGENSOLVER_BYTES_PER_ENTRY * n_vectors * graph.n_nodes
        )

    def embed(self, graph: Graph) -> Vectors:
        """Compute what a fit stores as ``embedding_``."""
        assert graph.features is not None and self.n_clusters is not None
        features = affinity_features(graph.features)
        transitions = transition_matrix(graph)
        hop_weights = smoothing_weights(self.hops, self.alpha)
        # Z is the smoothed features, with each row multiplied by the square root of its sum.
        row_sums = polynomial(transitions, hop_weights, features.sum(axis=1)[:, None])
        row_scales = np.sqrt(row_sums / (row_sums.max() or 1))
        if features.shape[1] <= FEW_FEATURES and not sp.issparse(features):
            return self._embed_exactly(row_scales * polynomial(transitions, hop_weights, features))

        # Z would be large and dense, so it is only ever applied to a block of vectors.
        transposed = transitions.T.tocsr()

        def multiply_by_affinities(block: Vectors) -> Vectors:
            by_feature = features.T @ polynomial(transposed, hop_weights, row_scales * block)
            by_node = polynomial(transitions, hop_weights, features @ by_feature)
            return np.asarray(row_scales * by_node)

        degrees = multiply_by_affinities(np.ones_like(row_scales))
        scaled_degrees = self.gamma * degrees.T / (degrees.sum() or 1)

        def multiply_by_modularity(block: Vectors) -> Vectors:
            return np.asarray(multiply_by_affinities(block) - degrees @ (scaled_degrees @ block))

        eigenvectors = leading_eigenvectors(
            multiply_by_modularity,
            size=graph.n_nodes,
            count=self.n_clusters,
            seed=self.random_state,
        )
        return np.asarray(unit_rows(eigenvectors))

    def _embed_exactly(self, smoothed: Vectors) -> Vectors:
        """Compute the embedding from Z itself, which is faster if it has few columns.

        The modularity matrix equals YYᵀ, where Y is Z shrunk by the factor √(1 − γ) along the
        direction of the sum of its rows. So its eigenvectors follow from those of the small YᵀY.
        """
        total = smoothed.sum(axis=0, dtype=np.float64)
        projection = np.outer(total, total) / (total @ total or 1)
        shrink = np.eye(len(total)) - (1 - np.sqrt(1 - self.gamma)) * projection
        eigenvalues, eigenvectors = np.linalg.eigh(shrink @ (smoothed.T @ smoothed) @ shrink)
        eigenvalues = np.maximum(eigenvalues, MIN_EIGENVALUE_RATIO * eigenvalues[-1]) + TINY
        ascending = shrink @ eigenvectors / np.sqrt(eigenvalues)
        leading = ascending[:, ::-1][:, : self.n_clusters].astype(np.float32)
        return np.asarray(unit_rows(smoothed @ leading))


def affinity_features(features: Matrix) -> Matrix:
    """Return TF-IDF rows, each divided by the square root of its total affinity to all rows."""
    counts = scale_by_largest(features)
    if counts.min() < 0:
        # The square roots need values that are not negative, as counts are.
        counts = _split_by_sign(counts)
    rows = tf_idf(counts)
    total_affinity = rows @ rows.sum(axis=0, dtype=np.float64).astype(np.float32)
    return sp.diags_array(1 / np.sqrt(np.where(total_affinity > 0, total_affinity, 1))) @ rows


def transition_matrix(graph: Graph) -> sp.csr_array:
    """Return P, which is Â + I with its rows scaled to sum to 1."""
    normalised = symmetrically_normalised(with_loops(graph))
    return row_normalised(normalised + sp.eye_array(graph.n_nodes, dtype=np.float32))


def smoothing_weights(hops: int, alpha: float) -> list[float]:
    """Return the weight of each power of P after `hops` rounds of Z ← α(PZ + X) from Z = X.

    The weights are scaled to sum to 1.
    """
    # Logarithms keep a high power of α from overflowing.
    log_weights = np.minimum(np.arange(1, hops + 2), hops) * np.log(alpha)
    weights = np.exp(log_weights - log_weights.max())
    return [float(weight) for weight in weights / weights.sum()]


def _split_by_sign(matrix: Matrix) -> Matrix:
    """Return the positive part of a matrix, followed by the magnitudes of its negative part."""
    if isinstance(matrix, np.ndarray):
        return np.hstack([np.maximum(matrix, 0), np.maximum(-matrix, 0)])
    parts = sp.hstack([matrix.maximum(0), (-matrix).maximum(0)], format="csr")
    parts.eliminate_zeros()
    return parts
