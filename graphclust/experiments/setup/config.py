"""The settings of a run or study, from a config file and the caller's arguments."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo, WrapValidator

from graphclust.core.params import MAX_NODES
from graphclust.data.options import Options
from graphclust.errors import InputError
from graphclust.experiments.setup.config_files import read_document, write_document
from graphclust.experiments.setup.durations import parse_duration
from graphclust.experiments.setup.validation import (
    Name,
    NamedValues,
    check_keys,
    must,
    validate,
    whole_number,
    without_none,
)
from graphclust.registry import short_name

# The value of k that asks for the number of clusters to be chosen from the graph.
AUTO = "auto"

# NumPy and scikit-learn take seeds below 2**32. Half of that range is left for the seeds that
# count up from the first one.
SEED_LIMIT = 2**31
# A judgement. The result of every seed is kept in memory, and each has an MLflow run.
MAX_SEEDS = 10_000

# From Python, most of these may also be objects such as a class or a graph.
_TEXT_KEYS_IN_FILES = ("method", "data", "features", "labels", "objective", "sampler", "pruner")


def _allow_auto(value: Any, validate_number: Callable[[Any], int]) -> int | str:
    """Accept the word ``auto``, in any case, in place of a number."""
    if str(value).strip().lower() == AUTO:
        return AUTO
    return validate_number(value)


def _to_seconds(value: Any, info: ValidationInfo) -> float:
    """Read a duration, under its field's name in any error."""
    return parse_duration(value, name=str(info.field_name).replace("_", " "))


type PositiveInt = Annotated[int, whole_number(ge=1)]
type NonNegativeInt = Annotated[int, whole_number(ge=0)]
type Seed = Annotated[int, whole_number(ge=0, lt=SEED_LIMIT)]
type SeedCount = Annotated[int, whole_number(ge=1, limit=MAX_SEEDS)]
type ClusterCount = Annotated[
    int | str, whole_number(ge=1, limit=MAX_NODES), WrapValidator(_allow_auto)
]
type Seconds = Annotated[float, BeforeValidator(_to_seconds)]


@dataclass(frozen=True)
class Config:
    """The settings of a run or study. None leaves a setting at its default.

    The fields are the keys of a config file, and mean what the arguments of `run` and `tune` do.
    `read` holds the options for reading the data's files.
    """

    method: Any = None
    data: Any = None
    features: Any = None
    labels: Any = None
    read: NamedValues = field(default_factory=dict)
    k: ClusterCount | None = None
    params: NamedValues = field(default_factory=dict)
    seed: Seed | None = None
    seeds: SeedCount | None = None
    trials: PositiveInt | None = None
    time_budget: Seconds | None = None
    trial_timeout: Seconds | None = None
    objective: (
        Annotated[str | Callable[..., Any] | list[Any], must("be text or a function")] | None
    ) = None
    sampler: Any = None
    pruner: Any = None
    warm_start: Name | None = None
    used_labels: Annotated[bool, must("be true or false")] | None = None
    gpus: NonNegativeInt | None = None
    space: NamedValues = field(default_factory=dict)

    def updated(self, **given: Any) -> "Config":
        """Return a copy in which the given settings, once checked, override this config's.

        A value of None is ignored. `read`, `params` and `space` are merged key by key.
        """
        checked = validate(Config, given)
        changes = {key: getattr(checked, key) for key in without_none(given)}

        replaces_graph = "data" in changes or ("features" in changes and self.data is None)
        if replaces_graph:
            # This config's features and labels describe the graph that is being replaced.
            changes.setdefault("features", None)
            changes.setdefault("labels", None)

        read = self.read | without_none(changes.get("read", {}))
        changes["read"] = Options.parse(read).given()

        params = changes.get("params", {})
        space = changes.get("space", {})
        in_both = [name for name in params if name in space]
        if in_both:
            raise InputError(
                f"{in_both[0]} is both fixed in params and searched in space. Drop one."
            )
        # Fixing a parameter cancels this config's range for it, and the other way round.
        kept_params = {name: value for name, value in self.params.items() if name not in space}
        kept_space = {name: value for name, value in self.space.items() if name not in params}
        changes["params"] = {**kept_params, **params}
        changes["space"] = {**kept_space, **space}
        return replace(self, **changes)

    def seed_range(self, default_count: int) -> range:
        """Return the seeds to fit on: `seeds` consecutive numbers, starting from `seed`."""
        first = self.seed or 0
        return range(first, first + (self.seeds or default_count))

    def write(self, path: Path) -> None:
        """Write the settings that have values as a YAML file, which `read_config` reads back."""
        settings = {key: value for key, value in asdict(self).items() if value not in (None, {})}
        write_document(settings, path)


def read_config(source: str | PathLike[str] | None) -> Config:
    """Read a YAML file, or the shipped config of that name. None gives an empty config."""
    if source is None:
        return Config()
    return read_document(source, _from_document)


def merge_config(config: str | PathLike[str] | None, method: Any, **given: Any) -> Config:
    """Read the caller's config file, if any, and override it with their other arguments."""
    file_config = read_config(config)
    both_are_names = isinstance(method, str) and isinstance(file_config.method, str)
    if both_are_names and short_name(method) != short_name(file_config.method):
        raise InputError(f"The config {config} is for {file_config.method}, not {method}.")
    return file_config.updated(method=method, **given)


def as_list(value: Any) -> list[Any]:
    """Return the items of a setting that may be a list, comma-separated text or a single value.

    The name of an existing file is never split, even if it has a comma.

    Examples
    --------
    >>> as_list("one, two")
    ['one', 'two']
    >>> as_list(3)
    [3]
    """
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, str) and not _names_a_file(value):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [value]


def _names_a_file(text: str) -> bool:
    """Return whether `text` is an existing path, alone or as in ``file.py:Class``."""
    before_colon, _, member = text.rpartition(":")
    # Unlike Path.exists, this is false for empty text and for text too long to be a path.
    exists = os.path.exists
    return exists(text) or (exists(before_colon) and "," not in member)


def _from_document(document: dict[str, Any]) -> Config:
    """Build a config from the keys and values of a file."""
    if "methods" in document:
        raise InputError("It is for `graphclust bench`.")
    check_keys(Config, document)
    for key, value in document.items():
        if key in _TEXT_KEYS_IN_FILES and not isinstance(value, str | None):
            raise InputError(f"{key} must be text, got {value!r}.")
    return Config().updated(**document)
