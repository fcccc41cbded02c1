"""How well a node's cluster can be told from its features and its neighbours."""

import numpy as np
import scipy.sparse as sp
from scipy.special import entr

from graphclust.graph import Graph, Labels
from graphclust.metrics.evidence import (
    FeatureModel,
    Table,
    edge_evidence,
    one_hot,
    posterior,
    split_features,
    unit_weights,
)

# Larger graphs are scored on a fixed sample of nodes, and further clusters are pooled.
MAX_NODES = 50_000
MAX_CLUSTERS = 256


class Predictability:
    """Guesses each node's cluster from its features, from its neighbours, and from both.

    - ``predictability``: what the guess from both reveals about the cluster.
    - ``agreement``: what the two separate guesses reveal about each other.
    - ``feature_modularity``: the modularity of the guess from the features.

    A method can fit the noise in one view, but that raises neither of the last two. Information
    is divided by √(H(cluster) · log k): H alone would reward tiny clusters, and log k alone equal
    sizes.
    """

    def __init__(self, graph: Graph) -> None:
        self._nodes = np.sort(np.random.default_rng(0).permutation(graph.n_nodes)[:MAX_NODES])
        self._outward = unit_weights(graph)[self._nodes]
        self._inside = self._outward[:, self._nodes]
        self._features = None
        if graph.features is not None:
            self._features = FeatureModel(*split_features(graph.features[self._nodes]))

    def __call__(self, groups: Labels, k: int) -> dict[str, float]:
        """The values that this graph allows, for a partition that is numbered from 0."""
        rank = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))
        everyone = one_hot(np.minimum(rank[groups], MAX_CLUSTERS - 1))
        members = everyone[self._nodes]
        shares = members.mean(axis=0, dtype=np.float64)
        scale = np.sqrt(entr(shares).sum() * np.log(k)) or np.inf
        prior = np.log(shares + 1e-30).astype(np.float32)
        by_edges = prior + edge_evidence(members, self._outward @ everyone)
        if self._features is None:
            return {"predictability": _information(members, posterior(by_edges)) / scale}
        by_features = self._features.evidence(members)
        guess = posterior(prior + by_features)
        return {
            "predictability": _information(members, posterior(by_edges + by_features)) / scale,
            "agreement": _information(guess, posterior(by_edges)) / scale,
            "feature_modularity": max(0.0, _soft_modularity(guess, self._inside)),
        }


def _information(first: Table, second: Table) -> float:
    joint = (first.T @ second).astype(np.float64)
    joint /= joint.sum()
    marginals = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return max(0.0, float(marginals - entr(joint).sum()))


def _soft_modularity(members: Table, adjacency: sp.csr_array) -> float:
    mixing = (members.T @ (adjacency @ members)).astype(np.float64)
    mixing /= mixing.sum() or 1
    return float(mixing.trace() - np.square(mixing.sum(axis=0)).sum())
