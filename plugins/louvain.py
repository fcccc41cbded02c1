"""The Louvain algorithm."""

from graphclust import Clusterer, Graph, Labels, param
from graphclust.modularity import run_louvain

from .leiden import RESOLUTIONS, levels_memory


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

    def cluster(self, graph: Graph) -> Labels:
        """Find the communities. Without any edges, each node is its own."""
        return run_louvain(graph.adjacency, self.resolution, self.random_state)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes of the graph's levels."""
        return levels_memory(graph)
