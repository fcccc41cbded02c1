"""Threads that take the place of BLAS's own, and sleep when they wait."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from graphclust.centroids.points import Mapper

# A judgement: more threads would mostly wait for Python's global lock, and each holds its arrays.
MAX_THREADS = 8


def count_blas_threads(libraries: ThreadpoolController) -> int:
    """Return the most threads that any BLAS among these libraries may use now."""
    blas = libraries.select(user_api="blas").info()
    return int(max([1, *(library["num_threads"] for library in blas)]))


class _SharedLimit:
    """Holds BLAS to one thread from when a first caller enters until the last one leaves.

    The limit is the whole process's, so callers in several threads must not each restore it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_callers = 0
        self._restore = ExitStack()

    def __enter__(self) -> int:
        """Return the number of threads that were taken from BLAS."""
        with self._lock:
            n_threads = count_blas_threads(_blas())
            if n_threads > 1:
                self._restore.enter_context(_blas().limit(limits=1))
            self._n_callers += 1
        return n_threads

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._n_callers -= 1
            if self._n_callers == 0:
                self._restore.close()


_one_blas_thread = _SharedLimit()


@contextmanager
def threads_of_blas() -> Iterator[Mapper]:
    """Yield a `map` that runs on as many threads as BLAS may use, while BLAS is held to one.

    Where BLAS is already held to one, as in a pool of such calls, nothing is changed or started.
    """
    with _one_blas_thread as n_threads:
        if n_threads == 1:
            yield map
            return
        # Some builds of BLAS keep a limit for each thread.
        pool = ThreadPoolExecutor(
            min(n_threads, MAX_THREADS), initializer=lambda: _blas().limit(limits=1)
        )
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _blas() -> ThreadpoolController:
    """Find the BLAS libraries once, since that takes as long as a small k-means."""
    return ThreadpoolController().select(user_api="blas")
