"""Reducing dense rows to a few columns, by directions that are fitted to a sample of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from graphclust.core.graph import Graph
from graphclust.embedding import Vectors, unit_rows
from graphclust.metrics.features import (
    gaussianised,
    heavy_tailed_columns,
    rounding_steps,
    standardised,
    unrounded,
)
from graphclust.propagation import walks_from
from graphclust.system.bands import by_bands

# Directions are fitted to at most this many rows. It is a judgement, which bounds the time.
SAMPLE_ROWS = 250_000
# The same for a graph's own features, which may be far wider than an embedding.
SAMPLE_ROWS_OF_FEATURES = 100_000
# Rows this short are coordinates, whose length matters as much as their direction.
MAX_COORDINATE_COLUMNS = 3
# Whitening treats a variance below this share of the largest as that share, so as not to blow up
# rounding errors.
MIN_RELATIVE_VARIANCE = 1e-4
# A column's entropy is estimated from the spacings of this many quantiles of this many rows. The
# floor, in standard deviations, bounds the weight of a column in which one value is common.
WIDTH_QUANTILES = 32
ROWS_FOR_WIDTHS = 10_000
MIN_SPACING = 2e-3
# A column with heavy tails is mapped to its normal scores through this many of its quantiles.
TAIL_QUANTILES = 512


@dataclass(frozen=True)
class Projection:
    """A map of rows onto the principal components of the rows that it was fitted to."""

    mean: Vectors
    directions: Vectors
    scales_rows: bool

    @classmethod
    def fit(
        cls, points: Vectors, width: int, whiten: bool = False, scale_rows: bool = True
    ) -> Self:
        """Find the components. The arguments are those of `principal_coordinates`."""
        scale_rows = scale_rows and points.shape[1] > MAX_COORDINATE_COLUMNS
        if scale_rows:
            points = unit_rows(points)
        mean = points.mean(axis=0, dtype=np.float64).astype(points.dtype)
        centred = points - mean
        variances, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
        if whiten:
            floored = np.maximum(variances, MIN_RELATIVE_VARIANCE * variances[-1])
            directions = directions / np.sqrt(floored + 1e-30)
        return cls(mean, directions[:, ::-1][:, :width].astype(np.float32), scale_rows)

    def __call__(self, points: Vectors) -> Vectors:
        """Return the coordinates of each row."""

        def project(rows: slice) -> Vectors:
            band = unit_rows(points[rows]) if self.scales_rows else points[rows]
            return np.asarray((band - self.mean) @ self.directions)

        return by_bands(project, *points.shape)


def principal_coordinates(
    points: Vectors, width: int, whiten: bool = False, scale_rows: bool = True
) -> Vectors:
    """Return the leading `width` principal components of the rows.

    With `scale_rows`, rows of more than three columns are first scaled to unit length. With
    `whiten`, every component has the same variance.
    """
    return Projection.fit(points[sampled_rows(len(points))], width, whiten, scale_rows)(points)


def sampled_rows(n_rows: int, at_most: int = SAMPLE_ROWS) -> slice | NDArray[np.int64]:
    """Return an index of all the rows, or of a fixed random sample if there are too many."""
    if n_rows <= at_most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, at_most, replace=False, shuffle=False))


def noise_widths(numbers: Vectors) -> Vectors:
    """Return the width of each standardised column without its gaps, which its entropy gives."""
    rows = numbers[sampled_rows(len(numbers), ROWS_FOR_WIDTHS)]
    sample = unrounded(rows, rounding_steps(rows))
    spacings = np.diff(np.quantile(sample, np.linspace(0, 1, WIDTH_QUANTILES + 1), axis=0), axis=0)
    return np.asarray(np.exp(np.log(np.maximum(spacings, MIN_SPACING)).mean(axis=0)), np.float32)


def leading_numbers(graph: Graph, width: int, seed: int) -> Vectors:
    """Standardise a graph's dense features and keep `width` directions, without copying them whole.

    The directions are those in which the features vary most, fall into separate groups, or go
    together along edges. The last two matter where no direction has more variance than another.
    """
    features = np.asarray(graph.features)
    nodes = np.arange(graph.n_nodes)[sampled_rows(graph.n_nodes, SAMPLE_ROWS_OF_FEATURES)]
    neighbours = walks_from(graph, nodes, 1, np.random.default_rng(seed))[:, 0]
    scaled = _Scaler(features[nodes])
    own = scaled(features[nodes])

    widths = noise_widths(own)
    weights = np.median(widths) / widths
    scatter = (own.T @ own).astype(np.float64) * np.outer(weights, weights)
    along_edges = (own.T @ scaled(features[neighbours])).astype(np.float64)
    # Neighbours that differ say as much as neighbours that agree, so only the size counts.
    strengths, axes = np.linalg.eigh((along_edges + along_edges.T) / 2)
    scatter += (axes * abs(strengths)) @ axes.T
    directions = np.linalg.eigh(scatter)[1][:, ::-1][:, :width].astype(np.float32)
    return by_bands(lambda rows: scaled(features[rows]) @ directions, *features.shape)


class _Scaler:
    """Does to any rows what `split_features` does to the numbers of a sample."""

    def __init__(self, sample: Vectors) -> None:
        self._range = sample.min(axis=0), sample.max(axis=0)
        self._mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        deviation = sample.std(axis=0, dtype=np.float64).astype(np.float32)
        self._deviation = np.where(deviation > 0, deviation, 1)
        standard = standardised(sample)
        heavy = heavy_tailed_columns(standard, keep_gaps=True)
        scores = gaussianised(standard[:, heavy], keep_gaps=False)
        ranks = np.linspace(0, len(sample) - 1, TAIL_QUANTILES).astype(np.int64)
        self._quantiles = {
            column: (np.sort(sample[:, column])[ranks], np.sort(scores[:, place])[ranks])
            for place, column in enumerate(heavy)
        }

    def __call__(self, rows: Vectors) -> Vectors:
        # An extreme value that the sample missed must not outweigh all the other rows.
        scaled: Vectors = rows.clip(*self._range)
        scaled -= self._mean
        scaled /= self._deviation
        for column, (values, scores) in self._quantiles.items():
            scaled[:, column] = np.interp(rows[:, column], values, scores)
        return scaled
