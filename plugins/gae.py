"""GAE and VGAE: graph convolutions whose inner products reconstruct the edges."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graphclust import Choice, Float, Graph, Int, Training, param
from graphclust.nn import (
    Adam,
    EmbeddingTraining,
    NeuralClusterer,
    Pattern,
    Sampling,
    glorots,
    link_loss,
    product,
)
from graphclust.propagation import symmetrically_normalised, with_loops

# Keeps σ² finite on features of any scale.
MAX_LOG_SIGMA = 10


class LinkClusterer(NeuralClusterer, Sampling):
    """A two-layer encoder that is trained on `link_loss`."""

    hidden: int = param(256, ge=1, search=Choice(32, 128, 256), doc="Units of the hidden layer.")
    code_size: int = param(16, ge=1, search=Choice(8, 16, 32), doc="Columns of the code Z.")
    group: int = param(64, ge=2, doc="Each step's non-links are the pairs in groups of this size.")

    def memory_needed(self, graph: Graph) -> int:
        per_node = 32 * self.hidden + 24 * self.group
        return super().memory_needed(graph) + per_node * graph.n_nodes + 200 * graph.n_edges


class GAE(LinkClusterer):
    """K-means on the codes of a graph autoencoder.

    Kipf and Welling, "Variational Graph Auto-Encoders", 2016, at the sizes of Bo et al., WWW 2020.

    Examples
    --------
    >>> from graphclust import generate
    >>> GAE(3, epochs=2).fit(generate(60, 3).graph).embedding_.shape
    (60, 16)
    """

    variational: ClassVar[bool] = False

    epochs: int = param(20, ge=1, search=Int(10, 120, log=True), doc="Epochs, of one step each.")
    lr: float = param(1e-3, gt=0, search=Float(3e-4, 1e-2, log=True), doc="Learning rate.")
    unit_codes: bool = param(True, doc="Whether codes are clustered at unit length.")

    def start(self, graph: Graph) -> Training:
        return GAETraining(self, graph)


class VGAE(GAE):
    """K-means on the mean codes of a variational graph autoencoder."""

    variational = True
    epochs = 60


class GAETraining(EmbeddingTraining):
    def __init__(self, method: GAE, graph: Graph) -> None:
        super().__init__(method, graph)
        self.method = method
        self.see(self.graph)
        self.encoder = glorots([graph.n_features, method.hidden], self.init_generator)
        for _ in range(1 + method.variational):
            self.encoder += glorots([method.hidden, method.code_size], self.init_generator)
        self.optimiser = Adam(self.encoder.to(self.device).parameters(), method.lr)

    def see(self, graph: Graph) -> None:
        looped = with_loops(graph)
        smooth, self.links = symmetrically_normalised(looped), Pattern(looped, self.device)
        self.smooth, self.inputs = self.constant(smooth), self.constant(smooth, self.features)

    def train_epoch(self) -> dict[str, Tensor]:
        codes, prior = self.sample()
        links = self.reconstruction(codes)
        self.optimiser.descend(links + prior)
        return {"links": links, "prior": prior} if self.method.variational else {"links": links}

    def heads(self, noise: float = 0.0) -> tuple[Tensor, ...]:
        """Â H W for each head, where H = ReLU(Â X W₀): the code, and log σ if it is variational."""
        first, *heads = self.encoder
        hidden = (self.inputs @ first).relu()
        if noise:
            hidden = hidden + noise * self.normal(hidden)
        outputs = self.smooth @ product(hidden, torch.cat(heads, dim=1))
        return outputs.chunk(len(heads), dim=1)

    def sample(self, noise: float = 0.0) -> tuple[Tensor, Tensor]:
        """A training step's codes Z, and their term for the prior."""
        if not self.method.variational:
            return self.heads(noise)[0], torch.zeros((), device=self.device)
        mean, log_sigma = self.heads()
        log_sigma = log_sigma.clamp(max=MAX_LOG_SIGMA)
        return mean + log_sigma.exp() * self.normal(mean), prior_divergence(mean, log_sigma)

    def reconstruction(self, codes: Tensor) -> Tensor:
        return link_loss(self.links, codes, True, self.method.group, self.generator)

    def embed(self) -> Tensor:
        codes = self.heads()[0]
        return normalize(codes) if self.method.unit_codes else codes


def prior_divergence(mean: Tensor, log_sigma: Tensor) -> Tensor:
    """KL from the standard normal. As in the authors' program, it is divided by N twice."""
    return (mean.square() + (2 * log_sigma).exp() - 1 - 2 * log_sigma).sum() / (2 * len(mean) ** 2)
