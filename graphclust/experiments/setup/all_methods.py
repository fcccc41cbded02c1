"""The name ``all`` in a list of methods, which stands for every method that suits the graph."""

from collections.abc import Callable, Sequence

from graphclust import registry
from graphclust.errors import InputError
from graphclust.experiments.fit.console import Console
from graphclust.experiments.setup.job import Job

ALL = "all"


def usable_methods(console: Console) -> list[str]:
    """Return the names of the registered methods, and say which plugins are broken."""
    names = []
    for description in registry.methods():
        if "error" in description:
            console.notify(f"Left out: {description['name']}. {description['error']}")
        else:
            names.append(description["name"])
    return names


def suitable_jobs(
    jobs: Sequence[Job], check: Callable[[Job], Job | None], console: Console
) -> list[Job]:
    """Return the jobs that `check` does not refuse, or for each the job that it returns instead.

    Only a job from ``all`` is left out. Any other's refusal is raised, as is one if none is left.
    """
    suitable = []
    refusals = {}
    for job in jobs:
        try:
            suitable.append(check(job) or job)
        except InputError as error:
            if not job.is_from_all:
                raise
            refusals[job.name] = error
    if refusals:
        example = next(iter(refusals.values()))
        if not suitable:
            raise example
        console.notify(f"Left out: {', '.join(refusals)}. {example}")
    return suitable
