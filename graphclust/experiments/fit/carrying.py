"""Starting from an earlier run's clusters, so that only the nodes with a reason move.

A fresh fit moves many nodes by chance alone, as another seed would. An old node therefore keeps
its cluster, unless the fresh fit puts it in another and its own features and neighbours clearly
point there too. New nodes are placed among the old ones as `graphclust.predict` places them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.previous import Previous
from graphclust.placement import Placer
from graphclust.placement.placer import NEW

# All of these are judgements. A move needs odds of at least 99 to 1.
MIN_LOG_ODDS = float(np.log(99))
# Its log odds must also be this many times those against the worst move that the fresh fit makes.
CHANCE_MARGIN = 2
# But it never needs better odds than all but this share of the members have for their own cluster.
WEAK_MEMBER_SHARE = 0.25
MEMBERS_SAMPLED = 2_000
# One node's move can be the reason for a neighbour's.
MAX_ROUNDS = 4
# A fresh cluster is a new one if it matches no earlier one, and more than this share of it is new.
MIN_NEW_SHARE = 0.5
# The earlier clusters get a caution if they fall short of the fresh ones' score by more than this
# share of it, and by more than this amount.
MAX_SHORTFALL = 0.1
MIN_SCORE_GAP = 0.03
# They are then given up, if under this share of the nodes still look like their cluster.
MIN_AGREEMENT = 0.75


@dataclass(frozen=True)
class Carried:
    """The clusters that follow from a fresh fit and an earlier run, under that run's numbers.

    Attributes
    ----------
    labels : ndarray of shape (n_nodes,)
    numbers : ndarray
        The number that each of the fresh fit's clusters has among `labels`.
    caution : str or None
    """

    labels: Labels
    numbers: Labels
    caution: str | None = None


def carry_over(
    previous: Previous, job: Job, fitted: Labels, score: Callable[[Labels], float]
) -> Carried:
    """Combine the earlier clusters with those that were just `fitted`. `score` rates a result."""
    numbers = previous.numbers(fitted)
    # The label -1 indexes the appended entry, so noise stays noise.
    fresh = np.append(numbers, -1)[fitted]
    if job.k is not None and job.k != previous.k:
        caution = f"k was {previous.k} and is now {job.k}, so only the clusters' numbers are kept."
        return Carried(fresh, numbers, caution)

    labels = _start_from(previous.labels(len(fresh)), fresh, job)
    for _ in range(MAX_ROUNDS):
        movers = _nodes_with_reason(labels, fresh, job)
        if len(movers) == 0:
            break
        labels[movers] = fresh[movers]
    if np.array_equal(labels, fresh):
        return Carried(labels, numbers)

    kept_score, fresh_score = score(labels), score(fresh)
    if fresh_score - kept_score <= max(MAX_SHORTFALL * fresh_score, MIN_SCORE_GAP):
        return Carried(labels, numbers)
    scores = f"they score {kept_score:.3f}, and a fresh fit {fresh_score:.3f}"
    rule = Placer.fit(job.dataset.graph, labels, job.method.uses_weights).rule
    if rule is None or rule.agreement < MIN_AGREEMENT:
        caution = f"The earlier clusters no longer suit the data: {scores}. Only numbers are kept."
        return Carried(fresh, numbers, caution)
    caution = f"The earlier clusters are kept, but {scores}. For that, leave out --previous."
    return Carried(labels, numbers, caution)


def _start_from(earlier: Labels, fresh: Labels, job: Job) -> Labels:
    """Give a cluster to the nodes that had none, which are -1 in `earlier`."""
    is_new = earlier < 0
    labels = earlier.copy()
    # Of two-mode data, the earlier run has only the side that was asked for.
    other_side = slice(job.dataset.n_wanted, None)
    labels[other_side] = fresh[other_side]

    new_clusters = _clusters_of_new_nodes(earlier, fresh, job.dataset.n_wanted)
    n_clusters = len(np.unique(earlier[~is_new])) + len(new_clusters)
    if job.k is None or n_clusters <= job.k:
        joins = is_new & np.isin(fresh, new_clusters)
        labels[joins] = fresh[joins]

    to_place = (labels < 0) & (fresh >= 0)
    if not to_place.any():
        return labels
    graph = job.dataset.graph
    rows = np.where(to_place, NEW, np.arange(len(labels)))
    return Placer.fit(graph, labels, job.method.uses_weights).place(graph, rows).labels


def _clusters_of_new_nodes(earlier: Labels, fresh: Labels, n_wanted: int) -> Labels:
    """Return the fresh clusters that match no earlier one, and whose members are mostly new."""
    earlier, fresh = earlier[:n_wanted], fresh[:n_wanted]
    is_unmatched = (fresh >= 0) & ~np.isin(fresh, earlier)
    clusters, index = np.unique(fresh[is_unmatched], return_inverse=True)
    new_shares = np.bincount(index, earlier[is_unmatched] < 0) / np.bincount(index)
    return clusters[new_shares > MIN_NEW_SHARE]


def _nodes_with_reason(labels: Labels, fresh: Labels, job: Job) -> Labels:
    """Return the nodes whose own data clearly favours their `fresh` cluster over their present."""
    graph = job.dataset.graph
    disputed = np.flatnonzero(
        (labels != fresh) & (labels >= 0) & np.isin(fresh, labels[labels >= 0])
    )
    if len(disputed) == 0:
        return disputed
    placer = Placer.fit(graph, labels, job.method.uses_weights)
    odds = placer.log_odds(graph, labels, disputed, fresh[disputed])
    if (odds > 0).any():
        # Nodes that have changed teach the rule to trust no evidence, so it learns without them.
        placer = Placer.fit(graph, _without(labels, disputed[odds > 0]), job.method.uses_weights)
        odds = np.where(odds > 0, placer.log_odds(graph, labels, disputed, fresh[disputed]), odds)

    # The fresh fit's worst mistakes show how far two fits differ without a reason.
    by_chance = min(CHANCE_MARGIN * -float(odds.min()), _odds_of_weak_member(placer, labels, job))
    return np.asarray(disputed[odds > max(MIN_LOG_ODDS, by_chance)])


def _without(labels: Labels, nodes: Labels) -> Labels:
    """Take `nodes` out of their clusters, except where that would leave a cluster empty."""
    fewer = labels.copy()
    fewer[nodes] = -1
    return np.where(np.isin(labels, fewer), fewer, labels)


def _odds_of_weak_member(placer: Placer, labels: Labels, job: Job) -> float:
    """Return a low quantile of the log odds for a node's own cluster, against a random other."""
    random = np.random.default_rng(0)
    members, others = random.choice(np.flatnonzero(labels >= 0), (2, MEMBERS_SAMPLED))
    differ: NDArray[np.bool_] = labels[members] != labels[others]
    if not differ.any():
        return 0.0
    odds = placer.log_odds(job.dataset.graph, labels, members[differ], labels[others[differ]])
    return float(np.quantile(-odds, WEAK_MEMBER_SHARE))
