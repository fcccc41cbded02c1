"""How typical each node is of its cluster, and whether it is a bridge or an outlier."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Graph, Labels, Matrix
from graphclust.report.groups import membership_matrix, weights_by_group
from graphclust.system.bands import row_bands

type Values = NDArray[np.float64]

# A bridge has at least this share of its edge weight in its own cluster, and as much in one other.
# It is a judgement, which lets one edge in three count.
BRIDGE_SHARE = 0.3
# An outlier's features fit its cluster worse than its members' do by this many standard
# deviations, which is the usual rule of thumb.
OUTLIER_DEVIATIONS = 3
# Having no edge inside is odd only where a cluster keeps most of its edge weight inside.
MIN_SHARE_INSIDE = 0.5
# Fits that vary less than this, relative to their size, differ only by rounding in float32.
MIN_RELATIVE_DEVIATION = 1e-5
# The clusters' mean features are held dense, which is faster, up to this many values.
MAX_DENSE_CENTRES = 2**24


class NodeRoles(NamedTuple):
    """The role of each node that results cover.

    Attributes
    ----------
    typicality : ndarray
        The share of its cluster's members that are no more typical than it. It is 0 for noise.
    bridges_to : ndarray
        The other cluster that it is a bridge to, or -1.
    is_outlier : ndarray
    """

    typicality: Values
    bridges_to: Labels
    is_outlier: NDArray[np.bool_]


def find_roles(graph: Graph, labels: Labels, n_wanted: int) -> NodeRoles:
    """Return the roles of the first `n_wanted` nodes, given the cluster of every node."""
    # Numbers kept from a previous run may have wide gaps, so the clusters are numbered afresh.
    numbers, all_groups = np.unique(labels, return_inverse=True)
    groups = all_groups[:n_wanted]
    is_noise = labels[:n_wanted] < 0
    is_cluster = numbers >= 0
    bands = [
        _links_of(all_groups[rows], to_groups, is_cluster)
        for rows, to_groups in weights_by_group(graph.adjacency, all_groups, len(numbers))
    ]
    degree, inside, bridged = (np.concatenate(part)[:n_wanted] for part in zip(*bands, strict=True))
    share_inside = inside / np.where(degree > 0, degree, 1)
    bridges_to = np.where((bridged >= 0) & ~is_noise, numbers[bridged], -1)

    keeps_edges_inside = _mean_of_group(inside, groups) > MIN_SHARE_INSIDE * _mean_of_group(
        degree, groups
    )
    is_outlier = is_noise | ((degree > 0) & (inside == 0) & keeps_edges_inside)
    # The logarithm keeps a hub from being typical by its degree alone.
    weights = graph.adjacency.data[: graph.adjacency.indptr[n_wanted]]
    usual_weight = float(weights.mean()) if len(weights) > 0 else 1.0
    link_fit = _standardised(share_inside * np.log1p(inside / usual_weight), groups)
    # The edges' part is bounded, since where most nodes have none, a few would outweigh all else.
    fit = np.tanh(link_fit)
    if graph.features is not None:
        feature_fit = _standardised(_feature_fit(graph.features, groups), groups)
        is_outlier |= feature_fit < -OUTLIER_DEVIATIONS
        fit += feature_fit
    # Whatever else speaks for an outlier, it ranks below every other member.
    fit[is_outlier] -= np.ptp(fit) + 1
    return NodeRoles(np.where(is_noise, 0, _rank_in_group(fit, groups)), bridges_to, is_outlier)


def _links_of(
    groups: Labels, to_groups: sp.coo_array, is_cluster: NDArray[np.bool_]
) -> tuple[Values, Values, Labels]:
    """Return each node's edge weight, the part inside its group, and any group it bridges to."""
    nodes, ends, weights = to_groups.row, to_groups.col, to_groups.data
    degree = np.bincount(nodes, weights, minlength=len(groups))
    stays = ends == groups[nodes]
    inside = np.bincount(nodes[stays], weights[stays], minlength=len(groups))

    bridges = np.flatnonzero(~stays & (weights >= BRIDGE_SHARE * degree[nodes]) & is_cluster[ends])
    bridges = bridges[inside[nodes[bridges]] / degree[nodes[bridges]] >= BRIDGE_SHARE]
    # A node may qualify for two other clusters. The one with more of its weight counts.
    strongest_weight = np.zeros(len(groups), dtype=weights.dtype)
    np.maximum.at(strongest_weight, nodes[bridges], weights[bridges])
    bridges = bridges[weights[bridges] == strongest_weight[nodes[bridges]]]
    bridged = np.full(len(groups), -1)
    bridged[nodes[bridges]] = ends[bridges]
    return degree, inside, bridged


def _feature_fit(features: Matrix, groups: Labels) -> Values:
    """Return how near the features of each of the first nodes are to the mean of its group.

    Dense features are compared by distance. By that, an empty text would be the nearest of all, so
    sparse ones are compared by their cosine with what the group has more of than the other nodes.
    """
    n_nodes = len(groups)
    sizes = np.bincount(groups)
    membership = membership_matrix(groups, len(sizes))
    membership.resize(len(sizes), features.shape[0])
    sums = membership @ features
    overall_mean = sums.sum(axis=0) / n_nodes
    centres = sp.diags_array(1 / np.maximum(sizes, 1), dtype=np.float32) @ sums
    if sp.issparse(centres) and np.prod(centres.shape) <= MAX_DENSE_CENTRES:
        centres = centres.toarray()

    fit = np.empty(n_nodes)
    # The size of a sparse matrix counts only its stored values.
    for block in row_bands(n_nodes, width=features.size // features.shape[0]):
        if isinstance(features, sp.csr_array):
            fit[block] = _projections(features[block], centres, overall_mean, groups[block])
        else:
            fit[block] = -np.linalg.norm(features[block] - centres[groups[block]], axis=1)
    if isinstance(features, sp.csr_array):
        # A text of one common word has a high cosine, and says next to nothing.
        n_words = np.diff(features.indptr)[:n_nodes]
        fit *= np.minimum(n_words / max(np.median(n_words), 1), 1)
    return fit


def _projections(rows: sp.csr_array, centres: Any, origin: NDArray[Any], groups: Labels) -> Values:
    """Scale each row to length 1, and multiply it with the way from `origin` to its centre."""
    if rows.nnz == 0:
        return np.zeros(len(groups))
    row_of_entry = np.repeat(np.arange(len(groups)), np.diff(rows.indptr))
    centre_entries = centres[groups[row_of_entry], rows.indices]
    if sp.issparse(centre_entries):
        centre_entries = centre_entries.toarray()
    directions = centre_entries - origin[rows.indices]
    products = np.bincount(row_of_entry, rows.data * directions, minlength=len(groups))
    lengths = np.sqrt(np.bincount(row_of_entry, np.square(rows.data), minlength=len(groups)))
    return np.asarray(products / np.where(lengths > 0, lengths, 1))


def _mean_of_group(values: NDArray[Any], groups: Labels) -> Values:
    """Return, for each node, the mean of `values` over its group."""
    return np.asarray((np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups])


def _standardised(values: Values, groups: Labels) -> Values:
    """Return each value's distance from its group's mean, in that group's standard deviations."""
    mean = _mean_of_group(values, groups)
    deviation = np.sqrt(_mean_of_group(np.square(values - mean), groups))
    varies = deviation > MIN_RELATIVE_DEVIATION * abs(mean)
    return (values - mean) / np.where(varies, deviation, np.inf)


def _rank_in_group(values: Values, groups: Labels) -> Values:
    """Return the share of each node's group whose value is at most its own."""
    # One key sorts by group and then by value, several times as fast as two keys would.
    keys = groups * (np.ptp(values) + 1) + (values - values.min())
    _, position, repeats = np.unique(keys, return_inverse=True, return_counts=True)
    sizes = np.bincount(groups)
    n_before_group = sizes.cumsum() - sizes
    return np.asarray((repeats.cumsum()[position] - n_before_group[groups]) / sizes[groups])
