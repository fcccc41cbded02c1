"""One row of a bench's table: a method's scores on one dataset, over the seeds."""

import statistics
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import ttest_ind

from graphclust.experiments.comparison.cells import EntryWork
from graphclust.experiments.comparison.config import METRICS
from graphclust.experiments.comparison.entries import Entry
from graphclust.experiments.results.cautions import cautions_for_job
from graphclust.experiments.results.run_json import run_json
from graphclust.experiments.results.spread import sample_deviation
from graphclust.experiments.setup.cluster_count import count_labelled
from graphclust.selection import no_structure_caution

# The conventional level, below which a p-value counts as significant.
SIGNIFICANCE_LEVEL = 0.05


@dataclass
class Row:
    """The results of one method, or one variant of it, on one dataset.

    If any seed failed, the row has an `error` and no scores.

    Attributes
    ----------
    work : EntryWork
        The row's settings, and its fit on each seed.
    run_id : str or None
        The id of the MLflow run that holds the row's scores or its error, if it has one.
    p_values : dict
        For each metric, the p-value of the difference from the bench's reference row.
    lacks_structure : bool
        Whether a test after the fits found that the graph has no more structure than chance.
    """

    work: EntryWork = field(repr=False)
    run_id: str | None = None
    p_values: dict[str, float] = field(default_factory=dict)
    lacks_structure: bool = False

    @property
    def entry(self) -> Entry:
        """The method, parameters and dataset of this row."""
        return self.work.entry

    @property
    def name(self) -> str:
        """The row's name in the table: the method's, with any values of a grid."""
        return self.entry.name

    @property
    def data(self) -> str:
        """The dataset's name."""
        return self.entry.job.dataset.name

    @property
    def error(self) -> str | None:
        """Why the row has no scores, or None if every seed finished."""
        if self.work.error:
            return self.work.error
        for cell in self.work.cells:
            if cell.error:
                return f"seed {cell.seed}: {cell.error}"
        return None

    @property
    def clusters(self) -> int:
        """The median number of clusters over the seeds, or 0 if the row failed."""
        counts = self.values("clusters")
        return int(statistics.median_low(counts)) if counts else 0

    @property
    def cautions(self) -> list[str]:
        """What there is to doubt about the scores, leaving out a method's own ``cautions_``."""
        if self.error:
            return []
        cautions = cautions_for_job(self.entry.job, self.clusters)
        if self.lacks_structure:
            return [no_structure_caution(), *cautions]
        return cautions

    @property
    def metrics(self) -> dict[str, float]:
        """The mean of each score over the seeds."""
        return {name: statistics.fmean(self.values(name)) for name in METRICS if self.values(name)}

    @property
    def metrics_std(self) -> dict[str, float | None]:
        """The sample standard deviation of each score over the seeds, or None for one seed."""
        return {name: sample_deviation(self.values(name)) for name in self.metrics}

    @property
    def costs(self) -> dict[str, float]:
        """The mean ``fit_seconds``, and the highest ``peak_mb`` and ``peak_gpu_mb`` of any seed.

        A stage that came from the memo is charged the time that it first took, so that a method
        does not look faster for running after another.
        """
        if self.error:
            return {}
        own_seconds = statistics.fmean(self.values("fit_seconds"))
        reused_seconds = statistics.fmean(self.values("reused_seconds"))
        costs = {"fit_seconds": own_seconds + reused_seconds}
        for name in ("peak_mb", "peak_gpu_mb"):
            peaks = self.values(name)
            if peaks:
                costs[name] = max(peaks)
        return costs

    def values(self, name: str) -> list[float]:
        """Return a score or a cost for each seed that has it, or nothing if the row failed."""
        if self.error:
            return []
        return [cell.values[name] for cell in self.work.cells if name in cell.values]

    def compare(self, reference: "Row") -> None:
        """Fill in `p_values` by Welch's two-sided t-test against `reference`.

        A metric is tested only if both rows have it for at least two seeds.
        """
        for name in self.metrics:
            own_values = self.values(name)
            reference_values = reference.values(name)
            if len(own_values) < 2 or len(reference_values) < 2:
                continue
            # SciPy warns of a deterministic method's lack of variance, and gives NaN if two such
            # methods have the same score.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                p_value = ttest_ind(own_values, reference_values, equal_var=False).pvalue
            self.p_values[name] = float(np.nan_to_num(p_value, nan=1.0))

    def to_dict(self) -> dict[str, Any]:
        """Return the keys of `RunResult.to_dict`, and those that only a bench has."""
        job = self.entry.job
        objective = self.entry.objective
        comparison = self.work.comparison
        cells = self.work.cells
        costs = self.costs
        shared_with_run = run_json(
            name=self.name,
            method=job.name,
            data=self.data,
            params=job.params,
            k=job.k,
            k_source=job.k_source,
            k_evidence=job.count,
            clusters=self.clusters,
            cautions=self.cautions,
            seeds=[cell.seed for cell in cells],
            metrics=self.metrics,
            metrics_std=self.metrics_std,
            labelled=count_labelled(job.dataset),
            score_version=job.score_version,
            used_labels=job.used_labels,
            fit_seconds=costs.get("fit_seconds"),
            reused_stages=sorted({stage for cell in cells for stage in cell.reused_stages}),
            run_id=self.run_id,
        )
        return {
            **shared_with_run,
            # A failed row has no costs, but has this key all the same.
            "peak_mb": None,
            **costs,
            "objective": None if objective is None else objective.name,
            "comparison": None if comparison is None else comparison.to_dict(),
            "published": self.entry.published,
            "p_values": self.p_values,
            "state": "failed" if self.error else "finished",
            "error": self.error,
        }
