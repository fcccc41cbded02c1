"""The rules of graphclust's config files as plain Python, for library_config_validation.py."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from graphclust.core.params import Param
from graphclust.data.options import Options
from graphclust.errors import InputError, unknown
from graphclust.experiments.setup.durations import parse_duration
from graphclust.metrics import LABEL_FREE_METRICS, LABEL_METRICS

SectionT = TypeVar("SectionT")

AUTO = "auto"
SEED_LIMIT = 2**31
METRICS = (*LABEL_METRICS, *LABEL_FREE_METRICS, "delta")
PICTURES = ("similarity", "projection")

_INTEGER_BOUNDS: dict[str, dict[str, float]] = {
    "k": {"ge": 1},
    "seed": {"ge": 0, "lt": SEED_LIMIT},
    "seeds": {"ge": 1},
    "trials": {"ge": 1},
    "gpus": {"ge": 0},
}
_DURATION_KEYS = ("time_budget", "trial_timeout")
_MAPPING_KEYS = ("params", "space", "read")
_KEYS_SHARED_WITH_RUN = ("k", "params", "seed", "seeds", "trials", "gpus", "trial_timeout")
# YAML reads a name such as 2024 as a number.
_TEXT_KEYS = ("name", "reference", "objective")


@dataclass(frozen=True)
class Config:
    method: Any = None
    data: Any = None
    features: Any = None
    labels: Any = None
    read: dict[str, Any] = field(default_factory=dict)
    k: int | str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    seeds: int | None = None
    trials: int | None = None
    time_budget: float | None = None
    trial_timeout: float | None = None
    objective: str | None = None
    gpus: int | None = None
    space: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Variant:
    method: Any = None
    name: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    per_data: dict[str, dict[str, Any]] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    space: dict[str, Any] = field(default_factory=dict)
    published: dict[str, dict[str, float]] = field(default_factory=dict)
    pictures: list[str] = field(default_factory=list)

    def check(self) -> None:
        """Refuse nested values of the wrong form, and unknown metrics or pictures."""
        if not _holds_only_nonempty(self.per_data, Mapping):
            raise InputError(
                f"per_data must map each dataset to parameters, got {self.per_data!r}."
            )
        if not _holds_only_nonempty(self.published, Mapping):
            raise InputError(f"published must map each dataset to scores, got {self.published!r}.")
        if not _holds_only_nonempty(self.grid, list):
            raise InputError(
                f"grid must map each parameter to a list of values, got {self.grid!r}."
            )
        for scores in self.published.values():
            _check_names("metric", scores, METRICS)
            if not all(isinstance(value, int | float) for value in scores.values()):
                raise InputError(f"Published scores must be numbers, got {scores!r}.")
        _check_names("picture", self.pictures, PICTURES)


@dataclass(frozen=True)
class Source:
    data: Any = None
    features: Any = None
    labels: Any = None
    read: dict[str, Any] = field(default_factory=dict)
    blocks: dict[str, Any] = field(default_factory=dict)
    name: str | None = None
    k: int | str | None = None

    def check(self) -> None:
        """Refuse a source that describes no dataset."""
        if self.blocks and self.blocks.keys() != {"sizes", "chances"}:
            raise InputError(f"blocks must have sizes and chances, got {self.blocks!r}.")
        if not self.blocks and self.data is None and self.features is None:
            raise InputError("Each dataset needs data, features or blocks.")


@dataclass(frozen=True)
class BenchConfig:
    methods: list[Variant] = field(default_factory=list)
    data: list[Source] = field(default_factory=list)
    name: str | None = None
    k: int | str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    seeds: int | None = None
    trials: int | None = None
    objective: str | None = None
    gpus: int | None = None
    trial_timeout: float | None = None
    metrics: list[str] = field(default_factory=list)
    reference: str | None = None

    def check(self) -> None:
        """Refuse unknown metrics."""
        _check_names("metric", self.metrics, METRICS)


def validate_run(document: dict[str, Any]) -> Config:
    _check_keys(document, Config())
    settings = {key: _parse_setting(key, value) for key, value in without_none(document).items()}
    settings["read"] = Options.parse(settings.get("read", {})).given()
    return Config(**settings)


def validate_bench(document: dict[str, Any]) -> BenchConfig:
    settings = without_none(document)
    for key in settings.keys() & _KEYS_SHARED_WITH_RUN:
        settings[key] = _parse_setting(key, settings[key])
    settings["methods"] = _sections(settings.get("methods", []), Variant, "method")
    settings["data"] = _sections(settings.get("data", []), Source, "data")
    return _with_values(BenchConfig(), settings)


def _sections[SectionT](items: Any, section_type: type[SectionT], main_key: str) -> list[SectionT]:
    mappings = [item if isinstance(item, Mapping) else {main_key: item} for item in as_list(items)]
    return [_with_values(section_type(), mapping) for mapping in mappings]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings whose value is not None."""
    return {key: value for key, value in settings.items() if value is not None}


def check_mapping(key: str, value: Any) -> None:
    """Refuse the value of the setting `key` unless it is a mapping."""
    if not isinstance(value, Mapping):
        raise InputError(f"{key} must map names to values, got {value!r}.")


def _parse_setting(key: str, value: Any) -> Any:
    """Check one setting, and convert text from a file or the command line to its type."""
    if key == "k" and str(value).strip().lower() == AUTO:
        return AUTO
    if key in _INTEGER_BOUNDS:
        return Param(name=key, annotation=int, bounds=_INTEGER_BOUNDS[key]).parse(value)
    if key in _DURATION_KEYS:
        return parse_duration(value, name=key.replace("_", " "))
    if key in _MAPPING_KEYS:
        check_mapping(key, value)
    return value


def _with_values[SectionT](section: SectionT, values: Mapping[str, Any]) -> SectionT:
    """Return a checked copy of `section`, with `values` converted to the types of its fields."""
    _check_keys(values, section)
    changes = without_none(values)
    for key, value in changes.items():
        current = getattr(section, key)
        if isinstance(current, dict):
            check_mapping(key, value)
            changes[key] = {str(name): setting for name, setting in value.items()}
        elif isinstance(current, list):
            changes[key] = as_list(value)
        elif key in _TEXT_KEYS:
            changes[key] = str(value)
    updated = replace(section, **changes)
    updated.check()
    return updated


def _holds_only_nonempty(mapping: Mapping[str, Any], value_type: type) -> bool:
    """Return whether every value of `mapping` is a `value_type` with at least one item."""
    return all(isinstance(value, value_type) and value for value in mapping.values())


def _check_keys[SectionT](keys: Iterable[str], section: SectionT) -> None:
    """Refuse a key that is not a field of `section`."""
    _check_names("key", keys, [section_field.name for section_field in fields(section)])


def _check_names(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first name that is not `known`, and suggest the nearest."""
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
