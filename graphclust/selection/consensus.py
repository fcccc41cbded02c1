"""Combining several good partitions by a weighted vote."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from graphclust.core.graph import Labels
from graphclust.metrics.evidence import NodeClusterMatrix
from graphclust.selection.ranking import Candidate, overlap

# A candidate's weight falls by a factor of e for each such share that its merit is below the best.
# It was chosen with the graphs of docs/results.md in view.
TOLERANCE = 0.1
# Further or lighter voters would cost time, and hardly change the vote.
MAX_VOTERS = 24
MIN_WEIGHT = 0.01


def voters(ranked: Sequence[Candidate]) -> list[tuple[Candidate, float]]:
    """Pair the candidates that are close enough to the best with weights that sum to 1."""
    best_merit = ranked[0].merit
    weighted = []
    for candidate in ranked[:MAX_VOTERS]:
        weight = np.exp((candidate.merit - best_merit) / (best_merit or 1) / TOLERANCE)
        if weight > MIN_WEIGHT:
            weighted.append((candidate, weight))
    total = sum(weight for _, weight in weighted)
    return [(candidate, weight / total) for candidate, weight in weighted]


def votes(ranked: Sequence[Candidate], k: int) -> NodeClusterMatrix:
    """Let the best candidates vote on each node's cluster.

    Parameters
    ----------
    ranked : sequence of Candidate
        Best first, as `rank` returns them, with labels from 0 to k − 1.
    k : int

    Returns
    -------
    ndarray of shape (n_nodes, k)
        Each node's share of the vote for each of the best candidate's clusters.
    """
    reference = ranked[0].labels
    nodes = np.arange(len(reference))
    shares = np.zeros((len(reference), k), dtype=np.float32)
    for candidate, weight in voters(ranked):
        shares[nodes, in_clusters_of(reference, candidate.labels, k)] += weight
    return shares


def in_clusters_of(reference: Labels, labels: Labels, k: int) -> Labels:
    """Renumber the k clusters of `labels`, so that as many nodes as can agree with `reference`."""
    _, matching_cluster = linear_sum_assignment(overlap(labels, reference, (k, k)), maximize=True)
    return np.asarray(matching_cluster[labels])
