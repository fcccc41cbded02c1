"""The files that a bench writes: its table in several formats, its diagram and its pictures."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from graphclust.data.writing import check_contents, check_output, write_table
from graphclust.errors import InputError
from graphclust.experiments.comparison.entries import Entry
from graphclust.experiments.results.account import save_account
from graphclust.experiments.results.bench import BenchResult
from graphclust.experiments.results.bench_ranks import check_enough_to_test
from graphclust.metrics import LABEL_METRICS
from graphclust.system.storage import replace_bytes
from graphclust.tracking.runs import Run

_TEXT_FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex"}
_TABLE_SUFFIXES = (".csv", *_TEXT_FORMAT_OF_SUFFIX)
_DIAGRAM_SUFFIXES = (".pdf", ".png", ".svg")


class BenchOutputs:
    """The paths for a bench's files, checked before fitting so that no work is lost to a bad one.

    `out` and `overwrite` are the arguments of `bench`. `out` is one path, several, or None.
    """

    def __init__(
        self,
        out: str | PathLike[str] | Sequence[str | PathLike[str]] | None,
        *,
        overwrite: bool = False,
    ) -> None:
        self._overwrite = overwrite
        if out is None:
            out = []
        elif isinstance(out, str | PathLike):
            out = [out]
        self._paths = [check_output(path, _TABLE_SUFFIXES + _DIAGRAM_SUFFIXES) for path in out]
        self._diagram_paths = [
            path for path in self._paths if path.suffix.lower() in _DIAGRAM_SUFFIXES
        ]

    def check(self, entries: Sequence[Entry], plotted_metric: str) -> None:
        """Refuse to destroy a user's file, or to draw a diagram of too few ranks."""
        input_files = [file for entry in entries for file in entry.job.dataset.files]
        # These formats have no limit on rows, and the table holds no node ids.
        node_ids = ()
        n_rows = 0
        for path in self._paths:
            check_contents(path, input_files, node_ids, n_rows, overwrite=self._overwrite)
        if self._diagram_paths:
            scored = [entry for entry in entries if not entry.refusal]
            if plotted_metric in LABEL_METRICS:
                scored = [entry for entry in scored if entry.job.dataset.labels is not None]
            check_enough_to_test(
                [(entry.name, entry.job.dataset.name) for entry in scored], plotted_metric
            )

    def write(self, result: BenchResult, record: Run) -> list[str]:
        """Store the table in every format in the MLflow run `record`, then write the user's files.

        Pictures are stored too, and are written beside the first of the user's files.

        Returns
        -------
        list of str
            A sentence for each diagram that failed fits have left too few scores for.
        """
        for suffix in _TABLE_SUFFIXES:
            record.save(f"table{suffix}", partial(_write_bench_table, result))
        if result.has_diagram:
            record.save("critical-difference.png", partial(_write_diagram, result))
        save_account(record, result.account)
        for name, png in result.pictures.items():
            record.save(name, partial(Path.write_bytes, data=png))
            if self._paths:
                first_path = self._paths[0]
                replace_bytes(first_path.with_name(f"{first_path.stem}-{name}"), png)
        unwritten = []
        for path in self._paths:
            if path not in self._diagram_paths:
                _write_bench_table(result, path)
                continue
            try:
                _write_diagram(result, path)
            except InputError as error:
                unwritten.append(f"{path.name} was not written. {error}")
        return unwritten


def _write_bench_table(result: BenchResult, path: Path) -> None:
    """Write the table in the format that the path's suffix names."""
    text_format = _TEXT_FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if text_format is None:
        write_table(result.to_frame(), path)
    else:
        replace_bytes(path, result.to_text(text_format).encode())


def _write_diagram(result: BenchResult, path: Path) -> None:
    replace_bytes(path, result.diagram(file_format=path.suffix.lower().removeprefix(".")))
