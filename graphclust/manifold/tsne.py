"""t-SNE in two dimensions, from each node's nearest neighbours."""

import numpy as np
import scipy.sparse as sp
from numba import njit, prange
from numpy.typing import NDArray

from graphclust.manifold.neighbours import Neighbours, Values
from graphclust.manifold.repulsion import Points, Repulsion

# Steps, and the exaggeration of the attraction during them.
PHASES = ((100, 4.0), (300, 1.0))
MOMENTUM = 0.8
REGROUP_EVERY = 5
LEAST_SPREAD = 1e-2


def tsne(neighbours: Neighbours, perplexity: float, rng: np.random.Generator) -> Points:
    """Map the nodes to the plane, shape (n_nodes, 2), with the same result for any thread count.

    van der Maaten and Hinton, "Visualizing Data using t-SNE", JMLR 2008. Give it about three
    times `perplexity` neighbours; with fewer, the perplexity is lowered to suit.
    """
    n, count = neighbours.nodes.shape
    if count == 0:
        return np.zeros((n, 2), np.float32)
    # A neighbourhood that reaches over half of a small graph would blur its clusters.
    joint = affinities(neighbours, max(1.0, min(perplexity, count / 3, max(5.0, n / 6))))
    pairs = joint.indptr.astype(np.int64), joint.indices.astype(np.uint32), joint.data
    points = LEAST_SPREAD * rng.standard_normal((2, n), dtype=np.float32)
    for steps, exaggeration in PHASES:
        velocity, gains = np.zeros_like(points), np.ones_like(points)
        for step in range(steps):
            if step % REGROUP_EVERY == 0:
                # Exaggeration can shrink the map until float32 no longer tells its points apart.
                points -= points.mean(axis=1, keepdims=True)
                growth = LEAST_SPREAD / np.clip(points.std(), 1e-20, LEAST_SPREAD)
                points, velocity = growth * points, growth * velocity
                repulsion = Repulsion(points)
            push, total = repulsion(points)
            gradient = exaggeration * attraction(*pairs, points) - push / total
            gains = np.where(velocity * gradient < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            velocity = MOMENTUM * velocity - n / exaggeration * gains * gradient
            points += velocity
    return points.T.copy()


def affinities(neighbours: Neighbours, perplexity: float) -> sp.csr_array:
    """P: symmetric, summing to 1, from a Gaussian of that perplexity around each node."""
    conditional = _gaussians(np.square(neighbours.distances), float(perplexity))
    matrix = Neighbours(neighbours.nodes, conditional).to_sparse()
    matrix = matrix + matrix.T
    matrix.data /= 2 * len(conditional)
    return matrix


@njit(cache=True, parallel=True, fastmath=True, error_model="numpy")
def attraction(
    indptr: NDArray[np.int64], indices: NDArray[np.uint32], joint: Values, points: Points
) -> Points:
    """Σⱼ pᵢⱼ wᵢⱼ (yᵢ − yⱼ) for each i."""
    pull, one = np.empty_like(points), np.float32(1)
    x, y = points[0], points[1]
    for i in prange(len(x)):
        along_x = along_y = np.float32(0)
        others, weights = indices[indptr[i] : indptr[i + 1]], joint[indptr[i] : indptr[i + 1]]
        for at in range(len(others)):
            dx, dy = x[i] - x[others[at]], y[i] - y[others[at]]
            weight = weights[at] / (one + dx * dx + dy * dy)
            along_x += weight * dx
            along_y += weight * dy
        pull[0, i], pull[1, i] = along_x, along_y
    return pull


@njit(cache=True, parallel=True)
def _gaussians(squares: Values, perplexity: float) -> Values:
    rows = np.empty_like(squares)
    for i in prange(len(squares)):
        _fit_gaussian(squares[i], perplexity, rows[i])
    return rows


@njit(cache=True)
def _fit_gaussian(squares: Values, perplexity: float, row: Values) -> None:
    """Bisect the logarithm of the precision, until the row has that perplexity."""
    span, low, high = max(squares[-1] - squares[0], 1e-30), -8.0, 16.0
    for _ in range(14):
        middle = (low + high) / 2
        precision, total, energy = np.exp(middle) / span, 0.0, 0.0
        for j in range(len(row)):
            # The cap keeps products of these weights clear of slow subnormal numbers.
            excess = min(precision * (squares[j] - squares[0]), 25.0)
            row[j] = np.exp(np.float32(-excess))
            total += row[j]
            energy += row[j] * excess
        if np.log(total) + energy / total > np.log(perplexity):
            low = middle
        else:
            high = middle
    for j in range(len(row)):
        row[j] /= total
