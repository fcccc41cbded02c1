"""Plots for artifacts and reports."""

import io
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

Curves = Mapping[str, Mapping[int, float]]


def as_png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return buffer.getvalue()


def losses(fits: Mapping[str, Curves]) -> Figure:
    """A panel for each loss and a line for each fit; a curve maps steps to values."""
    names = list(dict.fromkeys(name for curves in fits.values() for name in curves))
    figure, panels = _panels(names)
    for name, axes in zip(names, panels, strict=True):
        axes.set_xlabel("step")
        for label, curves in fits.items():
            curve = curves.get(name, {})
            marker = "." if len(curve) < 20 else None
            axes.plot(list(curve), list(curve.values()), label=label, linewidth=1, marker=marker)
    panels[0].legend(fontsize="small")
    return figure


def sensitivity(
    grids: Mapping[tuple[str, str], Mapping[str, Mapping[Any, tuple[float, float]]]], metric: str
) -> Figure:
    """A panel for each (method, parameter), whose lines map its values to a mean and spread."""
    figure, panels = _panels([method for method, _ in grids])
    for ((_, parameter), lines), axes in zip(grids.items(), panels, strict=True):
        values = list(dict.fromkeys(value for line in lines.values() for value in line))
        axes.set(xlabel=parameter, ylabel=metric)
        axes.set_xticks(range(len(values)), map(str, values), parse_math=False)
        drawn = []
        for line in lines.values():
            means, spreads = zip(*line.values(), strict=True)
            places = [values.index(value) for value in line]
            drawn.append(axes.errorbar(places, means, spreads, marker="o", capsize=3, linewidth=1))
        for text in axes.legend(drawn, list(lines), fontsize="small").get_texts():
            text.set_parse_math(False)
    return figure


def merit_by_k(merits: Mapping[int, float], chosen: int) -> Figure:
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel="k", ylabel="share of the best merit")
    shares = [merit / (max(merits.values()) or 1) for merit in merits.values()]
    axes.bar(list(merits), shares, color=["C1" if k == chosen else "C0" for k in merits])
    axes.locator_params(axis="x", integer=True)
    return figure


def progress(trials: Sequence[Mapping[str, Any]], objective: str) -> Figure:
    """Each trial's last value of `objective`, and the best of the finished ones so far."""
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="trial", ylabel=objective)
    for state, marker in (("finished", "o"), ("pruned", "x")):
        values = {t["trial"]: t[objective] for t in trials if t["state"] == state}
        if values:
            axes.plot(list(values), list(values.values()), marker, label=state, markersize=4)
        if values and state == "finished":
            best = accumulate(values.values(), min if objective == "conductance" else max)
            axes.step(list(values), list(best), where="post", label="best so far")
    axes.locator_params(axis="x", integer=True)
    if axes.lines:
        axes.legend(fontsize="small")
    return figure


def quality_against_time(
    points: Mapping[str, Mapping[str, Sequence[float]]], metric: str
) -> Figure:
    """A panel for each dataset, in which each method has its seconds and its `metric`."""
    figure, panels = _panels(list(points), columns=2, size=(5.5, 4))
    for methods, axes in zip(points.values(), panels, strict=True):
        axes.set(xlabel="seconds for a fit", ylabel=metric, xscale="log")
        axes.margins(0.15)
        for name, (seconds, value) in methods.items():
            axes.plot(seconds, value, "o", color="C0")
            label = axes.annotate(name, (seconds, value), (4, 3), textcoords="offset points")
            label.set(fontsize="small", parse_math=False)
    return figure


def _panels(
    titles: list[str], columns: int = 3, size: tuple[float, float] = (4, 3)
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    for place, title in enumerate(titles, start=1):
        figure.add_subplot(rows, columns, place).set_title(title, parse_math=False)
    return figure, figure.axes
