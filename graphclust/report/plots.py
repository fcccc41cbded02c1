"""Plots saved as run artifacts."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

Curves = Mapping[str, Mapping[int, float]]


def plot_losses(fits: Mapping[str, Curves], path: Path) -> None:
    """Draw a panel for each loss and a line for each fit; a curve maps steps to values."""
    names = list(dict.fromkeys(name for curves in fits.values() for name in curves))
    columns = min(3, len(names))
    rows = -(-len(names) // columns)
    figure = Figure(figsize=(4 * columns, 3 * rows), layout="constrained")
    for place, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, columns, place, xlabel="step")
        axes.set_title(name, parse_math=False)
        for label, curves in fits.items():
            curve = curves.get(name, {})
            marker = "." if len(curve) < 20 else None
            axes.plot(list(curve), list(curve.values()), label=label, linewidth=1, marker=marker)
    figure.axes[0].legend(fontsize="small")
    figure.savefig(path, dpi=100)
