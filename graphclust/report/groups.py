"""Small operations on groups of nodes, which several parts of a report share."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Labels


def membership_matrix(groups: Labels, n_groups: int) -> sp.csr_array:
    """Return a 0/1 matrix of shape (n_groups, n_nodes). A node of group -1 is in none."""
    nodes = np.flatnonzero(groups >= 0)
    ones = np.ones(len(nodes), dtype=np.float32)
    return sp.csr_array((ones, (groups[nodes], nodes)), shape=(n_groups, len(groups)))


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
