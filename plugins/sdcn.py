"""SDCN and SDCN_Q: an autoencoder that feeds a graph network, layer by layer."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from sklearn.utils import gen_batches
from torch import Tensor

from graphclust import Float, Graph, Training, param
from graphclust.nn import (
    Adam,
    Constant,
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

# After training on subgraphs, the whole graph is predicted in bands of this many nodes.
LAST_BAND = 4096


class SDCN(PretrainedAE):
    """A graph network, fed by an autoencoder's layers and taught by its clusters.

    Bo, Wang, Shi, Zhu, Lu and Cui, "Structural Deep Clustering Network", WWW 2020.

    Examples
    --------
    >>> from graphclust import generate
    >>> SDCN(3, pretrain_epochs=2, epochs=2, width=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 10)
    """

    prediction_share = 0.11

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


class Band(NamedTuple):
    """Some rows of Ā and of X."""

    rows: slice
    mean: Constant
    features: Constant


class SDCNQTraining(CentredTraining):
    method: SDCN

    def __init__(self, method: SDCN, graph: Graph, pretrained: CodeTraining) -> None:
        super().__init__(method, graph, pretrained)
        assert self.k is not None
        self.branch = glorots([*method.widths(graph), self.k], self.init_generator).to(self.device)
        modules = self.autoencoder, self.centres, self.branch
        self.optimiser = Adam(chain(*(module.parameters() for module in modules)), method.lr)

    def see(self, graph: Graph) -> None:
        mean, n = row_normalised(with_loops(graph)), graph.n_nodes
        self.bands = [
            Band(rows, self.constant(mean[rows]), self.constant(self.features[rows]))
            for rows in gen_batches(n, LAST_BAND if self.finished else n)
        ]
        if not self.finished:
            self.target = self.dense(self.features)

    def train_epoch(self) -> dict[str, Tensor]:
        layers = self.autoencoder.encoder.activations(self.target.to(self.dtype))
        log_q = self.centres(self.placed(layers[-1]))
        target, log_c = sharpened(log_q), self.log_c(lambda _, depth: layers[depth - 1])
        features = squared_error(self.autoencoder.decoder(layers[-1]), self.target)
        own, taught = divergence(target, log_q), divergence(target, log_c)
        self.optimiser.descend(features + self.method.alpha * own + self.method.beta * taught)
        return {"features": features, "self_training": own, "graph_branch": taught}

    def log_c(self, hidden: Callable[[slice, int], Tensor]) -> Tensor:
        """The graph branch: Gₗ₊₁ = ReLU(Ā · ½(Gₗ + Hₗ) · Wₗ₊₁), ending in a softmax.

        ``hidden(rows, l)`` gives Hₗ. Each layer propagates on whichever side of its weight is
        narrower, and only what it propagates is held for all the bands at once.
        """
        first, *middle, last = self.branch
        weights = [*((weight / 2).to(self.dtype) for weight in middle), last / 2]
        sent, owed = self.joined(band.features @ first.to(self.dtype) for band in self.bands), None

        def onward(band: Band, depth: int, weight: Tensor | None) -> Tensor:
            units = band.mean @ sent
            units = units.relu() if owed is None else affine(units, owed, activation="relu")
            mixed = units + hidden(band.rows, depth)
            return mixed if weight is None else product(mixed.to(weight.dtype), weight)

        for depth, weight in enumerate(weights, 1):
            widens = weight.shape[0] <= weight.shape[1] and depth < len(weights)
            now, later = (None, weight) if widens else (weight, None)
            sent, owed = self.joined(onward(band, depth, now) for band in self.bands), later
        return log_softmax(self.joined(band.mean @ sent for band in self.bands))

    def joined(self, parts: Iterator[Tensor]) -> Tensor:
        """One part for each band. ``torch.cat`` would hold them all twice."""
        first = next(parts)
        if len(self.bands) == 1:
            return first
        whole = first.new_empty(self.graph.n_nodes, first.shape[1])
        for band, part in zip(self.bands, chain([first], parts), strict=True):
            whole[band.rows] = part
        return whole


class SDCNTraining(SDCNQTraining):
    def memberships(self) -> Tensor:
        def hidden(rows: slice, depth: int) -> Tensor:
            inputs = self.dense(self.features[rows]).to(self.dtype)
            return self.autoencoder.encoder.activations(inputs, depth)[-1]

        return self.log_c(hidden).exp()
