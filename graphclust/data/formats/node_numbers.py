"""Numbering the nodes that two columns of an edge list name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.ids import PLAIN_INTEGER, normalise_ids
from graphclust.data.tables.values import Cells, as_text, has_numeric_type, matches
from graphclust.system.bands import row_bands

_ZERO_DECIMALS = r"[.,]0{1,2}$|\.0+$"
_WHOLE_NUMBER = r"^-?\d+([.,]0{1,2}|\.0+)?$"
# A lookup table may be this much longer than the edge list. It is a judgement, to bound its memory.
_TABLE_ENTRIES_PER_ROW = 4


def number_nodes(sources: Cells, targets: Cells) -> tuple[pa.Array, NDArray[np.int32]]:
    """Number the nodes from 0, in no particular order.

    Returns each node's id, and the nodes at the two ends of each edge, of shape (2, n_rows).
    """
    if _is_text_of_plain_numbers(sources) and _is_text_of_plain_numbers(targets):
        # Numbers are told apart several times faster than text.
        sources = sources.cast(pa.int64())
        targets = targets.cast(pa.int64())
    compact = _number_by_table(sources, targets)
    if compact is not None:
        return compact
    # Where the types allow it, the cells are encoded as they are, and only the distinct spellings
    # are trimmed and normalised. That spares a copy of every cell.
    is_text_or_numbers = sources.type == pa.string() or has_numeric_type(sources)
    if sources.type != targets.type or not is_text_or_numbers:
        sources = as_text(sources)
        targets = as_text(targets)
    cells = pa.chunked_array([*sources.chunks, *targets.chunks])
    encoded = cells.dictionary_encode(null_encoding="encode")
    # The last chunk's dictionary covers all of the chunks.
    spellings = as_text(pa.chunked_array([encoded.chunks[-1].dictionary])).combine_chunks()
    spellings = in_one_number_form(spellings)
    node_of_spelling = np.asarray(normalise_ids(spellings).dictionary_encode().indices)
    endpoints = node_of_spelling[np.concatenate([chunk.indices for chunk in encoded.chunks])]
    _, first_spelling_of_node = np.unique(node_of_spelling, return_index=True)
    return spellings.take(first_spelling_of_node), endpoints.reshape(2, -1)


def _is_text_of_plain_numbers(cells: Cells) -> bool:
    """Tell whether each cell is text that would be spelt the same after a turn as an int64."""
    if cells.type != pa.string() or cells.null_count > 0:
        return False
    return bool(matches(cells, PLAIN_INTEGER).all())


def _number_by_table(sources: Cells, targets: Cells) -> tuple[pa.Array, NDArray[np.int32]] | None:
    """Number ids that are small whole numbers by looking them up, which is faster than hashing.

    The result is None for any other ids.
    """
    ends = (sources, targets)
    if not all(pa.types.is_integer(cells.type) and cells.null_count == 0 for cells in ends):
        return None
    columns = [cells.to_numpy() for cells in ends]
    lowest = min(int(column.min(initial=0)) for column in columns)
    highest = max(int(column.max(initial=0)) for column in columns)
    if lowest < 0 or highest > _TABLE_ENTRIES_PER_ROW * len(sources):
        return None
    is_used = np.zeros(highest + 1, dtype=bool)
    for column in columns:
        is_used[column] = True
    node_of_id = np.cumsum(is_used, dtype=np.int32) - 1
    ids = pa.array(np.flatnonzero(is_used)).cast(pa.string())
    endpoints = np.empty((2, len(sources)), dtype=np.int32)
    for rows in row_bands(len(sources), width=2):
        endpoints[:, rows] = [node_of_id.take(column[rows]) for column in columns]
    return ids, endpoints


def in_one_number_form(ids: pa.Array) -> pa.Array:
    """Write 10.0 as 10, if all the ids are whole numbers and only some of them have decimals.

    That happens when one of two columns has been held as floats.
    """
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        return ids
    has_decimals = matches(ids, _ZERO_DECIMALS)
    if has_decimals.all() or not has_decimals.any() or not matches(ids, _WHOLE_NUMBER).all():
        return ids
    return pc.replace_substring_regex(ids, _ZERO_DECIMALS, "")
