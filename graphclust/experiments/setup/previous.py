"""Carrying an earlier run's cluster numbers over to a run on new data."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from graphclust.core.graph import Labels
from graphclust.data import Dataset
from graphclust.data.previous import read_previous
from graphclust.errors import InputError
from graphclust.selection.ranking import matched_numbers

# What can happen to a node between two runs.
CHANGES = ("stayed", "moved", "new", "departed")


@dataclass(frozen=True)
class Previous:
    """The clusters of an earlier run, aligned with the nodes of the current dataset.

    Attributes
    ----------
    clusters : pandas.Series
        Each earlier node's cluster, indexed by its id as text. Noise is -1.
    rows : ndarray of shape (n_nodes,)
        Each current node's position in `clusters`, or -1 if the node is new.
    """

    clusters: pd.Series
    rows: Labels

    @classmethod
    def read(cls, source: str | PathLike[str], dataset: Dataset) -> "Previous":
        """Read the assignments that an earlier run wrote, and match their ids to `dataset`."""
        clusters = read_previous(source)
        rows = clusters.index.get_indexer(pd.Index(dataset.ids[: dataset.n_wanted]).astype(str))
        if (rows < 0).all():
            raise InputError(
                f"{source} and {dataset.name} share no node: the first has ids such as "
                f"{clusters.index[0]!r}, and the second such as {str(dataset.ids[0])!r}."
            )
        return cls(clusters, rows)

    @property
    def k(self) -> int:
        """The earlier run's number of clusters.

        A cluster whose only node is missing from the current data is not counted, because that
        "node" may be a row of totals that someone added to the spreadsheet.
        """
        sizes = self.clusters[self.clusters >= 0].value_counts()
        clusters_of_current_nodes = self.clusters.iloc[self.rows[self.rows >= 0]]
        has_current_node = sizes.index.isin(clusters_of_current_nodes)
        return int(np.count_nonzero((sizes > 1) | has_current_node))

    def numbers(self, labels: Labels) -> Labels:
        """Return a new number for each cluster in `labels`, so that most nodes keep their number.

        A cluster that matches no earlier one gets a number that the earlier run did not use.
        """
        return matched_numbers(labels, self.labels(len(labels)), self.clusters.max() + 1)

    def labels(self, n_nodes: int) -> Labels:
        """Return each current node's earlier cluster, or -1 if it was noise or is new."""
        # Of two-mode data, the earlier run may have only the side that comes first.
        earlier_labels = np.full(n_nodes, -1)
        is_known = np.flatnonzero(self.rows >= 0)
        earlier_labels[is_known] = self.clusters.to_numpy()[self.rows[is_known]]
        return earlier_labels

    def compare(self, ids: Any, labels: Labels) -> pd.DataFrame:
        """Return what happened to each node, given the current `ids` and renumbered `labels`.

        The columns are ``node``, ``change`` (one of `CHANGES`), ``previous`` and ``cluster``. The
        current nodes come first, and then those that have departed.
        """
        is_known = self.rows >= 0
        earlier_labels = self.clusters.to_numpy()[self.rows]
        change = np.select([~is_known, earlier_labels == labels], ["new", "stayed"], "moved")
        current = pd.DataFrame(
            {
                "node": pd.Index(ids).astype(str),
                "change": change,
                "previous": pd.Series(earlier_labels, dtype="Int64").where(is_known),
                "cluster": labels,
            }
        )
        missing = self.clusters.drop(self.clusters.index[self.rows[is_known]])
        departed = pd.DataFrame(
            {"node": missing.index, "change": "departed", "previous": missing.to_numpy()}
        )
        every_node = pd.concat([current, departed], ignore_index=True)
        return every_node.astype({"previous": "Int64", "cluster": "Int64"})


def count_changes(nodes: pd.DataFrame) -> dict[str, int]:
    """Count the nodes that had each of `CHANGES`, in what `Previous.compare` returned."""
    counts = nodes["change"].value_counts()
    return {change: int(counts.get(change, 0)) for change in CHANGES}
