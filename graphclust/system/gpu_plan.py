"""The size of GPU that fits are planned for, which a study's driver and its workers share.

A method may decide by a GPU's memory how it trains, and so how much memory it takes. The driver
has to foresee that decision, perhaps without a GPU of its own, and the workers have to make the
same one whichever card they get. So during a study they all go by one size.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_planned_bytes: ContextVar[float | None] = ContextVar("planned_gpu_bytes", default=None)


def planned_gpu_bytes() -> float | None:
    """Return the memory of the GPU that is planned for, or None if a fit goes by its own device."""
    return _planned_bytes.get()


@contextmanager
def planning_for_gpu(gpu_bytes: float | None) -> Iterator[None]:
    """Make `planned_gpu_bytes` return `gpu_bytes` during the block."""
    token = _planned_bytes.set(gpu_bytes)
    try:
        yield
    finally:
        _planned_bytes.reset(token)
