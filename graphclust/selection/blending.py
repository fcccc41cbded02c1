"""Refining good partitions of a graph, and blending their vote with its own refinements."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import product

import numpy as np

from graphclust.core.graph import Labels
from graphclust.core.progress import report_progress
from graphclust.embedding import unit_rows
from graphclust.metrics.evidence import NodeClusterMatrix
from graphclust.metrics.label_free import Scorer
from graphclust.selection.consensus import votes
from graphclust.selection.ranking import Candidate
from graphclust.selection.refinement import Discriminant, refine_by_em
from graphclust.selection.views import GraphEmbeddings

type Refiner = Callable[[Labels], NodeClusterMatrix]

EDGE_LED_EM = "EM that trusts the edges"
TEMPERED_EM = "tempered EM"
# These give candidates, but have no say in refining the vote.
CANDIDATES_ONLY = (EDGE_LED_EM, TEMPERED_EM)
# All of these were chosen with the graphs of docs/results.md in view.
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
# If no blend is good enough, the best candidate gets this weight, and so decides every node.
DECIDING_WEIGHT = 0.6


class Refiners:
    """The refinements that suit one graph and one k, which run on the threads of `pool`.

    Attributes
    ----------
    embeddings, scorer, k, pool
        As they were given.
    by_name : dict
        Each refinement, as a function from labels to memberships.
    """

    def __init__(self, embeddings: GraphEmbeddings, scorer: Scorer, k: int, pool: Executor) -> None:
        self.embeddings = embeddings
        self.scorer = scorer
        self.k = k
        self.pool = pool
        self.by_name = _refiners(embeddings, k)

    def scored(self, name: str, labels: Labels) -> Candidate:
        """Return a partition with its score."""
        return Candidate.scored(name, labels, self.scorer, self.k)

    def refine(self, leaders: Iterable[Candidate]) -> list[Candidate]:
        """Return what each refinement makes of each of `leaders`."""
        tasks = [
            self.pool.submit(self._refined, leader, refiner)
            for leader, refiner in product(leaders, self.by_name)
        ]
        refined = []
        for done, task in enumerate(tasks):
            report_progress("refining the best candidates", 0.6 + 0.3 * done / len(tasks))
            refined.append(task.result())
        return refined

    def opinions(self, labels: Labels) -> list[NodeClusterMatrix]:
        """Return the memberships that each refinement with a say in a vote makes of `labels`."""
        refiners = [
            refiner for name, refiner in self.by_name.items() if name not in CANDIDATES_ONLY
        ]
        tasks = [self.pool.submit(refiner, labels) for refiner in refiners]
        return [task.result() for task in tasks]

    def consensus(self, ranked: Sequence[Candidate]) -> NodeClusterMatrix:
        """Return the vote of `ranked`, blended with its own refinement as far as the score allows.

        The highest scores go to partitions that follow the edges a little too closely, so the
        refiners help to decide the nodes that divide the voters.
        """
        report_progress("voting", 0.9)
        best = ranked[0]
        vote = votes(ranked, self.k)
        opinions = self.opinions(vote.argmax(axis=1))
        # A refiner that works from features which are unrelated to the clusters only ruins them.
        sound = [
            opinion
            for opinion in opinions
            if self.scored("", opinion.argmax(axis=1)).merit >= MIN_REFINED_MERIT * best.merit
        ]
        refined = np.mean(sound or [vote], axis=0)
        # In a table, there are no edges for the best candidate to have followed too closely.
        max_loss = MAX_SCORE_LOSS_IN_TABLES if self.embeddings.is_table else MAX_SCORE_LOSS
        for weight in REFINER_WEIGHTS:
            blend: NodeClusterMatrix = (1 - weight) * vote + weight * refined
            outcome = self.scored("vote", blend.argmax(axis=1))
            scores_well = outcome.merit >= (1 - max_loss) * best.merit
            if scores_well and outcome.clusters >= best.clusters:
                return blend
        return (1 - DECIDING_WEIGHT) * blend + DECIDING_WEIGHT * votes([best], self.k)

    def _refined(self, leader: Candidate, refiner: str) -> Candidate:
        labels = self.by_name[refiner](leader.labels).argmax(axis=1)
        return self.scored(f"{leader.name}, refined by {refiner}", labels)


def _refiners(embeddings: GraphEmbeddings, k: int) -> dict[str, Refiner]:
    """Return the refinements that suit the graph, under the names that users see."""
    refiners: dict[str, Refiner] = {"EM": partial(refine_by_em, embeddings, k=k)}
    features = embeddings.features
    if features is None:
        return refiners
    walk = embeddings.walk
    three_hops = walk @ (walk @ (walk @ features))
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
        by_hop = Discriminant(np.hstack([features, walk @ features, three_hops]), BY_HOP_SHRINKAGE)
        refiners["a discriminant by hop"] = partial(by_hop, k=k)
    pooled = unit_rows(features + three_hops, copy=False)
    del three_hops
    refiners["a pooled discriminant"] = partial(Discriminant(pooled, POOLED_SHRINKAGE), k=k)
    return refiners
