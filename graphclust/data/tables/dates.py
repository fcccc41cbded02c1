"""Recognising dates, and reading them as numbers."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphclust.data.tables.numeric import Numbers
from graphclust.data.tables.table import Table
from graphclust.data.tables.values import Cells, matches

# Such as 2024-02-01, with or without a time.
_YEAR_FIRST = r"^\d{4}[./-]\d\d?[./-]\d\d?($|[ T])"
# Such as 01/02/2024 or 1.2.24, where either the day or the month may come first.
_YEAR_LAST = r"^\d\d?[./-]\d\d?[./-](\d\d|\d{4})\b"
# Such as 1-Feb-2024 or "Thursday, February 1, 2024".
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NAMED_MONTH = rf"(?i)^(\w+,? |\d\d?[-.] ?)?({_MONTHS})[a-z]*[-., ]+\d[-+\d,:. ]+([ap]m|st|th)?$"

_LAST_MONTH = 12


def looks_like_dates(text: Cells) -> NDArray[np.bool_]:
    """Mark the cells that have the form of a date."""
    return matches(text, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}")


def find_day_order(text: Cells) -> bool | None:
    """Tell whether the day comes before the month, or None if the dates show neither or both."""
    first, second = _leading_numbers(text.filter(matches(text, _YEAR_LAST)))
    day_is_first = bool((first > _LAST_MONTH).any())
    day_is_second = bool((second > _LAST_MONTH).any())
    return None if day_is_first == day_is_second else day_is_first


def read_dates(
    table: Table, name: str, date_format: str | None, usual_order: bool | None = None
) -> Numbers:
    """Return a column as days since 1970, with NaN for each cell that is not a date.

    `date_format` is as for ``strptime``. Without it, a number above 12 somewhere in the column
    must show whether the day or the month comes first, wherever that makes a difference. Failing
    that, `usual_order` is what `find_day_order` gave for an earlier table.
    """
    text = table.text(name)
    cells = text.to_pandas()
    if date_format:
        return _to_days(cells, date_format)
    has_year_last = matches(text, _YEAR_LAST)
    if not has_year_last.any():
        return _to_days(cells)

    day_is_first = find_day_order(text)
    if day_is_first is None:
        day_is_first = usual_order
    if day_is_first is None:
        order_matters = np.not_equal(*_leading_numbers(text.filter(has_year_last)))
        if order_matters.any():
            row = np.flatnonzero(has_year_last)[np.argmax(order_matters)]
            raise table.cell_error(
                row,
                name,
                f"{cells[row]!r} may give the day or the month first. Give the layout, as in "
                f"--kind '{name}=date:%d/%m/%Y', or --ignore the column.",
            )
        day_is_first = False
    # The other dates are read apart, because with `dayfirst` pandas may misread 2024-02-01.
    return np.where(has_year_last, _to_days(cells, day_is_first=day_is_first), _to_days(cells))


def _leading_numbers(dates: Cells) -> NDArray[np.int64]:
    """Return the first two numbers of each date, in an array of shape (2, n_dates)."""
    return np.asarray(dates.to_pandas().str.extract(r"(\d+)\D(\d+)"), dtype=np.int64).T


def _to_days(cells: pd.Series, date_format: str = "mixed", day_is_first: bool = False) -> Numbers:
    """Parse dates with pandas, for which "mixed" means that each cell's format is inferred."""
    dates = pd.to_datetime(
        cells, format=date_format, dayfirst=day_is_first, errors="coerce", utc=True
    )
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), np.float64)
