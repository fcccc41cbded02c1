"""The Ray actor that runs a plan's fits, one after another."""

import copy
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ray import tune
from threadpoolctl import threadpool_limits

from graphclust.clusterer import Clusterer
from graphclust.data import Dataset
from graphclust.experiments.job import Job
from graphclust.experiments.memory import PeakMemory
from graphclust.experiments.orders import Message, Order
from graphclust.experiments.trial import Report, TrialRunner
from graphclust.metrics import class_gap

# Each message to the driver costs milliseconds, so a quick trial sends its reports together.
MESSAGE_SECONDS = 0.25
SAMPLE_NODES = 2000


class Worker(tune.Trainable):
    """Outlives each trial, so that imports, the graphs and the memo are paid for once."""

    def setup(self, config: dict[str, Any], jobs: Sequence[Job], threads: int) -> None:  # type: ignore[override]
        threadpool_limits(threads)
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(threads)
        if numba := sys.modules.get("numba"):
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        # Arrays in Ray's object store are read-only, which compiled code may refuse.
        self._runner_for = cache(lambda dataset: TrialRunner(copy.deepcopy(dataset)))
        self._jobs, self._threads = jobs, threads
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._messages = self._fit(new_config["order"])
        return True

    def step(self) -> dict[str, Any]:
        return {"message": next(self._messages)}

    def _fit(self, order: Order) -> Iterator[Message]:
        unsent: list[Report] = []
        try:
            job, sent = self._jobs[order.job], time.monotonic()
            runner = self._runner_for(job.dataset)
            estimator = job.with_params(order.params).estimator(order.seed)
            with PeakMemory() if "cost" in order.wants else nullcontext() as memory:
                for report in runner.reports(estimator):
                    unsent.append(report)
                    if not report.final and time.monotonic() - sent > MESSAGE_SECONDS:
                        yield Message(unsent)
                        unsent, sent = [], time.monotonic()
                last = Message(unsent, measures=self._cost(estimator, memory) if memory else {})
            if "delta" in order.wants:
                last.measures.update(_delta(estimator, job.dataset))
            if "sample" in order.wants:
                last = replace(last, sample=_sample(estimator, job.dataset))
        except Exception:
            last = Message([each for each in unsent if not each.final], traceback.format_exc())
        yield last

    def _cost(self, estimator: Clusterer, memory: PeakMemory) -> dict[str, float]:
        return memory.measures() | {
            "reused_seconds": estimator.reused_seconds_,
            "clusters": float(estimator.labels_.max() + 1),
            "threads": self._threads,
        }


def _delta(estimator: Clusterer, dataset: Dataset) -> dict[str, float]:
    matrix = getattr(estimator, "dissimilarity_", None)
    if dataset.labels is None or not isinstance(matrix, np.ndarray):
        return {}
    return {"delta": class_gap(matrix, dataset.labels)}


def _sample(estimator: Clusterer, dataset: Dataset) -> dict[str, NDArray[Any]]:
    """Some nodes' embeddings, with their classes if known and otherwise their clusters."""
    nodes = np.random.default_rng(0).permutation(dataset.graph.n_nodes)[:SAMPLE_NODES]
    groups = estimator.labels_ if dataset.labels is None else dataset.labels
    return {"points": np.asarray(estimator.embedding_)[nodes], "groups": groups[nodes]}
