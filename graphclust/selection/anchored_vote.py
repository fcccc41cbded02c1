"""A vote of many methods, which may correct a trusted method but hardly lower its score.

Most methods are worse than the best ensemble on any one graph, so a plain vote of them all is worse
too. Yet where they agree against it, they are often right. So their vote is tried at falling
strengths, and the first that scores about as well as the trusted method's own fits is taken.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphclust.core.graph import Graph, Labels, Matrix
from graphclust.metrics.evidence import NodeClusterMatrix, one_hot
from graphclust.metrics.label_free import Scorer
from graphclust.selection.blending import Refiners
from graphclust.selection.communities import MAX_DENSE_CLUSTERS
from graphclust.selection.consensus import in_clusters_of
from graphclust.selection.ranking import Candidate, best_first
from graphclust.selection.refined_vote import refined_vote
from graphclust.selection.threads import single_threaded_pool
from graphclust.selection.views import GraphEmbeddings


class Blend(NamedTuple):
    """The anchors' share of a vote, and the share that its own refinement then has beside it."""

    anchor_share: float
    refined_share: float


# All of these were chosen with the graphs of docs/results.md in view.
# The blends to try, from the boldest on.
BLENDS = (Blend(0.25, 0.6), Blend(0.3, 0.35), Blend(0.45, 0.35))
# A blend is refined this many times, each time from the clusters of the last.
ROUNDS = 3
# A blend may fall short of the anchors' mean merit by this share of it.
MAX_SCORE_LOSS = 0.02
# A voter's weight falls by a factor of e for each such share that its merit is below the anchors'.
TOLERANCE = 0.25
# A partition with less than this share of the anchors' merit has no vote.
MIN_MERIT_SHARE = 0.5


def anchored_vote(graph: Graph, anchors: Sequence[Labels], others: Sequence[Labels]) -> Matrix:
    """Combine some fits of a trusted method with partitions from other methods, without labels.

    Parameters
    ----------
    graph : Graph
    anchors : sequence of ndarray
        The trusted method's partitions, on one or more seeds.
    others : sequence of ndarray
        One or two from each other method. Those with noise, with more clusters than the anchors,
        or with under half of their merit, have no vote.

    Returns
    -------
    ndarray or scipy.sparse.csr_array of shape (n_nodes, n_clusters)
        Each node's share of the vote. If the anchors have noise or very many clusters, this is
        their own `refined_vote`.

    Examples
    --------
    >>> from graphclust import generate
    >>> data = generate(60, 3)
    >>> anchored_vote(data.graph, [data.labels], [np.arange(60) % 3]).shape
    (60, 3)
    """
    k = max(int(labels.max()) for labels in anchors) + 1
    if k > MAX_DENSE_CLUSTERS or min(labels.min() for labels in anchors) < 0:
        return refined_vote(graph, anchors)

    scorer = Scorer(graph)
    trusted = best_first(Candidate.scored("anchor", labels, scorer, k) for labels in anchors)
    reference = trusted[0]
    merit = float(np.mean([anchor.merit for anchor in trusted]))
    ballots = [one_hot(in_clusters_of(reference.labels, one.labels, k), k) for one in trusted]
    anchors_vote: NodeClusterMatrix = np.mean(ballots, axis=0)

    comparable = [labels for labels in others if labels.min() >= 0 and labels.max() < k]
    candidates = [Candidate.scored("other", labels, scorer, k) for labels in comparable]
    voters = [
        replace(candidate, labels=in_clusters_of(reference.labels, candidate.labels, k))
        for candidate in candidates
        if candidate.merit > MIN_MERIT_SHARE * merit > 0
    ]
    if not voters:
        return anchors_vote

    with single_threaded_pool() as pool:
        refiners = Refiners(pool.submit(GraphEmbeddings, graph, 0, k).result(), scorer, k, pool)
        others_vote = _weighted_vote(voters, merit, refiners)
        for blend in BLENDS:
            vote = blend.anchor_share * anchors_vote + (1 - blend.anchor_share) * others_vote
            shares = vote
            for _ in range(ROUNDS):
                refined = _refined(shares.argmax(axis=1), refiners)
                shares = (1 - blend.refined_share) * vote + blend.refined_share * refined
            outcome = refiners.scored("vote", shares.argmax(axis=1))
            scores_well = outcome.merit >= (1 - MAX_SCORE_LOSS) * merit
            if scores_well and outcome.clusters >= reference.clusters:
                return np.asarray(shares, dtype=np.float32)
    return anchors_vote


def _weighted_vote(
    voters: Sequence[Candidate], anchors_merit: float, refiners: Refiners
) -> NodeClusterMatrix:
    """Return the voters' mean memberships, after each one's clusters have been refined."""
    shortfalls = np.array([max(0, 1 - voter.merit / anchors_merit) for voter in voters])
    weights = np.exp(-shortfalls / TOLERANCE)
    total = np.zeros((len(voters[0].labels), refiners.k), dtype=np.float32)
    for voter, weight in zip(voters, weights / weights.sum(), strict=True):
        total += weight * _refined(voter.labels, refiners)
    return total


def _refined(labels: Labels, refiners: Refiners) -> NodeClusterMatrix:
    return np.asarray(np.mean(refiners.opinions(labels), axis=0))
