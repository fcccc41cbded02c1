"""GAE and VGAE: graph convolutions whose inner products reconstruct the edges.

The encoder is H = ReLU(Â X W₀) and Z = Â H W₁. In VGAE, that Z is the mean of each node's code,
and a second head gives log σ = Â H W₂.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from graphclust import Choice, Float, Graph, Int, Training, param
from graphclust.nn import (
    Adam,
    EmbeddingTraining,
    NeuralClusterer,
    Pattern,
    Sampling,
    glorot,
    link_loss,
    product,
)
from graphclust.propagation import symmetrically_normalised, with_loops

# This cap keeps σ² finite on features of any scale. PyG's VGAE has the same one.
MAX_LOG_SIGMA = 10

# Rough allowances for the memory estimate: for each node and hidden unit, for each pair that the
# loss samples, and for each edge.
BYTES_PER_UNIT = 32
BYTES_PER_PAIR = 24
BYTES_PER_EDGE = 200


class LinkClusterer(NeuralClusterer, Sampling):
    """The base of methods that train a two-layer encoder on `graphclust.nn.link_loss`."""

    # Fitted to the peaks at a million nodes in the benchmark table memory-estimates.
    prediction_share = 0.26

    hidden: int = param(256, ge=1, search=Choice(32, 128, 256), doc="Units of the hidden layer.")
    code_size: int = param(16, ge=1, search=Choice(8, 16, 32), doc="Columns of the code Z.")
    group: int = param(64, ge=2, doc="Each step's non-links are the pairs in groups of this size.")

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the graph, the hidden layer and the pairs of the loss."""
        per_node = BYTES_PER_UNIT * self.hidden + BYTES_PER_PAIR * self.group
        training = per_node * graph.n_nodes + BYTES_PER_EDGE * graph.n_edges
        return super().memory_needed(graph) + training


class GAE(LinkClusterer):
    """K-means on the codes of a graph autoencoder.

    Kipf and Welling, "Variational Graph Auto-Encoders", 2016, at the sizes of Bo et al., WWW 2020.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The codes Z.

    Examples
    --------
    >>> from graphclust import generate
    >>> GAE(3, epochs=2).fit(generate(60, 3).graph).embedding_.shape
    (60, 16)
    """

    relative_cost = 5

    #: Whether the encoder gives a distribution for each code, and not a point.
    variational: ClassVar[bool] = False

    epochs: int = param(20, ge=1, search=Int(10, 120, log=True), doc="Epochs, of one step each.")
    lr: float = param(1e-3, gt=0, search=Float(3e-4, 1e-2, log=True), doc="Learning rate.")
    unit_codes: bool = param(True, doc="Whether codes are clustered at unit length.")

    def start(self, graph: Graph) -> Training:
        """Prepare to train the encoder."""
        return GAETraining(self, graph)


class VGAE(GAE):
    """K-means on the mean codes of a variational graph autoencoder.

    Kipf and Welling, "Variational Graph Auto-Encoders", 2016, at the sizes of Bo et al., WWW 2020.
    """

    variational = True
    # A label-free score was highest here, on average over acm, dblp, cite and cora.
    epochs = 60


def prior_divergence(mean: Tensor, log_sigma: Tensor) -> Tensor:
    """Return the KL divergence of the codes' distributions from the standard normal.

    As in the authors' program, the mean over the N nodes is divided by N once more.
    """
    n_nodes = len(mean)
    terms = mean.square() + (2 * log_sigma).exp() - 1 - 2 * log_sigma
    return terms.sum() / (2 * n_nodes**2)


class GAETraining(EmbeddingTraining):
    """Trains the encoder of GAE or VGAE, in one full-batch step an epoch.

    Attributes
    ----------
    encoder : torch.nn.ParameterList
        W₀, followed by the weight of each head.
    hidden_noise : float
        The standard deviation of the noise that training adds to H, if it is not variational.
    """

    hidden_noise: ClassVar[float] = 0.0

    def __init__(self, method: GAE, graph: Graph) -> None:
        super().__init__(method, graph)
        self.method = method
        self.see(self.graph)
        weights = [
            glorot(graph.n_features, method.hidden, self.init_generator),
            glorot(method.hidden, method.code_size, self.init_generator),
        ]
        if method.variational:
            weights.append(glorot(method.hidden, method.code_size, self.init_generator))
        self.encoder = nn.ParameterList(weights).to(self.device)
        self.optimiser = Adam(self.encoder.parameters(), method.lr)

    def see(self, graph: Graph) -> None:
        """Build Â and ÂX, and the links to reconstruct if training goes on."""
        looped = with_loops(graph)
        adjacency = symmetrically_normalised(looped)
        if not self.finished:
            self.links = Pattern(looped, self.device)
        self.adjacency = self.constant(adjacency)
        self.propagated_features = self.constant(adjacency, self.features)

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step on the reconstruction of the links, plus VGAE's divergence."""
        codes, prior = self.sample_codes()
        links = self.reconstruction_loss(codes)
        if prior is None:
            self.optimiser.descend(links)
            return {"links": links}
        self.optimiser.descend(links + prior)
        return {"links": links, "prior": prior}

    def encode(self, noise: float = 0.0) -> tuple[Tensor, ...]:
        """Return Â H W for each head: Z, and then log σ if the method is variational."""
        first_weight, *head_weights = self.encoder
        hidden = (self.propagated_features @ first_weight).relu_()
        if noise > 0:
            hidden = hidden + noise * self.normal(hidden)
        # The heads are joined so that they share one propagation.
        outputs = self.adjacency @ product(hidden, torch.cat(head_weights, dim=1))
        return outputs.chunk(len(head_weights), dim=1)

    def sample_codes(self) -> tuple[Tensor, Tensor | None]:
        """Return a training step's codes, and their `prior_divergence` if they are variational."""
        if not self.method.variational:
            (codes,) = self.encode(self.hidden_noise)
            return codes, None
        mean, log_sigma = self.encode()
        log_sigma = log_sigma.clamp(max=MAX_LOG_SIGMA)
        codes = mean + log_sigma.exp() * self.normal(mean)
        return codes, prior_divergence(mean, log_sigma)

    def reconstruction_loss(self, codes: Tensor) -> Tensor:
        """Return the cross-entropy of sigmoid(ZZᵀ) against A + I, with balanced classes."""
        return link_loss(
            self.links, codes, balanced=True, group=self.method.group, generator=self.generator
        )

    def embed(self) -> Tensor:
        """Return the codes without noise, which for VGAE are the means."""
        codes = self.encode()[0]
        return normalize(codes) if self.method.unit_codes else codes
