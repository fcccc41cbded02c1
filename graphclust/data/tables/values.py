"""Numbers and dates, as people type them."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.tables.table import Cells, Table, is_number

Numbers = NDArray[np.float64]

NUMBER_LIKE = r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"
_MISSING = r"(?i)^(|na|n/a|n\.a\.|nan|nat|null|none|missing|unknown|\?|\.|-+|—|#n/a|\\n|<na>)$"
_NUMBER = {
    ".": r"^[-+]?(\d+|[1-9]\d{0,2}((,\d\d)*([, ']\d{3})+))?(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)?(,\d*)?([eE][-+]?\d+)?$",
}
_UNIT = r"\d ?(?P<unit>[\pL%°][\pL/.]*[23]?)$"
_DAY_FIRST = r"^\d\d?[./-]\d\d?[./-](\d\d|\d{4})\b"
_YEAR_FIRST = r"^\d{4}[./-]\d\d?[./-]\d\d?($|[ T])"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NAMED_MONTH = rf"(?i)^(\w+,? |\d\d?[-.] ?)?({_MONTHS})[a-z]*[-., ]+\d[-+\d,:. ]+([ap]m|st|th)?$"


def matches(text: Cells, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern))


def folded(text: Cells) -> Cells:
    """Text with its case and the width of its letters evened out."""
    return pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))


def commonest_spellings(text: Cells, codes: NDArray[Any]) -> NDArray[Any]:
    """For each code from 0 up, how its cells are most often written."""
    pairs = pd.DataFrame({"code": codes, "text": text.to_pandas()})[codes >= 0]
    counts = pairs.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return np.asarray(counts.reset_index().drop_duplicates("code").sort_values("code")["text"])


def is_missing(text: Cells) -> NDArray[np.bool_]:
    return matches(text, _MISSING)


class NumberReader:
    """Reads a table's columns as numbers. Its first rows show which decimal mark it uses."""

    def __init__(self, table: Table, decimal: str | None = None, names: list[str] | None = None):
        self._table, self._asked = table, decimal
        heads = [table.head(name) for name in names or table.names if not is_number(table[name])]
        sample = pa.chunked_array([c for head in heads for c in head.chunks], pa.string()).unique()
        point, comma = (~np.isnan(_parse(sample, mark)) for mark in ".,")
        marks = [m for m, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
        self._usual = decimal or next(iter(marks), "." if table.delimiter == "," else None)

    def __call__(self, name: str) -> Numbers:
        """NaN wherever the cell is no finite number."""
        values = self._read(name)
        return np.where(np.isfinite(values), values, np.nan)

    def _read(self, name: str) -> Numbers:
        cells = self._table[name]
        if is_number(cells) or self._usual != ",":
            with suppress(pa.ArrowException):
                return np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)
        coded = self._table.text(name).combine_chunks().dictionary_encode()
        text, rows = _without_units(coded.dictionary), np.asarray(coded.indices)
        by_mark = {mark: _parse(text, mark) for mark in self._asked or ".,"}
        read = {mark: np.count_nonzero(~np.isnan(values)) for mark, values in by_mark.items()}
        best = [mark for mark in by_mark if read[mark] == max(read.values())]
        if len(best) > 1 and self._usual is None:
            twofold = matches(text, ",") & (abs(by_mark["."] - by_mark[","]) > 0)
            for row in np.flatnonzero(twofold[rows])[:1]:
                raise self._table.error(
                    row,
                    name,
                    f"the comma in {text[rows[row]].as_py()!r} may mark decimals or thousands. "
                    "Give --decimal , or --decimal .",
                )
        return by_mark[self._usual if self._usual in best else best[0]].take(rows)


def _without_units(text: Cells) -> Cells:
    """Drop currency signs and a unit that the whole column shares, and move minus to the front."""
    text = pc.utf8_normalize(text, "NFKC")
    for old, new in (
        (r" ?\p{Sc} ?", ""),
        ("[−–]", "-"),
        ("’", "'"),
        (r"^\((.*)\)$|^(.+)-$", r"-\1\2"),
    ):
        text = pc.replace_substring_regex(text, old, new)
    units = pc.extract_regex(text, _UNIT).drop_null().field("unit").unique().to_pylist()
    if len(units) == 1:
        text = pc.replace_substring_regex(text, rf"(\d) ?\Q{units[0]}\E$", r"\1")
    return text


def _parse(text: Cells, mark: str) -> Numbers:
    valid = matches(text, _NUMBER[mark]) & matches(text, r"^[-+]?[.,]?\d")
    digits = pc.replace_substring_regex(text, "[, '+]" if mark == "." else "[. '+]", "")
    plain = pc.if_else(valid, pc.replace_substring(digits, ",", "."), None)
    return np.asarray(plain.cast(pa.float64()), dtype=np.float64)


def looks_like_dates(text: Cells) -> NDArray[np.bool_]:
    return matches(text, f"{_YEAR_FIRST}|{_DAY_FIRST}|{_NAMED_MONTH}")


def read_dates(table: Table, name: str, layout: str | None) -> Numbers:
    """Days since 1970, and NaN wherever the cell is no date. `layout` is as for ``strptime``."""
    text = table.text(name)
    cells = text.to_pandas()

    def days(**how: object) -> Numbers:
        dates = pd.to_datetime(cells, errors="coerce", utc=True, **how)
        return np.asarray((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), np.float64)

    if layout or not (twofold := matches(text, _DAY_FIRST)).any():
        return days(format=layout or "mixed")
    first, second = cells[twofold].str.extract(r"(\d+)\D(\d+)").astype(int).T.to_numpy()
    if (first > 12).any() == (second > 12).any() and (first != second).any():
        row = np.flatnonzero(twofold)[np.argmax(first != second)]
        raise table.error(
            row,
            name,
            f"{cells[row]!r} may give the day or the month first. Give the layout, as in "
            f"--kind '{name}=date:%d/%m/%Y', or --ignore the column.",
        )
    return np.where(
        twofold, days(format="mixed", dayfirst=(first > 12).any()), days(format="mixed")
    )
