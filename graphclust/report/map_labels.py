"""Where to put the clusters' numbers on a map, so that each stands among its own points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from graphclust.core.graph import Labels

# With more numbers than this on a map, they hide the points. It is a judgement.
MAX_LABELS = 30
# A label covers about this share of the map's width, to each side of its centre.
LABEL_RADIUS = 0.025
RADIUS_PER_LEVEL = 0.015
# Covering a point of another cluster costs as much as covering this many of its own gains.
COST_OF_OTHER_POINT = 3
# A place is better the more of its cluster lies this near, so that no small dense island wins.
PATCH_RADIUS = 0.1


def label_places(
    positions: NDArray[Any], groups: Labels, depth: int = 0
) -> dict[int, tuple[float, float]]:
    """Return a place for the number of each of the largest groups that has a patch of its own.

    `depth` is how many levels lie above the groups, each of which makes a number longer.
    """
    radius = LABEL_RADIUS + depth * RADIUS_PER_LEVEL
    if len(positions) == 0:
        return {}
    # The axes of a map are scaled separately.
    spans = np.ptp(positions, axis=0)
    scaled = positions / np.where(spans > 0, spans, 1)
    n_covered = _count_near(scaled, radius)
    is_free = np.ones(len(scaled), dtype=bool)
    numbers, sizes = np.unique(groups[groups >= 0], return_counts=True)
    places = {}
    for number in numbers[np.argsort(-sizes, kind="stable")[:MAX_LABELS]]:
        members = np.flatnonzero(groups == number)
        n_own = _count_near(scaled[members], radius)
        merit = n_own - COST_OF_OTHER_POINT * (n_covered[members] - n_own)
        merit *= _count_near(scaled[members], PATCH_RADIUS)
        merit[~is_free[members]] = 0
        if merit.max() > 0:
            best = members[merit.argmax()]
            x, y = positions[best].tolist()
            places[int(number)] = x, y
            is_free &= np.linalg.norm(scaled - scaled[best], axis=1) > 2 * radius
    return places


def _count_near(points: NDArray[Any], radius: float) -> Labels:
    """Count the `points` that a label at each of them would cover."""
    return np.asarray(KDTree(points).query_ball_point(points, radius, return_length=True))
