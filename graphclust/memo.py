"""A size-bounded cache that lets the fits in one process share a stage of work.

A *stage* is a function ``stage(graph, seed, **settings)``, such as a PCA or the growing of a
forest, whose result many trials of a study need. Methods use the cache through `Clusterer.stage`.
The one instance that they share is ``graphclust.memo.memo``.
"""

import pickle
import threading
import time
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from graphclust.core.global_generators import seeded
from graphclust.core.graph import Graph

__all__ = ["Kept", "Memo", "memo", "stream_seed"]


# 512 MB is a judgement. More would let more trials skip work, but every worker has its own cache.
_DEFAULT_MAX_BYTES = 512 * 2**20


def stream_seed(seed: int, name: str) -> int:
    """Derive the seed of a named random stream, which is independent of other names' streams.

    If each part of a fit has its own stream, skipping one part does not change the others' draws.

    Examples
    --------
    >>> stream_seed(0, "dropout") == stream_seed(0, "dropout") != stream_seed(0, "weights")
    True
    """
    # Python's own hash of a string differs from one process to the next.
    name_hash = zlib.crc32(name.encode())
    return int(np.random.SeedSequence([seed, name_hash]).generate_state(1)[0])


class Kept(NamedTuple):
    """An entry of the cache.

    Attributes
    ----------
    result : object
        What the stage returned.
    seconds : float
        The time that it took to compute.
    """

    result: Any
    seconds: float


class Memo:
    """A thread-safe cache of stage results, which drops the least recently used when it is full.

    Results are stored pickled, so a caller that modifies one cannot affect the next caller.

    Parameters
    ----------
    max_bytes : int, default 512 MB
        The limit on the total size of the pickled results.

    Examples
    --------
    >>> def count_edges(graph, seed):
    ...     return graph.n_edges
    >>> cache, graph = Memo(), Graph([[0, 1], [1, 0]])
    >>> cache.get(count_edges, graph, seed=0)
    (1, None)
    >>> result, seconds_saved = cache.get(count_edges, graph, seed=0)
    >>> seconds_saved is None
    False
    """

    def __init__(self, max_bytes: int = _DEFAULT_MAX_BYTES) -> None:
        self.max_bytes = max_bytes
        self._entries: OrderedDict[Hashable, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def get[T](
        self, stage: Callable[..., T], graph: Graph, seed: int, **settings: Any
    ) -> tuple[T, float | None]:
        """Return a stage's result from the cache, or else compute and store it.

        Parameters
        ----------
        stage : callable
            Called as ``stage(graph, stage_seed, **settings)``, where ``stage_seed`` is derived from
            `seed` and the function's name. It also seeds the global random generators.
        graph : Graph
        seed : int
        **settings
            Hashable arguments for `stage`.

        Returns
        -------
        result : object
        seconds_saved : float or None
            The time that the result once took to compute, or None if this call computed it.
        """
        key = self.key(stage, graph, seed, settings)
        started = time.perf_counter()
        cached = self.find(key)
        if cached is not None:
            return cached
        stage_seed = stream_seed(seed, stage.__name__)
        with seeded(stage_seed):
            result = stage(graph, stage_seed, **settings)
        self.keep(key, result, time.perf_counter() - started)
        return result, None

    @staticmethod
    def key(stage: object, graph: Graph, seed: int, settings: Mapping[str, Any]) -> Hashable:
        """Return the key under which `find` and `keep` know this call of a stage."""
        return stage, graph.fingerprint, seed, tuple(sorted(settings.items()))

    def find(self, key: Hashable) -> Kept | None:
        """Return a copy of the entry under `key`, or None if there is none."""
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            result, seconds = pickle.loads(self._entries[key])
            return Kept(result, seconds)

    def keep(self, key: Hashable, result: Any, seconds: float) -> None:
        """Store a result that took `seconds` to compute, unless it alone exceeds the limit."""
        # This first pass only lists the arrays, so that a result which is too large is not copied.
        arrays: list[pickle.PickleBuffer] = []
        pickle.dumps(result, protocol=5, buffer_callback=arrays.append)
        if sum(array.raw().nbytes for array in arrays) > self.max_bytes:
            return
        # Protocol 5 pickles a NumPy array without first making another copy of it.
        pickled = pickle.dumps((result, seconds), protocol=5)
        if len(pickled) > self.max_bytes:
            return
        with self._lock:
            self._entries[key] = pickled
            while sum(map(len, self._entries.values())) > self.max_bytes:
                self._entries.popitem(last=False)

    def clear(self) -> None:
        """Drop every entry."""
        with self._lock:
            self._entries.clear()


memo = Memo()
