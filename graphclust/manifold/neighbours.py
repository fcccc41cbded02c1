"""Lists of nearest neighbours, and the exact search for them under any dissimilarity.

Ties are broken at random. Files are often sorted by class, so breaking ties by node number would
leak the labels.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.progress import report_progress
from graphclust.system.bands import row_bands

type Nodes = NDArray[np.int32]
type Values = NDArray[np.float32]
# `measure(nodes, others)` returns the dissimilarity of nodes[i] and others[i, j] at [i, j].
type Measure = Callable[[Nodes, Nodes], Values]

# A band of rows holds about this many values, or 4 MB of float32. It is a judgement: large enough
# to hide Python's overhead, and small enough for the temporary arrays to cost little memory.
VALUES_PER_BAND = 2**20


class Neighbours(NamedTuple):
    """Each node's nearest other nodes, nearest first.

    Attributes
    ----------
    nodes : ndarray of shape (n_nodes, count)
        The neighbours' numbers.
    distances : ndarray of shape (n_nodes, count)
        Their dissimilarities from the node.
    """

    nodes: Nodes
    distances: Values

    def to_sparse(self) -> sp.csr_array:
        """Return the distances as a matrix of shape (n_nodes, n_nodes), in the same order."""
        n, count = self.nodes.shape
        # scipy would widen the columns' numbers to match 64-bit row starts.
        row_starts = count * np.arange(n + 1, dtype=sp.get_index_dtype(maxval=n * count))
        return sp.csr_array(
            (self.distances.flatten(), self.nodes.flatten(), row_starts), shape=(n, n)
        )


def in_bands(n_nodes: int, width: int) -> list[Nodes]:
    """Split the nodes into bands, so that a large matrix can be computed a few rows at a time.

    Parameters
    ----------
    n_nodes : int
    width : int
        The number of values in each node's row.

    Returns
    -------
    list of ndarray
        Runs of consecutive node numbers, whose rows hold about a million values for each run.

    Examples
    --------
    >>> [band.tolist() for band in in_bands(5, width=500_000)]
    [[0, 1], [2, 3], [4]]
    """
    nodes = np.arange(n_nodes, dtype=np.int32)
    return [nodes[rows] for rows in row_bands(n_nodes, width, VALUES_PER_BAND)]


def exact_neighbours(
    rows: Callable[[Nodes], Values], n_nodes: int, count: int, rng: np.random.Generator
) -> Neighbours:
    """Find each node's nearest neighbours by comparing all pairs, a band of rows at a time.

    Parameters
    ----------
    rows : callable
        ``rows(nodes)`` returns the dissimilarities of those nodes to every node, in a new array of
        shape (len(nodes), n_nodes). The search overwrites that array.
    n_nodes : int
    count : int
        The number of neighbours, which is lowered to ``n_nodes - 1`` if it is more.
    rng : numpy.random.Generator
        Breaks ties.

    Returns
    -------
    Neighbours

    Examples
    --------
    >>> x = np.array([0, 1, 5], dtype=np.float32)
    >>> rng = np.random.default_rng(0)
    >>> exact_neighbours(lambda nodes: abs(x[nodes, None] - x), 3, 1, rng).nodes.tolist()
    [[1], [0], [1]]
    """
    count = min(count, n_nodes - 1)
    node_bands = in_bands(n_nodes, n_nodes)
    bands: list[Neighbours] = []
    for band in node_bands:
        report_progress("finding nearest neighbours", len(bands) / len(node_bands))
        distances = rows(band)
        # A node is not its own neighbour.
        distances[np.arange(len(band)), band] = np.inf
        all_nodes = np.broadcast_to(np.arange(n_nodes, dtype=np.int32), distances.shape)
        bands.append(_closest(all_nodes, distances, count, rng))
    return _stack(bands)


def _closest(
    candidates: Nodes, distances: Values, count: int, rng: np.random.Generator
) -> Neighbours:
    """Select the `count` closest candidates in each row, and sort them by distance."""
    # The columns are shuffled, so that ties are broken at random.
    shuffled = rng.permutation(distances.shape[1])
    smallest = np.argpartition(distances.take(shuffled, axis=1), count - 1, axis=1)[:, :count]
    columns = shuffled[smallest]
    rows = np.arange(len(distances))[:, None]
    columns = columns[rows, np.argsort(distances[rows, columns], axis=1)]
    return Neighbours(candidates[rows, columns], distances[rows, columns])


def _stack(bands: Sequence[Neighbours]) -> Neighbours:
    """Join the results for consecutive bands of nodes."""
    return Neighbours(
        nodes=np.vstack([band.nodes for band in bands]),
        distances=np.vstack([band.distances for band in bands]),
    )
