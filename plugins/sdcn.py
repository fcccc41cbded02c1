"""SDCN and SDCN_Q: an autoencoder that feeds a graph network, layer by layer.

The autoencoder's layers give H₁ to H₄, of which the last is the code Z. The graph branch is::

    G₁   = ReLU(Ā X W₁)
    Gₗ₊₁ = ReLU(Ā · ½(Gₗ + Hₗ) · Wₗ₊₁)      for l = 1, 2, 3
    C    = softmax(Ā · ½(G₄ + H₄) · W₅)

Both the autoencoder's soft assignments Q and the graph branch's C are trained toward DEC's target
P. SDCN then predicts by C, and SDCN_Q by Q.
"""

from collections.abc import Callable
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
    fill_in_bands,
    glorots,
    log_softmax,
    product,
    sharpened,
    squared_error,
)
from graphclust.propagation import row_normalised, with_loops

from .ae import CodeTraining
from .dec import FineTuning, PretrainedAE

# After training on subgraphs, the whole graph is predicted in bands of this many nodes. It is a
# judgement between memory and the efficiency of large products.
PREDICTION_BAND_NODES = 4096

# Rough allowances for the memory estimate: for each node and unit of `width`, for each node and
# feature, and for each edge.
BYTES_PER_UNIT = 120
BYTES_PER_FEATURE = 20
BYTES_PER_EDGE = 100

# A function that takes some rows and a depth l, and returns those rows of Hₗ.
type EncoderLayers = Callable[[slice, int], Tensor]


class SDCN(PretrainedAE):
    """A graph network, fed by an autoencoder's layers and taught by its clusters.

    Bo, Wang, Shi, Zhu, Lu and Cui, "Structural Deep Clustering Network", WWW 2020.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The autoencoder's codes Z.
    probabilities_ : ndarray of shape (n_nodes, n_clusters)
        The graph branch's soft clusters C.

    Examples
    --------
    >>> from graphclust import generate
    >>> SDCN(3, pretrain_epochs=2, epochs=2, width=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 10)
    """

    relative_cost = 300

    # The prediction runs in bands, and holds only two layers' inputs for all nodes.
    prediction_share = 0.11

    epochs: int = param(50, ge=1, doc="Epochs after pretraining.")
    lr: float = param(1e-3, gt=0, search=Float(1e-4, 2e-3, log=True), doc="Learning rate.")
    alpha: float = param(0.1, ge=0, search=Float(0.01, 1, log=True), doc="Weight of KL(P‖Q).")
    beta: float = param(0.01, ge=0, search=Float(1e-3, 0.1, log=True), doc="Weight of KL(P‖C).")

    def start_fine_tuning(self, graph: Graph, pretrained: CodeTraining) -> Training:
        """Prepare to train the autoencoder, the centres and the graph branch together."""
        return SDCNTraining(self, graph, pretrained)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the autoencoder, and for both branches' full-batch activations."""
        per_node = BYTES_PER_UNIT * self.width + BYTES_PER_FEATURE * graph.n_features
        full_batch = per_node * graph.n_nodes + BYTES_PER_EDGE * graph.n_edges
        return super().memory_needed(graph) + full_batch


class SDCNQ(SDCN):
    """SDCN, read out from the autoencoder's clusters Q instead of the graph network's.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The autoencoder's codes Z.
    probabilities_ : ndarray of shape (n_nodes, n_clusters)
        The soft assignments Q.
    """

    # The prediction does not run the graph branch.
    prediction_share = 0.05

    def start_fine_tuning(self, graph: Graph, pretrained: CodeTraining) -> Training:
        """Prepare SDCN's training, with Q as its prediction."""
        return SDCNQTraining(self, graph, pretrained)


class Band(NamedTuple):
    """Some consecutive nodes, with their rows of Ā and of X."""

    rows: slice
    adjacency: Constant
    features: Constant


class LayerInput(NamedTuple):
    """What a layer of the graph branch propagates, for all nodes.

    A layer computes Ā·S·W, and is cheapest when Ā multiplies the narrower of S and S·W. So either
    `signal` is S and `pending_weight` is W, or `signal` is S·W and no weight is pending.
    """

    signal: Tensor
    pending_weight: Tensor | None


def graph_layer(band: Band, layer_input: LayerInput) -> Tensor:
    """Return a band's rows of Gₗ = ReLU(Ā·S·W)."""
    propagated = band.adjacency @ layer_input.signal
    if layer_input.pending_weight is None:
        return propagated.relu()
    return affine(propagated, layer_input.pending_weight, activation="relu")


class SDCNTraining(FineTuning):
    """Minimises MSE(X̂, X) + α · KL(P‖Q) + β · KL(P‖C), in one full-batch step an epoch."""

    method: SDCN

    def __init__(self, method: SDCN, graph: Graph, pretrained: CodeTraining) -> None:
        super().__init__(method, graph, pretrained)
        assert self.k is not None
        self.branch = glorots([*method.widths(graph), self.k], self.init_generator).to(self.device)
        parameters = chain(
            self.autoencoder.parameters(), self.centres.parameters(), self.branch.parameters()
        )
        self.optimiser = Adam(parameters, method.lr)

    def see(self, graph: Graph) -> None:
        """Build Ā and X: as one band for training, or as many for the last prediction."""
        adjacency = row_normalised(with_loops(graph))
        band_nodes = PREDICTION_BAND_NODES if self.finished else graph.n_nodes
        self.bands = [
            Band(rows, self.constant(adjacency[rows]), self.constant(self.features[rows]))
            for rows in gen_batches(graph.n_nodes, band_nodes)
        ]
        if not self.finished:
            self.dense_features = self.dense(self.features)

    def train_epoch(self) -> dict[str, Tensor]:
        """Refresh P, and take one step on the three losses."""
        layers = self.autoencoder.encoder.activations(self.dense_features.to(self.dtype))
        codes = layers[-1]
        log_q = self.centres(self.for_clustering(codes))
        target = sharpened(log_q)
        # In training there is a single band, so its rows are the whole layer.
        log_c = self.log_c(lambda rows, depth: layers[depth - 1])

        reconstruction = squared_error(self.autoencoder.decoder(codes), self.dense_features)
        self_training = divergence(target, log_q)
        graph_branch = divergence(target, log_c)
        self.optimiser.descend(
            reconstruction + self.method.alpha * self_training + self.method.beta * graph_branch
        )
        return {
            "features": reconstruction,
            "self_training": self_training,
            "graph_branch": graph_branch,
        }

    def memberships(self) -> Tensor:
        """Return the graph branch's soft clusters C."""
        return self.log_c(self.encoder_layer).exp()

    def encoder_layer(self, rows: slice, depth: int) -> Tensor:
        """Compute some rows of Hₗ for l = `depth`, so that no layer is held for all nodes."""
        features = self.feature_rows(rows).to(self.dtype)
        return self.autoencoder.encoder.activations(features, depth)[-1]

    def log_c(self, encoder_layers: EncoderLayers) -> Tensor:
        """Run the graph branch, and return log C."""
        first, *middle, last = self.branch
        # The ½ of ½(Gₗ + Hₗ) is applied to the weights, which are smaller than the activations.
        middle = [(weight / 2).to(self.dtype) for weight in middle]
        last = last / 2

        layer_input = LayerInput(
            signal=self.over_bands(lambda band: band.features @ first.to(self.dtype)),
            pending_weight=None,
        )
        for depth, weight in enumerate(middle, start=1):
            n_inputs, n_outputs = weight.shape
            layer_input = self.deliver(
                layer_input, encoder_layers, depth, weight, propagate_first=n_inputs <= n_outputs
            )
        layer_input = self.deliver(
            layer_input, encoder_layers, len(middle) + 1, last, propagate_first=False
        )
        return log_softmax(self.over_bands(lambda band: band.adjacency @ layer_input.signal))

    def deliver(
        self,
        layer_input: LayerInput,
        encoder_layers: EncoderLayers,
        depth: int,
        next_weight: Tensor,
        *,
        propagate_first: bool,
    ) -> LayerInput:
        """Compute Gₗ for l = `depth`, and add Hₗ to it. This is the paper's delivery operator.

        The result is the input of the next layer, whose weight is `next_weight`. That weight is
        applied here, unless the next layer is to `propagate_first`.
        """

        def combine(band: Band) -> Tensor:
            combined = graph_layer(band, layer_input) + encoder_layers(band.rows, depth)
            if propagate_first:
                return combined
            return product(combined.to(next_weight.dtype), next_weight)

        pending_weight = next_weight if propagate_first else None
        return LayerInput(self.over_bands(combine), pending_weight)

    def over_bands(self, compute: Callable[[Band], Tensor]) -> Tensor:
        """Return an array with a row for every node, computed one band at a time."""
        return fill_in_bands(map(compute, self.bands), self.graph.n_nodes)


class SDCNQTraining(SDCNTraining):
    """The same training, in which the graph branch still shapes the encoder through H₁ to H₄."""

    def memberships(self) -> Tensor:
        """Return the autoencoder's soft assignments Q."""
        return self.log_q().exp()
