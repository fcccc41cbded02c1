"""Forming a study's consensus from the clusters of its best fits."""

from collections.abc import Sequence

import numpy as np

from graphclust.core.graph import Labels
from graphclust.experiments.fit.runner import TrialRunner
from graphclust.experiments.results.consensus import Consensus
from graphclust.experiments.results.run import RunResult, confidence_in
from graphclust.experiments.setup.job import Job
from graphclust.selection import matched_numbers, refined_vote


def form_consensus(job: Job, best: RunResult, others: Sequence[Labels]) -> Consensus:
    """Let the clusters of `best` and of `others` vote. They are all of `job`'s one dataset."""
    graph = job.dataset.graph
    requested_k = None if best.estimator.finds_k else job.k
    memberships = refined_vote(graph, [best.labels, *others], requested_k)
    labels = np.asarray(memberships.argmax(axis=1), dtype=np.int64)
    # A node that no voter has placed in a cluster stays noise.
    labels[memberships.sum(axis=1) == 0] = -1
    confidence = confidence_in(labels, memberships, graph, best.cautions)
    numbers = matched_numbers(labels, best.labels, first_unused=best.clusters)
    # The label -1 indexes the appended entry, so noise stays noise.
    labels = np.append(numbers, -1)[labels]
    scores, _ = TrialRunner(job.dataset, job.score_version).score(labels, requested_k)
    return Consensus(job.dataset, labels, confidence, scores, voters=1 + len(others))
