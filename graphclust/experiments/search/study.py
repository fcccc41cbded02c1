"""A study's decisions: which trial to run next, and when to stop. It does not depend on Ray."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import pandas as pd

from graphclust.core.checkpoints import Checkpoint
from graphclust.errors import TrialError
from graphclust.experiments.backend.messages import FitRequest, FitUpdate
from graphclust.experiments.fit.interrupts import uninterrupted
from graphclust.experiments.fit.runner import SAMPLE_PREFIX, FitReport
from graphclust.experiments.search.pruning import N_LEADERS, should_prune
from graphclust.experiments.search.race import ANCHOR_SEEDS, Race
from graphclust.experiments.search.ranking import Leaderboard, pareto_front
from graphclust.experiments.search.sampler import Sampler
from graphclust.experiments.search.spec import StudySpec
from graphclust.experiments.search.store import StudyStore
from graphclust.experiments.search.trial import Trial, make_setting
from graphclust.memo import stream_seed
from graphclust.tracking.runs import Run, State

# A study that has only a time budget gives up if this many trials end and none has finished. It is
# a judgement: without a limit, a study in which nothing works would use all of its time.
GIVE_UP_AFTER_TRIALS = 10
# Among endless settings, this share of the budget explores, and the rest repeats the best on
# further seeds. It is a judgement that trades finding a better setting against picking a lucky one.
EXPLORATION_SHARE = 0.75
# Nothing is repeated until this many trials have started, counting one default setting. It is a
# judgement: a smaller study is better spent on new settings.
MIN_EXPLORATION_TRIALS = 20
# The clusters of this many best trials are kept for the consensus.
N_VOTERS = 10

# What is decided of a trial, as the arguments of `Sampler.ask`: its job, and some parameters.
type Request = tuple[int | None, dict[str, Any]]


class Study:
    """The trials of one search. It is a `FitPlan`, which the backend drives by `ask` and `tell`.

    The defaults go first, and then the sampler's proposals. These trials share one seed, so that
    they differ by their settings alone and can reuse each other's memoised stages. A setting that
    comes up again gets the next seed, and is judged by its mean.

    Parameters
    ----------
    spec : StudySpec
        What to search.
    record : Run
        The study's MLflow run. Each trial is recorded as a child of it.
    store : StudyStore, optional
        Where trials are saved. The study continues from any that it holds.

    Attributes
    ----------
    trials : list of Trial
        Every trial that has started, in order.
    voters : list of Trial
        The best trials that have ended, best first, each with its clusters.
    leaderboard : Leaderboard
    on_change : callable
        Called with a trial whenever it makes progress or ends.
    """

    # Part of `FitPlan`: a study never holds a trial back until another has ended.
    may_have_more = False

    def __init__(self, spec: StudySpec, record: Run, store: StudyStore | None = None) -> None:
        self.spec = spec
        self.jobs = spec.jobs
        self.record = record
        self.trials: list[Trial] = []
        self.voters: list[Trial] = []
        self.leaderboard = Leaderboard()
        self.on_change: Callable[[Trial], None] = lambda trial: None
        self._store = store or StudyStore()
        self._running: dict[str, Trial] = {}
        self._interrupted: deque[Trial] = deque()
        self._has_finished_trial = False
        self._race = Race(spec.jobs, spec.budget.seconds, self.trials) if spec.is_of_all else None

        saved, queued = self._store.open_trials(spec.objectives)
        record.tag({f"optuna.{name}": value for name, value in (self._store.optuna or {}).items()})
        seconds_used = max((trial.study_seconds for trial, _ in saved), default=0.0)
        self._start_time = time.monotonic() - seconds_used
        # With its first seed again, a resumed study's sampler would repeat its random proposals.
        sampler_seed = stream_seed(spec.seed, str(len(saved))) if saved else spec.seed
        self._sampler = Sampler(spec, sampler_seed)
        for trial, stored in saved:
            self._sampler.restore(trial, stored)
            self._restore(trial)
        self.leaderboard.update_ranking()

        n_beyond_defaults = len(saved) - (len(spec.jobs) - len(self.untried_jobs))
        self._queue: deque[Request] = deque(spec.first_settings[n_beyond_defaults:])
        self._queue.extend(self._sampler.given_by(params) for params in queued)

    @property
    def n_ended(self) -> int:
        """The number of trials that have finished, failed or been pruned."""
        return len(self.trials) - len(self._running) - len(self._interrupted)

    @property
    def untried_jobs(self) -> list[int]:
        """The jobs whose default setting has not started."""
        return [job for job in range(len(self.jobs)) if self.leaderboard.default_of(job) is None]

    @property
    def has_more(self) -> bool:
        """Whether another trial should start."""
        if self.out_of_time or self._has_given_up():
            return False
        has_budget = len(self.trials) < self.spec.budget.trials
        return bool(self._interrupted) or (has_budget and not self._sampler.is_stopped)

    @property
    def out_of_time(self) -> bool:
        """Whether the time is up. It never is before one trial has finished."""
        return self._has_finished_trial and self._share_of_time_used() >= 1

    @property
    def fraction_done(self) -> float:
        """The share of the budget that has been used, from 0 to 1."""
        trials_done = self.n_ended + sum(trial.fraction for trial in self._running.values())
        return min(1.0, max(trials_done / self.spec.budget.trials, self._share_of_time_used()))

    @property
    def first_unused_seed(self) -> int:
        """The seed that follows all those that the trials have used."""
        return max(trial.seed for trial in self.trials) + 1

    @uninterrupted()
    def ask(self, key: str) -> FitRequest | None:
        """Start the next trial under `key`, or return None if there are to be no more."""
        if not self.has_more:
            return None
        if self._interrupted:
            trial = self._interrupted.popleft()
            trial.state = None
            trial.run.reopen()
        else:
            trial = self._new_trial()
            # It is saved first, so that a crash cannot leave a run that the study does not know of.
            self._save(trial)
            self._add(trial)
        self._running[key] = trial
        checkpoint = self._store.load_checkpoint(trial.number)
        if checkpoint is None:
            # The trial starts from the beginning, so no epoch of an earlier attempt counts.
            trial.epoch = None
        return FitRequest(
            trial.job, trial.params, trial.seed, ("labels",), checkpoint, is_trial=True
        )

    @uninterrupted()
    def tell(self, key: str, update: FitUpdate) -> bool:
        """Take in an update about the trial `key`, and return whether that trial has ended."""
        trial = self._running.get(key)
        if trial is None:
            return True
        trial.run.tag(update.tags)
        for report in update.reports:
            self._add_report(trial, report)
        if update.trace is not None:
            trial.trace = update.trace
            self._end(key, "failed")
        elif trial.fraction >= 1:
            self._end(key, "finished")
        elif self._should_prune(trial):
            self._end(key, "pruned")
        else:
            self.on_change(trial)
        return trial.state is not None

    @uninterrupted()
    def close(self) -> None:
        """Mark the trials that are still running as stopped. A resumed study continues them."""
        for key in list(self._running):
            self._end(key, "stopped")

    def winner(self) -> Trial:
        """Return a trial of the best setting, or raise TrialError if none has finished."""
        leader = self.leaderboard.leader
        if leader is not None:
            return leader
        failed = [trial for trial in self.trials if trial.state == "failed"]
        message = f"All {len(failed)} trials failed."
        if not failed:
            raise TrialError(message)
        first = failed[0]
        error = TrialError(f"{message} The first, trial {first.number}: {first.error}")
        error.add_note(first.trace)
        raise error

    def table(self) -> pd.DataFrame:
        """Return a row for each trial, with its state, its parameters and the scores that count."""
        table = pd.DataFrame(self._table_row(trial) for trial in self.trials)
        if self.trials:
            table["epoch"] = table["epoch"].astype("Int64")
        if self.trials and len(self.spec.objectives) > 1:
            front = pareto_front(self.trials, self.spec.objectives)
            table["pareto"] = table["trial"].isin([trial.number for trial in front])
        return table

    def _table_row(self, trial: Trial) -> dict[str, Any]:
        return {
            "trial": trial.number,
            "method": self.jobs[trial.job].name,
            "state": trial.state,
            "seed": trial.seed,
            **{f"params.{name}": value for name, value in trial.params.items()},
            "epoch": trial.epoch,
            **trial.counted_scores,
            **self._sample_column(trial),
            "fraction": trial.fraction,
            "fit_seconds": trial.fit_seconds,
            "used_labels": self.spec.used_labels,
            "error": trial.error,
            "run_id": trial.run.id,
        }

    def _sample_column(self, trial: Trial) -> dict[str, float]:
        if not trial.sample_curve:
            return {}
        objective = self.spec.objective
        return {SAMPLE_PREFIX + objective.name: objective.signed(trial.sample_value)}

    def _new_trial(self) -> Trial:
        """Choose the next setting, and give it the first seed that it has not had."""
        job, params = self._sampler.ask(*self._next_request())
        earlier_trials = self.leaderboard.count_trials(make_setting(job, params))
        return Trial(len(self.trials), job, params, seed=self.spec.seed + earlier_trials)

    def _next_request(self) -> Request:
        """Return the first request that applies. Without any, the sampler chooses everything."""
        return (
            self._untried_default()
            or self._queued_setting()
            or self._anchor_on_another_seed()
            or self._leader_on_another_seed()
            or self._turn_in_race()
            or (None, {})
        )

    def _default_of(self, job: int) -> Request:
        return job, self.spec.default_params(job)

    def _untried_default(self) -> Request | None:
        """Return the next method's default setting, unless a race has no time for it."""
        untried = self.untried_jobs
        if not untried:
            return None
        if self._race is not None and not self._race.has_time_for(untried[0], self._seconds_used()):
            return None
        return self._default_of(untried[0])

    def _queued_setting(self) -> Request | None:
        """Take the next setting from a warm start, or from those that the user has queued."""
        while self._queue:
            job, params = self._queue.popleft()
            # A method's first trial must be its default, for which there was no time.
            if job not in self.untried_jobs:
                return job, params
        return None

    def _anchor_on_another_seed(self) -> Request | None:
        anchor = self.spec.anchor_job
        if anchor is None or sum(trial.job == anchor for trial in self.trials) >= ANCHOR_SEEDS:
            return None
        return self._default_of(anchor)

    def _leader_on_another_seed(self) -> Request | None:
        if not self._is_time_to_repeat():
            return None
        earlier = self.leaderboard.next_to_repeat()
        return earlier.job, earlier.params

    def _turn_in_race(self) -> Request | None:
        """Return the method whose turn it is, or else a default that was passed over."""
        untried = self.untried_jobs
        # Once every default has run, the user's own sampler chooses the methods too.
        if self._race is None or not (untried or isinstance(self.spec.sampler, str)):
            return None
        job = self._race.next_job(self.fraction_done, self._sampler.coverage.is_open)
        if job is not None:
            return job, {}
        return self._default_of(untried[0]) if untried else None

    def _add(self, trial: Trial) -> None:
        """Add `trial` to the study, and open its MLflow run."""
        job = self.jobs[trial.job]
        logged_params = job.with_params(trial.params).logged_params(seed=trial.seed)
        tags = {"kind": "trial", "trial": trial.number, "method": job.short_name}
        trial.run = self.record.child(f"{job.title}-trial-{trial.number}", logged_params, tags)
        self.trials.append(trial)
        self.leaderboard.add_trial(trial)

    def _add_report(self, trial: Trial, report: FitReport) -> None:
        may_stop = self.spec.may_stop_at(trial.job, report.epoch)
        trial.add_report(report, self.spec.objective, may_stop)
        # A method that does not train in steps has no curve to record.
        is_scored = report.scores or (report.sample_scores and trial.sample_curve)
        if is_scored and report.step > 0:
            self._sampler.report(trial)
        if report.checkpoint:
            self._save(trial, report.checkpoint)

    def _save(self, trial: Trial, checkpoint: Checkpoint | None = None) -> None:
        """Save `trial`, and any checkpoint of it, in the store."""
        # Its metrics are sent first, because work that the store holds is never done again.
        trial.run.flush()
        trial.study_seconds = self._seconds_used()
        self._store.save_trial(trial, self._sampler.snapshot(trial), checkpoint)

    def _restore(self, trial: Trial) -> None:
        """Add a trial from the store to the study, as though it had just ended."""
        self._add(trial)
        if trial.state is None:
            trial.state = "stopped"
        # A crash may have come after the trial was saved, but before its run was ended.
        if trial.state != "stopped":
            trial.run.log(trial.scores, trial.step)
        trial.run.end(trial.state, trial.trace or None)
        self._elect_voters(trial)
        self._record_outcome(trial)

    def _end(self, key: str, state: State) -> None:
        """End the running trial `key` in `state`."""
        trial = self._running.pop(key)
        trial.state = state
        if state != "stopped":
            self._sampler.tell(trial)
            if trial.epoch is not None:
                trial.run.log({f"best/{name}": v for name, v in trial.counted_scores.items()})
                trial.run.tag({"best_epoch": trial.epoch})
        self._elect_voters(trial)
        # The tag then goes to MLflow along with the last metrics, which saves a request.
        trial.run.tag({"state": state})
        self._save(trial)
        trial.run.end(state, trial.trace or None)
        self._record_outcome(trial)
        self.leaderboard.update_ranking()
        self.on_change(trial)

    def _record_outcome(self, trial: Trial) -> None:
        """Tell the leaderboard how `trial` ended, or queue it if it was stopped."""
        if trial.state == "stopped":
            self._interrupted.append(trial)
            return
        self._has_finished_trial |= trial.state == "finished"
        self.leaderboard.add_result(trial)

    def _elect_voters(self, trial: Trial) -> None:
        """Keep the clusters of a trial that has ended, if it is among the best. Drop the rest."""
        if trial.state == "stopped" or trial.labels is None:
            return
        if trial.state == "failed":
            unelected = [trial]
        else:
            ranked = sorted([*self.voters, trial], key=lambda one: (-one.value, one.number))
            if self._race is None:
                self.voters = ranked[:N_VOTERS]
            else:
                self.voters = self._race.voters(ranked, self.leaderboard)
            elected = {voter.number for voter in self.voters}
            unelected = [one for one in ranked if one.number not in elected]
        for one in unelected:
            one.labels = None
            self._store.delete_labels(one.number)

    def _should_prune(self, trial: Trial) -> bool:
        """Return whether to stop `trial` early."""
        is_default = trial is self.leaderboard.default_of(trial.job)
        is_repeat = trial.seed != self.spec.seed
        # A default is what the rest must beat, and the ranking compares the means of repeats.
        if is_default or is_repeat or self.spec.pruner == "none":
            return False
        # After a crash a trial goes over its steps again, and its run must not show later ones.
        if trial.step < trial.run.last_step:
            return False
        if self.spec.pruner != "default":
            return self._suits_optuna_pruner(trial) and self._sampler.should_prune(trial)
        # Methods learn at different paces, so a curve is compared only with its own method's.
        finished = [one for one in self.trials if one.state == "finished" and one.job == trial.job]
        if trial.curve:
            return should_prune(trial.curve, [one.curve for one in finished])
        # The trials to beat are those that did best on the whole graph, and not on the sample.
        sampled = [one for one in finished if one.sample_curve]
        leaders = sorted(sampled, key=lambda one: one.value, reverse=True)[:N_LEADERS]
        return should_prune(trial.sample_curve, [one.sample_curve for one in leaders])

    def _suits_optuna_pruner(self, trial: Trial) -> bool:
        """Return whether `trial` has a value that compares with all others' at the same step."""
        if trial.curve:
            return True
        return bool(trial.sample_curve) and not any(len(one.curve) > 1 for one in self.trials)

    def _is_time_to_repeat(self) -> bool:
        """Return whether the study has explored enough, and should repeat its best settings."""
        # The user's own sampler has the whole of the budget.
        if self.leaderboard.leader is None or not isinstance(self.spec.sampler, str):
            return False
        if math.isfinite(self.spec.n_settings):
            return self._sampler.coverage.is_complete
        n_started = len(self.trials)
        further_defaults = len(self.jobs) - 1
        if n_started < MIN_EXPLORATION_TRIALS + further_defaults:
            return False
        share_used = max(n_started / self.spec.budget.trials, self._share_of_time_used())
        return share_used >= EXPLORATION_SHARE

    def _has_given_up(self) -> bool:
        """Return whether a study with no limit on its trials has had only failures for too long."""
        unlimited = math.isinf(self.spec.budget.trials)
        return unlimited and not self._has_finished_trial and self.n_ended >= GIVE_UP_AFTER_TRIALS

    def _seconds_used(self) -> float:
        """Return how long the study has run, including the time before it was resumed."""
        return time.monotonic() - self._start_time

    def _share_of_time_used(self) -> float:
        """Return the share of the time budget that is used, which is 0 if there is none."""
        return self._seconds_used() / self.spec.budget.seconds
