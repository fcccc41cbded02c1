"""Charts for artifacts and reports.

Figures are made without pyplot, so they need no display and leave its global state alone. Names
come from users, so ``parse_math=False`` keeps a dollar sign in one from being read as TeX. Sizes
were chosen by eye.
"""

import io
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from graphclust.report.fonts import add_fallback_fonts

# For each loss by name, its value at each step.
type Curves = Mapping[str, Mapping[int, float]]
# For each value of a parameter, the mean and the standard deviation of a metric, if it has one.
type SensitivityCurve = Mapping[Any, tuple[float, float | None]]

DOTS_PER_INCH = 100
# A curve with fewer points than this has each marked, since a line through one point is invisible.
FEW_POINTS = 20
# Beyond this, the small numbers of clusters would crowd together at one end of a linear axis.
MAX_K_ON_LINEAR_AXIS = 32
# The same holds for the fastest methods, if the slowest takes this many times as long.
MAX_RATIO_ON_LINEAR_AXIS = 20
# More markers than this are drawn as pixels, which keeps the SVG of a long study small.
MAX_VECTOR_MARKERS = 1000
# A bench's tables are in percent, and so are its plots.
PERCENT = 100

_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def as_png(figure: Figure) -> bytes:
    """Return the figure as the contents of a PNG file."""
    add_fallback_fonts(figure)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DOTS_PER_INCH)
    return buffer.getvalue()


def for_notebook(figure: Figure) -> Figure:
    """Let a notebook show `figure`, which it otherwise does only once pyplot has been used."""
    add_fallback_fonts(figure)
    figure._repr_png_ = partial(as_png, figure)  # type: ignore[attr-defined]
    return figure


def as_svg(figure: Figure, **options: Any) -> bytes:
    """Return the figure as SVG whose text a browser draws, in any font that the reader has."""
    add_fallback_fonts(figure)
    buffer = io.BytesIO()
    # The salt and the missing date make the same figure give the same bytes.
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "graphclust"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        figure.savefig(buffer, format="svg", metadata={"Date": None}, **options)
    # XML cannot hold the control characters that a user's names may have.
    return _CONTROL_BYTES.sub(b" ", buffer.getvalue())


def losses(fits: Mapping[str, Curves]) -> Figure:
    """Draw a panel for each loss, with a line for each of the `fits` under its label."""
    names = list(dict.fromkeys(name for curves in fits.values() for name in curves))
    figure, panels = _panels(names)
    for name, axes in zip(names, panels, strict=True):
        axes.set_xlabel("step")
        for label, curves in fits.items():
            curve = curves.get(name, {})
            marker = "." if len(curve) < FEW_POINTS else None
            axes.plot(list(curve), list(curve.values()), label=label, linewidth=1, marker=marker)
    panels[0].legend(fontsize="small")
    return figure


def sensitivity(
    grids: Mapping[tuple[str, str], Mapping[str, SensitivityCurve]], metric: str
) -> Figure:
    """Draw how `metric`, in percent, depends on parameters.

    `grids` has a panel for each (method, parameter), and in it a curve for each label.
    """
    figure, panels = _panels([method for method, _ in grids])
    for ((_, parameter), curves), axes in zip(grids.items(), panels, strict=True):
        # Values need not be numbers, so they are spaced evenly.
        values = list(dict.fromkeys(value for curve in curves.values() for value in curve))
        axes.set(xlabel=parameter, ylabel=f"{metric} (%)")
        axes.set_xticks(range(len(values)), map(str, values), parse_math=False)
        lines = []
        for curve in curves.values():
            means, deviations = zip(*curve.values(), strict=True)
            positions = [values.index(value) for value in curve]
            percents = [PERCENT * mean for mean in means]
            errors = None if None in deviations else [PERCENT * one for one in deviations]
            lines.append(
                axes.errorbar(positions, percents, errors, marker="o", capsize=3, linewidth=1)
            )
        legend = axes.legend(lines, list(curves), fontsize="small")
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def merit_by_k(merits: Mapping[int, float], chosen: int, near_ties: Sequence[int]) -> Figure:
    """Draw the merit of each number of clusters, and mark the `chosen` one and its near ties."""
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel="k", ylabel="share of the best merit")
    best_merit = max(merits.values()) or 1
    shares = {k: merit / best_merit for k, merit in merits.items()}
    axes.plot(list(shares), list(shares.values()), marker="o", markersize=3, linewidth=1)
    axes.plot(chosen, shares[chosen], "o", markersize=9, label=f"chosen: k = {chosen}")
    if near_ties:
        tie_shares = [shares[k] for k in near_ties]
        axes.plot(near_ties, tie_shares, "o", markersize=9, fillstyle="none", label="near tie")
    axes.legend(fontsize="small")
    axes.set_ylim(min(0, *shares.values()), 1.1)
    if max(merits) > MAX_K_ON_LINEAR_AXIS:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
    else:
        axes.locator_params(axis="x", integer=True)
    return figure


def pareto_front(trials: Sequence[Mapping[str, Any]], objectives: Sequence[str]) -> Figure:
    """Draw the finished trials by two objectives, and number those on the Pareto front."""
    first, second = objectives
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(second, parse_math=False)
    axes.set_ylabel(first, parse_math=False)
    finished = [trial for trial in trials if trial["state"] == "finished"]
    for label, is_on_front in (("other trials", False), ("Pareto front", True)):
        group = [trial for trial in finished if trial["pareto"] == is_on_front]
        x, y = [one[second] for one in group], [one[first] for one in group]
        axes.plot(x, y, "o", label=label, rasterized=len(group) > MAX_VECTOR_MARKERS)
    for trial in finished:
        if trial["pareto"]:
            point = trial[second], trial[first]
            axes.annotate(str(trial["trial"]), point, xytext=(5, 3), textcoords="offset points")
    axes.margins(0.1)
    axes.legend(fontsize="small")
    return figure


def progress(trials: Sequence[Mapping[str, Any]], objective: str, direction: str) -> Figure:
    """Draw each trial's value of `objective`, and the best of the finished trials so far.

    A finished trial is ringed if it has any ``marks``, such as ``"default"``.
    """
    scored = [trial for trial in trials if objective in trial]

    def values_by_trial(state: str) -> dict[int, float]:
        return {trial["trial"]: trial[objective] for trial in scored if trial["state"] == state}

    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="trial")
    axes.set_ylabel(objective, parse_math=False)
    finished = values_by_trial("finished")
    if finished:
        axes.plot(list(finished), list(finished.values()), "o", label="finished", markersize=4)
        better = max if direction == "maximize" else min
        best_so_far = list(accumulate(finished.values(), better))
        axes.step(list(finished), best_so_far, where="post", label="best so far")
    pruned = values_by_trial("pruned")
    if pruned:
        axes.plot(list(pruned), list(pruned.values()), "x", label="pruned", markersize=4)
    for line in axes.lines:
        line.set_rasterized(len(trials) > MAX_VECTOR_MARKERS)
    for mark, shape in (("default", "s"), ("winner", "o"), ("rejected", "D")):
        marked = [trial["trial"] for trial in scored if mark in trial["marks"]]
        values = {number: finished[number] for number in marked if number in finished}
        if values:
            x, y = list(values), list(values.values())
            axes.plot(x, y, shape, markersize=11, fillstyle="none", label=mark)
    axes.locator_params(axis="x", integer=True)
    if finished or pruned:
        figure.legend(fontsize="small", loc="outside right upper", labelspacing=1)
    return figure


def quality_against_time(
    points: Mapping[str, Mapping[str, Sequence[float]]], metric: str
) -> Figure:
    """Draw a panel for each dataset. ``points[dataset][method]`` is (seconds, `metric`)."""
    figure, panels = _panels(list(points), max_columns=2, panel_size=(5.5, 4))
    for methods, axes in zip(points.values(), panels, strict=True):
        axes.set(xlabel="seconds for a fit", ylabel=f"{metric} (%)", xscale="log")
        axes.margins(0.15)
        # The usual labels of a logarithmic axis overlap when it spans little.
        seconds_range = [seconds for seconds, _ in methods.values()]
        if max(seconds_range) < MAX_RATIO_ON_LINEAR_AXIS * min(seconds_range):
            axes.set_xscale("linear")
            axes.locator_params(axis="x", nbins=5)
        for name, (seconds, value) in methods.items():
            point = seconds, PERCENT * value
            axes.plot(*point, "o", color="C0")
            label = axes.annotate(name, point, xytext=(4, 3), textcoords="offset points")
            label.set(fontsize="small", parse_math=False)
    return figure


def _panels(
    titles: list[str], max_columns: int = 3, panel_size: tuple[float, float] = (4, 3)
) -> tuple[Figure, list[Axes]]:
    """Make a figure with an empty panel for each title."""
    n_columns = min(max_columns, len(titles))
    n_rows = math.ceil(len(titles) / n_columns)
    width, height = panel_size
    figure = Figure(figsize=(width * n_columns, height * n_rows), layout="constrained")
    for position, title in enumerate(titles, start=1):
        figure.add_subplot(n_rows, n_columns, position).set_title(title, parse_math=False)
    return figure, figure.axes
