"""A table that was read from a file: named columns, and where in the file each row is."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphclust.data.files import FileError
from graphclust.data.tables.column_names import simplify_name
from graphclust.data.tables.values import Cells, as_text
from graphclust.errors import InputError, unknown

# Guesses about a table's layout and columns are made from this many rows at its top, so that they
# take no longer for a large file. The number is a judgement, well above `MAX_TITLE_ROWS`.
HEAD_ROWS = 200
# A message that offers the names of columns lists at most this many, to stay readable.
MAX_NAMES_OFFERED = 50


def _row_counted_from_one(row: int) -> str:
    """Describe a row of a source that has no line numbers."""
    return f"row {row + 1}"


@dataclass
class Table:
    """Named columns of cells, from a file, a sheet, a pandas frame or a network's attributes.

    ``len(table)`` is the number of rows, and ``table[name]`` is a column as it is stored.

    Attributes
    ----------
    name : str
        What messages call the table, which is usually its file's path.
    columns : list of pyarrow.ChunkedArray
        The cells, without the header.
    header : list of str or None
        The header as it was written. It is None if there is none, and also while it is not yet
        known whether the first row is a header. That row is then still among the cells.
    locate_row : callable
        Takes a row's index and says where the row is in the file, such as ``"line 12"``.
    notes : list of str
        What was skipped or assumed in reading it.
    delimiter : str or None
        The character between cells. A comma suggests that decimals are marked by a point.
    comments : list of str
        The comments above the table, without their marks.
    """

    name: str
    columns: list[Cells]
    header: list[str] | None
    locate_row: Callable[[int], str] = _row_counted_from_one
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None
    comments: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __getitem__(self, name: str) -> Cells:
        return self.columns[self._index_by_name[name]]

    @cached_property
    def names(self) -> list[str]:
        """A unique name for each column.

        A column without a name is called by its position, counted from 1. A repeated name has the
        position added to it.
        """
        written = self.header or [""] * len(self.columns)
        times_seen = Counter[str]()
        names = []
        for position, name in enumerate(map(str.strip, written), start=1):
            times_seen[name] += 1
            if not name:
                names.append(str(position))
            elif times_seen[name] > 1:
                names.append(f"{name} {position}")
            else:
                names.append(name)
        if len(set(names)) < len(names):
            # A name that was made up here clashes with one in the header.
            return [str(position) for position in range(1, len(names) + 1)]
        return names

    @property
    def first_column_is_unnamed(self) -> bool:
        """Whether the header's first cell is empty, as it is when pandas or R saves an index."""
        if not self.header:
            return False
        return not self.header[0].strip()

    def text(self, name: str) -> Cells:
        """Return a column as trimmed text."""
        return as_text(self[name])

    def head(self, name: str) -> Cells:
        """Return the first `HEAD_ROWS` cells of a column as trimmed text."""
        return as_text(self[name][:HEAD_ROWS])

    def row(self, index: int) -> list[str]:
        """Return a row as trimmed text."""
        return [as_text(cells[index : index + 1])[0].as_py() for cells in self.columns]

    def columns_called(self, simple_names: Iterable[str]) -> list[str]:
        """Return the names of the columns that simplify to one of these, in the order given."""
        return [name for simple in simple_names for name in self._names_by_simple.get(simple, [])]

    def find(self, requested: str) -> str | None:
        """Return the name of the column that a user means, or None if there is none.

        The exact name is tried first, then the name without its case and punctuation, and then a
        position counted from 1.
        """
        if requested in self._index_by_name:
            return requested
        similar = self.columns_called([simplify_name(requested)])
        if similar:
            return similar[0]
        if re.fullmatch(r"[1-9]\d*", requested) and int(requested) <= len(self.names):
            return self.names[int(requested) - 1]
        return None

    def require(self, requested: str) -> str:
        """Return what `find` does, but raise an error that lists the columns in place of None."""
        name = self.find(requested)
        if name is None:
            problem = unknown("column", requested, self.names[:MAX_NAMES_OFFERED])
            raise FileError(f"{self.name}: {problem}")
        return name

    def with_first_row_as_header(self) -> "Table":
        """Return a table whose header is this one's first row."""
        return replace(
            self,
            columns=[cells[1:] for cells in self.columns],
            header=self.row(0),
            locate_row=lambda row: self.locate_row(row + 1),
        )

    def filter_rows(self, keep: NDArray[np.bool_]) -> "Table":
        """Return a table of the rows where `keep` is true, which still knows their lines."""
        mask = pa.array(keep)
        if mask.false_count == 0:
            return self
        return replace(
            self,
            columns=[cells.filter(mask) for cells in self.columns],
            locate_row=lambda row: self.locate_row(int(np.flatnonzero(mask)[row])),
        )

    def cell_error(self, row: int | np.integer, column: str, problem: str) -> InputError:
        """Build an error that names the file, the line and the column of a cell."""
        return FileError(f"{self.name}: {self.locate_row(int(row))}, column {column!r}: {problem}")

    @cached_property
    def _index_by_name(self) -> dict[str, int]:
        """Each column's index."""
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _names_by_simple(self) -> dict[str, list[str]]:
        """The columns that have each simplified name. A name of only punctuation stays as it is."""
        names_by_simple: dict[str, list[str]] = {}
        for name in self.names:
            names_by_simple.setdefault(simplify_name(name) or name, []).append(name)
        return names_by_simple
