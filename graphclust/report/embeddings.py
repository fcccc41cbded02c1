"""Pictures of embeddings: heat maps of cosine similarity, and t-SNE maps.

Throughout, `points` has a row for each node, and `groups` gives each node's cluster or class, with
-1 for noise. Sizes of figures and markers were chosen by eye.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from graphclust.manifold import exact_neighbours, tsne
from graphclust.report.colours import colour_of
from graphclust.report.groups import largest
from graphclust.report.map_labels import MAX_LABELS, label_places

type Array = NDArray[Any]
type DrawPanel = Callable[[Axes, Array, Array], None]

# The default of scikit-learn's TSNE, which also takes about three times as many neighbours.
PERPLEXITY = 30
TSNE_NEIGHBOURS = 3 * PERPLEXITY
# With fewer points than this, there are no neighbourhoods for t-SNE to preserve.
MIN_TSNE_POINTS = 4
# A panel has fewer pixels a side than this, so more nodes would show nothing more.
HEAT_MAP_NODES = 600

# In square points. The markers of a panel share the total, within the limits for one.
TOTAL_MARKER_AREA = 4000
MIN_MARKER_AREA = 3
MAX_MARKER_AREA = 20
# In inches.
PANEL_WIDTH = 2.6
PANEL_HEIGHT = 2.7
COLOUR_BAR_WIDTH = 0.4


def gallery(samples: Mapping[tuple[str, str], Mapping[str, Array]], panel: DrawPanel) -> Figure:
    """Draw a grid with a row for each dataset and a column for each method.

    Parameters
    ----------
    samples : mapping
        By (dataset, method), the arrays ``points`` and ``groups``.
    panel : callable
        Draws one sample: `similarity` or `projection`.
    """
    datasets = list(dict.fromkeys(dataset for dataset, _ in samples))
    methods = list(dict.fromkeys(method for _, method in samples))
    if len(methods) == 1:
        # One row suits a page better than one column.
        n_rows, n_columns = 1, len(datasets)
    else:
        n_rows, n_columns = len(datasets), len(methods)
    size = (PANEL_WIDTH * n_columns + COLOUR_BAR_WIDTH, PANEL_HEIGHT * n_rows)
    figure = Figure(figsize=size, layout="constrained")
    for (dataset, method), sample in samples.items():
        position = datasets.index(dataset) * len(methods) + methods.index(method)
        axes = figure.add_subplot(n_rows, n_columns, position + 1)
        axes.set_title(f"{method} on {dataset}", fontsize="medium", parse_math=False)
        axes.set(xticks=[], yticks=[])
        panel(axes, sample["points"], sample["groups"])
    heat_maps = figure.axes[0].images
    if heat_maps:
        figure.colorbar(heat_maps[0], ax=figure.axes, shrink=0.7, label="cosine similarity")
    return figure


def similarity(axes: Axes, points: Array, groups: Array) -> None:
    """Draw a heat map of the first nodes' cosine similarities, with each group's side by side."""
    by_group = np.argsort(groups[:HEAT_MAP_NODES], kind="stable")
    unit_vectors = normalize(points[by_group])
    axes.imshow(unit_vectors @ unit_vectors.T, cmap="RdBu_r", vmin=-1, vmax=1)


def projection(axes: Axes, points: Array, groups: Array) -> None:
    """Draw a t-SNE map, coloured by group. Points in two dimensions are drawn as they are."""
    _scatter(axes, in_the_plane(points), groups, marker_scale=1)


def cluster_map(positions: Array, groups: Array, names: Mapping[int, str]) -> Figure:
    """Draw a full-size map, with a legend of the `names` of the largest clusters."""
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[])
    _scatter(axes, positions, groups, marker_scale=3)
    box = {"boxstyle": "round", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for number, (x, y) in label_places(positions, groups).items():
        axes.text(x, y, str(number), ha="center", va="center", bbox=box)

    numbers, sizes = np.unique(groups[np.isin(groups, list(names))], return_counts=True)
    entries = {
        number: f"{number}: {names[number]}" for number in numbers[largest(sizes, MAX_LABELS)]
    }
    if (groups < 0).any():
        entries[-1] = "in no cluster"
    dots = [Line2D([], [], marker="o", linestyle="", color=colour_of(number)) for number in entries]
    legend = figure.legend(
        dots, list(entries.values()), loc="outside right upper", fontsize="small"
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def in_the_plane(points: Array) -> Array:
    """Return two coordinates for each point."""
    if len(points) < MIN_TSNE_POINTS:
        # The column of zeros stands in if there is no second one.
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    if points.shape[1] == 2:
        return points
    points = points.astype(np.float32)
    # Scaling to at most 1 keeps the squared distances within the range of float32.
    distances = euclidean_distances(points / (abs(points).max() or 1))
    rng = np.random.default_rng(0)
    neighbours = exact_neighbours(lambda rows: distances[rows], len(points), TSNE_NEIGHBOURS, rng)
    return tsne(neighbours, PERPLEXITY, rng)


def _scatter(axes: Axes, positions: Array, groups: Array, marker_scale: float) -> None:
    area = np.clip(TOTAL_MARKER_AREA / len(positions), MIN_MARKER_AREA, MAX_MARKER_AREA)
    x, y = positions.T
    axes.scatter(x, y, s=area * marker_scale, c=list(map(colour_of, groups)), linewidths=0)
