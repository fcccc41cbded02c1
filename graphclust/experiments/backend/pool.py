"""Where fits run: on this machine, or on a Ray cluster.

Ray is imported only when it is needed, so that bad input is refused without waiting for it.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from graphclust.errors import GraphclustError
from graphclust.experiments.backend.messages import FitPlan
from graphclust.experiments.backend.resources import (
    Allocation,
    Machine,
    allocate,
    beside_shared,
    gpu_problem,
    shared_bytes,
    this_machine,
)
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.memory_check import bytes_needed, check_memory
from graphclust.system.gpu_plan import planning_for_gpu
from graphclust.system.gpus import warn_of_unusable_gpu

# The address that stands for this machine, as it does in ``ray.init``.
LOCAL_ADDRESS = "local"
# Ray's variable for the address of a cluster. A Ray Job sets it for its command.
ADDRESS_VARIABLE = "RAY_ADDRESS"


@dataclass(frozen=True)
class Pool:
    """The machines that can run fits, and the user's limits on them.

    Attributes
    ----------
    machines : list of Machine
        This machine, or the nodes of a cluster.
    gpus : int or None
        How many of their GPUs may be used, or None for all.
    timeout : float or None
        The seconds after which one fit fails.
    remote : bool
        Whether the workers may be on other machines than this one.
    """

    machines: list[Machine]
    gpus: int | None
    timeout: float | None
    remote: bool

    @property
    def has_gpus(self) -> bool:
        """Whether there are GPUs that trials can reserve, and the user allows any of them."""
        return self.gpus != 0 and any(machine.gpus for machine in self.machines)

    @property
    def gpu_bytes(self) -> float | None:
        """The memory of the smallest GPU that a trial may get, or None if none is known."""
        sizes = [machine.gpu_bytes for machine in self.machines if machine.gpus]
        if not self.has_gpus or math.isinf(min(sizes)):
            return None
        return min(sizes)

    def allocate(
        self, jobs: Sequence[Job], trials: float, ended: int = 0, *, sequential: bool = True
    ) -> Allocation:
        """Share the machines among fits so that any of `jobs` has room.

        The other arguments are as for `resources.allocate`.
        """
        graphs = [dataset.graph for job in jobs for dataset in job.datasets]
        return allocate(
            [beside_shared(machine, graphs) for machine in self.machines],
            gpus=self.gpus,
            uses_gpu=any(job.method.uses_gpu for job in jobs),
            trial_bytes=max(self._own_bytes(job) for job in jobs),
            trials=trials,
            ended=ended,
            sequential=sequential,
        )

    def _own_bytes(self, job: Job) -> float:
        """Return the memory that a fit needs for itself. On a GPU that includes its graph."""
        needed = bytes_needed(self.with_allowed_device(job))
        if self.has_gpus and job.method.uses_gpu:
            return needed
        return needed - sum(shared_bytes(dataset.graph) for dataset in job.datasets)

    def check_memory(self, *jobs: Job) -> None:
        """Raise InputError if one of `jobs` is too large for the machines' memory."""
        for job in jobs:
            check_memory(self.with_allowed_device(job), self.machines)

    def with_allowed_device(self, job: Job) -> Job:
        """Return `job`, pinned to the CPU if it gets no GPU but might find one by itself.

        Ray does not hide a machine's GPUs from a trial that has reserved none.
        """
        if self.has_gpus:
            return job
        sees_gpu = any(one.gpus or math.isfinite(one.gpu_bytes) for one in self.machines)
        # The driver's machine, and nodes that join later, have not been examined.
        if sees_gpu or (self.remote and job.method.uses_gpu):
            return replace(job, device="cpu")
        return job

    def schedule(
        self, plan: FitPlan, allocation: Allocation, notify: Callable[[str], None] = lambda _: None
    ) -> None:
        """Run the fits of `plan` until it has no more. `notify` is told about lost workers."""
        from graphclust.experiments.backend.tune_adapter import run_plan

        run_plan(
            plan,
            machine=self.machines[0],
            allocation=allocation,
            gpu_bytes=self.gpu_bytes,
            timeout=self.timeout,
            notify=notify,
        )


@contextmanager
def open_pool(
    jobs: Sequence[Job], address: str | None, gpus: int | None, timeout: float | None
) -> Iterator[Pool]:
    """Use the cluster at `address`, or a Ray that is running already, or else this machine.

    Without an address or a running Ray, the address is taken from ``RAY_ADDRESS``. During the
    block, this process plans fits for the pool's GPUs instead of its own.
    """
    uses_gpu = any(job.method.uses_gpu for job in jobs)
    look_for_gpus = bool(gpus) or uses_gpu
    with ExitStack() as stack:
        address = _join_cluster(address, stack)
        if address or _ray_is_running():
            from graphclust.experiments.backend import cluster, scaling

            scaling.wait_for_workers(gpus if gpus and uses_gpu else 0)
            remote = bool(address) or cluster.has_other_nodes()
            machines = cluster.list_machines(jobs, look_for_gpus, remote)
        else:
            remote = False
            machines = [this_machine(look_for_gpus)]
        pool = Pool(machines=machines, gpus=gpus, timeout=timeout, remote=remote)
        stack.enter_context(planning_for_gpu(pool.gpu_bytes))
        # This refuses a request for too many GPUs before anything is recorded.
        pool.allocate(jobs, trials=1)
        if gpus is None and gpu_problem(machines):
            warn_of_unusable_gpu(gpu_problem(machines), pool.has_gpus)
        yield pool


def _join_cluster(address: str | None, stack: ExitStack) -> str | None:
    """Join the cluster that is named, if any, until `stack` closes. Return its address."""
    # As in ``ray.init``, the variable also says what "auto" stands for.
    is_from_variable = (
        address in (None, "auto")
        and bool(os.environ.get(ADDRESS_VARIABLE))
        and not _ray_is_running()
    )
    if is_from_variable:
        address = os.environ[ADDRESS_VARIABLE]
    if not address or address == LOCAL_ADDRESS:
        return None

    from graphclust.experiments.backend import cluster

    try:
        stack.enter_context(cluster.connected(address))
    except GraphclustError as error:
        if is_from_variable:
            error.args = (
                f"{error} The address is from {ADDRESS_VARIABLE}. To use this machine instead, "
                f"give --address {LOCAL_ADDRESS}.",
            )
        raise
    return address


def _ray_is_running() -> bool:
    """Return whether this process has started or joined a Ray, without importing it."""
    ray = sys.modules.get("ray")
    return ray is not None and bool(ray.is_initialized())
