"""What a run or a bench found, reduced to the few facts that a report opens with."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphclust.metrics import higher_is_better
from graphclust.selection import no_structure_caution

# The verdict on the edges depends on how far the share inside the clusters goes from chance
# towards all of them. The limits are those of "substantial" and "fair" agreement by Cohen's kappa.
WELL_SEPARATED = 0.6
PARTLY_SEPARATED = 0.2
# Two clusters are close if at least this share of the edges of one leads to the other. This, and
# how many clusters and pairs are named, are judgements.
CLOSE_SHARE = 0.05
PAIRS_NAMED = 3
CLUSTERS_NAMED = 3

type Cluster = Mapping[str, Any]


class ClosePair(NamedTuple):
    """Two clusters, and the `share` of the `first` one's edge weight that leads to the other."""

    first: Cluster
    second: Cluster
    share: float

    @property
    def is_close(self) -> bool:
        """Whether the share is large enough to matter."""
        return self.share >= CLOSE_SHARE


class Findings(NamedTuple):
    """The facts that the template ``findings.html`` puts into words.

    Attributes
    ----------
    n_clusters : int
    largest : list
        The largest clusters, in descending order.
    verdict : str or None
        A sentence on how well the edges bear the clusters out, if that is known.
    n_with_attributes : int
        How many of the described clusters some attribute sets apart.
    close_pairs : list of ClosePair
        The closest pairs. Those that are not close are here only if none is.
    """

    n_clusters: int
    largest: list[Cluster]
    verdict: str | None
    n_with_attributes: int
    close_pairs: list[ClosePair]


def find(run: Mapping[str, Any]) -> Findings:
    """Return the findings in the section ``run`` of an account."""
    clusters = run["clusters"]
    return Findings(
        n_clusters=len(clusters) + run["undescribed"],
        largest=sorted(clusters, key=lambda cluster: -cluster["size"])[:CLUSTERS_NAMED],
        verdict=_verdict(run),
        n_with_attributes=len([cluster for cluster in clusters if cluster["traits"]]),
        close_pairs=_close_pairs(clusters),
    )


def bench_leaders(bench: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By dataset, give the ``best`` methods, their ``value`` in percent, and the ``fastest``."""
    better = max if higher_is_better(bench["metric"]) else min
    leaders = {}
    for data, points in bench["points"].items():
        # As in the table, methods tie if they differ only beyond the digits that are shown.
        values = {name: round(100 * value, 1) for name, (_, value) in points.items()}
        best_value = better(values.values())
        _, fastest = min((seconds, name) for name, (seconds, _) in points.items())
        best = [name for name, value in values.items() if value == best_value]
        leaders[data] = {"value": best_value, "best": best, "fastest": fastest}
    return leaders


def _verdict(run: Mapping[str, Any]) -> str | None:
    if no_structure_caution() in run["cautions"]:
        return "Do not rely on these clusters: shuffled data divides just as well."
    totals = run["totals"]
    if totals is None or totals["inside"] is None or len(run["clusters"]) < 2:
        return None
    if totals["chance"] >= 1:
        return None
    separation = (totals["inside"] - totals["chance"]) / (1 - totals["chance"])
    if separation >= WELL_SEPARATED:
        return "The edges separate the clusters well."
    if separation >= PARTLY_SEPARATED:
        return "The edges separate the clusters only in part."
    return "The clusters are not groups of nodes that mostly link to each other."


def _close_pairs(clusters: list[Cluster]) -> list[ClosePair]:
    by_number = {cluster["cluster"]: cluster for cluster in clusters}
    links = [
        ClosePair(cluster, by_number[other], share)
        for cluster in clusters
        for other, share in cluster["linked"]
    ]
    pairs: dict[frozenset[int], ClosePair] = {}
    for link in sorted(links, key=lambda link: -link.share):
        pairs.setdefault(frozenset([link.first["cluster"], link.second["cluster"]]), link)
    closest = list(pairs.values())[:PAIRS_NAMED]
    return [pair for pair in closest if pair.is_close] or closest
