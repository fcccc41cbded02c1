"""Turning the parameters that a class declares into a scikit-learn constructor."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from typing_extensions import Format, get_annotations

from graphclust.core.params import Param
from graphclust.errors import unknown


def declare_params(cls: Any) -> None:
    """Collect a class's own and inherited parameters in ``cls.declared``, and write its __init__.

    Each `param` in the class body is replaced by its default value.
    """
    declared: dict[str, Param] = {}
    for base in reversed(cls.__mro__[1:]):
        declared |= vars(base).get("declared", {})
    for name, value in list(vars(cls).items()):
        if isinstance(value, Param):
            declared[name] = replace(value, name=name, annotation=_annotation(cls, name, value))
            setattr(cls, name, value.default)
        elif name in declared:
            # A plain value changes an inherited parameter's default, and keeps its type and ranges.
            declared[name] = replace(declared[name], default=value)
    cls.declared = declared
    cls.__init__ = _make_init(declared)


def _annotation(cls: type, name: str, spec: Param) -> Any:
    """Return the type that a parameter is annotated with, or else the type of its default."""
    # The class's other annotations may use names that are imported just for type checks.
    annotation = get_annotations(cls, format=Format.FORWARDREF).get(name, type(spec.default))
    if isinstance(annotation, str):
        return eval(annotation, vars(sys.modules[cls.__module__]))
    return annotation


def _make_init(declared: Mapping[str, Param]) -> Callable[..., None]:
    """Build an __init__ that only stores its arguments, as scikit-learn requires."""
    default_k = declared["n_clusters"].default

    def __init__(self: Any, n_clusters: Any = default_k, **arguments: Any) -> None:
        for name in arguments:
            if name not in declared:
                raise unknown("parameter", name, declared)
        arguments["n_clusters"] = n_clusters
        for name, spec in declared.items():
            setattr(self, name, arguments.get(name, spec.default))

    # scikit-learn's get_params and clone read the names of the parameters from the signature.
    __init__.__signature__ = _signature(declared)  # type: ignore[attr-defined]
    return __init__


def _signature(declared: Mapping[str, Param]) -> inspect.Signature:
    """Return the signature ``(self, n_clusters, *, every other parameter)``."""
    positional = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter("self", positional)]
    for name, spec in declared.items():
        kind = positional if name == "n_clusters" else inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=spec.default))
    return inspect.Signature(parameters)
