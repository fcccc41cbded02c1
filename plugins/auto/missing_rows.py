"""Placing the nodes that have edges, but no row in the table of features."""

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from graphclust import Graph, Matrix
from graphclust.metrics import blank_rows

# In a single column, the mean is a value like any other.
MIN_NUMERIC_COLUMNS = 2


def with_missing_rows_placed(graph: Graph, memberships: Matrix) -> Matrix:
    """Return the memberships, with each node that has no row placed by its edges alone.

    Its numbers are each column's mean, which is far from every cluster. A model of the features
    fits best if it puts all such nodes into one cluster, whatever their edges say.
    """
    if not isinstance(memberships, np.ndarray):
        return memberships
    nodes = _linked_nodes_without_row(graph)
    if len(nodes) == 0:
        return memberships

    # This is a block model, so it also serves links that cross clusters.
    labels = memberships.argmax(axis=1)
    members = sp.csr_array(
        (np.ones(len(labels)), (np.arange(len(labels)), labels)), shape=memberships.shape
    )
    neighbours = (graph.adjacency != 0) @ members
    links = (members.T @ neighbours).toarray() + 1
    log_mixing = np.log(links / links.sum(axis=1, keepdims=True))
    log_odds = neighbours[nodes] @ log_mixing.T + np.log(members.sum(axis=0) + 1)

    placed = memberships.copy()
    placed[nodes] = softmax(log_odds, axis=1)
    keeps_every_cluster = len(np.unique(placed.argmax(axis=1))) == len(np.unique(labels))
    return placed if keeps_every_cluster else memberships


def _linked_nodes_without_row(graph: Graph) -> np.ndarray:
    """Return the linked nodes whose features are all 0, if that is the mean of some columns."""
    if graph.features is None:
        return np.zeros(0, dtype=np.int64)
    nodes = np.flatnonzero(blank_rows(graph.features) & (np.diff(graph.adjacency.indptr) > 0))
    if len(nodes) == 0:
        return nodes
    lowest = sp.coo_array(graph.features.min(axis=0)).toarray()
    return nodes if np.count_nonzero(lowest < 0) >= MIN_NUMERIC_COLUMNS else nodes[:0]
