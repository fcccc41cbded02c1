"""What `run` returns."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.clusterer import Clusterer
from graphclust.core.graph import Graph, Labels, Matrix
from graphclust.data import Dataset
from graphclust.errors import InputError, counted
from graphclust.experiments.fit.carrying import Carried
from graphclust.experiments.fit.runner import FitReport
from graphclust.experiments.results.node_tables import embedding_table, probability_table
from graphclust.experiments.results.run_json import run_json
from graphclust.experiments.results.run_report import RunReport
from graphclust.experiments.results.spread import sample_deviation
from graphclust.experiments.results.stability import Stability
from graphclust.experiments.setup.cluster_count import count_labelled
from graphclust.experiments.setup.previous import Previous, count_changes
from graphclust.metrics import blank_nodes
from graphclust.model.model import Model, Reading, node_keys
from graphclust.model.prediction import CONFIDENCE_DECIMALS
from graphclust.placement import Placer
from graphclust.report.levels import numbers_by_column
from graphclust.selection import Count, no_structure_caution

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class RunResult:
    """One setting of one method, fitted once for each seed.

    Scores and times are means over the seeds. The clusters, and the tables that describe them, come
    from the seed with the highest label-free ``score``.

    Attributes
    ----------
    method : str
        The method's name.
    dataset : Dataset
        The data that was clustered.
    params : dict
        The value of every parameter of the method.
    k_source : str
        Where the number of clusters came from: ``given``, ``previous``, ``labels``, ``auto``, or
        ``method`` if the method found it.
    estimator : Clusterer
        The fitted estimator with the highest ``score``.
    fits : dict
        The last report of each fit, by seed. `to_frame` gives the same scores as a table.
    run_id : str or None
        The id of the MLflow run, if the run was tracked.
    score_version : int
        The version of the label-free ``score``. Values under two versions do not compare.
    used_labels : bool
        Whether the true labels had a part in choosing `params`.
    cautions : list of str
        What there is to doubt about the result, as sentences. It is empty if there is nothing.
    count : graphclust.selection.Count or None
        The evidence for k, if it was chosen from the graph.
    previous : Previous or None
        The earlier clusters that the run started from, if it was given any.
    carried : Carried or None
        What came of those and of the estimator's own clusters.
    stability : Stability or None
        How well the clusters and k recur on resampled data, if `run` was asked to measure that.
    name : str
        What the history of runs knows this one by.
    deeper_levels : tuple of ndarray
        For each level below the first, each node's number within its cluster of the level above.

    Examples
    --------
    >>> import graphclust
    >>> result = graphclust.run("kmeans", "demo", seeds=2, track=False, quiet=True)
    >>> result.labels.shape
    (600,)
    >>> result.to_frame()["seed"].tolist()
    [0, 1]
    """

    method: str
    dataset: Dataset
    params: dict[str, Any]
    k_source: str
    estimator: Clusterer = field(repr=False)
    fits: dict[int, FitReport] = field(repr=False)
    run_id: str | None
    score_version: int
    used_labels: bool
    cautions: list[str]
    count: Count | None = field(default=None, repr=False)
    previous: Previous | None = field(default=None, repr=False)
    carried: Carried | None = field(default=None, repr=False)
    stability: Stability | None = field(default=None, repr=False)
    name: str = ""
    deeper_levels: tuple[Labels, ...] = field(default=(), repr=False)

    @property
    def labels(self) -> Labels:
        """Each node's cluster, or -1 for noise, in the order of ``dataset.ids``.

        Clusters are numbered from the largest to the smallest, or as in the previous run. Of
        two-mode data, only the side that was asked for is here.
        """
        return self.all_labels[: self.dataset.n_wanted]

    @property
    def all_labels(self) -> Labels:
        """The same for every node of the graph, whichever side it is on."""
        return self.estimator.labels_ if self.carried is None else self.carried.labels

    @property
    def clusters(self) -> int:
        """The number of clusters in `labels`, which is below k if some stayed empty."""
        return len(pd.unique(self.all_labels[self.all_labels >= 0]))

    @property
    def fingerprint(self) -> str:
        """That of the graph, which is the same for the same edges and features."""
        return self.dataset.graph.fingerprint

    @cached_property
    def model(self) -> Model:
        """The model that places new nodes in these clusters. See `graphclust.predict`."""
        if self.carried is None:
            placer = self.estimator.placer()
        else:
            # A method's own rule knows only the clusters of its own fit.
            placer = Placer.fit(self.dataset.graph, self.all_labels, self.estimator.uses_weights)
        return Model(
            method=self.method,
            data=self.dataset.name,
            ids=node_keys(self.dataset),
            confidence=self.confidence,
            reading=Reading.of(self.dataset),
            placer=placer,
        )

    @property
    def probability_columns(self) -> Labels:
        """The cluster that each column of the estimator's ``probabilities_`` is for."""
        n_columns = self._fitted_attribute("probabilities").shape[1]
        if self.carried is None:
            return np.arange(n_columns)
        # The last columns may be for clusters that stayed empty, and so have no number yet.
        numbers = self.carried.numbers
        first_unused = max(numbers.max(initial=-1), self.all_labels.max()) + 1
        return np.append(numbers, first_unused + np.arange(n_columns - len(numbers)))

    @property
    def metrics(self) -> dict[str, float]:
        """The mean of each score over the seeds."""
        return {name: statistics.fmean(values) for name, values in self._scores_by_name().items()}

    @property
    def metrics_std(self) -> dict[str, float | None]:
        """The sample standard deviation of each score over the seeds, or None for one seed."""
        return {name: sample_deviation(values) for name, values in self._scores_by_name().items()}

    @property
    def fit_seconds(self) -> float:
        """The mean time of a fit, leaving out loading and scoring."""
        return statistics.fmean(fit.fit_seconds for fit in self.fits.values())

    @property
    def reused_stages(self) -> list[str]:
        """The stages that came from the memo, whose time is not part of `fit_seconds`."""
        return sorted({stage for fit in self.fits.values() for stage in fit.reused_stages})

    @property
    def explanation(self) -> list[str]:
        """Sentences in which a method such as ``auto`` says what it chose, and why."""
        return list(getattr(self.estimator, "explanation_", []))

    @property
    def alternatives(self) -> list[dict[str, Any]]:
        """The other groupings that a method such as ``auto`` found in the graph.

        Each has ``by``, the value of the method's parameter that asks for it, its number of
        ``clusters``, and its ``nmi`` with `labels`.
        """
        return [
            {"by": str(other["by"]), "clusters": int(other["clusters"]), "nmi": float(other["nmi"])}
            for other in getattr(self.estimator, "alternatives_", [])
        ]

    @property
    def labelled(self) -> int:
        """The number of nodes with a known class, which are all that ``nmi`` and the like cover."""
        return count_labelled(self.dataset)

    @property
    def change_counts(self) -> dict[str, int] | None:
        """How many nodes stayed, moved, are new and departed, or None without a previous run."""
        if self.previous is None:
            return None
        return count_changes(self._comparison_with_previous)

    def describe_alternatives(self) -> list[str]:
        """Return a sentence about each of `alternatives`, which says how to ask for it."""
        return [
            f"The graph also has a different grouping by {other['by']}, into "
            f"{counted(other['clusters'], 'cluster')} (NMI {other['nmi']:.2f} with this one). "
            f"Ask for it with -p by={other['by']} -k {other['clusters']}."
            for other in self.alternatives
        ]

    def describe_label_coverage(self) -> str | None:
        """Return words such as ``30 of 600 nodes`` if only some nodes have labels, or else None."""
        n_nodes = self.dataset.n_wanted
        if not 0 < self.labelled < n_nodes:
            return None
        return f"{self.labelled:,} of {n_nodes:,} nodes"

    def with_stability(self, stability: Stability) -> "RunResult":
        """Return a copy that has `stability`, and the cautions that follow from it."""
        return replace(self, stability=stability, cautions=self.cautions + stability.cautions())

    def assignments(self) -> pd.DataFrame:
        """Return each node's cluster, in the columns ``node`` and ``cluster``.

        If the method gives probabilities, the column ``confidence`` has that of the node's cluster.
        It is at most 1/k where nothing can be known: for a node with neither edges nor features,
        and for every node of a graph with no more structure than chance. Each deeper level
        adds a column, from ``cluster_2``.
        """
        levels = [self.all_labels, *self.deeper_levels]
        frame = self.dataset.node_frame().assign(**numbers_by_column(levels))
        if self.confidence is not None:
            frame["confidence"] = self.confidence[: len(frame)]
        return frame

    def changes(self) -> pd.DataFrame:
        """Return the nodes that have moved, arrived or departed since the previous run.

        The columns are ``node``, ``change``, ``previous`` and ``cluster``.
        """
        return self._comparison_with_previous.query("change != 'stayed'").reset_index(drop=True)

    def summary(self) -> pd.DataFrame:
        """Return each cluster's name, size, distinguishing attributes and central nodes.

        If stability was measured, the column ``stability`` has each cluster's figure.
        """
        return self.report.sheets()["summary"]

    def members(self) -> pd.DataFrame:
        """Return each node's name, cluster and typicality, and if it is a bridge or an outlier."""
        return self.report.members()

    def plot(self) -> "Figure":
        """Draw a map of the nodes, coloured by cluster."""
        return self.report.plot()

    def write_to[Target](self, target: Target, column: str = "cluster") -> Target:
        """Write each node's cluster onto an object, in place, and return that.

        Parameters
        ----------
        target : pandas.DataFrame, networkx.Graph, igraph.Graph, PyG Data or AnnData
            Its nodes are matched by id. One that was not clustered gets no value.
        column : str, default="cluster"
            The column or attribute to write. Deeper levels add ``_2``, ``_3`` and so on to it.
        """
        return self.report.write_to(target, column)

    def _repr_html_(self) -> str:
        return self.report.html()

    def sheets(self) -> dict[str, pd.DataFrame]:
        """Return the tables that follow the assignments in an Excel workbook, by sheet name."""
        sheets = self.report.sheets()
        if self.previous is not None:
            sheets["changes"] = self.changes()
        if self.stability is not None:
            sheets |= self.stability.sheets()
        if self.cautions:
            sheets["cautions"] = pd.DataFrame({"caution": self.cautions})
        return sheets

    def account(self) -> dict[str, Any]:
        """Return the contents of the HTML report, as data that JSON can hold."""
        return self.report.account()

    def embedding(self) -> pd.DataFrame:
        """Return the nodes' embedding, in the columns ``node``, ``dim_0``, ``dim_1`` and so on."""
        return embedding_table(self.dataset.node_frame(), self._fitted_attribute("embedding"))

    def probabilities(self) -> pd.DataFrame:
        """Return the soft assignments, in the columns ``node``, ``cluster_0`` and so on.

        Raises
        ------
        InputError
            If the method keeps them as a sparse matrix, and the full table would be too large.
        """
        probabilities = self._fitted_attribute("probabilities")
        return probability_table(self.dataset.node_frame(), probabilities, self.probability_columns)

    def edge_weights(self) -> pd.DataFrame:
        """Return the learned weights, in the columns ``source``, ``target`` and ``weight``.

        Each edge has a row for each of its two directions.
        """
        edges = self._fitted_attribute("edge_weights").tocoo()
        ids = self.dataset.ids
        return pd.DataFrame(
            {"source": ids[edges.row], "target": ids[edges.col], "weight": edges.data}
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the scores and the time of each fit, with a row for each seed."""
        return pd.DataFrame(
            {"seed": seed, **fit.scores, "fit_seconds": fit.fit_seconds}
            for seed, fit in self.fits.items()
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``graphclust run --json`` prints."""
        return run_json(
            name=self.name,
            method=self.method,
            data=self.dataset.name,
            params=self.params,
            k=self.estimator.n_clusters,
            k_source=self.k_source,
            k_evidence=self.count,
            clusters=self.clusters,
            explanation=self.explanation,
            cautions=self.cautions,
            alternatives=self.alternatives,
            stability=self.stability,
            changes=self.change_counts,
            seeds=self.fits.keys(),
            metrics=self.metrics,
            metrics_std=self.metrics_std,
            labelled=self.labelled,
            score_version=self.score_version,
            used_labels=self.used_labels,
            fit_seconds=self.fit_seconds,
            reused_stages=self.reused_stages,
            run_id=self.run_id,
        )

    @cached_property
    def report(self) -> RunReport:
        """What the report and the workbook say about the clusters."""
        return RunReport(self)

    @cached_property
    def confidence(self) -> NDArray[np.float64] | None:
        """The confidence in each node's cluster, or None if the method has no probabilities."""
        probabilities = getattr(self.estimator, "probabilities_", None)
        if probabilities is None:
            return None
        graph = self.dataset.graph
        # A cluster that only the previous run had has no column, and so no confidence.
        columns = pd.Index(self.probability_columns).get_indexer(self.all_labels)
        return confidence_in(columns, probabilities, graph, self.cautions)

    @cached_property
    def _comparison_with_previous(self) -> pd.DataFrame:
        """What happened to each node since the previous run, including those that stayed."""
        if self.previous is None:
            raise InputError("There was no previous run to compare with.")
        return self.previous.compare(self.dataset.ids[: self.dataset.n_wanted], self.labels)

    def _fitted_attribute(self, name: str) -> Any:
        """Return the estimator's attribute such as ``embedding_``, or refuse if it has none."""
        value = getattr(self.estimator, f"{name}_", None)
        if value is None:
            raise InputError(f"{self.method} gives no {name}.")
        return value

    def _scores_by_name(self) -> dict[str, list[float]]:
        """Return each score's values over the seeds."""
        fits = list(self.fits.values())
        return {name: [fit.scores[name] for fit in fits] for name in fits[0].scores}


def confidence_in(
    labels: Labels, probabilities: Matrix, graph: Graph, cautions: Sequence[str]
) -> NDArray[np.float64]:
    """Return each node's probability of its own cluster, lowered where nothing can be known."""
    if sp.issparse(probabilities):
        probabilities = sp.csr_array(probabilities)
    n_nodes, k = probabilities.shape
    own_probability = np.asarray(probabilities[np.arange(n_nodes), labels], dtype=np.float64)
    is_guess = blank_nodes(graph) | (no_structure_caution() in cautions)
    confidence = np.where(is_guess, np.minimum(own_probability, 1 / k), own_probability)
    return np.where(labels >= 0, confidence, 0).round(CONFIDENCE_DECIMALS)
