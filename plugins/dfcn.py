"""DFCN: the fusion of a plain autoencoder and a graph autoencoder.

Both encode the principal components X of the features, giving the codes Z_A (plain) and Z_G
(graph). These are fused into Z, which both decoders read. Training has three stages:

1. Each autoencoder learns to decode its own code.
2. Both learn to decode the fused code.
3. DEC's self-training loss is added, on all three codes.

The first two are the pretraining.
"""

from functools import partial
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor, nn

from graphclust import Choice, Float, Graph, Pretrained, Training, param
from graphclust.embedding import principal_components
from graphclust.nn import (
    Adam,
    Autoencoder,
    EmbeddingTraining,
    NeuralClusterer,
    Pattern,
    Sampling,
    affine,
    attend,
    by_rows,
    divergence,
    glorots,
    product,
    sharpened,
    squared_error,
    sum_over_pairs,
)
from graphclust.propagation import row_normalised, with_loops

# The plain autoencoder's batch size in stage 1, which is the same as that of the method `ae`.
BATCH_SIZE = 256

# The graph autoencoder's first three weights are its encoder, and the rest are its decoder.
GRAPH_ENCODER_LAYERS = 3

# Rough allowances for the memory estimate: for each node and unit of `width`, for each node and
# principal component, for each pair that the loss samples, and for each edge.
BYTES_PER_UNIT = 160
BYTES_PER_COMPONENT = 48
BYTES_PER_PAIR = 48
BYTES_PER_EDGE = 300


class FusedAutoencoders(NeuralClusterer, Sampling):
    """DFCN's pretraining: each autoencoder on its own code, and then both on the fused code."""

    # The prediction runs the two encoders, and neither decoder.
    prediction_share = 0.13

    lr: float = param(1e-4, gt=0, search=Float(3e-5, 1e-3, log=True), doc="Learning rate.")
    separate_epochs: int = param(30, ge=0, doc="Epochs of pretraining before the codes are fused.")
    pca_dim: int = param(100, ge=1, search=Choice(50, 100), doc="Principal components fed in.")
    width: int = param(128, ge=1, doc="Hidden layers have width, 2·width and 4·width units.")
    code_size: int = param(20, ge=1, doc="Columns of the code Z.")
    gamma: float = param(0.1, ge=0, doc="γ, the weight of reconstructing the edges.")
    group: int = param(64, ge=2, doc="Each step's non-links are the pairs in groups of this size.")
    keys: int | None = param(
        512, ge=1, doc="Nodes sampled for the fusion to attend to; none is all, in quadratic time."
    )

    def start(self, graph: Graph) -> Training:
        """Prepare stages 1 and 2."""
        return FusionTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for both autoencoders' activations and the pairs of the loss."""
        per_node = (
            BYTES_PER_UNIT * self.width
            + BYTES_PER_COMPONENT * self.pca_dim
            + BYTES_PER_PAIR * self.group
        )
        return per_node * graph.n_nodes + BYTES_PER_EDGE * graph.n_edges


class DFCN(FusedAutoencoders):
    """K-means on the fused codes of a plain autoencoder and a graph autoencoder.

    Tu, Zhou, Liu, Guo, Cai, Zhu and Cheng, "Deep Fusion Clustering Network", AAAI 2021.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The fused codes Z.

    Examples
    --------
    >>> from graphclust import generate
    >>> DFCN(3, pretrain_epochs=2, epochs=2, width=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 20)
    """

    relative_cost = 150

    epochs: int = param(200, ge=1, doc="Epochs after pretraining.")
    lam: float = param(
        10.0, ge=0, search=Float(0.1, 30, log=True), doc="λ, self-training's weight."
    )
    pretrain_epochs: int = param(130, ge=1, doc="Epochs of pretraining, separate and then fused.")
    pretrain_lr: float = param(1e-3, gt=0, doc="Learning rate of pretraining.")

    def start(self, graph: Graph) -> Training:
        """Prepare to pretrain `FusedAutoencoders`, and then to add self-training."""
        fine_tuning = partial(DFCNTraining, self, graph)
        return Pretrained(self, graph, base=FusedAutoencoders, then=fine_tuning)


class Codes(NamedTuple):
    """The three codes of every node: Z, Z_A and Z_G."""

    fused: Tensor
    plain: Tensor
    graph: Tensor


class Network(nn.Module):
    """Both autoencoders and their fusion, with the graph and the inputs that they run on.

    Attributes
    ----------
    plain : graphclust.nn.Autoencoder
    graph : torch.nn.ParameterList
        The weights of the graph autoencoder.
    beta : torch.nn.Parameter
        β, the weight of the attention in the fusion.
    """

    def __init__(
        self,
        method: FusedAutoencoders,
        graph: Graph,
        dtype: torch.dtype,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.dtype = dtype
        self.components = method.stage(principal_components, graph, n_components=method.pca_dim)
        outer_widths = [self.components.shape[1], method.width, 2 * method.width]
        plain_widths = [*outer_widths, 4 * method.width, method.code_size]
        self.plain = Autoencoder(plain_widths, generator, activation="leaky_relu")
        self.graph = glorots([*outer_widths, method.code_size, *reversed(outer_widths)], generator)
        self.beta = nn.Parameter(torch.zeros(()))

    def set_graph(self, training: EmbeddingTraining) -> None:
        """Build Ā and X for the training's current graph, and the losses' targets if it goes on."""
        adjacency = row_normalised(with_loops(training.graph))
        components = self.components[training.nodes]
        self.adjacency = training.constant(adjacency)
        self.features = training.dense(components)
        if training.finished:
            return
        self.links = Pattern(adjacency, training.device)
        self.link_values = training.dense(adjacency.data)
        self.propagated_features = training.dense(adjacency @ components)

    def plain_codes(self) -> Tensor:
        """Return Z_A, the codes of the plain autoencoder."""
        features = self.features.to(self.dtype)
        return by_rows(lambda rows: self.plain.encoder(features[rows]), len(features)).float()

    def graph_codes(self) -> Tensor:
        """Return Z_G, the codes of the graph autoencoder, whose last encoding layer is linear."""
        *hidden_weights, last_weight = list(self.graph)[:GRAPH_ENCODER_LAYERS]
        hidden = self.graph_layers(self.features, hidden_weights)
        return self.adjacency @ product(hidden, last_weight.to(self.dtype)).float()

    def graph_decode(self, codes: Tensor) -> Tensor:
        """Return Ŷ, the graph autoencoder's reconstruction of ĀX."""
        return self.graph_layers(codes, list(self.graph)[GRAPH_ENCODER_LAYERS:]).float()

    def graph_layers(self, units: Tensor, weights: list[Tensor]) -> Tensor:
        """Apply the layer H ↦ Ā tanh(H W) for each weight W in turn."""
        units = units.to(self.dtype)
        for weight in weights:
            units = affine(units, weight.to(self.dtype), activation="tanh")
            units = self.adjacency.times_overwriting(units)
        return units

    def fuse(self, plain_codes: Tensor, graph_codes: Tensor, key_nodes: Tensor) -> Tensor:
        """Return Z = Z_L + β · softmax(Z_L Z_Lᵀ) Z_L, where Z_L = Ā · ½(Z_A + Z_G).

        The softmax runs over `key_nodes` only. With all nodes it is exact, in quadratic time.
        """
        local = self.adjacency @ ((plain_codes + graph_codes) / 2)
        return local + self.beta * attend(local, local.index_select(0, key_nodes))

    def plain_loss(self, codes: Tensor) -> Tensor:
        """Return L_A = MSE(X̂, X), where the plain decoder makes X̂ from `codes`."""
        return squared_error(self.plain.decoder(codes.to(self.dtype)), self.features)

    def adjacency_loss(
        self, graph_codes: Tensor, decoded: Tensor, group: int, generator: torch.Generator
    ) -> Tensor:
        """Estimate MSE(R, Ā), where R is the `reconstructed_adjacency` of Z_G and Ŷ.

        The squared error expands into ΣR² + ΣĀ ⊙ (Ā − 2R). The second sum runs over the links and
        is exact, so only the first is sampled, in groups of `group` nodes.
        """
        sum_of_squares = sum_over_pairs(
            lambda *inner_products: reconstructed_adjacency(*inner_products).square(),
            graph_codes,
            decoded,
            group=group,
            generator=generator,
        )
        at_links = reconstructed_adjacency(
            self.links.inner_products(graph_codes), self.links.inner_products(decoded)
        )
        total_error = sum_of_squares + self.link_values @ (self.link_values - 2 * at_links)
        return total_error / len(graph_codes) ** 2


def reconstructed_adjacency(code_products: Tensor, decoded_products: Tensor) -> Tensor:
    """Return entries of R = sigmoid(Z_G Z_Gᵀ) + sigmoid(ŶŶᵀ), from those of the two products."""
    return code_products.sigmoid() + decoded_products.sigmoid()


class FusionTraining(EmbeddingTraining):
    """Stages 1 and 2, on a new or a given network.

    Attributes
    ----------
    plain_optimiser, graph_optimiser : graphclust.nn.Adam
        Each trains one autoencoder in stage 1.
    optimiser : graphclust.nn.Adam
        Trains the whole network after that.
    """

    def __init__(
        self, method: FusedAutoencoders, graph: Graph, network: Network | None = None
    ) -> None:
        super().__init__(method, graph)
        self.method = method
        if network is None:
            network = Network(method, graph, self.dtype, self.init_generator)
        self.network = network.to(self.device)
        self.plain_optimiser = Adam(self.network.plain.parameters(), method.lr)
        self.graph_optimiser = Adam(self.network.graph.parameters(), method.lr)
        self.optimiser = Adam(self.network.parameters(), method.lr)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        """Have the network run on the current graph."""
        self.network.set_graph(self)

    def train_epoch(self) -> dict[str, Tensor]:
        """Run an epoch of stage 1, or after ``separate_epochs`` of them, one of stage 2."""
        if self.epoch < self.method.separate_epochs:
            return self.train_separately()
        losses = self.reconstruction_losses(self.encode(self.generator))
        self.optimiser.descend(losses["features"] + losses["graph"])
        return losses

    def train_separately(self) -> dict[str, Tensor]:
        """Train the graph autoencoder for one step, and the plain one for a pass of batches."""
        graph_codes = self.network.graph_codes()
        graph_loss = self.graph_loss(graph_codes, graph_codes)
        self.graph_optimiser.descend(graph_loss)
        return self.in_batches(BATCH_SIZE, self.train_plain_batch) | {"graph": graph_loss}

    def train_plain_batch(self, nodes: Tensor) -> dict[str, Tensor]:
        """Take one step of the plain autoencoder on the reconstruction of `nodes`."""
        features = self.network.features[nodes]
        loss = squared_error(self.network.plain(features.to(self.dtype)), features)
        self.plain_optimiser.descend(loss)
        return {"features": loss}

    def encode(self, generator: torch.Generator) -> Codes:
        """Return the three codes. `generator` samples the nodes that the fusion attends to."""
        plain = self.network.plain_codes()
        graph = self.network.graph_codes()
        order = torch.randperm(len(plain), generator=generator, device=self.device)
        fused = self.network.fuse(plain, graph, key_nodes=order[: self.method.keys])
        return Codes(fused, plain, graph)

    def reconstruction_losses(self, codes: Codes) -> dict[str, Tensor]:
        """Return L_A and L_G, with both decoders reading the fused codes."""
        return {
            "features": self.network.plain_loss(codes.fused),
            "graph": self.graph_loss(codes.fused, codes.graph),
        }

    def graph_loss(self, decoder_input: Tensor, graph_codes: Tensor) -> Tensor:
        """Return L_G = MSE(Ŷ, ĀX) + γ · MSE(R, Ā), where Ŷ is decoded from `decoder_input`."""
        decoded = self.network.graph_decode(decoder_input)
        adjacency_loss = self.network.adjacency_loss(
            graph_codes, decoded, self.method.group, self.generator
        )
        feature_loss = squared_error(decoded, self.network.propagated_features)
        return feature_loss + self.method.gamma * adjacency_loss

    def embed(self) -> Tensor:
        """Return the fused codes Z."""
        # A generator of its own keeps a prediction from changing the training's random draws.
        return self.encode(torch.Generator(self.device).manual_seed(self.seed)).fused


class DFCNTraining(FusionTraining):
    """Stage 3, which continues a pretraining with cluster centres and self-training."""

    method: DFCN

    def __init__(self, method: DFCN, graph: Graph, pretrained: FusionTraining) -> None:
        super().__init__(method, graph, pretrained.network)
        self.centres = self.initial_centres()
        parameters = chain(self.network.parameters(), self.centres.parameters())
        self.optimiser = Adam(parameters, method.lr)

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step on L_A + L_G + λ times the `self_training_loss`."""
        codes = self.encode(self.generator)
        losses = self.reconstruction_losses(codes)
        self_training = self.self_training_loss(codes)
        self.optimiser.descend(
            losses["features"] + losses["graph"] + self.method.lam * self_training
        )
        return losses | {"self_training": self_training}

    def self_training_loss(self, codes: Codes) -> Tensor:
        """Return the mean of KL(P‖Q), KL(P‖Q_A) and KL(P‖Q_G), where P is sharpened from Q."""
        log_q = self.centres(codes.fused)
        log_q_plain = self.centres(codes.plain)
        log_q_graph = self.centres(codes.graph)
        # The mean of three divergences from one target is the divergence of the mean logarithm.
        return divergence(sharpened(log_q), (log_q + log_q_plain + log_q_graph) / 3)
