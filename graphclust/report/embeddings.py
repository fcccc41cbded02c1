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


def projection(axes: Axes, points: Array, groups: Array) -> None:
    """A t-SNE map, coloured by group. Points that are already a map stay as they are."""
    if points.shape[1] != 2:
        rng, wide = np.random.default_rng(0), points.astype(np.float32)
        distances = euclidean_distances(wide / (abs(wide).max() or 1))
        nearest = exact_neighbours(lambda band: distances[band], len(wide), 3 * PERPLEXITY, rng)
        points = tsne(nearest, PERPLEXITY, rng)
    palette = colormaps["tab10" if groups.max() < 10 else "tab20"]
    colours = np.where(groups[:, None] < 0, (0.8, 0.8, 0.8, 1), palette(groups % palette.N))
    axes.scatter(
        points[:, 0], points[:, 1], np.clip(4000 / len(points), 3, 20), colours, linewidths=0
    )
