"""Listing a fitted rule as named arrays, and building it again from those."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.placement.features import FeatureProfiles
from graphclust.placement.rule import Rule

type Arrays = Mapping[str, NDArray[Any]]

_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def as_arrays(value: Any, name: str) -> dict[str, NDArray[Any]]:
    """Return the arrays in a rule or a part of one, under names such as ``rule.affinity.data``."""
    if value is None:
        return {}
    if is_dataclass(value):
        parts = [field.name for field in fields(value)]
    elif sp.issparse(value):
        parts = list(_SPARSE_PARTS)
    else:
        return {name: np.asarray(value)}
    arrays: dict[str, NDArray[Any]] = {}
    for part in parts:
        arrays |= as_arrays(getattr(value, part), f"{name}.{part}")
    return arrays


def rule_from(arrays: Arrays, name: str) -> Rule | None:
    """Return the rule that `as_arrays` listed under `name`, or None if it listed none."""
    if f"{name}.weights" not in arrays:
        return None
    values = _fields_from(arrays, name, Rule)
    if f"{name}.profiles.is_word" in arrays:
        profiles = _fields_from(arrays, f"{name}.profiles", FeatureProfiles)
        values["profiles"] = FeatureProfiles(**profiles)
    return Rule(**values)


def _fields_from(arrays: Arrays, name: str, owner: type) -> dict[str, Any]:
    return {field.name: array_from(arrays, f"{name}.{field.name}") for field in fields(owner)}


def array_from(arrays: Arrays, name: str) -> Any:
    """Return the dense or sparse array that `as_arrays` listed under `name`, or else None."""
    if f"{name}.indptr" not in arrays:
        return arrays.get(name)
    data, indices, indptr, shape = (arrays[f"{name}.{part}"] for part in _SPARSE_PARTS)
    matrix = sp.csr_array((data, indices, indptr), shape=tuple(shape))
    # scipy's compiled code trusts the indices.
    matrix.check_format(full_check=True)
    return matrix
