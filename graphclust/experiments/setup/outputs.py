"""The files that a run or study was asked to write."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from graphclust.data import Dataset
from graphclust.data.writing import TABLES, check_contents, check_output, write_graphml, write_table
from graphclust.errors import InputError
from graphclust.experiments.results.consensus import Consensus
from graphclust.experiments.results.run import RunResult
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.model_folder import check_model_folder, save_model

_TABLES_OF_EVERY_METHOD = ("assignments", "changes", "consensus")
_TABLES_OF_CLUSTERS = ("assignments", "consensus")
_NODE_ID_COLUMNS = ("node", "source", "target")


class Outputs:
    """Output paths, checked before fitting so that no work is lost to a bad one.

    Parameters
    ----------
    overwrite : bool
        Whether a file that graphclust did not write may be replaced.
    **requested : path or None
        Where to write each table. A keyword is the name of the `RunResult` method that returns the
        table, such as ``assignments`` or ``embedding``, or else ``consensus`` or ``model``.

    Attributes
    ----------
    paths : dict
        The absolute path of each table that was requested.
    """

    def __init__(self, overwrite: bool = False, **requested: str | PathLike[str] | None) -> None:
        self._overwrite = overwrite
        self.paths: dict[str, Path] = {}
        for table, path in requested.items():
            if path is not None and table == "model":
                self.paths[table] = check_model_folder(path)
            elif path is not None:
                suffixes = (*TABLES, ".graphml") if table in _TABLES_OF_CLUSTERS else TABLES
                self.paths[table] = check_output(path, suffixes)
        if len(set(self.paths.values())) < len(self.paths):
            raise InputError("Two outputs have the same file. Give each its own.")

    def check(self, *jobs: Job, other_inputs: Sequence[Path] = ()) -> None:
        """Refuse a table that one of `jobs` does not provide, or that its file cannot take."""
        for job in jobs:
            dataset = job.dataset
            if self.paths and job.on_other_data:
                raise InputError(
                    "An output file holds one dataset's nodes, and this study has several. Write "
                    "each one's with the `run` command that the study prints."
                )
            for table, path in self.paths.items():
                if table == "model":
                    continue
                if table not in _TABLES_OF_EVERY_METHOD and table not in job.method.provides:
                    raise InputError(f"Cannot write {path}: {job.name} gives no {table}.")
                if dataset.sides is not None and path.suffix.lower() == ".graphml":
                    raise InputError(f"Cannot write {path}: write two-mode data to a table.")
                if table == "edge_weights":
                    # Each direction of an edge has its own weight.
                    n_rows = 2 * dataset.graph.n_edges
                else:
                    n_rows = dataset.graph.n_nodes
                inputs = [*dataset.files, *other_inputs]
                check_contents(path, inputs, dataset.ids, n_rows, overwrite=self._overwrite)

    def write(self, result: RunResult) -> None:
        """Write each requested table of `result`, in the format that its suffix names."""
        for table, path in self.paths.items():
            if table == "model":
                save_model(result.model, path)
            elif table != "consensus":
                # In a workbook, sheets that describe the clusters follow the assignments.
                sheets = result.sheets if table == "assignments" else dict
                _write(getattr(result, table)(), result.dataset, path, sheets)

    def write_consensus(self, consensus: Consensus) -> None:
        """Write a study's consensus, if that was requested."""
        if "consensus" in self.paths:
            _write(consensus.assignments(), consensus.dataset, self.paths["consensus"], dict)


def _write(
    frame: pd.DataFrame,
    dataset: Dataset,
    path: Path,
    more_sheets: Callable[[], dict[str, pd.DataFrame]],
) -> None:
    if path.suffix.lower() == ".graphml":
        write_graphml(frame, dataset.graph.adjacency, path)
    else:
        id_columns = [column for column in _NODE_ID_COLUMNS if column in frame]
        write_table(frame, path, id_columns, more_sheets)
