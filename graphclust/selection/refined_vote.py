"""One answer from several fits of a graph: refine the best of them, and let all vote."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from graphclust.core.graph import Graph, Labels, Matrix
from graphclust.metrics.feature_savings import indicator
from graphclust.metrics.label_free import Scorer
from graphclust.selection.blending import Refiners
from graphclust.selection.communities import MAX_DENSE_CLUSTERS
from graphclust.selection.consensus import voters, votes
from graphclust.selection.effort import pool_for
from graphclust.selection.ranking import Candidate, best_first
from graphclust.selection.views import GraphEmbeddings

# This many of the best partitions are refined, besides their vote. It is a judgement.
LEADERS = 3


def refined_vote(graph: Graph, partitions: Sequence[Labels], k: int | None = None) -> Matrix:
    """Combine partitions of a graph without labels, giving more say to those that score well.

    Parameters
    ----------
    graph : Graph
    partitions : sequence of ndarray
        Each has a cluster for each node, or -1 for noise.
    k : int, optional
        The number of clusters that was asked for. By default it is that of the best partition.

    Returns
    -------
    ndarray or scipy.sparse.csr_array of shape (n_nodes, n_clusters)
        Each node's share of the vote. The row of a node that most voters call noise is zero. With
        noise or with very many clusters, the vote is not refined, and the result is sparse.

    Examples
    --------
    >>> from graphclust import generate
    >>> data = generate(60, 3)
    >>> refined_vote(data.graph, [data.labels, np.arange(60) % 3]).shape
    (60, 3)
    """
    scorer = Scorer(graph)
    ranked = best_first(
        Candidate.scored(str(index), labels, scorer, k) for index, labels in enumerate(partitions)
    )
    reference = ranked[0].labels
    k = max(k or 1, int(reference.max()) + 1)
    if reference.min() < 0 or k > MAX_DENSE_CLUSTERS:
        return _sparse_vote(ranked, k)

    ranked = [_with_at_most(k, candidate, reference) for candidate in ranked]
    with pool_for(graph) as pool:
        refiners = Refiners(pool.submit(GraphEmbeddings, graph, 0, k).result(), scorer, k, pool)
        vote = refiners.scored("the vote", votes(ranked, k).argmax(axis=1))
        refined = refiners.refine([*ranked[:LEADERS], vote])
        # A refinement may score well by emptying a cluster that the method was asked to find.
        complete = [candidate for candidate in refined if candidate.clusters >= ranked[0].clusters]
        return np.asarray(refiners.consensus(best_first([*ranked, *complete])), dtype=np.float32)


def _with_at_most(k: int, candidate: Candidate, reference: Labels) -> Candidate:
    """Restate a partition that has noise or over `k` clusters in the clusters of `reference`."""
    labels = candidate.labels
    if labels.min() >= 0 and labels.max() < k:
        return candidate
    aligned = _aligned(labels, reference)
    return replace(candidate, labels=np.where(aligned >= 0, aligned, reference))


def _sparse_vote(ranked: Sequence[Candidate], k: int) -> sp.csr_array:
    """Return the weighted vote in the best candidate's clusters, in memory that k does not set."""
    reference = ranked[0].labels
    # The first column is for noise.
    shares = sp.csr_array((len(reference), k + 1), dtype=np.float32)
    for candidate, weight in voters(ranked):
        ballots = indicator(_aligned(candidate.labels, reference) + 1)
        ballots.resize(shares.shape)
        shares += np.float32(weight) * ballots
    is_placed = shares.argmax(axis=1) > 0
    return sp.csr_array(shares[:, 1:] * is_placed[:, None])


def _aligned(labels: Labels, reference: Labels) -> Labels:
    """Give each cluster the label that most of its nodes have in `reference`. Noise stays noise."""
    shared = indicator(labels + 1).T @ indicator(reference + 1)
    counterparts = np.asarray(shared.argmax(axis=1), dtype=np.int64) - 1
    return np.where(labels >= 0, counterparts[labels + 1], -1)
