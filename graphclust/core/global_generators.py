"""Seeding the global random generators of Python, NumPy and torch for the length of a block.

Much code, such as PyG's layers and augmentations, draws from these generators and cannot be given
another. A fit runs such code in `seeded` blocks, so that its seed decides the draws, and its
caller's own sequence of random numbers goes on as though the fit had drawn none.
"""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

# A function that puts one generator back in an earlier state.
type Restorer = Callable[[], object]


class _OpenBlocks:
    """Counts the open blocks of all threads, and keeps the states from before the first."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 0
        self.callers_states: list[Restorer] = []


_open_blocks = _OpenBlocks()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, and put their states back when the block ends.

    Torch's are included if it has been imported, and those of its GPUs if CUDA has been started.
    All threads share them, so the draws repeat only while no other thread draws too.

    Examples
    --------
    >>> with seeded(0):
    ...     first = random.random()
    >>> with seeded(0):
    ...     random.random() == first
    True
    """
    with _open_blocks.lock:
        earlier_states = _save_and_seed(seed)
        if _open_blocks.count == 0:
            _open_blocks.callers_states = earlier_states
        _open_blocks.count += 1
    try:
        yield
    finally:
        with _open_blocks.lock:
            _open_blocks.count -= 1
            # Blocks on several threads can end in any order, so the last restores the first's.
            is_last = _open_blocks.count == 0
            for restore in _open_blocks.callers_states if is_last else earlier_states:
                restore()


def start_cuda_for(device: str) -> None:
    """Start CUDA if a fit on `device` may use it, because only then has a GPU a generator."""
    torch = sys.modules.get("torch")
    if torch is not None and device != "cpu" and torch.cuda.is_available():
        # If CUDA cannot start, that is explained when the method resolves its device.
        with suppress(RuntimeError):
            torch.cuda.init()


def torch_is_imported() -> bool:
    """Return whether `seeded` covers torch's generator."""
    return "torch" in sys.modules


def torch_has_drawn() -> bool:
    """Return whether torch's generator has been drawn from since it was created or seeded."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    untouched = torch.Generator().manual_seed(torch.initial_seed())
    return not torch.equal(untouched.get_state(), torch.get_rng_state())


def _save_and_seed(seed: int) -> list[Restorer]:
    restorers: list[Restorer] = [
        partial(random.setstate, random.getstate()),
        partial(np.random.set_state, np.random.get_state(legacy=False)),  # noqa: NPY002
    ]
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    for generator in _torch_generators():
        restorers.append(partial(generator.set_state, generator.get_state()))
        generator.manual_seed(seed)
    return restorers


def _torch_generators() -> list[Any]:
    # Another thread may be halfway through importing torch.
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None or not hasattr(cuda, "default_generators"):
        return []
    return [sys.modules["torch"].default_generator, *cuda.default_generators]
