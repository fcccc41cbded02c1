"""The colour of each cluster, which is the same in every plot and table."""

from graphclust.report.levels import path_of

# Matplotlib's palette tab20, with the dark colours first. Its greys would look like noise.
PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b"),
    *("#e377c2", "#bcbd22", "#17becf", "#aec7e8", "#ffbb78", "#98df8a"),
    *("#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#dbdb8d", "#9edae5"),
)
NOISE_COLOUR = "#b8b8b8"


def colour_of(number: int | str) -> str:
    """Return a cluster's colour. A part of a cluster has that of its number within its parent."""
    last = path_of(number)[-1]
    return NOISE_COLOUR if last < 0 else PALETTE[last % len(PALETTE)]
