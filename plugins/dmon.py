"""DMoN: a graph network whose soft clusters C maximise modularity."""

import torch
from torch import Tensor, nn
from torch.nn.functional import selu

from graphclust import Choice, Float, Graph, Training, param
from graphclust.nn import (
    Adam,
    Constant,
    EmbeddingTraining,
    NeuralClusterer,
    Sampling,
    dropout,
    glorot,
    log_softmax,
)
from graphclust.propagation import symmetrically_normalised, with_loops

# The layer starts with weights that are this share of Glorot's, and with a weak skip connection.
# The first steps then grow the directions of highest modularity, as a power iteration would. From
# weights of the usual size, the clusters harden around their random start.
INITIAL_GAIN = 0.02
INITIAL_SKIP = 0.3
# Rough allowances for the memory estimate: for each node and hidden unit, and for each edge.
BYTES_PER_UNIT = 32
BYTES_PER_EDGE = 100


class DMoN(NeuralClusterer, Sampling):
    """One graph convolution whose soft clusters maximise modularity.

    Tsitsulin, Palowitch, Perozzi and Müller, "Graph Clustering with Graph Neural Networks",
    JMLR 2023.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, hidden)
        The output H of the graph convolution.
    probabilities_ : ndarray of shape (n_nodes, n_clusters)
        The soft clusters C.

    Examples
    --------
    >>> from graphclust import generate
    >>> DMoN(3, epochs=2).fit(generate(60, 3).graph).probabilities_.shape
    (60, 3)
    """

    relative_cost = 10
    uses_weights = True
    provides = ("embedding", "probabilities")

    epochs: int = param(400, ge=1, search=Choice(200, 400, 1000), doc="Epochs, of one step each.")
    lr: float = param(1e-3, gt=0, search=Float(3e-4, 1e-2, log=True), doc="Learning rate.")
    hidden: int = param(64, ge=1, search=Choice(32, 64, 128), doc="Units of the layer.")
    # With the authors' dropout of 0.5 the clusters can collapse, and with none the training
    # sometimes stays in a poor optimum.
    dropout: float = param(0.1, ge=0, lt=1, search=Float(0, 0.7), doc="On the clusters' logits.")
    collapse: float = param(
        1.0, ge=0, search=Float(0.1, 2, log=True), doc="Weight of the penalty on uneven sizes."
    )

    def start(self, graph: Graph) -> Training:
        """Prepare to train the network."""
        return DMoNTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the graph, its two normalised copies and the hidden layer."""
        training = BYTES_PER_UNIT * self.hidden * graph.n_nodes + BYTES_PER_EDGE * graph.n_edges
        return super().memory_needed(graph) + training


def soft_modularity(edge_shares: Constant, degree_shares: Tensor, clusters: Tensor) -> Tensor:
    """Return the modularity of soft clusters, tr(CᵀAC) / 2m − ‖dᵀC / 2m‖².

    Parameters
    ----------
    edge_shares : Constant of shape (n_nodes, n_nodes)
        A / 2m, the adjacency divided by its sum.
    degree_shares : Tensor of shape (n_nodes,)
        d / 2m, the degrees divided by their sum.
    clusters : Tensor of shape (n_nodes, n_clusters)
        C, whose rows sum to 1.
    """
    within_clusters = (clusters * (edge_shares @ clusters)).sum()
    expected_by_chance = (degree_shares @ clusters).square().sum()
    return within_clusters - expected_by_chance


def collapse_penalty(clusters: Tensor) -> Tensor:
    """Return the collapse regulariser (√K / N) ‖Σᵢ Cᵢ‖ − 1, which is 0 for equal sizes."""
    size_shares = clusters.mean(dim=0)
    penalty: Tensor = size_shares.norm() * clusters.shape[1] ** 0.5 - 1
    return penalty


class DMoNTraining(EmbeddingTraining):
    """Minimises the collapse penalty minus the modularity, in one full-batch step an epoch."""

    def __init__(self, method: DMoN, graph: Graph) -> None:
        super().__init__(method, graph)
        assert self.k is not None
        self.method = method
        self.see(self.graph)
        head = torch.empty(method.hidden, self.k)
        nn.init.orthogonal_(head, generator=self.init_generator)
        self.weights = nn.ParameterDict(
            {
                "layer": glorot(graph.n_features, method.hidden, self.init_generator, INITIAL_GAIN),
                "skip": torch.full((method.hidden,), INITIAL_SKIP),
                "bias": torch.zeros(method.hidden),
                "head": head,
                "head_bias": torch.zeros(self.k),
            }
        ).to(self.device)
        self.optimiser = Adam(self.weights.parameters(), method.lr)

    def see(self, graph: Graph) -> None:
        """Build Â and X for the network, and A / 2m and d / 2m for the loss if training goes on."""
        self.adjacency = self.constant(symmetrically_normalised(with_loops(graph)))
        self.inputs = self.constant(self.features)
        if self.finished:
            return
        # A graph without edges has a total of 0, which must not be divided by.
        total_weight = graph.adjacency.sum() or 1
        edge_shares = graph.adjacency / total_weight
        self.edge_shares = self.constant(edge_shares)
        self.degree_shares = self.dense(edge_shares.sum(axis=1))

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step, with dropout on the logits."""
        logits = dropout(self.logits(self.embed()), self.method.dropout, self.generator)
        # This is a softmax, by the kernel that is fast for few columns.
        clusters = log_softmax(logits).exp().contiguous()
        modularity = soft_modularity(self.edge_shares, self.degree_shares, clusters)
        collapse = collapse_penalty(clusters)
        self.optimiser.descend(self.method.collapse * collapse - modularity)
        return {"modularity": -modularity, "collapse": collapse}

    def embed(self) -> Tensor:
        """Return H = SELU(ÂU + U ⊙ w + b), where U = XW and w weighs the skip connection."""
        projected = self.inputs @ self.weights["layer"]
        skip_connection = torch.addcmul(self.weights["bias"], projected, self.weights["skip"])
        return selu(self.adjacency @ projected + skip_connection)

    def logits(self, embedding: Tensor) -> Tensor:
        """Return each node's logit for each cluster, a linear function of H."""
        return torch.addmm(self.weights["head_bias"], embedding, self.weights["head"])

    def memberships(self) -> Tensor:
        """Return the soft clusters C, without dropout."""
        return self.logits(self.once(self.embed)).softmax(dim=1)
