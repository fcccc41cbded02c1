"""A job: a method with its parameters, paired with a dataset."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from graphclust.core.clusterer import JOB_PARAMS, Clusterer
from graphclust.core.params import Param
from graphclust.data import Dataset
from graphclust.errors import InputError, TrialError, unknown
from graphclust.experiments.setup.config import AUTO, Config
from graphclust.metrics import SCORE_VERSION
from graphclust.objectives import Objective
from graphclust.registry import short_name, with_absolute_path
from graphclust.selection import Count

# Every estimator has these parameters, and a user sets them with options of their own.
_OPTION_FOR_PARAM = dict(zip(JOB_PARAMS, ("-k", "--seed", "--device"), strict=True))
_K_SOURCE_IN_WORDS = {
    "labels": "from the labels",
    "previous": "as in the previous run",
    AUTO: "chosen",
}


@dataclass(frozen=True)
class Job:
    """Everything that a fit needs, apart from its seed.

    Attributes
    ----------
    name : str
        The method as the user named it: a registered name, ``file.py:Class``, or a class's name.
    method : subclass of Clusterer
    dataset : Dataset
    k : int or None
        The number of clusters. It is None until `resolve_k` has filled it in, and stays None if
        the method finds the number itself.
    k_source : str
        Where k comes from: ``given``, ``previous``, ``labels``, ``auto`` or ``method``.
    params : dict
        A value for every parameter of the method.
    device : str
    count : graphclust.selection.Count or None
        The evidence for k, if it was chosen from the graph.
    score_version : int
        The version of ``score`` that fits are scored by. Only a resumed study has an earlier one.
    objectives : tuple of Objective
        What a search compares this job's fits by. Each fit measures them with its other scores.
    used_labels : bool
        Whether the true labels have a part in choosing the parameters.
    is_from_all : bool
        Whether the method is in a study only through the name ``all``.
    on_other_data : tuple of Job
        The method on any further datasets that a study tunes one setting for. See `parts`.
    """

    name: str
    method: type[Clusterer]
    dataset: Dataset
    k: int | None
    k_source: str
    params: dict[str, Any]
    device: str = "auto"
    count: Count | None = None
    score_version: int = SCORE_VERSION
    objectives: tuple[Objective, ...] = ()
    used_labels: bool = False
    is_from_all: bool = False
    on_other_data: tuple["Job", ...] = ()

    @property
    def datasets(self) -> list[Dataset]:
        """This job's dataset, and any further ones."""
        return [job.dataset for job in (self, *self.on_other_data)]

    @property
    def short_name(self) -> str:
        """The method's name without its file."""
        return short_name(self.name)

    @property
    def portable_name(self) -> str:
        """The method's name with the absolute path of any file, so that it works in any folder."""
        return with_absolute_path(self.name)

    @property
    def k_description(self) -> str:
        """A clause about k, such as ``; k = 7 (chosen)``, to follow the dataset's description."""
        if self.k is None:
            return ""
        if self.k_source in _K_SOURCE_IN_WORDS:
            return f"; k = {self.k} ({_K_SOURCE_IN_WORDS[self.k_source]})"
        if self.estimator(seed=0).finds_k:
            return f"; k = {self.k}, but {self.name} may find another"
        return f"; k = {self.k}"

    @property
    def title(self) -> str:
        """The name of this job's runs in MLflow."""
        return f"{self.short_name}-{self.dataset.name}"

    def parts(self) -> list["Job"]:
        """Return a job for each dataset, with its own k and with everything else of this one."""
        return [
            replace(
                self,
                dataset=job.dataset,
                k=job.k,
                k_source=job.k_source,
                count=job.count,
                on_other_data=(),
            )
            for job in (self, *self.on_other_data)
        ]

    def with_params(self, params: Mapping[str, Any]) -> "Job":
        """Return a copy in which `params`, once checked, override this job's parameters."""
        parsed = {name: self.spec(name).parse(value) for name, value in params.items()}
        return replace(self, params=self.params | parsed)

    def spec(self, name: str) -> Param:
        """Return the declaration of the method's parameter `name`, or refuse an unknown name."""
        declared = self.method.method_params()
        if name in _OPTION_FOR_PARAM:
            option = _OPTION_FOR_PARAM[name]
            raise InputError(f"Set {name} with {option}, not as a method parameter.")
        if name not in declared:
            raise unknown(f"{self.name} parameter", name, declared)
        return declared[name]

    def estimator(self, seed: int) -> Clusterer:
        """Return an unfitted estimator with this job's settings."""
        return self.method(n_clusters=self.k, random_state=seed, device=self.device, **self.params)

    def check_features(self) -> None:
        """Refuse a method that needs node features, if the dataset has none."""
        if self.method.needs_features and self.dataset.graph.features is None:
            raise InputError(
                f"{self.name} needs node features, and {self.dataset.name} has none. "
                "Give them with --features."
            )

    @contextmanager
    def naming_method_in_errors(self) -> Iterator[None]:
        """Add the method's name to a `TrialError`, if the user knows it by another than its class.

        A fit's errors name only the class, which a plugin may have registered under any name.
        """
        try:
            yield
        except TrialError as error:
            if self.short_name.lower() != self.method.__name__.lower():
                error.args = (f"The method {self.name}: {error}",)
            raise

    def as_config(self, seed: int, seeds: int) -> Config:
        """Return the config that repeats this job, from any folder, on `seeds` seeds."""
        # A dataset that was built in memory has no files to name.
        data_sources = self.dataset.origin or {}
        return Config(
            method=self.portable_name,
            **data_sources,
            read=self.dataset.options,
            k=self.k,
            params=self.params,
            seed=seed,
            seeds=seeds,
            used_labels=self.used_labels or None,
        )

    def logged_params(self, **more: Any) -> dict[str, Any]:
        """Return the parameters to log in MLflow: the job's settings, `more`, and the method's.

        A parameter of the method gets the prefix ``param.`` if one of the others has its name.
        """
        data = ", ".join(dataset.name for dataset in self.datasets)
        # A parameter is logged before the fit. The number found is the metric ``clusters``.
        k = "found" if self.k is None else self.k
        settings = {"method": self.name, "data": data, "k": k, **more}
        logged = dict(settings)
        for name, value in self.params.items():
            key = f"param.{name}" if name in settings else name
            logged[key] = value
        return logged

    def tags(self, kind: str, **more: Any) -> dict[str, Any]:
        """Return the MLflow tags for a run of this job, whose `kind` is such as ``run``."""
        graph = self.dataset.graph
        size = {"nodes": graph.n_nodes, "edges": graph.n_edges, "features": graph.n_features}
        return {
            "kind": kind,
            "method": self.short_name,
            "dataset": self.dataset.name,
            "dataset_fingerprint": graph.fingerprint,
            "dataset_source": self.dataset.source,
            "dataset_size": json.dumps(size),
            "integer_ids": self.dataset.has_integer_ids,
            "k_source": self.k_source,
            "score_version": self.score_version,
            "used_labels": self.used_labels,
            **more,
        }


def make_job(name: str, method: type[Clusterer], dataset: Dataset, k: int | str | None) -> Job:
    """Return a job with the method's default parameters.

    If `k` is ``"auto"`` or None, the job has no k until `resolve_k` fills it in.
    """
    defaults = {key: spec.parse(spec.default) for key, spec in method.method_params().items()}
    if isinstance(k, int):
        return Job(name, method, dataset, k=k, k_source="given", params=defaults)
    return Job(name, method, dataset, k=None, k_source=k or "method", params=defaults)
