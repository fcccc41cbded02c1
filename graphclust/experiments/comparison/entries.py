"""Expanding a bench's config into entries: one for each row of the table on each dataset."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from graphclust.core.ranges import Range
from graphclust.data import Dataset, load
from graphclust.data.naming import file_stem
from graphclust.data.synthetic import block_model
from graphclust.errors import InputError, unknown
from graphclust.experiments.comparison.config import BenchConfig, Source, Variant
from graphclust.experiments.comparison.every_method import expand_all
from graphclust.experiments.fit.console import Console
from graphclust.experiments.search.objective import choose_objectives, judged_by
from graphclust.experiments.search.space import search_space
from graphclust.experiments.setup.cluster_count import resolve_k
from graphclust.experiments.setup.job import Job, make_job
from graphclust.experiments.setup.methods import resolve_method, split_by_method
from graphclust.experiments.setup.printing import print_dataset, print_demo_notice, print_k_evidence
from graphclust.experiments.setup.source_digest import source_digest
from graphclust.metrics import LABEL_FREE_METRICS, LABEL_METRICS, SCORE_VERSION
from graphclust.objectives import TIME, Objective
from graphclust.tracking.runs import digest

# The version of the tags and artifacts in which cells are stored. It is part of every cell's key,
# so cells of another version are computed again.
CELL_VERSION = 1


@dataclass
class Entry:
    """One row of the table on one dataset, before it is fitted.

    Attributes
    ----------
    variant_name : str
        The name of the variant that the entry comes from.
    grid_point : dict
        The entry's values for the parameters in the variant's grid.
    job : Job
        What is fitted on each seed. After a search, it has the best parameters.
    published : dict
        A paper's scores on this dataset, as fractions.
    pictures : list of str
        The kinds of picture to draw.
    fingerprints : list of str
        Identifies the graph, the labels, the method's class and its source code, and any
        objective that each fit has to measure.
    space : dict
        The ranges to search before the seeds are fitted. It is empty if there is no search.
    fixed : list of str
        The parameters that the user has fixed.
    refusal : str or None
        Why the method cannot run on this dataset, if it cannot.
    requested : dict
        The values that the caller gave for the method's parameters. The row's own come first.
    is_from_all : bool
        Whether the method is in the bench only through the name ``all``.
    """

    variant_name: str
    grid_point: dict[str, Any]
    job: Job
    published: dict[str, float]
    pictures: list[str]
    fingerprints: list[str]
    space: dict[str, Range] = field(default_factory=dict)
    fixed: list[str] = field(default_factory=list)
    refusal: str | None = None
    requested: dict[str, Any] = field(default_factory=dict)
    is_from_all: bool = False

    @property
    def is_left_out(self) -> bool:
        """Whether the entry gets no row, because ``all`` means only the methods that suit."""
        return self.is_from_all and self.refusal is not None

    @property
    def name(self) -> str:
        """The row's name: the variant's, followed by the values from its grid."""
        settings = [f"{name}={value}" for name, value in self.grid_point.items()]
        return " ".join([self.variant_name, *settings])

    @property
    def objective(self) -> Objective | None:
        """What the search optimises, if there is one."""
        return self.job.objectives[0] if self.job.objectives else None

    @property
    def title(self) -> str:
        """How the names of this entry's MLflow runs begin."""
        return f"{self.name}-{self.job.dataset.name}"

    def key(self, job: Job, *more: Any) -> str:
        """Return the key that a result is stored under, and that a later bench looks for.

        It is a digest of the data, the method's source code, the k and the parameters of `job`,
        and `more`.
        """
        return digest(CELL_VERSION, SCORE_VERSION, self.fingerprints, job.k, job.params, *more)

    def tags(self, kind: str, key: str) -> dict[str, Any]:
        """Return the MLflow tags for this entry's ``cell``, ``study`` or ``row`` with that key."""
        tags = self.job.tags(kind, variant=self.name, key=key)
        if self.objective is not None:
            tags["objective"] = self.objective.name
        return tags


def plan_entries(config: BenchConfig, file_config: BenchConfig, console: Console) -> list[Entry]:
    """Load the data, check every setting, and return the entries, dataset by dataset.

    `file_config` is the config as its file has it, before the caller's arguments were applied.
    """
    if not config.methods:
        raise InputError("Name the methods with --methods, or give a config that does.")
    objectives = choose_objectives(config.objective)
    if len(objectives) > 1:
        raise InputError("A bench takes one objective. For a Pareto front, use `graphclust tune`.")
    listed = expand_all(config.methods, file_config.methods, console)
    methods = [resolve_method(variant.method) for variant, _ in listed]
    params_by_variant = split_by_method(config.params, methods)
    # A file's own params are defaults for its rows, so only the caller's can be set aside unawares.
    callers_params = dict(
        setting for setting in config.params.items() if setting not in file_config.params.items()
    )
    requested_by_variant = split_by_method(callers_params, methods)
    if not config.data:
        print_demo_notice(console)
    sources = config.data or [Source(data="demo")]
    datasets = [_load(source) for source in sources]
    _tell_apart(datasets, sources)
    _check_unique("datasets", [dataset.name for dataset in datasets])
    # A caller who chooses other data leaves the settings for the file's datasets unused.
    if config.data == file_config.data:
        _check_dataset_names(config.methods, datasets)

    classes = {method for _, method in methods}
    source_digests = {method: source_digest(method) for method in classes}
    entries: list[Entry] = []
    for source, dataset in zip(sources, datasets, strict=True):
        print_dataset(dataset, k_description="", console=console)
        k = source.k or config.k
        data_fingerprints = [dataset.graph.fingerprint, _labels_fingerprint(dataset)]
        dataset_entries: list[Entry] = []
        for (variant, is_from_all), (name, method), bench_params, requested in zip(
            listed, methods, params_by_variant, requested_by_variant, strict=True
        ):
            job = make_job(name, method, dataset, k)
            parsed = {key: job.spec(key).parse(value) for key, value in requested.items()}
            # An entry may have to choose its k, which can be slow.
            with console.showing_progress():
                variant_entries = _variant_entries(
                    variant,
                    default_job=job,
                    bench_params=bench_params,
                    fingerprints=[*data_fingerprints, method.__qualname__, source_digests[method]],
                    objective=objectives[0] if config.trials else None,
                )
                dataset_entries += [
                    replace(entry, requested=parsed, is_from_all=is_from_all)
                    for entry in variant_entries
                ]
        print_k_evidence([entry.job for entry in dataset_entries], console)
        entries += dataset_entries

    # Every dataset has the same rows, so it is enough to check those of the first.
    _check_unique("rows", [entry.name for entry in entries if entry.job.dataset is datasets[0]])
    if all(entry.refusal for entry in entries):
        raise InputError(entries[0].refusal)
    return entries


def table_metrics(config: BenchConfig, entries: Sequence[Entry]) -> list[str]:
    """Return the metrics that the table shows: the user's, or else those that suit the data."""
    if config.metrics:
        return config.metrics
    if any(entry.job.dataset.labels is not None for entry in entries):
        return [*LABEL_METRICS, "score"]
    return list(LABEL_FREE_METRICS)


def _variant_entries(
    variant: Variant,
    *,
    default_job: Job,
    bench_params: dict[str, Any],
    fingerprints: list[str],
    objective: Objective | None,
) -> Iterator[Entry]:
    """Yield the entries of one variant on one dataset: one for each point of its grid.

    There is no `objective` if the bench has no searches.
    """
    dataset_name = default_job.dataset.name
    variant_name = variant.name or default_job.short_name
    if variant.pictures and "embedding" not in default_job.method.provides:
        raise InputError(
            f"Cannot draw pictures of {variant_name}: {default_job.name} gives no embedding."
        )
    published_percent = variant.published.get(dataset_name, {})
    published = {metric: percent / 100 for metric, percent in published_percent.items()}
    dataset_params = variant.per_data.get(dataset_name, {})

    for values in product(*variant.grid.values()):
        grid_point = {
            name: default_job.spec(name).parse(value)
            for name, value in zip(variant.grid, values, strict=True)
        }
        # What a row sets itself is the point of that row, so the bench's params come beneath it.
        fixed_params = bench_params | variant.params | dataset_params | grid_point
        job = default_job.with_params(fixed_params)
        space = search_space(job, fixed_params, variant.space) if objective else {}
        entry = Entry(
            variant_name=variant_name,
            grid_point=grid_point,
            job=job,
            published=published,
            pictures=variant.pictures,
            fingerprints=fingerprints,
        )
        if objective is not None and space:
            entry = replace(
                entry,
                job=judged_by(job, (objective,)),
                space=space,
                fixed=list(fixed_params),
                fingerprints=fingerprints + _objective_fingerprints(objective),
            )
        try:
            entry = replace(entry, job=resolve_k(entry.job))
        except InputError as error:
            # A method that does not suit one dataset fails its own row, and not the whole bench.
            entry = replace(entry, job=job, refusal=str(error))
        yield entry


def _load(source: Source) -> Dataset:
    """Load or generate a source's dataset, under the name that the source gives it."""
    if source.blocks:
        dataset = block_model(**source.blocks)
    else:
        # The dataset may be the caller's own object, which must not be renamed.
        dataset = copy(load(source.data, source.features, source.labels, **source.read))
    if source.name:
        dataset.name = source.name
    return dataset


def _tell_apart(datasets: list[Dataset], sources: Sequence[Source]) -> None:
    """Name datasets after their files, if they would otherwise share the name of their folder."""
    names = [dataset.name for dataset in datasets]
    for dataset, source in zip(datasets, sources, strict=True):
        if names.count(dataset.name) > 1 and dataset.origin and not source.name:
            dataset.name = file_stem(dataset.source)


def _objective_fingerprints(objective: Objective) -> list[str]:
    """Identify an objective that a stored cell would not have measured unless it was asked to."""
    if objective.function is not None:
        return [objective.name, objective.direction, source_digest(objective.function)]
    return [TIME] if objective.name == TIME else []


def _labels_fingerprint(dataset: Dataset) -> str:
    """Return a hash of the true labels, which the graph's own fingerprint leaves out."""
    label_bytes = b"" if dataset.labels is None else dataset.labels.tobytes()
    return hashlib.sha256(label_bytes).hexdigest()


def _check_dataset_names(variants: Sequence[Variant], datasets: Sequence[Dataset]) -> None:
    """Refuse settings or published scores for a dataset that is not in the bench."""
    known = [dataset.name for dataset in datasets]
    for variant in variants:
        for name in [*variant.per_data, *variant.published]:
            if name not in known:
                raise unknown("dataset in per_data or published:", name, known)


def _check_unique(plural_noun: str, names: Iterable[str]) -> None:
    """Refuse a name that occurs twice, since the table could not tell the two apart."""
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{count} {plural_noun} are called {name!r}. Name each one in a config."
            )
