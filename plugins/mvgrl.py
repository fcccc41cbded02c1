"""MVGRL: contrast between the graph and its diffusion."""

import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from graphclust import Choice, Float, Graph, Training, param
from graphclust.diffusion import pagerank
from graphclust.nn import Adam, EmbeddingTraining, NeuralClusterer, Sampling, glorot, product
from graphclust.propagation import symmetrically_normalised, with_loops

CHECK_EVERY = 10


class MVGRL(NeuralClusterer, Sampling):
    """K-means on codes that tell a node's graph view and diffusion view from shuffled ones.

    Hassani and Khasahmadi, "Contrastive Multi-View Representation Learning on Graphs", ICML 2020.

    Examples
    --------
    >>> from graphclust import generate
    >>> MVGRL(3, epochs=2, hidden=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 8)
    """

    epochs: int = param(3000, ge=1, doc="Most epochs.")
    patience: int = param(20, ge=1, doc="Stop after this many epochs without a lower loss.")
    lr: float = param(1e-3, gt=0, search=Float(3e-4, 5e-3, log=True), doc="Learning rate.")
    hidden: int = param(512, ge=1, search=Choice(128, 256, 512), doc="Units of each encoder.")
    restart: float = param(0.2, ge=0.01, lt=1, search=Float(0.05, 0.4), doc="PageRank's α.")
    diffusion_size: int = param(32, ge=1, doc="PageRank entries that each node keeps.")
    unit_rows: bool = param(
        True, search=Choice(False, True), doc="Whether each node's features are scaled to sum 1."
    )

    def start(self, graph: Graph) -> Training:
        return MVGRLTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        per_node = 64 * self.hidden + 100 * self.diffusion_size
        return super().memory_needed(graph) + per_node * graph.n_nodes + 100 * graph.n_edges


class Encoders(nn.Module):
    """For each of the two views V, H = PReLU(V X W + b); and the scorer that they share."""

    def __init__(self, n_features: int, hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weights = nn.ParameterList(glorot(n_features, hidden, generator) for _ in range(2))
        self.biases = nn.Parameter(torch.zeros(2, hidden))
        self.slopes = nn.Parameter(torch.full((2, 1), 0.25))
        bound = (6 / (hidden**2 + hidden)) ** 0.5
        self.scorer = nn.Parameter(
            torch.empty(hidden, hidden).uniform_(-bound, bound, generator=generator)
        )
        self.offset = nn.Parameter(torch.zeros(()))

    def activate(self, view: int, spread: Tensor) -> Tensor:
        return torch.prelu(
            spread + self.biases[view].to(spread.dtype), self.slopes[view].to(spread.dtype)
        )


class Best(nn.Module):
    """The weights with the lowest loss so far. It decides on the device, without waiting for it."""

    loss: Tensor
    waited: Tensor
    weights: Tensor

    def __init__(self, encoders: Encoders) -> None:
        super().__init__()
        self.register_buffer("loss", torch.tensor(torch.inf))
        self.register_buffer("waited", torch.tensor(0))
        self.register_buffer("weights", parameters_to_vector(encoders.parameters()).detach())

    @torch.no_grad()
    def offer(self, loss: Tensor, encoders: Encoders, patience: int) -> None:
        better = (loss < self.loss) & (self.waited < patience)
        self.weights = parameters_to_vector(encoders.parameters()).where(better, self.weights)
        self.loss = loss.where(better, self.loss)
        self.waited = (self.waited + 1) * ~better


class MVGRLTraining(EmbeddingTraining):
    def __init__(self, method: MVGRL, graph: Graph) -> None:
        super().__init__(method, graph)
        self.method = method
        self.encoders = Encoders(graph.n_features, method.hidden, self.init_generator)
        self.best = Best(self.encoders).to(self.device)
        self.optimiser = Adam(self.encoders.to(self.device).parameters(), method.lr)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        method = self.method
        self.inputs = self.constant(
            normalize(self.features, "l1") if method.unit_rows else self.features
        )
        self.views = (
            self.constant(symmetrically_normalised(with_loops(graph, loops=2))),
            self.constant(pagerank(graph, method.restart, method.diffusion_size)),
        )

    def train_epoch(self) -> dict[str, Tensor]:
        order = torch.randperm(self.features.shape[0], generator=self.generator, device=self.device)
        loss, done = self.objective(order), self.epoch + 1
        self.best.offer(loss, self.encoders, self.method.patience)
        self.optimiser.descend(loss)
        if done % CHECK_EVERY == 0:
            self.converged = bool(self.best.waited >= self.method.patience)
        if self.converged or done == self.epochs:
            vector_to_parameters(self.best.weights, self.encoders.parameters())
        return {"contrast": loss}

    def objective(self, order: Tensor) -> Tensor:
        """Each view's nodes against the other view's summary; `order` shuffles the negatives."""
        projected = self.projections()
        real = [self.encode(view, projected[view]) for view in range(2)]
        loss = torch.zeros((), device=self.device)
        for view in range(2):
            fake = self.encode(view, projected[view].index_select(0, order))
            summary = real[1 - view].mean(dim=0).float().sigmoid()
            probe = (self.encoders.scorer @ summary).to(self.dtype)
            for sign, nodes in ((-1, real[view]), (1, fake)):
                logits = product(nodes, probe[:, None]).float() + self.encoders.offset
                loss = loss + softplus(sign * logits).mean() / 4
        return loss

    def projections(self) -> list[Tensor]:
        return [self.inputs @ weight.to(self.dtype) for weight in self.encoders.weights]

    def encode(self, view: int, projected: Tensor) -> Tensor:
        return self.encoders.activate(view, self.views[view] @ projected)

    def embed(self) -> Tensor:
        first, second = (self.encode(*pair) for pair in enumerate(self.projections()))
        return first.float() + second
