"""SDCN and SDCN_Q: an autoencoder that feeds a graph network, layer by layer."""

from itertools import chain

from torch import Tensor

from graphclust import Float, Graph, Training, param
from graphclust.nn import (
    Adam,
    affine,
    divergence,
    glorots,
    log_softmax,
    product,
    sharpened,
    squared_error,
)
from graphclust.propagation import row_normalised, with_loops

from .ae import CodeTraining
from .dec import CentredTraining, PretrainedAE


class SDCN(PretrainedAE):
    """A graph network, fed by an autoencoder's layers and taught by its clusters.

    Bo, Wang, Shi, Zhu, Lu and Cui, "Structural Deep Clustering Network", WWW 2020.

    Examples
    --------
    >>> from graphclust import generate
    >>> SDCN(3, pretrain_epochs=2, epochs=2, width=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 10)
    """

    prediction_share = 0.75

    epochs: int = param(50, ge=1, doc="Epochs after pretraining.")
    lr: float = param(1e-3, gt=0, search=Float(1e-4, 2e-3, log=True), doc="Learning rate.")
    alpha: float = param(0.1, ge=0, search=Float(0.01, 1, log=True), doc="Weight of KL(P‖Q).")
    beta: float = param(0.01, ge=0, search=Float(1e-3, 0.1, log=True), doc="Weight of KL(P‖C).")

    def carry_on(self, graph: Graph, pretrained: CodeTraining) -> Training:
        return SDCNTraining(self, graph, pretrained)

    def memory_needed(self, graph: Graph) -> int:
        per_node = 120 * self.width + 20 * graph.n_features
        return super().memory_needed(graph) + per_node * graph.n_nodes + 100 * graph.n_edges


class SDCNQ(SDCN):
    """SDCN, read out from the autoencoder's clusters Q instead of the graph network's."""

    prediction_share = 0.05

    def carry_on(self, graph: Graph, pretrained: CodeTraining) -> Training:
        return SDCNQTraining(self, graph, pretrained)


class SDCNQTraining(CentredTraining):
    method: SDCN

    def __init__(self, method: SDCN, graph: Graph, pretrained: CodeTraining) -> None:
        super().__init__(method, graph, pretrained)
        assert self.k is not None
        self.branch = glorots([*method.widths(graph), self.k], self.init_generator).to(self.device)
        modules = self.autoencoder, self.centres, self.branch
        self.optimiser = Adam(chain(*(module.parameters() for module in modules)), method.lr)

    def see(self, graph: Graph) -> None:
        mean = row_normalised(with_loops(graph))
        self.mean, self.mean_features = self.constant(mean), self.constant(mean, self.features)
        self.target = self.dense(self.features)
        self.inputs = self.target.to(self.dtype)

    def train_epoch(self) -> dict[str, Tensor]:
        layers = self.autoencoder.encoder.activations(self.inputs)
        log_q = self.centres(self.placed(layers[-1]))
        target = sharpened(log_q)
        features = squared_error(self.autoencoder.decoder(layers[-1]), self.target)
        own, taught = divergence(target, log_q), divergence(target, self.log_c(layers))
        self.optimiser.descend(features + self.method.alpha * own + self.method.beta * taught)
        return {"features": features, "self_training": own, "graph_branch": taught}

    def log_c(self, layers: list[Tensor]) -> Tensor:
        """The graph branch: Gₗ₊₁ = ReLU(Ā · ½(Gₗ + Hₗ) · Wₗ₊₁), ending in a softmax.

        Each layer propagates on whichever side of its weight is narrower.
        """
        first, *middle, last = self.branch
        units = (self.mean_features @ first.to(self.dtype)).relu()
        for hidden, weight in zip(layers[:-1], middle, strict=True):
            halved = (weight / 2).to(self.dtype)
            if weight.shape[0] <= weight.shape[1]:
                units = affine(self.mean @ (units + hidden), halved, activation="relu")
            else:
                units = (self.mean @ product(units + hidden, halved)).relu()
        return log_softmax(self.mean @ ((units.float() + layers[-1]) @ last / 2))


class SDCNTraining(SDCNQTraining):
    def memberships(self) -> Tensor:
        return self.log_c(self.autoencoder.encoder.activations(self.inputs)).exp()
