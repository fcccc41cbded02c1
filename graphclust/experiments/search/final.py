"""A study's last stage: its best setting meets the default on fresh seeds, and the trials vote."""

import shlex
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphclust.core.progress import report_progress
from graphclust.core.training import IterativeClusterer
from graphclust.data.options import as_arguments
from graphclust.data.writing import write_table
from graphclust.errors import GraphclustError, InputError, TrialError
from graphclust.experiments.backend.pool import Pool
from graphclust.experiments.fit.console import Console
from graphclust.experiments.fit.seeds import LossCurves, fit_in_this_process, fit_seeds
from graphclust.experiments.results.gain import Comparison
from graphclust.experiments.results.run import RunResult
from graphclust.experiments.results.saving import log_scores, save_results
from graphclust.experiments.results.study import Outcome
from graphclust.experiments.search.refit import fit_remotely
from graphclust.experiments.search.study import Study
from graphclust.experiments.search.trial import Trial
from graphclust.experiments.search.voting import Vote
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.outputs import Outputs
from graphclust.registry import is_method
from graphclust.tracking.runs import Run, Tracker, digest

# The end of a refit's name in MLflow, by its tag `kind`.
_NAME_ENDINGS = {"refit": "best", "default": "default", "rejected": "rejected"}


class _Fits(NamedTuple):
    """One setting fitted on fresh seeds, on one dataset."""

    job: Job
    result: RunResult
    curves: LossCurves
    run: Run


@dataclass(frozen=True)
class _Refit:
    """A setting from one of the trials, with its fits on each dataset."""

    trial: Trial
    params: Mapping[str, Any]
    by_dataset: list[_Fits]

    def values(self, metric: str) -> list[float]:
        """Return a metric's value on each seed, as a mean over the datasets."""
        results = [fits.result for fits in self.by_dataset]
        return [
            statistics.fmean(result.fits[seed].scores[metric] for result in results)
            for seed in results[0].fits
        ]

    def agreement(self, votes: Sequence[Vote]) -> list[float]:
        """Return each seed's NMI with the votes, as a mean over the datasets."""
        pairs = zip(votes, self.by_dataset, strict=True)
        by_dataset = [vote.agreement(fits.result) for vote, fits in pairs]
        return [statistics.fmean(values) for values in zip(*by_dataset, strict=True)]


class Verdict(NamedTuple):
    """What `Final.run` returns, which `TuneResult` describes."""

    best_trial: int
    comparison: Comparison | None
    outcomes: list[Outcome]


@dataclass(frozen=True, kw_only=True)
class Final:
    """The last stage of `study`, whose search has ended.

    `tags` gives the MLflow tags of a job's run of some kind. The rest are as in `StudyDriver`.
    """

    name: str
    study: Study
    pool: Pool
    tracker: Tracker
    outputs: Outputs
    console: Console
    tags: Callable[[Job, str], dict[str, Any]]

    @property
    def _seeds(self) -> range:
        first = self.study.first_unused_seed
        return range(first, first + self.study.spec.refit_seeds)

    def run(self) -> Verdict:
        """Refit both settings, take the vote, and save the better one as the study's result."""
        tuned, default = self._refit_both()
        best = tuned or default
        assert best is not None
        refits = [best] if default is None or default is best else [best, default]
        votes = [self._vote(refits, index) for index in range(len(best.by_dataset))]
        comparison = None
        if tuned is not None and default is not None:
            comparison = self._compare(tuned, default, votes)
            best = tuned if comparison.tuned_wins else default
            self.study.record.log(comparison.metrics())
            self.study.record.tag(comparison.tags())

        if default is not None and default is not best:
            self._save_loser(default, kind="default")
        if tuned is not None and tuned is not best:
            self._save_loser(tuned, kind="rejected")
        self._save_best(best)
        outcomes = []
        for index, fits in enumerate(best.by_dataset):
            default_result = None if default is None else default.by_dataset[index].result
            if default_result is not None and default is not best:
                default_result = replace(default_result, name=self._run_name(fits.job, "default"))
            outcome = Outcome(
                best=fits.result,
                default=default_result,
                consensus=votes[index].as_consensus(fits.result),
                command=self._command(best, fits.job),
            )
            self._save_outcome(outcome, fits.job)
            outcomes.append(outcome)
        self.study.record.tag({"best_trial": best.trial.number})
        self.study.record.tag({"command": outcomes[0].command or ""})
        return Verdict(best.trial.number, comparison, outcomes)

    def _refit_both(self) -> tuple[_Refit | None, _Refit | None]:
        """Refit the search's best setting and the default. One, but not both, may fail."""
        winner = self.study.winner()
        default = self.study.leaderboard.default
        if default is None:
            self.console.notify("The default setting failed, so there is none to compare with.")
            return self._refit(winner, winner.best_params), None
        if winner.setting == default.setting and winner.epoch is None:
            refit = self._refit(default, default.params)
            return refit, refit

        refits: list[_Refit | None] = []
        for trial, params in ((winner, winner.best_params), (default, default.params)):
            try:
                refits.append(self._refit(trial, params))
            except Exception as error:
                # Such an error is about the disk or the store, and says nothing of the setting.
                is_about_setting = isinstance(error, TrialError | InputError) or not isinstance(
                    error, GraphclustError | OSError
                )
                if refits == [None] or not is_about_setting:
                    raise
                self.console.notify(f"On them, it failed: {type(error).__name__}: {error}")
                refits.append(None)
        return refits[0], refits[1]

    def _refit(self, trial: Trial, params: Mapping[str, Any]) -> _Refit:
        """Fit a setting on fresh seeds, in an MLflow run for each dataset."""
        seeds = self._seeds
        is_shortened = params != trial.params
        what = f"trial {trial.number}"
        if is_shortened:
            what += f", to epoch {trial.epoch},"
        elif trial is self.study.leaderboard.default:
            what = "the default"
        self.console.notify(f"Refitting {what} on fresh seeds.")

        by_dataset = []
        for index, job in enumerate(self.study.jobs[trial.job].with_params(params).parts()):
            # The same refit after a resume has the same key, and so reopens the same run.
            variant = [index, params] if index > 0 or is_shortened else []
            key = digest(self.study.spec.key, trial.number, seeds.start, *variant)
            logged_params = job.logged_params(seed=seeds.start, seeds=len(seeds))
            name = self._run_name(job, "refit")
            with self.tracker.start(name, logged_params, self.tags(job, "refit"), key) as run:
                # On a cluster, the driver's machine may have no GPU and little memory.
                if self.pool.remote:
                    fit = fit_remotely(job, seeds, self.pool)
                else:
                    fit = fit_in_this_process(job, with_labels=True)
                try:
                    result, curves = fit_seeds(job, seeds, run, self.console, fit=fit)
                except Exception:
                    self._mark(run, job, "rejected")
                    raise
            by_dataset.append(_Fits(job, replace(result, name=name), curves, run))
        return _Refit(trial, params, by_dataset)

    def _save_loser(self, refit: _Refit, kind: str) -> None:
        for fits in refit.by_dataset:
            self._mark(fits.run, fits.job, kind)
            if len(self._seeds) > 1:
                log_scores(fits.run, fits.result)
            fits.run.flush()

    def _save_best(self, refit: _Refit) -> None:
        """Save the winner in its own runs. The study's run gets the first dataset's results too."""
        for index, fits in enumerate(refit.by_dataset):
            self._mark(fits.run, fits.job, "refit")
            records = [fits.run, self.study.record] if index == 0 else [fits.run]
            try:
                save_results(fits.job, fits.result, fits.curves, records, self.outputs)
            finally:
                fits.run.flush()

    def _vote(self, refits: Sequence[_Refit], index: int) -> Vote:
        """Let the refits and the best trials vote on the dataset at `index`."""
        ballots = [(refit.trial, refit.by_dataset[index].result.all_labels) for refit in refits]
        # A trial has the clusters of all its datasets, one after another.
        sizes = [dataset.graph.n_nodes for dataset in self.study.jobs[0].datasets]
        for trial in self.study.voters:
            assert trial.labels is not None
            ballots.append((trial, np.split(trial.labels, np.cumsum(sizes))[index]))
        anchor_job = self.study.spec.anchor_job
        anchors = [labels for trial, labels in ballots if trial.job == anchor_job]
        others = [labels for trial, labels in ballots if trial.job != anchor_job]
        job = refits[0].by_dataset[index].job
        if anchor_job is not None and anchors:
            job = self.study.jobs[anchor_job].parts()[index]
        with self.console.showing_progress():
            report_progress("voting", 0)
            return Vote(job, others, anchors)

    def _compare(self, tuned: _Refit, default: _Refit, votes: Sequence[Vote]) -> Comparison:
        """Compare the two by the objective, and have the votes confirm a gain that may be false.

        A method that trains can raise ``score`` by fitting the very edges that it is scored on,
        while its clusters get worse. A search finds such settings. The refined vote does not
        follow them there.
        """
        objective = self.study.spec.objective
        values = tuned.values(objective.name), default.values(objective.name)
        comparison = Comparison.of(objective, *values)
        trains = issubclass(tuned.by_dataset[0].job.method, IterativeClusterer)
        if not (comparison.tuned_wins and trains and objective.name == "score"):
            return comparison
        return comparison.with_agreement(tuned.agreement(votes), default.agreement(votes))

    def _save_outcome(self, outcome: Outcome, job: Job) -> None:
        """Log the default and the consensus in the study's run, apart from the winner's scores."""
        record = self.study.record
        suffix = self._dataset_suffix(job)
        for result, metrics in outcome.metrics_by_result().items():
            if result != "best" or suffix:
                record.log({f"{result}{suffix}/{name}": value for name, value in metrics.items()})
        table = outcome.consensus.assignments()
        record.save(f"consensus{suffix}.csv", partial(write_table, table))
        self.outputs.write_consensus(outcome.consensus)

    def _mark(self, run: Run, job: Job, kind: str) -> None:
        """Set a refit's kind and name. An extended study may judge a reopened run differently."""
        run.tag({"kind": kind})
        run.rename(self._run_name(job, kind))

    def _run_name(self, job: Job, kind: str) -> str:
        return f"{self.name}-{_NAME_ENDINGS[kind]}{self._dataset_suffix(job)}"

    def _dataset_suffix(self, job: Job) -> str:
        """Return what tells one of several datasets from the rest in a name: its position."""
        datasets = self.study.jobs[0].datasets
        return f"-{datasets.index(job.dataset) + 1}" if len(datasets) > 1 else ""

    def _command(self, refit: _Refit, job: Job) -> str | None:
        names = [*refit.params, *self.study.spec.fixed[refit.trial.job]]
        return run_command(job, self._seeds, names)


def run_command(job: Job, seeds: range, param_names: Sequence[str]) -> str | None:
    """Return the ``graphclust run`` command that fits `job` on `seeds`, with these parameters set.

    There is none if the data or the method exists only in memory.
    """
    origin = job.dataset.origin
    if origin is None or not is_method(job.name):
        return None
    words = ["graphclust", "run", job.name]
    for role, source in origin.items():
        if role != "data":
            words.append(f"--{role}")
        words.append(source)
    words += as_arguments(job.dataset.options)
    if job.k:
        words += ["-k", str(job.k)]
    for name in param_names:
        words += ["-p", f"{name}={job.params[name]}"]
    if job.device != "auto":
        words += ["--device", job.device]
    words += ["--seed", str(seeds.start), "--seeds", str(len(seeds))]
    if job.used_labels:
        words.append("--used-labels")
    return shlex.join(words)
