"""DMoN: a graph network that maximises modularity."""

import torch
from torch import Tensor, nn

from graphclust import Choice, Float, Graph, Training, param
from graphclust.nn import (
    Adam,
    Constant,
    EmbeddingTraining,
    NeuralClusterer,
    Sampling,
    glorot,
    log_softmax,
)
from graphclust.propagation import symmetrically_normalised, with_loops


class DMoN(NeuralClusterer, Sampling):
    """One graph convolution whose soft clusters maximise modularity.

    Tsitsulin, Palowitch, Perozzi and Müller, "Graph Clustering with Graph Neural Networks",
    JMLR 2023.

    Examples
    --------
    >>> from graphclust import generate
    >>> DMoN(3, epochs=2).fit(generate(60, 3).graph).probabilities_.shape
    (60, 3)
    """

    uses_weights = True
    provides = ("embedding", "probabilities")

    epochs: int = param(1000, ge=1, search=Choice(200, 500, 1000), doc="Epochs, of one step each.")
    lr: float = param(1e-3, gt=0, search=Float(3e-4, 1e-2, log=True), doc="Learning rate.")
    hidden: int = param(64, ge=1, search=Choice(32, 64, 128), doc="Units of the layer.")
    dropout: float = param(0.1, ge=0, lt=1, search=Float(0, 0.7), doc="On the clusters' logits.")
    collapse: float = param(
        1.0, ge=0, search=Float(0.1, 2, log=True), doc="Weight of the penalty on uneven sizes."
    )

    def start(self, graph: Graph) -> Training:
        return DMoNTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        return super().memory_needed(graph) + 32 * self.hidden * graph.n_nodes + 100 * graph.n_edges


def soft_modularity(shares: Constant, degrees: Tensor, clusters: Tensor) -> Tensor:
    """tr(CᵀAC) − ‖δᵀC‖², where the adjacency A (`shares`) and its degrees δ each sum to 1."""
    return (clusters * (shares @ clusters)).sum() - (degrees @ clusters).square().sum()


def collapse(clusters: Tensor) -> Tensor:
    """(√K / N) ‖Σᵢ Cᵢ‖ − 1, which is 0 for clusters of equal size."""
    length: Tensor = clusters.mean(dim=0).norm()
    return length * clusters.shape[1] ** 0.5 - 1  # type: ignore[no-any-return]


class DMoNTraining(EmbeddingTraining):
    def __init__(self, method: DMoN, graph: Graph) -> None:
        super().__init__(method, graph)
        assert self.k is not None
        self.method, hidden = method, method.hidden
        self.see(self.graph)
        head = nn.init.orthogonal_(torch.empty(hidden, self.k), generator=self.init_generator)
        weights = {"layer": glorot(graph.n_features, hidden, self.init_generator), "head": head}
        weights |= {"skip": torch.ones(hidden), "bias": torch.zeros(hidden)}
        self.weights = nn.ParameterDict(weights | {"head_bias": torch.zeros(self.k)})
        self.optimiser = Adam(self.weights.to(self.device).parameters(), method.lr)

    def see(self, graph: Graph) -> None:
        shares = graph.adjacency / (graph.adjacency.sum() or 1)
        self.shares, self.degrees = self.constant(shares), self.dense(shares.sum(axis=1))
        self.smooth = self.constant(symmetrically_normalised(with_loops(graph)))
        self.inputs = self.constant(self.features)

    def train_epoch(self) -> dict[str, Tensor]:
        logits, kept = self.logits(), 1 - self.method.dropout
        if kept < 1:
            logits = (
                logits * torch.empty_like(logits).bernoulli_(kept, generator=self.generator) / kept
            )
        clusters = log_softmax(logits).exp().contiguous()
        modularity = soft_modularity(self.shares, self.degrees, clusters)
        unevenness = collapse(clusters)
        self.optimiser.descend(self.method.collapse * unevenness - modularity)
        return {"modularity": -modularity, "collapse": unevenness}

    def embed(self) -> Tensor:
        """H = SELU(ÂU + U ⊙ w + b), where U = XW."""
        units = self.inputs @ self.weights["layer"]
        skipped = torch.addcmul(self.weights["bias"], units, self.weights["skip"])
        return torch.selu(self.smooth @ units + skipped)

    def logits(self) -> Tensor:
        return torch.addmm(self.weights["head_bias"], self.embed(), self.weights["head"])

    def memberships(self) -> Tensor:
        return self.logits().softmax(dim=1)
