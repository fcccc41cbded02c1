"""The attributes that distinguish each cluster from the rest.

A feature column is treated in one of two ways. A *word* column, such as a count of one word or a
one-hot category, is compared by the share of nodes that have it. Any other is compared by its mean.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Column, Labels, Matrix
from graphclust.core.words import word_columns
from graphclust.data import Dataset
from graphclust.report.groups import evenly_spaced, membership_matrix
from graphclust.report.stop_words import find_stop_words
from graphclust.report.units import feature_units, percent
from graphclust.system.bands import column_sums, row_bands

# A name is chosen from this many of a cluster's attributes. It is a judgement.
MAX_ATTRIBUTES = 20
# In standard deviations, and a judgement. On a large graph, far smaller differences are beyond
# chance, but they are of no interest.
MIN_EFFECT_SIZE = 0.15
# Lacking a word says little unless most other nodes have it. This share is a judgement.
COMMON_WORD_SHARE = 0.6
# A word of a text must be this many times as common in a cluster as outside it, or else be in this
# share more of its members. That keeps out the fillers that no list of stop words has, such as
# "using". Both are judgements.
MIN_WORD_RATIO = 4
MIN_WORD_DIFFERENCE = 0.2
# A column that varies less than this is constant but for rounding.
MIN_STANDARD_DEVIATION = 1e-12
# The kinds of the columns, and the languages of a text, are told from at most this many nodes.
NODES_FOR_KINDS = 50_000
# This many nodes on each side give the share of members above a median to within a few percent.
NODES_FOR_SHARE = 500


class DistinguishingAttribute(NamedTuple):
    """An attribute on which a cluster differs from the other nodes.

    Attributes
    ----------
    column : Column
    level : str
        How the members differ: ``high``, ``low``, ``late`` or ``early`` for a number, ``not`` for
        a word that they lack, and empty for one that they have.
    fits : float
        The share of the members of which that is true. For a number, it is the share that lie
        beyond the median of the other nodes.
    detail : str
        How large the difference is, in words.
    """

    column: Column
    level: str
    fits: float
    detail: str


class _Means(NamedTuple):
    """Each feature's mean, or share of nodes, with a row for each cluster."""

    inside: NDArray[np.float64]
    outside: NDArray[np.float64]


class AttributeFinder:
    """Compares groups of a dataset's nodes by their features.

    Attributes
    ----------
    stop_words : set of str
        The words of the dataset's languages that are never reported.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._features = dataset.graph.features
        self._columns = dataset.graph.columns
        self._units = feature_units(dataset)
        self.stop_words: set[str] = set()
        if self._features is None:
            return
        sample = self._features[evenly_spaced(np.arange(dataset.n_wanted), NODES_FOR_KINDS)]
        is_measurement = np.array([unit.is_measurement for unit in self._units])
        self._is_word = word_columns(sample) & ~is_measurement
        self._is_text = np.array([column.kind == "text" for column in self._columns])
        self._is_reported = np.array([unit.is_readable for unit in self._units])
        self._zero_is_missing = np.array([unit.zero_is_missing for unit in self._units])
        if self._is_text.any():
            self._leave_out_stop_words((sample != 0).sum(axis=0))

    def distinguishing(
        self, nodes: Labels, groups: Labels, n_groups: int
    ) -> list[list[DistinguishingAttribute]]:
        """Find where each group differs most from the rest of `nodes`, and by more than chance.

        Parameters
        ----------
        nodes : ndarray
            The nodes to compare, in ascending order.
        groups : ndarray
            For each of them, its group below `n_groups`, or -1 if it is only among the rest.
        n_groups : int

        Returns
        -------
        list of lists
            For each group, up to `MAX_ATTRIBUTES` attributes, the most distinctive first.
        """
        if self._features is None:
            return [[] for _ in range(n_groups)]
        has_every_node = len(nodes) == self._features.shape[0]
        features = self._features if has_every_node else self._features[nodes]
        membership = membership_matrix(groups, n_groups)
        strength, means = self._strengths(features, membership)

        by_group = []
        for group, strengths in enumerate(strength):
            strongest = np.argsort(-strengths, kind="stable")[:MAX_ATTRIBUTES]
            strongest = strongest[strengths[strongest] > 0]
            numbers = strongest[~self._is_word[strongest]]
            sides = _shares_beyond_median(features, numbers, groups == group)
            attributes = []
            for feature in strongest:
                inside, outside = means.inside[group, feature], means.outside[group, feature]
                if self._is_word[feature]:
                    attributes.append(_describe_word(self._columns[feature], inside, outside))
                else:
                    attributes.append(self._describe_number(feature, inside, outside, sides))
            by_group.append(attributes)
        return by_group

    def _leave_out_stop_words(self, n_nodes_with_feature: NDArray[Any]) -> None:
        words = {int(at): word_of(self._columns[at]) for at in np.flatnonzero(self._is_text)}
        frequencies = {word: float(n_nodes_with_feature[at]) for at, word in words.items()}
        self.stop_words = find_stop_words(frequencies)
        for feature, word in words.items():
            # The weight of a word that most texts have is still no measurement.
            self._is_word[feature] = True
            self._is_reported[feature] = word not in self.stop_words

    def _strengths(
        self, features: Matrix, membership: sp.csr_array
    ) -> tuple[NDArray[np.float64], _Means]:
        """Rate how far each feature sets each group apart. It is 0 for one not worth showing."""
        is_word = self._is_word
        n_nodes = features.shape[0]
        sums_inside, totals, deviation = _column_sums(features, is_word, membership)

        # Sizes have one row for each group. The rest also have one column for each feature.
        sizes = np.diff(membership.indptr)[:, None].astype(np.float64)
        sizes_outside = np.maximum(n_nodes - sizes, 1)
        mean_inside = sums_inside / sizes
        mean_outside = (totals - sums_inside) / sizes_outside
        difference = mean_inside - mean_outside
        effect = difference / np.where(deviation > MIN_STANDARD_DEVIATION, deviation, np.inf)

        # The largest of m standard normal values is about √(2 ln m). An effect has to pass that by
        # one more standard error.
        standard_error = np.sqrt(n_nodes / sizes / sizes_outside)
        chance_level = (1 + np.sqrt(2 * np.log(effect.size + 1))) * standard_error
        is_significant = abs(effect) > np.maximum(chance_level, MIN_EFFECT_SIZE)
        several_have_word = (effect > 0) & (sums_inside > 1)
        is_filler = (mean_inside < MIN_WORD_RATIO * mean_outside) & (
            difference < MIN_WORD_DIFFERENCE
        )
        several_have_word &= ~(self._is_text & is_filler)
        lacks_common_word = (effect < 0) & (mean_outside > COMMON_WORD_SHARE)
        is_worth_showing = is_significant & (~is_word | several_have_word | lacks_common_word)
        is_worth_showing &= self._is_reported & (sizes < n_nodes)

        # Attributes are ranked by their squared effect. A rare word has a small deviation, and so
        # a large effect even if few members have it. For words, one of the two factors therefore
        # uses the largest deviation that a word can have, which is 1/2.
        strength = np.where(is_word, 2 * difference * effect, np.square(effect))

        # The means that are shown leave out the empty cells, which add nothing to the sums.
        gapped = np.flatnonzero(self._zero_is_missing)
        if len(gapped) > 0:
            is_filled = sp.csr_array(features[:, gapped] != 0, dtype=np.float32)
            filled_inside = (membership @ is_filled).toarray()
            filled_outside = is_filled.sum(axis=0) - filled_inside
            mean_inside[:, gapped] *= sizes / np.maximum(filled_inside, 1)
            mean_outside[:, gapped] *= sizes_outside / np.maximum(filled_outside, 1)
            is_worth_showing[:, gapped] &= (filled_inside > 0) & (filled_outside > 0)
        return np.where(is_worth_showing, strength, 0), _Means(mean_inside, mean_outside)

    def _describe_number(
        self, feature: int, inside: float, outside: float, sides: dict[int, tuple[float, float]]
    ) -> DistinguishingAttribute:
        unit = self._units[feature]
        share_below, share_above = sides[feature]
        if inside > outside:
            level, fits = ("late" if unit.is_date else "high"), share_above
        else:
            level, fits = ("early" if unit.is_date else "low"), share_below
        own, others = unit.compare(float(inside), float(outside))
        detail = f"{own} on average, against {others} for the rest"
        return DistinguishingAttribute(self._columns[feature], level, fits, detail)


def word_of(column: Column) -> str:
    """Return the word that a feature of a text stands for."""
    return column.name.removeprefix(f"{column.source}:")


def _column_sums(
    features: Matrix, is_word: NDArray[np.bool_], membership: sp.csr_array
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Return each column's sums by group, its total and its deviation. A word counts once."""
    n_nodes, n_features = features.shape
    if isinstance(features, sp.csr_array):
        data = np.where(is_word[features.indices], 1, features.data.astype(np.float64))
        values = sp.csr_array((data, features.indices, features.indptr), shape=features.shape)
        totals = np.bincount(features.indices, data, minlength=n_features)
        squares = np.bincount(features.indices, np.square(data), minlength=n_features)
        variance = squares / n_nodes - np.square(totals / n_nodes)
        return (membership @ values).toarray(), totals, np.sqrt(np.maximum(variance, 0))

    # Centring keeps a large mean from swamping the variance in float32.
    centre = np.where(is_word, 0, column_sums(features) / n_nodes).astype(np.float32)
    sums_inside = np.zeros((membership.shape[0], n_features))
    totals, squares = np.zeros((2, n_features))
    by_node = membership.T.tocsr()
    for rows in row_bands(n_nodes, n_features):
        values = features[rows] - centre
        values[:, is_word] = values[:, is_word] != 0
        sums_inside += by_node[rows].T @ values
        totals += column_sums(values)
        squares += np.einsum("ij,ij->j", values, values, dtype=np.float64)
    variance = squares / n_nodes - np.square(totals / n_nodes)
    shift = centre.astype(np.float64)
    sums_inside += np.diff(membership.indptr)[:, None] * shift
    return sums_inside, totals + n_nodes * shift, np.sqrt(np.maximum(variance, 0))


def _shares_beyond_median(
    features: Matrix, columns: Labels, is_member: NDArray[np.bool_]
) -> dict[int, tuple[float, float]]:
    """By column, return the shares of the members below and above the others' median."""
    if len(columns) == 0:
        return {}

    def values_of(is_chosen: NDArray[np.bool_]) -> NDArray[Any]:
        values = features[evenly_spaced(np.flatnonzero(is_chosen), NODES_FOR_SHARE)][:, columns]
        return np.asarray(values.toarray() if isinstance(values, sp.csr_array) else values)

    members = values_of(is_member)
    median = np.median(values_of(~is_member), axis=0)
    shares = zip((members < median).mean(axis=0), (members > median).mean(axis=0), strict=True)
    return dict(zip(columns.tolist(), shares, strict=True))


def _describe_word(column: Column, inside: float, outside: float) -> DistinguishingAttribute:
    detail = f"{percent(inside)} of members, against {percent(outside)} of the rest"
    if inside > outside:
        return DistinguishingAttribute(column, "", inside, detail)
    return DistinguishingAttribute(column, "not", 1 - inside, detail)
