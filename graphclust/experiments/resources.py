"""How many trials run at once, and what each is given."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import joblib
import psutil

from graphclust.errors import InputError
from graphclust.experiments.job import Job

GB = 2**30
# What a worker holds before it has done any work: libraries, and on a GPU the CUDA context.
WORKER_BYTES = 0.6 * GB
USABLE_SHARE = 0.8
MAX_PER_GPU = 4


@dataclass(frozen=True)
class Machine:
    """What there is to share out. `gpu_bytes` is the memory of the smallest GPU."""

    cpus: int
    ram_bytes: float
    gpus: int = 0
    gpu_bytes: float = math.inf


@dataclass(frozen=True)
class Allocation:
    concurrency: int
    cpus_each: float
    gpus: int = 0

    @property
    def gpus_each(self) -> float:
        return _share(self.gpus, self.concurrency)

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus_each))

    def __str__(self) -> str:
        where = f"on {self.gpus} GPU{'s' * (self.gpus > 1)}" if self.gpus else "on the CPU"
        return f"{self.concurrency} at a time {where}"


def available(look_for_gpus: bool) -> Machine:
    """The resources of this machine, or of the Ray that the caller has already started."""
    machine, ray = _this_machine(look_for_gpus), sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return machine
    total = ray.cluster_resources()
    return replace(machine, cpus=max(1, int(total.get("CPU", 0))), gpus=int(total.get("GPU", 0)))


def _this_machine(look_for_gpus: bool) -> Machine:
    """The cores and GPUs that this process may use. Looking for GPUs costs importing torch."""
    cpus, ram = joblib.cpu_count(), psutil.virtual_memory().available
    if not look_for_gpus:
        return Machine(cpus, ram)
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    sizes = [torch.cuda.get_device_properties(index).total_memory for index in range(count)]
    return Machine(cpus, ram, count, min(sizes, default=math.inf))


def allocate(
    machine: Machine, gpus: int | None, uses_gpu: bool, trial_bytes: float, trials: float
) -> Allocation:
    """Share out `gpus` GPUs (None for all) and the cores, among trials that need `trial_bytes`."""
    if gpus is not None and gpus > machine.gpus:
        found = "there is 1" if machine.gpus == 1 else f"there are {machine.gpus}"
        remedy = f"at most {machine.gpus}" if machine.gpus else "0, to tune on the CPU"
        asked = "1 GPU" if gpus == 1 else f"{gpus} GPUs"
        raise InputError(f"Asked for {asked}, but {found}. Leave out --gpus, or give {remedy}.")
    gpus = int(min(machine.gpus if gpus is None else gpus, trials)) if uses_gpu else 0
    # TPE learns from finished trials only, so at most half of a study starts at once.
    most = min(machine.cpus, trials, max(2, trials / 2))
    if gpus:
        fit = USABLE_SHARE * machine.gpu_bytes / (trial_bytes + WORKER_BYTES)
        # Ray fills one GPU before the next, so each gets the same number or some would be idle.
        concurrency = gpus * max(1, int(min(fit, MAX_PER_GPU, most / gpus)))
    else:
        fit = USABLE_SHARE * machine.ram_bytes / (trial_bytes + WORKER_BYTES)
        concurrency = max(1, int(min(fit, most)))
    cpus_each = machine.cpus // concurrency or _share(machine.cpus, concurrency)
    return Allocation(concurrency, cpus_each, gpus)


def allocate_for(
    machine: Machine, gpus: int | None, jobs: Sequence[Job], trials: float
) -> Allocation:
    """An allocation in which any of `jobs` can run."""
    most = max(job.estimator(0).memory_needed(job.dataset.graph) for job in jobs)
    return allocate(machine, gpus, any(job.method.uses_gpu for job in jobs), most, trials)


def _share(total: int, parts: int) -> float:
    """Rounded down to Ray's resolution, so that all the parts fit."""
    return 10_000 * total // parts / 10_000
