"""Choosing and fitting the encoder of one column of a node table.

Numbers are standardised, categories are one-hot encoded and text becomes TF-IDF. Each column then
has a total variance of about 1 or a little less, so that no column dominates the distances.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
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
from graphclust.data.encoders import (
    CHARACTERS_SHOWN,
    CategoryEncoder,
    Encoder,
    MeaningEncoder,
    NumberEncoder,
    VectorEncoder,
    WordEncoder,
    as_documents,
    normalise_categories,
    unpack_vectors,
    word_vectoriser,
)
from graphclust.data.tables import Table
from graphclust.data.tables.dates import find_day_order, read_dates
from graphclust.data.tables.numeric import NumberReader, Numbers
from graphclust.data.tables.values import (
    Cells,
    commonest_spellings,
    count_distinct,
    drop_missing,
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
    encoders : tuple of Encoder
        What gives the same features for other rows.
    """

    role: str
    values: Any = None
    columns: tuple[Column, ...] = ()
    note: str = ""
    encoders: tuple[Encoder, ...] = ()


def encode_column(
    table: Table, name: str, kind: str | None, number_reader: NumberReader, text_model: str | None
) -> EncodedColumn:
    """Encode a column as the `kind` that the user gave, or else as the kind that it seems to be."""
    cells = table[name]
    if kind is None and pa.types.is_dictionary(cells.type):
        # This is how Arrow holds a categorical column from pandas or Parquet.
        kind = "categorical"

    if kind in (None, "numeric") and holds_vectors(cells):
        return _encode_vectors(name, *unpack_vectors(cells))
    if kind in (None, "numeric") and not has_numeric_type(cells):
        vectors = parse_vectors(table, name)
        if vectors is not None:
            return _encode_vectors(name, *unpack_vectors(vectors))
    if kind == "numeric":
        return _encode_numbers(table, name, number_reader.read(name))
    if kind is None and not is_named_like_code(name):
        values = number_reader.read(name)
        if holds_numbers(table, name, values):
            if holds_row_numbers(values):
                return EncodedColumn("unused: it numbers the rows")
            return _encode_numbers(table, name, values)

    text = table.text(name)
    filled_cells = drop_missing(text)
    if len(filled_cells) == 0:
        return EncodedColumn("unused: empty")
    if kind is None:
        kind = guess_kind_of_text(name, filled_cells)
    if kind.startswith("date"):
        _, _, date_format = kind.partition(":")
        return _encode_numbers(table, name, read_dates(table, name, date_format), date_format)
    if text_model and (kind == "text" or (kind == "names" and holds_phrases(filled_cells))):
        return _encode_text_with_model(name, text, text_model)
    if kind == "names":
        return EncodedColumn("unused: unique names")
    if kind == "text":
        return _encode_text(name, text)
    return _encode_categories(name, text)


def _encode_numbers(
    table: Table, name: str, values: Numbers, date_format: str | None = None
) -> EncodedColumn:
    """Encode numbers or dates, which are NaN where a cell is empty or could not be read."""
    is_date = date_format is not None
    note = _check_unreadable_cells(table, name, values, "dates" if is_date else "numbers")
    known = values[~np.isnan(values)]
    if len(known) == 0 or known.min() == known.max():
        return EncodedColumn("unused: constant", note=note)
    encoder = _fit_numbers(name, known)
    if is_date:
        day_is_first = find_day_order(table.text(name))
        encoder = replace(encoder, date_format=date_format, day_is_first=day_is_first)
    column = Column(name=name, kind="numeric", source=name)
    role = "date" if is_date else "numeric"
    return EncodedColumn(role, encoder.scale(values), (column,), note, (encoder,))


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
    example = text[row].as_py()[:CHARACTERS_SHOWN]
    if is_nan.all():
        problem = f"{example!r} is not among {expected} that can be read. Give another --kind."
        raise table.cell_error(row, name, problem)
    return (
        f"mixed kinds: {len(unreadable_rows)} cells are not {expected} and count as empty, such as "
        f"{example!r} on {table.locate_row(row)}"
    )


def _fit_numbers(name: str, known: Numbers) -> NumberEncoder:
    """Fit the scale of a column that is not constant, from its values that are not NaN."""
    # Dividing by the largest size first keeps the squares of huge values from overflowing.
    size = float(np.abs(known).max())
    known = known / size
    lowest = known.min()
    highest = known.max()
    # A missing number takes the column's mean. For a standardised column that is 0, and a column
    # of mostly zeros takes 0 so as to stay sparse. That leaves a 0-or-1 column of mostly ones.
    missing = 0.0
    if ((known == lowest) | (known == highest)).all():
        offset, spread = lowest, highest - lowest
        share_of_ones = float(np.mean(known == highest))
        if share_of_ones >= _MAX_SPARSE_SHARE:
            missing = share_of_ones
    elif lowest == 0 and np.count_nonzero(known) < _MAX_SPARSE_SHARE * len(known):
        offset, spread = lowest, np.sqrt(np.square(known[known > 0]).mean())
    else:
        offset, spread = known.mean(), known.std()
    return NumberEncoder(
        column=name, size=size, offset=float(offset), spread=float(spread), missing=missing
    )


def _encode_vectors(name: str, vectors: NDArray[Any], is_known: NDArray[np.bool_]) -> EncodedColumn:
    """Encode the vectors of the rows that `is_known` marks."""
    encoder = _fit_vectors(name, vectors)
    values = encoder.scale(vectors, is_known)
    return EncodedColumn("numeric vectors", values, _dimensions(encoder), encoders=(encoder,))


def _fit_vectors(name: str, vectors: NDArray[Any]) -> VectorEncoder:
    """Fit an encoder that centres vectors, and scales them to a total variance of 1."""
    spread = float(np.sqrt(vectors.var(axis=0).sum()))
    return VectorEncoder(column=name, mean=vectors.mean(axis=0).tolist(), spread=spread or 1.0)


def _dimensions(encoder: VectorEncoder) -> tuple[Column, ...]:
    return tuple(
        Column(name=f"{encoder.column}[{index}]", kind="numeric", source=encoder.column)
        for index in range(encoder.width)
    )


def _encode_categories(name: str, text: Cells) -> EncodedColumn:
    """One-hot encode the commonest values, ignoring their case and any final full stop."""
    normalised = normalise_categories(text)
    # An empty cell gets the code -1.
    codes, categories = pd.factorize(normalised, sort=True)
    counts = np.bincount(codes[codes >= 0])
    n_kept = min(MAX_CATEGORIES, int(np.count_nonzero(counts >= _MIN_NODES_PER_FEATURE)))
    if n_kept == 0:
        return EncodedColumn("unused: unique names")
    if counts.max() == len(codes):
        return EncodedColumn("unused: constant")

    kept = np.sort(np.argsort(-counts, kind="stable")[:n_kept])
    encoder = CategoryEncoder(column=name, categories=categories[kept].tolist())
    spellings = commonest_spellings(text, codes)
    columns = tuple(
        Column(name=f"{name}={spellings[code]}", kind="categorical", source=name) for code in kept
    )
    note = ""
    n_merged = count_distinct(text.filter(codes >= 0)) - len(categories)
    if n_merged > 0:
        note = f"merged {n_merged} spellings that differ in case, width or a final stop"
    return EncodedColumn("categorical", encoder.one_hot(normalised), columns, note, (encoder,))


def _encode_text_with_model(name: str, text: Cells, model: str) -> EncodedColumn:
    """Encode text by its words, which suit long texts, and by a model, which suits short ones."""
    is_known = ~is_missing(text)
    vectors = encode_texts(text.filter(is_known).to_pylist(), model)
    by_words = _encode_text(name, text)
    scaler = _fit_vectors(name, vectors)
    values = scaler.scale(vectors, is_known)
    weight = 1.0
    if by_words.values is not None:
        words_per_text = by_words.values.nnz / len(vectors)
        weight = min(1, _WORDS_PER_VECTOR / words_per_text) ** 0.5
        values = sp.hstack([by_words.values, values * weight], format="csc")
    encoder = MeaningEncoder(column=name, text_model=model, vectors=scaler, weight=weight)
    columns = by_words.columns + _dimensions(scaler)
    encoders = (*by_words.encoders, encoder)
    return EncodedColumn("text and its vectors", values, columns, encoders=encoders)


def _encode_text(name: str, text: Cells) -> EncodedColumn:
    """Encode free text as TF-IDF over its commonest words."""
    vectoriser = word_vectoriser(min_df=_MIN_NODES_PER_FEATURE, max_features=MAX_WORDS)
    try:
        values = vectoriser.fit_transform(as_documents(text))
    except ValueError:
        # scikit-learn raises this when the vocabulary is empty.
        return EncodedColumn("unused: no word is repeated")
    words = vectoriser.get_feature_names_out().tolist()
    encoder = WordEncoder(column=name, words=words, inverse_frequencies=vectoriser.idf_.tolist())
    columns = tuple(Column(name=f"{name}:{word}", kind="text", source=name) for word in words)
    return EncodedColumn("text", sp.csc_array(values), columns, encoders=(encoder,))
