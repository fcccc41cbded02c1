"""Ways to improve a partition. None always helps, so their results are further candidates."""

import numpy as np
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.embedding import Vectors
from graphclust.metrics.evidence import NodeClusterMatrix, edge_evidence, one_hot, posterior
from graphclust.propagation import spread
from graphclust.selection.views import GraphEmbeddings
from graphclust.system.bands import column_sums, row_bands

# The features' part of EM costs the most and changes the least, so it is refitted less often.
STEPS_PER_FEATURE_REFIT = 3
# The share of the old memberships that each step keeps. Without damping, the two ends of an edge
# can swap clusters for ever.
DAMPING = 0.3
# Keeps the logarithm of an empty cluster's share finite.
TINY_SHARE = 1e-9
# A mean weight is shrunk as though it had this many more typical edges.
MEAN_WEIGHT_PRIOR = 10
# Slightly above 1, so that the covariance within the clusters can always be inverted.
RIDGE = 1.02


def refine_by_em(
    embeddings: GraphEmbeddings,
    labels: Labels,
    k: int,
    feature_weight: float = 1.0,
    edge_weight: float = 1.0,
    steps: int = 9,
) -> NodeClusterMatrix:
    """Run soft EM from `labels`, and return the memberships, of shape (n_nodes, k).

    The edges follow a degree-corrected block model with a mean weight for each pair of clusters,
    and the features follow naive Bayes. `feature_weight` and `edge_weight` scale the two parts of
    the log-likelihood. In a table the edges only repeat the features, and are left out.
    """
    if embeddings.is_table:
        edge_weight = 0
    memberships = one_hot(labels, k)
    by_features = np.zeros_like(memberships)
    for step in range(steps):
        if embeddings.feature_model is not None and step % STEPS_PER_FEATURE_REFIT == 0:
            by_features = feature_weight * embeddings.feature_model.evidence(memberships)
        by_edges = _evidence_of_edges(embeddings, memberships)
        log_prior = np.log(_shares(memberships)).astype(np.float32)
        for rows in row_bands(*memberships.shape):
            update = posterior(log_prior + edge_weight * by_edges[rows] + by_features[rows])
            memberships[rows] = DAMPING * memberships[rows] + (1 - DAMPING) * update
    return memberships


def _shares(memberships: NodeClusterMatrix) -> NDArray[np.float64]:
    return column_sums(memberships) / len(memberships) + TINY_SHARE


def _evidence_of_edges(
    embeddings: GraphEmbeddings, memberships: NodeClusterMatrix
) -> NodeClusterMatrix:
    """Return log P(a node's edges, and any weights that they have | cluster)."""
    neighbours = spread(embeddings.adjacency, memberships)
    evidence = edge_evidence(memberships, neighbours)
    if embeddings.weight_scores is not None:
        scores = spread(embeddings.weight_scores, memberships)
        evidence += _weight_evidence(memberships, neighbours, scores)
    return evidence


def _weight_evidence(
    memberships: NodeClusterMatrix, neighbours: NodeClusterMatrix, scores: NodeClusterMatrix
) -> NodeClusterMatrix:
    """Return log P(a node's weights | cluster), from its edges and their scores by cluster."""
    means = (memberships.T @ scores) / (memberships.T @ neighbours + MEAN_WEIGHT_PRIOR)
    return np.asarray(scores @ means.T - neighbours @ np.square(means).T / 2)


class Discriminant:
    """Linear discriminant analysis of fixed points, refitted to its own predictions.

    Parameters
    ----------
    points : ndarray of shape (n_nodes, width)
    shrinkage : float
        The share of the mean variance that is added to the variance in every direction.
    """

    def __init__(self, points: Vectors, shrinkage: float) -> None:
        centred = points - (column_sums(points) / len(points)).astype(points.dtype)
        covariance = (centred.T @ centred).astype(np.float64) / len(points)
        variances, directions = np.linalg.eigh(covariance)
        variances = np.maximum(variances, 0) + shrinkage * variances.mean() + 1e-12
        self._whitened = centred @ (directions / np.sqrt(variances)).astype(np.float32)

    def __call__(self, labels: Labels, k: int, steps: int = 6) -> NodeClusterMatrix:
        """Refine `labels`, and return the memberships, of shape (n_nodes, k)."""
        memberships = one_hot(labels, k)
        for _ in range(steps):
            shares = _shares(memberships)
            means = self._whitened.T @ memberships / (shares * len(memberships))
            # The total covariance is the identity, so Woodbury's identity inverts the within part.
            inner = np.diag(RIDGE / shares) - means.T @ means
            weights = means + means @ np.linalg.solve(inner, means.T @ means)
            offsets = np.log(shares) - (weights * means).sum(axis=0) / 2
            logits = self._whitened @ weights.astype(np.float32)
            logits += offsets.astype(np.float32)
            memberships = posterior(logits)
        return memberships
