"""One self-contained HTML page, from the accounts that a run, study or bench left."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from graphclust.report import embeddings, plots


def render(account: Mapping[str, Any]) -> str:
    """`account` has a ``title`` and any of ``run``, ``study`` and ``bench``."""
    run, study, bench = (account.get(kind) for kind in ("run", "study", "bench"))
    figures: dict[str, Figure] = {}
    if run:
        figures["map"] = embeddings.cluster_map(
            np.array(run["sample"]["points"]), np.array(run["sample"]["groups"])
        )
    if run and run["count"] and run["count"]["evidence"]:
        merits = {each["k"]: each["merit"] for each in run["count"]["evidence"]}
        figures["count"] = plots.merit_by_k(merits, run["count"]["k"])
    if study and any(study["objective"] in trial for trial in study["trials"]):
        figures["progress"] = plots.progress(study["trials"], study["objective"])
    if bench and bench["points"]:
        figures["cost"] = plots.quality_against_time(bench["points"], bench["metric"])
    pictures = {name: as_address(plots.as_png(figure)) for name, figure in figures.items()}

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["colour"] = lambda n: to_hex(embeddings.colours(np.array([n]))[0])
    templates.filters["percent"] = "{:.0%}".format
    templates.filters["shown"] = _shown
    page = templates.get_template("page.html")
    return page.render(title=account["title"], run=run, study=study, bench=bench, pictures=pictures)


def as_address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _shown(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
