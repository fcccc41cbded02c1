"""What a node's features say about its cluster, and whether they are unlike every cluster's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Labels, Matrix, dense
from graphclust.core.words import word_columns
from graphclust.placement.neighbours import as_memberships

type Floats = NDArray[np.floating[Any]]

# The three kinds of evidence: from words, from numbers, and from the distance to each centroid.
N_FEATURE_KINDS = 3
# Each cluster is taken to have this many more members, which are like the average node. All the
# values here are judgements.
PRIOR_MEMBERS_FOR_WORDS = 20
PRIOR_MEMBERS_FOR_NUMBERS = 0.5
# Added to a word's count over all nodes, so that an unused word is not impossible.
PSEUDO_COUNT = 0.5
# In standard deviations. An extreme value says no more about the cluster than a large one.
MAX_STANDARD_SCORE = 6
# This share of a column's variance is added to that within clusters, which may be none.
VARIANCE_FLOOR = 0.02
# A column counts as numbers only if at least this share of it is not zero.
MIN_FILLED_SHARE = 0.1
# With more numbers than this, their covariance is costly and unsteady, and is taken as diagonal.
MAX_CORRELATED_COLUMNS = 512


@dataclass(frozen=True)
class FeatureProfiles:
    """The features of each cluster's members. Each matrix has a column for each cluster.

    A score is a log-likelihood ratio against the average node, so 0 says nothing.

    Attributes
    ----------
    is_word : ndarray of shape (n_features,)
    mean, deviation : ndarray of shape (n_features,)
        Of all the nodes.
    shifts : ndarray of shape (n_features, k)
        Each centroid, less `mean`.
    word_rates : ndarray of shape (n_words,)
        The logarithm of each word's share of all the words that nodes have.
    word_lifts : ndarray of shape (n_words, k)
        What is added to that within each cluster.
    centres, discriminant : ndarray of shape (n_numbers, k)
        The mean standard scores, and those times the inverse of the covariance within clusters.
    variance : ndarray of shape (n_numbers,)
        The diagonal of that covariance.
    """

    is_word: NDArray[np.bool_]
    mean: Floats
    deviation: Floats
    shifts: Floats
    word_rates: Floats
    word_lifts: Floats
    centres: Floats
    discriminant: Floats
    variance: Floats

    @classmethod
    def fit(
        cls, features: Matrix, labels: Labels, k: int, is_word: NDArray[np.bool_]
    ) -> "FeatureProfiles":
        """Describe the clusters 0 to ``k - 1``. Nodes of later ones count towards the average."""
        features = features.astype(np.float64)
        n_nodes = len(labels)
        membership = as_memberships(np.where(labels < k, labels, -1), k).T.astype(np.float64)
        sizes = membership.sum(axis=1)
        padded_sizes = sizes + PRIOR_MEMBERS_FOR_NUMBERS

        mean = features.mean(axis=0)
        if sp.issparse(features):
            variance = np.maximum((features * features).mean(axis=0) - np.square(mean), 0)
        else:
            variance = features.var(axis=0)
        deviation = np.sqrt(variance)
        shifts = (dense(membership @ features).T - np.outer(mean, sizes)) / padded_sizes

        words = _presence(features, is_word)
        totals = words.sum(axis=0) + PSEUDO_COUNT
        counts = dense(membership @ words).T + PRIOR_MEMBERS_FOR_WORDS * totals[:, None] / n_nodes
        word_rates = np.log(totals / totals.sum())
        word_lifts = np.log(counts / counts.sum(axis=0)) - word_rates[:, None]

        numbers = _standard_scores(features, is_word, mean, deviation)
        numbers = np.clip(numbers, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)
        centres = (membership @ numbers).T / padded_sizes
        residuals = numbers - membership.T @ centres.T
        within = np.square(residuals).mean(axis=0) + VARIANCE_FLOOR
        if len(within) > MAX_CORRELATED_COLUMNS:
            discriminant = centres / within[:, None]
        else:
            # Few nodes cannot show how many columns vary together, so the diagonal then prevails.
            covariance = residuals.T @ residuals / (n_nodes + len(within))
            np.fill_diagonal(covariance, within)
            discriminant = np.linalg.solve(covariance, centres)
        return cls(
            is_word, mean, deviation, shifts, word_rates, word_lifts, centres, discriminant, within
        )

    def evidence(self, features: Matrix) -> Floats:
        """Return the scores, of shape (`N_FEATURE_KINDS`, n_nodes, k)."""
        words = _presence(features, self.is_word)
        # The words of one node are far from independent, so many count as fewer.
        by_words = words @ self.word_lifts / np.sqrt(_lengths(words))[:, None]

        numbers = _standard_scores(features, self.is_word, self.mean, self.deviation)
        numbers = np.clip(numbers, -MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)
        by_numbers = numbers @ self.discriminant - (self.centres * self.discriminant).sum(0) / 2

        nearness = features @ self.shifts - self.mean @ self.shifts
        nearness -= np.square(self.shifts).sum(axis=0) / 2
        by_distance = nearness / (np.square(self.deviation).mean() or 1)
        return np.stack([by_words, by_numbers, by_distance])

    def strangeness(self, features: Matrix) -> Floats:
        """Return how badly the best cluster explains each node's words, and its numbers.

        The shape is (n_nodes, 2). Only the order of the values in a column has a meaning.
        """
        words = _presence(features, self.is_word)
        lengths = _lengths(words)
        entropy = -np.exp(self.word_rates) @ self.word_rates
        likelihood = words @ self.word_rates + (words @ self.word_lifts).max(axis=1)
        by_words = (-likelihood - entropy * words.sum(axis=1)) / np.sqrt(lengths)

        numbers = _standard_scores(features, self.is_word, self.mean, self.deviation)
        scaled_centres = self.centres / self.variance[:, None]
        nearness = 2 * numbers @ scaled_centres - (self.centres * scaled_centres).sum(axis=0)
        by_numbers = np.square(numbers) @ (1 / self.variance) - nearness.max(axis=1)
        return np.column_stack([by_words, by_numbers])


def columns_like_words(features: Matrix) -> NDArray[np.bool_]:
    """Mark the words, and any other column so nearly all zeros that it must not be made dense."""
    n_filled = (features != 0).sum(axis=0)
    return np.asarray(word_columns(features) | (n_filled < MIN_FILLED_SHARE * features.shape[0]))


def _presence(features: Matrix, is_word: NDArray[np.bool_]) -> Any:
    """Return the word columns, as 1 where a node has the word."""
    words = features if is_word.all() else features[:, is_word]
    return (words != 0).astype(np.float32)


def _lengths(words: Matrix) -> Floats:
    return np.asarray(np.maximum(words.sum(axis=1), 1))


def _standard_scores(
    features: Matrix, is_word: NDArray[np.bool_], mean: Floats, deviation: Floats
) -> Floats:
    """Return the other columns, in standard deviations from their means."""
    scale = np.where(deviation > 0, deviation, np.inf)
    return np.asarray((dense(features[:, ~is_word]) - mean[~is_word]) / scale[~is_word])
