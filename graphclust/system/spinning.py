"""Keeping OpenMP's threads from spinning while other work needs the cores.

Torch, scikit-learn and numba share out their loops with GNU OpenMP. A thread that has done its part
spins for some milliseconds before it sleeps. That is fastest on a quiet machine. On a busy one the
spinning thread holds the core that its partner is waiting for, at each of thousands of loops.

The library reads its variables only as it loads, which may be before graphclust is imported. But it
also cuts the spin to microseconds whenever it has more threads than there are cores, as its manual
says under ``GOMP_SPINCOUNT``. So while the machine is crowded, it is given some threads that only
sleep. The work is shared out as before, so no result depends on this.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

# A user who sets one of these has chosen how threads wait.
USERS_VARIABLES = ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY")
# How often the load is looked at, and for how long one crowded moment keeps the spins short. They
# are judgements: a look should be rare beside a thread's turn on a core, and a fit can be brief.
LOOK_INTERVAL_SECONDS = 0.01
SHORT_SPIN_SECONDS = 0.5

# The files in which Linux shows the machine's load, and the libraries of this process.
LOAD_FILE = Path("/proc/loadavg")
MAPS_FILE = Path("/proc/self/maps")


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Keep OpenMP's spins short during the block, whenever threads are waiting for a core."""
    done = Event()
    if LOAD_FILE.exists() and not any(name in os.environ for name in USERS_VARIABLES):
        Thread(target=_watch_load, args=[done], daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _watch_load(done: Event) -> None:
    while not done.wait(LOOK_INTERVAL_SECONDS):
        if _is_crowded():
            # OpenMP ends a team's threads when the thread that started the team ends.
            leader = Thread(target=_keep_idle_teams, args=[done], daemon=True)
            leader.start()
            leader.join()


def _is_crowded() -> bool:
    """Return whether more threads want to run, besides this one, than the process has cores."""
    # The fourth field is "runnable/all".
    runnable, _ = LOAD_FILE.read_text().split()[3].split("/")
    return int(runnable) - 1 > len(os.sched_getaffinity(0))


def _keep_idle_teams(done: Event) -> None:
    """Give each copy of OpenMP one more thread than there are cores, for `SHORT_SPIN_SECONDS`."""
    for library in _openmp_libraries():
        n_working = library.omp_get_max_threads()
        if n_working > 1:
            n_idle = max(library.omp_get_num_procs() - n_working, 0) + 1
            # This is what a parallel region compiles to. Its task here does nothing, and the team's
            # size includes this thread, which OpenMP does not count among its own.
            library.GOMP_parallel(library.omp_get_thread_num, None, n_idle + 1, 0)
    done.wait(SHORT_SPIN_SECONDS)


def _openmp_libraries() -> Iterator[ctypes.CDLL]:
    """Yield each copy of GNU OpenMP that is loaded. Many wheels bring their own."""
    # threadpoolctl could list them, but takes longer over it than a brief fit lasts.
    lines = [line for line in MAPS_FILE.read_bytes().splitlines() if b"/libgomp" in line]
    for path in {os.fsdecode(line.split(maxsplit=5)[-1]) for line in lines}:
        # A library may have been deleted by an upgrade since it was loaded.
        if Path(path).exists():
            yield ctypes.CDLL(path, mode=os.RTLD_NOLOAD)
