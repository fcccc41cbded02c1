"""Finding the column by which a report calls the nodes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.column_kinds import holds_phrases
from graphclust.data.matching import MatchedData
from graphclust.data.raw_graph import ColumnRole
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import words_in
from graphclust.data.tables.table import MAX_NAMES_OFFERED
from graphclust.data.tables.values import count_distinct, drop_missing, is_missing
from graphclust.errors import unknown

# A longer name is cut, which makes an excerpt of a text. It is a judgement: about two lines.
MAX_NAME_LENGTH = 160
# A column whose name ends in one of these words may name the nodes, the likeliest first.
_NAME_WORDS = ("title", "name", "label", "headline", "subject")
# Names are mostly distinct, where categories repeat. The share is a judgement.
_MIN_DISTINCT_SHARE = 0.5


def find_node_names(
    tables: Sequence[MatchedData],
    final_index: NDArray[np.int32],
    roles: Sequence[ColumnRole],
    requested: str | None,
) -> pa.Array | None:
    """Return a name for each node of the dataset, from the `requested` or the obvious column."""
    if requested == "none":
        return None
    for source in tables:
        table: Table = source.content
        column = _obvious_column(source, roles) if requested is None else table.find(requested)
        if column is not None:
            row_of_node = np.full(len(final_index), -1)
            row_of_node[final_index[source.node_of_row]] = np.arange(len(table))
            rows = pa.array(row_of_node, mask=row_of_node < 0)
            return _shortened(table.text(column)).take(rows).combine_chunks()
    if requested is not None:
        names = [name for source in tables for name in source.content.names[:MAX_NAMES_OFFERED]]
        raise unknown("name column", requested, names)
    return None


def _obvious_column(source: MatchedData, roles: Sequence[ColumnRole]) -> str | None:
    """Prefer a column called "title" or the like, then one of unique phrases, and then a text."""
    table: Table = source.content
    role_of = {role.column: role.role for role in roles if role.file == table.name}
    candidates = [
        name
        for word in _NAME_WORDS
        for name in table.names
        if words_in(name)[-1:] == [word] and role_of.get(name) != "label"
    ]
    for role in ("unused: unique names", "text"):
        candidates += [name for name in table.names if role_of.get(name, "").startswith(role)]
    for name in candidates:
        filled = drop_missing(table.text(name))
        if name == source.id_column or len(filled) == 0:
            continue
        # Chinese or Japanese text has no spaces, so with a digit in it, it would pass for a code.
        is_readable = role_of.get(name, "").startswith("text") or holds_phrases(filled)
        if is_readable and count_distinct(filled) > _MIN_DISTINCT_SHARE * len(filled):
            return name
    return None


def _shortened(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cut the long cells, and make the empty ones null."""
    start = pc.utf8_slice_codeunits(text, 0, MAX_NAME_LENGTH - 1)
    is_long = pc.greater(pc.utf8_length(text), MAX_NAME_LENGTH)
    shortened = pc.if_else(is_long, pc.binary_join_element_wise(start, "…", ""), text)
    return pc.if_else(is_missing(text), None, shortened)
