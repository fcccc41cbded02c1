"""`score`: rating a clustering that any tool has made."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graphclust.core.predictions import renumber_by_size
from graphclust.data import load
from graphclust.data.clusterings import read_clustering
from graphclust.errors import InputError, counted
from graphclust.experiments.fit.console import Console
from graphclust.experiments.fit.runner import TrialRunner
from graphclust.metrics import SCORE_VERSION
from graphclust.selection import has_structure, no_structure_caution


@dataclass(frozen=True)
class Rating:
    """The scores of a clustering.

    Attributes
    ----------
    data : str
        The dataset's name.
    clusters : int
        The number of clusters.
    noise : int
        The number of nodes that are in none.
    metrics : dict
        The same scores as a run has.
    score_version : int
    cautions : list of str
    """

    data: str
    clusters: int
    noise: int
    metrics: dict[str, float]
    score_version: int
    cautions: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Return the scores, in one row."""
        return pd.DataFrame([self.metrics])

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``graphclust score --json`` prints."""
        return dict(vars(self))


def score(
    clusters: Any,
    data: Any = None,
    *,
    features: Any = None,
    labels: Any = None,
    cluster_column: str | None = None,
    quiet: bool = False,
    **read: Any,
) -> Rating:
    """Rate a clustering from any tool, by the scores that a run gets.

    Parameters
    ----------
    clusters : path, pandas object, dict or array
        A table of ids and clusters, or one cluster for each node. Clusters are numbers or text. A
        node whose cluster is negative or empty, or that is not listed, is noise.
    data, features, labels, quiet, **read
        As for `run`.
    cluster_column : str, optional
        The column of `clusters` to rate, if it has several that may be meant.

    Returns
    -------
    Rating

    Examples
    --------
    >>> import graphclust
    >>> demo = graphclust.load("demo")
    >>> score(demo.labels, demo, quiet=True).metrics["nmi"]
    1.0
    """
    if data is None and features is None:
        raise InputError("Give the data that was clustered.")
    with Console(quiet).showing_progress():
        dataset = load(data, features, labels, **read)
    graph = dataset.graph
    given, n_unlisted = read_clustering(clusters, dataset, cluster_column)
    if dataset.sides is not None and (given[dataset.n_wanted :] < 0).any():
        raise InputError(
            "The scores of two-mode data need the clusters of both sides, as `run` writes them "
            "with --two-mode both."
        )
    numbered, _ = renumber_by_size(given, graph.n_nodes, "The clustering")
    k = int(numbered.max()) + 1
    metrics, assessment = TrialRunner(dataset).score(numbered, k=None)

    cautions = []
    assert assessment is not None
    if k > 1 and not has_structure(graph, assessment, k):
        cautions.append(no_structure_caution())
    if n_unlisted:
        cautions.append(f"No cluster is listed for {counted(n_unlisted, 'node')}, taken as noise.")
    noise = int(np.count_nonzero(numbered < 0))
    return Rating(dataset.name, k, noise, metrics, SCORE_VERSION, cautions)
