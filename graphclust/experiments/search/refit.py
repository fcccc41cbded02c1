"""Refitting a study's winner on a cluster's workers, instead of in the driver."""

from collections import defaultdict, deque
from dataclasses import replace

from graphclust.core.clusterer import Clusterer
from graphclust.errors import TrialError
from graphclust.experiments.backend.messages import FitRequest, FitUpdate, error_message
from graphclust.experiments.backend.pool import Pool
from graphclust.experiments.fit.runner import Fit, FitReport
from graphclust.experiments.setup.job import Job


def fit_remotely(job: Job, seeds: range, pool: Pool) -> Fit:
    """Fit `job` on every seed, and return a function that gives each seed's finished fit."""
    plan = _RefitPlan(job, seeds)
    pool.schedule(plan, pool.allocate([job], trials=len(seeds), sequential=False))
    return plan.result


class _RefitPlan:
    """A `FitPlan` that fits one job on each of some seeds, and keeps the fitted estimators."""

    out_of_time = False
    may_have_more = False

    def __init__(self, job: Job, seeds: range) -> None:
        self.jobs = [job]
        self._unstarted_seeds = deque(seeds)
        self._seed_by_key: dict[str, int] = {}
        self._reports: dict[int, list[FitReport]] = defaultdict(list)
        self._estimators: dict[int, Clusterer] = {}
        self._tracebacks: dict[int, str] = {}

    def ask(self, key: str) -> FitRequest | None:
        """Return the fit of the next seed, or None once all have started."""
        if not self._unstarted_seeds:
            return None
        seed = self._unstarted_seeds.popleft()
        self._seed_by_key[key] = seed
        return FitRequest(job=0, params={}, seed=seed, extras=("estimator", "labels"))

    def tell(self, key: str, update: FitUpdate) -> bool:
        """Keep an update about the fit `key`, and return whether that fit has ended."""
        seed = self._seed_by_key[key]
        # A refit is never resumed, so its checkpoints would only take up memory here. So would all
        # but its last clusters.
        for report in update.reports:
            labels = report.labels if report.final else None
            self._reports[seed].append(replace(report, checkpoint=None, labels=labels))
        if update.trace:
            self._tracebacks[seed] = update.trace
        elif update.estimator is not None:
            self._estimators[seed] = update.estimator
        return seed in self._tracebacks or seed in self._estimators

    def result(self, seed: int) -> tuple[Clusterer, list[FitReport]]:
        """Return a seed's fitted estimator and its reports, or raise TrialError if it failed."""
        if seed in self._tracebacks:
            trace = self._tracebacks[seed]
            error = TrialError(f"The refit failed on seed {seed}: {error_message(trace)}")
            error.add_note(trace)
            raise error
        return self._estimators[seed], self._reports[seed]
