"""Finding the columns of a node table that must not become features, and why."""

import re
import tomllib
from importlib import resources

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphclust.data.matching import MatchedData
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import ID_NAMES, LABEL_NAMES, simplify_name, words_in
from graphclust.data.tables.table import HEAD_ROWS
from graphclust.data.tables.values import as_text, count_distinct, fold_case, is_missing, matches

_VOCABULARY = resources.files(__package__) / "clustering_columns.toml"
_CLUSTERING_WORDS = set(tomllib.loads(_VOCABULARY.read_text("utf-8"))["words"])
_COMMUNITY_NUMBER = re.compile(r"community(id|no|number|index)")
# The names of our own confidences and probabilities, perhaps with the suffix that a merge adds.
_OUR_MEASURES = re.compile(r"(confidence|cluster_\d+)(_[xy])?")
# A table with all of these columns has been saved by a drawing program.
_DRAWING_COLUMNS = ({"x", "y", "size", "color"}, {"x", "y", "size", "r", "g", "b"})

# With fewer labelled nodes than this, a column may match the labels by chance. It is a judgement.
_MIN_ROWS_FOR_COPY = 20


def roles_of_non_features(
    source: MatchedData,
    classes: NDArray[np.int64] | None,
    label_column: str | None,
    graph: RawGraph,
    options: Options,
) -> dict[str, str]:
    """Return the role of each column that is no feature. A later rule overrides an earlier one.

    `classes` has the true class of each row, or -1. `label_column` is where they came from.
    """
    table: Table = source.content
    reasons = dict.fromkeys(_drawing_columns(table), "a drawing's layout")
    if table is graph.attributes:
        reasons |= graph.not_features
    if classes is not None:
        reasons |= dict.fromkeys(_copies_of(classes, table), "a copy of the labels")
    reasons |= dict.fromkeys(table.columns_called(ID_NAMES), "an id")
    if options.label_column != "none":
        reasons |= dict.fromkeys(table.columns_called(LABEL_NAMES), "a label")
    reasons |= dict.fromkeys(earlier_clusterings(table), "an earlier clustering")
    # Those are all guesses, which the user overrules by giving a column's kind.
    for name in options.kinds:
        reasons.pop(table.find(name) or "", None)

    for requested in options.ignore:
        if ignored := table.find(requested):
            reasons[ignored] = "ignored"
    if label_column is not None and (same_as_labels := table.find(label_column)):
        reasons[same_as_labels] = "the label"
    roles = {name: f"unused: {reason}" for name, reason in reasons.items()}
    if source.id_column is not None:
        roles[source.id_column] = "id"
    return roles


def earlier_clusterings(table: Table) -> list[str]:
    """Return the columns that hold clusters which a program found, or its confidence in them."""
    clusterings = [
        name
        for name in table.names
        if _is_named_like_clusters(name) and not matches(table.head(name), r"[.,]\d*[1-9]").any()
    ]
    if not clusterings:
        return []
    return clusterings + [name for name in table.names if _OUR_MEASURES.fullmatch(name.lower())]


def _is_named_like_clusters(name: str) -> bool:
    is_numbered_community = _COMMUNITY_NUMBER.fullmatch(simplify_name(name)) is not None
    return is_numbered_community or not _CLUSTERING_WORDS.isdisjoint(words_in(name))


def _drawing_columns(table: Table) -> list[str]:
    for names in _DRAWING_COLUMNS:
        if all(table.columns_called([name]) for name in names):
            return table.columns_called([*names, "shape"])
    return []


def _copies_of(classes: NDArray[np.int64], table: Table) -> list[str]:
    """Return the columns whose values match the classes one to one, under whatever names."""
    labelled_rows = np.flatnonzero(classes >= 0)
    if len(labelled_rows) < _MIN_ROWS_FOR_COPY:
        return []
    # A few rows rule out nearly every column, so that a wide table is still read quickly.
    few_rows = labelled_rows[:: 1 + len(labelled_rows) // HEAD_ROWS]
    return [
        name
        for name in table.names
        if not pa.types.is_nested(table[name].type)
        and count_distinct(as_text(table[name].take(few_rows))) <= 2 * (classes.max() + 2)
        and _matches_one_to_one(table, name, few_rows, classes, min_rows=0)
        and _matches_one_to_one(table, name, labelled_rows, classes, _MIN_ROWS_FOR_COPY)
    ]


def _matches_one_to_one(
    table: Table, name: str, rows: NDArray[np.intp], classes: NDArray[np.int64], min_rows: int
) -> bool:
    text = as_text(table[name].take(rows))
    is_filled = ~is_missing(text)
    values = np.asarray(fold_case(text).combine_chunks().dictionary_encode().indices)[is_filled]
    own_classes = classes[rows][is_filled]
    n_pairs = len(np.unique(values.astype(np.int64) * (classes.max() + 1) + own_classes))
    is_one_to_one = n_pairs == len(np.unique(values)) == len(np.unique(own_classes))
    # A column that is filled for one class alone is no copy, and nor is one with unique values.
    return is_one_to_one and (
        min_rows == 0 or (n_pairs > 1 and len(values) >= max(min_rows, 2 * n_pairs))
    )
