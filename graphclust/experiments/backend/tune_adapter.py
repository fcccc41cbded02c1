"""Running a `FitPlan` on Ray Tune.

Tune places the workers and reuses them. What to run and when to stop is up to the plan, which Tune
reaches through a searcher, a stopper and a callback. Each Tune trial is one attempt at a fit.

Tune's own retries, checkpoints and restoring are not used. `retries` and `search.store` say why.
"""

import re
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import ConcurrencyLimiter, Searcher

from graphclust.experiments.backend import ray_internals
from graphclust.experiments.backend.messages import FitPlan
from graphclust.experiments.backend.pickling import methods_pickled_by_value
from graphclust.experiments.backend.resources import Allocation, Machine
from graphclust.experiments.backend.retries import Dispatcher
from graphclust.experiments.backend.session import ray_session
from graphclust.experiments.backend.worker import Worker
from graphclust.experiments.fit.interrupts import uninterrupted

# Tune's value of `num_samples` for "until the searcher has no more".
UNLIMITED_TRIALS = -1


def run_plan(
    plan: FitPlan,
    *,
    machine: Machine,
    allocation: Allocation,
    gpu_bytes: float | None,
    timeout: float | None,
    notify: Callable[[str], None],
) -> None:
    """Run fits until `plan` has no more. Unless Ray is running, it is started on `machine`.

    The workers plan their fits for a GPU of `gpu_bytes`, unless that is None. The other arguments
    are as for `Dispatcher`.
    """
    dispatcher = Dispatcher(plan, allocation, timeout, notify)
    deferred = _DeferredErrors()
    ray_outlives_this_call = ray.is_initialized()
    with ExitStack() as stack:
        stack.enter_context(methods_pickled_by_value(plan.jobs))
        stack.enter_context(_sigusr1_handler_restored())
        scratch = stack.enter_context(ray_session(machine))
        # Shutting down a Ray of our own frees its workers, so there Ctrl-C can act at once.
        if ray_outlives_this_call:
            deferred.signals = stack.enter_context(uninterrupted())
        searcher = _PlanSearcher(dispatcher, deferred)
        tuner = tune.Tuner(
            tune.with_parameters(
                Worker, jobs=plan.jobs, threads=allocation.threads, gpu_bytes=gpu_bytes
            ),
            tune_config=tune.TuneConfig(
                search_alg=ConcurrencyLimiter(searcher, allocation.concurrency),
                scheduler=_NewestFirstScheduler(),  # type: ignore[no-untyped-call]
                num_samples=UNLIMITED_TRIALS,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                stop=_PlanStopper(dispatcher, deferred),
                callbacks=[_WorkerMonitor(dispatcher, deferred)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                storage_path=str(scratch / "trials"),
                verbose=0,
            ),
        )
        tuner.fit()
        if deferred.error is not None:
            raise deferred.error


@contextmanager
def _sigusr1_handler_restored() -> Iterator[None]:
    """Put back the host program's handler of SIGUSR1, which Tune replaces and never restores."""
    # Windows has no such signal.
    original = signal.getsignal(signal.SIGUSR1) if hasattr(signal, "SIGUSR1") else None
    try:
        yield
    finally:
        # Outside the main thread Tune changes nothing, and setting a handler would fail.
        if original is not None and signal.getsignal(signal.SIGUSR1) is not original:
            signal.signal(signal.SIGUSR1, original)


@dataclass
class _DeferredErrors:
    """An exception or signals that are held back until Tune has returned.

    Tune frees its workers only if it returns normally. If an exception passed through it, they
    would keep their cores for as long as Ray runs. So the hooks ask Tune to stop instead.
    """

    error: BaseException | None = None
    signals: list[int] = field(default_factory=list)

    @property
    def pending(self) -> bool:
        """Whether anything is being held back, in which case Tune should stop."""
        return self.error is not None or bool(self.signals)

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result | None:
        """Call `function`, and hold back what it raises. Do nothing if Tune is stopping."""
        try:
            if not self.pending:
                return function(*arguments)
        except BaseException as error:
            self.error = error
        return None


class _Hook:
    """The base of the objects through which Tune calls the dispatcher."""

    def __init__(self, dispatcher: Dispatcher, deferred: _DeferredErrors) -> None:
        super().__init__()
        self._dispatcher = dispatcher
        self._deferred = deferred

    def __getstate__(self) -> dict[str, Any]:
        """Keep the plan out of the snapshots into which Tune pickles its hooks."""
        return {}


class _PlanSearcher(_Hook, Searcher):
    """Gives Tune the plan's next fit as the config of a new trial."""

    def suggest(self, trial_id: str) -> Any:
        """Return a config, or None to be asked again later, or ``FINISHED``."""
        request = self._deferred.call(self._dispatcher.ask, trial_id)
        if request is not None:
            return {"request": request, "resources": self._dispatcher.resources(trial_id)}
        if self._dispatcher.may_have_more and not self._deferred.pending:
            return None
        return Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Do nothing: `_PlanStopper` or `_WorkerMonitor` has told the plan already."""

    def save(self, checkpoint_path: str) -> None:
        """Do nothing: Tune's snapshots are never restored."""


class _PlanStopper(_Hook, tune.Stopper):
    """Passes each update to the plan, and stops a trial when the plan says that it has ended."""

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        # Tune keeps every trial's last result, so take out the update with its checkpoints.
        update = result.pop("update")
        ended = self._deferred.call(self._dispatcher.tell, trial_id, update)
        return bool(ended) or self._deferred.pending

    def stop_all(self) -> bool:
        """Return whether to stop every trial and start no more."""
        return self._deferred.pending or self._dispatcher.plan.out_of_time


class _WorkerMonitor(_Hook, tune.Callback):
    """Enforces the time limit, and reports a worker that died and so could send no traceback."""

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        """Start the trial's clock."""
        # Tune keeps every trial's config, and the request in it may hold a checkpoint.
        trial.config.pop("request", None)
        kill_worker = partial(ray.kill, ray_internals.trial_actor(trial))
        self._dispatcher.on_attempt_started(trial.trial_id, kill_worker)

    def on_step_end(self, iteration: int, trials: list[Trial], **_: Any) -> None:
        """Check the time limits on each turn of Tune's event loop."""
        self._dispatcher.enforce_timeout()

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        """Report a lost worker. A fit's own exceptions do not come here, but arrive as updates."""
        trace = _trace_of_dead_worker(Path(trial.error_file).read_text().strip())
        self._deferred.call(self._dispatcher.on_worker_lost, trial.trial_id, trace)


class _NewestFirstScheduler(FIFOScheduler):
    """Gives a worker that has become free to the newest trial.

    An older trial that is pending already has a worker starting up for it, which Tune would then
    stop. With short trials that can happen again and again, and leave GPUs idle.
    """

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """Return the newest trial if it is waiting for a worker."""
        trials: list[Trial] = tune_controller.get_trials()
        if trials and trials[-1].status == Trial.PENDING:
            return trials[-1]
        return None


def _trace_of_dead_worker(error_log: str) -> str:
    """Lay out Tune's error log like a traceback: indented details, and then a line of summary."""
    errors = re.findall(r"^[\w.]+Error: .*", error_log, re.MULTILINE)
    reason = errors[-1] if errors else "It crashed, or was killed for lack of memory."
    return f"{indent(error_log, '  ')}\nThe worker process died. {reason}"
