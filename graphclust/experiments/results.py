"""What `run` and `tune` return."""

import statistics
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from graphclust.clusterer import Clusterer
from graphclust.data import Dataset
from graphclust.errors import InputError
from graphclust.experiments.trial import Report
from graphclust.graph import Labels
from graphclust.metrics import SCORE_VERSION


@dataclass(frozen=True)
class RunResult:
    """One setting, fitted once for each seed.

    Attributes
    ----------
    estimator : Clusterer
        The fit with the highest label-free ``score``, which `labels` and `assignments` come from.
    run_id : str or None
        The MLflow run, if tracked.
    """

    method: str
    dataset: Dataset
    params: dict[str, Any]
    k_source: str
    estimator: Clusterer = field(repr=False)
    fits: dict[int, Report] = field(repr=False)
    run_id: str | None

    @property
    def labels(self) -> Labels:
        return self.estimator.labels_

    @property
    def clusters(self) -> int:
        """The number of clusters in `labels`, which is below k if some stayed empty."""
        return int(self.labels.max()) + 1

    @property
    def metrics(self) -> dict[str, float]:
        """The mean of each score over the seeds."""
        return {name: statistics.fmean(values) for name, values in self._scores().items()}

    @property
    def metrics_std(self) -> dict[str, float]:
        return {name: statistics.pstdev(values) for name, values in self._scores().items()}

    @property
    def fit_seconds(self) -> float:
        return statistics.fmean(fit.fit_seconds for fit in self.fits.values())

    @property
    def reused_stages(self) -> list[str]:
        """Stages that came from the memo, and so are missing from `fit_seconds`."""
        return sorted({stage for fit in self.fits.values() for stage in fit.reused_stages})

    def assignments(self) -> pd.DataFrame:
        """``node`` and ``cluster``; and ``confidence`` if the method gives probabilities."""
        frame = pd.DataFrame({"node": self.dataset.ids, "cluster": self.labels})
        if (chances := getattr(self.estimator, "probabilities_", None)) is not None:
            own = chances[np.arange(len(frame)), self.labels]
            frame["confidence"] = np.where(self.labels >= 0, own, 0).astype(np.float64).round(6)
        return frame

    def embedding(self) -> pd.DataFrame:
        """``node``, then ``dim_0``, ``dim_1``, ..."""
        return self._by_node("embedding", "dim_")

    def probabilities(self) -> pd.DataFrame:
        """``node``, then ``cluster_0``, ``cluster_1``, ..."""
        return self._by_node("probabilities", "cluster_")

    def edge_weights(self) -> pd.DataFrame:
        """``source``, ``target`` and the learned ``weight``, for each direction of each edge."""
        edges, ids = self._fitted("edge_weights").tocoo(), self.dataset.ids
        return pd.DataFrame(
            {"source": ids[edges.row], "target": ids[edges.col], "weight": edges.data}
        )

    def to_frame(self) -> pd.DataFrame:
        """The scores and time, with a row for each seed."""
        fits = self.fits.items()
        return pd.DataFrame({"seed": s, **f.scores, "fit_seconds": f.fit_seconds} for s, f in fits)

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return {
            "method": self.method,
            "data": self.dataset.name,
            "params": self.params,
            "k": self.estimator.n_clusters,
            "k_source": self.k_source,
            "clusters": self.clusters,
            "seeds": list(self.fits),
            "metrics": self.metrics,
            "metrics_std": self.metrics_std,
            "score_version": SCORE_VERSION,
            "fit_seconds": self.fit_seconds,
            "reused_stages": self.reused_stages,
            "run_id": self.run_id,
        }

    def _fitted(self, name: str) -> Any:
        if (value := getattr(self.estimator, f"{name}_", None)) is None:
            raise InputError(f"{self.method} gives no {name}.")
        return value

    def _by_node(self, name: str, prefix: str) -> pd.DataFrame:
        values = pd.DataFrame(self._fitted(name)).add_prefix(prefix)
        return pd.concat([pd.Series(self.dataset.ids, name="node"), values], axis=1)

    def _scores(self) -> dict[str, list[float]]:
        fits = list(self.fits.values())
        return {name: [fit.scores[name] for fit in fits] for name in fits[0].scores}


@dataclass(frozen=True)
class TuneResult:
    """A finished study.

    Attributes
    ----------
    best : RunResult
        The winning setting, refitted on seeds that no trial used.
    command : str or None
        The ``graphclust run`` command that repeats `best`; None for data or a class that exists
        only in memory.
    run_id : str or None
        The parent MLflow run, if tracked.
    """

    name: str
    objective: str
    used_labels: bool
    best: RunResult
    best_trial: int
    command: str | None
    table: pd.DataFrame = field(repr=False)
    run_id: str | None

    @property
    def trials(self) -> int:
        """The number of trials that finished or were pruned."""
        return self._count("finished") + self._count("pruned")

    @property
    def failed(self) -> int:
        return self._count("failed")

    def to_frame(self) -> pd.DataFrame:
        """The state, seed, searched parameters and last scores of each trial."""
        return self.table.copy()

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return {
            "name": self.name,
            "objective": self.objective,
            "used_labels": self.used_labels,
            "trials": self.trials,
            "pruned": self._count("pruned"),
            "failed": self.failed,
            "stopped": self._count("stopped"),
            "best": self.best.to_dict(),
            "best_trial": self.best_trial,
            "command": self.command,
            "run_id": self.run_id,
        }

    def _count(self, state: str) -> int:
        return int((self.table["state"] == state).sum())
