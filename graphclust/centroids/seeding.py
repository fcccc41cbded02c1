"""The first centres, by greedy k-means++."""

import numpy as np

from graphclust.centroids.points import Array, Points

# The centres are drawn from a sample of this many points for each cluster, but no fewer than
# FEWEST_POINTS in all. Both are judgements: a start only has to land in the right cluster.
POINTS_PER_CLUSTER = 50
FEWEST_POINTS = 1000


def seeding_sample(points: Points, k: int, rng: np.random.Generator) -> Points:
    """Return the points among which the first centres are chosen."""
    return points.coreset(max(FEWEST_POINTS, POINTS_PER_CLUSTER * k), rng)


def first_centres(points: Points, k: int, restarts: int, rng: np.random.Generator) -> Array:
    """Return centres of shape (restarts, k, n_dimensions).

    Each is the best of a few candidates, drawn in proportion to their squared distance from the
    centres before it (Arthur and Vassilvitskii, "k-means++", SODA 2007).
    """
    # The paper suggests about log k candidates, and this is scikit-learn's number.
    n_candidates = 2 + int(np.log(k))
    rows = points.rows(slice(0, len(points)))
    lengths: Array = points.squared_lengths().astype(points.dtype)
    weights = (points.weights / points.weights.sum()).astype(points.dtype)
    each_restart = np.arange(restarts)

    def distances_from(indices: Array) -> Array:
        distances = points.scorer(points.at(indices.ravel()))(rows)
        distances += lengths
        return distances.reshape(*indices.shape, len(points))

    chosen = np.empty((restarts, k), dtype=np.intp)
    chosen[:, 0] = _draw(weights[None], restarts, rng)
    nearest = distances_from(chosen[:, 0])
    for step in range(1, k):
        # Rounding can make a distance slightly negative.
        candidates = _draw(weights * np.maximum(nearest, 0), n_candidates, rng)
        distances = distances_from(candidates)
        np.minimum(distances, nearest[:, None], out=distances)
        best = (distances @ weights).argmin(axis=1)
        chosen[:, step] = candidates[each_restart, best]
        nearest = distances[each_restart, best]
    starts = points.at(chosen.ravel()).reshape(restarts, k, -1)
    for centres in starts:
        set_repeats_aside(points, centres)
    return starts


def set_repeats_aside(points: Points, centres: Array) -> None:
    """Move each centre that equals an earlier one away from it, in place.

    Rounding would otherwise divide equal points between equal centres.
    """
    step = np.sqrt(points.variance) or abs(points.origin).max() or 1
    seen = set()
    for centre in centres:
        key = centre.tobytes()
        if key in seen:
            centre += step
        seen.add(key)


def _draw(shares: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw `count` column numbers for each row, in proportion to that row's values."""
    totals = shares.cumsum(axis=1, dtype=np.float64)
    targets = rng.random((len(shares), count)) * totals[:, -1:]
    return np.array([row.searchsorted(drawn) for row, drawn in zip(totals, targets, strict=True)])
