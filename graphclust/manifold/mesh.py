"""t-SNE's repulsive forces in two dimensions, by interpolation on a grid.

Each point is shared among the four grid points around it. The sums over all pairs are then
convolutions, which FFTs compute, and each point reads its result from the same four grid points.
The grid's cost does not depend on the number of points, so on a large map this beats Barnes-Hut.

Linderman, Rachh, Hoskins, Steinerberger and Kluger, "Fast interpolation-based t-SNE for improved
visualization of single-cell RNA-seq data", Nature Methods 2019.
"""

import math
from functools import lru_cache

import numpy as np
from numba import prange
from numpy.typing import NDArray
from scipy import fft

from graphclust.manifold.repulsion import Points
from graphclust.system.compiling import compiled

Grid = NDArray[np.float32]

# The distance between grid points. It is a judgement: the kernel varies over a distance of 1, and
# at this spacing the forces are about as accurate as those of Barnes-Hut.
SPACING = 0.25
# The number of cells on a side stays within these bounds, and the spacing gives way. The first
# resolves the tiny map of the early steps. The second bounds the time for a wide map, whose forces
# are then blurred at short range. That moves points within their clusters, but not between them.
MIN_CELLS = 64
MAX_CELLS = 500
# The grid's width is a power of this number, so that many steps can use the same kernels.
WIDTH_RATIO = 1.1
# A grid that is coarser than `SPACING` must have this many cells across the middle half of the
# points. It is a judgement, which a map that fills most of its grid meets several times over.
MIN_CELLS_ACROSS_MIDDLE = 30


def mesh_resolves(points: Points) -> bool:
    """Return whether the grid would be fine enough for these points.

    Early on, a few hubs can swing far out while the rest are still in one spot. On a grid that wide
    the rest would barely repel each other, and the map would never unfold.
    """
    finest_spacing = np.ptp(points, axis=1).max() / MAX_CELLS
    if finest_spacing <= SPACING:
        return True
    lower, upper = np.quantile(points, [0.25, 0.75], axis=1)
    return bool((upper - lower).max() >= MIN_CELLS_ACROSS_MIDDLE * finest_spacing)


def mesh_repulsion(points: Points) -> tuple[Points, float]:
    """Return the forces and the sum of the kernel, as a call of `Repulsion` does."""
    offsets = points - points.min(axis=1, keepdims=True)
    # The floor avoids the logarithm of zero when all the points coincide.
    map_width = max(float(offsets.max()), 1e-20)
    width = WIDTH_RATIO ** math.ceil(math.log(map_width, WIDTH_RATIO))
    n_cells = int(np.clip(width / SPACING, MIN_CELLS, MAX_CELLS))
    spacing = width / n_cells
    coordinates = offsets / np.float32(spacing)
    # A point on the far edge of the last cell starts a cell of its own.
    size = n_cells + 2
    # An FFT's convolution wraps around, unless the grid is padded to twice its size.
    padded_size = fft.next_fast_len(2 * size, real=True)
    shape = (padded_size, padded_size)
    density = fft.rfft2(_spread(coordinates, size).astype(np.float32), shape)
    fields = np.empty((size, size, 3), np.float32)
    for number, kernel in enumerate(_kernel_spectra(padded_size, spacing)):
        fields[:, :, number] = fft.irfft2(density * kernel, shape)[:size, :size]
    sums = _interpolate(fields, coordinates)
    # Each point's sum includes its kernel with itself, which is about 1.
    return sums[:2], float(sums[2].sum(dtype=np.float64)) - points.shape[1]


@lru_cache(maxsize=1)
def _kernel_spectra(size: int, spacing: float) -> list[NDArray[np.complex64]]:
    """Return the FFTs of w² dx, w² dy and w = 1 / (1 + dx² + dy²), on a grid that wraps around."""
    dy = (spacing * size * fft.fftfreq(size)).astype(np.float32)
    dx = dy[:, None]
    kernel = 1 / (1 + dx**2 + dy**2)
    squared = kernel**2
    return [fft.rfft2(values) for values in (squared * dx, squared * dy, kernel)]


@compiled()
def _spread(coordinates: Points, size: int) -> NDArray[np.float64]:
    """Return each grid point's share of the points. One thread adds them, always in one order."""
    density = np.zeros((size, size))
    for point in range(coordinates.shape[1]):
        for row, column, share in _corners(coordinates[0, point], coordinates[1, point]):
            density[row, column] += share
    return density


@compiled(parallel=True)
def _interpolate(fields: Grid, coordinates: Points) -> Points:
    """Return the value of each field at each point, shape (3, n_points)."""
    values = np.empty((3, coordinates.shape[1]), np.float32)
    for point in prange(coordinates.shape[1]):
        corners = _corners(coordinates[0, point], coordinates[1, point])
        for field in range(3):
            total = 0.0
            for row, column, share in corners:
                total += share * fields[row, column, field]
            values[field, point] = total
    return values


@compiled(forceinline=True)
def _corners(x: float, y: float) -> tuple[tuple[int, int, float], ...]:
    """Return the row, the column and the bilinear weight of each grid point around a point."""
    row = int(x)
    column = int(y)
    down = x - row
    right = y - column
    return (
        (row, column, (1 - down) * (1 - right)),
        (row, column + 1, (1 - down) * right),
        (row + 1, column, down * (1 - right)),
        (row + 1, column + 1, down * right),
    )
