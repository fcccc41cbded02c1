"""Named columns of cells, which know where in their file they came from."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphclust.data.files import FileError
from graphclust.errors import InputError, unknown

Cells: TypeAlias = pa.ChunkedArray

HEAD_ROWS = 200


def simplified(name: str) -> str:
    """A column's name, less its case and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def to_column(values: Iterable[Any]) -> Cells:
    """Python values as cells; as text if their types are mixed."""
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        cells = pa.array([None if pd.isna(v) is True else str(v) for v in values], pa.string())
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def is_number(cells: Cells) -> bool:
    kind = cells.type
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def as_text(cells: Cells) -> Cells:
    """Trimmed, and empty where there is no value. A whole number has no decimal point."""
    if pa.types.is_nested(cells.type):
        cells = to_column(["; ".join(map(str, value or [])) for value in cells.to_pylist()])
    elif pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        whole = (values == np.round(values)) & (np.abs(values) < 2**63)
        digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
        cells = pc.if_else(whole, digits, to_column(values).cast(pa.string()))
    return pc.utf8_trim(cells.cast(pa.string()).fill_null(""), " \t\r\n\xa0\u3000\ufeff\0")


@dataclass
class Table:
    """`header` is None while it is not known whether the first row is one, or if it is not.

    Attributes
    ----------
    place : callable
        Where the row of a given index is in the file, in words.
    notes : list of str
        What was skipped or assumed.
    """

    name: str
    columns: list[Cells]
    header: list[str] | None
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __getitem__(self, name: str) -> Cells:
        return self.columns[self._index[name]]

    @cached_property
    def names(self) -> list[str]:
        """The header, with a column's position in place of a missing name or after a repeat."""
        given = [name.strip() for name in self.header or [""] * len(self.columns)]
        seen, names = Counter[str](), []
        for position, name in enumerate(given, 1):
            seen[name] += 1
            names.append(name if name and seen[name] == 1 else f"{name} {position}".strip())
        return names if len(set(names)) == len(names) else [f"{n + 1}" for n in range(len(names))]

    def text(self, name: str) -> Cells:
        return as_text(self[name])

    def head(self, name: str) -> Cells:
        """The text of the first rows, to guess from."""
        return as_text(self[name][:HEAD_ROWS])

    def row(self, index: int) -> list[str]:
        return [as_text(cells[index : index + 1])[0].as_py() for cells in self.columns]

    def known(self, aliases: Iterable[str]) -> list[str]:
        """The columns that have one of these simplified names, in that order."""
        return [name for alias in aliases for name in self._by_alias.get(alias, [])]

    def find(self, asked: str) -> str | None:
        """The column of that name, in any case, or at that position from 1."""
        by_position = self.names[int(asked) - 1 :][:1] if re.fullmatch(r"[1-9]\d*", asked) else []
        matches = [asked] if asked in self._index else self.known([simplified(asked)])
        return next(iter(matches + by_position), None)

    def require(self, asked: str) -> str:
        if (name := self.find(asked)) is None:
            raise FileError(f"{self.name}: {unknown('column', asked, self.names[:50])}")
        return name

    def with_first_row_as_header(self) -> "Table":
        return replace(
            self,
            columns=[cells[1:] for cells in self.columns],
            header=self.row(0),
            place=lambda row: self.place(row + 1),
        )

    def keeping(self, wanted: Any) -> "Table":
        """The rows where the mask `wanted` is true."""
        mask = pa.array(np.asarray(wanted))
        if mask.false_count == 0:
            return self
        return replace(
            self,
            columns=[cells.filter(mask) for cells in self.columns],
            place=lambda row: self.place(int(np.flatnonzero(mask)[row])),
        )

    def error(self, row: int, column: str, problem: str) -> InputError:
        return FileError(f"{self.name}: {self.place(int(row))}, column {column!r}: {problem}")

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _by_alias(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(simplified(name) or name, []).append(name)
        return found
