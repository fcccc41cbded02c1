"""Reading numbers as people type them: with decimal commas, grouped digits, currencies or units."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.tables.table import Table
from graphclust.data.tables.values import Cells, has_numeric_type, matches

type Numbers = NDArray[np.float64]

# A loose test, for telling a column of numbers from one of names. It accepts either decimal mark.
NUMBER_LIKE = r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"

# A well-formed number under each decimal mark. Its digits may be grouped in threes by the other
# mark, a space or an apostrophe. With a point, the Indian grouping 12,34,567 is accepted too.
_NUMBER_BY_MARK = {
    ".": r"^[-+]?(\d+|[1-9]\d{0,2}((,\d\d)*([, ']\d{3})+))?(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)?(,\d*)?([eE][-+]?\d+)?$",
}
# Every part of those patterns is optional, so a number must also start with a digit.
_STARTS_WITH_DIGIT = r"^[-+]?[.,]?\d"
# What is removed before conversion, under each decimal mark: the grouping and any plus sign.
_IGNORED_BY_MARK = {".": "[, '+]", ",": "[. '+]"}

# A unit after the last digit, such as "kg", "%", "km/h" or "m2".
_UNIT = r"\d ?(?P<unit>[\pL%°][\pL/.]*[23]?)$"


class NumberReader:
    """Reads the columns of one table as numbers.

    Each column is read with the decimal mark under which most of its cells are numbers. A cell
    such as ``1,250`` is a number under both, so a tie goes to the mark that the table uses
    elsewhere.

    Parameters
    ----------
    table : Table
    decimal : {".", ","}, optional
        The decimal mark. If it is given, the other is never tried.
    sample_columns : list of str, optional
        The columns whose first rows show which mark the table uses. By default, all of them.
    """

    def __init__(
        self, table: Table, decimal: str | None = None, sample_columns: list[str] | None = None
    ) -> None:
        self._table = table
        self._allowed_marks = [decimal] if decimal else [".", ","]
        self._table_mark = decimal or _guess_decimal_mark(table, sample_columns or table.names)

    def read(self, name: str) -> Numbers:
        """Return a column's values, with NaN for each cell that is not a finite number."""
        values = self._convert(name)
        return np.where(np.isfinite(values), values, np.nan)

    def _convert(self, name: str) -> Numbers:
        """Convert a column with Arrow's fast cast if it can be, and otherwise by patterns."""
        cells = self._table[name]
        # The cast takes a point for the decimal mark, and fails if any cell is not a plain number.
        if has_numeric_type(cells) or self._table_mark != ",":
            with suppress(pa.ArrowException):
                return np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)

        # Each different spelling is parsed only once.
        encoded = self._table.text(name).combine_chunks().dictionary_encode()
        spellings = _strip_units(encoded.dictionary)
        spelling_of_row = np.asarray(encoded.indices)
        values_by_mark = {mark: _parse(spellings, mark) for mark in self._allowed_marks}
        n_parsed = {
            mark: np.count_nonzero(~np.isnan(values)) for mark, values in values_by_mark.items()
        }
        best_marks = [mark for mark in n_parsed if n_parsed[mark] == max(n_parsed.values())]

        if len(best_marks) > 1 and self._table_mark is None:
            # NaN compares as false, so only a spelling with two different readings is marked.
            readings_differ = abs(values_by_mark["."] - values_by_mark[","]) > 0
            is_ambiguous = (matches(spellings, ",") & readings_differ)[spelling_of_row]
            if is_ambiguous.any():
                row = np.argmax(is_ambiguous)
                raise self._table.cell_error(
                    row,
                    name,
                    f"the comma in {spellings[spelling_of_row[row]].as_py()!r} may mark decimals "
                    "or thousands. Give --decimal , or --decimal .",
                )
        mark = self._table_mark if self._table_mark in best_marks else best_marks[0]
        return values_by_mark[mark].take(spelling_of_row)


def _guess_decimal_mark(table: Table, names: list[str]) -> str | None:
    """Return the mark that some cell near the top can only be read with, or None if in doubt."""
    heads = [table.head(name) for name in names if not has_numeric_type(table[name])]
    chunks = [chunk for head in heads for chunk in head.chunks]
    sample = pa.chunked_array(chunks, pa.string()).unique()
    valid_with_point = ~np.isnan(_parse(sample, "."))
    valid_with_comma = ~np.isnan(_parse(sample, ","))
    if (valid_with_point & ~valid_with_comma).any():
        return "."
    if (valid_with_comma & ~valid_with_point).any():
        return ","
    # Where decimals have a comma, spreadsheets separate the cells with semicolons instead.
    return "." if table.delimiter == "," else None


def _strip_units(text: Cells) -> Cells:
    """Remove currency signs and the column's unit, and write signs in the plain way."""
    text = pc.utf8_normalize(text, "NFKC")
    # \p{Sc} is any currency sign.
    text = pc.replace_substring_regex(text, r" ?\p{Sc} ?", "")
    text = pc.replace_substring_regex(text, "[−–]", "-")
    text = pc.replace_substring_regex(text, "’", "'")
    # Accounts write minus five as (5) or as 5-.
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.+)-$", r"-\1\2")
    # Numbers in different units cannot be compared, so then the units stay and nothing parses.
    units = pc.extract_regex(text, _UNIT).drop_null().field("unit").unique().to_pylist()
    if len(units) == 1:
        text = pc.replace_substring_regex(text, rf"(\d) ?\Q{units[0]}\E$", r"\1")
    return text


def _parse(text: Cells, mark: str) -> Numbers:
    """Parse each cell with the decimal mark `mark`, giving NaN if it is not a number."""
    is_valid = matches(text, _NUMBER_BY_MARK[mark]) & matches(text, _STARTS_WITH_DIGIT)
    ungrouped = pc.replace_substring_regex(text, _IGNORED_BY_MARK[mark], "")
    plain = pc.if_else(is_valid, pc.replace_substring(ungrouped, ",", "."), None)
    return np.asarray(plain.cast(pa.float64()), dtype=np.float64)
