"""A method's parameters, each declared once: type, default, legal range, search range and help."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeAliasType, Union, cast, get_args, get_origin

import numpy as np

from graphclust.core.ranges import Condition, Float, Int, Range
from graphclust.errors import InputError, unknown

# A number that has no declared bound has one of these limits, so that a slip of the keyboard is
# refused before it fills the memory or overflows. They are judgements: whole numbers count such
# things as epochs, hops and units, and other numbers are multiplied together in float32.
MAX_WHOLE_NUMBER = 10**6
MAX_NUMBER = 10**9
# A parameter whose default or search range is large may always be this many times as large.
HEADROOM = 100
# The nodes of the largest graph that can be read, and so the bound of a number that counts nodes.
MAX_NODES = 200_000_000

_BOOLEAN_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NONE_WORDS = ("none", "null")
_TYPE_NAMES = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    NoneType: "none",
}
_BOUND_TESTS = {"ge": operator.ge, "gt": operator.gt, "le": operator.le, "lt": operator.lt}
_BOUND_WORDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


@dataclass(frozen=True)
class Param:
    """The declaration of a parameter, which can check and convert values for it.

    Methods declare theirs with `param`. Make one directly to check any other value from a user.

    Attributes
    ----------
    default : object
        The value used when none is given.
    bounds : mapping
        Limits on legal numbers, under the keys ``ge``, ``gt``, ``le`` and ``lt``.
    search : Int, Float, Choice or None
        The values that `tune` tries.
    doc : str
        One line of help.
    name : str
        What error messages call it. For a method's parameter, it comes from the class body.
    annotation : type
        Its type. For a method's parameter, it comes from the class body.
    limit : float or None
        The largest size of a number, on a side that has no bound. None gives the usual limit.

    Examples
    --------
    >>> Param(name="seeds", annotation=int, bounds={"ge": 1}).parse("3")
    3
    """

    default: Any = None
    bounds: Mapping[str, float] = field(default_factory=dict)
    search: Range | None = None
    doc: str = ""
    name: str = ""
    annotation: Any = Any
    limit: float | None = None

    def parse(self, value: Any) -> Any:
        """Check `value`, which may be text from a command line, and convert it to the type.

        Raises
        ------
        InputError
            If the value is not legal. The message says which values are.
        """
        for allowed_type in self._types():
            try:
                parsed = _convert(value, allowed_type)
            except (KeyError, TypeError, ValueError, OverflowError):
                continue
            if not isinstance(parsed, int | float) or self.allows(parsed):
                return parsed
            if self._keeps_bounds(parsed):
                limit = math.copysign(self._largest_size(), parsed)
                raise InputError(f"{self.name} is {value}, past the limit of {limit:,.0f}.")
        first_type, *other_types = self._types()
        if isinstance(value, str) and not other_types and get_origin(first_type) is Literal:
            raise unknown(self.name, value, map(str, get_args(first_type)))
        raise InputError(f"{self.name} must be {self.allowed}, got {value!r}.")

    def allows(self, number: float) -> bool:
        """Return whether a number keeps to the bounds, and to the limit where it has none."""
        bounds_on_its_side = ("le", "lt") if number > 0 else ("ge", "gt")
        is_bounded = any(kind in self.bounds for kind in bounds_on_its_side)
        return self._keeps_bounds(number) and (is_bounded or abs(number) <= self._largest_size())

    def range_between(self, low: Any, high: Any, *, log: bool, step: Any, when: Condition) -> Range:
        """Return an `Int` or `Float` range to suit the type, after checking both of its ends."""
        low = self.parse(low)
        high = self.parse(high)
        if type(low) not in (int, float) or type(high) not in (int, float):
            raise InputError(f"{self.name} is {self.allowed}: give a list of values to search.")
        if step is not None:
            step = Param(name=f"The step of {self.name}", annotation=type(low)).parse(step)
        if isinstance(low, int):
            return Int(low, high, log, step, when)
        return Float(low, high, log, step, when)

    @property
    def allowed(self) -> str:
        """The legal values in words, such as ``a whole number, at least 1 or none``."""
        limits = " and ".join(
            f"{_BOUND_WORDS[kind]} {bound}" for kind, bound in self.bounds.items()
        )
        alternatives: list[str] = []
        for allowed_type in self._types():
            if get_origin(allowed_type) is Literal:
                alternatives.extend(map(str, get_args(allowed_type)))
            elif allowed_type in (int, float) and limits:
                alternatives.append(f"{_TYPE_NAMES[allowed_type]}, {limits}")
            else:
                alternatives.append(_TYPE_NAMES.get(allowed_type, str(allowed_type)))
        return " or ".join(alternatives)

    def _keeps_bounds(self, number: float) -> bool:
        return all(_BOUND_TESTS[kind](number, bound) for kind, bound in self.bounds.items())

    def _largest_size(self) -> float:
        """Return `limit`, or else the usual one for the type and the declared values."""
        if self.limit is not None:
            return self.limit
        values = [self.default]
        if isinstance(self.search, Float):
            values += [self.search.low, self.search.high]
        elif self.search is not None:
            values += self.search
        sizes = [abs(value) for value in values if isinstance(value, int | float)]
        usual = MAX_NUMBER if float in self._types() else MAX_WHOLE_NUMBER
        return max(usual, HEADROOM * max(sizes, default=0))

    def _types(self) -> Sequence[Any]:
        """Return the types in the annotation, in the order in which to try them."""
        # `str` goes last, because it would accept text that is meant as a number or as none.
        return sorted(_members(self.annotation), key=lambda member: member is str)


def param[T](
    default: T,
    *,
    ge: float | None = None,
    gt: float | None = None,
    le: float | None = None,
    lt: float | None = None,
    search: Range | None = None,
    doc: str = "",
) -> T:
    """Declare a parameter in the body of a `Clusterer` subclass.

    The annotation gives the type: ``int``, ``float``, ``bool``, ``str``, a ``Literal``, or a union
    of these and ``None``.

    Parameters
    ----------
    default : object
        The value used when none is given, and in a study's first trial.
    ge, gt, le, lt : float, optional
        A legal number is at least `ge`, above `gt`, at most `le` and below `lt`. On a side with no
        bound, its size is limited to a million for an ``int`` and a billion for a ``float``, or to
        100 times the default or the search range if that is more.
    search : Int, Float or Choice, optional
        The values that `tune` tries. Without it, the parameter is not tuned.
    doc : str, optional
        One line of help, which ``graphclust methods`` shows.

    Examples
    --------
    >>> from graphclust import Clusterer
    >>> class Smooth(Clusterer):
    ...     hops: int = param(2, ge=0, search=Int(1, 10), doc="Averaging rounds.")
    >>> Smooth().hops, Smooth(hops=5).hops
    (2, 5)
    """
    all_bounds = {"ge": ge, "gt": gt, "le": le, "lt": lt}
    bounds = {kind: bound for kind, bound in all_bounds.items() if bound is not None}
    # Type checkers are told that this is the default, which replaces it once the class is made.
    return cast(T, Param(default=default, bounds=bounds, search=search, doc=doc))


def _members(annotation: Any) -> list[Any]:
    """Return the plain types in an annotation, looking inside unions and ``type`` aliases."""
    if isinstance(annotation, TypeAliasType):
        return _members(annotation.__value__)
    if get_origin(annotation) in (Union, UnionType):
        return [member for part in get_args(annotation) for member in _members(part)]
    return [annotation]


def _convert(value: Any, target_type: Any) -> Any:
    """Convert a value to one type, or raise one of the errors that `Param.parse` catches."""
    if isinstance(value, np.generic):
        value = value.item()
    text = str(value).strip().lower()
    if get_origin(target_type) is Literal:
        options = {str(option).lower(): option for option in get_args(target_type)}
        return options[text]
    if target_type is NoneType and text in _NONE_WORDS:
        return None
    if target_type is bool:
        return _BOOLEAN_WORDS[text]
    if target_type is str and isinstance(value, str):
        return value
    could_be_number = isinstance(value, str | Real) and not isinstance(value, bool)
    if target_type in (int, float) and could_be_number:
        number = float(value)
        if target_type is float and math.isfinite(number):
            return number
        if target_type is int and number.is_integer():
            # A very large integer would lose digits on its way through a float.
            return int(value) if isinstance(value, Integral) else int(number)
    raise TypeError(value)
