"""How much a partition shortens the description of a graph.

To describe a graph, one can first give each node's cluster and then the edges, weights and features
under a model that knows the clusters. The clusters are worth having if that takes fewer nats than a
description without them. No size of cluster and no pattern of links is assumed.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, gammaln

from graphclust.core.graph import Graph, Labels, Matrix
from graphclust.core.neighbour_graph import neighbour_radius
from graphclust.metrics.edge_model import EdgeModel, find_sides
from graphclust.metrics.feature_savings import NumberModel, indicator
from graphclust.metrics.node_sample import NodeSample
from graphclust.system.bands import by_bands

# A row of standardised numbers this close to 0 holds only the means that fill empty cells.
BLANK_TOLERANCE = 1e-6


class Savings(NamedTuple):
    """The parts of a description's length that a partition changes, in nats per node.

    Attributes
    ----------
    inward_links : float
        What is saved because edges lie inside clusters more often than by chance.
    other_mixing : float
        What is saved by any other pattern of edges between clusters.
    weights, features : float
        What is saved on the edges' weights, and on the nodes' features.
    gaps : float
        Where the edges only join nodes with the nearest features, they add nothing to them but the
        empty gaps between clusters. This is what those save, in place of the first three.
    labels : float
        What it costs to give each node's cluster. It is the entropy of the clusters' sizes, or a
        little less if there are many.
    """

    inward_links: float = 0.0
    other_mixing: float = 0.0
    weights: float = 0.0
    features: float = 0.0
    gaps: float = 0.0
    labels: float = 0.0

    @property
    def edges(self) -> float:
        """All that is saved on the edges and their weights."""
        return self.inward_links + self.other_mixing + self.weights

    @property
    def net(self) -> float:
        """All that is saved, less the cost of the labels."""
        return self.edges + self.features + self.gaps - self.labels


class DescriptionLength:
    """Measures the `Savings` of partitions of one graph, preparing the graph once.

    With `inward_only`, the edges count only as far as they lie inside clusters.

    Attributes
    ----------
    sample : NodeSample
        The nodes whose features are measured.
    sides : ndarray or None
        Each node's side, in a two-mode graph. The sides are then taken as known, so a partition
        gains nothing by separating them, and only inward links count.
    edges_come_from_features : bool
        Whether the edges join each node to its nearest neighbours.
    is_table : bool
        Whether the features are all the data: there are no edges, or they come from the features.
    """

    def __init__(self, graph: Graph, inward_only: bool = False) -> None:
        self.sample = NodeSample(graph)
        self.edge_model = EdgeModel(graph)
        self.sides = find_sides(graph)
        self._inward_only = inward_only or self.sides is not None
        radius = neighbour_radius(graph)
        self.edges_come_from_features = radius is not None
        self.is_table = self.edges_come_from_features or graph.n_edges == 0
        self._informative = np.flatnonzero(~blank_nodes(graph))
        self._numbers = None
        self._has_gaps = False
        if self.sample.features is not None:
            words, numbers = self.sample.features
            self._numbers = NumberModel(numbers)
            # Gaps lie between any two discrete values, and open by chance along a single column.
            is_discrete = words.shape[1] > 0 or self._numbers.has_rounded_columns
            self._has_gaps = bool(radius) and graph.n_features > 1 and not is_discrete
        self._saved_by_sides = 0.0 if self.sides is None else self._feature_saving(self.sides)

    def __call__(self, labels: Labels) -> Savings:
        """Measure a partition whose clusters are numbered from 0."""
        n_nodes = len(self._informative)
        label_cost = _label_cost(labels[self._informative])
        if label_cost == 0:
            return Savings()
        if self.sides is None:
            features = self._feature_saving(labels)
        else:
            features = self._feature_saving(2 * labels + self.sides) - self._saved_by_sides
        # A description can always ignore the clusters where they do not help.
        features = max(0.0, features) * len(labels) / n_nodes

        blocks = self.edge_model.block_counts(labels)
        if self.edges_come_from_features:
            gaps = self.edge_model.gap_saving(labels, blocks) if self._has_gaps else 0.0
            return Savings(features=features, gaps=gaps / n_nodes, labels=label_cost)
        inward, other = self.edge_model.edge_savings(labels, blocks)
        return Savings(
            inward_links=inward / n_nodes,
            other_mixing=0.0 if self._inward_only else other / n_nodes,
            weights=self.edge_model.weight_saving(blocks) / n_nodes,
            features=features,
            labels=label_cost,
        )

    def _feature_saving(self, labels: Labels) -> float:
        if self.sample.feature_model is None or self._numbers is None:
            return 0.0
        sampled = renumbered(labels[self.sample.nodes])
        on_words = self.sample.feature_model.word_saving(indicator(sampled))
        return max(0.0, on_words) + max(0.0, self._numbers.saving(sampled))


def blank_nodes(graph: Graph) -> np.ndarray:
    """Mark the nodes that have neither edges nor features, so that nothing tells their cluster.

    Examples
    --------
    >>> blank_nodes(Graph([[0, 1, 0], [1, 0, 0], [0, 0, 0]])).tolist()
    [False, False, True]
    """
    blank = np.diff(graph.adjacency.indptr) == 0
    isolated = np.flatnonzero(blank)
    # In a single column, 0 is a value like any other.
    if graph.features is not None and graph.n_features == 1:
        blank[:] = False
    elif graph.features is not None:
        blank[isolated] = blank_rows(graph.features[isolated])
    return np.asarray(blank)


def blank_rows(features: Matrix) -> np.ndarray:
    """Mark the rows that are all 0, as is that of a node which its table lacks.

    Examples
    --------
    >>> blank_rows(np.array([[0.0, 0.0], [0.0, -1.5]])).tolist()
    [True, False]
    """
    if isinstance(features, np.ndarray):
        return by_bands(
            lambda rows: ~(abs(features[rows]) > BLANK_TOLERANCE).any(axis=1), *features.shape
        )
    return np.asarray((abs(features) > BLANK_TOLERANCE).sum(axis=1) == 0)


def _label_cost(labels: Labels) -> float:
    """Return the nats per node that it takes to say which nodes are together."""
    entropy = size_entropy(labels)
    k = np.count_nonzero(np.bincount(labels))
    # Which number a cluster bears need not be said, but its size must be, at about a nat.
    refund = max(0.0, gammaln(k + 1) - k) / max(1, len(labels))
    return float(entropy - min(refund, entropy / 2))


def size_entropy(labels: Labels) -> float:
    """Return the entropy of the clusters' sizes, in nats."""
    return float(entr(np.bincount(labels) / max(1, len(labels))).sum())


def renumbered(labels: Labels) -> Labels:
    """Close the gaps that empty clusters leave in the numbering."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
