"""The known nodes' clusters, together with a rule that places other nodes among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from graphclust.core.graph import Graph, Labels
from graphclust.errors import InputError, TrialError
from graphclust.placement.features import Floats
from graphclust.placement.rule import Placed, Rule

if TYPE_CHECKING:
    from graphclust.core.clusterer import Clusterer

# What a node that is not in the fitted graph has in place of its position there.
NEW = -1


@dataclass(frozen=True)
class Placer:
    """Places new nodes in the clusters of a fitted graph.

    Attributes
    ----------
    labels : ndarray of shape (n_known,)
        Each known node's cluster, under any numbers. Noise is -1.
    numbers : ndarray of shape (k,)
        Those numbers from the largest cluster down, which is the order that `rule` has them in.
    rule : Rule or None
        The general rule. It is None if every known node is noise.
    method : subclass of Clusterer, or None
        The method, if it has its own rule. The general one then only finds the unusual nodes.
    state : mapping
        What the method's rule needs.
    """

    labels: Labels
    numbers: Labels
    rule: Rule | None
    method: "type[Clusterer] | None" = None
    state: Mapping[str, NDArray[Any]] | None = None

    @classmethod
    def fit(cls, graph: Graph, labels: Labels, uses_weights: bool) -> "Placer":
        """Learn the general rule from the nodes of `graph` that have a cluster."""
        sizes = pd.Series(labels[labels >= 0]).value_counts().sort_index()
        numbers = sizes.sort_values(ascending=False, kind="stable").index.to_numpy(np.int64)
        placer = cls(labels, numbers, rule=None)
        if len(numbers) == 0:
            return placer
        return replace(placer, rule=Rule.fit(graph, placer._codes(labels), uses_weights))

    def with_own_rule(self, method: "type[Clusterer]", state: Mapping[str, ArrayLike]) -> "Placer":
        """Return a copy that places nodes by the `place_nodes` of `method`."""
        arrays = {name: np.asarray(values) for name, values in state.items()}
        for name, array in arrays.items():
            if array.dtype.hasobject:
                raise TrialError(f"{method.__name__}'s placement state {name!r} is no plain array.")
        return replace(self, method=method, state=arrays)

    @property
    def n_features(self) -> int:
        """The number of features that a graph must have. With 0, any that it has are ignored."""
        if self.rule is None or self.rule.profiles is None:
            return 0
        return len(self.rule.profiles.is_word)

    def known_rows(self, graph: Graph, known: ArrayLike | None) -> Labels:
        """Check each node's position in the fitted graph. By default its nodes come first."""
        n_known = len(self.labels)
        if known is None:
            if graph.n_nodes < n_known:
                raise InputError(
                    f"The graph has {graph.n_nodes:,} nodes, and the fitted one had {n_known:,}. "
                    "Give each node's position in that one as `known`, with -1 for a new node."
                )
            return np.append(np.arange(n_known), np.full(graph.n_nodes - n_known, NEW))
        rows = np.asarray(known)
        is_integer_for_each = rows.shape == (graph.n_nodes,) and rows.dtype.kind in "iu"
        if not is_integer_for_each or rows.min() < NEW or rows.max() >= n_known:
            raise InputError(f"`known` needs an integer from -1 to {n_known - 1} for each node.")
        return rows

    def place(self, graph: Graph, rows: Labels) -> Placed:
        """Return every node's cluster, given its position in the fitted graph or -1 as `rows`.

        Known nodes keep their clusters, have NaN for their confidence, and are not unusual.
        """
        if self.n_features and graph.n_features != self.n_features:
            raise InputError(
                f"The model was fitted on {self.n_features:,} features, and this data has "
                f"{graph.n_features:,}. Give the same features, with --features if they are apart."
            )
        labels = self._labels_at(rows)
        confidence = np.full(len(rows), np.nan)
        is_unusual = np.zeros(len(rows), dtype=bool)
        nodes = np.flatnonzero(rows == NEW)
        if self.rule is None:
            confidence[nodes] = 0
            is_unusual[nodes] = True
        elif len(nodes) > 0:
            placed = self.rule.place(graph, self._codes(labels), nodes)
            is_unusual[nodes] = placed.is_unusual
            if self.method is None:
                labels[nodes] = self.numbers[placed.labels]
                confidence[nodes] = placed.confidence
            else:
                probabilities = self._own_probabilities(self.method, graph, labels, nodes)
                labels[nodes] = probabilities.argmax(axis=1)
                confidence[nodes] = probabilities.max(axis=1)
        return Placed(labels, confidence, is_unusual)

    def agreement(self, graph: Graph, rows: Labels, nodes: Labels) -> float:
        """Return the share of these known `nodes` whose data in `graph` points to their cluster."""
        assert self.rule is not None
        codes = self._codes(self._labels_at(rows))
        return float(np.mean(self.rule.reconsider(graph, codes, nodes) == codes[nodes]))

    def log_odds(self, graph: Graph, labels: Labels, nodes: Labels, others: Labels) -> Floats:
        """Return the log odds of each node's cluster in `others`, against its own in `labels`."""
        assert self.rule is not None
        return self.rule.log_odds(graph, self._codes(labels), nodes, self._codes(others))

    def _labels_at(self, rows: Labels) -> Labels:
        return np.where(rows == NEW, -1, self.labels[rows])

    def _codes(self, labels: Labels) -> Labels:
        """Return each label's position in `numbers`, or -1."""
        return np.asarray(pd.Index(self.numbers).get_indexer(labels))

    def _own_probabilities(
        self, method: "type[Clusterer]", graph: Graph, labels: Labels, nodes: Labels
    ) -> Floats:
        if not method.uses_weights:
            graph = graph.unweighted()
        result = np.asarray(method.place_nodes(self.state or {}, graph, labels, nodes), dtype=float)
        expected = (len(nodes), len(self.numbers))
        if result.shape != expected or not ((result >= 0) & (result <= 1)).all():
            raise TrialError(
                f"{method.__name__}.place_nodes must return probabilities of shape {expected}."
            )
        return result
