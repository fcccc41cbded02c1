"""Running a `Plan` on Ray Tune."""

import re
import sys
from pathlib import Path
from textwrap import indent
from typing import Any

from ray import cloudpickle, tune
from ray.tune.experiment import Trial
from ray.tune.search import ConcurrencyLimiter, Searcher

from graphclust.experiments.orders import Message, Plan
from graphclust.experiments.ray_session import ray_session
from graphclust.experiments.resources import Allocation, Machine
from graphclust.experiments.worker import Worker
from graphclust.registry import FILE_MODULE_PREFIX


def schedule(plan: Plan, machine: Machine, allocation: Allocation) -> None:
    """Run trials until the plan wants no more."""
    for module in {job.method.__module__ for job in plan.jobs}:
        if module.startswith(FILE_MODULE_PREFIX):
            cloudpickle.register_pickle_by_value(sys.modules[module])
    with ray_session(machine) as scratch:
        tune.run(
            tune.with_parameters(Worker, jobs=plan.jobs, threads=allocation.threads),
            search_alg=ConcurrencyLimiter(_Proposals(plan), allocation.concurrency),
            stop=_Verdicts(plan),
            callbacks=[_Crashes(plan)],
            num_samples=-1,
            resources_per_trial={"cpu": allocation.cpus_each, "gpu": allocation.gpus_each},
            reuse_actors=True,
            raise_on_failed_trial=False,
            storage_path=str(scratch / "trials"),
            trial_dirname_creator=lambda trial: trial.trial_id,
            verbose=0,
        )


class _Hook:
    """Connects one of Tune's extension points to the plan."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self._plan = plan

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its hooks into snapshots that nothing reads; the plan stays out."""
        return {}


class _Proposals(_Hook, Searcher):
    def suggest(self, trial_id: str) -> Any:
        if order := self._plan.begin(trial_id):
            return {"order": order}
        return None if self._plan.waiting else Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The plan has heard already, through `_Verdicts` or `_Crashes`."""

    def save(self, checkpoint_path: str) -> None:
        """Tune's snapshots are not used."""


class _Verdicts(_Hook, tune.Stopper):
    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self._plan.hear(trial_id, result["message"])

    def stop_all(self) -> bool:
        return self._plan.out_of_time


class _Crashes(_Hook, tune.Callback):
    """Reports a worker that died, and so could not send a traceback."""

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        account = Path(trial.error_file).read_text().strip()
        last_error = re.findall(r"^[\w.]+Error: .*", account, re.MULTILINE)[-1:]
        cause = last_error[0] if last_error else "It crashed, or was killed for lack of memory."
        trace = f"{indent(account, '  ')}\nThe worker process died. {cause}"
        self._plan.hear(trial.trial_id, Message(trace=trace))
