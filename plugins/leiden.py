"""Leiden, from graspologic's native library.

scikit-network's does not repeat with a seed, and stalls on large sparse graphs.
"""

from typing import Any

import numpy as np
from graspologic_native import leiden_csr

from graphclust import Clusterer, Float, Graph, param


class Leiden(Clusterer):
    """Modularity optimisation that keeps each community connected.

    Traag, Waltman and van Eck, "From Louvain to Leiden", Scientific Reports 2019.

    Examples
    --------
    >>> Leiden().fit_predict(Graph([[0, 0, 0], [0, 0, 1], [0, 1, 0]]))
    array([1, 0, 0])
    """

    needs_k = False
    uses_weights = True

    resolution: float = param(
        1.0, gt=0, search=Float(0.25, 4, log=True), doc="Higher gives more, smaller communities."
    )
    iterations: int = param(2, ge=1, doc="Passes, each starting from the last one's result.")

    def cluster(self, graph: Graph) -> Any:
        if graph.n_edges == 0:
            return np.arange(graph.n_nodes)
        edges = graph.adjacency
        weights = edges.data.astype(np.float64)
        _, community = leiden_csr(
            edges.indptr.astype(np.int64),
            edges.indices.astype(np.int32),
            # Its randomness is measured in edge weights, whose unit should not matter.
            weights / weights.mean(),
            graph.n_nodes,
            resolution=self.resolution,
            iterations=self.iterations,
            seed=self.random_state,
        )
        return [community[node] for node in range(graph.n_nodes)]
