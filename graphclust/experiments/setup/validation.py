"""Validating settings with pydantic, and wording its errors for the user.

A config is a dataclass whose annotations hold its rules, and `validate` applies them.
``benchmarks/library_config_validation.py`` compares this with checks written by hand. Those need as
much code and save only pydantic's import, which a tracked command pays for MLflow anyway.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WrapValidator,
)

from graphclust.core.params import Param
from graphclust.errors import InputError, unknown


def validate[SectionT](section_type: type[SectionT], values: Mapping[str, Any]) -> SectionT:
    """Build the dataclass `section_type` from `values`, or raise `InputError` at the first mistake.

    A value of None is left at its default.
    """
    check_keys(section_type, values)
    adapter: TypeAdapter[SectionT] = _adapter(cast(type, section_type))
    try:
        return adapter.validate_python(without_none(values))
    except ValidationError as error:
        raise _input_error(error, fallback=str(error)) from None


def check_keys(section_type: Any, keys: Collection[str]) -> None:
    """Refuse a key that is no field of a dataclass. Unlike pydantic, suggest the nearest."""
    known = [field.name for field in fields(section_type)]
    for key in keys:
        if key not in known:
            raise unknown("key", key, known)


def without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings whose value is not None."""
    return {key: value for key, value in settings.items() if value is not None}


def must(rule: str) -> WrapValidator:
    """Annotate a field so that a value of the wrong type gives "KEY must `rule`, got VALUE"."""

    def reword(value: Any, validate_type: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return validate_type(value)
        except ValidationError as error:
            message = f"{info.field_name} must {rule}, got {value!r}."
            raise _input_error(error, fallback=message) from None

    return WrapValidator(reword)


def whole_number(*, limit: int | None = None, **bounds: float) -> BeforeValidator:
    """Annotate an ``int`` field so that it is read as a method's parameter is, within `bounds`.

    `limit` is that of `Param`. Unlike pydantic, `Param` reads ``1e3``, which YAML leaves as text,
    and refuses ``yes``.
    """

    def parse(value: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        return Param(name=name, annotation=int, bounds=bounds, limit=limit).parse(value)

    return BeforeValidator(parse)


def one_of(kind: str, known: Collection[str]) -> AfterValidator:
    """Annotate a name that must be `known`. Unlike ``Literal``, suggest the nearest."""

    def check(name: str) -> str:
        if name not in known:
            raise unknown(kind, name, known)
        return name

    return AfterValidator(check)


# YAML reads a name such as 2024 as a number.
type Name = Annotated[str, BeforeValidator(str)]
type NamedValues = Annotated[dict[Name, Any], must("map names to values")]


@cache
def _adapter(section_type: type) -> TypeAdapter[Any]:
    """Compile a dataclass's rules, once."""
    return TypeAdapter(section_type)


def _input_error(error: ValidationError, fallback: str) -> InputError:
    """Return the `InputError` that a validator raised, or else one with the message `fallback`."""
    cause = error.errors()[0].get("ctx", {}).get("error")
    return cause if isinstance(cause, InputError) else InputError(fallback)
