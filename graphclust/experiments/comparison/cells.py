"""The state of a bench's fits, and how a finished one is stored in MLflow and read back."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphclust.experiments.backend.messages import FitUpdate, error_message
from graphclust.experiments.comparison.entries import Entry
from graphclust.experiments.results.artifacts import save_clusters
from graphclust.experiments.results.gain import Comparison
from graphclust.experiments.search.study import Study
from graphclust.experiments.setup.job import Job
from graphclust.selection.chance import is_clear
from graphclust.tracking.runs import Run, State, StoredRun

SAMPLE_ARTIFACT = "sample.npz"


@dataclass
class Cell:
    """The fit of one entry on one seed.

    Attributes
    ----------
    job : Job
    seed : int
    extras : tuple of str
        What the worker sends back besides the scores, as for `FitRequest`.
    key : str
        The digest that the cell is stored under.
    state : str or None
        ``finished`` or ``failed``, or None until the fit has ended.
    values : dict
        The final scores and costs.
    reused_stages : list of str
        The stages that came from the memo.
    is_clear : bool
        Whether the clusters are good enough to show that the graph has structure.
    sample : mapping or None
        The embeddings of some nodes, if pictures are drawn from this cell.
    error : str or None
        The cause of a failure.
    record : Run or None
        The cell's MLflow run, once the fit has started.
    run_id : str or None
        The id of that run, or of the earlier one that is reused.
    is_reused : bool
        Whether the results come from an earlier bench.
    """

    job: Job
    seed: int
    extras: tuple[str, ...]
    key: str
    state: State | None = None
    values: dict[str, float] = field(default_factory=dict)
    reused_stages: list[str] = field(default_factory=list)
    is_clear: bool = False
    sample: Mapping[str, NDArray[Any]] | None = None
    error: str | None = None
    record: Run | None = None
    run_id: str | None = None
    is_reused: bool = False

    def __post_init__(self) -> None:
        # Every cell keeps its clusters. That changes no score, so it is no part of the key.
        self.extras = (*self.extras, "labels")

    @property
    def has_ended(self) -> bool:
        """Whether the fit has finished or failed."""
        return self.state is not None

    @property
    def has_started(self) -> bool:
        """Whether the fit is running or has ended."""
        return self.record is not None or self.has_ended

    def restore(self, stored_run: StoredRun) -> None:
        """Take the results from the run in which an earlier bench stored this cell."""
        self.state = "finished"
        self.is_reused = True
        self.run_id = stored_run.id
        # Names with a slash, such as ``loss/total``, are training curves.
        self.values = {name: value for name, value in stored_run.metrics.items() if "/" not in name}
        self.reused_stages = json.loads(stored_run.tags["reused"])
        self.is_clear = stored_run.tags.get("is_clear") == "True"
        if "sample" in self.extras:
            self.sample = np.load(stored_run.open(SAMPLE_ARTIFACT))

    def apply_update(self, update: FitUpdate) -> None:
        """Log a worker's update to the cell's run, and end the cell with the fit."""
        record = self.record
        assert record is not None
        record.tag(update.tags)
        for report in update.reports:
            report.log_to(record)
        if update.trace is not None:
            self.state = "failed"
            self.error = error_message(update.trace)
            record.end("failed", update.trace)
        elif update.reports[-1].final:
            self._finish(update, record)

    def _finish(self, update: FitUpdate, record: Run) -> None:
        """Keep the results of the last update, and store all that `restore` reads."""
        report = update.reports[-1]
        self.values = report.scores | update.measures | {"fit_seconds": report.fit_seconds}
        self.reused_stages = report.reused_stages
        self.sample = update.sample
        if report.assessment is not None:
            self.is_clear = is_clear(report.assessment, self.job.dataset.graph.n_nodes)

        record.log(update.measures)
        record.tag({"reused": json.dumps(report.reused_stages), "is_clear": self.is_clear})
        sample = update.sample
        if sample:
            record.save(SAMPLE_ARTIFACT, lambda path: np.savez(path, allow_pickle=False, **sample))
        assert report.labels is not None
        save_clusters(record, self.job.dataset, report.labels)
        record.end("finished")
        self.state = "finished"


@dataclass
class EntryWork:
    """The work on one entry: first a search for its parameters, if it has one, and then its cells.

    Attributes
    ----------
    entry : Entry
    study : Study or None
        The search, once it has started.
    cells : list of Cell
        One for each seed. The list is empty until the parameters are known.
    default_cells : list of Cell
        The same for the default setting, while it competes with a tuned one.
    comparison : Comparison or None
        How that came out.
    resources : ExitStack
        Holds the search's folder while it is open.
    error : str or None
        Why there will be no cells: the entry was refused, or every trial of its search failed.
    """

    entry: Entry
    study: Study | None = None
    cells: list[Cell] = field(default_factory=list)
    default_cells: list[Cell] = field(default_factory=list)
    comparison: Comparison | None = None
    resources: ExitStack = field(default_factory=ExitStack)
    error: str | None = None

    @property
    def all_cells(self) -> list[Cell]:
        """The entry's cells, and any of the default's that compete with them."""
        return self.cells + self.default_cells

    @property
    def is_searching(self) -> bool:
        """Whether the entry's search has yet to end."""
        return not self.cells and not self.error

    @property
    def is_done(self) -> bool:
        """Whether the entry has nothing left to fit."""
        return not self.is_searching and all(cell.has_ended for cell in self.all_cells)

    @property
    def n_ended_trials(self) -> int:
        """The number of the search's trials that have ended."""
        return 0 if self.study is None else self.study.n_ended

    def choose_setting(self) -> None:
        """Once all cells have ended, keep those of the better setting: tuned or default."""
        if not self.default_cells or not self.is_done:
            return
        winners, losers = self.cells, self.default_cells
        self.default_cells = []
        if not any(cell.error for cell in losers):
            if not any(cell.error for cell in winners):
                (objective,) = self.entry.job.objectives
                tuned = [cell.values[objective.name] for cell in winners]
                default = [cell.values[objective.name] for cell in losers]
                self.comparison = Comparison.of(objective, tuned, default)
            if self.comparison is None or not self.comparison.tuned_wins:
                winners, losers = losers, winners
        self.cells = winners
        self.entry.job = winners[0].job
        for cell in losers:
            if cell.record is not None:
                cell.record.tag({"kind": "rejected"})
                cell.record.flush()
