"""Keeping track of the settings that have been tried, so that none comes twice before all have."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphclust.experiments.search.space import Space, count_settings
from graphclust.experiments.search.trial import Setting, make_setting
from graphclust.experiments.setup.job import Job


class Coverage:
    """Counts the settings that have been tried, under each of their beginnings.

    A setting is chosen one value at a time: its job, and then its parameters in the order of that
    job's space. A *beginning* is a job with its first few parameters.
    """

    def __init__(self, jobs: Sequence[Job], spaces: Sequence[Space]) -> None:
        self._jobs = jobs
        self._spaces = spaces
        self._settings: set[Setting] = set()
        self._n_tried: Counter[Setting] = Counter()

    @property
    def is_complete(self) -> bool:
        """Whether every setting of every job has been tried."""
        return not any(self.is_open(job) for job in range(len(self._jobs)))

    def is_open(self, job: int) -> bool:
        """Return whether a job has a setting that has not been tried."""
        return self._has_untried(job, {})

    def add(self, job: int, params: Mapping[str, Any]) -> None:
        """Note a setting that lies within its job's space."""
        setting = make_setting(job, params)
        if setting not in self._settings:
            self._settings.add(setting)
            self._n_tried.update(setting[:length] for length in range(1, len(setting) + 1))

    def nearest_open_job(self, job: int) -> int:
        """Return `job` if it has an untried setting, or else the nearest job that has one."""
        candidates = _outward(job, len(self._jobs))
        return next((other for other in candidates if self.is_open(other)), job)

    def nearest_open_value(self, job: int, chosen: Mapping[str, Any], name: str, value: Any) -> Any:
        """Return the value nearest to `value` with which `chosen` leads to an untried setting."""
        search_range = self._spaces[job][name]
        if math.isinf(search_range.n_values):
            return value
        for index in _outward(search_range.index_of(value), int(search_range.n_values)):
            candidate = search_range.value_at(index)
            if self._has_untried(job, {**chosen, name: candidate}):
                return candidate
        return value

    def _has_untried(self, job: int, chosen: Mapping[str, Any]) -> bool:
        """Return whether a setting with this beginning has yet to be tried."""
        ranges = list(self._spaces[job].items())
        n_decided = max((i + 1 for i, (name, _) in enumerate(ranges) if name in chosen), default=0)
        n_settings = count_settings(dict(ranges[n_decided:]), {**self._jobs[job].params, **chosen})
        return self._n_tried[make_setting(job, chosen)] < n_settings


def _outward(start: int, count: int) -> Iterator[int]:
    """Yield the numbers below `count`, in order of their distance from `start`."""
    yield start
    for distance in range(1, count):
        yield from (index for index in (start - distance, start + distance) if 0 <= index < count)
