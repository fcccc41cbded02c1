"""The Ray actor that runs a plan's fits, one after another.

A worker sends its checkpoints to the driver, inside its updates. It does not implement Tune's
``save_checkpoint``, because Tune writes those to storage that every node has to share. This way a
worker needs neither a shared disk nor the MLflow store, and a checkpoint outlives its node.
"""

import copy
import os
import re
import socket
import sys
import time
import traceback
from collections.abc import Generator, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray
from ray import tune
from threadpoolctl import threadpool_limits

from graphclust.core.checkpoints import Checkpointer
from graphclust.core.clusterer import Clusterer
from graphclust.data import Dataset
from graphclust.experiments.backend.gpu_faults import find_gpu_fault, release_gpu_memory
from graphclust.experiments.backend.messages import FitRequest, FitUpdate
from graphclust.experiments.backend.resources import shared_bytes
from graphclust.experiments.fit.peak_memory import PeakMemory
from graphclust.experiments.fit.runner import FitReport, TrialRunner
from graphclust.experiments.fit.side_by_side import side_by_side
from graphclust.experiments.setup.job import Job
from graphclust.metrics import class_gap
from graphclust.system.gpu_plan import planning_for_gpu

# Each update costs the driver milliseconds, so a quick fit collects its reports for this long. It
# is a judgement that trades that cost against prompt pruning and progress.
UPDATE_INTERVAL_SECONDS = 0.25
# The most nodes whose embedding is sent back for a picture. A judgement: more would crowd the plot.
SAMPLE_NODES = 2000
# Enough of Ray's hexadecimal node id to tell the nodes of a cluster apart.
NODE_ID_CHARACTERS = 8
# How NumPy, Cython, SciPy and numba word their refusals of a read-only array.
READ_ONLY_MESSAGE = re.compile(r"read-?only|not writ(e)?able")
# The variables from which OpenMP, the BLAS libraries, Rust's Rayon and joblib size their pools.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


class Worker(tune.Trainable):
    """A process that outlives each trial, so that imports, graphs and the memo are paid for once.

    A trial's config holds its ``request`` and the ``resources`` to reserve for it. Each `step`
    returns the fit's next ``update``.
    """

    def setup(  # type: ignore[override]
        self, config: dict[str, Any], jobs: Sequence[Job], threads: int, gpu_bytes: float | None
    ) -> None:
        """Prepare the process, and take on its first fit. Fits go by a GPU of `gpu_bytes`."""
        _limit_threads(threads)
        self._jobs = jobs
        self._threads = threads
        self._gpu_bytes = gpu_bytes
        self._runners: dict[tuple[Dataset, int], TrialRunner] = {}
        self._shares_graphs = True
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Take on another fit. Returning True tells Tune that the actor can be reused."""
        self._updates = self._fit(new_config["request"])
        release_gpu_memory()
        self._unsent_tags = self._location_tags()
        # Tune sends the config back with each result, and a request may hold a checkpoint.
        self.config = {}
        return True

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        """Tell Tune what to reserve for the trial that has this config."""
        return tune.PlacementGroupFactory([config["resources"]])

    def step(self) -> dict[str, Any]:
        """Run the fit until it has an update to send."""
        with planning_for_gpu(self._gpu_bytes):
            update = replace(next(self._updates), tags=self._unsent_tags)
        self._unsent_tags = {}
        return {"update": update}

    def _fit(self, request: FitRequest) -> Iterator[FitUpdate]:
        """Run one fit, and run it again on a copy of the graph if it refuses the shared one."""
        last_update = yield from self._attempt(request)
        if self._shares_graphs and READ_ONLY_MESSAGE.search(last_update.trace or ""):
            self._shares_graphs = False
            self._runners.clear()
            last_update = yield from self._attempt(request)
        yield last_update
        # Tune asks for more only after a fault of the GPU, and never reuses a worker that raises.
        raise RuntimeError("This worker's GPU has failed.")

    def _attempt(self, request: FitRequest) -> Generator[FitUpdate, None, FitUpdate]:
        """Yield a fit's updates, and return the last, which has the traceback of any exception."""
        unsent: list[FitReport] = []
        try:
            job = self._jobs[request.job]
            last_sent = time.monotonic()
            estimator, reports = self._start(job.with_params(request.params), request)
            memory_meter = PeakMemory() if "cost" in request.extras else nullcontext()
            with job.naming_method_in_errors(), memory_meter as peak_memory:
                for report in reports:
                    unsent.append(report)
                    is_due = time.monotonic() - last_sent > UPDATE_INTERVAL_SECONDS
                    # The final report waits, to be sent together with the extras.
                    if (is_due or report.checkpoint) and not report.final:
                        yield FitUpdate(unsent)
                        unsent = []
                        last_sent = time.monotonic()
                costs = {} if peak_memory is None else self._costs(estimator, peak_memory)
            last_update = FitUpdate(unsent, measures=costs)
            return _add_extras(last_update, request.extras, estimator, job.dataset)
        except Exception as error:
            # A final report would make the fit look finished.
            progress = [report for report in unsent if not report.final]
            trace = traceback.format_exc()
            return FitUpdate(progress, trace=trace, gpu_fault=find_gpu_fault(error))

    def _start(self, job: Job, request: FitRequest) -> tuple[Clusterer, Iterator[FitReport]]:
        """Return the estimator for the job's first dataset, and the reports of the whole fit."""
        # A fit of several datasets has no checkpoints, and starts again if it is interrupted.
        checkpoints = None if job.on_other_data else Checkpointer(request.start)
        with_labels = "labels" in request.extras
        parts = job.parts()
        estimators = [part.estimator(request.seed) for part in parts]
        fits = [
            self._runner_for(part).reports(
                estimator, job.objectives, checkpoints, with_labels, request.is_trial
            )
            for part, estimator in zip(parts, estimators, strict=True)
        ]
        return estimators[0], side_by_side(fits) if job.on_other_data else fits[0]

    def _runner_for(self, job: Job) -> TrialRunner:
        """Return the runner for the job's dataset and version of the score, made on first use."""
        key = (job.dataset, job.score_version)
        if key not in self._runners:
            # The arrays arrive as read-only views of Ray's object store.
            dataset = job.dataset
            if not (self._shares_graphs and shared_bytes(dataset.graph)):
                dataset = copy.deepcopy(dataset)
            self._runners[key] = TrialRunner(dataset, job.score_version)
        return self._runners[key]

    def _location_tags(self) -> dict[str, Any]:
        """Return the MLflow tags that say where a fit runs, and on what."""
        gpu_ids = ",".join(str(gpu_id) for gpu_id in ray.get_gpu_ids())
        return {
            "host": socket.gethostname(),
            "node": ray.get_runtime_context().get_node_id()[:NODE_ID_CHARACTERS],
            "gpus": gpu_ids or "none",
            "threads": self._threads,
        }

    def _costs(self, estimator: Clusterer, peak_memory: PeakMemory) -> dict[str, float]:
        """Return the measures that the extra ``cost`` asks for."""
        return peak_memory.measures() | {
            "reused_seconds": estimator.reused_seconds_,
            "clusters": float(estimator.labels_.max() + 1),
            "threads": self._threads,
        }


def _limit_threads(threads: int) -> None:
    """Limit every numerical library in this process to `threads` threads.

    Libraries that are loaded already are told directly. The environment variables reach those that
    a method imports later.
    """
    for name in THREAD_VARIABLES:
        os.environ[name] = str(threads)
    numba = sys.modules.get("numba")
    if numba is None:
        os.environ["NUMBA_NUM_THREADS"] = str(threads)
    else:
        # Numba refuses a change to its variable once its threads have started. This call starts
        # them, which resets OpenMP to every core, so it comes before the other limits.
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    threadpool_limits(threads)
    torch = sys.modules.get("torch")
    if torch is not None:
        torch.set_num_threads(threads)


def _add_extras(
    update: FitUpdate, extras: Sequence[str], estimator: Clusterer, dataset: Dataset
) -> FitUpdate:
    """Add to a fit's last update the `extras` that are taken from the fitted estimator."""
    if "delta" in extras:
        update = replace(update, measures=update.measures | _class_gap(estimator, dataset))
    if "sample" in extras:
        update = replace(update, sample=_embedding_sample(estimator, dataset))
    if "estimator" in extras:
        update = replace(update, estimator=estimator)
    return update


def _class_gap(estimator: Clusterer, dataset: Dataset) -> dict[str, float]:
    """Return the measure ``delta``, if there are labels and a dense dissimilarity matrix."""
    dissimilarity = getattr(estimator, "dissimilarity_", None)
    if dataset.labels is None or not isinstance(dissimilarity, np.ndarray):
        return {}
    return {"delta": class_gap(dissimilarity, dataset.labels)}


def _embedding_sample(estimator: Clusterer, dataset: Dataset) -> dict[str, NDArray[Any]]:
    """Return some nodes' embeddings, with their classes if known and otherwise their clusters."""
    # The seed is fixed so that every method's picture shows the same nodes.
    nodes = np.random.default_rng(0).permutation(dataset.graph.n_nodes)[:SAMPLE_NODES]
    groups = estimator.labels_ if dataset.labels is None else dataset.labels
    return {"points": np.asarray(estimator.embedding_)[nodes], "groups": groups[nodes]}
