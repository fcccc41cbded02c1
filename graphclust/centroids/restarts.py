"""Running the restarts, and keeping the best."""

import numpy as np

from graphclust.centroids.lloyd import lloyd
from graphclust.centroids.points import Array, Points
from graphclust.centroids.seeding import first_centres, seeding_sample

# Restarts run together until they have this many centres, past which a matrix product gains no
# more speed, or until their centres hold this many values, which bounds the memory.
CENTRES_PER_BATCH = 256
VALUES_PER_BATCH = 2**20


def best_centres(
    points: Points, k: int, restarts: int, max_iter: int, rng: np.random.Generator
) -> Array:
    """Return the centres, of shape (k, n_dimensions), of the restart with the lowest inertia."""
    n_dimensions = points.matrix.shape[1]
    batch_size = max(1, min(CENTRES_PER_BATCH, VALUES_PER_BATCH // n_dimensions) // k)
    candidates = seeding_sample(points, k, rng)
    best = None
    for done in range(0, restarts, batch_size):
        starts = first_centres(candidates, k, min(batch_size, restarts - done), rng)
        best = lloyd(points, starts, max_iter, rival=best)
    assert best is not None
    return best[0]
