"""One self-contained HTML page about a run, study or bench."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from graphclust.metrics import higher_is_better
from graphclust.report import critical_difference, embeddings, plots
from graphclust.report.tables import ResultTable

# An account of format version 1 lacks these parts of a run, and was scored by this version.
_ABSENT_FROM_VERSION_1: dict[str, Any] = {
    "cautions": [],
    "alternatives": [],
    "label_coverage": None,
    "stability_of_k": None,
}
_SCORE_VERSION_OF_VERSION_1 = 2


def render(account: Mapping[str, Any]) -> str:
    """Return the HTML of a report.

    Parameters
    ----------
    account : mapping
        What a result stores as ``account.json``: a ``title``, a ``score_version``, and any of the
        sections ``run``, ``study`` and ``bench``. Each section has a template of its name.
    """
    run = account.get("run")
    study = account.get("study")
    bench = account.get("bench")
    figures: dict[str, Figure] = {}
    if run:
        run = _with_current_keys(run)
        figures |= _run_figures(run)
    if study:
        figures |= _study_figures(study)
    if bench and bench["points"]:
        figures["cost"] = plots.quality_against_time(bench["points"], bench["metric"])
    pictures = {name: as_data_uri(plots.as_png(figure)) for name, figure in figures.items()}
    if bench:
        table = ResultTable.from_json(bench["table"])
        bench = {**bench, "table": table}
        # An account of format version 1 or 2 has no ranking.
        if bench.get("ranking"):
            png = critical_difference.diagram(bench["ranking"], "png", table.formulas)
            pictures["ranks"] = as_data_uri(png)
    page = _templates().get_template("page.html")
    return page.render(
        title=account["title"],
        score_version=account.get("score_version", _SCORE_VERSION_OF_VERSION_1),
        run=run,
        study=study,
        bench=bench,
        pictures=pictures,
    )


def as_data_uri(png: bytes) -> str:
    """Return a ``data:`` URI, which puts the image inside the page itself."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _with_current_keys(run: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in what the section ``run`` lacks in an account of format version 1."""
    complete = _ABSENT_FROM_VERSION_1 | dict(run)
    # Version 1 has one caution, and keeps it in the account of how k was chosen.
    if "cautions" not in run and run["count"] and not run["count"]["beyond_chance"]:
        complete["cautions"] = run["count_lines"][:1]
    return complete


def _run_figures(run: Mapping[str, Any]) -> dict[str, Figure]:
    points = np.array(run["sample"]["points"])
    groups = np.array(run["sample"]["groups"])
    figures = {"map": embeddings.cluster_map(points, groups)}
    # This is None unless the number of clusters was chosen automatically.
    choice_of_k = run["count"]
    if choice_of_k and choice_of_k["evidence"]:
        merits = {candidate["k"]: candidate["merit"] for candidate in choice_of_k["evidence"]}
        figures["count"] = plots.merit_by_k(
            merits, chosen=choice_of_k["k"], near_ties=choice_of_k.get("near_ties", [])
        )
    return figures


def _study_figures(study: Mapping[str, Any]) -> dict[str, Figure]:
    objective = study["objective"]
    trials = study["trials"]
    if not any(objective in trial for trial in trials):
        return {}
    # An account without directions has one objective, which is a built-in metric.
    built_in = {objective: "maximize" if higher_is_better(objective) else "minimize"}
    directions = study.get("directions", built_in)
    figures = {"progress": plots.progress(trials, objective, directions[objective])}
    if len(directions) > 1:
        figures["pareto"] = plots.pareto_front(trials, list(directions)[:2])
    return figures


def _templates() -> Environment:
    # Ids, column names and values are the user's text, so everything is escaped.
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["colour"] = _cluster_colour
    templates.filters["percent"] = "{:.0%}".format
    templates.filters["cell_text"] = _cell_text
    return templates


def _cluster_colour(number: int) -> str:
    """Return the colour that a cluster has on the map, for use in CSS."""
    return to_hex(embeddings.colours(np.array([number]))[0])


def _cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4g}"
    return str(value)
