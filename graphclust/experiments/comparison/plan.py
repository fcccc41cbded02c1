"""Deciding which of a bench's fits runs next. This module knows nothing of Ray."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from graphclust.data.writing import write_table
from graphclust.errors import TrialError
from graphclust.experiments.backend.messages import FitRequest, FitUpdate
from graphclust.experiments.comparison.cells import Cell, EntryWork
from graphclust.experiments.comparison.entries import Entry
from graphclust.experiments.comparison.searches import Searches
from graphclust.experiments.fit.interrupts import uninterrupted
from graphclust.experiments.search.study import Study
from graphclust.experiments.setup.job import Job
from graphclust.tracking.runs import Run, StoredRun


class _RunningFit(NamedTuple):
    """A fit that has started: one of an entry's cells, or a trial of its search if that is None."""

    work: EntryWork
    cell: Cell | None


class BenchPlan:
    """The `FitPlan` of a bench: the backend asks it for fits to run, and tells it their results.

    Parameters
    ----------
    entries : sequence of Entry
    seeds : range
        The seeds that every entry is fitted on.
    searches : Searches
        Opens the search of each entry that has one.
    extras : tuple of str
        What every cell asks its worker for, besides the scores.
    stored_runs : mapping
        The finished runs of earlier benches, by key. Their searches and cells are not run again.
    record : Run
        The bench's MLflow run, which is the parent of those of the cells.

    Attributes
    ----------
    works : list of EntryWork
        The progress of each entry.
    on_fit_end : callable
        Called with a line of text for the user whenever a fit ends.
    """

    # A bench has no time budget.
    out_of_time = False

    def __init__(
        self,
        entries: Sequence[Entry],
        *,
        seeds: range,
        searches: Searches,
        extras: tuple[str, ...],
        stored_runs: Mapping[str, StoredRun],
        record: Run,
    ) -> None:
        self.works = [EntryWork(entry, error=entry.refusal) for entry in entries]
        self.on_fit_end: Callable[[str], None] = lambda line: None
        self._seeds = seeds
        self._searches = searches
        self._n_trials = searches.n_trials
        self._extras = extras
        self._stored_runs = stored_runs
        self._record = record
        self._running: dict[str, _RunningFit] = {}
        for work in self.works:
            if not work.error:
                self._prepare(work)

    @property
    def jobs(self) -> list[Job]:
        """Each entry's job. A `FitRequest` names one by its index."""
        return [work.entry.job for work in self.works]

    @property
    def may_have_more(self) -> bool:
        """Whether more fits may follow the running ones, because a search has yet to end."""
        return any(work.is_searching for work in self.works)

    @property
    def n_remaining_fits(self) -> int:
        """The number of trials and cells that have yet to end, if each search beats the default."""
        count = 0
        for work in self.works:
            if work.is_searching:
                count += self._n_trials - work.n_ended_trials + 2 * len(self._seeds)
            else:
                count += len([cell for cell in work.all_cells if not cell.has_ended])
        return count

    @uninterrupted()
    def ask(self, key: str) -> FitRequest | None:
        """Start a cell under `key`, or else a search's trial. Return None if neither can start."""
        # A search that an earlier bench all but finished ends as it is opened, and leaves cells.
        return self._start_cell(key) or self._start_trial(key) or self._start_cell(key)

    @uninterrupted()
    def tell(self, key: str, update: FitUpdate) -> bool:
        """Record an update of the fit that runs under `key`, and return whether it has ended."""
        if key not in self._running:
            return True
        work, cell = self._running[key]
        if cell is None:
            outcome = self._update_trial(work, key, update)
        else:
            outcome = self._update_cell(cell, update)
            work.choose_setting()
        if outcome is None:
            return False
        del self._running[key]
        self.on_fit_end(f"{work.entry.name} on {work.entry.job.dataset.name}, {outcome}")
        return True

    @uninterrupted()
    def close(self) -> None:
        """Mark the searches and cells that are still running as stopped in MLflow."""
        for work in self.works:
            if work.study is not None and work.is_searching:
                work.study.close()
                work.study.record.end("stopped")
            work.resources.close()
            for cell in work.all_cells:
                if cell.record is not None and not cell.has_ended:
                    cell.record.end("stopped")

    def _prepare(self, work: EntryWork) -> None:
        """Create an entry's cells, unless they must wait for a search that is not stored."""
        if work.entry.objective is None:
            work.cells = self._cells_of(work.entry, work.entry.job)
            return
        stored_search = self._stored_runs.get(self._searches.key(work.entry))
        if stored_search is not None:
            self._follow_search(work, stored_search.tags)

    def _follow_search(self, work: EntryWork, outcome: Mapping[str, str]) -> None:
        """Create cells for a search's best setting and for the default, from the search's tags."""
        entry = work.entry
        tuned = entry.job.with_params(json.loads(outcome["best_params"]))
        work.cells = self._cells_of(entry, tuned)
        if tuned.params != entry.job.params and outcome["default_failed"] == "False":
            work.default_cells = self._cells_of(entry, entry.job)
        entry.job = tuned
        work.choose_setting()

    def _cells_of(self, entry: Entry, job: Job) -> list[Cell]:
        """Return a cell of `job` for each seed, restoring any stored ones."""
        cells = []
        for seed in self._seeds:
            extras = self._extras
            if entry.pictures and seed == self._seeds[0]:
                extras = (*extras, "sample")
            cell = Cell(job, seed, extras, key=entry.key(job, seed, extras))
            if cell.key in self._stored_runs:
                cell.restore(self._stored_runs[cell.key])
            cells.append(cell)
        return cells

    def _next_cell(self) -> tuple[int, Cell] | None:
        """Return the next cell to start, with the index of its entry.

        Cells go by seed, and within a seed by dataset, so that methods which share a stage find it
        in the memo. The entries are in order of dataset already.
        """
        unstarted = [
            (index, cell)
            for index, work in enumerate(self.works)
            for cell in work.all_cells
            if not cell.has_started
        ]
        return min(unstarted, key=lambda pair: pair[1].seed, default=None)

    def _start_cell(self, key: str) -> FitRequest | None:
        """Open the MLflow run of the next cell and return its request, if any is left to start."""
        next_cell = self._next_cell()
        if next_cell is None:
            return None
        index, cell = next_cell
        work = self.works[index]
        entry = work.entry
        cell.record = self._record.child(
            f"{entry.title}-seed-{cell.seed}",
            cell.job.logged_params(seed=cell.seed),
            entry.tags("cell", cell.key),
        )
        cell.run_id = cell.record.id
        self._running[key] = _RunningFit(work, cell)
        return FitRequest(job=index, params=cell.job.params, seed=cell.seed, extras=cell.extras)

    def _start_trial(self, key: str) -> FitRequest | None:
        """Start a trial of the search that has the fewest running, if any search has one to give.

        The sampler learns only from trials that have ended, so trials are spread over the searches.
        """

        def n_running_fits(index: int) -> int:
            return len([fit for fit in self._running.values() if fit.work is self.works[index]])

        searching = [index for index, work in enumerate(self.works) if work.is_searching]
        for index in sorted(searching, key=n_running_fits):
            work = self.works[index]
            if work.study is None:
                work.study = self._searches.open(work.entry, work.resources)
                self._finish_search_if_ended(work, work.study)
            request = work.study.ask(key)
            if request is not None:
                self._running[key] = _RunningFit(work, cell=None)
                # The study knows only its own job, whose index in this plan is another.
                return replace(request, job=index, extras=())
        return None

    def _update_cell(self, cell: Cell, update: FitUpdate) -> str | None:
        """Pass an update to a cell. Return its outcome in words, or None if it is still running."""
        cell.apply_update(update)
        if not cell.has_ended:
            return None
        if cell.state == "failed":
            return f"seed {cell.seed} failed: {cell.error}"
        return f"seed {cell.seed}: {update.reports[-1]}"

    def _update_trial(self, work: EntryWork, key: str, update: FitUpdate) -> str | None:
        """Pass an update to a search. Return its progress in words, or None during a trial."""
        assert work.study is not None
        has_ended = work.study.tell(key, update)
        if not has_ended:
            return None
        self._finish_search_if_ended(work, work.study)
        return f"trial {work.n_ended_trials} of {self._n_trials}"

    def _finish_search_if_ended(self, work: EntryWork, study: Study) -> None:
        """Store a complete search's trials and best parameters, and create the cells to follow."""
        if study.n_ended < self._n_trials:
            return
        work.resources.close()
        study.record.save("trials.csv", partial(write_table, study.table()))
        try:
            best_params = study.winner().best_params
        except TrialError as error:
            work.error = str(error)
            study.record.end("failed", work.error)
            return
        outcome = {
            "best_params": json.dumps(best_params),
            "default_failed": str(study.leaderboard.default is None),
        }
        study.record.tag(outcome)
        study.record.end("finished")
        self._follow_search(work, outcome)
