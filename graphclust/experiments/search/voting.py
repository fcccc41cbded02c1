"""Forming a study's consensus from the clusters of its best fits."""

from collections.abc import Sequence

import numpy as np

from graphclust.core.graph import Labels
from graphclust.experiments.fit.runner import TrialRunner
from graphclust.experiments.results.consensus import Consensus
from graphclust.experiments.results.run import RunResult, confidence_in
from graphclust.experiments.setup.job import Job
from graphclust.metrics import label_scores
from graphclust.selection import anchored_vote, matched_numbers, refined_vote


class Vote:
    """The refined vote of some `partitions` of `job`'s one dataset.

    If there are `anchors`, which are fits of `job`'s own method, it is their `anchored_vote`.
    """

    def __init__(
        self, job: Job, partitions: Sequence[Labels], anchors: Sequence[Labels] = ()
    ) -> None:
        self._job = job
        self._k = None if job.estimator(seed=0).finds_k else job.k
        self._n_voters = len(partitions) + len(anchors)
        if anchors:
            self._shares = anchored_vote(job.dataset.graph, anchors, partitions)
        else:
            self._shares = refined_vote(job.dataset.graph, partitions, self._k)
        self._labels = np.asarray(self._shares.argmax(axis=1), dtype=np.int64)
        # A node that the voters have placed in no cluster stays noise.
        self._labels[self._shares.sum(axis=1) == 0] = -1

    def agreement(self, result: RunResult) -> list[float]:
        """Return the NMI between the vote and the clusters of each of a result's seeds."""
        # Noise is taken as one more cluster, since a negative class would be left out.
        reference = self._labels + 1
        seeds = [fit.labels for fit in result.fits.values() if fit.labels is not None]
        return [label_scores(reference, labels)["nmi"] for labels in seeds]

    def as_consensus(self, best: RunResult) -> Consensus:
        """Return the vote with its scores, and with cluster numbers that match those of `best`."""
        dataset = self._job.dataset
        confidence = confidence_in(self._labels, self._shares, dataset.graph, best.cautions)
        numbers = matched_numbers(self._labels, best.all_labels, first_unused=best.clusters)
        # The label -1 indexes the appended entry, so noise stays noise.
        labels = np.append(numbers, -1)[self._labels]
        scores, _ = TrialRunner(dataset, self._job.score_version).score(labels, self._k)
        wanted = slice(dataset.n_wanted)
        return Consensus(dataset, labels[wanted], confidence[wanted], scores, self._n_voters)
