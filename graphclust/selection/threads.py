"""Pools of threads: for many small computations side by side, or for large ones in turn."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

# A judgement: each thread holds arrays of its own, and there are few tasks to run at once.
MAX_THREADS = 8


@contextmanager
def single_threaded_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool with as many threads as BLAS may use, while BLAS and OpenMP are held to one.

    Those libraries' own threads gain little on small arrays. On a busy machine they also wait for
    each other, so long that a fit can take a hundred times longer.
    """
    libraries = ThreadpoolController()
    blas_threads = [blas["num_threads"] for blas in libraries.select(user_api="blas").info()]
    n_threads = min(max([1, *blas_threads]), MAX_THREADS)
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
    openmp = ThreadpoolController().select(user_api="openmp")
    # A new thread does not inherit the limit that the caller has put on OpenMP.
    n_threads = min((library["num_threads"] for library in openmp.info()), default=None)
    pool = ThreadPoolExecutor(1, initializer=lambda: openmp.limit(limits=n_threads))
    try:
        yield pool
    finally:
        _abandon(pool)


def _abandon(pool: ThreadPoolExecutor) -> None:
    """Shut a pool down without waiting for the tasks that Ctrl-C or an error has left running."""
    pool.shutdown(wait=False, cancel_futures=True)
