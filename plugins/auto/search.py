"""From cheap partitions to one answer: rank them, refine the leaders, and take a vote."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import cached_property
from itertools import chain

import numpy as np

from graphclust import report_progress
from graphclust.errors import counted
from graphclust.metrics import Scorer
from graphclust.selection import (
    Candidate,
    GraphEmbeddings,
    NodeClusterMatrix,
    Refiners,
    best_first,
    plain_groups,
)

from .candidates import families

# All of these were chosen with the graphs of docs/results.md in view.
# A small graph has more poor optima and costs less, so more leaders are refined: as many as have
# this many nodes in all, up to the limit.
NODES_REFINED = 4000
MAX_LEADERS = 12
# Where the edges plainly show the groups, a voter must save this share of the most that any does.
MIN_SHARE_OF_SAVING = 0.95


class CandidateSearch:
    """Builds, refines and combines the candidate partitions for one graph and one k."""

    def __init__(self, embeddings: GraphEmbeddings, scorer: Scorer, k: int, pool: Executor) -> None:
        self._embeddings = embeddings
        self._scorer = scorer
        self._k = k
        self._pool = pool

    @cached_property
    def _refiners(self) -> Refiners:
        # They hold large arrays, so they are made only once the initial partitions are done.
        return Refiners(self._embeddings, self._scorer, self._k, self._pool)

    def candidates(self) -> list[Candidate]:
        """Return every initial partition and the refinements of the leading ones, best first."""
        by_family = defaultdict(list)
        for family, candidate in self._initial_candidates():
            by_family[family].append(candidate)
        initial = best_first(chain(*by_family.values()))

        family_bests = [best_first(members)[0] for members in by_family.values()]
        effort = self._embeddings.effort
        if effort.refines_thoroughly:
            n_leaders = np.clip(
                NODES_REFINED // self._embeddings.graph.n_nodes, effort.leaders, MAX_LEADERS
            )
            chosen = initial[:n_leaders] + family_bests
        else:
            chosen = best_first(family_bests)[: effort.leaders]
        leaders = {candidate.name: candidate for candidate in chosen}.values()
        return best_first([*initial, *self._refiners.refine(leaders)])

    def consensus(self, ranked: Sequence[Candidate]) -> NodeClusterMatrix:
        """Return the vote of `ranked`, blended with its own refinements."""
        return self._refiners.consensus(ranked)

    def _initial_candidates(self) -> list[tuple[str, Candidate]]:
        """Score every family's partitions, in an order that does not depend on the threads."""
        generators = families(self._embeddings, self._scorer, self._k)
        found: list[list[tuple[str, Candidate]]] = [[] for _ in generators]

        def advance(index: int) -> bool:
            # A task makes one partition, so that little work is left running after Ctrl-C.
            partition = next(generators[index], None)
            if partition is not None:
                candidate = Candidate.scored(
                    partition.name, partition.labels, self._scorer, self._k
                )
                found[index].append((partition.family, candidate))
            return partition is not None

        # A family that has begun holds large arrays until it ends.
        at_once = 1 if self._embeddings.effort.saves_memory else len(generators)
        waiting = list(range(len(generators)))
        running: dict[Future[bool], int] = {}
        while waiting or running:
            while waiting and len(running) < at_once:
                index = waiting.pop(0)
                running[self._pool.submit(advance, index)] = index
            done = 1 - (len(waiting) + len(running)) / len(generators)
            report_progress(f"built {counted(sum(map(len, found)), 'candidate')}", 0.6 * done)
            for task in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(task)
                if task.result():
                    waiting.insert(0, index)
        return list(chain(*found))


def eligible_candidates(ranked: Sequence[Candidate]) -> list[Candidate]:
    """Leave out the candidates that score well by having, in effect, fewer clusters than asked."""
    most = max(candidate.clusters for candidate in ranked)
    complete = [candidate for candidate in ranked if candidate.clusters == most]
    finer = plain_groups(complete, complete[0])
    if finer is None:
        return complete
    # The leader has merged true groups, and made up the number with a few stray nodes.
    least_saving = MIN_SHARE_OF_SAVING * finer.assessment.savings.net
    return [c for c in complete if c.assessment.savings.net >= least_saving]
