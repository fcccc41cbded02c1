"""One self-contained HTML page about a run, study or bench."""

import base64
import hashlib
import warnings
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from matplotlib.figure import Figure

from graphclust.report import critical_difference, figures, plots
from graphclust.report.explorer import divisions, explorer_json
from graphclust.report.templating import template_values, templates

# A page stays below this size, by listing fewer nodes if need be, so that it can be sent by mail.
MAX_PAGE_BYTES = 4_900_000
# The scripts of the part that can be explored. Each uses only those before it.
_EXPLORER_SCRIPTS = ("elements.js", "model.js", "plots.js", "members.js", "names.js", "explorer.js")


def render(account: Mapping[str, Any]) -> str:
    """Return the HTML of a report.

    Parameters
    ----------
    account : mapping
        What a result stores as ``account.json``: a ``title``, a ``date``, a ``score_version``, and
        any of the sections ``run``, ``study`` and ``bench``. It may be of any version.
    """
    values = template_values(account)
    run = values["run"]
    scripts = _explorer_scripts() if run else []
    values |= {
        "pictures": _pictures(values),
        "divisions": divisions(run) if run else {},
        "style": _own_file("page.css"),
        "scripts": scripts,
        # The page's policy lets only these very scripts run, and lets nothing reach the network.
        "script_hashes": [_hash(script) for script in scripts],
    }
    page = templates().get_template("page.html")
    without_data = page.render(values, explorer_json="")
    if not run:
        return without_data
    room = MAX_PAGE_BYTES - len(without_data.encode())
    return page.render(values, explorer_json=explorer_json(run, room))


def as_data_uri(picture: bytes, media_type: str = "image/png") -> str:
    """Return a ``data:`` URI, which puts the image inside the page itself."""
    return f"data:{media_type};base64,{base64.b64encode(picture).decode()}"


def _pictures(values: Mapping[str, Any]) -> dict[str, str]:
    """Draw the page's fixed charts, and return them by name as ``data:`` URIs."""
    run, study, bench = values["run"], values["study"], values["bench"]
    drawn: dict[str, Figure] = {}
    if run:
        drawn |= figures.run_figures(run)
    if study:
        drawn |= figures.study_figures(study)
    if bench:
        drawn |= figures.bench_figures(bench)
    pictures = {name: plots.as_svg(figure) for name, figure in drawn.items()}
    if bench and bench["ranking"]:
        diagram = critical_difference.draw(bench["ranking"], bench["table"].formulas)
        pictures["ranks"] = plots.as_svg(diagram, bbox_inches="tight")
    return {name: as_data_uri(svg, "image/svg+xml") for name, svg in pictures.items()}


@cache
def _explorer_scripts() -> list[str]:
    """Return BokehJS, as its Python package ships it, and then our own scripts as one."""
    # Importing Bokeh adds warning filters, which must not reach the host program.
    with warnings.catch_warnings():
        from bokeh.resources import Resources

    library = Resources(mode="inline", components=["bokeh", "bokeh-api"], log_level="warn")
    return [*library.js_raw, "\n".join(map(_own_file, _EXPLORER_SCRIPTS))]


def _own_file(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
