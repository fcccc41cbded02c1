"""The Louvain algorithm, from scikit-network."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sknetwork import clustering

from graphclust import Clusterer, Graph, param

from .leiden import RESOLUTIONS


class Louvain(Clusterer):
    """Greedy modularity optimisation, level by level.

    It uses the edges and their weights only, and finds the number of clusters itself.

    Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large
    networks", Journal of Statistical Mechanics 2008.

    Examples
    --------
    >>> Louvain().fit_predict(Graph([[0, 1, 0], [1, 0, 0], [0, 0, 0]]))
    array([0, 0, 1])
    """

    relative_cost = 1
    needs_k = False
    uses_weights = True

    resolution: float = param(
        1.0, gt=0, search=RESOLUTIONS, doc="Above 1 favours smaller communities."
    )

    def cluster(self, graph: Graph) -> Any:
        """Find the communities. Without any edges, each node is its own."""
        if graph.n_edges == 0:
            return np.arange(graph.n_nodes)
        model = clustering.Louvain(
            resolution=self.resolution,
            modularity="newman",
            shuffle_nodes=True,
            return_probs=False,
            return_aggregate=False,
            random_state=self.random_state,
        )
        # scikit-network takes SciPy's sparse matrices, but not its sparse arrays.
        return model.fit_predict(sp.csr_matrix(graph.adjacency))
