"""The charts of each section of an account, by name, with the one that says most first."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from graphclust.report import plots


def run_figures(run: Mapping[str, Any]) -> dict[str, Figure]:
    """Draw the evidence for k, if that was chosen automatically."""
    choice_of_k = run["count"]
    if not choice_of_k or not choice_of_k["evidence"]:
        return {}
    merits = {candidate["k"]: candidate["merit"] for candidate in choice_of_k["evidence"]}
    near_ties = choice_of_k.get("near_ties", [])
    return {"count": plots.merit_by_k(merits, chosen=choice_of_k["k"], near_ties=near_ties)}


def study_figures(study: Mapping[str, Any]) -> dict[str, Figure]:
    """Draw the progress and any Pareto front, from what `prepare_study` returns."""
    objective = study["objective"]
    trials = study["trials"]
    if not any(objective in trial for trial in trials):
        return {}
    directions = study["directions"]
    figures = {"progress": plots.progress(trials, objective, directions[objective])}
    if len(directions) > 1:
        figures["pareto"] = plots.pareto_front(trials, list(directions)[:2])
    return figures


def bench_figures(bench: Mapping[str, Any]) -> dict[str, Figure]:
    """Draw quality against time, if any method has a score."""
    if not bench["points"]:
        return {}
    return {"cost": plots.quality_against_time(bench["points"], bench["metric"])}
