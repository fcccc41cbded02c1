"""What `predict` returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from graphclust.core.graph import Labels
from graphclust.data import Dataset

# Probabilities are float32, which holds about this many decimal digits.
CONFIDENCE_DECIMALS = 6


@dataclass(frozen=True)
class Prediction:
    """The clusters that a model gave to the old and new nodes of a graph.

    Attributes
    ----------
    method : str
        The method that the model comes from.
    fitted_on : str
        The name of the data that the model was fitted on.
    dataset : Dataset
        The data whose nodes were placed.
    drift : list of str
        The signs that the data has changed enough to fit again, as sentences. There may be none.
    """

    method: str
    fitted_on: str
    dataset: Dataset
    _table: pd.DataFrame = field(repr=False)
    drift: list[str]

    @property
    def labels(self) -> Labels:
        """Each node's cluster, in the order of ``dataset.ids``."""
        return self._table["cluster"].to_numpy()  # type: ignore[no-any-return]

    def assignments(self) -> pd.DataFrame:
        """Return the columns ``node``, ``cluster``, ``confidence``, ``new`` and ``unusual``.

        A known node has the confidence that the fit gave it, if any. Only a new node can be
        unusual, which means that it is unlike every cluster or that nothing is known about it.
        """
        return self._table.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``graphclust predict --json`` prints."""
        new = self._table[self._table["new"]]
        return {
            "method": self.method,
            "fitted_on": self.fitted_on,
            "data": self.dataset.name,
            "known": len(self._table) - len(new),
            "new": len(new),
            "unusual": int(new["unusual"].sum()),
            "mean_confidence": float(new["confidence"].mean()) if len(new) else None,
            "refit": bool(self.drift),
            "drift": self.drift,
        }
