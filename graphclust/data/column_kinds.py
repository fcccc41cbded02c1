"""Guessing what a column of a node table holds: numbers, dates, categories, text or names.

The thresholds here are judgements. A wrong guess shows in ``graphclust inspect``, and the option
``kinds`` overrules it.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphclust.data.tables import Table
from graphclust.data.tables.column_names import words_in
from graphclust.data.tables.dates import looks_like_dates
from graphclust.data.tables.numeric import Numbers
from graphclust.data.tables.values import (
    Cells,
    count_distinct,
    drop_missing,
    has_numeric_type,
    is_missing,
    matches,
)

# These two are matched against a column's name, after it is split into lower-case words.
# The digits of a code are not a quantity, so that 10115 is no nearer to 10116 than to 80331.
_CODE_COLUMN = re.compile(
    r"\b(id|code|zip|zipcode|postcode|postal|plz|fips|phone)$|^(zip|postal)\b"
)
# A name or an address identifies a node, and says nothing about which nodes are alike.
_NAME_COLUMN = re.compile(r"(name|\blabel|e ?mail|url|address)$")

# What separates two words. Chinese and Japanese have no spaces, so two characters count as a gap.
_WORD_GAP = r"[\s;,|]+|[\x{3040}-\x{9fff}]{2}"

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_BETWEEN_NUMBERS = r"\s*[,;|]\s*|\s+"
# Two or more numbers in brackets. Without those it takes three, and a bare comma will not do,
# because it may group the digits of one number. So may a space, so each number needs its point.
_VECTOR = (
    rf"^[\[{{(]+\s*{_NUMBER}(({_BETWEEN_NUMBERS}){_NUMBER})+\s*[\]}})]+$"
    rf"|^{_NUMBER}((\s*[;|]\s*|,\s+){_NUMBER}){{2,}}$"
    r"|^-?\d\.\d+([eE][-+]?\d+)?([ ,]+-?\d+\.\d+([eE][-+]?\d+)?){2,}$"
)
# An address, or one word with a digit in it, or no letter at all.
_NOT_A_PHRASE = r"^\S*(@|://|\d)\S*$|^\PL*$"
_MAX_CODE_SHARE = 0.5

# A column holds numbers, or dates, if more than this share of its filled cells do.
_MIN_NUMBER_SHARE = 0.5
_MIN_DATE_SHARE = 0.8
# In fewer rows than this, the values 1, 2, 3 and so on could be real measurements.
_MIN_ROWS_FOR_ROW_NUMBERS = 10

# These are compared with the share of a column's filled cells that are distinct.
# Above this share, a column holds names. Less is needed if it is also called "name" or the like.
_NAMES_DISTINCT_SHARE = 0.9
_NAMES_DISTINCT_SHARE_IF_CALLED_SO = 0.5
# Up to this share, cells of several words are categories, such as "Research and Development".
_TEXT_DISTINCT_SHARE = 0.3
# Above this share, cells of two or three words are likely to be people's names.
_NEARLY_UNIQUE_SHARE = 0.95

# Text has at least this many words in a cell on average, and more if it could be people's names.
_MIN_WORDS = 2.5
_MIN_WORDS_IF_NEARLY_UNIQUE = 3.5


def is_named_like_code(name: str) -> bool:
    """Tell whether a column's name, such as ``zipCode`` or ``shop_id``, is that of a code."""
    return _CODE_COLUMN.search(_split_into_words(name)) is not None


def holds_vectors(cells: Cells) -> bool:
    """Tell whether the cells are lists of floats that all have one length, like embeddings."""
    is_list = pa.types.is_nested(cells.type) and hasattr(cells.type, "value_type")
    if not is_list:
        return False
    n_lengths = count_distinct(pc.list_value_length(cells))
    return bool(pa.types.is_floating(cells.type.value_type) and n_lengths == 1)


def parse_vectors(table: Table, name: str) -> Cells | None:
    """Return a column of text such as ``[0.8, -0.3, 2.9]`` as lists of floats, if it is one."""
    head = drop_missing(table.head(name))
    if len(head) == 0 or not matches(head, _VECTOR).all() or not matches(head, r"\.").any():
        return None
    text = table.text(name)
    items = pc.utf8_trim(pc.if_else(is_missing(text), None, text), "[]{}() \n")
    try:
        vectors = pc.split_pattern_regex(items, _BETWEEN_NUMBERS).cast(pa.list_(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return vectors if holds_vectors(vectors) else None


def holds_phrases(filled_cells: Cells) -> bool:
    """Tell whether names are made of words, as titles are, and are not addresses or codes."""
    return bool(matches(filled_cells, _NOT_A_PHRASE).mean() < _MAX_CODE_SHARE)


def holds_numbers(table: Table, name: str, values: Numbers) -> bool:
    """Tell whether a column is numeric, given its `values`, which are NaN where it is not."""
    n_numbers = np.count_nonzero(~np.isnan(values))
    if n_numbers == 0:
        return False
    cells = table[name]
    if has_numeric_type(cells):
        return True
    # A leading zero marks a code, such as a postcode.
    if matches(cells.cast(pa.string()).fill_null(""), r"^ *0\d+ *$").any():
        return False
    if n_numbers == len(values):
        return True
    n_filled = np.count_nonzero(~is_missing(table.text(name)))
    return bool(n_numbers > _MIN_NUMBER_SHARE * n_filled)


def holds_row_numbers(values: Numbers) -> bool:
    """Tell whether the values only count the rows, from 0 or from 1."""
    if len(values) < _MIN_ROWS_FOR_ROW_NUMBERS or values[0] not in (0, 1):
        return False
    return np.array_equal(values, values[0] + np.arange(len(values)))


def guess_kind_of_text(name: str, filled_cells: Cells) -> str:
    """Classify a column that is not numeric as "date", "text", "categorical" or "names"."""
    if looks_like_dates(filled_cells).mean() > _MIN_DATE_SHARE:
        return "date"

    distinct_share = count_distinct(filled_cells) / len(filled_cells)
    is_called_name = _NAME_COLUMN.search(_split_into_words(name)) is not None
    if is_called_name and distinct_share > _NAMES_DISTINCT_SHARE_IF_CALLED_SO:
        return "names"

    mean_words = 1 + pc.mean(pc.count_substring_regex(filled_cells, _WORD_GAP)).as_py()
    min_words = _MIN_WORDS_IF_NEARLY_UNIQUE if distinct_share > _NEARLY_UNIQUE_SHARE else _MIN_WORDS
    if mean_words >= min_words and distinct_share > _TEXT_DISTINCT_SHARE:
        return "text"

    return "names" if distinct_share > _NAMES_DISTINCT_SHARE else "categorical"


def _split_into_words(name: str) -> str:
    """Turn a name such as ``zipCode`` or ``ZIP_CODE`` into ``zip code``."""
    return " ".join(word for word in words_in(name) if not word.isdecimal())
