"""What the readers return: a graph and its node data as they are in their files, not yet joined."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.data.ids import consecutive_ids
from graphclust.data.limits import check_limit
from graphclust.data.tables import Table
from graphclust.errors import InputError
from graphclust.system.bands import lower_triangle, upper_triangle

DIRECTION_IGNORED = "the edges' direction was ignored"


class ColumnRole(NamedTuple):
    """What a column of an input file was used for.

    Attributes
    ----------
    file, column : str
        The names of the file and of the column.
    role : str
        Such as ``"source"``, ``"id"``, ``"numeric"`` or ``"unused: constant"``.
    """

    file: str
    column: str
    role: str


class NodeData(NamedTuple):
    """Features or labels that were given apart from the graph.

    Attributes
    ----------
    name : str
        What messages call it, which is usually its file's path.
    content : Table, array or sparse matrix
        It has a row for each node that it describes.
    sets_order : bool
        Whether the nodes take the order of its rows, so that results can be set beside them.
    """

    name: str
    content: Any
    sets_order: bool = False


class Relations(NamedTuple):
    """The relations of a graph that has several.

    Attributes
    ----------
    names : list of str
    codes : ndarray of shape (n_listed_edges,)
        Each edge's relation, as an index into `names`.
    column : str or None
        The column that they were read from.
    """

    names: list[str]
    codes: NDArray[Any]
    column: str | None = None


class RelationWeight(NamedTuple):
    """A relation, its number of edges, and its weight: the share of those that is kept."""

    name: str
    edges: int
    weight: float


class Sides(NamedTuple):
    """The two kinds of node in two-mode data.

    Attributes
    ----------
    wanted : {"source", "target", "both"}
        The side whose clusters are returned.
    is_target : ndarray of shape (n_nodes,)
    has_integer_ids : bool
        Whether the ids, without any `prefix`, are returned as integers.
    """

    wanted: str
    is_target: NDArray[np.bool_]
    has_integer_ids: bool = False

    @property
    def is_main(self) -> NDArray[np.bool_]:
        """Which nodes are on the side that was asked for, or on the source if both were."""
        return self.is_target if self.wanted == "target" else ~self.is_target

    @property
    def prefix(self) -> str:
        """What sets the other side's ids apart, if the two sides have any in common."""
        return "source:" if self.wanted == "target" else "target:"

    def with_more_nodes(self, count: int) -> "Sides":
        """Return the sides after some nodes have been added to the main one."""
        added = np.full(count, self.wanted == "target")
        return self._replace(is_target=np.concatenate([self.is_target, added]))


@dataclass
class RawGraph:
    """A graph as its source gives it, possibly with loops and with repeated or directed edges.

    Nodes are referred to by their index, from 0 to ``n_nodes - 1``. Joining the graph with its
    features and labels changes it in place: it may gain nodes, ids, roles and notes.

    Attributes
    ----------
    name : str
        What messages call it, which is usually its file's path.
    n_nodes : int
    sources, targets : ndarray of shape (n_listed_edges,)
        The indices of the nodes at the ends of each edge.
    weights : ndarray of shape (n_listed_edges,) or None
    relations : Relations or None
    sides : Sides or None
    needs_edges : bool
        Whether no edges were given, so that each node is to be linked to its nearest neighbours.
    ids : pyarrow.Array or None
        Each node's id as text. A bare matrix has none, and its nodes are called by number.
    first_id : int
        The number of the first node, where nodes or rows are called by number.
    has_node_order : bool
        Whether the source lists its nodes in an order of its own. An edge list does not, so the
        rows of an array cannot be matched with its nodes by position.
    has_numeric_ids : bool
        Whether the source stored the ids as numbers. If they are whole, they are returned as such.
    attributes : Table or None
        The nodes' attributes, not yet encoded, with a row for each node.
    not_features : dict
        Why some of those attributes are no features, by name.
    features, labels : array-like or None
        Features and labels that need no encoding, with a row for each node.
    roles : list of ColumnRole
        What each column of the input was used for.
    notes : list of str
        What was merged, dropped or assumed.
    """

    name: str
    n_nodes: int
    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any] | None = None
    relations: Relations | None = None
    sides: Sides | None = None
    needs_edges: bool = False
    ids: pa.Array | None = None
    first_id: int = 0
    has_node_order: bool = True
    has_numeric_ids: bool = False
    attributes: Table | None = None
    not_features: dict[str, str] = field(default_factory=dict)
    features: Any = None
    labels: Any = None
    roles: list[ColumnRole] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def ids_or_numbers(self) -> pa.Array:
        """Return each node's id as text, or its number if the graph has no ids."""
        if self.ids is not None:
            return self.ids
        return consecutive_ids(self.n_nodes, self.first_id)

    def keep_edges(self, is_kept: NDArray[np.bool_]) -> None:
        """Drop the listed edges for which `is_kept` is false."""
        self.sources = self.sources[is_kept]
        self.targets = self.targets[is_kept]
        if self.weights is not None:
            self.weights = self.weights[is_kept]
        if self.relations is not None:
            self.relations = self.relations._replace(codes=self.relations.codes[is_kept])


def from_matrix(
    name: str,
    adjacency: Any,
    *,
    ids: pa.Array | None = None,
    has_numeric_ids: bool = True,
    features: Any = None,
    labels: Any = None,
) -> RawGraph:
    """Make a `RawGraph` from a dense or sparse adjacency matrix. The keywords are its fields."""
    shape = np.shape(adjacency)
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] == 0:
        raise InputError(
            f"An adjacency matrix must be square and not empty, but this has shape {shape}. "
            "If it holds features, give it as --features. If its rows and columns are different "
            "things, give --two-mode."
        )
    check_limit("nodes", shape[0])
    if not sp.issparse(adjacency) and adjacency.dtype == np.float16:
        # scipy's sparse matrices cannot hold float16.
        adjacency = adjacency.astype(np.float32)
    if np.iscomplexobj(adjacency):
        raise InputError("Its values are complex numbers, which cannot be edge weights.")

    # A symmetric matrix lists each edge twice, and those are not repeats to be reported or summed.
    compressed = sp.csr_array(adjacency)
    notes = []
    upper = upper_triangle(compressed)
    # Transposing takes most of the time, so only half of the matrix is transposed.
    if (lower_triangle(compressed) != upper.T).nnz > 0:
        edges = sp.coo_array(adjacency)
        if (edges.row < edges.col).any() and (edges.row > edges.col).any():
            notes.append(DIRECTION_IGNORED)
    elif isinstance(adjacency, sp.coo_array | sp.coo_matrix):
        # Compressing has added up any entries that repeat, which are still to be reported.
        edges = sp.triu(adjacency)
    else:
        edges = upper.tocoo(copy=False)
    return RawGraph(
        name=name,
        n_nodes=shape[0],
        sources=edges.row,
        targets=edges.col,
        weights=edges.data,
        ids=ids,
        has_numeric_ids=has_numeric_ids,
        features=features,
        labels=labels,
        notes=notes,
    )


def from_relations(name: str, matrices: Mapping[Any, Any], **node_data: Any) -> RawGraph:
    """Make a `RawGraph` from an adjacency matrix for each relation, over the same nodes."""
    parts = [from_matrix(name, matrix, **node_data) for matrix in matrices.values()]
    if len({part.n_nodes for part in parts}) > 1:
        sizes = ", ".join(
            f"{key} has {part.n_nodes:,}" for key, part in zip(matrices, parts, strict=True)
        )
        raise InputError(f"Every relation needs the same nodes, but {sizes}.")
    codes = np.repeat(np.arange(len(parts)), [len(part.sources) for part in parts])
    return replace(
        parts[0],
        sources=np.concatenate([part.sources for part in parts]),
        targets=np.concatenate([part.targets for part in parts]),
        weights=np.concatenate([np.asarray(part.weights) for part in parts]),
        relations=Relations(list(map(str, matrices)), codes) if len(parts) > 1 else None,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )
