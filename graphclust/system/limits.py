"""The cores and memory that this process may use, under a container's or a scheduler's limits.

Containers set their limits through Linux control groups (cgroups), and the Slurm scheduler states
what it granted in environment variables.
"""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

from graphclust.errors import InputError

MB = 2**20
GB = 2**30
# The folder in which Linux shows every cgroup, and the file that lists those of this process.
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Return the number of cores that this process may use, which is at least 1."""
    limits = [joblib.cpu_count(), _slurm_limit("CPUS_PER_TASK")]
    for cgroup in _cgroups("cpu"):
        # Version 2 of cgroups has both numbers in the first file, and version 1 has a file each.
        numbers = _read_numbers(cgroup, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(numbers) == 2:
            quota, period = numbers
            limits.append(math.ceil(quota / period))
    return max(1, int(min(limits)))


def usable_memory() -> float:
    """Return the most bytes that this process may hold, including those that it already holds."""
    process = psutil.Process()
    in_use = process.memory_info()
    limits = [
        psutil.virtual_memory().available + in_use.rss,
        MB * _slurm_limit("MEM_PER_NODE"),
        MB * _slurm_limit("MEM_PER_CPU") * usable_cores(),
    ]
    if sys.platform == "linux":
        # `ulimit -v` limits the address space, of which libraries reserve more than they fill.
        address_space_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space_limit > 0:
            limits.append(address_space_limit - in_use.vms + in_use.rss)
    for cgroup in _cgroups("memory"):
        limits.extend(_read_numbers(cgroup, "memory.max", "memory.limit_in_bytes"))
    return float(min(limits))


def check_fits_memory(what: str, n_bytes: float, remedy: str) -> None:
    """Raise an `InputError` that begins with `what` if it needs more than `usable_memory`."""
    available = usable_memory()
    if n_bytes > available:
        raise InputError(
            f"{what} would need about {n_bytes / GB:,.1f} GB of memory, and "
            f"{available / GB:,.1f} GB is available. {remedy}"
        )


def _slurm_limit(name: str) -> float:
    """Return what Slurm granted, which it may not enforce, or infinity if it set no limit."""
    value = os.environ.get(f"SLURM_{name}", "")
    # To Slurm, 0 means all that the machine has.
    if not value.isdecimal() or int(value) == 0:
        return math.inf
    return int(value)


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's cgroup and of its ancestors, for cpu or memory.

    Any of them can set a limit, but libraries such as joblib read only the root.
    """
    if not CGROUP_MEMBERSHIP.exists():
        return
    for line in CGROUP_MEMBERSHIP.read_text().splitlines():
        # A line is "id:controllers:path". Version 2 names no controllers, as it has all of them.
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own_cgroup = Path(path.lstrip("/"))
            for cgroup in (own_cgroup, *own_cgroup.parents):
                yield CGROUP_ROOT / controllers / cgroup


def _read_numbers(cgroup: Path, *files: str) -> list[int]:
    """Return the numbers in those files that exist. "max" and "-1", for no limit, are left out."""
    words: list[str] = []
    for file in files:
        with suppress(OSError):
            words.extend((cgroup / file).read_text().split())
    return [int(word) for word in words if word.isdecimal()]
