"""Sorting a graph's features into words and numbers, and putting the numbers on one scale."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from graphclust.core.graph import Matrix, dense
from graphclust.core.words import word_columns
from graphclust.system.bands import column_sums, row_bands

type Numbers = NDArray[np.floating[Any]]

# A column has heavy tails if its kurtosis exceeds this, which is twice a normal distribution's.
HEAVY_TAIL_KURTOSIS = 6
# A group in a column's tail has at least this many values, and lies this many standard deviations
# from the rest. A smooth heavy tail meets both conditions in very few samples.
MIN_SEPARATE_VALUES = 10
MIN_GAP = 0.5
# With more word columns than this, a zero is a word that was not used, and says little.
MAX_ANSWER_COLUMNS = 32
# A column with this few distinct values is taken to be rounded. Unless it is spread over its
# rounding interval, a cluster for each value would have no variance, and seem a perfect fit.
MAX_ROUNDED_VALUES = 32
# The principal components that are kept. The most bounds the cost, and the other two stop a small
# graph from having more components than its nodes can estimate. All three are judgements.
MAX_COMPONENTS = 128
MIN_COMPONENTS = 8
NODES_PER_COMPONENT = 5
# Below this variance, a component of standardised columns is only rounding or a repeated column.
MIN_COMPONENT_VARIANCE = 1e-2


class SplitFeatures(NamedTuple):
    """A graph's features by kind. Each part has a row for each node, and may have no columns."""

    words: Matrix
    numbers: Numbers


def split_features(features: Matrix) -> SplitFeatures:
    """Return the words, and the other columns standardised and without heavy tails."""
    words, numbers = separate_words(features)
    return SplitFeatures(_with_negations(words), gaussianised(numbers, keep_gaps=True))


def separate_words(features: Matrix) -> SplitFeatures:
    """Return the words as they are, and the other columns standardised."""
    is_word = word_columns(features)
    # Selecting columns copies them, which a large matrix of one kind is spared.
    words = features if is_word.all() else features[:, is_word]
    numbers = features[:, ~is_word] if is_word.any() else features
    return SplitFeatures(words, standardised(dense(numbers)))


def gaussianised(numbers: Numbers, keep_gaps: bool) -> Numbers:
    """Replace each standardised column that has heavy tails by the normal scores of its ranks.

    A few extreme values then cannot decide the clusters. With `keep_gaps`, a column stays as it is
    if its tail is a separate group of nodes, since ranks would close the gap. It works in place.
    """
    to_rank = heavy_tailed_columns(numbers, keep_gaps)
    if not to_rank:
        return numbers
    # This is slow to import, and most runs do without it.
    from scipy.stats import rankdata

    ranks = rankdata(numbers[:, to_rank], axis=0)
    numbers[:, to_rank] = standardised(ndtri(ranks / (len(ranks) + 1)))
    return numbers


def heavy_tailed_columns(numbers: Numbers, keep_gaps: bool) -> list[int]:
    """List the standardised columns that `gaussianised` replaces."""
    fourth_powers = np.einsum("ij,ij,ij,ij->j", numbers, numbers, numbers, numbers)
    heavy = np.flatnonzero(fourth_powers > HEAVY_TAIL_KURTOSIS * len(numbers)).tolist()
    return [
        column for column in heavy if not (keep_gaps and _has_separate_group(numbers[:, column]))
    ]


def _has_separate_group(column: Numbers) -> bool:
    """Find a gap that is wider than the range of the next values beyond it, away from the median.

    A smooth tail has none, since its values lie ever further apart.
    """
    values = np.unique(column)
    median = np.median(column)
    for tail in (values[values >= median], -values[values <= median][::-1]):
        gaps = np.diff(tail)[: 1 - MIN_SEPARATE_VALUES]
        ranges_beyond = tail[MIN_SEPARATE_VALUES:] - tail[1 : 1 - MIN_SEPARATE_VALUES]
        if ((gaps > ranges_beyond) & (gaps > MIN_GAP)).any():
            return True
    return False


def _with_negations(words: Matrix) -> Matrix:
    """In a table of a few yes-or-no columns, add a column for each "no", which is an answer too."""
    if not 0 < words.shape[1] <= MAX_ANSWER_COLUMNS:
        return words
    words = dense(words)
    present = words != 0
    # Adjacent columns that exclude each other are one category, whose values are all there already.
    overlaps_next = (present[:, :-1] & present[:, 1:]).any(axis=0)
    is_question = np.append(overlaps_next, True) & np.append(True, overlaps_next)
    return np.hstack([words, ~present[:, is_question]], dtype=np.float32)


def standardised(columns: Numbers) -> Numbers:
    """Scale each column to mean 0 and variance 1, summing in float64 without a float64 copy."""
    mean = columns.mean(axis=0, dtype=np.float64).astype(columns.dtype)
    result = np.asarray(columns - mean, dtype=np.float32)
    # Rounding a large mean to float32 leaves a remainder, which this second pass removes.
    result -= result.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviation = np.sqrt(np.einsum("ij,ij->j", result, result, dtype=np.float64) / len(result))
    result /= np.where(deviation > 0, deviation, 1).astype(np.float32)
    return result


def rounding_steps(numbers: Numbers) -> Numbers:
    """Return the smallest step between the values of each column that has few, and 0 for others."""
    steps = np.zeros(numbers.shape[1])
    for index, column in enumerate(numbers.T):
        # A few rows show at once that most columns have too many values.
        if len(np.unique(column[: 4 * MAX_ROUNDED_VALUES])) > MAX_ROUNDED_VALUES:
            continue
        values = np.unique(column)
        if 1 < len(values) <= min(MAX_ROUNDED_VALUES, len(column) // 2):
            steps[index] = np.diff(values).min()
    return steps


def unrounded(numbers: Numbers, steps: Numbers) -> Numbers:
    """Add uniform noise to each column, as wide as its entry of `rounding_steps`."""
    if not steps.any():
        return numbers
    noise = np.random.default_rng(0).random(numbers.shape, dtype=np.float32) - 0.5
    return np.asarray(numbers + noise * steps.astype(np.float32))


def decorrelated(numbers: Numbers) -> Numbers:
    """Return the leading principal components at unit variance, so that no fact counts twice."""
    if not numbers.any():
        return numbers[:, :0]
    estimable = max(MIN_COMPONENTS, len(numbers) // NODES_PER_COMPONENT)
    n_components = min(MAX_COMPONENTS, estimable, *numbers.shape)
    if n_components == numbers.shape[1]:
        variances, directions = np.linalg.eigh(_covariance(numbers))
        variances = variances[::-1]
        components = numbers @ directions[:, ::-1].astype(numbers.dtype)
    else:
        # This is slow to import, and most runs do without it.
        from sklearn.decomposition import PCA

        pca = PCA(n_components, random_state=0)
        components = pca.fit_transform(numbers)
        variances = pca.explained_variance_
    n_kept = np.count_nonzero(variances > MIN_COMPONENT_VARIANCE)
    return standardised(components[:, :n_kept])


def _covariance(numbers: Numbers) -> Numbers:
    """Return the covariance of the columns in float64, without a float64 copy of them all."""
    n_rows, width = numbers.shape
    mean = column_sums(numbers) / n_rows
    scatter = np.zeros((width, width))
    for rows in row_bands(n_rows, width):
        centred = numbers[rows] - mean
        scatter += centred.T @ centred
    return scatter / max(1, n_rows - 1)
