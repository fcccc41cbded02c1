"""Rebuilding a study from its saved `description`, and noticing what has changed since."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphclust.data import Dataset, load
from graphclust.data.naming import file_stem
from graphclust.errors import InputError, counted
from graphclust.experiments.fit.runner import SCORERS
from graphclust.experiments.search.algorithms import choose_pruner, choose_sampler
from graphclust.experiments.search.description import checksums, describe_objective
from graphclust.experiments.search.objective import choose_objectives, judged_by
from graphclust.experiments.search.space import parse_space
from graphclust.experiments.search.spec import Budget, StudySpec
from graphclust.experiments.setup.all_methods import ALL
from graphclust.experiments.setup.cluster_count import resolve_k
from graphclust.experiments.setup.config import AUTO, Config, as_list
from graphclust.experiments.setup.job import Job, make_job
from graphclust.experiments.setup.loading import split_by_dataset
from graphclust.experiments.setup.methods import resolve_method
from graphclust.experiments.setup.source_digest import own_code_digest
from graphclust.metrics import SCORE_VERSION
from graphclust.objectives import Objective
from graphclust.registry import short_name
from graphclust.system.storage import state_folder
from graphclust.tracking.settings import Settings, find_saved_settings, find_settings, sqlite_uri


def relocate_paths(description: dict[str, Any]) -> dict[str, Any]:
    """Update the paths inside the working folder, in case that has been moved or copied."""
    # A study that is stored elsewhere can be resumed from any folder, so nothing need have moved.
    if state_folder().parent != Path.cwd():
        return description
    old_folder = Path(description["folder"])
    # A store's URI escapes some of the characters in its path.
    moves = {
        f"{old_folder}{os.sep}": f"{Path.cwd()}{os.sep}",
        f"{sqlite_uri(old_folder)}/": f"{sqlite_uri(Path.cwd())}/",
    }

    def relocate(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: relocate(item) for key, item in value.items()}
        if isinstance(value, list):
            return [relocate(item) for item in value]
        for old, new in moves.items():
            if isinstance(value, str) and value.startswith(old):
                return value.replace(old, new, 1)
        return value

    relocated: dict[str, Any] = relocate(description)
    return relocated


def restore_study_spec(description: Mapping[str, Any], given: Config) -> StudySpec:
    """Load the data and the methods of a saved study, and refuse any that have changed.

    `given` has what the user has given again, as they must for each part of the study that existed
    only in memory: its method, data, objective, sampler or pruner.
    """
    score_version = description["score_version"]
    if score_version not in SCORERS:
        raise InputError(
            f"The study {description['name']!r} was scored by version {score_version} of score, "
            f"which this graphclust does not have: its own is version {SCORE_VERSION}. "
            "Upgrade graphclust, or start a new study."
        )
    objectives = _restore_objectives(description, given.objective)
    sampler = choose_sampler(
        _saved_or_given(description, "sampler", given.sampler), len(objectives)
    )
    pruner = choose_pruner(_saved_or_given(description, "pruner", given.pruner), len(objectives))
    datasets = _restore_datasets(description, given)
    methods = _restore_methods(description, given.method)
    saved_jobs = description["jobs"]
    jobs = []
    for saved_job, method in zip(saved_jobs, methods, strict=True):
        job = _restore_job(saved_job, method, datasets, score_version)
        jobs.append(judged_by(replace(job, used_labels=description["used_labels"]), objectives))
    return StudySpec(
        jobs=jobs,
        spaces=[
            parse_space(job, saved["space"]) for job, saved in zip(jobs, saved_jobs, strict=True)
        ],
        fixed=[saved_job["fixed"] for saved_job in saved_jobs],
        budget=Budget(**description["budget"]),
        seed=description["seed"],
        sampler=sampler,
        pruner=pruner,
        first_settings=description["first_settings"],
        chooses_epoch=description["chooses_epoch"],
        is_of_all=description.get("is_of_all", False),
        refit_seeds=description["refit_seeds"],
        key=description["key"],
    )


def changed_code(description: Mapping[str, Any], spec: StudySpec) -> list[str]:
    """Return the names of the methods and objectives whose own code is not what the study had."""
    saved = [*description["jobs"], *description["objectives"]]
    current = [own_code_digest(job.method) for job in spec.jobs]
    current += [describe_objective(objective)["code"] for objective in spec.objectives]
    return [
        short_name(before["name"])
        for before, code in zip(saved, current, strict=True)
        if None not in (before["code"], code) and before["code"] != code
    ]


def restore_tracking(description: Mapping[str, Any], tracking_uri: str | None) -> Settings | None:
    """Return the settings of the study's own MLflow store, or of `tracking_uri` if that is given.

    The result is None if the study was not tracked and no store is given.
    """
    saved = description["tracking"]
    if saved is None:
        return find_settings(tracking_uri) if tracking_uri else None
    settings = find_settings(tracking_uri) if tracking_uri else find_saved_settings(saved["uri"])
    return replace(settings, experiment=saved["experiment"])


def _restore_datasets(description: Mapping[str, Any], given: Config) -> list[Dataset]:
    """Load each of the study's datasets."""
    name = description["name"]
    saved = [description, *description["other_data"]]
    has_data = given.data is not None or given.features is not None
    sources = split_by_dataset(given) if has_data else [None] * len(saved)
    if len(sources) != len(saved):
        raise InputError(f"The study {name!r} is of {counted(len(saved), 'dataset')}.")
    return [_restore_dataset(name, *pair) for pair in zip(saved, sources, strict=True)]


def _restore_dataset(name: str, description: Mapping[str, Any], given: Config | None) -> Dataset:
    """Load the given data, or else the study's own files, and check that nothing has changed."""
    if given is not None:
        dataset = load(given.data, given.features, given.labels, **given.read)
    elif description["data"] is not None:
        dataset = load(**description["data"], **description["read"])
    else:
        raise InputError(f"The data of {name!r} was in memory. Give it: resume(name, data=...).")
    changed = [
        part
        for part, checksum in checksums(dataset).items()
        if checksum != description["contents"][part]
    ]
    if changed:
        raise InputError(
            f"The data of {name!r} has changed since the study began (its {' and '.join(changed)})."
            " Put it back, or start a new study. If an upgrade has changed how the files are read, "
            "give `tune --resume` the options that read them as before."
        )
    if dataset.origin is not None:
        # The trials' runs are found again by names that hold this one, and a folder may have been
        # renamed. Studies that did not save it named their data after its file.
        dataset = copy(dataset)
        dataset.name = description.get("data_name", file_stem(dataset.source))
    return dataset


def _restore_methods(description: Mapping[str, Any], given: Any) -> list[Any]:
    """Return the `given` methods, or else the saved ones, and check that they are the study's."""
    saved_names = [short_name(saved_job["name"]) for saved_job in description["jobs"]]
    listed = ", ".join(saved_names)
    methods = as_list(given) if given else [job["method"] for job in description["jobs"]]
    if ALL in methods and description.get("is_of_all"):
        # The study keeps the methods that suited its graph when it began.
        by_name = {resolve_method(one)[0]: one for one in methods if one != ALL}
        methods = [by_name.get(job["name"], job["method"]) for job in description["jobs"]]
    if None in methods:
        raise InputError(f"{listed} was in memory. Give it: resume(name, method=...).")
    resolved = [resolve_method(method) for method in methods if method != ALL]
    if ALL in methods or [short_name(name) for name, _ in resolved] != saved_names:
        raise InputError(
            f"The study {description['name']!r} is of {listed}, and cannot change methods."
        )
    return [method_class for _, method_class in resolved]


def _restore_objectives(description: Mapping[str, Any], given: Any) -> tuple[Objective, ...]:
    """Return the study's objectives, taking from `given` any that existed only in memory."""
    saved = description["objectives"]
    names = [objective["name"] for objective in saved]
    sources = [objective["source"] for objective in saved]
    if None not in sources:
        return choose_objectives(sources)
    if given is None:
        raise InputError(
            f"The objective of {description['name']!r} was in memory. Give it: "
            "resume(name, objective=...)."
        )
    objectives = choose_objectives(given)
    if [objective.name for objective in objectives] != names:
        raise InputError(
            f"The study {description['name']!r} is judged by {', '.join(names)}, and cannot "
            "change objectives."
        )
    return objectives


def _saved_or_given(description: Mapping[str, Any], kind: str, given: Any) -> Any:
    """Return the name of the study's sampler or pruner, or if it has none, the `given` one."""
    if description[kind] is None and given is None:
        raise InputError(
            f"The {kind} of {description['name']!r} was in memory. Give it: "
            f"resume(name, {kind}=...)."
        )
    return description[kind] or given


def _restore_job(
    saved_job: Mapping[str, Any], method_class: Any, datasets: list[Dataset], score_version: int
) -> Job:
    """Rebuild a method's job on all of the datasets."""
    parts = [saved_job, *({**saved_job, **saved_k} for saved_k in saved_job["other_ks"])]
    first, *others = [
        _restore_part(part, method_class, dataset, score_version)
        for part, dataset in zip(parts, datasets, strict=True)
    ]
    return replace(first, on_other_data=tuple(others))


def _restore_part(
    saved_job: Mapping[str, Any], method_class: Any, dataset: Dataset, score_version: int
) -> Job:
    """Rebuild a job with the k, the parameters and the score that the study began with."""
    k = saved_job["k"]
    # A k that was chosen from the graph is chosen again, to recover the evidence for the report.
    # That evidence rests on the current score, so a study under an earlier one goes without it.
    if saved_job["k_source"] == AUTO and score_version == SCORE_VERSION:
        k = AUTO
    job = make_job(saved_job["name"], method_class, dataset, k)
    job = replace(job, score_version=score_version)
    job = resolve_k(job.with_params(saved_job["params"]))
    # If another k came out this time, its evidence is not about the study's k.
    evidence = job.count if job.k == saved_job["k"] else None
    return replace(job, k=saved_job["k"], k_source=saved_job["k_source"], count=evidence)
