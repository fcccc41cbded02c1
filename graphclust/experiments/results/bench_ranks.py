"""Ranking a bench's rows over its datasets, and testing whether their ranks differ.

The tests are those of Demšar, "Statistical comparisons of classifiers over multiple data sets",
JMLR 2006, section 3.2.2.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import friedmanchisquare, rankdata, studentized_range

from graphclust.errors import InputError, counted
from graphclust.experiments.results.bench_row import SIGNIFICANCE_LEVEL, Row
from graphclust.experiments.results.spread import in_percent
from graphclust.metrics import higher_is_better

MIN_DATASETS = 2
# Friedman's test is not defined for fewer.
MIN_ROWS_TO_TEST = 3


@dataclass(frozen=True)
class Ranking:
    """The ranks of a bench's rows on each dataset, by one metric.

    Attributes
    ----------
    metric : str
    names : list of str
        The rows that have the metric on some dataset.
    datasets : list of str
        The datasets on which some row has it.
    ranks : ndarray of shape (len(names), len(datasets))
        The best is 1, and ties share the mean of their ranks.
    n_missing : int
        How many of those ranks are last because the row has no score there.
    """

    metric: str
    names: list[str]
    datasets: list[str]
    ranks: NDArray[np.float64]
    n_missing: int

    @property
    def mean_ranks(self) -> dict[str, float]:
        """Each row's mean rank over the datasets."""
        return dict(zip(self.names, self.ranks.mean(axis=1).tolist(), strict=True))

    @property
    def can_be_tested(self) -> bool:
        """Whether there are enough rows for the tests."""
        return len(self.names) >= MIN_ROWS_TO_TEST

    @cached_property
    def friedman_p(self) -> float:
        """The p-value of the hypothesis that all rows are equally good."""
        # SciPy's correction for ties divides by zero if every dataset is one tie.
        if np.ptp(self.ranks) == 0:
            return 1.0
        return float(friedmanchisquare(*self.ranks).pvalue)

    @cached_property
    def critical_difference(self) -> float:
        """The gap between two mean ranks at which Nemenyi's test tells them apart."""
        n_rows, n_datasets = self.ranks.shape
        quantile = studentized_range.ppf(1 - SIGNIFICANCE_LEVEL, n_rows, np.inf) / math.sqrt(2)
        return float(quantile * math.sqrt(n_rows * (n_rows + 1) / (6 * n_datasets)))

    @property
    def groups(self) -> list[list[str]]:
        """The largest sets of two or more rows that the tests cannot tell apart, best first."""
        mean_ranks = self.mean_ranks
        ordered = sorted(self.names, key=mean_ranks.__getitem__)
        # Pairs may be compared only once Friedman's test has found some difference.
        if self.friedman_p >= SIGNIFICANCE_LEVEL:
            return [ordered]
        groups: list[list[str]] = []
        for start, first in enumerate(ordered):
            limit = mean_ranks[first] + self.critical_difference
            group = [name for name in ordered[start:] if mean_ranks[name] < limit]
            is_inside_previous = bool(groups) and group[-1] in groups[-1]
            if len(group) > 1 and not is_inside_previous:
                groups.append(group)
        return groups

    @property
    def verdict(self) -> str:
        """What the tests found, in a few sentences."""
        p_value = f"p = {self.friedman_p:.2g}"
        if self.friedman_p >= SIGNIFICANCE_LEVEL:
            finding = f"No difference is significant (Friedman's test, {p_value})."
        elif len(self.groups) == 1 and len(self.groups[0]) == len(self.names):
            finding = (
                f"The ranks differ (Friedman's test, {p_value}), but no pair differs significantly "
                f"(Nemenyi's test at {SIGNIFICANCE_LEVEL})."
            )
        else:
            finding = (
                f"The ranks differ (Friedman's test, {p_value}). Two methods differ significantly "
                f"if no bar joins them (Nemenyi's test at {SIGNIFICANCE_LEVEL})."
            )
        sentences = [f"Mean rank by {self.metric} on {len(self.datasets)} datasets.", finding]
        if self.n_missing:
            sentences.append(f"{counted(self.n_missing, 'missing score')} ranked last.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        """Return the mean ranks and the tests' results, which are None if rows are too few."""
        tests = ("friedman_p", "critical_difference", "groups", "verdict")
        return {
            "mean_ranks": self.mean_ranks,
            "datasets": self.datasets,
            **{name: getattr(self, name) if self.can_be_tested else None for name in tests},
        }


def rank_rows(rows: Sequence[Row], metric: str) -> Ranking | None:
    """Rank the rows on each dataset, or return None unless several of each have the metric.

    A row with no score on a dataset ranks last there, since leaving it out would reward failure.
    """
    merits = {(row.name, row.data): merit(row, metric) for row in rows if metric in row.metrics}
    names = list(dict.fromkeys(name for name, _ in merits))
    datasets = list(dict.fromkeys(data for _, data in merits))
    if len(names) < 2 or len(datasets) < MIN_DATASETS:
        return None
    table = np.array([[merits.get((name, data), -np.inf) for data in datasets] for name in names])
    return Ranking(metric, names, datasets, rankdata(-table, axis=0), table.size - len(merits))


def check_enough_to_test(scored: Sequence[tuple[str, str]], metric: str) -> None:
    """Refuse a diagram of too few ranks. `scored` has the row and the dataset of each score."""
    n_rows = len({name for name, _ in scored})
    n_datasets = len({data for _, data in scored})
    if n_rows < MIN_ROWS_TO_TEST or n_datasets < MIN_DATASETS:
        raise InputError(
            f"A critical-difference diagram needs {metric} for at least {MIN_ROWS_TO_TEST} methods "
            f"and {MIN_DATASETS} datasets. This bench has it for {counted(n_rows, 'method')} and "
            f"{counted(n_datasets, 'dataset')}."
        )


def merit(row: Row, metric: str) -> float:
    """Return a row's score as the table prints it, with the sign that makes higher better.

    Scores that print alike are tied, so a reader can check every mark and rank from the table.
    """
    printed = float(in_percent(row.metrics[metric]))
    return printed if higher_is_better(metric) else -printed
