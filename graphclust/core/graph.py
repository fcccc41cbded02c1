"""The attributed graph that methods see, and its conversions. It holds no labels."""

import hashlib
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.errors import InputError
from graphclust.system.bands import row_bands

if TYPE_CHECKING:
    from torch_geometric.data import Data

type Labels = NDArray[np.int64]
type Matrix = NDArray[np.float32] | sp.csr_array

# Features are stored sparse if under this share of them is non-zero. It is a judgement: sparse
# storage is smaller below a half, but dense products are faster for each entry.
SPARSE_BELOW = 0.25
# A float32 value, to which a sparse matrix adds an int32 column index.
BYTES_PER_DENSE_ENTRY = 4
BYTES_PER_SPARSE_ENTRY = 8
# 16 hexadecimal digits are 64 bits, which is enough to tell one user's graphs apart.
FINGERPRINT_DIGITS = 16


class Column(NamedTuple):
    """The description of one feature, which is one column of `Graph.features`.

    Attributes
    ----------
    name : str
        The feature's name, such as ``city=Paris``.
    kind : {"numeric", "categorical", "text"}
        The kind of value that it was encoded from.
    source : str
        The column of the user's table that it was encoded from, such as ``city``.
    """

    name: str
    kind: Literal["numeric", "categorical", "text"]
    source: str


class Graph:
    """An undirected graph with optional node features.

    Parameters
    ----------
    adjacency : sparse or dense matrix of shape (n_nodes, n_nodes)
        Non-negative edge weights. Self-loops are dropped, and a pair that is given in both
        directions keeps the larger weight.
    features : sparse or dense matrix of shape (n_nodes, n_features), optional
        Finite numbers.
    columns : sequence of Column, optional
        One for each feature. By default they are numeric, and named ``x0``, ``x1``, ...
    copy : bool, default True
        If False, dense float32 `features` are kept and not copied, so they must not change later.

    Attributes
    ----------
    adjacency : scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        Symmetric, float32, and without self-loops.
    features : numpy.ndarray, scipy.sparse.csr_array or None
        Float32, of shape (n_nodes, n_features). It is sparse when under a quarter of the entries
        are non-zero, whichever form was given.
    columns : tuple of Column
        The description of each feature.

    Examples
    --------
    >>> Graph([[1, 1, 0], [0, 0, 1], [0, 0, 0]])
    Graph(3 nodes, 2 edges, 0 features)
    """

    def __init__(
        self,
        adjacency: Any,
        features: Any = None,
        columns: Sequence[Column] | None = None,
        *,
        copy: bool = True,
    ) -> None:
        self.adjacency: sp.csr_array = _as_adjacency(adjacency)
        self.features: Matrix | None = _as_features(features, self.n_nodes, copy)
        if columns is None:
            columns = _default_columns(self.n_features)
        if len(columns) != self.n_features:
            raise InputError(f"{len(columns)} columns describe {self.n_features} features.")
        self.columns = tuple(columns)

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return int(self.adjacency.shape[0])

    @property
    def n_edges(self) -> int:
        """The number of undirected edges, each of which the adjacency matrix stores twice."""
        return int(self.adjacency.nnz) // 2

    @property
    def n_features(self) -> int:
        """The number of feature columns, which is 0 if there are no features."""
        return 0 if self.features is None else int(self.features.shape[1])

    @property
    def feature_bytes(self) -> int:
        """The memory that the features take, in bytes."""
        if self.features is None:
            return 0
        if isinstance(self.features, np.ndarray):
            return BYTES_PER_DENSE_ENTRY * self.features.size
        return BYTES_PER_SPARSE_ENTRY * int(self.features.nnz)

    @property
    def weighted(self) -> bool:
        """Whether any edge has a weight other than 1."""
        return bool((self.adjacency.data != 1).any())

    @cached_property
    def fingerprint(self) -> str:
        """A short hash of the edges, weights, features and column kinds."""
        digest = hashlib.sha256(" ".join(column.kind for column in self.columns).encode())
        for matrix in (self.adjacency, self.features):
            if isinstance(matrix, sp.csr_array):
                digest.update(matrix.indptr.astype(np.int64).data)
                for band in row_bands(matrix.nnz, width=1):
                    digest.update(matrix.indices[band].astype(np.int64).data)
                digest.update(matrix.data.data)
            elif matrix is not None:
                digest.update(matrix.data)
        return digest.hexdigest()[:FINGERPRINT_DIGITS]

    def unweighted(self) -> "Graph":
        """Return the same graph with every edge at weight 1."""
        if not self.weighted:
            return self
        return Graph(self.adjacency != 0, self.features, self.columns, copy=False)

    def to_pyg(self) -> "Data":
        """Return a copy of the graph for PyTorch Geometric.

        Every method's ``fit`` accepts the result, and sees the same graph in it.

        Returns
        -------
        torch_geometric.data.Data
            It is on the CPU, and has these attributes:

            - ``num_nodes``.
            - ``edge_index``: int64, of shape (2, 2 * n_edges), with each edge in both directions.
            - ``edge_weight``: float32, of shape (2 * n_edges,), if the graph is weighted.
            - ``x``: dense float32, of shape (n_nodes, n_features), if there are features.
            - ``columns``: the `Column` of each feature, if they are not the default ones.

        Examples
        --------
        >>> Graph([[0, 1], [1, 0]], features=[[0.5], [2.0]]).to_pyg()
        Data(x=[2, 1], edge_index=[2, 2], num_nodes=2)
        """
        # PyG takes seconds to import, and nothing else in the core needs it.
        from torch_geometric.data import Data
        from torch_geometric.utils import from_scipy_sparse_matrix

        edge_index, weights = from_scipy_sparse_matrix(self.adjacency)
        # `clone` and `new_tensor` copy, so that a change to the result cannot reach this graph.
        data = Data(
            x=None if self.features is None else weights.new_tensor(dense(self.features)),
            edge_index=edge_index,
            edge_weight=weights.clone() if self.weighted else None,
            num_nodes=self.n_nodes,
        )
        if self.columns != _default_columns(self.n_features):
            data.columns = self.columns
        return data

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes} nodes, {self.n_edges} edges, {self.n_features} features)"


def dense(matrix: Matrix) -> NDArray[np.float32]:
    """Return a sparse or dense matrix as a NumPy array. A dense one is not copied.

    Examples
    --------
    >>> dense(Graph([[0, 1], [1, 0]]).adjacency).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    return np.asarray(matrix.toarray() if isinstance(matrix, sp.sparray) else matrix)


def as_graph(source: Any) -> Graph:
    """Convert a PyG ``Data``, a networkx graph or an adjacency matrix to a `Graph`.

    Features come from ``Data.x``, or from the networkx node attribute ``x``. Labels are not copied.
    """
    if isinstance(source, Graph):
        return source
    if (data := as_pyg_data(source)) is not None:
        columns = None if data.x is None else _pyg_columns(data)
        return Graph(pyg_adjacency(data), pyg_features(data), columns)
    # A caller that holds a networkx graph has imported networkx, so it need not be imported here.
    networkx = sys.modules.get("networkx")
    if networkx is not None and isinstance(source, networkx.Graph):
        rows = [row for _, row in source.nodes(data="x") if row is not None]
        features = np.vstack(rows) if rows else None
        return Graph(networkx.to_scipy_sparse_array(source), features)
    if sp.issparse(source) or isinstance(source, np.ndarray):
        return Graph(source)
    raise InputError(
        "Expected a Graph, a PyG Data, a networkx graph or an adjacency matrix, "
        f"got {type(source).__name__}."
    )


def as_pyg_data(source: Any) -> Any:
    """Return `source` if it is a PyG ``Data``, or the only graph of a PyG dataset; or else None."""
    # A caller that holds one of these has imported PyG, so it need not be imported here.
    pyg = sys.modules.get("torch_geometric.data")
    if pyg is None:
        return None
    if isinstance(source, pyg.Dataset):
        if len(source) != 1:
            raise InputError(
                f"The PyG dataset has {len(source):,} graphs. Give one, as dataset[0]."
            )
        source = source[0]
    if isinstance(source, pyg.HeteroData):
        raise InputError("A HeteroData has several kinds of node. Give its to_homogeneous().")
    return source if isinstance(source, pyg.Data) else None


def pyg_adjacency(data: Any) -> sp.csr_array:
    """Return the edges of a PyG ``Data`` as a matrix. The tensors may be on any device."""
    shape = (data.num_nodes, data.num_nodes)
    if data.edge_index is None:
        if "adj_t" not in data:
            raise InputError("The PyG graph has neither edge_index nor adj_t.")
        # The second is torch_sparse's own class.
        stored = data.adj_t
        tensor = stored if hasattr(stored, "layout") else stored.to_torch_sparse_coo_tensor()
        entries = tensor.detach().cpu().to_sparse_coo().coalesce()
        return sp.csr_array(
            (entries.values().numpy(), entries.indices().numpy()[::-1]), shape=shape
        )

    sources, targets = data.edge_index.cpu().numpy()
    # Booleans, so that a repeated edge does not add up to a weight of 2.
    weights = np.ones(len(sources), dtype=bool)
    for name in ("edge_weight", "weight", "edge_attr"):
        values = getattr(data, name, None)
        if getattr(values, "shape", None) in ((len(sources),), (len(sources), 1)):
            weights = values.detach().cpu().numpy().ravel()  # type: ignore[union-attr]
            break
    return sp.csr_array((weights, (sources, targets)), shape=shape)


def pyg_features(data: Any) -> NDArray[Any] | None:
    """Return the ``x`` of a PyG ``Data``, if it has one."""
    return None if data.x is None else np.asarray(data.x.detach().cpu().to_dense().numpy())


def _pyg_columns(data: Any) -> Sequence[Column] | None:
    """Return the columns that `Graph.to_pyg` attached, unless ``x`` has changed its width since."""
    columns = getattr(data, "columns", None)
    if not isinstance(columns, list | tuple) or len(columns) != data.num_node_features:
        return None
    return columns if all(isinstance(column, Column) for column in columns) else None


def _default_columns(n_features: int) -> tuple[Column, ...]:
    """Describe features about which nothing is known."""
    return tuple(Column(f"x{j}", "numeric", f"x{j}") for j in range(n_features))


def _canonical_csr(matrix: Any, copy: bool = True) -> sp.csr_array:
    """Convert to float32 CSR, such that equal matrices have equal arrays and fingerprints.

    Without `copy`, the matrix may be changed in place.
    """
    csr = sp.csr_array(matrix, dtype=np.float32, copy=copy)
    csr.sum_duplicates()
    csr.eliminate_zeros()
    # scikit-learn refuses 64-bit indices, so they are used only where 32 bits are too few.
    index_dtype = sp.get_index_dtype(maxval=max(csr.nnz, *csr.shape))
    csr.indices = csr.indices.astype(index_dtype, copy=False)
    csr.indptr = csr.indptr.astype(index_dtype)
    return csr


def _as_adjacency(adjacency: Any) -> sp.csr_array:
    """Check an adjacency matrix, make it symmetric, and drop its self-loops."""
    shape = np.shape(adjacency)
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] == 0:
        raise InputError(f"The adjacency matrix must be square and not empty, got shape {shape}.")
    csr = _canonical_csr(adjacency)
    bad_weights = csr.data[~np.isfinite(csr.data) | (csr.data < 0)]
    if bad_weights.size:
        raise InputError(f"Edge weights must be finite and not negative, found {bad_weights[0]}.")
    loops = csr.diagonal()
    if loops.any():
        csr = csr - sp.diags_array(loops)
    return _canonical_csr(csr.maximum(csr.T), copy=False)


def _as_features(features: Any, n_nodes: int, copy: bool) -> Matrix | None:
    """Check a feature matrix, and make it float32: sparse if it is mostly zero, else dense."""
    if features is None:
        return None
    shape = np.shape(features)
    if len(shape) != 2 or shape[0] != n_nodes:
        raise InputError(
            f"Features need one row for each of the {n_nodes} nodes, got shape {shape}."
        )
    n_features = shape[1]
    if n_features == 0:
        return None
    is_sparse = sp.issparse(features)
    if is_sparse:
        matrix = _canonical_csr(features)
        values = matrix.data
    else:
        matrix = np.array(features, dtype=np.float32, order="C", copy=copy or None)
        values = matrix.ravel()
    n_bad = n_non_zero = 0
    for band in row_bands(len(values), width=1):
        n_bad += int(np.count_nonzero(~np.isfinite(values[band])))
        n_non_zero += int(np.count_nonzero(values[band] != 0))
    if n_bad:
        raise InputError(f"The features hold {n_bad} NaN or infinite values; fill or drop them.")
    if n_non_zero >= SPARSE_BELOW * n_nodes * n_features:
        return dense(matrix)
    return matrix if is_sparse else _canonical_csr(matrix)
