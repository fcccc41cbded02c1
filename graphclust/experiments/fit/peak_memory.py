"""Measuring how much memory a fit adds to its process."""

import ctypes
import gc
import platform
import threading
from typing import Self

import psutil

from graphclust.system.gpus import cuda_in_use

# The time between samples is a judgement. A longer one misses brief peaks, and a shorter one takes
# more time from the fit.
SAMPLE_SECONDS = 0.01
MB = 2**20


class PeakMemory:
    """A context manager that samples the process's resident memory from a background thread.

    The peak that the operating system records cannot be used, because a worker runs many fits.
    """

    def __enter__(self) -> Self:
        gc.collect()
        if platform.libc_ver()[0] == "glibc":
            # glibc keeps what an earlier fit freed, and this fit would reuse it uncounted.
            ctypes.CDLL(None).malloc_trim(0)
        cuda = cuda_in_use()
        if cuda is not None:
            cuda.reset_peak_memory_stats()
        self._process = psutil.Process()
        self._start_bytes = self._process.memory_info().rss
        self._peak_bytes = self._start_bytes
        self._stopped = threading.Event()
        threading.Thread(target=self._sample_until_stopped, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()

    def measures(self) -> dict[str, float]:
        """Return the peak so far as ``peak_mb``, and ``peak_gpu_mb`` if a GPU is in use."""
        self._sample()
        peaks = {"peak_mb": (self._peak_bytes - self._start_bytes) / MB}
        cuda = cuda_in_use()
        if cuda is not None:
            peaks["peak_gpu_mb"] = cuda.max_memory_allocated() / MB
        return peaks

    def _sample_until_stopped(self) -> None:
        while not self._stopped.wait(SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        self._peak_bytes = max(self._peak_bytes, self._process.memory_info().rss)
