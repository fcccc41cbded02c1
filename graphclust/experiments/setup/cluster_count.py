"""Deciding a job's number of clusters, k, when the user gave none."""

import time
from dataclasses import replace

from graphclust.core.graph import Graph
from graphclust.data import Dataset
from graphclust.experiments.setup.config import AUTO
from graphclust.experiments.setup.job import Job
from graphclust.memo import memo
from graphclust.selection import Count, choose_k

# Labels set k only if they cover this share of the nodes, since fewer may well miss whole classes.
# It is a judgement.
MIN_LABELLED_SHARE = 0.25
# k is chosen on one seed, whatever those of the fits, so that all of them share it.
COUNTING_SEED = 0


def resolve_k(job: Job, previous_k: int | None = None) -> Job:
    """Return the job with its k filled in, and refuse it if the method cannot fit the graph.

    A k that was given is kept, and a method that finds k itself gets none. Otherwise k is the first
    of these that exists: `previous_k`, the number of classes in labels that cover enough of the
    nodes, or a number chosen from the graph. ``k="auto"`` goes straight to the last.
    """
    # Choosing k can be slow, so the checks that do not need it come first.
    job.check_features()
    if job.device not in ("auto", "cpu"):
        # This imports torch, which most jobs do not need.
        from graphclust.nn import resolve_device

        resolve_device(job.device)

    job = _with_k(job, previous_k)
    job.estimator(seed=0).check(job.dataset.graph)
    return job


def count_clusters(job: Job) -> Count:
    """Choose k from the job's graph: in the method's own way if it has one, or else as usual.

    The choice is memoised, so methods that choose in the usual way share one.
    """
    graph = job.dataset.graph
    # A method must not be asked to choose from data that it refuses. Its check needs some k.
    estimator = replace(job, k=min(2, graph.n_nodes)).estimator(COUNTING_SEED)
    estimator.check(graph)
    own_count = _count_by_method(job)
    if own_count is not None:
        return own_count
    return memo.get(_count, graph, COUNTING_SEED)[0]


def count_labelled(dataset: Dataset) -> int:
    """Return the number of nodes whose true class is known."""
    if dataset.labels is None:
        return 0
    return int((dataset.labels >= 0).sum())


def _with_k(job: Job, previous_k: int | None) -> Job:
    """Return the job with `k` and `k_source` set by the rules of `resolve_k`."""
    if job.k is None and job.estimator(seed=0).finds_k:
        return replace(job, k_source="method")
    is_unspecified = job.k_source == "method"
    if is_unspecified and previous_k:
        return replace(job, k=previous_k, k_source="previous")
    has_enough_labels = count_labelled(job.dataset) >= MIN_LABELLED_SHARE * job.dataset.n_wanted
    if is_unspecified and has_enough_labels:
        return replace(job, k=job.dataset.n_classes, k_source="labels")
    if job.k is None:
        count = count_clusters(job)
        return replace(job, k=count.k, k_source=AUTO, count=count)
    return job


def _count_by_method(job: Job) -> Count | None:
    """Return what the method's own ``choose_k`` gives, memoised by its class and parameters."""
    graph = job.dataset.graph
    # A parameter's value need not be hashable, but its text is.
    key = memo.key(job.method, graph, COUNTING_SEED, {"params": repr(job.params)})
    kept = memo.find(key)
    if kept is not None:
        count: Count | None = kept.result
        return count
    started = time.perf_counter()
    count = replace(job, k=None).estimator(COUNTING_SEED).choose_k(graph)
    memo.keep(key, count, time.perf_counter() - started)
    return count


def _count(graph: Graph, _seed: int) -> Count:
    """Call `choose_k` with the signature that the memo expects of a stage."""
    return choose_k(graph)
