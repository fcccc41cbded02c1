"""Finding the true labels among the inputs, and putting them in the order of the nodes."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.data.dataset import check_one_per_node, is_numeric
from graphclust.data.files import FileError
from graphclust.data.matching import MatchedData
from graphclust.data.options import Options
from graphclust.data.raw_graph import ColumnRole, RawGraph
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import LABEL_NAMES
from graphclust.data.tables.numeric import NumberReader
from graphclust.data.tables.table import MAX_NAMES_OFFERED
from graphclust.data.tables.values import (
    commonest_spellings,
    count_distinct,
    drop_missing,
    fold_case,
    is_missing,
)
from graphclust.data.unused_columns import earlier_clusterings
from graphclust.errors import unknown

# In Gephi's files, "Label" is the name that is shown beside a node. So a column with such a name
# is taken for classes only if at most this share of its values are distinct, which is a judgement.
_MAX_DISTINCT_SHARE = 0.75
# A message lists at most this many columns that might hold the labels.
_COLUMNS_SHOWN = 20


def find_labels(
    labels: MatchedData | None, tables: list[MatchedData], graph: RawGraph, options: Options
) -> tuple[MatchedData | None, str | None]:
    """Find the labels, in their own input or else in a column of a node table.

    Parameters
    ----------
    labels : MatchedData or None
        The labels that were given, or that came with the graph: a table or an array.
    tables : list of MatchedData
        The node tables, in the order in which they are searched.
    graph : RawGraph
        The choice of column is added to its roles and notes.
    options : Options

    Returns
    -------
    labels : MatchedData or None
        Its content is an array.
    column : str or None
        The name of the labels' column, if it had one. No feature may come from a column of that
        name, even in another file.
    """
    if labels is not None and isinstance(labels.content, Table):
        column = _column_in_label_table(labels, options)
        if column is None:
            return None, None
        return read_label_column(labels, column, graph)

    # An array of labels is used unless the user has asked for a column of a node table instead.
    if labels is not None and (options.label_column is None or not tables):
        return labels, None
    if options.label_column == "none":
        return None, None

    for table in tables:
        if options.label_column is None:
            column = _guess_column_in_node_table(table)
        else:
            column = table.content.find(options.label_column)
        if column is None:
            continue
        if options.label_column is None:
            graph.notes.append(f"took the column {column!r} for labels, so it is no feature")
        return read_label_column(table, column, graph)
    if options.label_column is not None:
        names = [name for table in tables for name in table.content.names[:MAX_NAMES_OFFERED]]
        raise unknown("label column", options.label_column, names)
    return None, None


def labels_in_node_order(labels: MatchedData, final_index: NDArray[np.int32]) -> NDArray[Any]:
    """Return a label for each node of the dataset, with NaN for a node that has none.

    Node i of the raw graph is node ``final_index[i]`` of the dataset. Labels may be one-hot.
    """
    content = labels.content
    values = content.toarray() if sp.issparse(content) else np.asarray(content)
    has_several_columns = values.ndim == 2 and values.shape[1] > 1
    if has_several_columns and (np.count_nonzero(values, axis=1) <= 1).all():
        values = np.where(values.any(axis=1), values.argmax(axis=1), np.nan)
    check_one_per_node(values, len(labels.node_of_row), "labels")

    ordered = np.full(len(final_index), np.nan, dtype=np.float64 if is_numeric(values) else object)
    is_matched = labels.node_of_row >= 0
    ordered[final_index[labels.node_of_row[is_matched]]] = values.ravel()[is_matched]
    return ordered


def _column_in_label_table(labels: MatchedData, options: Options) -> str | None:
    """Return the column to use in a table that was given as the labels, and so must have one."""
    table: Table = labels.content
    if options.label_column == "none":
        return None
    if options.label_column is not None:
        return table.require(options.label_column)
    candidates = [name for name in table.names if name != labels.id_column]
    if len(candidates) == 1:
        return candidates[0]
    for name in table.columns_called(LABEL_NAMES):
        if name != labels.id_column:
            return name
    raise FileError(f"{table.name}: give --label-column, as one of {candidates[:_COLUMNS_SHOWN]}.")


def _guess_column_in_node_table(nodes: MatchedData) -> str | None:
    """Return a column that is named like labels and has repeated values, if there is one."""
    table: Table = nodes.content
    for name in table.columns_called(LABEL_NAMES):
        if name == nodes.id_column or name in earlier_clusterings(table):
            continue
        values = drop_missing(table.text(name))
        if 1 < count_distinct(values) <= _MAX_DISTINCT_SHARE * len(values):
            return name
    return None


def read_label_column(
    source: MatchedData, column: str, graph: RawGraph
) -> tuple[MatchedData, str | None]:
    """Read labels, as text unless all are numbers, and return what `find_labels` does."""
    table: Table = source.content
    graph.roles.append(ColumnRole(table.name, column, "label"))
    text = table.text(column)
    is_unlabelled = is_missing(text)
    values: NDArray[Any] = NumberReader(table, decimal=".").read(column)
    if np.isnan(values[~is_unlabelled]).any():
        # Spellings that differ only in case are one class, which is named by the commonest.
        codes = np.asarray(pc.rank(fold_case(text), tiebreaker="dense"), dtype=np.int64) - 1
        values = commonest_spellings(text, codes)[codes]
    labels = source._replace(content=np.where(is_unlabelled, np.nan, values))
    # Without a header the name is only a position, which means nothing in another file.
    return labels, column if table.header else None
