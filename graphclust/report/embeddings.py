"""Pictures of embeddings: heat maps of cosine similarity, and t-SNE maps.

Throughout, `points` has a row for each node, and `groups` gives each node's cluster or class, with
-1 for noise. Sizes of figures and markers were chosen by eye.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from graphclust.manifold import exact_neighbours, tsne

type Array = NDArray[Any]
type DrawPanel = Callable[[Axes, Array, Array], None]

# The default of scikit-learn's TSNE, which also takes about three times as many neighbours.
PERPLEXITY = 30
TSNE_NEIGHBOURS = 3 * PERPLEXITY
# With fewer points than this, there are no neighbourhoods for t-SNE to preserve.
MIN_TSNE_POINTS = 4
# A panel has fewer pixels a side than this, so more nodes would show nothing more.
HEAT_MAP_NODES = 600
# With more numbers than this on a map, they hide the points. It is a judgement.
MAX_NUMBERED_CLUSTERS = 30

# In square points. The markers of a panel share the total, within the limits for one.
TOTAL_MARKER_AREA = 4000
MIN_MARKER_AREA = 3
MAX_MARKER_AREA = 20
# In inches.
PANEL_WIDTH = 2.6
PANEL_HEIGHT = 2.7
COLOUR_BAR_WIDTH = 0.4
NOISE_COLOUR = (0.85, 0.85, 0.85, 1)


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
    _scatter(axes, _in_the_plane(points), groups, marker_scale=1)


def cluster_map(points: Array, groups: Array) -> Figure:
    """Draw a full-size `projection`, with the numbers of the larger clusters on it."""
    figure = Figure(figsize=(7, 6), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[])
    positions = _in_the_plane(points).astype(float)
    _scatter(axes, positions, groups, marker_scale=3)

    numbers, sizes = np.unique(groups[groups >= 0], return_counts=True)
    box = {"boxstyle": "round", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for number in numbers[np.argsort(-sizes)[:MAX_NUMBERED_CLUSTERS]]:
        members = positions[groups == number]
        # The median of a scattered cluster may lie among other clusters, so use a member near it.
        distance_to_median = np.abs(members - np.median(members, axis=0)).sum(axis=1)
        x, y = members[distance_to_median.argmin()]
        axes.text(x, y, str(number), ha="center", va="center", bbox=box)
    return figure


def colours(groups: Array) -> Array:
    """Return an RGBA colour for each entry of `groups`. Noise is grey."""
    # The palette pairs each dark colour with a light one. The first groups get the dark ones.
    pairs = colormaps["tab20"](np.arange(20))
    palette = np.concatenate([pairs[0::2], pairs[1::2]])
    return np.where(groups[:, None] < 0, NOISE_COLOUR, palette[groups % len(palette)])


def _in_the_plane(points: Array) -> Array:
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
    axes.scatter(x, y, s=area * marker_scale, c=colours(groups), linewidths=0)
