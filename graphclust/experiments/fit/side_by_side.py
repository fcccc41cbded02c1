"""Fitting one setting to several datasets at once, as though they were one fit."""

import statistics
from collections.abc import Iterator, Sequence

import numpy as np

from graphclust.experiments.fit.runner import FitReport


def side_by_side(fits: Sequence[Iterator[FitReport]]) -> Iterator[FitReport]:
    """Advance the fits in turn, and yield their mean scores each time that all have moved on.

    Because they keep pace, a study can prune them and choose their epoch as it does for one fit.
    """
    latest = [next(fit) for fit in fits]
    while True:
        combined = _combine(latest)
        yield combined
        if combined.final:
            return
        latest = [
            next(fit) if report.fraction == combined.fraction else report
            for fit, report in zip(fits, latest, strict=True)
        ]


def _combine(reports: Sequence[FitReport]) -> FitReport:
    """Return the mean of the scores that all the reports have, and their clusters end to end."""
    labels = [report.labels for report in reports if report.labels is not None]
    epochs = {report.epoch for report in reports}
    return FitReport(
        step=sum(report.step for report in reports),
        fraction=min(report.fraction for report in reports),
        losses={},
        scores=_means([report.scores for report in reports]),
        fit_seconds=sum(report.fit_seconds for report in reports),
        reused_stages=sorted({stage for report in reports for stage in report.reused_stages}),
        epoch=epochs.pop() if len(epochs) == 1 else None,
        labels=np.concatenate(labels) if len(labels) == len(reports) else None,
        sample_scores=_means([report.sample_scores for report in reports]),
    )


def _means(scores: Sequence[dict[str, float]]) -> dict[str, float]:
    names = [name for name in scores[0] if all(name in one for one in scores)]
    return {name: statistics.fmean(one[name] for one in scores) for name in names}
