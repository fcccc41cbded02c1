"""How many trials run at once, and what each is given."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from graphclust.core.graph import Graph
from graphclust.errors import InputError, counted
from graphclust.system.gpus import find_gpus
from graphclust.system.limits import GB, usable_cores, usable_memory

# A rough allowance for what a worker holds before it has done any work: its libraries, and on a
# GPU the CUDA context.
WORKER_BYTES = 0.6 * GB
# Workers share a graph of at least this size. A smaller one is not worth it, since numba compiles
# its functions a second time for read-only arrays. The size is a judgement.
MIN_SHARED_BYTES = 8 * 2**20
# Trials may fill this share of the memory. The margin is a judgement: their needs are estimates,
# and the driver and Ray take some memory too.
USABLE_MEMORY_SHARE = 0.8
# One trial on a small graph leaves a GPU mostly idle, but many would only take turns on it. The
# limit is a judgement.
MAX_TRIALS_PER_GPU = 4
# Optuna's sampler learns only from trials that have ended, so at most this share of a search runs
# at once. It is a judgement that trades better proposals against idle cores.
MAX_CONCURRENT_SHARE = 0.5
# A search of only a few trials has nothing to learn from anyway, so this many may always overlap.
MIN_CONCURRENCY_LIMIT = 2
# Ray counts a resource in steps of one ten-thousandth.
RAY_RESOURCE_STEPS = 10_000
# Keeps a quotient such as 2.9999999999999996 from being rounded down to 2.
DIVISION_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Machine:
    """The cores, memory and GPUs of one machine.

    Attributes
    ----------
    cpus : int
    ram_bytes : float
    gpus : int
        The number of GPUs that trials can reserve.
    gpu_bytes : float
        The memory of the smallest GPU that torch can use, which is infinite if there is none.
    gpu_indices : tuple of int
        The indices of the GPUs that torch can use.
    gpu_problem : str
        Why torch cannot use some GPU, and the remedy. It is empty if there is no such GPU.
    """

    cpus: int
    ram_bytes: float
    gpus: int = 0
    gpu_bytes: float = math.inf
    gpu_indices: tuple[int, ...] = ()
    gpu_problem: str = ""


@dataclass(frozen=True)
class Allocation:
    """How the machines are shared among trials.

    Attributes
    ----------
    concurrency : int
        The number of trials that run at once.
    cpus_each, gpus_each : float
        What each trial reserves from Ray. Either may be a fraction.
    gpus : int
        The number of GPUs in use.
    """

    concurrency: int
    cpus_each: float
    gpus: int = 0
    gpus_each: float = 0

    @property
    def threads(self) -> int:
        """The number of threads that each trial may use."""
        return max(1, int(self.cpus_each))

    def __str__(self) -> str:
        where = counted(self.gpus, "GPU") if self.gpus else "the CPU"
        return f"{self.concurrency} at a time on {where}"


def this_machine(look_for_gpus: bool) -> Machine:
    """Describe what this process may use. Looking for GPUs is optional because it imports torch."""
    cpus = usable_cores()
    ram_bytes = usable_memory()
    if not look_for_gpus:
        return Machine(cpus, ram_bytes)
    found = find_gpus()
    return Machine(
        cpus,
        ram_bytes,
        gpus=len(found.usable),
        gpu_bytes=min(found.usable.values(), default=math.inf),
        gpu_indices=tuple(found.usable),
        gpu_problem=found.problem,
    )


def shared_bytes(graph: Graph) -> int:
    """Return the size of the one copy of `graph` that a machine's workers share, or else 0."""
    adjacency = graph.adjacency
    size = graph.feature_bytes + int(adjacency.data.nbytes + adjacency.indices.nbytes)
    return size if size >= MIN_SHARED_BYTES else 0


def beside_shared(machine: Machine, graphs: Iterable[Graph]) -> Machine:
    """Return `machine` with the memory that is left beside its shared copies of `graphs`."""
    return replace(machine, ram_bytes=machine.ram_bytes - sum(map(shared_bytes, set(graphs))))


def gpu_problem(machines: Sequence[Machine]) -> str:
    """Return why some GPU of `machines` cannot be used, or an empty string if all can."""
    return next((machine.gpu_problem for machine in machines if machine.gpu_problem), "")


def allocate(
    machines: Sequence[Machine],
    gpus: int | None,
    uses_gpu: bool,
    trial_bytes: float,
    trials: float,
    ended: int = 0,
    *,
    sequential: bool = True,
) -> Allocation:
    """Share the cores and GPUs of `machines` among trials.

    Parameters
    ----------
    machines : sequence of Machine
        The machines that can run trials.
    gpus : int or None
        How many of their GPUs may be used, or None for all.
    uses_gpu : bool
        Whether any of the trials can use a GPU.
    trial_bytes : float
        The memory that one trial needs.
    trials : float
        The number of trials in all, which is infinite if only the time is limited.
    ended : int
        How many of those have ended already.
    sequential : bool
        Whether later trials are chosen from the results of earlier ones, and so should not all
        start at once.
    """
    remaining = max(1, trials - ended)
    allowed_gpus = _allowed_gpus(machines, gpus)
    n_gpus = int(min(allowed_gpus, remaining)) if uses_gpu else 0
    if n_gpus:
        machines = [machine for machine in machines if machine.gpus]

    max_concurrency = min(sum(machine.cpus for machine in machines), remaining)
    if sequential:
        search_limit = max(MIN_CONCURRENCY_LIMIT, trials * MAX_CONCURRENT_SHARE)
        max_concurrency = min(max_concurrency, search_limit)

    if n_gpus:
        return _allocate_gpus(machines, n_gpus, trial_bytes, max_concurrency)
    return _allocate_cpus(machines, trial_bytes, max_concurrency)


def _allowed_gpus(machines: Sequence[Machine], requested: int | None) -> int:
    """Return how many GPUs may be used. Tune would wait for ever for more than exist."""
    available = sum(machine.gpus for machine in machines)
    if requested is None:
        return available
    if requested > available:
        there_are = "there is 1" if available == 1 else f"there are {available}"
        remedy = f"at most {available}" if available else "0, to tune on the CPU"
        problem = gpu_problem(machines)
        why = f" that can be used. {problem}" if problem else "."
        raise InputError(
            f"Asked for {counted(requested, 'GPU')}, but {there_are}{why} "
            f"Leave out --gpus, or give {remedy}."
        )
    return requested


def _allocate_cpus(
    machines: Sequence[Machine], trial_bytes: float, max_concurrency: float
) -> Allocation:
    """Run one trial on each core, as far as memory allows."""
    capacities = [
        max(1, int(min(_trials_that_fit(machine.ram_bytes, trial_bytes), machine.cpus)))
        for machine in machines
    ]
    concurrency = int(min(sum(capacities), max_concurrency))
    return Allocation(concurrency, cpus_each=_cpus_per_trial(machines, capacities, concurrency))


def _allocate_gpus(
    machines: Sequence[Machine], n_gpus: int, trial_bytes: float, max_concurrency: float
) -> Allocation:
    """Run the same number of trials on each of `n_gpus` GPUs.

    Ray fills one GPU before it uses the next, so any other division would leave some idle.
    """
    bytes_per_gpu = min(
        min(machine.gpu_bytes, machine.ram_bytes / machine.gpus) for machine in machines
    )
    memory_limit = _trials_that_fit(bytes_per_gpu, trial_bytes)
    trials_per_gpu = max(1, int(min(memory_limit, MAX_TRIALS_PER_GPU, max_concurrency / n_gpus)))
    capacities = [trials_per_gpu * machine.gpus for machine in machines]
    concurrency = trials_per_gpu * n_gpus
    return Allocation(
        concurrency,
        cpus_each=_cpus_per_trial(machines, capacities, concurrency),
        gpus=n_gpus,
        gpus_each=_equal_share(1, trials_per_gpu),
    )


def _trials_that_fit(memory_bytes: float, trial_bytes: float) -> float:
    """Return how many workers, each running a trial, fit in `memory_bytes`."""
    return USABLE_MEMORY_SHARE * memory_bytes / (trial_bytes + WORKER_BYTES)


def _cpus_per_trial(
    machines: Sequence[Machine], capacities: Sequence[int], concurrency: int
) -> float:
    """Return the most cores that each trial can have while `concurrency` of them still run.

    A trial cannot span machines. `capacities` holds the most trials that each machine can take.
    """
    candidates: set[float] = set()
    for machine, capacity in zip(machines, capacities, strict=True):
        for n_trials in range(1, capacity + 1):
            if n_trials <= machine.cpus:
                candidates.add(machine.cpus // n_trials)
            else:
                candidates.add(_equal_share(machine.cpus, n_trials))

    def trials_that_start(cpus_each: float) -> int:
        return sum(
            min(int(machine.cpus / cpus_each + DIVISION_TOLERANCE), capacity)
            for machine, capacity in zip(machines, capacities, strict=True)
        )

    return max(cpus for cpus in candidates if trials_that_start(cpus) >= concurrency)


def _equal_share(total: int, parts: int) -> float:
    """Divide `total` into `parts`, rounding down to Ray's resolution so that they all fit."""
    return RAY_RESOURCE_STEPS * total // parts / RAY_RESOURCE_STEPS
