"""Choosing the objectives of a search, and checking that the data allows them."""

from dataclasses import replace
from typing import Any

from graphclust.errors import InputError
from graphclust.experiments.setup.config import as_list
from graphclust.experiments.setup.job import Job
from graphclust.objectives import Objective, get_objective


def choose_objectives(given: Any) -> tuple[Objective, ...]:
    """Return the one or more objectives that are `given`, or by default the label-free score."""
    objectives = tuple(get_objective(one) for one in as_list(given or "score"))
    names = [objective.name for objective in objectives]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Give one or more objectives with different names, not {given!r}.")
    return objectives


def judged_by(job: Job, objectives: tuple[Objective, ...]) -> Job:
    """Return `job` with these objectives, or refuse one that needs labels which the data lacks."""
    needing_labels = [objective.name for objective in objectives if objective.uses_labels]
    for dataset in job.datasets:
        if needing_labels and dataset.labels is None:
            raise InputError(
                f"The objective {needing_labels[0]} needs labels, and {dataset.name} has none. "
                "Use score."
            )
    return replace(job, objectives=objectives, used_labels=job.used_labels or bool(needing_labels))
