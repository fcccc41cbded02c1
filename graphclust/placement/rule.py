"""The general rule that places a node, from its features and its neighbours' clusters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils import gen_batches

from graphclust.core.graph import Graph, Labels, Matrix
from graphclust.core.neighbour_graph import DEFAULT_NEIGHBOURS, edges_come_from_features
from graphclust.placement.features import (
    N_FEATURE_KINDS,
    FeatureProfiles,
    Floats,
    columns_like_words,
)
from graphclust.placement.neighbours import (
    N_NEIGHBOUR_KINDS,
    as_memberships,
    fit_affinity,
    nearest_votes,
    neighbour_evidence,
)
from graphclust.placement.weights import fit_weights

# All of these are judgements. The first group bounds the cost of a fit, whatever the graph's size.
# The clusters are described from a sample of the nodes, which is smaller if their rows are long.
MAX_SAMPLE = 20_000
MIN_SAMPLE = 2_000
MAX_SAMPLE_BYTES = 2**25
# Only the largest clusters have their features described, in matrices of at most this many entries.
MAX_PROFILES = 256
MAX_PROFILE_ENTRIES = 2**20
# The weights are fitted on part of the sample: on fewer nodes if there are many clusters.
MAX_TRAINING_NODES = 4_000
MIN_TRAINING_NODES = 500
MAX_TRAINING_SCORES = 100_000
# Nodes are placed in batches of about this many scores.
BATCH_SCORES = 2**21

# A training node is scored by profiles that were fitted without its part of the sample.
FOLDS = 4
# New nodes that are linked to each other are placed again this many times, with each other's votes.
ROUNDS = 4
# A smaller probability is dropped from a node's vote, so that the votes stay sparse.
MIN_VOTE = 0.02
# A node is unusual if its features are stranger than those of this share of the known nodes.
USUAL_SHARE = 0.999
# So is one with a few links, if a walk of `ROUNDS` steps from it seldom meets a known node.
MIN_LINKS_TO_JUDGE = 3
MIN_REACH = 0.5


class Placed(NamedTuple):
    """Where some nodes were placed. Each array has a row for each of them.

    Attributes
    ----------
    labels : ndarray
    confidence : ndarray
        The probability of the node's cluster.
    is_unusual : ndarray
        Whether the node is unlike every cluster, or nothing is known about it.
    """

    labels: Labels
    confidence: Floats
    is_unusual: NDArray[np.bool_]


@dataclass(frozen=True)
class Rule:
    """Places nodes in the clusters 0 to k - 1, which are numbered from the largest down.

    Attributes
    ----------
    log_shares : ndarray of shape (k,)
        The logarithm of each cluster's share of the nodes.
    affinity : scipy.sparse.csr_array of shape (k, k)
    mean_weight : ndarray of shape () or None
        The weight of an edge that counts as one vote. If it is None, every edge does.
    weights : ndarray
        Of `log_shares`, of each kind of evidence from neighbours, and of each from features.
    agreement : ndarray of shape ()
        The share of the known nodes that the rule gives their own cluster.
    profiles : FeatureProfiles or None
        It is None if the graph has no features.
    usual_strangeness : ndarray of shape (2,)
        The most that is not unusual, in words and in numbers.
    examples, example_labels : matrix and ndarray, or None
        Some known rows and their clusters, if the graph's edges only joined rows that are alike.
    """

    log_shares: Floats
    affinity: sp.csr_array
    mean_weight: Floats | None
    weights: Floats
    agreement: Floats
    profiles: FeatureProfiles | None
    usual_strangeness: Floats
    examples: Matrix | None
    example_labels: Labels | None

    @classmethod
    def fit(cls, graph: Graph, labels: Labels, uses_weights: bool = True) -> "Rule":
        """Learn to give the nodes of `graph` their `labels`. Those below 0 are left out.

        At least one node must have a cluster.
        """
        sizes = np.bincount(labels[labels >= 0])
        k = len(sizes)
        log_shares = np.log(np.maximum(sizes, 1) / sizes.sum())
        sample = _sample(graph, labels)
        own = labels[sample]
        mean_weight = None
        if uses_weights and graph.weighted:
            mean_weight = np.asarray(graph.adjacency.data.mean(dtype=np.float64))
        votes = _edges_of(graph, sample, mean_weight) @ as_memberships(labels, k)
        affinity = fit_affinity(votes, own)

        n_training = np.clip(MAX_TRAINING_SCORES // k, MIN_TRAINING_NODES, MAX_TRAINING_NODES)
        # The sample is in random order. Only its training nodes' own clusters compete for them.
        clusters, targets = np.unique(own[:n_training], return_inverse=True)
        evidence = np.zeros((1 + N_NEIGHBOUR_KINDS + N_FEATURE_KINDS, len(targets), len(clusters)))
        evidence[0] = log_shares[clusters]
        for kind, scores in enumerate(neighbour_evidence(votes[:n_training], affinity), start=1):
            evidence[kind] = scores[:, clusters].toarray()

        profiles = None
        usual_strangeness = np.zeros(2)
        examples = None
        if graph.features is not None:
            rows = graph.features[sample]
            n_profiles = max(1, min(k, MAX_PROFILES, MAX_PROFILE_ENTRIES // graph.n_features))
            profiles = FeatureProfiles.fit(rows, own, n_profiles, columns_like_words(rows))
            by_features, strangeness = _held_out(profiles, rows, own, len(targets))
            described = clusters[clusters < n_profiles]
            evidence[-N_FEATURE_KINDS:, :, : len(described)] = by_features[:, :, described]
            usual_strangeness = np.quantile(strangeness, USUAL_SHARE, axis=0, method="higher")
            if edges_come_from_features(graph):
                examples = rows

        weights = fit_weights(evidence, targets)
        agreement = np.mean(np.tensordot(weights, evidence, axes=1).argmax(axis=1) == targets)
        return cls(
            log_shares=log_shares,
            affinity=affinity,
            mean_weight=mean_weight,
            weights=weights,
            agreement=np.asarray(agreement),
            profiles=profiles,
            usual_strangeness=usual_strangeness,
            examples=examples,
            example_labels=None if examples is None else own,
        )

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.log_shares)

    def place(self, graph: Graph, labels: Labels, nodes: Labels) -> Placed:
        """Place `nodes`, which have no cluster in `labels`.

        The answer depends only on their own features and edges, and on the clusters at the other
        ends of those. The rest of the graph may therefore be left out.
        """
        features = None if graph.features is None else graph.features[nodes]
        edges = _edges_of(graph, nodes, self.mean_weight)
        among_new = edges[:, nodes]
        known_votes = self._votes(edges, labels, features)
        by_features = self._feature_logits(features, len(nodes))

        best, confidence, memberships = self._decide(known_votes, by_features)
        for _ in range(ROUNDS if among_new.nnz else 0):
            votes = known_votes + among_new @ memberships
            best, confidence, update = self._decide(votes, by_features)
            # Without damping, the two ends of an edge can swap clusters for ever.
            memberships = (memberships + update) / 2
        is_unusual = self._is_cut_off(edges, among_new, known_votes, features)
        if self.profiles is not None and features is not None:
            is_unusual |= (self.profiles.strangeness(features) > self.usual_strangeness).any(axis=1)
        return Placed(best, confidence, is_unusual)

    def reconsider(self, graph: Graph, labels: Labels, nodes: Labels) -> Labels:
        """Return the cluster that each of `nodes` would get if it alone were new."""
        return self._decide(*self._evidence_alone(graph, labels, nodes))[0]

    def log_odds(self, graph: Graph, labels: Labels, nodes: Labels, others: Labels) -> Floats:
        """Return the log odds of each node's cluster in `others`, against its own in `labels`."""
        votes, by_features = self._evidence_alone(graph, labels, nodes)
        odds = np.zeros(len(nodes))
        for batch in self._batches(len(nodes)):
            logits = self._logits(votes[batch], by_features[batch])
            rows = np.arange(len(logits))
            odds[batch] = logits[rows, others[batch]] - logits[rows, labels[nodes[batch]]]
        return odds

    def _evidence_alone(
        self, graph: Graph, labels: Labels, nodes: Labels
    ) -> tuple[sp.csr_array, Floats]:
        features = None if graph.features is None else graph.features[nodes]
        votes = self._votes(_edges_of(graph, nodes, self.mean_weight), labels, features)
        return votes, self._feature_logits(features, len(nodes))

    def _votes(self, edges: sp.csr_array, labels: Labels, features: Matrix | None) -> sp.csr_array:
        """Return the weight of each row of `edges` in each cluster."""
        votes = edges @ as_memberships(labels, self.k)
        has_no_edge = np.diff(edges.indptr) == 0
        if self.examples is None or features is None or not has_no_edge.any():
            return votes
        assert self.example_labels is not None
        memberships = as_memberships(self.example_labels, self.k)
        nearest = nearest_votes(features, self.examples, memberships, DEFAULT_NEIGHBOURS)
        return votes + sp.diags_array(has_no_edge.astype(np.float32)) @ nearest

    def _feature_logits(self, features: Matrix | None, n_nodes: int) -> Floats:
        """Return the weighted evidence from features, for each cluster that has a profile."""
        if self.profiles is None or features is None:
            return np.zeros((n_nodes, 0))
        weights = self.weights[-N_FEATURE_KINDS:]
        return np.vstack(
            [
                np.tensordot(weights, self.profiles.evidence(features[batch]), axes=1)
                for batch in self._batches(n_nodes)
            ]
        )

    def _logits(self, votes: sp.csr_array, by_features: Floats) -> Floats:
        evidence = neighbour_evidence(votes, self.affinity)
        pairs = zip(self.weights[1:-N_FEATURE_KINDS], evidence, strict=True)
        by_neighbours = sp.csr_array(sum(weight * scores for weight, scores in pairs))
        logits = by_neighbours.toarray() + self.weights[0] * self.log_shares
        logits[:, : by_features.shape[1]] += by_features
        return np.asarray(logits)

    def _decide(
        self, votes: sp.csr_array, by_features: Floats
    ) -> tuple[Labels, Floats, sp.csr_array]:
        """Return each node's likeliest cluster, its probability, and all but the slight ones."""
        best = np.zeros(len(by_features), dtype=np.int64)
        confidence = np.zeros(len(by_features))
        memberships = []
        for batch in self._batches(len(by_features)):
            probabilities = softmax(self._logits(votes[batch], by_features[batch]), axis=1)
            best[batch] = probabilities.argmax(axis=1)
            confidence[batch] = probabilities.max(axis=1)
            memberships.append(sp.csr_array(probabilities * (probabilities >= MIN_VOTE)))
        return best, confidence, sp.vstack(memberships, format="csr")

    def _batches(self, n_nodes: int) -> list[slice]:
        return list(gen_batches(n_nodes, max(1, BATCH_SCORES // self.k)))

    def _is_cut_off(
        self,
        edges: sp.csr_array,
        among_new: sp.csr_array,
        known_votes: sp.csr_array,
        features: Matrix | None,
    ) -> NDArray[np.bool_]:
        """Mark the nodes that keep to other new nodes, and those about which nothing is known."""
        to_known = known_votes.sum(axis=1)
        degrees = to_known + among_new.sum(axis=1)
        degrees[degrees == 0] = np.inf
        reach = np.zeros(len(degrees))
        for _ in range(ROUNDS):
            reach = (to_known + among_new @ reach) / degrees
        is_blank = np.ones(len(reach), dtype=bool)
        if self.profiles is not None and features is not None:
            is_blank = abs(features).sum(axis=1) == 0
        has_links = np.diff(edges.indptr) >= MIN_LINKS_TO_JUDGE
        return np.asarray((has_links & (reach < MIN_REACH)) | (is_blank & (reach == 0)))


def _edges_of(graph: Graph, nodes: Labels, mean_weight: Floats | None) -> sp.csr_array:
    """Return these rows of the adjacency matrix, with each edge's number of votes."""
    edges = graph.adjacency[nodes]
    return edges.sign() if mean_weight is None else edges / float(mean_weight)


def _sample(graph: Graph, labels: Labels) -> Labels:
    """Return some of the nodes that have a cluster, in a random order that is always the same."""
    affordable = MAX_SAMPLE_BYTES * graph.n_nodes // max(graph.feature_bytes, 1)
    clustered = np.flatnonzero(labels >= 0)
    size = min(len(clustered), int(np.clip(affordable, MIN_SAMPLE, MAX_SAMPLE)))
    return np.random.default_rng(0).choice(clustered, size, replace=False)


def _held_out(
    profiles: FeatureProfiles, rows: Matrix, labels: Labels, n_scored: int
) -> tuple[Floats, Floats]:
    """Return the evidence and the strangeness of the first `n_scored` rows, as if they were new."""
    if len(labels) < FOLDS:
        return profiles.evidence(rows), profiles.strangeness(rows)
    k = profiles.shifts.shape[1]
    # Where the sample has enough other nodes, one fit on those serves all the scored ones.
    n_folds = 1 if len(labels) >= FOLDS * n_scored else FOLDS
    evidence = []
    strangeness = []
    for fold in np.array_split(np.arange(n_scored), n_folds):
        others = np.delete(np.arange(len(labels)), fold)
        fitted = FeatureProfiles.fit(rows[others], labels[others], k, profiles.is_word)
        evidence.append(fitted.evidence(rows[fold]))
        strangeness.append(fitted.strangeness(rows[fold]))
    return np.concatenate(evidence, axis=1), np.concatenate(strangeness)
