"""The AGC-DRR estimator and its parameters."""

from graphclust import Choice, Float, Graph, param
from graphclust.embedding import principal_components
from graphclust.nn import NeuralClusterer, Sampling, compute_dtype, resolve_device

from .inputs import InputGraph, diffused
from .training import MinMaxTraining, RandomViewTraining

# Rough allowances for the memory estimate: for each node and unit of `width`, for each edge, and
# for each entry of a width × width matrix. The last covers both networks and their optimisers.
BYTES_PER_UNIT = 100
BYTES_PER_EDGE = 300
BYTES_PER_SQUARED_WIDTH = 250


class AGCDRR(NeuralClusterer, Sampling):
    """Contrast the graph with a view whose edges an adversary learns to drop.

    Gong, Zhou, Tu and Liu, "Attributed Graph Clustering with Dual Redundancy Reduction",
    IJCAI 2022. The defaults are the paper's settings.

    Attributes
    ----------
    probabilities_ : ndarray of shape (n_nodes, n_clusters)
        The mean of the two views' soft clusters, (C¹ + C²) / 2.
    embedding_ : ndarray of shape (n_nodes, width)
        The mean of the two views' embeddings, (Z¹ + Z²) / 2.
    edge_weights_ : scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        The probability that the adversary keeps each directed edge, which is the paper's W′.

    Examples
    --------
    >>> from graphclust import generate
    >>> graph = generate(n_nodes=60, n_clusters=3).graph
    >>> AGCDRR(n_clusters=3, epochs=5, width=16).fit(graph).probabilities_.shape
    (60, 3)
    """

    relative_cost = 200
    uses_weights = True
    provides = ("embedding", "probabilities", "edge_weights")
    # The last prediction runs in bands, and holds a single array as wide as a layer.
    prediction_share = 0.09

    epochs: int = param(200, ge=1, doc="Rounds of Algorithm 1.")
    lam: float = param(
        1.0, ge=0, search=Float(0.01, 10, log=True), doc="λ, the adversary's price for an edge."
    )
    lr: float = param(
        5e-4, gt=0, search=Float(5e-4, 1e-2, log=True), doc="Clustering network's learning rate."
    )
    edge_lr: float = param(
        1e-4, gt=0, search=Float(1e-4, 1e-2, log=True), doc="Edge learner's learning rate."
    )
    # With more components, or a latent weight below 1, the network can fit the edges too closely.
    # The score rewards that although the clusters get worse, so both ranges exclude it. Their ends
    # were set by looking at the NMI on acm, dblp, cite and cora.
    pca_dim: int = param(
        50, ge=1, search=Choice(25, 50, 100), doc="Principal components fed to the encoders."
    )
    # Narrower networks score about the same in much less time. So a study searches over those, and
    # tries the paper's width only in its trials of the default settings.
    width: int = param(
        500,
        ge=1,
        search=Choice(64, 96),
        doc="Encoder layers have 2·width, width and width units.",
    )
    temperature: float = param(
        0.2,
        ge=0.03,
        search=Float(0.1, 1, log=True),
        doc="Divides the cosine similarities of Eq. 5 and 6.",
    )
    latent_weight: float = param(
        1.0,
        ge=0,
        search=Float(1, 10, log=True),
        doc="Weight of the latent redundancy loss, Eq. 8.",
    )
    negatives: int | None = param(
        256, ge=2, doc="Nodes sampled per epoch for Eq. 5; none is exact, in quadratic time."
    )
    min_max: bool = param(True, doc="Whether the view is learned, or drops edges at random.")
    input_graph: InputGraph = param("adjacency", doc="What the encoders propagate over.")

    def start(self, graph: Graph) -> MinMaxTraining:
        """Compute the encoders' inputs and the input graph, and prepare Algorithm 1."""
        components = self.stage(principal_components, graph, n_components=self.pca_dim)
        dtype = compute_dtype(self.precision, resolve_device(self.device))
        if self.input_graph != "adjacency":
            graph = self.stage(diffused, graph, kind=self.input_graph)
        if self.min_max:
            return MinMaxTraining(self, graph, components, dtype)
        return RandomViewTraining(self, graph, components, dtype)

    def unused_params(self, graph: Graph) -> set[str]:
        """Return the adversary's parameters if there is no adversary, so that none is searched."""
        return set() if self.min_max else {"lam", "edge_lr"}

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for both networks' activations, the two views and the weights."""
        return (
            BYTES_PER_UNIT * self.width * graph.n_nodes
            + BYTES_PER_EDGE * graph.n_edges
            + BYTES_PER_SQUARED_WIDTH * self.width**2
        )
