"""Fitted encoders, each of which turns one column of a node table into features.

`featurising` chooses and fits them. A model keeps them, so that the rows of new nodes get the same
features as the rows that it was fitted on. Their fields are plain values, which JSON can hold.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.data.column_kinds import holds_vectors, parse_vectors
from graphclust.data.files import FileError
from graphclust.data.tables import Table
from graphclust.data.tables.dates import read_dates
from graphclust.data.tables.numeric import NUMBER_LIKE, NumberReader, Numbers
from graphclust.data.tables.values import Cells, drop_missing, fold_case, is_missing, matches
from graphclust.data.text_vectors import encode_texts

# A word has two letters or more, as in scikit-learn's default pattern. Chinese and Japanese have
# no spaces, so each of their characters counts as a word.
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}"
# A column is still of its kind while more than this share of its filled cells are. A judgement.
_MIN_SHARE_OF_KIND = 0.5
# A new value may lie any distance from the fitted ones. This bound keeps its square in a float32.
_MAX_SCALED_VALUE = 1e12

# A message quotes this many characters of a cell.
CHARACTERS_SHOWN = 40


@dataclass(frozen=True, kw_only=True)
class NumberEncoder:
    """Encodes numbers, or dates as days since 1970, as ``(value / size - offset) / spread``.

    Attributes
    ----------
    column : str
    size, offset, spread : float
    missing : float
        The feature's value for a node that has none.
    date_format : str or None
        None for numbers. For dates it is as for ``strptime``, or empty if the layout is inferred.
    day_is_first : bool or None
        Whether the fitted dates showed that the day comes before the month, if they showed either.
    """

    kind: Literal["numeric"] = "numeric"
    column: str
    size: float
    offset: float
    spread: float
    missing: float
    date_format: str | None = None
    day_is_first: bool | None = None

    @property
    def width(self) -> int:
        """The number of features."""
        return 1

    def encode(self, table: Table, name: str, number_reader: NumberReader) -> Numbers:
        """Return the feature of each row, or NaN, from the column `name` of `table`."""
        if self.date_format is None:
            values = number_reader.read(name)
        else:
            values = read_dates(table, name, self.date_format, self.day_is_first)
        if np.isnan(values).any():
            expected = "numbers" if self.date_format is None else "dates"
            _check_kind(table, name, ~np.isnan(values), expected)
        return np.clip(self.scale(values), -_MAX_SCALED_VALUE, _MAX_SCALED_VALUE)

    def scale(self, values: Numbers) -> Numbers:
        """Turn values in the table's own units into the feature."""
        return np.asarray((values / self.size - self.offset) / self.spread)

    def restore(self, feature: NDArray[Any]) -> Numbers:
        """Turn the feature back into the table's own units, to the precision of a float32."""
        return np.asarray((feature.astype(np.float64) * self.spread + self.offset) * self.size)


@dataclass(frozen=True, kw_only=True)
class VectorEncoder:
    """Encodes a vector in each cell, such as an embedding, as ``(vector - mean) / spread``."""

    kind: Literal["vectors"] = "vectors"
    column: str
    mean: list[float]
    spread: float

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.mean)

    def encode(self, table: Table, name: str, number_reader: NumberReader) -> sp.csc_array:
        """Return the features of each row, from the column `name` of `table`."""
        cells = table[name] if holds_vectors(table[name]) else parse_vectors(table, name)
        if cells is None:
            _check_kind(table, name, np.zeros(len(table), dtype=bool), "vectors")
            return sp.csc_array((len(table), self.width))
        vectors, is_known = unpack_vectors(cells)
        return self.scale(vectors, is_known)

    def scale(self, vectors: NDArray[Any], is_known: NDArray[np.bool_]) -> sp.csc_array:
        """Return the features of each row, given the vectors of the rows that have one."""
        if vectors.shape[1] != self.width:
            raise FileError(
                f"The column {self.column!r} gives vectors of {vectors.shape[1]} numbers, but the "
                f"model was fitted on vectors of {self.width}."
            )
        values = np.zeros((len(is_known), self.width))
        mean = np.array(self.mean, dtype=vectors.dtype)
        values[is_known] = (vectors - mean) / vectors.dtype.type(self.spread)
        return sp.csc_array(values)


@dataclass(frozen=True, kw_only=True)
class CategoryEncoder:
    """One-hot encodes `categories`, as `normalise_categories` spells them. Others give zeros."""

    kind: Literal["categorical"] = "categorical"
    column: str
    categories: list[str]

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.categories)

    def encode(self, table: Table, name: str, number_reader: NumberReader) -> sp.csc_array:
        """Return the features of each row, from the column `name` of `table`."""
        text = table.text(name)
        if not matches(pa.chunked_array([self.categories]), NUMBER_LIKE).any():
            _check_kind(table, name, ~matches(text, NUMBER_LIKE), "categories")
        return self.one_hot(normalise_categories(text))

    def one_hot(self, normalised: pd.Series) -> sp.csc_array:
        """Return the features of cells that have been through `normalise_categories`."""
        codes = pd.Index(self.categories).get_indexer(normalised)
        rows = np.flatnonzero(codes >= 0)
        ones = np.ones(len(rows), np.float32)
        return sp.csc_array((ones, (rows, codes[rows])), shape=(len(codes), self.width))


@dataclass(frozen=True, kw_only=True)
class WordEncoder:
    """Encodes text as TF-IDF over `words`. Any other word is left out."""

    kind: Literal["text"] = "text"
    column: str
    words: list[str]
    inverse_frequencies: list[float]

    def __post_init__(self) -> None:
        if len(self.words) != len(self.inverse_frequencies):
            raise ValueError("each word needs an inverse frequency")

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.words)

    def encode(self, table: Table, name: str, number_reader: NumberReader) -> sp.csc_array:
        """Return the features of each row, from the column `name` of `table`."""
        text = table.text(name)
        _check_kind(table, name, ~matches(text, NUMBER_LIKE), "text")
        vectoriser = word_vectoriser(vocabulary=self.words)
        vectoriser.idf_ = np.array(self.inverse_frequencies, dtype=np.float32)
        return sp.csc_array(vectoriser.transform(as_documents(text)))


@dataclass(frozen=True, kw_only=True)
class MeaningEncoder:
    """Encodes text by the sentence-transformers model `text_model`, scaled by `weight`."""

    kind: Literal["text vectors"] = "text vectors"
    column: str
    text_model: str
    vectors: VectorEncoder
    weight: float

    @property
    def width(self) -> int:
        """The number of features."""
        return self.vectors.width

    def encode(self, table: Table, name: str, number_reader: NumberReader) -> sp.csc_array:
        """Return the features of each row, from the column `name` of `table`."""
        text = table.text(name)
        is_known = ~is_missing(text)
        if not is_known.any():
            return sp.csc_array((len(table), self.width))
        vectors = encode_texts(text.filter(is_known).to_pylist(), self.text_model)
        return self.vectors.scale(vectors, is_known) * self.weight


type Encoder = NumberEncoder | VectorEncoder | CategoryEncoder | WordEncoder | MeaningEncoder


def unpack_vectors(cells: Cells) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the vectors in a column of lists as a matrix, and which rows have one."""
    is_known = np.asarray(cells.is_valid())
    return np.asarray(pc.list_flatten(cells)).reshape(is_known.sum(), -1), is_known


def normalise_categories(text: Cells) -> pd.Series:
    """Return the cells without their case and any final full stop. An empty one becomes null."""
    return pc.utf8_rtrim(fold_case(text), ". ").to_pandas().replace("", None)


def word_vectoriser(**settings: Any) -> Any:
    """Return scikit-learn's TF-IDF vectoriser, with `settings` added to those that never vary."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(token_pattern=_WORD, sublinear_tf=True, dtype=np.float32, **settings)


def as_documents(text: Cells) -> list[str]:
    """Return the cells as a vectoriser takes them."""
    return list(pc.utf8_normalize(text, "NFKC").to_pylist())


def _check_kind(table: Table, name: str, is_of_kind: NDArray[np.bool_], expected: str) -> None:
    """Refuse a column most of whose filled cells are not of the kind that was fitted."""
    text = table.text(name)
    n_filled = len(drop_missing(text))
    others = np.flatnonzero(~is_of_kind & ~is_missing(text))
    if len(others) > 0 and n_filled - len(others) <= _MIN_SHARE_OF_KIND * n_filled:
        example = text[others[0]].as_py()[:CHARACTERS_SHOWN]
        problem = f"the model was fitted on {expected} here, but it has cells such as {example!r}."
        raise table.cell_error(others[0], name, problem)
