"""Choosing the number of clusters, without labels."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from graphclust.core.graph import Graph
from graphclust.metrics.supervised import label_scores
from graphclust.selection.chance import NO_STRUCTURE, beats_shuffles
from graphclust.selection.communities import MAX_DENSE_CLUSTERS
from graphclust.selection.effort import effort_for, pool_for
from graphclust.selection.ranking import Candidate, best_first
from graphclust.selection.scale import choose_scale
from graphclust.selection.sweep import Sweep
from graphclust.selection.tables import with_neighbour_edges
from graphclust.system.limits import check_fits_memory

MIN_NODES = 3
RUNNERS_UP = 3
MIN_K_WIDTH = 3
# Another k is a near tie if its merit reaches this share of the chosen one's, and its partition
# agrees with the chosen one by less than this ARI. Both are judgements.
NEAR_TIE_SHARE = 0.97
SAME_PARTITION_ARI = 0.85


@dataclass(frozen=True)
class Evidence:
    """What the best quick partition into `k` clusters achieves.

    Attributes
    ----------
    k : int
    merit : float
        The score before it is scaled to lie between 0 and 1.
    saving : float
        The nats per node by which the partition shortens a description of the graph.
    entropy : float
        The entropy of the clusters' sizes.
    score : float
        The label-free score.
    feature_modularity : float
        The share of the edges that the features predict; see `graphclust.metrics.Agreement`.
    """

    k: int
    merit: float
    saving: float
    entropy: float
    score: float
    feature_modularity: float

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        """Summarise a partition."""
        assessment = candidate.assessment
        return cls(
            k=candidate.clusters,
            merit=assessment.merit,
            saving=assessment.savings.net,
            entropy=assessment.savings.labels,
            score=assessment.score,
            feature_modularity=assessment.agreement.feature_modularity,
        )


@dataclass(frozen=True)
class Count:
    """The number of clusters that `choose_k` chose, and why.

    Attributes
    ----------
    k : int
    evidence : list of Evidence
        One for each number of clusters that was tried, in rising order.
    beyond_chance : bool
        Whether the graph clusters better than shuffled copies of it do.
    near_ties : list of int
        Up to three other numbers whose clusters differ from the chosen ones and score about as
        well, or better. The best comes first.
    """

    k: int
    evidence: list[Evidence]
    beyond_chance: bool
    near_ties: list[int] = field(default_factory=list)

    @property
    def runners_up(self) -> list[Evidence]:
        """The evidence for the three best other numbers of clusters, best first."""
        others = [evidence for evidence in self.evidence if evidence.k != self.k]
        return sorted(others, key=lambda evidence: -evidence.merit)[:RUNNERS_UP]

    def supports(self, k: int) -> bool:
        """Tell whether `k` is the chosen number of clusters, or scores about as well."""
        merits = {evidence.k: evidence.merit for evidence in self.evidence}
        return k == self.k or (k in merits and merits[k] >= NEAR_TIE_SHARE * merits.get(self.k, 0))

    def cautions(self) -> list[str]:
        """Return what there is to doubt about the choice, as sentences."""
        if not self.beyond_chance:
            return [no_structure_caution()]
        if not self.near_ties:
            return []
        others = " or ".join(map(str, self.near_ties))
        return [
            f"The choice of k = {self.k} is a near tie: k = {others} fits about as well. "
            "Give -k to choose for yourself."
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints under ``k_evidence``."""
        return asdict(self) | {"runners_up": [evidence.k for evidence in self.runners_up]}

    def lines(self) -> list[str]:
        """Describe the choice and its evidence in words."""
        if not self.beyond_chance:
            return [f"{NO_STRUCTURE} Using k = {self.k}, but the clusters may mean nothing."]
        best = next(evidence for evidence in self.evidence if evidence.k == self.k)
        width = max(MIN_K_WIDTH, *(len(str(evidence.k)) for evidence in (best, *self.runners_up)))
        rows = [
            f"  k = {evidence.k:<{width}} score {evidence.score:.3f}, "
            f"saves {evidence.saving:.2f} nats a node"
            for evidence in (best, *self.runners_up)
        ]
        span = f"{self.evidence[0].k} to {self.evidence[-1].k}"
        lines = [f"Chose k = {self.k} from {span}, without labels. It and the runners-up:", *rows]
        if any(evidence.merit > best.merit for evidence in self.evidence):
            lines.append("Another k scores higher, but its clusters are less well founded.")
        return lines


def no_structure_caution() -> str:
    """Return the caution for a graph that clusters no better than shuffled copies of it."""
    return f"{NO_STRUCTURE} The clusters may mean nothing."


def choose_k(
    graph: Graph, seed: int = 0, inward_only: bool = False, max_k: int | None = None
) -> Count:
    """Find how many clusters a graph has, and whether they beat chance.

    Parameters
    ----------
    graph : Graph
    seed : int
    inward_only : bool, default False
        As for `graphclust.metrics.Scorer`.
    max_k : int, optional
        The most clusters to consider. By default there is no limit.

    Examples
    --------
    >>> from graphclust import generate
    >>> choose_k(generate(900, 6, homophily=0.7, imbalance=3).graph).k
    6
    """
    if graph.n_nodes < MIN_NODES:
        return Count(1, [], beyond_chance=False)
    graph = with_neighbour_edges(graph)

    def search(shuffled: Graph) -> Sweep:
        sweep = Sweep(shuffled, seed, inward_only, max_k)
        sweep.run()
        return sweep

    check_fits_memory(
        f"Choosing k for {graph.n_nodes:,} nodes",
        effort_for(graph).bytes_per_node_to_count * graph.n_nodes,
        "Give the number of clusters with -k.",
    )
    with pool_for(graph) as pool:
        sweep = Sweep(graph, seed, inward_only, max_k, pool.map)
        sweep.run()
        if not sweep.best:
            return Count(1, [], beyond_chance=False)
        chosen = choose_scale(sweep)
        by_k = sweep.best | {chosen.clusters: chosen}
        evidence = [Evidence.of(by_k[k]) for k in sorted(by_k)]
        if not beats_shuffles(graph, sweep, search, seed, pool):
            return Count(evidence[0].k, evidence, beyond_chance=False)
    near_ties = _near_ties(by_k, chosen)
    return Count(chosen.clusters, evidence, beyond_chance=True, near_ties=near_ties)


def _near_ties(best_by_k: Mapping[int, Candidate], chosen: Candidate) -> list[int]:
    if chosen.clusters > MAX_DENSE_CLUSTERS:
        return []
    ties = [
        candidate.clusters
        for candidate in best_first(best_by_k.values())
        if candidate.merit >= NEAR_TIE_SHARE * chosen.merit
        and label_scores(chosen.labels, candidate.labels)["ari"] < SAME_PARTITION_ARI
    ]
    return ties[:RUNNERS_UP]
