"""The critical-difference diagram of Demšar (JMLR 2006, figure 1a).

Methods hang from an axis of mean ranks, and a bar joins those that cannot be told apart. One unit
of height is one line of text, and the sizes were chosen by eye.
"""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from graphclust.data.own_outputs import DIAGRAM_CREATOR
from graphclust.report.fonts import add_fallback_fonts

AXIS_INCHES = 4.5
LINE_INCHES = 0.22
DOTS_PER_INCH = 200
# The distance between two bars, in lines.
BAR_SPACING = 0.45
# An axis with more ranks than this has a number on only some of them.
MAX_NUMBERED_RANKS = 15
VERDICT_CHARACTERS_PER_LINE = 90


def diagram(ranking: Mapping[str, Any], file_format: str, formulas: Sequence[str] = ()) -> bytes:
    """Return what `draw` draws, as the contents of a ``png``, ``pdf`` or ``svg`` file."""
    figure = draw(ranking, formulas)
    add_fallback_fonts(figure)
    buffer = io.BytesIO()
    # By this, a later bench tells its diagram from a user's own figure.
    metadata = {"Creator": DIAGRAM_CREATOR}
    # Many publishers refuse the Type 3 fonts that Matplotlib embeds by default.
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(
            buffer, format=file_format, dpi=DOTS_PER_INCH, bbox_inches="tight", metadata=metadata
        )
    return buffer.getvalue()


def draw(ranking: Mapping[str, Any], formulas: Sequence[str]) -> Figure:
    """Draw the diagram, whose names lie outside the figure unless it is saved with a tight box.

    `ranking` is what `Ranking.to_dict` returns. A name that has one of `formulas` is set as math.
    """
    mean_ranks = dict(sorted(ranking["mean_ranks"].items(), key=lambda item: item[1]))
    first_name_depth = 1 + BAR_SPACING * len(ranking["groups"])
    depth = first_name_depth + math.ceil(len(mean_ranks) / 2)
    height_above_axis = 3

    figure = Figure(figsize=(AXIS_INCHES, LINE_INCHES * (depth + height_above_axis)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    # With few datasets, the critical difference can be longer than the axis of ranks.
    last_position = max(len(mean_ranks), 1 + ranking["critical_difference"])
    axes.set(xlim=(1, last_position), ylim=(depth, -height_above_axis))
    _draw_scale(axes, len(mean_ranks), ranking["critical_difference"])
    _draw_names(axes, mean_ranks, first_name_depth, formulas)
    for number, group in enumerate(ranking["groups"], start=1):
        ranks = [mean_ranks[name] for name in group]
        # The round ends keep a bar visible when its methods have the same rank.
        bar = {"linewidth": 3.5, "marker": "o", "markersize": 3.5, "markeredgewidth": 0}
        _line(axes, [min(ranks), max(ranks)], [BAR_SPACING * number] * 2, **bar)
    verdict = textwrap.fill(ranking["verdict"], VERDICT_CHARACTERS_PER_LINE)
    axes.text((1 + len(mean_ranks)) / 2, depth, verdict, ha="center", va="top", fontsize="small")
    return figure


def _draw_scale(axes: Axes, n_ranks: int, critical_difference: float) -> None:
    """Draw the axis of ranks, and above it a ruler as long as the critical difference."""
    _line(axes, [1, n_ranks], [0, 0])
    step = math.ceil(n_ranks / MAX_NUMBERED_RANKS)
    for rank in range(1, n_ranks + 1):
        _line(axes, [rank, rank], [0, -0.3])
        if (rank - 1) % step == 0:
            axes.text(rank, -0.4, str(rank), ha="center", va="bottom")
    _line(axes, [1, 1 + critical_difference], [-1.8, -1.8], marker="|")
    label = f"CD = {critical_difference:.2f}"
    axes.text(1 + critical_difference / 2, -2, label, ha="center", va="bottom")


def _draw_names(
    axes: Axes, mean_ranks: Mapping[str, float], first_depth: float, formulas: Sequence[str]
) -> None:
    """Lead a line from each rank to its name, with the better half of the names on the left."""
    n_names = len(mean_ranks)
    margin = 0.03 * n_names
    for position, (name, rank) in enumerate(mean_ranks.items()):
        # The outermost rank of each side has the top line, so that no lines cross.
        if position < n_names / 2:
            depth = first_depth + position
            end, alignment, label = 1 - margin, "right", f"{name} ({rank:.2f}) "
        else:
            depth = first_depth + n_names - 1 - position
            end, alignment, label = n_names + margin, "left", f" ({rank:.2f}) {name}"
        _line(axes, [rank, rank, end], [0, depth, depth])
        is_math = any(formula in name for formula in formulas) and _can_set_as_math(name)
        axes.text(end, depth, label, ha=alignment, va="center", parse_math=is_math)


def _can_set_as_math(name: str) -> bool:
    """Return whether Matplotlib knows the commands in `name`, which may be a paper's own."""
    try:
        MathTextParser("path").parse(name)
    except ValueError:
        return False
    return True


def _line(axes: Axes, x: Sequence[float], y: Sequence[float], **style: Any) -> None:
    axes.plot(x, y, **{"color": "black", "linewidth": 0.8, "clip_on": False, **style})
