"""Numbering the nodes that two columns of an edge list name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.ids import normalise_ids
from graphclust.data.tables.values import Cells, as_text, has_numeric_type, matches

_ZERO_DECIMALS = r"[.,]0{1,2}$|\.0+$"
_WHOLE_NUMBER = r"^-?\d+([.,]0{1,2}|\.0+)?$"


def number_nodes(sources: Cells, targets: Cells) -> tuple[pa.Array, NDArray[np.int32]]:
    """Number the nodes in the order in which they first appear.

    Returns each node's id, and the nodes at the two ends of each edge, of shape (2, n_rows).
    """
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
