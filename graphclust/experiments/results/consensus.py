"""The clusters that a study's best trials agree on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.data import Dataset


@dataclass(frozen=True)
class Consensus:
    """The refined vote of a study's best fits. No single setting of the method gives it.

    Attributes
    ----------
    dataset : Dataset
    labels : ndarray of shape (n_nodes,)
        Each node's cluster, numbered to match the clusters of the study's ``best``.
    confidence : ndarray of shape (n_nodes,)
        How far the voters and the refinements agree on each node's cluster, from 0 to 1.
    metrics : dict
        The scores of `labels`.
    voters : int
        The number of fits that took part.
    """

    dataset: Dataset
    labels: Labels = field(repr=False)
    confidence: NDArray[np.float64] = field(repr=False)
    metrics: dict[str, float]
    voters: int

    @property
    def clusters(self) -> int:
        """The number of clusters."""
        return len(np.unique(self.labels[self.labels >= 0]))

    def assignments(self) -> pd.DataFrame:
        """Return the columns ``node``, ``cluster`` and ``confidence``."""
        return self.dataset.node_frame().assign(cluster=self.labels, confidence=self.confidence)

    def to_dict(self) -> dict[str, Any]:
        """Return the ``consensus`` of ``tune --json``."""
        return {
            "metrics": self.metrics,
            "clusters": self.clusters,
            "voters": self.voters,
            "mean_confidence": float(self.confidence.mean()),
        }
