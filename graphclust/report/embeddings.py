"""Pictures of embeddings: cosine similarities, and maps."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from graphclust.manifold import exact_neighbours, tsne

Array: TypeAlias = NDArray[Any]
Panel: TypeAlias = Callable[[Axes, Array, Array], None]

PERPLEXITY = 30
HEAT_MAP_NODES = 600


def gallery(samples: Mapping[tuple[str, str], Mapping[str, Array]], panel: Panel) -> Figure:
    """A row for each dataset and a column for each method, from ``points`` and ``groups``."""
    rows, columns = (list(dict.fromkeys(key[part] for key in samples)) for part in (0, 1))
    if len(columns) == 1:
        places = {key: at for at, key in enumerate(samples)}
        rows, columns = columns, rows
    else:
        places = {key: rows.index(key[0]) * len(columns) + columns.index(key[1]) for key in samples}
    figure = Figure(figsize=(2.6 * len(columns) + 0.4, 2.7 * len(rows)), layout="constrained")
    for (data, method), sample in samples.items():
        axes = figure.add_subplot(len(rows), len(columns), 1 + places[data, method])
        axes.set_title(f"{method} on {data}", fontsize="medium", parse_math=False)
        axes.set(xticks=[], yticks=[])
        panel(axes, sample["points"], sample["groups"])
    for image in figure.axes[0].images:
        figure.colorbar(image, ax=figure.axes, shrink=0.7, label="cosine similarity")
    return figure


def similarity(axes: Axes, points: Array, groups: Array) -> None:
    """A heat map of the cosine similarities, with each group's nodes side by side."""
    units = normalize(points[np.argsort(groups[:HEAT_MAP_NODES], kind="stable")])
    axes.imshow(units @ units.T, cmap="RdBu_r", vmin=-1, vmax=1)


def projection(axes: Axes, points: Array, groups: Array, scale: float = 1) -> None:
    """A t-SNE map, coloured by group. Points that are already a map stay as they are."""
    if len(points) < 4:
        points = np.pad(points, ((0, 0), (0, 1)))
    elif points.shape[1] != 2:
        rng, wide = np.random.default_rng(0), points.astype(np.float32)
        distances = euclidean_distances(wide / (abs(wide).max() or 1))
        nearest = exact_neighbours(lambda band: distances[band], len(wide), 3 * PERPLEXITY, rng)
        points = tsne(nearest, PERPLEXITY, rng)
    size = np.clip(4000 / len(points), 3, 20) * scale
    axes.scatter(points[:, 0], points[:, 1], size, colours(groups), linewidths=0)


def cluster_map(points: Array, groups: Array) -> Figure:
    """A t-SNE map with the numbers of the larger clusters on it."""
    figure = Figure(figsize=(7, 6), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[])
    projection(axes, points, groups, scale=3)
    places = np.asarray(axes.collections[0].get_offsets())
    numbers, sizes = np.unique(groups[groups >= 0], return_counts=True)
    for number in numbers[np.argsort(-sizes)[:30]]:
        own = places[groups == number]
        x, y = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        box = {"boxstyle": "round", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
        axes.text(x, y, str(number), ha="center", va="center", bbox=box)
    return figure


def colours(groups: Array) -> Array:
    """One for each group; noise is grey."""
    tens = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    return np.where(groups[:, None] < 0, (0.85, 0.85, 0.85, 1), tens[groups % len(tens)])
