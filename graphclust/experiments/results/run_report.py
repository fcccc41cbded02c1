"""What a run's report and workbook say about its clusters."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphclust.errors import counted
from graphclust.report.clusters import as_sheets, describe_clusters
from graphclust.report.map_points import sample_points

if TYPE_CHECKING:
    from graphclust.experiments.results.run import RunResult

USED_LABELS_NOTE = "The setting was chosen with the true labels, which flatters its scores."


class RunReport:
    """The costly descriptions of a `RunResult`, each computed when it is first asked for."""

    def __init__(self, result: "RunResult") -> None:
        self._result = result

    def sheets(self) -> dict[str, pd.DataFrame]:
        """Return the tables that describe the clusters, by the name of their sheet."""
        return as_sheets(self.descriptions)

    def account(self) -> dict[str, Any]:
        """Return the contents of the HTML report, as data that JSON can hold."""
        result = self._result
        return {
            "title": f"{result.method} on {result.dataset.name}",
            "score_version": result.score_version,
            "run": self.section,
        }

    @cached_property
    def descriptions(self) -> dict[str, Any]:
        """What sets each cluster apart, which the report and the workbook share."""
        result = self._result
        stability = None
        if result.stability is not None:
            stability = result.stability.clusters.set_index("cluster")["stability"].to_dict()
        return describe_clusters(result.dataset, result.all_labels, result.confidence, stability)

    @cached_property
    def section(self) -> dict[str, Any]:
        """The part of an account that describes one run. A study's account has it too."""
        result = self._result
        best_seed = result.estimator.random_state
        if len(result.fits) > 1:
            seeds = counted(len(result.fits), "seed")
            about_seeds = f"Scores are means of {seeds}; the clusters are from seed {best_seed}."
        else:
            about_seeds = f"Seed {best_seed}."
        if result.used_labels:
            about_seeds += f" {USED_LABELS_NOTE}"
        embedding = getattr(result.estimator, "embedding_", None)
        return {
            "about": f"{result.dataset}. {about_seeds}",
            "metrics": result.metrics,
            "label_coverage": result.describe_label_coverage(),
            "params": result.params,
            "explanation": result.explanation,
            "cautions": result.cautions,
            "alternatives": result.describe_alternatives(),
            "stability_of_k": None if result.stability is None else result.stability.describe_k(),
            "count": None if result.count is None else result.count.to_dict(),
            "count_lines": None if result.count is None else result.count.lines(),
            "changes": result.change_counts,
            "sample": sample_points(result.dataset.graph, result.all_labels, embedding),
            **self.descriptions,
        }
