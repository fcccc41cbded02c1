"""Refusing, before it starts, a job that would not fit in memory."""

import math
from collections.abc import Sequence
from dataclasses import replace

from graphclust.errors import InputError
from graphclust.experiments.backend.resources import Machine
from graphclust.experiments.setup.job import Job, make_job
from graphclust.registry import get_method, methods
from graphclust.system.limits import GB

# These two allowances are judgements. Too high, they refuse jobs that would fit; too low, they let
# a job be killed midway. The benchmark suite's `estimates` compares them with measured peaks.
# The first is for the imported libraries and the scorer's samples, whatever the graph's size.
BASE_BYTES = 0.4 * GB
# The second is for the adjacency matrix, which holds each edge twice, and the scorer's edge list.
BYTES_PER_EDGE = 40

# The most methods that a refusal suggests, which keeps it to a line or two.
MAX_SUGGESTIONS = 4
# The k at which other methods are estimated, if the refused one finds k itself.
FALLBACK_K = 2


def bytes_needed(job: Job) -> float:
    """Estimate the peak memory of the fit and its graph, leaving out `BASE_BYTES`."""
    total = 0.0
    for part in job.parts():
        graph = part.dataset.graph
        fit_bytes = part.estimator(seed=0).peak_memory(graph)
        total += fit_bytes + graph.feature_bytes + BYTES_PER_EDGE * graph.n_edges
    return total


def check_memory(job: Job, machines: Sequence[Machine]) -> None:
    """Refuse a job that fits on none of `machines`, and suggest methods that would."""
    available = _largest_memory(job, machines)
    needed = BASE_BYTES + bytes_needed(job)
    if needed <= available:
        return

    suggestions = []
    for alternative in _alternatives(job):
        size = BASE_BYTES + bytes_needed(alternative)
        if size <= available:
            suggestions.append(f"{alternative.name} ({size / GB:.1f} GB)")
    if suggestions:
        remedy = f"These would fit, at their defaults: {', '.join(suggestions[:MAX_SUGGESTIONS])}."
    else:
        remedy = "No method would fit."
    raise InputError(
        f"{job.name} would need about {needed / GB:,.1f} GB of memory on {job.dataset.name}, and "
        f"{available / GB:,.1f} GB is available. {remedy}"
    )


def _largest_memory(job: Job, machines: Sequence[Machine]) -> float:
    """Return the bytes of the largest GPU if the job will run on one, or else the largest RAM."""
    if job.method.uses_gpu and job.device != "cpu":
        gpu_sizes = [one.gpu_bytes for one in machines if one.gpus and math.isfinite(one.gpu_bytes)]
        if gpu_sizes:
            return max(gpu_sizes)
    return max(machine.ram_bytes for machine in machines)


def _alternatives(job: Job) -> list[Job]:
    """Return a job at default parameters for each registered method that accepts the graph.

    The job's own method comes first. After it, methods that use edge weights are preferred, and
    then those that take a k.
    """
    alternatives = []
    for summary in methods():
        name = summary["name"]
        try:
            alternative = make_job(name, get_method(name), job.dataset, k=job.k or FALLBACK_K)
            alternative.estimator(seed=0).check(job.dataset.graph)
        except InputError:
            continue
        alternatives.append(replace(alternative, device=job.device))

    def preference(other: Job) -> tuple[bool, bool, bool]:
        return other.name == job.name, other.method.uses_weights, other.method.needs_k

    return sorted(alternatives, key=preference, reverse=True)
