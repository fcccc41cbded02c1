"""From cheap partitions to one answer: rank them, refine the leaders, and take a vote."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from functools import partial
from itertools import chain, product

import numpy as np
from sklearn.preprocessing import normalize

from graphclust import Labels, report_progress
from graphclust.errors import counted
from graphclust.metrics import Scorer
from graphclust.propagation import spread
from graphclust.selection import (
    Candidate,
    Discriminant,
    GraphEmbeddings,
    NodeClusterMatrix,
    best_first,
    plain_groups,
    refine_by_em,
    votes,
)

from .candidates import families

type Refiner = Callable[[Labels], NodeClusterMatrix]

EDGE_LED_EM = "EM that trusts the edges"
TEMPERED_EM = "tempered EM"
# These give candidates, but have no say in refining the vote.
CANDIDATES_ONLY = (EDGE_LED_EM, TEMPERED_EM)
# All of these were chosen with the graphs of docs/results.md in view.
LEADERS = 3
# A small graph has more poor optima and costs less, so more leaders are refined: as many as have
# this many nodes in all, up to the limit.
NODES_REFINED = 4000
MAX_LEADERS = 12
WEAK_EVIDENCE = 0.2
TEMPERED_STEPS = 15
POOLED_SHRINKAGE = 0.1
BY_HOP_SHRINKAGE = 0.3
# The refiners' weight beside the vote, strongest first, and the share of merit that it may cost.
REFINER_WEIGHTS = (0.6, 0.35, 0.05)
MAX_SCORE_LOSS = 0.05
MAX_SCORE_LOSS_IN_TABLES = 0.02
# A refiner has a say only if its own result keeps this share of the best merit.
MIN_REFINED_MERIT = 0.5
# Where the edges plainly show the groups, a voter must save this share of the most that any does.
MIN_SHARE_OF_SAVING = 0.95
# If no blend is good enough, the best candidate gets this weight, and so decides every node.
DECIDING_WEIGHT = 0.6


class CandidateSearch:
    """Builds, refines and combines the candidate partitions for one graph and one k."""

    def __init__(self, embeddings: GraphEmbeddings, scorer: Scorer, k: int, pool: Executor) -> None:
        self._embeddings = embeddings
        self._scorer = scorer
        self._k = k
        self._pool = pool
        self._refiners = _refiners(embeddings, k)

    def candidates(self) -> list[Candidate]:
        """Return every initial partition and the refinements of the leading ones, best first."""
        by_family = defaultdict(list)
        for family, candidate in self._initial_candidates():
            by_family[family].append(candidate)
        initial = best_first(chain(*by_family.values()))

        family_bests = [best_first(members)[0] for members in by_family.values()]
        if self._embeddings.effort.refines_thoroughly:
            n_leaders = np.clip(
                NODES_REFINED // self._embeddings.graph.n_nodes, LEADERS, MAX_LEADERS
            )
            chosen = initial[:n_leaders] + family_bests
        else:
            chosen = best_first(family_bests)[:LEADERS]
        leaders = {candidate.name: candidate for candidate in chosen}.values()
        tasks = [
            self._pool.submit(self._refined, leader, refiner)
            for leader, refiner in product(leaders, self._refiners)
        ]
        refined = []
        for done, task in enumerate(tasks):
            report_progress("refining the best candidates", 0.6 + 0.3 * done / len(tasks))
            refined.append(task.result())
        return best_first([*initial, *refined])

    def consensus(self, ranked: Sequence[Candidate]) -> NodeClusterMatrix:
        """Return the vote of `ranked`, blended with its own refinement as far as the score allows.

        The highest scores go to partitions that follow the edges a little too closely, so the
        refiners help to decide the nodes that divide the voters.
        """
        report_progress("voting", 0.9)
        best = ranked[0]
        vote = votes(ranked, self._k)
        refiners = [
            refiner for name, refiner in self._refiners.items() if name not in CANDIDATES_ONLY
        ]
        tasks = [self._pool.submit(refiner, vote.argmax(axis=1)) for refiner in refiners]
        opinions = [task.result() for task in tasks]
        # A refiner that works from features which are unrelated to the clusters only ruins them.
        sound = [
            opinion
            for opinion in opinions
            if self._scored("", opinion.argmax(axis=1)).merit >= MIN_REFINED_MERIT * best.merit
        ]
        refined = np.mean(sound or [vote], axis=0)
        # In a table, there are no edges for the best candidate to have followed too closely.
        max_loss = MAX_SCORE_LOSS_IN_TABLES if self._embeddings.is_table else MAX_SCORE_LOSS
        for weight in REFINER_WEIGHTS:
            blend: NodeClusterMatrix = (1 - weight) * vote + weight * refined
            outcome = self._scored("vote", blend.argmax(axis=1))
            scores_well = outcome.merit >= (1 - max_loss) * best.merit
            if scores_well and outcome.clusters >= best.clusters:
                return blend
        return (1 - DECIDING_WEIGHT) * blend + DECIDING_WEIGHT * votes([best], self._k)

    def _initial_candidates(self) -> list[tuple[str, Candidate]]:
        """Score every family's partitions, in an order that does not depend on the threads."""
        generators = families(self._embeddings, self._scorer, self._k)
        found: list[list[tuple[str, Candidate]]] = [[] for _ in generators]

        def advance(index: int) -> bool:
            # A task makes one partition, so that little work is left running after Ctrl-C.
            partition = next(generators[index], None)
            if partition is not None:
                candidate = self._scored(partition.name, partition.labels)
                found[index].append((partition.family, candidate))
            return partition is not None

        running = {self._pool.submit(advance, index): index for index in range(len(generators))}
        while running:
            done = 1 - len(running) / len(generators)
            report_progress(f"built {counted(sum(map(len, found)), 'candidate')}", 0.6 * done)
            for task in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(task)
                if task.result():
                    running[self._pool.submit(advance, index)] = index
        return list(chain(*found))

    def _refined(self, leader: Candidate, refiner: str) -> Candidate:
        labels = self._refiners[refiner](leader.labels).argmax(axis=1)
        return self._scored(f"{leader.name}, refined by {refiner}", labels)

    def _scored(self, name: str, labels: Labels) -> Candidate:
        return Candidate.scored(name, labels, self._scorer, self._k)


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


def _refiners(embeddings: GraphEmbeddings, k: int) -> dict[str, Refiner]:
    """Return the refinements that suit the graph, under the names that users see."""
    refiners: dict[str, Refiner] = {"EM": partial(refine_by_em, embeddings, k=k)}
    features = embeddings.features
    if features is None:
        return refiners
    one_hop = spread(embeddings.walk, features)
    three_hops = spread(embeddings.walk, spread(embeddings.walk, one_hop))
    if embeddings.effort.refines_thoroughly and not embeddings.is_table:
        # With all the evidence weakened, the memberships stay soft and can leave a poor optimum.
        refiners[TEMPERED_EM] = partial(
            refine_by_em,
            embeddings,
            k=k,
            feature_weight=WEAK_EVIDENCE,
            edge_weight=WEAK_EVIDENCE,
            steps=TEMPERED_STEPS,
        )
        refiners[EDGE_LED_EM] = partial(refine_by_em, embeddings, k=k, feature_weight=WEAK_EVIDENCE)
        by_hop = Discriminant(np.hstack([features, one_hop, three_hops]), BY_HOP_SHRINKAGE)
        refiners["a discriminant by hop"] = partial(by_hop, k=k)
    pooled = Discriminant(normalize(features + three_hops), POOLED_SHRINKAGE)
    refiners["a pooled discriminant"] = partial(pooled, k=k)
    return refiners
