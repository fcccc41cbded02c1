"""A study's description: all that `resume` needs to know besides the trials.

It is saved as ``study.json``, so its keys are a stored format. Every value is spelled out, so that
a later release's defaults change nothing. It holds neither data nor credentials.
"""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphclust.core.ranges import Range
from graphclust.data import Dataset
from graphclust.experiments.backend.pool import Pool
from graphclust.experiments.search.space import range_to_json
from graphclust.experiments.search.spec import StudySpec
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.outputs import Outputs
from graphclust.experiments.setup.source_digest import own_code_digest
from graphclust.objectives import Objective
from graphclust.registry import is_method
from graphclust.tracking.credentials import without_credentials
from graphclust.tracking.settings import Settings

# How much of a SHA-256 digest is kept to notice changed data. Existing studies have this length.
CHECKSUM_CHARACTERS = 16


def describe_study(
    spec: StudySpec,
    *,
    pool: Pool,
    address: str | None,
    outputs: Outputs,
    tracking: Settings | None,
) -> dict[str, Any]:
    """Return the description of a study: what it searches, where it runs and what it writes."""
    first_dataset, *other_datasets = spec.jobs[0].datasets
    return {
        "key": spec.key,
        **_describe_dataset(first_dataset),
        "other_data": [_describe_dataset(dataset) for dataset in other_datasets],
        "jobs": [
            _describe_job(job, space, fixed)
            for job, space, fixed in zip(spec.jobs, spec.spaces, spec.fixed, strict=True)
        ],
        "objectives": [describe_objective(objective) for objective in spec.objectives],
        # An object of Optuna's cannot be saved.
        "sampler": spec.sampler if isinstance(spec.sampler, str) else None,
        "pruner": spec.pruner if isinstance(spec.pruner, str) else None,
        "first_settings": spec.first_settings,
        "chooses_epoch": spec.chooses_epoch,
        "is_of_all": spec.is_of_all,
        "used_labels": spec.used_labels,
        "score_version": spec.score_version,
        "budget": spec.budget.limits(),
        "seed": spec.seed,
        "refit_seeds": spec.refit_seeds,
        "folder": str(Path.cwd()),
        "address": address,
        "gpus": pool.gpus,
        "trial_timeout": pool.timeout,
        "outputs": {kind: str(path) for kind, path in outputs.paths.items()},
        "tracking": _describe_tracking(tracking),
    }


def _describe_job(job: Job, space: Mapping[str, Range], fixed: Sequence[str]) -> dict[str, Any]:
    """Describe one method's part in the study. Its ``method`` is None for a class in memory."""
    return {
        "name": job.name,
        "method": job.portable_name if is_method(job.name) else None,
        "k": job.k,
        "k_source": job.k_source,
        "params": job.params,
        "space": {name: range_to_json(search_range) for name, search_range in space.items()},
        "fixed": fixed,
        "other_ks": [{"k": other.k, "k_source": other.k_source} for other in job.on_other_data],
        "code": own_code_digest(job.method),
    }


def _describe_dataset(dataset: Dataset) -> dict[str, Any]:
    """Describe where a dataset is read from, if it has files, and what it holds."""
    return {
        "data": dataset.origin,
        "data_name": dataset.name,
        "read": dataset.options,
        "contents": checksums(dataset),
    }


def describe_objective(objective: Objective) -> dict[str, Any]:
    """Describe an objective. Its ``source`` is None for a function in memory."""
    code = None if objective.function is None else own_code_digest(objective.function)
    return {"name": objective.name, "source": objective.source, "code": code}


def _describe_tracking(settings: Settings | None) -> dict[str, str] | None:
    """Describe the MLflow store without its credentials."""
    if settings is None:
        return None
    return {"uri": without_credentials(settings.uri), "experiment": settings.experiment}


def checksums(dataset: Dataset) -> dict[str, str]:
    """Return a checksum of each part of the data, under the name that an error message gives it."""
    return {
        "edges or features": dataset.graph.fingerprint,
        "ids": _checksum(dataset.ids),
        "labels": _checksum(dataset.labels),
    }


def _checksum(values: Any) -> str:
    """Return a checksum of an array's values as text, or of None."""
    text = "\0".join(str(value) for value in np.ravel(values).tolist())
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:CHECKSUM_CHARACTERS]
