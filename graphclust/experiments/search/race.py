"""Sharing the budget of ``tune all``: cheap defaults first, and then the methods that do well."""

import math
import statistics
from collections.abc import Callable, Sequence

from graphclust.experiments.search.ranking import Leaderboard
from graphclust.experiments.search.trial import Trial
from graphclust.experiments.setup.job import Job

# No default starts that is expected to end after this share of a time budget, so that the better
# methods have time to be tuned. It is a judgement.
DEFAULTS_SHARE = 0.75
# Of the methods that can be tuned, the better half goes on after the defaults. As the budget is
# used the field narrows, at a steady rate, to this many. Both are judgements.
FIRST_SHARE = 0.5
FINALISTS = 2
# The method that anchors the consensus is fitted on this many seeds. It is a judgement.
ANCHOR_SEEDS = 5
# A trial is taken to cost at least this, for the scoring and the tracking that go with any fit.
MIN_COST = 10.0


def in_running_order(jobs: Sequence[Job]) -> list[Job]:
    """Put the jobs in the order of their defaults: any ensemble first, and then the cheapest."""
    return sorted(jobs, key=lambda job: (not job.method.is_ensemble, job.method.relative_cost))


class Race:
    """Chooses the method of each trial, from the results so far.

    Parameters
    ----------
    jobs : sequence of Job
        In the order of `in_running_order`.
    seconds : float
        The time budget, which may be infinite.
    trials : sequence of Trial
        The study's own list of its trials, which goes on growing.
    """

    def __init__(self, jobs: Sequence[Job], seconds: float, trials: Sequence[Trial]) -> None:
        self._costs = [max(job.method.relative_cost, MIN_COST) for job in jobs]
        self._is_ensemble = [job.method.is_ensemble for job in jobs]
        self._seconds = seconds
        self._trials = trials

    def has_time_for(self, job: int, seconds_used: float) -> bool:
        """Return whether to start a job's default, going by the speed of the fits so far."""
        rates = [
            trial.fit_seconds / self._costs[trial.job]
            for trial in self._trials
            if trial.state == "finished"
        ]
        if not rates:
            return True
        expected_end = seconds_used + statistics.median(rates) * self._costs[job]
        return expected_end <= DEFAULTS_SHARE * self._seconds

    def next_job(self, share_used: float, can_be_tuned: Callable[[int], bool]) -> int | None:
        """Return the job that has had the least work among the leaders, or None if there are none.

        Work is counted in the methods' declared costs, so that a budget of trials gives the same
        study on a slow machine as on a fast one.
        """
        best_values: dict[int, float] = {}
        work = [0.0] * len(self._costs)
        for trial in self._trials:
            work[trial.job] += self._costs[trial.job]
            if trial.state == "finished":
                best_values[trial.job] = max(trial.value, best_values.get(trial.job, -math.inf))
        ranked = sorted(
            filter(can_be_tuned, best_values), key=best_values.__getitem__, reverse=True
        )
        first_field = max(FIRST_SHARE * len(ranked), FINALISTS)
        field = math.ceil(first_field + (FINALISTS - first_field) * min(share_used, 1))
        return min(ranked[:field], key=work.__getitem__, default=None)

    def voters(self, ranked: Sequence[Trial], leaderboard: Leaderboard) -> list[Trial]:
        """Return those of the trials, which come best first, that have a vote in the consensus.

        They are each method's default and its best trial, and every trial of an ensemble.
        """
        bests = {trial.job: trial for trial in reversed(ranked)}
        return [
            trial
            for trial in ranked
            if self._is_ensemble[trial.job]
            or trial is leaderboard.default_of(trial.job)
            or trial is bests[trial.job]
        ]
