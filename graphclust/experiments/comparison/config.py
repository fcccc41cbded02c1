"""The settings of a bench, from a config file and the caller's arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from os import PathLike
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, StrictFloat

from graphclust.data.limits import check_limit
from graphclust.errors import InputError
from graphclust.experiments.setup.config import (
    ClusterCount,
    Config,
    NonNegativeInt,
    PositiveInt,
    Seconds,
    Seed,
    SeedCount,
    as_list,
)
from graphclust.experiments.setup.config_files import read_document
from graphclust.experiments.setup.validation import (
    Name,
    NamedValues,
    check_keys,
    must,
    one_of,
    validate,
    without_none,
)
from graphclust.metrics import LABEL_FREE_METRICS, LABEL_METRICS

# What a table can show. ``delta`` is `graphclust.metrics.class_gap` of a method's dissimilarity.
METRICS = (*LABEL_METRICS, *LABEL_FREE_METRICS, "delta")
PICTURES = ("similarity", "projection")
LAYOUTS = ("paper", "long")

# A judgement: three seeds show the spread between fits without making a bench slow.
DEFAULT_SEEDS = 3
# Both are judgements. Every row on every dataset, and every cell, is planned before the first fit.
MAX_ROWS = 10_000
MAX_CELLS = 1_000_000

type Metric = Annotated[Name, one_of("metric", METRICS)]
type Picture = Annotated[Name, one_of("picture", PICTURES)]
type ParamsByDataset = Annotated[
    dict[Name, Annotated[dict[Name, Any], Field(min_length=1)]],
    must("map each dataset to parameters"),
]
type Grid = Annotated[
    dict[Name, Annotated[list[Any], Field(min_length=1, strict=True)]],
    must("map each parameter to a list of values"),
]
type ScoresByDataset = Annotated[
    dict[Name, Annotated[dict[Metric, StrictFloat], Field(min_length=1)]],
    must("map each dataset to scores, which must be numbers"),
]


@dataclass(frozen=True)
class Variant:
    """An item of a config's ``methods``: a method with its settings. The fields are its keys.

    Attributes
    ----------
    method : str or subclass of Clusterer
    name : str or None
        The row's name in the table, by default the method's.
    params : dict
        Parameter values for every dataset.
    per_data : dict
        Further parameter values, by dataset name.
    grid : dict
        A list of values for some parameters. Each combination gets a row of its own.
    space : dict
        Search ranges that replace or add to the method's own, if the bench has trials.
    published : dict
        A paper's scores in percent, by dataset and then by metric, to show beside ours.
    pictures : list of str
        Which of `PICTURES` to draw from the method's embedding.
    """

    method: Any = None
    name: Name | None = None
    params: NamedValues = field(default_factory=dict)
    per_data: ParamsByDataset = field(default_factory=dict)
    grid: Grid = field(default_factory=dict)
    space: NamedValues = field(default_factory=dict)
    published: ScoresByDataset = field(default_factory=dict)
    pictures: Annotated[list[Picture], BeforeValidator(as_list)] = field(default_factory=list)


@dataclass(frozen=True)
class Source:
    """An item of a config's ``data``: where a dataset comes from. The fields are its keys.

    Attributes
    ----------
    data, features, labels, read
        The arguments of `load`.
    blocks : dict
        In place of those, the block ``sizes`` and edge ``chances`` of a stochastic block model.
    name : str or None
        The dataset's name in the table, by default its own.
    k : int, "auto" or None
        The number of clusters on this dataset, which overrides the bench's.
    """

    data: Any = None
    features: Any = None
    labels: Any = None
    read: NamedValues = field(default_factory=dict)
    blocks: NamedValues = field(default_factory=dict)
    name: Name | None = None
    k: ClusterCount | None = None

    def __post_init__(self) -> None:
        if self.blocks and self.blocks.keys() != {"sizes", "chances"}:
            raise InputError(f"blocks must have sizes and chances, got {self.blocks!r}.")
        if not self.blocks and self.data is None and self.features is None:
            raise InputError("Each dataset needs data, features or blocks.")


@dataclass(frozen=True)
class BenchConfig:
    """The settings of a bench. None leaves a setting at its default.

    The fields are the keys of a config file, and mean what the arguments of `bench` do.
    """

    methods: list[Variant] = field(default_factory=list)
    data: list[Source] = field(default_factory=list)
    name: Name | None = None
    k: ClusterCount | None = None
    params: NamedValues = field(default_factory=dict)
    seed: Seed | None = None
    seeds: SeedCount | None = None
    trials: PositiveInt | None = None
    objective: Any = None
    gpus: NonNegativeInt | None = None
    trial_timeout: Seconds | None = None
    metrics: Annotated[list[Metric], BeforeValidator(as_list)] = field(default_factory=list)
    reference: Name | None = None
    layout: Annotated[Name, one_of("layout", LAYOUTS)] | None = None
    math: Annotated[StrictBool, must("be true or false")] | None = None

    def seed_range(self) -> range:
        """Return the seeds that every row is fitted on."""
        return Config(seed=self.seed, seeds=self.seeds).seed_range(default_count=DEFAULT_SEEDS)

    def updated(self, **given: Any) -> "BenchConfig":
        """Return a copy in which the given settings, once checked, override this config's.

        A value of None is ignored. A method or dataset that is given by name keeps the settings
        that this config has for it.
        """
        changes = without_none(given)
        if "methods" in changes:
            changes["methods"] = _select(changes["methods"], self.methods, Variant, "method")
        if "data" in changes:
            changes["data"] = _select(changes["data"], self.data, Source, "data")
        checked = validate(BenchConfig, changes)
        changes = {key: getattr(checked, key) for key in changes}
        changes["params"] = self.params | checked.params
        config = replace(self, **changes)
        config._check_size()
        return config

    def _check_size(self) -> None:
        """Refuse a bench that is too large to plan, without expanding its grids."""
        n_variants = sum(prod(map(len, variant.grid.values())) for variant in self.methods)
        n_rows = n_variants * max(len(self.data), 1)
        check_limit("rows in a bench", n_rows, MAX_ROWS)
        check_limit("cells in a bench", n_rows * len(self.seed_range()), MAX_CELLS)


def read_bench_config(source: str | PathLike[str] | None) -> BenchConfig:
    """Read a YAML file, or the shipped config of that name. None gives an empty config."""
    if source is None:
        return BenchConfig()
    return read_document(source, _from_document)


def plotted_metric(metrics: Sequence[str]) -> str:
    """Return the metric to plot: NMI if the table shows it, or else its first metric."""
    return "nmi" if "nmi" in metrics else metrics[0]


def _from_document(document: dict[str, Any]) -> BenchConfig:
    """Build a config from the keys and values of a file."""
    if "method" in document:
        raise InputError("It is for run and tune. A bench's config has a list of methods.")
    check_keys(BenchConfig, document)
    return BenchConfig().updated(**document)


def _select[SectionT: (Variant, Source)](
    requested: Any, configured: list[SectionT], section_type: type[SectionT], main_key: str
) -> list[SectionT]:
    """Turn the requested methods into variants, or the requested datasets into sources.

    A mapping describes a new one in full. Text picks those that are `configured` under that name.
    Anything else makes a new one, as the value of its `main_key`.
    """
    selected: list[SectionT] = []
    for item in as_list(requested):
        if isinstance(item, Mapping):
            selected.append(validate(section_type, item))
            continue
        matches = _matching(configured, "name", item) or _matching(configured, main_key, item)
        if matches:
            selected.extend(matches)
        else:
            selected.append(validate(section_type, {main_key: item}))
    return selected


def _matching[SectionT: (Variant, Source)](
    sections: list[SectionT], key: str, item: Any
) -> list[SectionT]:
    """Return the sections whose `key` is the text `item`."""
    # Either side may be an array or a frame, whose comparison would not give one truth value.
    if not isinstance(item, str):
        return []
    with_text = [section for section in sections if isinstance(getattr(section, key), str)]
    return [section for section in with_text if getattr(section, key) == item]
