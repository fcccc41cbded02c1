"""The nodes whose features and neighbours a partition is judged by."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from graphclust.core.graph import Graph, Labels
from graphclust.metrics.evidence import FeatureModel, NodeClusterMatrix, one_hot
from graphclust.metrics.features import SplitFeatures, split_features

# A judgement: it bounds the cost of scoring, and means over this many nodes vary little.
MAX_NODES = 50_000


class NodeSample:
    """All the nodes of a small graph, or a fixed sample of a large one, with all of their edges.

    Attributes
    ----------
    nodes : ndarray of shape (n_sampled,)
    edges : scipy.sparse.csr_array of shape (n_sampled, n_nodes)
        The sampled nodes' rows of the adjacency, without weights.
    features : SplitFeatures or None
        The sampled nodes' features, if there are any.
    feature_model : FeatureModel or None
        A model of those features.
    """

    def __init__(self, graph: Graph) -> None:
        self.nodes = np.sort(np.random.default_rng(0).permutation(graph.n_nodes)[:MAX_NODES])
        self.edges = self._sampled_edges(graph)
        self.features = None if graph.features is None else self._split(graph.features[self.nodes])
        self.feature_model = None if self.features is None else FeatureModel(*self.features)

    @cached_property
    def inner_edges(self) -> sp.csr_array:
        """The edges among the sampled nodes."""
        return self.edges[:, self.nodes]

    def memberships(self, labels: Labels) -> NodeClusterMatrix:
        """Return each sampled node's cluster as a one-hot row, given every node's label."""
        return one_hot(labels[self.nodes], int(labels.max()) + 1)

    def neighbour_weights(self, labels: Labels) -> NodeClusterMatrix:
        """Return the weight of each sampled node's edges into each cluster."""
        edges = self.edges
        neighbour_labels = labels.astype(edges.indices.dtype)[edges.indices]
        shape = len(self.nodes), labels.max() + 1
        # Neighbours in one cluster repeat a column, and making the matrix dense adds them up.
        by_cluster = sp.csr_array((edges.data, neighbour_labels, edges.indptr), shape)
        return np.asarray(by_cluster.toarray())

    def _sampled_edges(self, graph: Graph) -> sp.csr_array:
        return graph.adjacency[self.nodes].sign()

    def _split(self, features: sp.csr_array | np.ndarray) -> SplitFeatures:
        return split_features(features)
