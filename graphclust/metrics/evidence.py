"""The log-likelihood of each cluster for each node, given its features or its neighbours."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Labels, Matrix
from graphclust.metrics.features import Numbers, decorrelated
from graphclust.system.bands import by_bands, column_sums

#: An array with a row for each node and a column for each cluster.
type NodeClusterMatrix = NDArray[np.floating[Any]]

# Added to counts that may be zero before their logarithm is taken. Any small value serves.
PSEUDO_COUNT = 0.1
# Each cluster is taken to have seen each word once (Laplace smoothing), plus a share of that word's
# mean count over the clusters. The share was chosen with the graphs of docs/results.md in view.
WORD_PRIOR = 1.0
SHARED_WORD_PRIOR = 0.3
# Without a floor, a column that the clusters explain exactly would have an infinite likelihood.
MIN_VARIANCE_WITHIN_CLUSTERS = 0.05
# Smaller log-probabilities give subnormal float32 numbers, which are very slow to multiply.
MIN_LOG_PROBABILITY = -50


def one_hot(labels: Labels, k: int = 0) -> NodeClusterMatrix:
    """Return the memberships of a hard partition, with at least `k` columns."""
    memberships = np.zeros((len(labels), max(k, int(labels.max()) + 1)), dtype=np.float32)
    memberships[np.arange(len(labels)), labels] = 1
    return memberships


def posterior(evidence: NodeClusterMatrix) -> NodeClusterMatrix:
    """Turn log-likelihoods into probabilities, by the softmax of each row."""

    def softmax(rows: slice) -> NodeClusterMatrix:
        # NumPy reduces a few long rows far faster than many short ones.
        by_cluster = evidence[rows].T.copy()
        by_cluster -= by_cluster.max(axis=0)
        np.exp(np.maximum(by_cluster, MIN_LOG_PROBABILITY, out=by_cluster), out=by_cluster)
        by_cluster /= by_cluster.sum(axis=0)
        return np.ascontiguousarray(by_cluster.T)

    return by_bands(softmax, *evidence.shape)


def edge_evidence(
    memberships: NodeClusterMatrix, neighbour_weights: NodeClusterMatrix
) -> NodeClusterMatrix:
    """Return log P(a node's neighbours' clusters | cluster), in a degree-corrected block model.

    `neighbour_weights` holds the weight of each node's edges into each cluster.
    """
    mixing = memberships.T @ neighbour_weights + PSEUDO_COUNT
    return np.asarray(neighbour_weights @ np.log(mixing / mixing.sum(axis=1, keepdims=True)).T)


class FeatureModel:
    """Naive Bayes: a multinomial over the words that a node has, and normals for its numbers."""

    def __init__(self, words: Matrix, numbers: Numbers) -> None:
        present = _with_column_for_no_words((words != 0).astype(np.float32))
        occurs = present.sum(axis=0) > 0
        self._words = present if occurs.all() else present[:, occurs]
        self._words_per_node = present.sum(axis=1)[:, None]
        self._numbers = decorrelated(numbers)

    def evidence(self, memberships: NodeClusterMatrix) -> NodeClusterMatrix:
        """Return log P(a node's features | cluster), leaving the node out of its cluster's fit."""
        evidence = self._number_evidence(memberships)
        if self._words.shape[1] > 0:
            evidence += self._word_evidence(memberships)
        return evidence

    def word_saving(self, memberships: sp.csr_array) -> float:
        """Return the nats per node that hard clusters save on the words, against one cluster.

        As in `evidence`, each node is left out of its cluster's fit. The cost is linear in k.
        """
        if self._words.shape[1] == 0:
            return 0.0
        return (self._word_likelihood(memberships) - self._unclustered) / len(self._words_per_node)

    @cached_property
    def _unclustered(self) -> float:
        return self._word_likelihood(sp.csr_array(np.ones_like(self._words_per_node)))

    def _word_likelihood(self, memberships: sp.csr_array) -> float:
        k = memberships.shape[1]
        counts = sp.coo_array(memberships.T.tocsr() @ self._words)
        observed = counts.data.astype(np.float64)
        mean_counts = np.bincount(counts.col, observed) / k
        cluster_totals = np.bincount(counts.row, observed, k)
        lengths = self._words_per_node[:, 0]

        def likelihood(shared_prior: float) -> float:
            prior = WORD_PRIOR + shared_prior * mean_counts
            totals_of_others = cluster_totals[memberships.indices] + prior.sum() - lengths
            matches = observed @ np.log(observed - 1 + prior[counts.col])
            return float(matches - lengths @ np.log(np.maximum(totals_of_others, PSEUDO_COUNT)))

        # Clusters that share few words are described better without the shared prior.
        return max(likelihood(SHARED_WORD_PRIOR), likelihood(0))

    def _word_evidence(self, memberships: NodeClusterMatrix) -> NodeClusterMatrix:
        observed = self._words.T @ memberships
        prior = WORD_PRIOR + SHARED_WORD_PRIOR * observed.mean(axis=1, keepdims=True)
        counts = observed + prior
        log_counts = np.log(counts)
        log_counts_less_one = np.log(np.maximum(counts - 1, prior))
        # One sparse product gives both the whole sum and the part that the node itself adds.
        both = self._words @ np.hstack([log_counts, log_counts - log_counts_less_one])
        whole, own_part = np.hsplit(both, 2)
        totals = np.maximum(counts.sum(axis=0) - memberships * self._words_per_node, PSEUDO_COUNT)
        return np.asarray(whole - memberships * own_part - self._words_per_node * np.log(totals))

    def _number_evidence(self, memberships: NodeClusterMatrix) -> NodeClusterMatrix:
        if self._numbers.size == 0:
            return np.zeros_like(memberships)
        # Each cluster has one imaginary member at the overall mean, which is 0.
        sizes = column_sums(memberships).astype(memberships.dtype) + 1
        means = self._numbers.T @ memberships / sizes
        # The columns have unit variance, of which this much is left inside the clusters.
        variance = 1 - np.square(means) @ (sizes + 1) / memberships.sum()
        precision = 1 / np.maximum(variance, MIN_VARIANCE_WITHIN_CLUSTERS)

        weights = means * precision[:, None]
        mean_norms = precision @ np.square(means)

        def log_likelihoods(rows: slice) -> NodeClusterMatrix:
            numbers = self._numbers[rows]
            norms = np.square(numbers) @ precision[:, None]
            squared_distances = norms - 2 * (numbers @ weights) + mean_norms
            # Taking a node out of its cluster moves the mean away from it by this factor.
            stretch = np.square(sizes / (sizes - memberships[rows]))
            return np.asarray((np.log(precision).sum() - squared_distances * stretch) / 2)

        return by_bands(log_likelihoods, *self._numbers.shape)


def _with_column_for_no_words(present: Matrix) -> Matrix:
    """Count having no word as a word, or else a single yes-or-no column would say nothing."""
    has_none = present.sum(axis=1)[:, None] == 0
    if present.shape[1] == 0 or not has_none.any():
        return present
    if sp.issparse(present):
        return sp.hstack([present, has_none], format="csr", dtype=np.float32)
    return np.hstack([present, has_none], dtype=np.float32)
