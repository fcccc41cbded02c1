"""Small operations on groups of nodes, which several parts of a report share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.placement.neighbours import as_memberships
from graphclust.system.bands import sparse_bands


def membership_matrix(groups: Labels, n_groups: int) -> sp.csr_array:
    """Return a 0/1 matrix of shape (n_groups, n_nodes). A node of group -1 is in none."""
    return as_memberships(groups, n_groups).T.tocsr()


def weights_by_group(
    adjacency: sp.csr_array, groups: Labels, n_groups: int
) -> Iterator[tuple[slice, sp.coo_array]]:
    """Yield bands of nodes, with the weight of each one's edges into each group that it reaches.

    Every node must be in a group. Each matrix has a row for each node of its band.
    """
    # In the narrowest integer type, the groups of a million nodes stay in the cache.
    narrow = groups.astype(np.min_scalar_type(n_groups))
    identity = sp.eye_array(n_groups, dtype=np.float32, format="csr")
    for rows, _ in sparse_bands(adjacency.indptr):
        band = adjacency[rows]
        ends = narrow.take(band.indices).astype(band.indices.dtype)
        repeating = sp.csr_array((band.data, ends, band.indptr), (band.shape[0], n_groups))
        # The product adds up the entries that share a column, without sorting them.
        yield rows, (repeating @ identity).tocoo()


def weights_between_groups(
    adjacency: sp.csr_array, groups: Labels, n_groups: int
) -> NDArray[np.float64]:
    """Return the weight of the edges from each group to each. A node of group -1 is in none."""
    # Those nodes get the last row and column, which are then dropped.
    size = n_groups + 1
    groups = groups % size
    totals = np.zeros(size * size)
    for rows, band in weights_by_group(adjacency, groups, size):
        cells = groups[rows].take(band.row) * size + band.col
        np.add.at(totals, cells, band.data.astype(np.float64))
    return totals.reshape(size, size)[:-1, :-1]


def largest(sizes: NDArray[Any], count: int) -> Labels:
    """Return the positions of the `count` largest sizes, in their original order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def highest(nodes: Labels, values: NDArray[Any], count: int) -> Labels:
    """Return the `count` of `nodes` whose entries in `values` are highest, the highest first."""
    if len(nodes) > count:
        nodes = np.sort(nodes[np.argpartition(-values[nodes], count)[:count]])
    return nodes[np.argsort(-values[nodes], kind="stable")]


def evenly_spaced(nodes: Labels, count: int) -> Labels:
    """Return at most `count` of `nodes`, from all along the array."""
    if len(nodes) <= count:
        return nodes
    return nodes[np.linspace(0, len(nodes) - 1, count).astype(np.int64)]
