"""Telling the user how far a long fit has come, for methods that do not train in steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def report_progress(activity: str, fraction: float) -> None:
    """Say what a fit is doing. It has no effect unless a command is showing progress.

    Call it from the thread that runs the fit.

    Parameters
    ----------
    activity : str
        A few words, such as ``"growing trees"``.
    fraction : float
        The share that is done, from 0 to 1: of the whole fit if that is known, and otherwise of
        this activity.
    """
    listener = _listener.get()
    if listener is not None:
        listener(activity, fraction)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the calls of `report_progress` inside the block to `listener`, or nowhere if None."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
