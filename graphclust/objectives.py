"""What a study optimises: a built-in metric, or a function of the user's own.

A package registers an objective as an entry point in the group ``graphclust.objectives``.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from graphclust.core.graph import Graph, Labels
from graphclust.errors import InputError, TrialError, unknown
from graphclust.metrics import LABEL_FREE_METRICS, LABEL_METRICS, higher_is_better
from graphclust.registry import load_plugin, names_a_file, short_name, with_absolute_path
from graphclust.system.installed import entry_points_of

GROUP = "graphclust.objectives"
# The seconds of a fit, including those that its reused stages first took.
TIME = "time"
BUILT_IN = (*LABEL_FREE_METRICS, *LABEL_METRICS, TIME)
# A function that has one of these names is renamed, because its values are stored beside theirs:
# among a fit's scores, in the table of trials, and among a bench's measures.
_TAKEN_NAMES = {
    *BUILT_IN,
    *("trial", "method", "state", "seed", "epoch", "fraction", "used_labels", "error", "run_id"),
    *("fit_seconds", "reused_seconds", "clusters", "threads", "delta", "gain", "pareto"),
}

type Direction = Literal["maximize", "minimize"]
DIRECTIONS: tuple[Direction, ...] = ("maximize", "minimize")
type ObjectiveFunction = Callable[[Graph, Labels], float]


def objective[Function](*, direction: Direction) -> Callable[[Function], Function]:
    """Declare whether `tune` is to maximise or minimise a function.

    The function takes a `Graph` and each node's cluster, and returns a number. One that declares
    nothing is maximised.

    Examples
    --------
    >>> import numpy as np
    >>> @objective(direction="minimize")
    ... def largest_share(graph, labels):
    ...     return np.bincount(labels).max() / graph.n_nodes
    >>> largest_share.direction
    'minimize'
    """

    def declare(function: Function) -> Function:
        vars(function)["direction"] = direction
        return function

    return declare


@dataclass(frozen=True)
class Objective:
    """One quantity that a study compares its trials by.

    Attributes
    ----------
    name : str
        The key of its value among a fit's scores.
    direction : {"maximize", "minimize"}
    source : str or None
        What `get_objective` finds it by from any folder, or None if it exists only in memory.
    function : callable or None
        What computes it, unless it is built in.
    """

    name: str
    direction: Direction
    source: str | None
    function: ObjectiveFunction | None = field(default=None, compare=False, repr=False)

    @property
    def uses_labels(self) -> bool:
        """Whether it needs the true labels, which a user's function is never given."""
        return self.name in LABEL_METRICS

    def signed(self, value: float) -> float:
        """Negate a value if need be, so that higher is better. Doing so again undoes it."""
        return value if self.direction == "maximize" else -value

    def signed_value(self, scores: Mapping[str, float]) -> float:
        """Return this objective's value in `scores`, signed so that higher is better."""
        return self.signed(scores[self.name])

    def evaluate(self, graph: Graph, clusters: Labels) -> float:
        """Call the function, and raise TrialError unless it gives a finite number."""
        assert self.function is not None
        # The function gets a copy, so that it cannot change the result that it judges.
        returned = self.function(graph, clusters.copy())
        try:
            value = float(returned)
        except (TypeError, ValueError):
            raise TrialError(
                f"The objective {self.name} gave {returned!r}, not a number."
            ) from None
        if not math.isfinite(value):
            fault = "NaN" if math.isnan(value) else "an infinite value"
            raise TrialError(f"The objective {self.name} gave {fault}.")
        return value


def get_objective(given: Any) -> Objective:
    """Return the objective that is given as a name, as ``file.py:function``, or as a function."""
    if callable(given):
        return _from_function(given, getattr(given, "__name__", "objective"), source=None)
    if not isinstance(given, str):
        raise InputError(f"An objective is a name or a function, got {given!r}.")
    if given.lower() in BUILT_IN:
        name = given.lower()
        maximised = name != TIME and higher_is_better(name)
        return Objective(name, "maximize" if maximised else "minimize", source=name)

    registered = entry_points_of(GROUP).names
    if not names_a_file(given) and given not in registered:
        raise unknown("objective", given, {*BUILT_IN, *registered}, "Or give file.py:function.")
    function = load_plugin(given, kind="objective", group=GROUP)
    if not callable(function):
        raise InputError(f"The objective {given!r} is not a function.")
    return _from_function(function, short_name(given), source=with_absolute_path(given))


def _from_function(function: ObjectiveFunction, name: str, source: str | None) -> Objective:
    """Wrap a user's function, under a name that MLflow accepts and that nothing else has."""
    name = re.sub(r"[^\w-]", "", name) or "objective"
    direction: Direction = getattr(function, "direction", "maximize")
    if direction not in DIRECTIONS:
        raise unknown(f"direction of {name}:", direction, DIRECTIONS)
    return Objective(f"own_{name}" if name in _TAKEN_NAMES else name, direction, source, function)
