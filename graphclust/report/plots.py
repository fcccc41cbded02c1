"""Plots saved as run artifacts."""

import io
from collections.abc import Mapping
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


def _panels(titles: list[str]) -> tuple[Figure, list[Axes]]:
    columns = min(3, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(4 * columns, 3 * rows), layout="constrained")
    for place, title in enumerate(titles, start=1):
        figure.add_subplot(rows, columns, place).set_title(title, parse_math=False)
    return figure, figure.axes
