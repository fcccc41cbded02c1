"""A method matched with a dataset and checked, before any work starts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graphclust.clusterer import JOB_PARAMS, Clusterer
from graphclust.data import Dataset, load
from graphclust.errors import InputError, unknown
from graphclust.experiments.config import Config
from graphclust.experiments.console import Console
from graphclust.metrics import SCORE_VERSION
from graphclust.params import Param
from graphclust.registry import get_method

MAX_NOTES = 5

_OPTION_FOR = dict(zip(JOB_PARAMS, ("-k", "--seed", "--device"), strict=True))


@dataclass(frozen=True)
class Job:
    """All that a fit needs but its seed. `params` has a value for every method parameter."""

    name: str
    method: type[Clusterer]
    dataset: Dataset
    k: int | None
    k_source: str
    params: dict[str, Any]
    device: str = "auto"

    @property
    def title(self) -> str:
        """What runs of this job are called in MLflow."""
        return f"{self.name.rpartition(':')[2]}-{self.dataset.name}"

    def with_params(self, params: Mapping[str, Any]) -> "Job":
        parsed = {name: self.spec(name).parse(value) for name, value in params.items()}
        return replace(self, params=self.params | parsed)

    def spec(self, name: str) -> Param:
        """The declaration of the method parameter `name`."""
        declared = self.method.method_params()
        if name in _OPTION_FOR:
            raise InputError(f"Set {name} with {_OPTION_FOR[name]}, not as a method parameter.")
        if name not in declared:
            raise unknown(f"{self.name} parameter", name, declared)
        return declared[name]

    def estimator(self, seed: int) -> Clusterer:
        return self.method(n_clusters=self.k, random_state=seed, device=self.device, **self.params)

    def as_config(self, seed: int, seeds: int) -> Config:
        """The config that replays this job from any folder."""
        file, colon, class_name = self.name.rpartition(":")
        method = f"{Path(file).expanduser().resolve()}:{class_name}" if colon else self.name
        origin, read = self.dataset.origin or {}, self.dataset.options
        return Config(
            method, **origin, read=read, k=self.k, params=self.params, seed=seed, seeds=seeds
        )

    def logged_params(self, **more: Any) -> dict[str, Any]:
        """MLflow parameters. A method's own is prefixed where it shares a name with one of ours."""
        ours = {"method": self.name, "data": self.dataset.name, "k": self.k, **more}
        return ours | {f"param.{n}" if n in ours else n: v for n, v in self.params.items()}

    def tags(self, kind: str, **more: Any) -> dict[str, Any]:
        return {
            "kind": kind,
            "dataset_fingerprint": self.dataset.graph.fingerprint,
            "k_source": self.k_source,
            "score_version": SCORE_VERSION,
            "used_labels": False,
            **more,
        }


def load_job(config: Config, console: Console) -> Job:
    """Load the method and the data, and check the parameters."""
    name, method = _resolve_method(config.method)
    if config.data is None and config.features is None:
        console.say("No data given, so using the generated demo graph.")
    dataset = load(config.data, config.features, config.labels, **config.read)
    if method.needs_features and dataset.graph.features is None:
        raise InputError(
            f"{name} needs node features, and {dataset.name} has none. Give them with --features."
        )
    defaults = {key: spec.parse(spec.default) for key, spec in method.method_params().items()}
    k_source = "method" if config.k is None else "given"
    return Job(name, method, dataset, config.k, k_source, defaults).with_params(config.params)


def plan_job(config: Config, console: Console, device: str = "auto") -> Job:
    """Load a job, settle its k, and refuse a fit that cannot work."""
    job = replace(load_job(config, console), device=device)
    dataset, finds_k, about_k = job.dataset, job.estimator(0).finds_k, ""
    if job.k is not None:
        about_k = f"; k = {job.k}" + (f", but {job.name} may find another" if finds_k else "")
    elif not finds_k:
        if dataset.n_classes is None:
            raise InputError(
                f"{job.name} needs the number of clusters, and {dataset.name} has no labels to "
                "count. Give it with -k."
            )
        job = replace(job, k=dataset.n_classes, k_source="labels")
        about_k = f"; k = {job.k} (from the labels)"
    job.estimator(0).check(dataset.graph)
    if device not in ("auto", "cpu"):
        from graphclust.nn import resolve_device

        resolve_device(device)
    console.say(f"{dataset}{about_k}")
    if dataset.notes:
        more = "; `graphclust inspect` shows more" if dataset.notes[MAX_NOTES:] else ""
        console.say(f"Note: {'; '.join(dataset.notes[:MAX_NOTES])}{more}.")
    return job


def _resolve_method(method: Any) -> tuple[str, type[Clusterer]]:
    if method is None:
        raise InputError("Name a method, or a config that does. `graphclust methods` lists them.")
    if isinstance(method, str):
        return method, get_method(method)
    if isinstance(method, type) and issubclass(method, Clusterer):
        return method.__name__, method
    raise InputError(f"A method is a name or a subclass of Clusterer, got {method!r}.")
