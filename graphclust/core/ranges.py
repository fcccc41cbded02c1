"""The ranges of values that `tune` searches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from graphclust.errors import InputError

# A stepped value is rounded to this many digits, so that 0.1 + 2 × 0.1 is 0.3.
STEP_DIGITS = 12
# A range holds a whole number of steps if it misses one by less than this share of a step.
STEP_TOLERANCE = 1e-9
# With more steps than this, a range's values could not be told apart once they are rounded.
MAX_STEPS = 10**STEP_DIGITS

# Maps the names of other parameters to the value, or list of values, that each must have.
type Condition = Mapping[str, Any]


@dataclass(frozen=True)
class Float:
    """A range of real numbers for `tune` to search.

    Parameters
    ----------
    low, high : float
        The ends of the range, both included.
    log : bool, default False
        Whether to search on a logarithmic scale, for which `low` must be positive.
    step : float, optional
        Search only `low`, `low` + `step`, and so on.
    when : mapping, optional
        Search only while each parameter that this names has the given value, or one in a list.

    Examples
    --------
    >>> 0.01 in Float(1e-4, 0.1, log=True)
    True
    >>> print(Float(0, 1, step=0.25, when={"solver": "exact"}))
    0 to 1 in steps of 0.25, when solver is exact
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None
    when: Condition = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not all(math.isfinite(number) for number in (self.low, self.high, self.step or 0)):
            raise InputError(f"The search range {self} must have finite numbers.")
        if self.step is not None and self.step <= 0:
            raise InputError(f"The search range {self} needs a step above 0.")
        if self.low > self.high:
            raise InputError(f"The search range {self} is empty: low is above high.")
        if self.log and self.low <= 0:
            raise InputError(f"The search range {self} must start above 0.")
        if self.log and self.step is not None:
            raise InputError(f"The search range {self} cannot have both a step and a log scale.")
        if self.step is not None and self.high - self.low > MAX_STEPS * self.step:
            raise InputError(f"The search range {self} is past the limit of {MAX_STEPS:,} steps.")

    @property
    def n_values(self) -> float:
        """The number of different values, which is infinite if the range is continuous."""
        if self.low == self.high:
            return 1
        if self._spacing is None:
            return math.inf
        return int((self.high - self.low) / self._spacing + STEP_TOLERANCE) + 1

    def value_at(self, index: int) -> Any:
        """Return a value by its position, in a range that is not continuous."""
        value = self.low + index * (self._spacing or 0)
        if index == 0 or isinstance(value, int):
            return value
        return float(f"{value:.{STEP_DIGITS}g}")

    def index_of(self, value: float) -> int:
        """Return the position of the nearest value, in a range that is not continuous."""
        return round((value - self.low) / (self._spacing or 1))

    @property
    def _spacing(self) -> float | None:
        return self.step

    def __contains__(self, value: object) -> bool:
        if not (isinstance(value, int | float) and self.low <= value <= self.high):
            return False
        return self._spacing is None or math.isclose(value, self.value_at(self.index_of(value)))

    def __str__(self) -> str:
        scale = " (log)" if self.log else ""
        steps = "" if self.step is None else f" in steps of {self.step:g}"
        return f"{self.low:g} to {self.high:g}{scale}{steps}{_in_words(self.when)}"


@dataclass(frozen=True)
class Int(Float):
    """A range of whole numbers for `tune` to search. Its parameters are those of `Float`.

    Examples
    --------
    >>> print(Int(1, 60, log=True))
    1 to 60 (log)
    """

    low: int
    high: int

    @property
    def _spacing(self) -> int:
        return int(self.step or 1)


class Choice(tuple[Any, ...]):
    """A list of values for `tune` to search, given one by one or as a list.

    The keyword ``when`` is as for `Float`.

    Examples
    --------
    >>> Choice(64, 128) == Choice([64, 128])
    True
    """

    when: Condition

    def __new__(cls, *values: Any, when: Condition | None = None) -> "Choice":
        """Make the tuple of values, which must not be empty."""
        if len(values) == 1 and isinstance(values[0], list | tuple):
            values = tuple(values[0])
        if not values:
            raise InputError("A list of values to search cannot be empty.")
        choice = super().__new__(cls, values)
        choice.when = when or {}
        return choice

    @property
    def n_values(self) -> float:
        """The number of values."""
        return len(self)

    def value_at(self, index: int) -> Any:
        """Return a value by its position."""
        return self[index]

    def index_of(self, value: Any) -> int:
        """Return the position of a value."""
        return self.index(value)

    def __str__(self) -> str:
        return ", ".join(map(str, self)) + _in_words(self.when)


# `Int` is a subclass of `Float`, so this covers all three kinds of range.
type Range = Float | Choice


def required_values(required: Any) -> list[Any]:
    """Return the values that one entry of a condition accepts."""
    return list(required) if isinstance(required, list | tuple) else [required]


def _in_words(condition: Condition) -> str:
    """Return a clause that follows a range's description, or nothing if there is no condition."""
    clauses = [
        f"{name} is {' or '.join(map(str, required_values(required)))}"
        for name, required in condition.items()
    ]
    return f", when {' and '.join(clauses)}" if clauses else ""
