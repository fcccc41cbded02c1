"""A method's search space: the range of values to try for each parameter."""

import math
from collections.abc import Container, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from graphclust.core.params import Param
from graphclust.core.ranges import Choice, Condition, Float, Int, Range, required_values
from graphclust.errors import InputError
from graphclust.experiments.setup.job import Job

# A range comes after those of the parameters that its condition names.
type Space = dict[str, Range]

# A grid cuts a continuous range into this many values. It is a judgement.
GRID_POINTS = 5
# Proposed numbers are rounded to this many digits, to keep tables and commands readable.
SIGNIFICANT_DIGITS = 3
# They are not rounded if the range is narrower than this share of the number. A judgement: a range
# such as 0.990 to 0.999 would be left with too few values.
MIN_RELATIVE_WIDTH_TO_ROUND = 0.5

# The "log" entry of a range is parsed like any other true-or-false parameter.
_LOG_FLAG = Param(name="log", annotation=bool)
# It equals no value that a condition can name.
_ANY_OTHER_VALUE = object()


def search_space(job: Job, fixed: Container[str], overrides: Mapping[str, Any]) -> Space:
    """Return the ranges to search for `job`.

    These are the ranges that its method declares, except for parameters that have no effect on
    the data. The user's `overrides` replace or add ranges, and `fixed` parameters are left out.
    """
    unused = set.intersection(
        *(set(part.estimator(0).unused_params(part.dataset.graph)) for part in job.parts())
    )
    declared = {
        name: parameter.search
        for name, parameter in job.method.method_params().items()
        if parameter.search and name not in unused
    }
    ranges = {**declared, **overrides}
    return parse_space(job, {name: ranges[name] for name in ranges if name not in fixed})


def parse_space(job: Job, ranges: Mapping[str, Any]) -> Space:
    """Check each of `ranges`, and put them in an order in which their conditions can be decided."""
    space = {name: _parse_range(job, name, given) for name, given in ranges.items()}
    parents = {name: [other for other in space[name].when if other in space] for name in space}
    for name, others in parents.items():
        for other in others:
            if math.isinf(space[other].n_values):
                raise InputError(
                    f"The range of {name} depends on {other}, which is continuous. "
                    f"Give {other} a step or a list of values."
                )
    try:
        return {name: space[name] for name in TopologicalSorter(parents).static_order()}
    except CycleError as error:
        names = " and ".join(dict.fromkeys(error.args[1]))
        raise InputError(f"The conditions on {names} go round in a circle.") from None


def range_to_json(search_range: Range) -> dict[str, Any]:
    """Return a range in the plain form that `parse_space` reads."""
    if isinstance(search_range, Choice):
        return {"values": list(search_range), "when": search_range.when}
    return dict(vars(search_range))


def applies(search_range: Range, params: Mapping[str, Any]) -> bool:
    """Return whether a range's condition holds, given a value for every parameter."""
    return all(params[name] in required for name, required in search_range.when.items())


def count_settings(space: Mapping[str, Range], params: Mapping[str, Any]) -> float:
    """Return how many settings the space holds, which may be infinite.

    `params` has the values of the parameters that are not searched.
    """
    if not space:
        return 1
    (name, first), *later = space.items()
    rest = dict(later)
    if not applies(first, params):
        return count_settings(rest, params)
    # A range may be too long to go through, but the values that no condition names are all alike.
    named = {value for other in rest.values() for value in other.when.get(name, ())}
    values = [value for value in named if _has_value(first, value)]
    count = sum(count_settings(rest, {**params, name: value}) for value in values)
    n_others = first.n_values - len(values)
    if n_others > 0:
        count += n_others * count_settings(rest, {**params, name: _ANY_OTHER_VALUE})
    return count


def as_grid(space: Space) -> Space:
    """Replace each continuous range by a few values that are evenly spaced on its scale."""
    grid = dict(space)
    for name, search_range in space.items():
        if isinstance(search_range, Float) and math.isinf(search_range.n_values):
            spaced = np.geomspace if search_range.log else np.linspace
            points = spaced(search_range.low, search_range.high, GRID_POINTS).tolist()
            values = dict.fromkeys(readable(point, search_range) for point in points)
            grid[name] = Choice(list(values), when=search_range.when)
    return grid


def readable(value: Any, search_range: Range) -> Any:
    """Round a sampled value to a few digits, or to its step, without leaving the range."""
    if isinstance(search_range, Choice | Int):
        return value
    if math.isfinite(search_range.n_values):
        return search_range.value_at(search_range.index_of(value))
    if search_range.high - search_range.low < abs(value) * MIN_RELATIVE_WIDTH_TO_ROUND:
        return value
    rounded = float(f"{value:.{SIGNIFICANT_DIGITS}g}")
    return min(max(rounded, search_range.low), search_range.high)


def qualified_name(name: str, job: Job, n_jobs: int) -> str:
    """Return a parameter's name as the user writes it: ``METHOD.NAME`` among several methods."""
    return f"{job.short_name}.{name}" if n_jobs > 1 else name


def _has_value(search_range: Range, value: Any) -> bool:
    """Return whether a range that is not continuous gives exactly this value."""
    return value in search_range and search_range.value_at(search_range.index_of(value)) == value


def _parse_range(job: Job, name: str, given: Any) -> Range:
    """Return a range, a list of values or a mapping as a range of legal values of `name`."""
    parameter = job.spec(name)
    entries = given
    if isinstance(given, Float | Choice):
        entries = range_to_json(given)
    elif isinstance(given, list | tuple):
        entries = {"values": given}

    keys = entries.keys() - {"when"} if isinstance(entries, Mapping) else set()
    if keys == {"values"} and isinstance(entries["values"], list | tuple):
        values = dict.fromkeys(parameter.parse(value) for value in entries["values"])
        return Choice(list(values), when=_parse_condition(job, name, entries.get("when")))
    if keys - {"log", "step"} == {"low", "high"}:
        return parameter.range_between(
            entries["low"],
            entries["high"],
            log=_LOG_FLAG.parse(entries.get("log", False)),
            step=entries.get("step"),
            when=_parse_condition(job, name, entries.get("when")),
        )
    raise InputError(
        f"The search range of {name} must be a list of values, {{values: [...]}} or "
        f"{{low: ..., high: ...}} with log or step. A mapping may add when. Got {given!r}."
    )


def _parse_condition(job: Job, name: str, given: Any) -> Condition:
    """Return the condition on the range of `name`, with a list of legal values in each entry."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"In the range of {name}, when must map names to values, got {given!r}.")
    return {
        other: [job.spec(other).parse(value) for value in required_values(required)]
        for other, required in (given or {}).items()
    }
