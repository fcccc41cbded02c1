"""How far a node's features and its neighbours point to the same cluster."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from graphclust.core.graph import Labels
from graphclust.metrics.evidence import NodeClusterMatrix, edge_evidence, posterior
from graphclust.metrics.node_sample import NodeSample

# Of more clusters than this, only the largest are measured, which bounds the dense arrays.
MAX_CLUSTERS = 64
# Keeps the logarithm of an empty cluster's share finite.
TINY_SHARE = 1e-30


class Agreement(NamedTuple):
    """Two measures, each from 0 to 1, of whether a partition is borne out by both kinds of data.

    A method can fit the noise in the edges or in the features, but that raises neither.

    Attributes
    ----------
    information : float
        Each node's cluster is guessed from its features, and again from its neighbours' clusters.
        This is the mutual information of the two guesses, as a share of the clusters' entropy.
    feature_modularity : float
        The share of the edges that lie otherwise than by chance, among the clusters that the
        features guess. It is the modularity of that guess if the links point inwards.
    """

    information: float = 0.0
    feature_modularity: float = 0.0


def measure_agreement(sample: NodeSample, labels: Labels) -> Agreement:
    """Measure a partition whose clusters are numbered from 0, with none empty."""
    if sample.feature_model is None or sample.edges.nnz == 0:
        return Agreement()
    pooled = pool_small_clusters(labels, MAX_CLUSTERS + 1)
    memberships = sample.memberships(pooled)[:, :MAX_CLUSTERS]
    is_measured = memberships.sum(axis=1) > 0
    shares = memberships.sum(axis=0, dtype=np.float64) / max(1, int(is_measured.sum()))
    entropy = entr(shares).sum()
    if entropy == 0:
        return Agreement()

    log_prior = np.log(shares + TINY_SHARE).astype(np.float32)
    by_edges = edge_evidence(memberships, sample.neighbour_weights(pooled))
    by_features = sample.feature_model.evidence(memberships)
    edge_guess = posterior(log_prior + by_edges) * is_measured[:, None]
    feature_guess = posterior(log_prior + by_features) * is_measured[:, None]

    mixing = (feature_guess.T @ (sample.inner_edges @ feature_guess)).astype(np.float64)
    mixing /= mixing.sum() or 1
    by_chance = np.outer(mixing.sum(axis=0), mixing.sum(axis=0))
    return Agreement(
        information=min(1.0, mutual_information(feature_guess, edge_guess) / float(entropy)),
        feature_modularity=float(abs(mixing - by_chance).sum() / 2),
    )


def pool_small_clusters(labels: Labels, max_clusters: int) -> Labels:
    """Number the clusters by falling size, and give all past the limit its last number."""
    place_by_size = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return np.asarray(np.minimum(place_by_size, max_clusters - 1)[labels])


def mutual_information(first: NodeClusterMatrix, second: NodeClusterMatrix) -> float:
    """Return the mutual information of two soft partitions of the same nodes, in nats."""
    joint = (first.T @ second).astype(np.float64)
    joint /= joint.sum() or 1
    marginal_entropies = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return max(0.0, float(marginal_entropies - entr(joint).sum()))
