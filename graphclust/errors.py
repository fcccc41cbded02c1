"""The errors that graphclust reports as a short message."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import SupportsInt


class GraphclustError(Exception):
    """A failure whose message is enough: the command line prints it without a traceback."""


class InputError(GraphclustError, ValueError):
    """The request cannot be met as it was given."""


class TrialError(GraphclustError, RuntimeError):
    """A method raised, diverged, or returned something that is no clustering."""


def unknown(kind: str, name: object, known: Iterable[str], remedy: str = "") -> InputError:
    """Build the error for a name that does not exist, offering the nearest that does."""
    names = sorted(known)
    nearest = get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    parts = [
        f"Unknown {kind} {name!r}.",
        f"Did you mean {nearest[0]!r}?" if nearest else "",
        f"Choose from: {', '.join(names)}." if names else "There are none.",
        remedy,
    ]
    return InputError(" ".join(part for part in parts if part))


def counted(count: SupportsInt, thing: str) -> str:
    """``1 loop``, ``1,200 loops``."""
    return f"{int(count):,} {thing}{'s' * (int(count) != 1)}"
