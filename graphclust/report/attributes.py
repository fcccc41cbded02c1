"""The attributes that distinguish each cluster from the rest, and a name made from them.

A feature column is treated in one of two ways. A *word* column, such as a count of one word or a
one-hot category, is compared by the share of nodes that have it. Any other is compared by its mean.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Column, Graph, Matrix
from graphclust.core.words import word_columns

# Judgements of what a reader takes in at a glance.
ATTRIBUTES_PER_CLUSTER = 6
ATTRIBUTES_IN_NAME = 3
MAX_LABEL_LENGTH = 30
# In standard deviations, and a judgement. On a large graph, far smaller differences are beyond
# chance, but they are of no interest.
MIN_EFFECT_SIZE = 0.15
# Lacking a word says little unless most other nodes have it. This share is a judgement.
COMMON_WORD_SHARE = 0.6
# A column that varies less than this is constant but for rounding.
MIN_STANDARD_DEVIATION = 1e-12


class DistinguishingAttribute(NamedTuple):
    """An attribute on which a cluster differs from the other nodes.

    Attributes
    ----------
    column : str
        The name of the feature column.
    label : str
        A few words for the cluster's name, such as ``"high salary"``.
    detail : str
        How large the difference is, in words.
    """

    column: str
    label: str
    detail: str


def distinguishing_attributes(
    graph: Graph, membership: sp.csr_array
) -> list[list[DistinguishingAttribute]]:
    """Find where each cluster differs most from the other nodes, and by more than chance.

    Parameters
    ----------
    graph : Graph
    membership : scipy.sparse.csr_array of shape (n_clusters, n_nodes)
        1 where the node is in the cluster.

    Returns
    -------
    list of lists
        For each cluster, up to `ATTRIBUTES_PER_CLUSTER` attributes, the most distinctive first.
    """
    if graph.features is None:
        return [[] for _ in range(membership.shape[0])]
    n_nodes = graph.n_nodes
    is_word = word_columns(graph.features)
    sums_inside, totals, sums_of_squares = _column_sums(graph.features, is_word, membership)

    # Sizes have one row for each cluster. The rest also have one column for each feature.
    sizes = membership.sum(axis=1)[:, None]
    sizes_outside = np.maximum(n_nodes - sizes, 1)
    mean_inside = sums_inside / sizes
    mean_outside = (totals - sums_inside) / sizes_outside
    difference = mean_inside - mean_outside
    deviation = np.sqrt(np.maximum(sums_of_squares / n_nodes - np.square(totals / n_nodes), 0))
    effect = difference / np.where(deviation > MIN_STANDARD_DEVIATION, deviation, np.inf)

    # The largest of m standard normal values is about √(2 ln m). An effect has to pass that by one
    # more standard error.
    standard_error = np.sqrt(n_nodes / sizes / sizes_outside)
    chance_level = (1 + np.sqrt(2 * np.log(effect.size + 1))) * standard_error
    is_significant = (abs(effect) > np.maximum(chance_level, MIN_EFFECT_SIZE)) & (sizes < n_nodes)
    several_have_word = (effect > 0) & (sums_inside > 1)
    lacks_common_word = (effect < 0) & (mean_outside > COMMON_WORD_SHARE)
    is_worth_showing = is_significant & (~is_word | several_have_word | lacks_common_word)

    # Attributes are ranked by their squared effect. A rare word has a small deviation, and so a
    # large effect even if few members have it. For words, one of the two factors therefore uses
    # the largest deviation that a word can have, which is 1/2.
    strength = np.where(is_word, 2 * difference * effect, np.square(effect))
    strength = np.where(is_worth_showing, strength, 0)

    def describe(cluster: int, feature: int) -> DistinguishingAttribute:
        column = graph.columns[feature]
        if is_word[feature]:
            return _describe_word(
                column, mean_inside[cluster, feature], mean_outside[cluster, feature]
            )
        return _describe_number(column, effect[cluster, feature])

    by_cluster = []
    for cluster, strengths in enumerate(strength):
        strongest = np.argsort(-strengths, kind="stable")[:ATTRIBUTES_PER_CLUSTER]
        by_cluster.append(
            [describe(cluster, feature) for feature in strongest if strengths[feature] > 0]
        )
    return by_cluster


def cluster_name(attributes: list[DistinguishingAttribute]) -> str:
    """Join the labels of a cluster's first few attributes. With none, the name is empty."""
    return ", ".join(attribute.label for attribute in attributes[:ATTRIBUTES_IN_NAME])


def _column_sums(
    features: Matrix, is_word: NDArray[np.bool_], membership: sp.csr_array
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Sum each column by cluster, over all nodes, and squared. A word counts once for a node."""
    if sp.issparse(features):
        values = sp.csr_array(features, dtype=np.float64, copy=True)
        values.data[is_word[values.indices]] = 1
        sums_inside = (membership @ values).toarray()
        sums_of_squares = values.power(2).sum(axis=0)
    else:
        # Centring keeps a large mean from swamping the variance in float32.
        values = np.where(is_word, features != 0, features - features.mean(axis=0))
        sums_inside = membership @ values
        sums_of_squares = np.square(values).sum(axis=0, dtype=np.float64)
    return sums_inside, values.sum(axis=0, dtype=np.float64), sums_of_squares


def _describe_word(
    column: Column, share_inside: float, share_outside: float
) -> DistinguishingAttribute:
    name = _short_name(column)
    label = name if share_inside > share_outside else f"not {name}"
    detail = f"{share_inside:.0%} of members, against {share_outside:.0%} of the rest"
    return DistinguishingAttribute(column.name, label, detail)


def _describe_number(column: Column, effect: float) -> DistinguishingAttribute:
    level, side = ("high", "above") if effect > 0 else ("low", "below")
    detail = f"{abs(effect):.1f} standard deviations {side} the rest"
    return DistinguishingAttribute(column.name, f"{level} {_short_name(column)}", detail)


def _short_name(column: Column) -> str:
    """Shorten a column's name. A word from a text column needs no mention of that column."""
    name = column.name
    if column.kind == "text":
        name = name.removeprefix(f"{column.source}:")
    if len(name) > MAX_LABEL_LENGTH:
        name = f"{name[: MAX_LABEL_LENGTH - 1]}…"
    return name
