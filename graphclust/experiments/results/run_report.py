"""What a run's report and workbook say about its clusters."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphclust.core.graph import Labels
from graphclust.errors import counted
from graphclust.experiments.results.account import today
from graphclust.experiments.results.write_back import write_back
from graphclust.report import notebook
from graphclust.report.clusters import as_sheets
from graphclust.report.descriptions import ClusterDescriber
from graphclust.report.levels import numbers_by_column
from graphclust.report.map_points import sample_points
from graphclust.report.members import listed_members, members_table
from graphclust.report.node_roles import NodeRoles, find_roles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from graphclust.experiments.results.run import RunResult

USED_LABELS_NOTE = "The setting was chosen with the true labels, which flatters its scores."


class RunReport:
    """The costly descriptions of a `RunResult`, each computed when it is first asked for."""

    def __init__(self, result: "RunResult") -> None:
        self._result = result

    def sheets(self) -> dict[str, pd.DataFrame]:
        """Return the tables that describe the clusters, by the name of their sheet."""
        # Excel would round a long number, so the ids are text, as on the first sheet.
        return as_sheets(self.descriptions) | {"members": self.members().astype({"node": str})}

    def members(self) -> pd.DataFrame:
        """Return a row for each node, with its name, its cluster at each level and its role.

        The role is in the columns ``typicality``, ``bridge``, ``bridges_to`` and ``outlier``.
        """
        return members_table(self._result.dataset, self._levels, self._roles, self.descriptions)

    def account(self) -> dict[str, Any]:
        """Return the contents of the HTML report, as data that JSON can hold."""
        return self.overview() | {"run": self.section}

    def overview(self) -> dict[str, Any]:
        """Return `account` without the map and the list of nodes, which is quicker to make."""
        return {
            "title": f"Clusters in {self._result.dataset.name}",
            "date": today(),
            "score_version": self._result.score_version,
            "run": self._summary,
        }

    def html(self) -> str:
        """Return what a notebook shows: the findings, and a table of the clusters."""
        return notebook.as_html(self.overview())

    def plot(self) -> "Figure":
        """Draw the map of the nodes, with the clusters' names in its legend."""
        return notebook.plot(self.account())

    def write_to[Target](self, target: Target, column: str = "cluster") -> Target:
        """Write the clusters of every level onto `target`, as `RunResult.write_to` describes."""
        dataset = self._result.dataset
        levels = [level[: dataset.n_wanted] for level in self._levels]
        return write_back(target, dataset, pd.DataFrame(numbers_by_column(levels, column)))

    @cached_property
    def descriptions(self) -> dict[str, Any]:
        """What sets each cluster apart, which the report and the workbook share."""
        result = self._result
        stability = None
        if result.stability is not None:
            stability = result.stability.clusters.set_index("cluster")["stability"].to_dict()
        return ClusterDescriber(
            result.dataset, self._levels, self._roles, result.confidence, stability
        ).describe()

    @cached_property
    def section(self) -> dict[str, Any]:
        """The part of an account that describes one run. A study's account has it too."""
        result = self._result
        dataset = result.dataset
        embedding = getattr(result.estimator, "embedding_", None)
        sample = sample_points(dataset.graph, result.all_labels, embedding, dataset.n_wanted)
        described = [cluster["cluster"] for cluster in self.descriptions["clusters"]]
        return {
            **self._summary,
            "sample": sample.to_dict(result.all_labels),
            "members": listed_members(dataset, self._levels, self._roles, sample, described),
        }

    @cached_property
    def _summary(self) -> dict[str, Any]:
        """All of `section` that is not about single nodes."""
        result = self._result
        best_seed = result.estimator.random_state
        if len(result.fits) > 1:
            seeds = counted(len(result.fits), "seed")
            about_seeds = f"Scores are means of {seeds}; the clusters are from seed {best_seed}."
        else:
            about_seeds = f"Seed {best_seed}."
        if result.used_labels:
            about_seeds += f" {USED_LABELS_NOTE}"
        return {
            "method": result.method,
            "files": [file.name for file in result.dataset.files],
            "k_source": result.k_source,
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
            **self.descriptions,
        }

    @cached_property
    def _levels(self) -> list[Labels]:
        return [self._result.all_labels, *self._result.deeper_levels]

    @cached_property
    def _roles(self) -> NodeRoles:
        dataset = self._result.dataset
        return find_roles(dataset.graph, self._result.all_labels, dataset.n_wanted)
