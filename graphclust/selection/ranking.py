"""Ranking partitions by the label-free ``score``."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from graphclust.core.graph import Graph, Labels
from graphclust.metrics.label_free import Assessment, Scorer


@dataclass(frozen=True)
class Candidate:
    """A partition with its label-free score.

    Attributes
    ----------
    name : str
    assessment : graphclust.metrics.Assessment
    labels : ndarray of shape (n_nodes,)
    """

    name: str
    assessment: Assessment = field(repr=False)
    labels: Labels = field(repr=False)

    @classmethod
    def scored(cls, name: str, labels: ArrayLike, scorer: Scorer, k: int | None) -> Self:
        """Score `labels`. With `k`, a partition that has fewer clusters scores lower."""
        return cls(name, scorer.assess(labels, k), np.asarray(labels))

    @property
    def score(self) -> float:
        """The label-free score, from 0 to 1."""
        return self.assessment.score

    @property
    def merit(self) -> float:
        """The score before it is scaled to lie between 0 and 1."""
        return self.assessment.merit

    @property
    def terms(self) -> dict[str, float]:
        """What the score is made of, as `graphclust.metrics.Scorer.terms` gives it."""
        return self.assessment.terms

    @cached_property
    def clusters(self) -> int:
        """The number of clusters that are not empty."""
        return int(np.count_nonzero(np.bincount(self.labels[self.labels >= 0])))


def rank(
    graph: Graph, partitions: Mapping[str, ArrayLike], k: int | None = None
) -> list[Candidate]:
    """Score partitions of a graph without labels, and put the best first.

    Parameters
    ----------
    graph : Graph
    partitions : mapping
        From a name to one label for each node.
    k : int, optional
        The number of clusters that was asked for. A partition with fewer then scores lower.

    Examples
    --------
    >>> from graphclust import generate
    >>> data = generate()
    >>> tried = {"by number": data.ids % 4, "planted": data.labels}
    >>> [candidate.name for candidate in rank(data.graph, tried)]
    ['planted', 'by number']
    """
    scorer = Scorer(graph)
    return best_first(
        Candidate.scored(name, labels, scorer, k) for name, labels in partitions.items()
    )


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort candidates by falling score. Equal ones keep their order."""
    return sorted(candidates, key=lambda candidate: -candidate.merit)


def overlap(first: Labels, second: Labels, shape: tuple[int, int]) -> Labels:
    """Count the nodes that each cluster of `first` shares with each cluster of `second`."""
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)


def matched_numbers(labels: Labels, earlier: Labels, first_unused: int) -> Labels:
    """Return a number for each cluster in `labels`, so that most nodes keep their `earlier` one.

    Clusters are matched one to one with earlier ones, to maximise the nodes that they share. Those
    with no match are numbered from `first_unused`. A negative label is in no cluster.
    """
    in_both = (earlier >= 0) & (labels >= 0)
    earlier_numbers, earlier_indices = np.unique(earlier[in_both], return_inverse=True)
    n_clusters = int(labels.max()) + 1
    shared_nodes = overlap(labels[in_both], earlier_indices, (n_clusters, len(earlier_numbers)))

    rows, columns = linear_sum_assignment(shared_nodes, maximize=True)
    is_match = shared_nodes[rows, columns] > 0
    numbers = np.full(n_clusters, -1)
    numbers[rows[is_match]] = earlier_numbers[columns[is_match]]
    unmatched = numbers < 0
    numbers[unmatched] = first_unused + np.arange(np.count_nonzero(unmatched))
    return numbers
