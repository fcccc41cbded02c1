"""What the clusters of a node's neighbours say about its own."""

import numpy as np
import scipy.sparse as sp

from graphclust.core.graph import Labels, Matrix

# The three kinds of evidence: a cluster's share of the neighbours, their number, and a block model.
N_NEIGHBOUR_KINDS = 3
# The block model takes this share of the edges to go anywhere. It is a judgement.
RANDOM_EDGE_SHARE = 0.1


def as_memberships(labels: Labels, k: int) -> sp.csr_array:
    """Return a matrix with a 1 in each node's cluster. The row of a negative label is empty."""
    has_cluster = labels >= 0
    row_starts = np.append(0, np.cumsum(has_cluster))
    ones = np.ones(row_starts[-1], dtype=np.float32)
    return sp.csr_array((ones, labels[has_cluster], row_starts), shape=(len(labels), k))


def fit_affinity(votes: sp.csr_array, labels: Labels) -> sp.csr_array:
    """Return, at (i, j), how strongly a neighbour in cluster i speaks for cluster j.

    It is the log-likelihood of a degree-corrected block model, less a constant that leaves it 0
    between clusters that are not linked. Clusters whose members avoid each other, or are on two
    sides, are served as well as communities.

    Parameters
    ----------
    votes : scipy.sparse.csr_array of shape (n_nodes, k)
        The weight of each node's edges into each cluster.
    labels : ndarray of shape (n_nodes,)
    """
    links = sp.coo_array(votes.T @ as_memberships(labels, votes.shape[1]))
    expected = links.sum(axis=1)[links.row] * links.sum(axis=0)[links.col] / (links.sum() or 1)
    odds = (1 - RANDOM_EDGE_SHARE) / RANDOM_EDGE_SHARE
    links.data = np.log1p(odds * links.data / expected)
    return sp.csr_array(links)


def neighbour_evidence(votes: sp.csr_array, affinity: sp.csr_array) -> list[sp.csr_array]:
    """Return `N_NEIGHBOUR_KINDS` matrices of scores, each of the shape of `votes`."""
    totals = votes.sum(axis=1)
    # Less than one neighbour's worth of votes must not count for as much as a whole one.
    shares = sp.diags_array(1 / np.maximum(totals, 1)) @ votes
    damped = sp.diags_array(1 / np.sqrt(np.maximum(totals, 1))) @ votes
    return [shares, votes.log1p(), damped @ affinity]


def nearest_votes(
    features: Matrix, examples: Matrix, memberships: sp.csr_array, n_neighbours: int
) -> sp.csr_array:
    """Return each row's votes, when it is linked to the nearest of some known rows."""
    from sklearn.neighbors import NearestNeighbors

    # The index takes sparse queries only if it was built from sparse rows.
    if sp.issparse(features) != sp.issparse(examples):
        features, examples = sp.csr_array(features), sp.csr_array(examples)
    index = NearestNeighbors(n_neighbors=min(n_neighbours, examples.shape[0])).fit(examples)
    return sp.csr_array(index.kneighbors_graph(features) @ memberships)
