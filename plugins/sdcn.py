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

import torch
from torch import Tensor

from graphclust import Float, Graph, Training, param
from graphclust.nn import (
    Adam,
    affine,
    by_rows,
    divergence,
    glorots,
    log_softmax,
    product,
    sharpened,
    squared_error,
)
from graphclust.propagation import row_normalised, with_loops

from .ae import CodeTraining
from .dec import FineTuning, PretrainedAE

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

    # The prediction runs in bands, and holds only one layer's input for all nodes.
    prediction_share = 0.055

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
    prediction_share = 0.018

    def start_fine_tuning(self, graph: Graph, pretrained: CodeTraining) -> Training:
        """Prepare SDCN's training, with Q as its prediction."""
        return SDCNQTraining(self, graph, pretrained)


class LayerInput(NamedTuple):
    """What a layer of the graph branch propagates, for all nodes.

    A layer computes Ā·S·W, and is cheapest when Ā multiplies the narrower of S and S·W. So either
    `signal` is S and `pending_weight` is W, or `signal` is S·W and no weight is pending.
    """

    signal: Tensor
    pending_weight: Tensor | None


class Outputs(NamedTuple):
    """The codes Z and the soft clusters C of every node."""

    codes: Tensor
    clusters: Tensor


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
        """Build Ā and X, and the decoder's target if training goes on."""
        self.adjacency = self.constant(row_normalised(with_loops(graph)))
        self.inputs = self.constant(self.features)
        if not self.finished:
            self.dense_features = self.dense(self.features)

    def train_epoch(self) -> dict[str, Tensor]:
        """Refresh P, and take one step on the three losses."""
        layers = self.autoencoder.encoder.activations(self.dense_features.to(self.dtype))
        codes = layers[-1]
        log_q = self.centres(self.for_clustering(codes))
        target = sharpened(log_q)
        # In training there is a single band, whose rows are the whole layer.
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
        return self.once(self.outputs).clusters

    def embed(self) -> Tensor:
        """Return the codes Z. After the last epoch, the pass that gives C gives them too."""
        if not self.finished:
            return super().embed()
        return self.for_clustering(self.once(self.outputs).codes)

    def outputs(self) -> Outputs:
        """Run both branches, without holding a hidden layer of the encoder for all nodes."""
        encoder = self.autoencoder.encoder
        n_layers = len(encoder.weights)
        shape = self.graph.n_nodes, self.method.code_size
        codes = torch.empty(shape, dtype=self.dtype, device=self.device)

        def encoder_layer(rows: slice, depth: int) -> Tensor:
            if depth == n_layers:
                return codes[rows]
            features = self.feature_rows(rows).to(self.dtype)
            if depth < n_layers - 1:
                return encoder.activations(features, depth)[-1]
            # The last hidden layer is most of the work, so the codes are taken while it is at hand.
            *_, last_hidden, codes[rows] = encoder.activations(features)
            return last_hidden

        return Outputs(codes, self.log_c(encoder_layer).exp())

    def log_c(self, encoder_layers: EncoderLayers) -> Tensor:
        """Run the graph branch, and return log C."""
        first, *middle, last = self.branch
        # The ½ of ½(Gₗ + Hₗ) is applied to the weights, which are smaller than the activations.
        middle = [(weight / 2).to(self.dtype) for weight in middle]
        last = last / 2

        layer_input = LayerInput(self.inputs @ first.to(self.dtype), pending_weight=None)
        for depth, weight in enumerate(middle, start=1):
            n_inputs, n_outputs = weight.shape
            layer_input = self.deliver(
                layer_input, encoder_layers, depth, weight, propagate_first=n_inputs <= n_outputs
            )
        layer_input = self.deliver(
            layer_input, encoder_layers, len(middle) + 1, last, propagate_first=False
        )
        return log_softmax(self.adjacency @ layer_input.signal)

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
        applied here, unless the next layer is to `propagate_first`. The input may be overwritten.
        """
        propagated = self.adjacency.times_overwriting(layer_input.signal)

        def combine(rows: slice) -> Tensor:
            if layer_input.pending_weight is None:
                units = propagated[rows].relu()
            else:
                units = affine(propagated[rows], layer_input.pending_weight, activation="relu")
            combined = units + encoder_layers(rows, depth)
            if propagate_first:
                return combined
            return product(combined.to(next_weight.dtype), next_weight)

        keeps_width = propagate_first and len(next_weight) == propagated.shape[1]
        signal = by_rows(combine, len(propagated), reusing=propagated if keeps_width else None)
        return LayerInput(signal, pending_weight=next_weight if propagate_first else None)


class SDCNQTraining(SDCNTraining):
    """The same training, in which the graph branch still shapes the encoder through H₁ to H₄."""

    def memberships(self) -> Tensor:
        """Return the autoencoder's soft assignments Q."""
        return self.log_q().exp()

    def embed(self) -> Tensor:
        """Return the codes Z, without running the graph branch."""
        return CodeTraining.embed(self)
