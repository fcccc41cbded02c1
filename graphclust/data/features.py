"""Building the feature matrix, with a row for each node of the dataset.

Here ``final_index[i]`` is the row that node i of the raw graph has in the dataset.
"""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import SPARSE_BELOW, Column
from graphclust.data.encoders import Encoder, NumberEncoder
from graphclust.data.featurising import EncodedColumn, encode_column
from graphclust.data.files import FileError, errors_naming
from graphclust.data.limits import check_limit
from graphclust.data.matching import MatchedData
from graphclust.data.options import Options
from graphclust.data.raw_graph import ColumnRole, RawGraph
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import simplify_name
from graphclust.data.tables.numeric import NumberReader
from graphclust.data.tables.table import MAX_NAMES_OFFERED
from graphclust.errors import InputError


class _Entries(NamedTuple):
    """The non-zero entries of some features, listed feature by feature as in a CSC matrix."""

    values: NDArray[Any]
    nodes: NDArray[Any]
    count_per_feature: NDArray[Any]


def features_from_table(
    source: MatchedData,
    final_index: NDArray[np.int32],
    non_feature_roles: dict[str, str],
    graph: RawGraph,
    options: Options,
) -> tuple[Any, list[Column] | None, list[Encoder]]:
    """Encode the columns of a node table, and record each one's role in `graph`.

    Returns the matrix, a description of each feature, and the fitted encoders. The first two are
    None if no column is of use. The columns in `non_feature_roles` are left out.
    """
    table: Table = source.content
    n_nodes = len(final_index)
    node_of_row = final_index[source.node_of_row]
    kinds = {table.find(name): kind for name, kind in options.kinds.items()}
    read_as_labels = {
        role.column for role in graph.roles if role.file == table.name and role.role == "label"
    }
    number_reader = NumberReader(table, options.decimal)

    entries: list[_Entries] = []
    columns: list[Column] = []
    encoders: list[Encoder] = []
    for name in table.names:
        if name in read_as_labels:
            continue
        if name in non_feature_roles:
            encoded = EncodedColumn(non_feature_roles[name])
        else:
            with errors_naming(table.name):
                encoded = encode_column(
                    table, name, kinds.get(name), number_reader, options.text_model
                )
        graph.roles.append(ColumnRole(table.name, name, encoded.role))
        if encoded.note:
            graph.notes.append(f"{table.name}, column {name!r}: {encoded.note}")
        if encoded.values is not None:
            entries.append(
                _non_zero_entries(encoded.values, encoded.encoders[0], node_of_row, n_nodes)
            )
            columns += encoded.columns
            encoders += encoded.encoders
    if not entries:
        return None, None, []
    return _stack_features(entries, n_nodes), columns, encoders


def features_as_fitted(
    source: MatchedData,
    final_index: NDArray[np.int32],
    encoders: Sequence[Encoder],
    options: Options,
) -> Any:
    """Encode a node table with the `encoders` of an earlier one. Other columns are left out."""
    table: Table = source.content
    fitted_columns = dict.fromkeys(encoder.column for encoder in encoders)
    names = {column: _find_again(table, column, fitted_columns) for column in fitted_columns}
    missing = [repr(column) for column, name in names.items() if name is None]
    if missing:
        raise FileError(
            f"{table.name}: the model was fitted on columns that it does not have: "
            f"{', '.join(missing[:MAX_NAMES_OFFERED])}."
        )
    node_of_row = final_index[source.node_of_row]
    number_reader = NumberReader(table, options.decimal)
    entries = []
    for encoder in encoders:
        with errors_naming(table.name):
            values = encoder.encode(table, table.require(encoder.column), number_reader)
        entries.append(_non_zero_entries(values, encoder, node_of_row, len(final_index)))
    return _stack_features(entries, len(final_index))


def _find_again(table: Table, column: str, fitted_columns: Container[str]) -> str | None:
    """Find a fitted column, allowing for case and punctuation. No other may stand in for it."""
    name = table.find(column)
    if name is None or name == column:
        return name
    # `find` also takes a number for a position.
    is_respelt = simplify_name(name) == simplify_name(column)
    return name if is_respelt and name not in fitted_columns else None


def features_from_matrix(source: MatchedData, final_index: NDArray[np.int32]) -> Any:
    """Put the rows of a matrix in the dataset's order, unscaled. A node without a row has zeros."""
    n_rows = len(source.node_of_row)
    with errors_naming(source.name):
        matrix = source.content if sp.issparse(source.content) else np.asarray(source.content)
        if matrix.ndim not in (1, 2) or matrix.shape[0] != n_rows:
            raise InputError(
                f"Features need one row for each of the {n_rows:,} nodes, got shape {matrix.shape}."
            )
        matrix = matrix.reshape(n_rows, -1).astype(np.float32, copy=False)
        check_limit("features", matrix.shape[1])
        nodes = final_index[source.node_of_row]
        if np.array_equal(nodes, np.arange(len(final_index))):
            return matrix
        # A product with this matrix of ones moves the rows, whether they are dense or sparse.
        positions = (nodes, np.arange(n_rows))
        row_to_node = sp.csr_array(
            (np.ones(n_rows, np.float32), positions), shape=(len(final_index), n_rows)
        )
        return row_to_node @ matrix


def _non_zero_entries(
    values: Any, encoder: Encoder, node_of_row: NDArray[np.int32], n_nodes: int
) -> _Entries:
    """List the entries of an encoded column by node, filling in the numbers that are missing."""
    if not isinstance(encoder, NumberEncoder):
        return _Entries(values.data, node_of_row[values.indices], np.diff(values.indptr))

    is_known = ~np.isnan(values)
    by_node = np.full(n_nodes, encoder.missing, np.float32)
    by_node[node_of_row[is_known]] = values[is_known]
    nodes = np.flatnonzero(by_node)
    return _Entries(by_node[nodes], nodes, np.array([len(nodes)]))


def _stack_features(entries: list[_Entries], n_nodes: int) -> Any:
    """Put the features side by side, in a matrix that is dense unless it is mostly zeros."""
    values = np.concatenate([block.values for block in entries])
    nodes = np.concatenate([block.nodes for block in entries])
    count_per_feature = np.concatenate([block.count_per_feature for block in entries])
    n_features = len(count_per_feature)
    column_starts = np.append(0, count_per_feature.cumsum())
    matrix = sp.csc_array((values, nodes, column_starts), shape=(n_nodes, n_features))
    if matrix.nnz > SPARSE_BELOW * n_nodes * n_features:
        return matrix.toarray()
    return matrix.tocsr()
