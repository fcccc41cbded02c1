"""How much a partition shortens the description of a graph."""

import numpy as np
from scipy.special import entr

from graphclust.graph import Labels
from graphclust.metrics.evidence import edge_evidence, one_hot
from graphclust.propagation import spread
from graphclust.selection.views import Views


def saving(views: Views, labels: Labels) -> float:
    """Nats per node that the clusters save on the edges and features, less their own cost.

    The edges follow a degree-corrected block model. Its table is charged half of Peixoto's (2013)
    price, because most of it is alike where clusters are communities.
    """
    members = one_hot(labels)
    n_nodes, k = members.shape
    total = -entropy(labels) * n_nodes
    if edges := views.adjacency.sum(dtype=np.float64) / 2:
        mixing = (members.T @ spread(views.adjacency, members)).astype(np.float64)
        mixing /= mixing.sum()
        total += edges * (2 * entr(mixing.sum(axis=0)).sum() - entr(mixing).sum())
        cells = k * (k + 1) / 2 / edges
        total -= edges * (entr(cells) - entr(1 + cells)) / 2
    if views.model is not None:
        total += (views.model.evidence(members) * members).sum(dtype=np.float64)
        total -= views.model.unclustered
    return float(total / n_nodes)


def entropy(labels: Labels) -> float:
    return float(entr(np.bincount(labels) / len(labels)).sum())


def without_one(views: Views, labels: Labels) -> Labels:
    """Join the two clusters whose nodes lose the least likelihood by it."""
    members = one_hot(labels)
    evidence = edge_evidence(members, spread(views.adjacency, members))
    if views.model is not None:
        evidence += views.model.evidence(members)
    weights = 1 / members.sum(axis=0)
    fits = members.T @ evidence * weights[:, None]
    divergences = fits.diagonal()[:, None] - fits
    costs = (divergences + divergences.T) / np.add.outer(weights, weights)
    np.fill_diagonal(costs, np.inf)
    stays, goes = np.unravel_index(costs.argmin(), costs.shape)
    return gapless(np.where(labels == goes, stays, labels))


def gapless(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]
