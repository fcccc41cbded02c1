"""The Ray actor that runs a study's trials, one after another."""

import copy
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ray import tune
from threadpoolctl import threadpool_limits

from graphclust.experiments.job import Job
from graphclust.experiments.trial import Report, TrialRunner

# Each message to the driver costs milliseconds, so a quick trial sends its reports together.
MESSAGE_SECONDS = 0.25


@dataclass(frozen=True)
class Message:
    """The reports since the last message, and the traceback if the trial has failed."""

    reports: list[Report]
    trace: str | None = None


class Worker(tune.Trainable):
    """Outlives each trial, so that imports, the graph and the memo are paid for once."""

    def setup(self, config: dict[str, Any], job: Job, threads: int) -> None:  # type: ignore[override]
        # Arrays in Ray's object store are read-only, which compiled code may refuse.
        self._job = replace(job, dataset=copy.deepcopy(job.dataset))
        threadpool_limits(threads)
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(threads)
        if numba := sys.modules.get("numba"):
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        self._runner = TrialRunner(self._job.dataset)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._reports = self._fit(new_config["params"], new_config["seed"])
        return True

    def step(self) -> dict[str, Any]:
        reports, started = [], time.monotonic()
        try:
            for report in self._reports:
                reports.append(report)
                if report.final or time.monotonic() - started > MESSAGE_SECONDS:
                    break
        except Exception:
            return {"message": Message(reports, traceback.format_exc())}
        return {"message": Message(reports)}

    def _fit(self, params: dict[str, Any], seed: int) -> Iterator[Report]:
        yield from self._runner.reports(self._job.with_params(params).estimator(seed))
