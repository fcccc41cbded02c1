"""t-SNE's repulsive forces in two dimensions, by the Barnes-Hut approximation.

Barnes-Hut sorts the points into a tree of *cells*, and lets a distant cell act as one heavy point
at its centre. It usually walks the tree once for each point. Here the leaves are *blocks* of nearby
points, and a block shares one walk. That walk lists the *sources*, the points and cells that act on
the block, and the sums over such a flat list compile to vector instructions.

The tree is stored like a binary heap. Cell 1 is the root, cell c has the children 2c and 2c + 1,
and the second half of the cells are the blocks. Cell 0 is unused.
"""

import numpy as np
from numba import prange
from numpy.typing import NDArray
from scipy.spatial import KDTree

from graphclust.system.compiling import compiled

Points = NDArray[np.float32]
# Row c holds the start and stop of cell c's points, once they are sorted in the tree's order.
Spans = NDArray[np.int64]

# The most points in a block. It is a judgement: larger blocks walk less, but have more sources.
BLOCK_SIZE = 16
# θ of Barnes-Hut: a cell acts as one point if its diagonal is under this share of its distance. It
# is a judgement, a little faster and coarser than scikit-learn's default of 0.5.
THETA = 0.6
# The kernel is called for this many blocks at a time, since Python takes Ctrl-C only between calls.
# They are split into at most this many chunks, which threads share out, and each chunk allocates
# its list of sources once. Both numbers are judgements, and neither affects the result.
BLOCKS_PER_CALL = 2048
MAX_CHUNKS = 64

# What the last axis of the cells' statistics holds.
LOW = 0
HIGH = 1
MEAN = 2


class Repulsion:
    """A Barnes-Hut tree, which computes the repulsive forces when it is called.

    It can be called again after the points have moved. Its cells then overlap, which makes it
    slower but no less accurate.

    Parameters
    ----------
    points : ndarray of shape (2, n_points)
        The positions by which the points are grouped into cells.
    """

    def __init__(self, points: Points) -> None:
        self._order = KDTree(points.T, leafsize=BLOCK_SIZE // 2, compact_nodes=False).indices
        # Each cell is split at its median, as the k-d tree's are.
        unused_cell = np.array([[0, 0]])
        root = np.array([[0, points.shape[1]]])
        levels = [unused_cell, root]
        while np.diff(levels[-1]).max() > BLOCK_SIZE:
            start, stop = levels[-1].T
            middle = (start + stop) // 2
            levels.append(np.column_stack([start, middle, middle, stop]).reshape(-1, 2))
        self._spans = np.vstack(levels)

    def __call__(self, points: Points) -> tuple[Points, float]:
        """Sum over all pairs of points, with the kernel wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²).

        Returns
        -------
        forces : ndarray of shape (2, n_points)
            Σⱼ wᵢⱼ² (yᵢ − yⱼ) for each point i.
        kernel_sum : float
            Σ wᵢⱼ over all i ≠ j, by which t-SNE divides the forces.
        """
        x, y = points.take(self._order, axis=1)
        cells = _cell_statistics(x, y, self._spans)
        sums = np.empty((3, len(x)), np.float32)
        n_cells = len(self._spans)
        for first_block in range(n_cells // 2, n_cells, BLOCKS_PER_CALL):
            n_blocks = min(BLOCKS_PER_CALL, n_cells - first_block)
            _sum_for_blocks(x, y, self._spans, cells, self._order, first_block, n_blocks, sums)
        # Each point's sum includes its kernel with itself, which is 1.
        kernel_sum = float(sums[2].sum(dtype=np.float64)) - len(x)
        return sums[:2], kernel_sum


@compiled()
def _cell_statistics(x: Points, y: Points, spans: Spans) -> Points:
    """Return each cell's lowest, highest and mean coordinate on each axis, shape (cells, 2, 3)."""
    cells = np.empty((len(spans), 2, 3), np.float32)
    for axis, coordinates in enumerate((x, y)):
        # Going backwards reaches the children before their parent.
        for cell in range(len(spans) - 1, 0, -1):
            low = np.inf
            high = -np.inf
            total = 0.0
            is_block = 2 * cell >= len(spans)
            if is_block:
                for point in range(spans[cell, 0], spans[cell, 1]):
                    low = min(low, coordinates[point])
                    high = max(high, coordinates[point])
                    total += coordinates[point]
            else:
                for child in (2 * cell, 2 * cell + 1):
                    low = min(low, cells[child, axis, LOW])
                    high = max(high, cells[child, axis, HIGH])
                    total += cells[child, axis, MEAN] * (spans[child, 1] - spans[child, 0])
            cells[cell, axis, LOW] = low
            cells[cell, axis, HIGH] = high
            cells[cell, axis, MEAN] = total / (spans[cell, 1] - spans[cell, 0])
    return cells


@compiled(parallel=True)
def _sum_for_blocks(
    x: Points,
    y: Points,
    spans: Spans,
    cells: Points,
    order: NDArray[np.int64],
    first_block: int,
    n_blocks: int,
    sums: Points,
) -> None:
    """Write `_sums_for_point` of these blocks' points to `sums`, in the points' original order."""
    n_chunks = min(n_blocks, MAX_CHUNKS)
    for chunk in prange(n_chunks):
        sources = np.empty((3, len(x)), np.float32)
        start = first_block + chunk * n_blocks // n_chunks
        stop = first_block + (chunk + 1) * n_blocks // n_chunks
        for block in range(start, stop):
            n_sources = _list_sources(x, y, spans, cells, block, sources)
            for point in range(spans[block, 0], spans[block, 1]):
                force_x, force_y, kernel_sum = _sums_for_point(
                    x[point], y[point], sources, n_sources
                )
                sums[0, order[point]] = force_x
                sums[1, order[point]] = force_y
                sums[2, order[point]] = kernel_sum


@compiled(fastmath=True)
def _list_sources(
    x: Points, y: Points, spans: Spans, cells: Points, block: int, sources: Points
) -> int:
    """Write the x, y and weight of all that acts on `block` to `sources`, and return how many."""
    n_sources = 0
    cell = 1
    while cell != 0:
        squared_diagonal = 0.0
        # This starts at 1 because the kernel is flat near 0, so that a small cell counts as distant
        # even when it is close.
        squared_distance = 1.0
        for axis in range(2):
            centre = cells[cell, axis, MEAN]
            squared_diagonal += (cells[cell, axis, HIGH] - cells[cell, axis, LOW]) ** 2
            gap = max(0, cells[block, axis, LOW] - centre, centre - cells[block, axis, HIGH])
            squared_distance += gap**2
        has_children = 2 * cell < len(spans)
        if squared_diagonal < THETA**2 * squared_distance and cell != block:
            sources[0, n_sources] = cells[cell, 0, MEAN]
            sources[1, n_sources] = cells[cell, 1, MEAN]
            sources[2, n_sources] = spans[cell, 1] - spans[cell, 0]
            n_sources += 1
        elif has_children:
            cell *= 2
            continue
        else:
            for point in range(spans[cell, 0], spans[cell, 1]):
                sources[0, n_sources] = x[point]
                sources[1, n_sources] = y[point]
                sources[2, n_sources] = 1
                n_sources += 1
        # Climb out of right children, and move on to the next sibling. Climbing past the root
        # reaches cell 0, which ends the walk.
        while cell % 2 == 1:
            cell //= 2
        if cell > 0:
            cell += 1
    return n_sources


# Unless it is inlined, this has two compiled copies: its own, used by the process that compiled it,
# and one in its caller's cache file, used by later processes. `fastmath` lets the two add in
# different orders, and t-SNE would magnify that rounding into a different map.
@compiled(fastmath=True, error_model="numpy", forceinline=True)
def _sums_for_point(x: float, y: float, sources: Points, n_sources: int) -> tuple[np.float32, ...]:
    """Return the force on a point along x and along y, and the sum of its kernel values."""
    # A plain 1 or 0 would make numba compute in float64, which halves the values in each vector.
    one = np.float32(1)
    force_x = force_y = kernel_sum = np.float32(0)
    for source in range(n_sources):
        dx = x - sources[0, source]
        dy = y - sources[1, source]
        kernel = one / (one + dx * dx + dy * dy)
        weighted_kernel = kernel * sources[2, source]
        kernel_sum += weighted_kernel
        force_x += weighted_kernel * kernel * dx
        force_y += weighted_kernel * kernel * dy
    return force_x, force_y, kernel_sum
