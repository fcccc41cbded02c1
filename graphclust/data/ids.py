"""Comparing and sorting node ids, which are held as Arrow arrays of text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# An id that is unchanged by conversion to an int64 and back: no leading zero, at most 18 digits.
PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,17})$"


def consecutive_ids(count: int, first: int) -> pa.Array:
    """Return `count` whole numbers from `first` up, as text."""
    return pa.array(first + np.arange(count)).cast(pa.string())


def normalise_ids(ids: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return the ids in the form in which they are compared.

    Unicode can store "é" as one character or as two, and both must name the same node.
    """
    if isinstance(ids, pa.ChunkedArray):
        ids = ids.combine_chunks()
    if pc.all(pc.string_is_ascii(ids)).as_py():
        return ids
    return pc.utf8_normalize(ids, "NFC")


def find_ids(ids: pa.Array, among: pa.Array) -> NDArray[np.int64]:
    """Return the index at which each id first appears in `among`, or -1 if it does not."""
    indices = pc.index_in(normalise_ids(ids), normalise_ids(among))
    return np.asarray(indices.fill_null(-1), dtype=np.int64)


def find_repeats(ids: pa.Array) -> NDArray[np.intp]:
    """Return the indices of the ids that have already appeared earlier in the array."""
    return np.flatnonzero(find_ids(ids, among=ids) != np.arange(len(ids)))


def argsort_ids(ids: pa.Array) -> NDArray[np.int64]:
    """Return the indices that sort the ids: as numbers if all are digits, and otherwise as text."""
    keys = [("id", "ascending")]
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        # Shorter numbers are smaller, and comparing lengths works for any number of digits.
        keys.insert(0, ("length", "ascending"))
    frame = pa.table({"length": pc.binary_length(ids), "id": ids})
    return np.asarray(pc.sort_indices(frame, keys), dtype=np.int64)
