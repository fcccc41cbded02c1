"""Compiling a function with numba, whether or not the result can be kept on disk."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return a decorator like ``numba.njit(cache=True)``, which also works with no writable folder.

    numba keeps machine code in ``NUMBA_CACHE_DIR``, beside the source, or in the user's cache. If
    it can write to none of these, as in a read-only container, each process compiles anew.

    Parameters
    ----------
    **options
        Options of ``numba.njit``, such as ``parallel``.
    """

    def decorate(function: Function) -> Function:
        try:
            kernel = njit(cache=True, **options)(function)
        except RuntimeError:
            # A folder in /tmp would not do instead, since the cache holds pickles that numba loads.
            kernel = njit(**options)(function)
        return cast(Function, kernel)

    return decorate
