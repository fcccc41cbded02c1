"""The Leiden algorithm."""

from graphclust import Clusterer, Float, Graph, Labels, param
from graphclust.modularity import run_leiden

# Modularity joins groups that are small against the graph, unless the resolution is high. The top
# of the range is a judgement: it separates a few thousand small groups, and a wider range would
# leave fewer trials near 1, where most real graphs do best.
RESOLUTIONS = Float(0.25, 128, log=True)
# A fit holds the graph at three levels at once, each in up to 16 bytes an edge.
BYTES_PER_EDGE = 48
BYTES_PER_NODE = 100


def levels_memory(graph: Graph) -> int:
    """Estimate the bytes of a fit of Louvain or Leiden, neither of which reads the features."""
    return BYTES_PER_EDGE * graph.n_edges + BYTES_PER_NODE * graph.n_nodes


class Leiden(Clusterer):
    """Modularity optimisation that keeps each community connected.

    It uses the edges and their weights only, and finds the number of clusters itself.

    Traag, Waltman and van Eck, "From Louvain to Leiden", Scientific Reports 2019.

    Examples
    --------
    >>> Leiden().fit_predict(Graph([[0, 0, 0], [0, 0, 1], [0, 1, 0]]))
    array([1, 0, 0])
    """

    relative_cost = 1
    needs_k = False
    uses_weights = True

    resolution: float = param(
        1.0, gt=0, search=RESOLUTIONS, doc="Higher gives more, smaller communities."
    )
    iterations: int = param(2, ge=1, doc="Passes, each starting from the last one's result.")

    def cluster(self, graph: Graph) -> Labels:
        """Find the communities. Without any edges, each node is its own."""
        return run_leiden(graph.adjacency, self.resolution, self.random_state, self.iterations)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes of the graph's levels."""
        return levels_memory(graph)
