"""Encoding one column of a node table as features.

Numbers are standardised, categories are one-hot encoded and text becomes TF-IDF. Each column then
has a total variance of about 1 or a little less, so that no column dominates the distances.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Column
from graphclust.data.column_kinds import (
    guess_kind_of_text,
    holds_numbers,
    holds_phrases,
    holds_row_numbers,
    holds_vectors,
    is_named_like_code,
    parse_vectors,
)
from graphclust.data.tables import Table
from graphclust.data.tables.dates import read_dates
from graphclust.data.tables.numeric import NumberReader, Numbers
from graphclust.data.tables.values import (
    Cells,
    commonest_spellings,
    count_distinct,
    drop_missing,
    fold_case,
    has_numeric_type,
    is_missing,
)
from graphclust.data.text_vectors import encode_texts

# A model's vector counts for as much as this many of a text's words, and at most as all of them.
# It is a judgement, made on titles and abstracts.
_WORDS_PER_VECTOR = 8

# A column gives at most this many features, the commonest first. Both limits are judgements, which
# give up the rarest values to bound the memory of methods that make the features dense.
MAX_CATEGORIES = 5000
MAX_WORDS = 5000
# A category or a word that only one node has makes no two nodes alike.
_MIN_NODES_PER_FEATURE = 2
# Counts that are non-zero in less than this share of the rows are not centred, to stay sparse.
_MAX_SPARSE_SHARE = 0.5

# A word has two letters or more, as in scikit-learn's default pattern. Chinese and Japanese have
# no spaces, so each of their characters counts as a word.
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}"

# A message quotes this many characters of a cell.
_CHARACTERS_SHOWN = 40


class EncodedColumn(NamedTuple):
    """The features that one column of a table became.

    Attributes
    ----------
    role : str
        The kind that the column was encoded as, or ``"unused: "`` and the reason.
    values : ndarray, CSC matrix or None
        It has a row for each of the table's rows, and is None if the column is unused. A single
        numeric feature is a flat array, with NaN where it is missing.
    columns : tuple of Column
        A description of each feature.
    note : str
        What the user should be told about the column, if anything.
    """

    role: str
    values: Any = None
    columns: tuple[Column, ...] = ()
    note: str = ""


def encode_column(
    table: Table, name: str, kind: str | None, number_reader: NumberReader, text_model: str | None
) -> EncodedColumn:
    """Encode a column as the `kind` that the user gave, or else as the kind that it seems to be."""
    cells = table[name]
    if kind is None and pa.types.is_dictionary(cells.type):
        # This is how Arrow holds a categorical column from pandas or Parquet.
        kind = "categorical"

    if kind in (None, "numeric") and holds_vectors(cells):
        return _encode_vector_cells(name, cells)
    if kind in (None, "numeric") and not has_numeric_type(cells):
        vectors = parse_vectors(table, name)
        if vectors is not None:
            return _encode_vector_cells(name, vectors)
    if kind == "numeric":
        return _encode_numbers(table, name, number_reader.read(name), role="numeric")
    if kind is None and not is_named_like_code(name):
        values = number_reader.read(name)
        if holds_numbers(table, name, values):
            if holds_row_numbers(values):
                return EncodedColumn("unused: it numbers the rows")
            return _encode_numbers(table, name, values, role="numeric")

    text = table.text(name)
    filled_cells = drop_missing(text)
    if len(filled_cells) == 0:
        return EncodedColumn("unused: empty")
    if kind is None:
        kind = guess_kind_of_text(name, filled_cells)
    if kind.startswith("date"):
        _, _, date_format = kind.partition(":")
        return _encode_numbers(table, name, read_dates(table, name, date_format), role="date")
    if text_model and (kind == "text" or (kind == "names" and holds_phrases(filled_cells))):
        return _encode_text_with_model(name, text, text_model)
    if kind == "names":
        return EncodedColumn("unused: unique names")
    if kind == "text":
        return _encode_text(name, text)
    return _encode_categories(name, text)


def _encode_numbers(table: Table, name: str, values: Numbers, role: str) -> EncodedColumn:
    """Encode numbers or dates, which are NaN where a cell is empty or could not be read."""
    note = _check_unreadable_cells(table, name, values, "dates" if role == "date" else "numbers")
    known = values[~np.isnan(values)]
    if len(known) == 0 or known.min() == known.max():
        return EncodedColumn("unused: constant", note=note)
    column = Column(name=name, kind="numeric", source=name)
    return EncodedColumn(role, _rescale(values, known), (column,), note)


def _check_unreadable_cells(table: Table, name: str, values: Numbers, expected: str) -> str:
    """Return a note on any filled cells that gave no value, or raise an error if none gave one."""
    is_nan = np.isnan(values)
    if not is_nan.any():
        return ""
    text = table.text(name)
    unreadable_rows = np.flatnonzero(is_nan & ~is_missing(text))
    if len(unreadable_rows) == 0:
        return ""
    row = unreadable_rows[0]
    example = text[row].as_py()[:_CHARACTERS_SHOWN]
    if is_nan.all():
        problem = f"{example!r} is not among {expected} that can be read. Give another --kind."
        raise table.cell_error(row, name, problem)
    return (
        f"mixed kinds: {len(unreadable_rows)} cells are not {expected} and count as empty, such as "
        f"{example!r} on {table.locate_row(row)}"
    )


def _rescale(values: Numbers, known: Numbers) -> Numbers:
    """Scale a column that is not constant. `known` has its values that are not NaN."""
    lowest = known.min()
    highest = known.max()
    # Dividing by the largest size first keeps the squares of huge values from overflowing.
    scale = max(-lowest, highest)
    values = values / scale
    known = known / scale

    has_two_values = ((known == lowest / scale) | (known == highest / scale)).all()
    if has_two_values:
        is_highest = values == highest / scale
        return np.where(np.isnan(values), np.nan, is_highest)
    is_sparse_count = lowest == 0 and np.count_nonzero(known) < _MAX_SPARSE_SHARE * len(known)
    if is_sparse_count:
        root_mean_square = np.sqrt(np.square(known[known > 0]).mean())
        return np.asarray(values / root_mean_square)
    return np.asarray((values - known.mean()) / known.std())


def _encode_vector_cells(name: str, cells: Cells) -> EncodedColumn:
    is_known = np.asarray(cells.is_valid())
    vectors = np.asarray(pc.list_flatten(cells)).reshape(is_known.sum(), -1)
    return _encode_vectors(name, vectors, is_known)


def _encode_vectors(name: str, vectors: NDArray[Any], is_known: NDArray[np.bool_]) -> EncodedColumn:
    """Centre the known rows' vectors, and scale all dimensions alike to a total variance of 1."""
    n_dimensions = vectors.shape[1]
    spread = np.sqrt(vectors.var(axis=0).sum())
    if spread == 0:
        spread = 1
    values = np.zeros((len(is_known), n_dimensions))
    values[is_known] = (vectors - vectors.mean(axis=0)) / spread
    columns = tuple(
        Column(name=f"{name}[{index}]", kind="numeric", source=name)
        for index in range(n_dimensions)
    )
    return EncodedColumn("numeric vectors", sp.csc_array(values), columns)


def _encode_categories(name: str, text: Cells) -> EncodedColumn:
    """One-hot encode the commonest values, ignoring their case and any final full stop."""
    normalised = pc.utf8_rtrim(fold_case(text), ". ").to_pandas().replace("", None)
    # An empty cell gets the code -1.
    codes, categories = pd.factorize(normalised, sort=True)
    filled_rows = np.flatnonzero(codes >= 0)
    counts = np.bincount(codes[filled_rows])
    n_kept = min(MAX_CATEGORIES, int(np.count_nonzero(counts >= _MIN_NODES_PER_FEATURE)))
    if n_kept == 0:
        return EncodedColumn("unused: unique names")
    if counts.max() == len(codes):
        return EncodedColumn("unused: constant")

    kept = np.sort(np.argsort(-counts, kind="stable")[:n_kept])
    one_hot = sp.csc_array(
        (np.ones(len(filled_rows), np.float32), (filled_rows, codes[filled_rows])),
        shape=(len(codes), len(categories)),
    )
    spellings = commonest_spellings(text, codes)
    columns = tuple(
        Column(name=f"{name}={spellings[code]}", kind="categorical", source=name) for code in kept
    )
    note = ""
    n_merged = count_distinct(text.filter(codes >= 0)) - len(categories)
    if n_merged > 0:
        note = f"merged {n_merged} spellings that differ in case, width or a final stop"
    return EncodedColumn("categorical", one_hot[:, kept], columns, note)


def _encode_text_with_model(name: str, text: Cells, model: str) -> EncodedColumn:
    """Encode text by its words, which suit long texts, and by a model, which suits short ones."""
    is_known = ~is_missing(text)
    vectors = encode_texts(text.filter(is_known).to_pylist(), model)
    by_words = _encode_text(name, text)
    by_model = _encode_vectors(name, vectors, is_known)
    if by_model.values is None:
        return by_words
    values = by_model.values
    if by_words.values is not None:
        words_per_text = by_words.values.nnz / len(vectors)
        influence = min(1, _WORDS_PER_VECTOR / words_per_text)
        values = sp.hstack([by_words.values, values * influence**0.5], format="csc")
    return EncodedColumn("text and its vectors", values, by_words.columns + by_model.columns)


def _encode_text(name: str, text: Cells) -> EncodedColumn:
    """Encode free text as TF-IDF over its commonest words."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectoriser = TfidfVectorizer(
        token_pattern=_WORD,
        min_df=_MIN_NODES_PER_FEATURE,
        max_features=MAX_WORDS,
        sublinear_tf=True,
        dtype=np.float32,
    )
    try:
        values = vectoriser.fit_transform(pc.utf8_normalize(text, "NFKC").to_pylist())
    except ValueError:
        # scikit-learn raises this when the vocabulary is empty.
        return EncodedColumn("unused: no word is repeated")
    columns = tuple(
        Column(name=f"{name}:{word}", kind="text", source=name)
        for word in vectoriser.get_feature_names_out()
    )
    return EncodedColumn("text", sp.csc_array(values), columns)
