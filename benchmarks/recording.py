"""Store what a benchmark measured, and write it into the docs.

A benchmark calls ``record("name", rows)``. That stores ``benchmarks/results/name.json`` and fills
in that name's markers, wherever README.md or a page under docs/ has them. A whole table, with the
command and the hardware that produced it, goes between these two lines::

    <!-- table: name -->
    <!-- end table -->

One cell can be quoted inside a sentence. Its row is named by its first cell, or by as many of its
first cells as it takes to tell it from the others. Markdown takes a line that starts with a comment
for raw HTML, so put a word before the marker::

    It takes <!-- figure: name / row / column --><!-- end figure --> seconds.

To fill in every marker from the stored results, without measuring anything::

    python benchmarks/recording.py
"""

import json
import math
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import joblib
import numpy as np
import psutil

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"
TABLE_MARKERS = re.compile(r"<!-- table: (?P<name>\S+) -->.*?<!-- end table -->", re.DOTALL)
FIGURE_MARKERS = re.compile(r"<!-- figure: (?P<address>.+?) -->.*?<!-- end figure -->")
# Timings vary from run to run by far more than a fourth digit could show.
SIGNIFICANT_DIGITS = 3

Row = dict[str, object]


@dataclass
class Run:
    """One execution of a benchmark, and the cells of a table that still come from it.

    `cells` lists the columns under each row's key. `caveat` is shown with the command, so it
    disappears once all of the run's cells have been measured again.
    """

    command: str
    hardware: str
    commit: str
    cells: dict[str, list[str]] = field(default_factory=dict)
    caveat: str = ""

    def description(self) -> str:
        """Say where the figures came from."""
        source = f"From `{self.command}` on {self.hardware}; recorded at commit {self.commit}."
        return f"{source} {self.caveat}".strip()


@dataclass
class FigureTable:
    """A table of figures, as its file under ``benchmarks/results`` holds it."""

    keys: list[str] = field(default_factory=list)
    formats: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)

    @classmethod
    def load(cls, name: str) -> "FigureTable":
        """Read the stored table of this name."""
        stored = json.loads(_result_path(name).read_text(encoding="utf-8"))
        stored["runs"] = [Run(**run) for run in stored["runs"]]
        return cls(**stored)

    def save(self, name: str) -> None:
        """Store the table under this name."""
        RESULTS.mkdir(exist_ok=True)
        text = json.dumps(asdict(self), indent=1, ensure_ascii=False)
        _result_path(name).write_text(text + "\n", encoding="utf-8")

    def add(self, rows: list[Row], run: Run) -> None:
        """Take in a run's rows. With keys, they replace the same cells of earlier runs."""
        if not self.keys:
            self.rows = rows
            self.runs = [run]
            return
        rows_by_key = {self._key(row): row for row in self.rows}
        for row in rows:
            key = self._key(row)
            columns = [column for column in row if column not in self.keys]
            rows_by_key.setdefault(key, {}).update(row)
            for earlier in self.runs:
                kept = [column for column in earlier.cells.pop(key, []) if column not in columns]
                if kept:
                    earlier.cells[key] = kept
            run.cells.setdefault(key, []).extend(columns)
        self.rows = list(rows_by_key.values())
        self.runs = [earlier for earlier in self.runs if earlier.cells] + [run]

    def markdown(self) -> str:
        """Return the table in Markdown, above the commands and hardware that produced it."""
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        lines = [columns, ["---"] * len(columns)]
        lines += [[self._cell(row, column) for column in columns] for row in self.rows]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        sources = dict.fromkeys(run.description() for run in self.runs)
        return grid + "\n\n" + "\n".join(sources)

    def figure(self, first_cells: list[str], column: str) -> str:
        """Return one cell of the only row that starts with the given cells."""
        matches = [
            row
            for row in self.rows
            if [self._cell(row, name) for name in row][: len(first_cells)] == first_cells
        ]
        if len(matches) != 1 or matches[0].get(column) is None:
            raise LookupError(f"No single row that starts with {first_cells} has a {column!r}.")
        return self._cell(matches[0], column)

    def _key(self, row: Row) -> str:
        return " / ".join(str(row[column]) for column in self.keys)

    def _cell(self, row: Row, column: str) -> str:
        value = row.get(column)
        if value is None:
            return ""
        if isinstance(value, str | bool):
            return str(value).replace("|", r"\|")
        if column in self.formats:
            return format(value, self.formats[column])
        if abs(value) >= 10 ** (SIGNIFICANT_DIGITS - 1):
            return f"{value:,.0f}"
        return f"{value:.{SIGNIFICANT_DIGITS}g}"


def record(
    name: str,
    rows: Iterable[Row],
    *,
    formats: dict[str, str] | None = None,
    keys: Sequence[str] = (),
    gpu: str | None = None,
) -> None:
    """Store a benchmark's table, print it, and rewrite it in the docs.

    Parameters
    ----------
    name : str
        The name of the results file, and of the markers in the docs.
    rows : iterable of dict
        Each maps column headings to text or numbers. A missing cell, None or NaN is left empty.
    formats : dict, optional
        Format specifications by column, such as ``{"NMI": ".2f"}``. Other numbers are shown to
        three significant digits.
    keys : sequence of str, optional
        The columns that identify a row. With them, only the cells in `rows` are replaced, so that
        a benchmark can be rerun in part. Without them, the whole table is replaced.
    gpu : str, optional
        The name of the GPU that was measured, which is shown with the rest of the hardware.
    """
    rows = [{column: _json_value(value) for column, value in row.items()} for row in rows]
    if not rows:
        print(f"Nothing was measured for {name}, so its table is unchanged.", file=sys.stderr)
        return
    table = FigureTable(keys=list(keys))
    if _result_path(name).exists():
        stored = FigureTable.load(name)
        if stored.keys == table.keys:
            table = stored
    table.formats = formats or {}
    machine = f"{gpu} with {hardware()}" if gpu else hardware()
    table.add(rows, Run(command=_command(), hardware=machine, commit=_commit()))
    table.save(name)
    print(f"\n{name}\n\n{table.markdown()}")
    rewrite_pages()


def pages() -> list[Path]:
    """Return the Markdown files that may hold markers."""
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def fill_in(page: str) -> str:
    """Return a page's text with its markers filled in. Those with no stored result are left."""
    return FIGURE_MARKERS.sub(_filled_figure, TABLE_MARKERS.sub(_filled_table, page))


def rewrite_pages() -> None:
    """Bring every page up to date with the stored results."""
    for path in pages():
        text = path.read_text(encoding="utf-8")
        filled = fill_in(text)
        if filled != text:
            path.write_text(filled, encoding="utf-8")


def hardware() -> str:
    """Describe this machine's processor, the cores that may be used, and its memory."""
    processor = platform.processor() or platform.machine()
    cpu_info = Path("/proc/cpuinfo")
    if cpu_info.exists():
        model = re.search(r"^model name\s*:\s*(.+)$", cpu_info.read_text(), re.MULTILINE)
        if model:
            processor = model[1].strip()
    gigabytes = psutil.virtual_memory().total / 2**30
    return f"{processor}, {joblib.cpu_count()} cores, {gigabytes:.0f} GB"


def _filled_table(markers: re.Match[str]) -> str:
    name = markers["name"]
    if not _result_path(name).exists():
        return markers[0]
    return f"<!-- table: {name} -->\n\n{FigureTable.load(name).markdown()}\n\n<!-- end table -->"


def _filled_figure(markers: re.Match[str]) -> str:
    name, *first_cells, column = markers["address"].split(" / ")
    if not _result_path(name).exists():
        return markers[0]
    figure = FigureTable.load(name).figure(first_cells, column)
    return f"<!-- figure: {markers['address']} -->{figure}<!-- end figure -->"


def _result_path(name: str) -> Path:
    return RESULTS / f"{name}.json"


def _json_value(value: object) -> object:
    """Turn a NumPy scalar into Python's, and NaN, which JSON lacks, into None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and math.isnan(value):
        return None
    return value


def _command() -> str:
    """Return the running command, with each absolute path cut to its last part."""
    script, *arguments = sys.argv
    arguments = [re.sub(r"(^|=)/.*/(?=.)", r"\1", argument) for argument in arguments]
    return shlex.join(["python", f"benchmarks/{Path(script).name}", *arguments])


def _commit() -> str:
    command = ["git", "rev-parse", "--short", "HEAD"]
    git = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return git.stdout.strip() or "unknown"


if __name__ == "__main__":
    rewrite_pages()
