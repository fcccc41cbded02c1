"""t-SNE in two dimensions, from each node's nearest neighbours.

graphclust has its own t-SNE, rather than using openTSNE, because it is several times faster for a
map of the same quality, whether openTSNE uses Barnes-Hut or FFT interpolation. With openTSNE, the
map would take most of the time of a GraphTrees fit. ``benchmarks/library_tsne.py`` measures both.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numba import prange
from numpy.typing import NDArray

from graphclust.core.progress import report_progress
from graphclust.manifold.mesh import mesh_repulsion, mesh_resolves
from graphclust.manifold.neighbours import Neighbours, Values, in_bands
from graphclust.manifold.repulsion import Points, Repulsion
from graphclust.system.compiling import compiled


class Phase(NamedTuple):
    """A run of gradient steps, during which the attraction is multiplied by `exaggeration`."""

    steps: int
    exaggeration: float


# The early exaggeration of 4 is van der Maaten and Hinton's. The numbers of steps are a judgement,
# which trades the last gains in the map's fit against time.
PHASES = (Phase(steps=100, exaggeration=4.0), Phase(steps=300, exaggeration=1.0))
# Each coordinate has a gain on its learning rate, which grows while it keeps its direction and
# shrinks when it turns. These four values are also scikit-learn's, after its early phase.
MOMENTUM = 0.8
GAIN_INCREMENT = 0.2
GAIN_DECAY = 0.8
MIN_GAIN = 0.01
# The Barnes-Hut tree is rebuilt after this many steps. It is a judgement: building a tree takes
# time, and so does using one that is out of date.
STEPS_PER_TREE = 5
# Above this many points, the repulsion comes from a grid where one can resolve the map, and not
# from Barnes-Hut. The two take about the same time at this size.
BARNES_HUT_UP_TO = 100_000
# On such a map, a point whose affinities add up to more than this multiple of the mean takes
# shorter steps. It is a judgement, which leaves all but hubs alone.
MAX_UNDAMPED_PULL = 2.0
# The attraction is computed for this many points at a time, whose neighbours' positions then fit in
# the processor's nearest cache. It does not affect the result.
POINTS_PER_CHUNK = 16
# The standard deviation of the first map, as in van der Maaten and Hinton. A map that has shrunk is
# scaled back up to it.
INITIAL_SPREAD = 1e-2

# A Gaussian has little mass beyond this many neighbours for each unit of perplexity (van der
# Maaten, "Accelerating t-SNE using Tree-Based Algorithms", JMLR 2014).
NEIGHBOURS_PER_PERPLEXITY = 3
# On a small graph, the perplexity is lowered so that a node's neighbours reach over at most half of
# the nodes, since more would blur the clusters. It stops at 5, the low end of the usual range.
MIN_NODES_PER_PERPLEXITY = 2 * NEIGHBOURS_PER_PERPLEXITY
SMALL_GRAPH_PERPLEXITY = 5.0

# Each Gaussian's precision, in units of the range of its squared distances, is found by bisecting
# its logarithm between these bounds. They run from nearly uniform to nearly all on one neighbour,
# and the bisections fix the precision to about 0.1%.
MIN_LOG_PRECISION = -8.0
MAX_LOG_PRECISION = 16.0
BISECTIONS = 14
# No weight is below exp(−25), which keeps products of weights clear of slow subnormal numbers.
MAX_EXPONENT = 25.0


def tsne(neighbours: Neighbours, perplexity: float, rng: np.random.Generator) -> Points:
    """Map nodes to the plane by t-SNE. The result is the same for any number of threads.

    van der Maaten and Hinton, "Visualizing Data using t-SNE", JMLR 2008.

    Parameters
    ----------
    neighbours : Neighbours
        Each node's nearest, about three times as many as `perplexity`.
    perplexity : float
        The effective number of neighbours. It is lowered if there are too few neighbours or nodes.
    rng : numpy.random.Generator
        Draws the first positions.

    Returns
    -------
    ndarray of shape (n_nodes, 2)

    Examples
    --------
    >>> from graphclust.manifold import exact_neighbours
    >>> rng = np.random.default_rng(0)
    >>> x = rng.random(40, dtype=np.float32)
    >>> neighbours = exact_neighbours(lambda nodes: abs(x[nodes, None] - x), 40, 15, rng)
    >>> tsne(neighbours, 5, rng).shape
    (40, 2)
    """
    n, n_neighbours = neighbours.nodes.shape
    if n_neighbours == 0:
        return np.zeros((n, 2), np.float32)
    joint = affinities(neighbours, _usable_perplexity(perplexity, n, n_neighbours))
    indptr = joint.indptr.astype(np.int64)
    # With unsigned indices, numba need not allow for negative ones that count from the end.
    indices = joint.indices.astype(np.uint32)
    probabilities = joint.data
    is_large = n > BARNES_HUT_UP_TO
    damping = _hub_damping(joint) if is_large else 1.0
    del joint
    points = INITIAL_SPREAD * rng.standard_normal((2, n), dtype=np.float32)
    total_steps = sum(phase.steps for phase in PHASES)
    steps_done = 0
    for phase in PHASES:
        # This is also openTSNE's default.
        learning_rate = damping * n / phase.exaggeration
        velocity = np.zeros_like(points)
        gains = np.ones_like(points)
        for step in range(phase.steps):
            report_progress("mapping the nodes by t-SNE", steps_done / total_steps)
            steps_done += 1
            if step % STEPS_PER_TREE == 0:
                # Exaggeration can shrink the map until float32 no longer tells its points apart.
                points -= points.mean(axis=1, keepdims=True)
                scale = INITIAL_SPREAD / np.clip(points.std(), 1e-20, INITIAL_SPREAD)
                points = scale * points
                velocity = scale * velocity
                uses_mesh = is_large and mesh_resolves(points)
                repulsion = mesh_repulsion if uses_mesh else Repulsion(points)
            push, kernel_sum = repulsion(points)
            pull = attraction(indptr, indices, probabilities, points)
            gradient = phase.exaggeration * pull - push / kernel_sum
            is_descending = velocity * gradient < 0
            gains = np.where(
                is_descending, gains + GAIN_INCREMENT, np.maximum(gains * GAIN_DECAY, MIN_GAIN)
            )
            velocity = MOMENTUM * velocity - learning_rate * gains * gradient
            points += velocity
    return points.T.copy()


def affinities(neighbours: Neighbours, perplexity: float) -> sp.csr_array:
    """Return t-SNE's joint probabilities P, which are symmetric and sum to 1.

    They come from a Gaussian over each node's neighbours, whose width gives it that perplexity.
    """
    conditional = np.square(neighbours.distances)
    # Python takes Ctrl-C only between calls of a kernel, so each call gets only a band of nodes.
    for band in in_bands(*conditional.shape):
        conditional[band] = _conditional_probabilities(conditional[band], float(perplexity))
    joint = Neighbours(neighbours.nodes, conditional).to_sparse()
    del conditional
    joint = joint + joint.T
    joint.data /= 2 * joint.shape[0]
    return joint


@compiled(parallel=True, fastmath=True, error_model="numpy")
def attraction(
    indptr: NDArray[np.int64], indices: NDArray[np.uint32], joint: Values, points: Points
) -> Points:
    """Return the attractive forces Σⱼ pᵢⱼ (yᵢ − yⱼ) / (1 + ‖yᵢ − yⱼ‖²), shape (2, n_points).

    The first three arguments are the CSR arrays of P.
    """
    forces = np.empty_like(points)
    one = np.float32(1)
    x, y = points[0], points[1]
    n = len(x)
    # A point's two coordinates are side by side here, so that one read fetches both.
    packed = np.ascontiguousarray(points.T).reshape(-1).view(np.uint64)
    for chunk in prange((n + POINTS_PER_CHUNK - 1) // POINTS_PER_CHUNK):
        start = chunk * POINTS_PER_CHUNK
        stop = min(n, start + POINTS_PER_CHUNK)
        # In a loop that does nothing else, many of these scattered reads are under way at once.
        others = indices[indptr[start] : indptr[stop]]
        fetched = np.empty(len(others), np.uint64)
        for entry in range(len(others)):
            fetched[entry] = packed[others[entry]]
        fetched_coordinates = fetched.view(np.float32)
        for i in range(start, stop):
            force_x = force_y = np.float32(0)
            coordinates = fetched_coordinates[2 * (indptr[i] - indptr[start]) :]
            probabilities = joint[indptr[i] : indptr[i + 1]]
            for entry in range(len(probabilities)):
                dx = x[i] - coordinates[2 * entry]
                dy = y[i] - coordinates[2 * entry + 1]
                weight = probabilities[entry] / (one + dx * dx + dy * dy)
                force_x += weight * dx
                force_y += weight * dy
            forces[0, i] = force_x
            forces[1, i] = force_y
    return forces


def _hub_damping(joint: sp.csr_array) -> Values:
    """Return a factor for each point's learning rate, which is under 1 for a hub.

    A point that is a neighbour of very many is pulled so hard that a whole step overshoots. It then
    swings far out, and the map becomes too wide for the grid.
    """
    pull_over_mean = joint.shape[0] * joint.sum(axis=1)
    return np.asarray(np.minimum(1, MAX_UNDAMPED_PULL / pull_over_mean), np.float32)


def _usable_perplexity(perplexity: float, n_nodes: int, n_neighbours: int) -> float:
    """Lower the perplexity to what the neighbours and the size of the graph allow."""
    neighbour_limit = n_neighbours / NEIGHBOURS_PER_PERPLEXITY
    size_limit = max(SMALL_GRAPH_PERPLEXITY, n_nodes / MIN_NODES_PER_PERPLEXITY)
    return max(1.0, min(perplexity, neighbour_limit, size_limit))


@compiled(parallel=True)
def _conditional_probabilities(squared_distances: Values, perplexity: float) -> Values:
    """Return p(j | i) for each node i and each of its neighbours j."""
    probabilities = np.empty_like(squared_distances)
    for i in prange(len(squared_distances)):
        _fit_gaussian(squared_distances[i], perplexity, probabilities[i])
    return probabilities


@compiled()
def _fit_gaussian(squared_distances: Values, perplexity: float, probabilities: Values) -> None:
    """Fill `probabilities` with a Gaussian of that perplexity. The distances must be sorted."""
    nearest = squared_distances[0]
    # The floor avoids a division by zero when all the neighbours are equally far.
    distance_range = max(squared_distances[-1] - nearest, 1e-30)
    low = MIN_LOG_PRECISION
    high = MAX_LOG_PRECISION
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        precision = np.exp(middle) / distance_range
        total = 0.0
        weighted_exponents = 0.0
        for j in range(len(probabilities)):
            exponent = min(precision * (squared_distances[j] - nearest), MAX_EXPONENT)
            probabilities[j] = np.exp(np.float32(-exponent))
            total += probabilities[j]
            weighted_exponents += probabilities[j] * exponent
        entropy = np.log(total) + weighted_exponents / total
        if entropy > np.log(perplexity):
            low = middle
        else:
            high = middle
    for j in range(len(probabilities)):
        probabilities[j] /= total
