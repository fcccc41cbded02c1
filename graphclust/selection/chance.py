"""Testing whether a graph has more structure than chance."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import batched

import numpy as np

from graphclust.core.graph import Graph
from graphclust.core.progress import listening, report_progress
from graphclust.memo import memo
from graphclust.metrics.label_free import Assessment
from graphclust.selection.communities import components
from graphclust.selection.effort import effort_for, pool_for
from graphclust.selection.null_model import shuffled
from graphclust.selection.ranking import Candidate
from graphclust.selection.sweep import MIN_NODES_PER_CLUSTER, Sweep
from graphclust.selection.tables import without_neighbour_edges

# The test works on the net saving as a share of the labels' own cost. Its thresholds were set on
# generated noise, and benchmarks/count_quality.py counts the false alarms. Each has a part that
# falls with √n_nodes, since small clusters gain a little from the priors alone.
CLEAR_SHARE = 0.3
CLEAR_SHARE_IF_SMALL = 5
CLEAR_AGREEMENT = 0.02
CLEAR_AGREEMENT_IF_SMALL = 5
MIN_MARGIN = 0.05
MIN_MARGIN_IF_SMALL = 0.7
MARGIN_IN_DEVIATIONS = 3.5
# Setting a few outliers apart saves a large share of a tiny cost, so this total is needed too.
MIN_CLEAR_NATS = 50
# On fewer nodes no test can tell structure from chance, so any net saving passes.
MIN_NODES_TO_TEST = 16
# Small graphs vary more and cost less, so they get more shuffled copies.
SHUFFLED_NODES = 2000
MIN_SHUFFLES = 3
MAX_SHUFFLES = 16
# The copies are searched this many at a time. Most graphs without structure fail after one batch,
# and two values are the fewest that have a spread.
SHUFFLES_PER_BATCH = 2
# Labels that cost fewer nats a node leave about nine nodes in ten in one cluster. Noise has such
# outliers in some copies and not in others, so they need the most copies too.
OUTLIERS_LABEL_COST = 0.4
# On a larger graph the search may take far longer than the fit that it checks, so clusters of the
# features alone are tried first. The size is a judgement.
QUICK_LOOK_ABOVE_NODES = 20_000
# Far too many or too few clusters hide real structure, and the verdict is on the graph. So one that
# fails at the k in hand is tried again with these too. They are a judgement.
SECOND_TRY_KS = (2, 4, 8, 16)
# Past those numbers, the test searches for clusters of at least this mean size. Smaller ones fit
# the noise in the features, which then passes. It was set on generated noise.
MIN_MEAN_CLUSTER_SIZE = 25

NO_STRUCTURE = (
    "This graph has no more structure than chance: shuffled copies of it cluster as well."
)


def has_structure(graph: Graph, assessment: Assessment, k: int, inward_only: bool = False) -> bool:
    """Test whether a graph has clusters that shuffled copies of it lack.

    Parameters
    ----------
    graph : Graph
    assessment : graphclust.metrics.Assessment
        That of any partition of the graph. If it is clearly good, nothing more is computed.
    k : int
        The number of clusters to search for, in the graph and in its shuffled copies. If the graph
        fails at that number, others are tried too.
    inward_only : bool, default False
        As for `graphclust.metrics.Scorer`.
    """
    if is_clear(assessment, graph.n_nodes) or _is_fragmented(graph):
        return True
    highest_fair_k = max(graph.n_nodes // MIN_MEAN_CLUSTER_SIZE, SECOND_TRY_KS[-1])
    k = int(np.clip(k, 2, min(highest_fair_k, effort_for(graph).restart_ks[-1])))
    if k >= graph.n_nodes:
        return False
    return memo.get(_has_structure_at_k, graph, 0, k=k, inward_only=inward_only)[0]


def _has_structure_at_k(graph: Graph, seed: int, k: int, inward_only: bool) -> bool:
    def search(graph: Graph, ks: list[int]) -> Sweep:
        sweep = Sweep(graph, seed, inward_only)
        for n_clusters in ks:
            sweep.start_afresh(n_clusters)
        return sweep

    # The shuffled copies of a table have no edges, and the comparison must be fair.
    graph = without_neighbour_edges(graph)
    with pool_for(graph) as pool:
        sweep = pool.submit(Sweep, graph, seed, inward_only).result()
        if graph.n_nodes > QUICK_LOOK_ABOVE_NODES:
            guess = pool.submit(sweep.from_features_alone, k).result()
            if guess is not None and is_clear(guess.assessment, graph.n_nodes):
                return True
        pool.submit(sweep.start_afresh, k).result()
        if beats_shuffles(graph, sweep, partial(search, ks=[k]), seed, pool):
            return True
        most_clusters = graph.n_nodes // MIN_NODES_PER_CLUSTER
        other_ks = [other for other in SECOND_TRY_KS if other != k and other <= most_clusters]
        if not other_ks:
            return False
        for other in other_ks:
            pool.submit(sweep.start_afresh, other).result()
        # The copies are drawn again, since each one that was kept would hold a graph's memory.
        return beats_shuffles(graph, sweep, partial(search, ks=[k, *other_ks]), seed, pool)


def clear_partition(
    graph: Graph, seed: int = 0, inward_only: bool = False, max_k: int | None = None
) -> Candidate | None:
    """Return the best quick partition of a graph at any k, if it clearly saves more than it costs.

    No shuffled copies are searched, so faint structure gives None too.
    The arguments are those of `choose_k`.
    """
    with pool_for(graph) as pool, listening(None):
        sweep = Sweep(graph, seed, inward_only, max_k, pool.map)
        sweep.run()
    if not sweep.best:
        return None
    required = MIN_MARGIN + CLEAR_SHARE_IF_SMALL / np.sqrt(graph.n_nodes)
    return sweep.leader if share_saved(sweep.leader.assessment) > required else None


def is_clear(assessment: Assessment, n_nodes: int) -> bool:
    """Tell whether a partition is better than any of noise, which cannot be compressed."""
    if n_nodes < MIN_NODES_TO_TEST:
        return assessment.savings.net > 0
    root = np.sqrt(n_nodes)
    is_large_share = share_saved(assessment) > CLEAR_SHARE + CLEAR_SHARE_IF_SMALL / root
    if is_large_share and _saves_enough_in_all(assessment, n_nodes):
        return True
    feature_modularity = assessment.agreement.feature_modularity
    return bool(feature_modularity > CLEAR_AGREEMENT + CLEAR_AGREEMENT_IF_SMALL / root)


def _saves_enough_in_all(assessment: Assessment, n_nodes: int) -> bool:
    return assessment.savings.net * n_nodes > MIN_CLEAR_NATS


def beats_shuffles(
    graph: Graph, sweep: Sweep, search: Callable[[Graph], Sweep], seed: int, pool: Executor
) -> bool:
    """Compare `sweep`, the result of `search` on the graph, with its results on shuffled copies."""
    if not sweep.best:
        return False
    if is_clear(sweep.leader.assessment, graph.n_nodes) or _is_fragmented(graph):
        return True

    def share_by_chance(rng: np.random.Generator) -> float:
        with listening(None):
            return _best_share(search(shuffled(graph, rng)))

    report_progress("comparing with shuffled copies of the graph", 0.95)
    n_shuffles = _number_of_shuffles(sweep.leader.assessment, graph.n_nodes)
    generators = np.random.default_rng(seed).spawn(n_shuffles)
    least_margin = MIN_MARGIN + MIN_MARGIN_IF_SMALL / np.sqrt(graph.n_nodes)
    share = _best_share(sweep)
    by_chance: list[float] = []
    for batch in batched(generators, SHUFFLES_PER_BATCH, strict=False):
        by_chance += pool.map(share_by_chance, batch)
        if share <= lowest_threshold(by_chance, n_shuffles):
            return False
        # To pass, a graph must beat all the copies' mean by the whole margin. If it does not beat
        # the first batch by half of it, the search ends. That can only err towards no structure.
        if len(by_chance) == SHUFFLES_PER_BATCH and share <= np.mean(by_chance) + least_margin / 2:
            return False
    return bool(share > np.mean(by_chance) + least_margin)


def _number_of_shuffles(assessment: Assessment, n_nodes: int) -> int:
    """Return how many copies it takes to tell whether a partition's saving is by chance."""
    sets_few_apart = assessment.savings.labels < OUTLIERS_LABEL_COST
    if sets_few_apart and not _saves_enough_in_all(assessment, n_nodes):
        return MAX_SHUFFLES
    return int(np.clip(SHUFFLED_NODES // n_nodes, MIN_SHUFFLES, MAX_SHUFFLES))


def lowest_threshold(seen: list[float], n_values: int) -> float:
    """Return the least that the mean plus `MARGIN_IN_DEVIATIONS` standard deviations can come to.

    Of `n_values` values, only those in `seen` are known. The others lower the threshold most if
    they are equal, and this is the minimum over that common value. With all known, it is exact.
    At least two of `MAX_SHUFFLES` values must be known, or the threshold has no lower bound.
    """
    n_unseen = n_values - len(seen)
    # Put the unseen values at a distance d below the seen ones' mean. The mean of all then falls
    # by a·d, and their variance is `variance` + b·d². For z deviations, the least value of
    # z·√(variance + b·d²) − a·d is √(variance · (z² − slack)), where slack = a²/b,
    # a = n_unseen / n_values and b = a · len(seen) / (n_values − 1).
    variance = np.var(seen) * len(seen) / (n_values - 1)
    slack = n_unseen * (n_values - 1) / (len(seen) * n_values)
    return float(np.mean(seen) + np.sqrt(variance * (MARGIN_IN_DEVIATIONS**2 - slack)))


def _is_fragmented(graph: Graph) -> bool:
    """Tell whether no connected component holds more than half of the linked nodes.

    Shuffling a forest of small trees gives another, but its trees are real groups all the same.
    """
    sizes = np.bincount(components(graph.adjacency).labels)
    return bool(graph.n_edges > 0 and 2 * sizes.max() <= sizes[sizes > 1].sum())


def share_saved(assessment: Assessment) -> float:
    """Return the net saving as a share of the labels' cost, which is -1 if nothing is saved."""
    savings = assessment.savings
    return savings.net / savings.labels if savings.labels > 0 else -1.0


def _best_share(sweep: Sweep) -> float:
    return share_saved(sweep.leader.assessment) if sweep.best else -1.0
