"""Pools of threads: for many small computations side by side, or for large ones in turn."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from graphclust.centroids.threads import MAX_THREADS, count_blas_threads


@contextmanager
def single_threaded_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool with as many threads as BLAS may use, while BLAS and OpenMP are held to one.

    Those libraries' own threads gain little on small arrays. On a busy machine they also wait for
    each other, so long that a fit can take a hundred times longer.
    """
    libraries = ThreadpoolController()
    n_threads = min(count_blas_threads(libraries), MAX_THREADS)
    # OpenMP's limit holds for one thread only, so each thread sets its own.
    pool = ThreadPoolExecutor(n_threads, initializer=lambda: libraries.limit(limits=1))
    # Threads share the warning filters, and would undo each other's changes to them.
    with (
        libraries.limit(limits=1),
        warnings.catch_warnings(category=ConvergenceWarning, action="ignore"),
    ):
        try:
            yield pool
        finally:
            _abandon(pool)


@contextmanager
def one_task_at_a_time() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool for tasks that are too large to run side by side. Each may use every core."""
    openmp = ThreadpoolController().select(user_api="openmp").lib_controllers
    limits = [(library, library.num_threads) for library in openmp]

    def inherit_limits() -> None:
        """Give the new thread the caller's limit on each copy of OpenMP, which it would lack."""
        for library, n_threads in limits:
            library.set_num_threads(n_threads)

    pool = ThreadPoolExecutor(1, initializer=inherit_limits)
    try:
        yield pool
    finally:
        _abandon(pool)


def _abandon(pool: ThreadPoolExecutor) -> None:
    """Shut a pool down without waiting for the tasks that Ctrl-C or an error has left running."""
    pool.shutdown(wait=False, cancel_futures=True)
