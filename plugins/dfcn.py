"""DFCN: the fusion of a plain autoencoder and a graph autoencoder."""

from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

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
    divergence,
    glorots,
    product,
    sharpened,
    squared_error,
    sum_over_pairs,
)
from graphclust.propagation import row_normalised, with_loops

BATCH_SIZE = 256


class FusedAutoencoders(NeuralClusterer, Sampling):
    """DFCN's pretraining: each autoencoder on its own code, and then both on the fused code."""

    prediction_share = 0.32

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
        return FusionTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        per_node = 160 * self.width + 48 * self.pca_dim + 48 * self.group
        return per_node * graph.n_nodes + 300 * graph.n_edges


class DFCN(FusedAutoencoders):
    """K-means on the fused codes of a plain autoencoder and a graph autoencoder.

    Tu, Zhou, Liu, Guo, Cai, Zhu and Cheng, "Deep Fusion Clustering Network", AAAI 2021.

    Examples
    --------
    >>> from graphclust import generate
    >>> DFCN(3, pretrain_epochs=2, epochs=2, width=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 20)
    """

    epochs: int = param(200, ge=1, doc="Epochs after pretraining.")
    lam: float = param(
        10.0, ge=0, search=Float(0.1, 30, log=True), doc="λ, self-training's weight."
    )
    pretrain_epochs: int = param(130, ge=1, doc="Epochs of pretraining, separate and then fused.")
    pretrain_lr: float = param(1e-3, gt=0, doc="Learning rate of pretraining.")

    def start(self, graph: Graph) -> Training:
        return Pretrained(self, graph, FusedAutoencoders, partial(DFCNTraining, self, graph))


class Network(nn.Module):
    """Both autoencoders, with the graph and the inputs that they read."""

    def __init__(self, method: FusedAutoencoders, graph: Graph, owner: EmbeddingTraining) -> None:
        super().__init__()
        self.components = method.stage(principal_components, graph, n_components=method.pca_dim)
        outer = [self.components.shape[1], method.width, 2 * method.width]
        self.dtype, generator = owner.dtype, owner.init_generator
        self.plain = Autoencoder(
            [*outer, 4 * method.width, method.code_size], generator, "leaky_relu"
        )
        self.graph = glorots([*outer, method.code_size, *outer[::-1]], generator)
        self.beta = nn.Parameter(torch.zeros(()))

    def see(self, owner: EmbeddingTraining) -> None:
        mean, components = row_normalised(with_loops(owner.graph)), self.components[owner.nodes]
        self.links, self.link_values = Pattern(mean, owner.device), owner.dense(mean.data)
        self.mean = owner.constant(mean)
        self.features, self.mean_features = owner.dense(components), owner.dense(mean @ components)

    def plain_code(self) -> Tensor:
        """Z_A."""
        return self.plain.encoder.forward(self.features.to(self.dtype)).float()

    def graph_code(self) -> Tensor:
        """Z_G."""
        hidden = self.graph_layers(self.features, [self.graph[0], self.graph[1]])
        return self.mean @ product(hidden, self.graph[2].to(self.dtype)).float()

    def graph_layers(self, units: Tensor, weights: list[Tensor]) -> Tensor:
        """Ā tanh(HW) for each W in turn."""
        units = units.to(self.dtype)
        for weight in weights:
            units = self.mean @ affine(units, weight.to(self.dtype), activation="tanh")
        return units

    def fuse(self, plain: Tensor, graph: Tensor, keys: Tensor) -> Tensor:
        """Z = Z_L + β · softmax(Z_L Z_Lᵀ) Z_L, where Z_L = Ā · ½(Z_A + Z_G), over `keys`."""
        local = self.mean @ ((plain + graph) / 2)
        others = local.index_select(0, keys)[None, None]
        attended = scaled_dot_product_attention(local[None, None], others, others, scale=1.0)
        return local + self.beta * attended[0, 0]

    def plain_loss(self, codes: Tensor) -> Tensor:
        """L_A."""
        return squared_error(self.plain.decoder(codes.to(self.dtype)), self.features)

    def graph_losses(
        self, codes: Tensor, graph_codes: Tensor, group: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """MSE(Ŷ, ĀX), and MSE(R, Ā) expanded as ΣR² − 2ΣR⊙Ā + ΣĀ² so that only ΣR² is sampled."""
        decoded = self.graph_layers(codes, list(self.graph)[3:]).float()
        squares = sum_over_pairs(
            lambda *logits: _rebuilt(*logits).square(),
            graph_codes,
            decoded,
            group=group,
            generator=generator,
        )
        rebuilt = _rebuilt(*map(self.links.inner_products, (graph_codes, decoded)))
        error = squares + self.link_values @ (self.link_values - 2 * rebuilt)
        return squared_error(decoded, self.mean_features), error / len(codes) ** 2


def _rebuilt(of_codes: Tensor, of_decoded: Tensor) -> Tensor:
    """R = sigmoid(Z_G Z_Gᵀ) + sigmoid(ŶŶᵀ)."""
    return of_codes.sigmoid() + of_decoded.sigmoid()


class FusionTraining(EmbeddingTraining):
    def __init__(
        self, method: FusedAutoencoders, graph: Graph, network: Network | None = None
    ) -> None:
        super().__init__(method, graph)
        self.method = method
        self.network = network or Network(method, graph, self).to(self.device)
        self.plain_optimiser = Adam(self.network.plain.parameters(), method.lr)
        self.graph_optimiser = Adam(self.network.graph.parameters(), method.lr)
        self.optimiser = Adam(self.network.parameters(), method.lr)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        self.network.see(self)

    def train_epoch(self) -> dict[str, Tensor]:
        if self.epoch < self.method.separate_epochs:
            codes = self.network.graph_code()
            graph = self.graph_loss(codes, codes)
            self.graph_optimiser.descend(graph)
            return self.in_batches(BATCH_SIZE, self.update_plain) | {"graph": graph}
        fused, _, graph_codes = self.codes(self.generator)
        features, graph = self.network.plain_loss(fused), self.graph_loss(fused, graph_codes)
        self.optimiser.descend(features + graph)
        return {"features": features, "graph": graph}

    def update_plain(self, nodes: Tensor) -> dict[str, Tensor]:
        rows = self.network.features[nodes]
        loss = squared_error(self.network.plain(rows.to(self.dtype)), rows)
        self.plain_optimiser.descend(loss)
        return {"features": loss}

    def codes(self, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Z, Z_A and Z_G."""
        plain, graph = self.network.plain_code(), self.network.graph_code()
        order = torch.randperm(len(plain), generator=generator, device=self.device)
        return self.network.fuse(plain, graph, order[: self.method.keys]), plain, graph

    def graph_loss(self, codes: Tensor, graph_codes: Tensor) -> Tensor:
        """L_G."""
        features, links = self.network.graph_losses(
            codes, graph_codes, self.method.group, self.generator
        )
        return features + self.method.gamma * links

    def embed(self) -> Tensor:
        return self.codes(torch.Generator(self.device).manual_seed(self.seed))[0]


class DFCNTraining(FusionTraining):
    method: DFCN

    def __init__(self, method: DFCN, graph: Graph, pretrained: FusionTraining) -> None:
        super().__init__(method, graph, pretrained.network)
        self.centres = self.initial_centres()
        self.optimiser = Adam(
            chain(self.network.parameters(), self.centres.parameters()), method.lr
        )

    def train_epoch(self) -> dict[str, Tensor]:
        codes = self.codes(self.generator)
        features, graph = self.network.plain_loss(codes[0]), self.graph_loss(codes[0], codes[2])
        fused, plain, of_graph = map(self.centres, codes)
        # The mean of three divergences from one target is the divergence of the mean logarithm.
        own = divergence(sharpened(fused), (fused + plain + of_graph) / 3)
        self.optimiser.descend(features + graph + self.method.lam * own)
        return {"features": features, "graph": graph, "self_training": own}
