"""What a result shows of itself in a notebook: a summary in HTML, and one plot."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from graphclust.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# More rows than this would push the next cell off the screen. It is a judgement.
CLUSTERS_SHOWN = 20


def as_html(account: Mapping[str, Any]) -> str:
    """Return a piece of HTML with the opening of the report. It has no scripts or style sheet."""
    # Every command that has a result imports this module, and none of them needs the templates.
    from graphclust.report.templating import template_values, templates

    template = templates().get_template("notebook.html")
    return template.render(template_values(account), clusters_shown=CLUSTERS_SHOWN)


def plot(account: Mapping[str, Any]) -> "Figure":
    """Draw a run's map, a study's progress, or a bench's quality against time."""
    # Matplotlib is slow to import, and showing a result as HTML does not need it.
    from graphclust.report import embeddings, figures
    from graphclust.report.explorer import map_positions
    from graphclust.report.plots import for_notebook
    from graphclust.report.templating import template_values

    values = template_values(account)
    if values["bench"]:
        drawn = figures.bench_figures(values["bench"])
    elif values["study"]:
        drawn = figures.study_figures(values["study"])
    else:
        run = values["run"]
        names = {cluster["cluster"]: cluster["name"] for cluster in run["clusters"]}
        groups = np.array(run["sample"]["groups"])
        drawn = {"map": embeddings.cluster_map(map_positions(run), groups, names)}
    if not drawn:
        raise InputError("No fit has a score, so there is nothing to plot.")
    return for_notebook(next(iter(drawn.values())))
