"""t-SNE's repulsive forces in two dimensions, by Barnes-Hut over blocks of points.

A block of nearby points shares one walk of the tree, and so one list of the points and cells that
act on it. The sums over that list vectorise.
"""

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray
from scipy.spatial import KDTree

Points = NDArray[np.float32]

BLOCK = 16
# A cell acts as one point if its diagonal is under this share of its distance.
THETA = 0.6


class Repulsion:
    """Groups `points`, shape (2, n), by place. As they move on it gets slower, but stays right."""

    def __init__(self, points: Points) -> None:
        self._order = KDTree(points.T, leafsize=BLOCK // 2, compact_nodes=False).indices
        # Cell c is halved into 2c and 2c + 1, as the k-d tree's are; the last level has the blocks.
        levels = [np.array([[0, 0]]), np.array([[0, points.shape[1]]])]
        while np.diff(levels[-1]).max() > BLOCK:
            start, stop = levels[-1].T
            middle = (start + stop) // 2
            levels.append(np.column_stack([start, middle, middle, stop]).reshape(-1, 2))
        self._spans = np.vstack(levels)

    def __call__(self, points: Points) -> tuple[Points, float]:
        """Σⱼ wᵢⱼ² (yᵢ − yⱼ) for each i, and Σ wᵢⱼ over i ≠ j, where wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²)."""
        x, y = points.take(self._order, axis=1)
        sums = _sums(x, y, self._spans, _cells(x, y, self._spans), self._order)
        return sums[:2], float(sums[2].sum(dtype=np.float64)) - len(x)


@njit(cache=True)
def _cells(x: Points, y: Points, spans: NDArray[np.int64]) -> Points:
    """For each cell and axis: the least, greatest and mean coordinate."""
    cells = np.empty((len(spans), 2, 3), np.float32)
    for axis, values in enumerate((x, y)):
        for cell in range(len(spans) - 1, 0, -1):
            low, high, total = np.inf, -np.inf, 0.0
            if 2 * cell >= len(spans):
                for at in range(spans[cell, 0], spans[cell, 1]):
                    low, high = min(low, values[at]), max(high, values[at])
                    total += values[at]
            else:
                for half in (2 * cell, 2 * cell + 1):
                    low, high = min(low, cells[half, axis, 0]), max(high, cells[half, axis, 1])
                    total += cells[half, axis, 2] * (spans[half, 1] - spans[half, 0])
            cells[cell, axis, 0], cells[cell, axis, 1] = low, high
            cells[cell, axis, 2] = total / (spans[cell, 1] - spans[cell, 0])
    return cells


@njit(cache=True, parallel=True)
def _sums(
    x: Points, y: Points, spans: NDArray[np.int64], cells: Points, order: NDArray[np.int64]
) -> Points:
    sums, blocks = np.empty((3, len(x)), np.float32), len(spans) // 2
    chunks = min(blocks, 64)
    for chunk in prange(chunks):
        sources = np.empty((3, len(x)), np.float32)
        for block in range(
            blocks + chunk * blocks // chunks, blocks + (chunk + 1) * blocks // chunks
        ):
            count = _gather(x, y, spans, cells, block, sources)
            for at in range(spans[block, 0], spans[block, 1]):
                i = order[at]
                sums[0, i], sums[1, i], sums[2, i] = _act(x[at], y[at], sources, count)
    return sums


@njit(cache=True, fastmath=True)
def _gather(
    x: Points, y: Points, spans: NDArray[np.int64], cells: Points, block: int, sources: Points
) -> int:
    """List the place and weight of each thing that acts on `block`, and return their number."""
    count, cell = 0, 1
    while cell:
        # The kernel is flat near 0, so a small cell counts as distant even when it is close.
        size, distance = 0.0, 1.0
        for axis in range(2):
            mean = cells[cell, axis, 2]
            size += (cells[cell, axis, 1] - cells[cell, axis, 0]) ** 2
            distance += max(0, cells[block, axis, 0] - mean, mean - cells[block, axis, 1]) ** 2
        if size < THETA**2 * distance and cell != block:
            sources[0, count], sources[1, count] = cells[cell, 0, 2], cells[cell, 1, 2]
            sources[2, count] = spans[cell, 1] - spans[cell, 0]
            count += 1
        elif 2 * cell < len(spans):
            cell *= 2
            continue
        else:
            for at in range(spans[cell, 0], spans[cell, 1]):
                sources[0, count], sources[1, count], sources[2, count] = x[at], y[at], 1
                count += 1
        while cell % 2:
            cell //= 2
        cell += cell > 0
    return count


@njit(cache=True, fastmath=True, error_model="numpy")
def _act(x: float, y: float, sources: Points, count: int) -> tuple[np.float32, ...]:
    one = np.float32(1)
    along_x = along_y = total = np.float32(0)
    for at in range(count):
        dx, dy = x - sources[0, at], y - sources[1, at]
        kernel = one / (one + dx * dx + dy * dy)
        weighted = kernel * sources[2, at]
        total += weighted
        along_x += weighted * kernel * dx
        along_y += weighted * kernel * dy
    return along_x, along_y, total
