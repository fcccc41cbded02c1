"""Lloyd's iterations, for several restarts at once."""

from collections.abc import Callable
from functools import partial

import numpy as np

from graphclust.centroids.points import Array, Points, Rows, require_finite
from graphclust.centroids.seeding import set_repeats_aside

# A restart ends when its centres' squared distances from the means of their points add up to no
# more than this share of the mean variance of a dimension. It is scikit-learn's rule.
TOLERANCE = 1e-4
# While the inertia falls, centres go past the means by this share of the means' last move. Values
# from 0.5 to 1 all took fewer iterations than 0, and ended at an inertia as low or lower.
MOMENTUM = 0.7
# A restart is given up if it would still trail the leader after this many iterations like its
# last. It is a judgement: progress mostly slows, so such a restart seldom wins.
ITERATIONS_TO_CATCH_UP = 10
# A squared distance under this share of the points' variance may be only rounding error.
MIN_DISTANCE = 1e-5
# A cluster with under this share of the mean weight is empty, and holds only rounding error.
MIN_WEIGHT = 1e-7


def lloyd(
    points: Points, starts: Array, max_iter: int, rival: tuple[Array, float] | None = None
) -> tuple[Array, float]:
    """Move each restart's centres to the means of their points, and return the best restart.

    Parameters
    ----------
    points : Points
    starts : ndarray of shape (restarts, k, n_dimensions)
    max_iter : int
    rival : tuple, optional
        The result of earlier restarts, which is returned unless one of these beats it.

    Returns
    -------
    centres : ndarray of shape (k, n_dimensions)
    gain : float
        How far their inertia is below that of a single centre at the origin.
    """
    restarts, k, n_dimensions = starts.shape
    tolerance = TOLERANCE * points.variance / n_dimensions
    min_weight = MIN_WEIGHT * points.weights.mean()
    best, best_gain = rival or (starts[0], -np.inf)

    # These have a row for each restart that is still running. The label k means no cluster yet.
    centres = means = starts
    labels = np.full((restarts, len(points)), k, dtype=np.min_scalar_type(k))
    sums = np.zeros_like(starts)
    sizes = np.zeros((restarts, k))
    gains = np.full(restarts, -np.inf)
    for iteration in range(1, max_iter + 1):
        _reassign(points, centres, labels, sums, sizes)
        last_means, last_gains = means, gains
        means = sums / np.maximum(sizes, min_weight)[:, :, None]
        require_finite(means)
        is_empty = sizes < min_weight
        has_empty = is_empty.any(axis=1)
        for restart in np.flatnonzero(has_empty):
            means[restart, is_empty[restart]] = centres[restart, is_empty[restart]]
            _move_empty_centres(points, means[restart], is_empty[restart])
        gains = np.vecdot(_squared_distances(means, points.origin), sizes)

        has_ended = _squared_distances(means, centres).sum(axis=1) <= tolerance
        has_ended |= iteration == max_iter
        for restart in np.flatnonzero(has_ended):
            if gains[restart] > best_gain:
                best, best_gain = means[restart], gains[restart]
        progress = gains - last_gains
        has_ended |= gains + ITERATIONS_TO_CATCH_UP * abs(progress) < max(best_gain, gains.max())
        if has_ended.all():
            break

        # The first move is from a single point to a mean, which shows no trend.
        has_trend = (progress > 0) & ~has_empty & (iteration > 1)
        centres = means + MOMENTUM * has_trend[:, None, None] * (means - last_means)
        if has_ended.any():
            centres, means, labels, sums, sizes, gains = (
                array[~has_ended] for array in (centres, means, labels, sums, sizes, gains)
            )
    return best, float(best_gain)


def nearest_centres(points: Points, centres: Array) -> tuple[Array, Array]:
    """Return the number of each point's nearest centre, and its score for that centre."""
    score = points.scorer(centres)
    labels = np.empty(len(points), dtype=np.int64)
    lowest: Array = np.empty(len(points), dtype=points.dtype)

    def assign(block: slice) -> None:
        with np.errstate(invalid="ignore"):
            labels[block], lowest[block] = _argmin_and_min(score(points.rows(block)))

    list(points.map_blocks(assign, len(centres)))
    require_finite(lowest)
    return labels, lowest


def _reassign(points: Points, centres: Array, labels: Array, sums: Array, sizes: Array) -> None:
    """Give each point to its nearest centre, and update `labels`, `sums` and `sizes` in place."""
    score = points.scorer(centres.reshape(sizes.size, -1))
    for changes in points.map_blocks(partial(_reassign_block, points, score, labels), sizes.size):
        if changes is not None:
            sums += changes[0].reshape(sums.shape)
            sizes += changes[1].reshape(sizes.shape)


def _reassign_block(
    points: Points, score: Callable[[Rows], Array], labels: Array, block: slice
) -> tuple[Array, Array] | None:
    """Update a block's labels, and return the changes in the clusters' sums and sizes, if any."""
    rows = points.rows(block)
    before = labels[:, block]
    scores = score(rows).reshape(len(labels), -1, rows.shape[0])
    after, _ = _argmin_and_min(scores)
    moved = np.flatnonzero((before != after).any(axis=0))
    if len(moved) == 0:
        return None
    clusters = np.arange(scores.shape[1], dtype=labels.dtype)[:, None]
    joined = after.take(moved, axis=1)[:, None] == clusters
    left = before.take(moved, axis=1)[:, None] == clusters
    labels[:, block] = after

    # This has a row for each restart's cluster, and a column for each point that moved.
    transfers = (joined.view(np.int8) - left.view(np.int8)).reshape(-1, len(moved))
    weights = points.weights[block][moved]
    if len(moved) < rows.shape[0]:
        rows = rows[moved]
    size_changes = transfers.astype(points.dtype)
    if (weights != 1).any():
        # In float32, the error that a heavy point left behind could outweigh the light ones.
        size_changes = size_changes * weights
    return size_changes @ rows, size_changes.sum(axis=1)


def _argmin_and_min(scores: Array) -> tuple[Array, Array]:
    """Reduce scores of shape (..., k, n_rows) over the k centres. The last of equals wins.

    This is several times faster than NumPy's ``argmin``, which takes one row at a time.
    """
    k = scores.shape[-2]
    lowest = scores.min(axis=-2)
    is_lowest = (scores == lowest[..., None, :]).view(np.uint8)
    numbers = np.arange(k, dtype=np.min_scalar_type(k))[:, None]
    return (is_lowest * numbers).max(axis=-2), lowest


def _squared_distances(first: Array, second: Array) -> Array:
    differences = first - second
    return np.asarray(np.vecdot(differences, differences))


def _move_empty_centres(points: Points, centres: Array, is_empty: Array) -> None:
    """Put the centres of empty clusters on the points that are farthest from any centre."""
    distances = nearest_centres(points, centres)[1] + points.squared_lengths()
    is_apart = distances > MIN_DISTANCE * points.variance
    apart = np.flatnonzero(is_apart & (points.weights > 0))
    empty = np.flatnonzero(is_empty)[: len(apart)]
    farthest = apart[np.argsort(-distances[apart], kind="stable")[: len(empty)]]
    centres[empty] = points.at(farthest)
    set_repeats_aside(points, centres)
