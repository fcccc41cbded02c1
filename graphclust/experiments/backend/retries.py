"""Retrying fits whose worker is lost, and ending those that pass their time limit.

Tune can retry trials itself, with ``max_failures``. These rules take its place, because:

- Tune retries ordinary exceptions too. A fit that raised will raise again on the same seed, so here
  it fails at once, and only the loss of a worker or a fault of its GPU leads to a retry.
- Tune counts failures over a trial's whole life, so a long fit on machines that come and go would
  run out of retries. Here the count starts again at each new checkpoint.
- Tune retries under the same conditions. When the memory runs out, the worker that is killed may
  not be the one at fault, so here the last attempt runs alone. Likewise, a fit that runs out of a
  GPU's memory is given a whole GPU.
- Tune restores a trial from a checkpoint in storage that every node must share. Here the checkpoint
  is sent to the driver, and goes out again with the retry.

This module does not depend on Ray: `tune_adapter` tells it what happens to the workers.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from graphclust.experiments.backend.messages import FitPlan, FitRequest, FitUpdate
from graphclust.experiments.backend.resources import DIVISION_TOLERANCE, Allocation

# A fit fails after this many retries that reach no new checkpoint. Two is the fewest that allows
# one ordinary retry and then one with no other fit running.
MAX_RETRIES_WITHOUT_PROGRESS = 2


@dataclass
class _Fit:
    """One of the plan's fits, across all of its attempts."""

    key: str
    request: FitRequest
    retries: int = 0
    retries_without_progress: int = 0
    deadline: float = math.inf
    kill_worker: Callable[[], None] = lambda: None
    timed_out: bool = False
    has_worker: bool = False
    has_whole_gpu: bool = False
    # The update in which the present attempt reported a fault of its GPU.
    fault: FitUpdate | None = None

    @property
    def is_last_attempt(self) -> bool:
        """Whether the fit fails if it loses its worker again."""
        return self.retries_without_progress == MAX_RETRIES_WITHOUT_PROGRESS


class Dispatcher:
    """Hands out the fits of a plan, and hands one out again if its worker is lost.

    An *attempt* is one try at a fit, on one worker. The caller gives each attempt an id. The plan
    knows a fit by the id of its first attempt, and does not see the retries.

    Parameters
    ----------
    plan : FitPlan
        The source of the fits, and the receiver of their updates.
    allocation : Allocation
        What each fit reserves.
    timeout : float or None
        The seconds after which a fit fails, counting those that led up to its checkpoint.
    notify : callable
        Shows the user a message about each retry.
    """

    def __init__(
        self,
        plan: FitPlan,
        allocation: Allocation,
        timeout: float | None,
        notify: Callable[[str], None],
    ) -> None:
        self.plan = plan
        self._allocation = allocation
        self._timeout = timeout or math.inf
        self._notify = notify
        self._running: dict[str, _Fit] = {}
        self._to_retry: deque[_Fit] = deque()

    @property
    def may_have_more(self) -> bool:
        """Whether `ask` may return a request later, even if it has none at present."""
        return bool(self._running or self._to_retry) or self.plan.may_have_more

    def ask(self, attempt_id: str) -> FitRequest | None:
        """Return the fit that this attempt is to run, or None if none can start at present."""
        if self._must_wait():
            return None
        if self._to_retry:
            fit = self._to_retry.popleft()
        else:
            request = self.plan.ask(attempt_id)
            if request is None:
                return None
            fit = _Fit(key=attempt_id, request=request)
        self._running[attempt_id] = fit
        return fit.request

    def tell(self, attempt_id: str, update: FitUpdate) -> bool:
        """Pass a worker's update on to the plan, and return whether the attempt has ended."""
        fit = self._running[attempt_id]
        if fit.timed_out:
            # Its worker is being killed, and `on_worker_lost` will report the failure.
            return False
        if update.gpu_fault is not None:
            # The worker now ends, which frees its GPU, and `on_worker_lost` decides what follows.
            fit.fault = update
            return False
        for report in update.reports:
            if report.checkpoint:
                fit.request = replace(fit.request, start=report.checkpoint)
                fit.retries_without_progress = 0
        if update.tags:
            update = replace(update, tags=update.tags | {"retries": fit.retries})
        ended = self.plan.tell(fit.key, update)
        if ended:
            del self._running[attempt_id]
        return ended

    def resources(self, attempt_id: str) -> dict[str, float]:
        """Return what an attempt reserves from Ray."""
        gpus = self._gpu_share(self._running[attempt_id])
        return {"CPU": self._allocation.cpus_each, "GPU": gpus}

    def on_attempt_started(self, attempt_id: str, kill_worker: Callable[[], None]) -> None:
        """Start an attempt's clock. `kill_worker` is called if it passes the time limit."""
        fit = self._running.get(attempt_id)
        if fit is None:
            return
        seconds_spent = fit.request.start.seconds if fit.request.start else 0
        fit.deadline = time.monotonic() + self._timeout - seconds_spent
        fit.kill_worker = kill_worker
        fit.has_worker = True

    def enforce_timeout(self) -> None:
        """Kill the worker of each fit that has passed its time limit."""
        for fit in self._running.values():
            if not fit.timed_out and time.monotonic() > fit.deadline:
                fit.timed_out = True
                fit.kill_worker()

    def on_worker_lost(self, attempt_id: str, trace: str) -> None:
        """Queue the attempt's fit for a retry, or tell the plan that it failed with `trace`."""
        fit = self._running.pop(attempt_id, None)
        if fit is None:
            return
        if fit.timed_out:
            self._fail(
                fit, f"TimeoutError: The fit ran past its time limit of {self._timeout:g} s."
            )
        elif fit.fault is not None:
            self._on_gpu_fault(fit, fit.fault)
        elif fit.is_last_attempt:
            self._fail(fit, trace)
        else:
            self._queue_retry(fit, "A worker was lost. Its fit is tried again")

    def _on_gpu_fault(self, fit: _Fit, fault: FitUpdate) -> None:
        """Queue a fit for a retry if another worker, or more of a GPU, might let it finish."""
        is_out_of_memory = fault.gpu_fault == "memory"
        if fit.is_last_attempt or (is_out_of_memory and fit.has_whole_gpu):
            self._fail(fit, str(fault.trace))
        elif is_out_of_memory:
            fit.has_whole_gpu = True
            self._queue_retry(fit, "A fit ran out of GPU memory. It gets a GPU to itself")
        else:
            self._queue_retry(fit, "CUDA failed in a worker. Its fit is tried again in another")

    def _gpu_share(self, fit: _Fit) -> float:
        """Return how much of a GPU a fit reserves. A method that cannot use one reserves none."""
        if not self._allocation.gpus or not self.plan.jobs[fit.request.job].method.uses_gpu:
            return 0
        return 1 if fit.has_whole_gpu else self._allocation.gpus_each

    def _must_wait(self) -> bool:
        """Return whether the next fit would take memory that a retry is to have to itself."""
        if not self._running:
            return False
        if self._must_wait_for_gpu():
            return True
        if self._to_retry and self._to_retry[0].is_last_attempt:
            return True
        return any(fit.is_last_attempt for fit in self._running.values())

    def _must_wait_for_gpu(self) -> bool:
        """Return whether the next fit would keep a retry from its GPU, or exceed those allowed."""
        running = self._running.values()
        # Ray would keep filling each GPU as trials leave it, so that none ever became empty.
        if any(fit.has_whole_gpu and not fit.has_worker for fit in running):
            return True
        wanted = self._allocation.gpus_each
        if self._to_retry:
            wanted = self._gpu_share(self._to_retry[0])
        reserved = sum(self._gpu_share(fit) for fit in running)
        return reserved + wanted > self._allocation.gpus + DIVISION_TOLERANCE

    def _fail(self, fit: _Fit, trace: str) -> None:
        """Tell the plan that `fit` has failed for good."""
        self.plan.tell(fit.key, FitUpdate(trace=trace, tags={"retries": fit.retries}))

    def _queue_retry(self, fit: _Fit, notice: str) -> None:
        """Arrange for `fit` to be handed out again, ahead of any new fit, and tell the user."""
        fit.retries += 1
        fit.retries_without_progress += 1
        fit.deadline = math.inf
        fit.has_worker = False
        fit.fault = None
        restart = f"step {fit.request.start.step}" if fit.request.start else "the start"
        self._notify(f"{notice}, from {restart}.")
        self._to_retry.append(fit)
