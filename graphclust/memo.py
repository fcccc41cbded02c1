"""A size-bounded memo that lets trials in one process share a stage of work."""

import pickle
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from graphclust.graph import Graph

T = TypeVar("T")


def stream_seed(seed: int, name: str) -> int:
    """The seed of the random stream called `name`, independent of the other streams of `seed`."""
    return int(np.random.SeedSequence([seed, zlib.crc32(name.encode())]).generate_state(1)[0])


class Memo:
    """Keeps the most recently used stage results, up to `max_bytes` in all.

    Results are held serialised, so a caller that changes one cannot affect the next.
    """

    def __init__(self, max_bytes: int = 512 * 2**20) -> None:
        self.max_bytes = max_bytes
        self._results: OrderedDict[Hashable, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def get(
        self, stage: Callable[..., T], graph: Graph, seed: int, **settings: Any
    ) -> tuple[T, bool]:
        """Return ``stage(graph, stage_seed, **settings)``, and whether it was reused."""
        key = (stage, graph.fingerprint, seed, tuple(sorted(settings.items())))
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return pickle.loads(self._results[key]), True
        result = stage(graph, stream_seed(seed, stage.__name__), **settings)
        self._keep(key, pickle.dumps(result, protocol=5))
        return result, False

    def clear(self) -> None:
        with self._lock:
            self._results.clear()

    def _keep(self, key: Hashable, result: bytes) -> None:
        if len(result) > self.max_bytes:
            return
        with self._lock:
            self._results[key] = result
            while sum(map(len, self._results.values())) > self.max_bytes:
                self._results.popitem(last=False)


memo = Memo()
