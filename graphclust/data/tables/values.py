"""Operations on one column of cells, which is held as an Arrow array."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Cells = pa.ChunkedArray

# The ways in which people, spreadsheets, R, pandas and SQL dumps write a missing value.
_MISSING = r"(?i)^(|na|n/a|n\.a\.|nan|nat|null|none|missing|unknown|\?|\.|-+|—|#n/a|\\n|<na>)$"
# ASCII white space, the no-break and ideographic spaces, a stray byte-order mark, and NUL.
_PADDING = " \t\r\n\xa0\u3000\ufeff\0"
# A whole number must be smaller than this in size to fit an int64.
_INT64_BOUND = 2**63


def to_column(values: Iterable[Any]) -> Cells:
    """Convert Python or pandas values to a column, which is text if their types are mixed."""
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # For a value that is itself a list, pd.isna returns an array, hence `is True`.
        strings = [None if pd.isna(value) is True else str(value) for value in values]
        cells = pa.array(strings, pa.string())
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def has_numeric_type(cells: Cells) -> bool:
    """Tell whether the column is stored as numbers. Every column of a text file is text."""
    return bool(
        pa.types.is_integer(cells.type)
        or pa.types.is_floating(cells.type)
        or pa.types.is_decimal(cells.type)
    )


def as_text(cells: Cells) -> Cells:
    """Return each cell as trimmed text, which is empty where there is no value.

    A whole number is written without a decimal point, so that the id 7.0 matches the id 7. The
    items of a list are joined by semicolons.
    """
    if pa.types.is_nested(cells.type):
        cells = to_column(["; ".join(map(str, items or [])) for items in cells.to_pylist()])
    elif pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        is_whole = (values == np.round(values)) & (np.abs(values) < _INT64_BOUND)
        digits = pa.array(np.where(is_whole, values, 0).astype(np.int64)).cast(pa.string())
        cells = pc.if_else(is_whole, digits, to_column(values).cast(pa.string()))
    return pc.utf8_trim(cells.cast(pa.string()).fill_null(""), _PADDING)


def matches(text: Cells, pattern: str) -> NDArray[np.bool_]:
    """Mark the cells that contain a match of `pattern`, which is in RE2's syntax."""
    return np.asarray(pc.match_substring_regex(text, pattern))


def is_missing(text: Cells) -> NDArray[np.bool_]:
    """Mark the cells that are empty or hold a placeholder such as ``NA``."""
    return matches(text, _MISSING)


def drop_missing(text: Cells) -> Cells:
    """Return the cells that hold a value."""
    return text.filter(~is_missing(text))


def count_distinct(cells: Cells) -> int:
    """Count the different values in a column, not counting null."""
    return int(pc.count_distinct(cells).as_py())


def fold_case(text: Cells) -> Cells:
    """Return the text in lower case, with full-width letters replaced by ordinary ones."""
    return pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))


def commonest_spellings(text: Cells, codes: NDArray[Any]) -> NDArray[Any]:
    """Return the most frequent spelling of each category, in the order of their codes.

    `codes` gives each cell's category, counted from 0, or -1 for a cell that has none. Ties go
    to the spelling that sorts first.
    """
    pairs = pd.DataFrame({"code": codes, "text": text.to_pandas()})[codes >= 0]
    counts = pairs.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest = counts.reset_index().drop_duplicates("code")
    return np.asarray(commonest.sort_values("code")["text"])
