"""Ranking settings whose results vary with the seed, and trials that have several objectives."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from graphclust.experiments.search.trial import Setting, Trial
from graphclust.objectives import Objective

# How many of the best settings are repeated on further seeds. A judgement: with more, each would
# get fewer seeds.
N_REPEATED = 3


def rank_settings(values: Mapping[Setting, Sequence[float]]) -> list[Setting]:
    """Order settings from best to worst, given each one's value on each of its seeds.

    The best of many tries is usually a lucky one, so each mean is lowered by its standard error.
    Most settings have only one seed, so all use the same standard deviation: the mean of those of
    the repeated settings. The earlier setting wins a tie.
    """
    deviations = [statistics.stdev(repeats) for repeats in values.values() if len(repeats) > 1]
    deviation = statistics.fmean(deviations) if deviations else 0.0

    def adjusted_mean(setting: Setting) -> float:
        return statistics.fmean(values[setting]) - deviation / math.sqrt(len(values[setting]))

    return sorted(values, key=adjusted_mean, reverse=True)


def pareto_front(trials: Sequence[Trial], objectives: Sequence[Objective]) -> list[Trial]:
    """Return the finished trials that no other equals by every objective and beats by one."""
    finished = [trial for trial in trials if trial.state == "finished"]
    values = np.array(
        [[one.signed_value(trial.counted_scores) for one in objectives] for trial in finished]
    )
    return [
        trial
        for trial, own in zip(finished, values, strict=True)
        if not np.any((values >= own).all(axis=1) & (values > own).any(axis=1))
    ]


class Leaderboard:
    """A study's trials grouped by setting, and the ranking of those settings.

    Each method's first trial must be that of its default setting.
    """

    def __init__(self) -> None:
        self._default_trials: dict[int, Trial] = {}
        self._trials: dict[Setting, list[Trial]] = {}
        self._values: dict[Setting, list[float]] = {}
        self._failed: set[Setting] = set()
        self._ranking: list[Setting] = []

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Self:
        """Rank all the trials of a study."""
        leaderboard = cls()
        for trial in trials:
            leaderboard.add_trial(trial)
            leaderboard.add_result(trial)
        leaderboard.update_ranking()
        return leaderboard

    @property
    def leader(self) -> Trial | None:
        """The best trial of the best setting, or None until a trial has finished."""
        return self._best_trial(self._ranking[0]) if self._ranking else None

    @property
    def default(self) -> Trial | None:
        """The trial of the best default setting, or None if every default has failed."""
        defaults = self._default_trials.values()
        finished = [trial for trial in defaults if trial.state == "finished"]
        if finished:
            return max(finished, key=lambda trial: trial.value)
        return next((trial for trial in defaults if trial.state != "failed"), None)

    def add_trial(self, trial: Trial) -> None:
        """Note that `trial` has started."""
        self._trials.setdefault(trial.setting, []).append(trial)
        self._default_trials.setdefault(trial.job, trial)

    def default_of(self, job: int) -> Trial | None:
        """Return the trial of a job's default setting, or None if that has not started."""
        return self._default_trials.get(job)

    def add_result(self, trial: Trial) -> None:
        """Note how `trial` has ended. The ranking changes at the next `update_ranking`."""
        if trial.state == "finished":
            self._values.setdefault(trial.setting, []).append(trial.value)
        elif trial.state == "failed":
            self._failed.add(trial.setting)

    def update_ranking(self) -> None:
        """Rank the settings. One that failed on any seed is left out, unless they all did."""
        # They are listed in the order that they started, so ties do not depend on workers' timing.
        values = {
            setting: self._values[setting] for setting in self._trials if setting in self._values
        }
        reliable = {setting: values[setting] for setting in values if setting not in self._failed}
        self._ranking = rank_settings(reliable or values)

    def ranked_trials(self) -> list[Trial]:
        """Return the best trial of each setting that has finished, with the leader first."""
        return [self._best_trial(setting) for setting in self._ranking]

    def count_trials(self, setting: Setting) -> int:
        """Return how many trials of `setting` have started."""
        return len(self._trials.get(setting, []))

    def next_to_repeat(self) -> Trial:
        """Return a trial of the least tried among the best few settings.

        The default gets further seeds in the final, so it is passed over while there are others.
        """
        default = self.default
        others = [one for one in self._ranking if default is None or one != default.setting]
        least_tried = min(others[:N_REPEATED] or self._ranking, key=self.count_trials)
        return self._trials[least_tried][0]

    def _best_trial(self, setting: Setting) -> Trial:
        finished = [trial for trial in self._trials[setting] if trial.state == "finished"]
        return max(finished, key=lambda trial: trial.value)
