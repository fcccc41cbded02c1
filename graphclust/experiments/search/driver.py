"""Running a study from start to end: the search, and then its final."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from graphclust.data.writing import write_table
from graphclust.errors import TrialError, counted
from graphclust.experiments.backend.pool import Pool
from graphclust.experiments.fit.console import Console
from graphclust.experiments.results.account import save_account
from graphclust.experiments.results.study import TuneResult, study_account
from graphclust.experiments.search.algorithms import algorithm_name
from graphclust.experiments.search.final import Final
from graphclust.experiments.search.importance import parameter_importance
from graphclust.experiments.search.spec import StudySpec
from graphclust.experiments.search.store import StudyFolder, StudyStore, resume_command
from graphclust.experiments.search.study import Study
from graphclust.experiments.search.trial import Trial
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.outputs import Outputs
from graphclust.metrics import SCORE_VERSION
from graphclust.tracking.runs import Tracker


@dataclass(frozen=True, kw_only=True)
class StudyDriver:
    """Runs a new or a resumed study.

    Attributes
    ----------
    name : str
        The study's name.
    spec : StudySpec
        What to search.
    pool : Pool
        Where the trials run.
    store : StudyStore
        Where the trials are saved. The study continues from any that it holds.
    tracker : Tracker
        Where the MLflow runs are recorded.
    outputs : Outputs
        The files to write from the refit.
    console : Console
        Where progress is shown.
    """

    name: str
    spec: StudySpec
    pool: Pool
    store: StudyStore
    tracker: Tracker
    outputs: Outputs
    console: Console

    def run(self) -> TuneResult:
        """Search until the budget is used, and then hold the final."""
        spec = replace(self.spec, jobs=[self.pool.with_allowed_device(j) for j in self.spec.jobs])
        summary_job = spec.summary_job()
        budget = {f"budget.{name}": limit for name, limit in spec.budget.limits().items()}
        ranges = {f"space.{name}": values for name, values in spec.all_ranges().items()}
        logged_params = summary_job.logged_params(
            seed=spec.seed,
            sampler=algorithm_name(spec.sampler),
            pruner=algorithm_name(spec.pruner),
            **budget,
            **ranges,
        )
        tags = self._tags(summary_job, kind="study")

        with (
            _resume_hint_on_error(self.store),
            self.tracker.start(self.name, logged_params, tags, spec.key) as record,
        ):
            study = Study(spec, record, self.store)
            # MLflow's parameters cannot change, so a resumed study's new budget shows in the tags.
            record.tag(budget)
            try:
                self._search(study)
            finally:
                # These are saved whatever happens, so that an interrupted study has a report too.
                study.close()
                table = study.table()
                record.save("trials.csv", partial(write_table, table))
                importance = parameter_importance(study)
                unfinished = partial(study_account, self.name, spec.objectives, table, importance)
                save_account(record, partial(unfinished, best_trial=None))

            verdict = Final(
                name=self.name,
                study=study,
                pool=self.pool,
                tracker=self.tracker,
                outputs=self.outputs,
                console=self.console,
                tags=self._tags,
            ).run()
            result = TuneResult(
                name=self.name,
                objectives=spec.objectives,
                used_labels=spec.used_labels,
                outcomes=verdict.outcomes,
                comparison=verdict.comparison,
                best_trial=verdict.best_trial,
                table=table,
                run_id=record.id,
                optuna=self.store.optuna,
                importance=importance,
                search_winner=study.winner().number,
            )
            save_account(record, result.account)
        return result

    def _search(self, study: Study) -> None:
        """Run the trials that the budget still allows."""
        if study.trials:
            self.console.notify(
                f"Resuming {self.name}, of which {study.n_ended} trials have ended."
            )
        if self.spec.score_version != SCORE_VERSION:
            self.console.notify(
                f"This study goes on under version {self.spec.score_version} of score, with which "
                f"it began. Other commands, such as the `run` that repeats its winner, give "
                f"version {SCORE_VERSION}, and the two do not compare."
            )
        if not study.has_more:
            return
        allocation = self.pool.allocate(study.jobs, self.spec.budget.trials, ended=study.n_ended)
        searched = ", ".join(self.spec.all_ranges()) or "nothing"
        if self.spec.is_of_all:
            searched = f"{counted(len(study.jobs), 'method')}, the cheapest first"
        self.console.notify(f"Study {self.name}: {allocation}, searching {searched}.")
        with self.console.bar() as update_bar:
            study.on_change = partial(_show_progress, study, self.console, update_bar)
            self.pool.schedule(study, allocation, self.console.notify)
        if study.untried_jobs:
            names = ", ".join(study.jobs[job].short_name for job in study.untried_jobs)
            self.console.notify(f"The budget was too small to try {names}.")

    def _tags(self, job: Job, kind: str) -> dict[str, Any]:
        """Return the MLflow tags of the study's own run, or of a refit."""
        return job.tags(
            kind,
            study=self.name,
            study_key=self.spec.key,
            objective=",".join(objective.name for objective in self.spec.objectives),
        )


@contextmanager
def _resume_hint_on_error(store: StudyStore) -> Iterator[None]:
    """Say how to resume the study if the block is interrupted or fails."""
    try:
        yield
    except BaseException as error:
        # A TrialError means that the method itself fails, which resuming would not mend.
        if isinstance(store, StudyFolder) and not isinstance(error, TrialError):
            command = resume_command(store.name)
            logging.getLogger("graphclust").warning(f"The trials are kept. To carry on: {command}")
        raise


def _show_progress(
    study: Study, console: Console, update_bar: Callable[[float, str], None], trial: Trial
) -> None:
    """Update the progress bar. If `trial` has ended, print it and log the best value so far."""
    objective = study.spec.objective
    leader = study.leaderboard.leader
    best_so_far = ""
    if leader is not None:
        best_so_far = f"best so far {objective.signed(leader.value):.4f} (trial {leader.number})"
    update_bar(study.fraction_done, f"{study.n_ended} trials done  {best_so_far}")
    if trial.state is None:
        return
    if leader is not None:
        study.record.log({"best_so_far": objective.signed(leader.value)}, study.n_ended)
    console.notify(_trial_line(study, trial, best_so_far))


def _trial_line(study: Study, trial: Trial, best_so_far: str) -> str:
    """Return the line of progress for a trial that has ended."""
    outcome = trial.error
    if trial.counted_scores and not trial.error:
        names = [objective.name for objective in study.spec.objectives]
        outcome = ", ".join(f"{name} {trial.counted_scores[name]:.4f}" for name in names)
        if trial.epoch is not None:
            outcome += f" at epoch {trial.epoch}"
    elif trial.sample_curve and not trial.error:
        objective = study.spec.objective
        outcome = f"{objective.name} {objective.signed(trial.sample_value):.3g} on a sample"
    setting = [f"{name}={value}" for name, value in trial.params.items()]
    if len(study.jobs) > 1:
        setting.insert(0, study.jobs[trial.job].short_name)
    columns = [f"trial {trial.number:<3} {trial.state:<8}", outcome, best_so_far, " ".join(setting)]
    return " | ".join(column for column in columns if column)
