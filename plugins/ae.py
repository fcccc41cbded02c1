"""The plain autoencoder, which is also the pretraining of DEC, IDEC and SDCN."""

from typing import ClassVar

from torch import Tensor
from torch.nn.functional import normalize

from graphclust import Choice, Float, Graph, Training, param
from graphclust.nn import (
    Adam,
    Autoencoder,
    EmbeddingTraining,
    NeuralClusterer,
    Sampling,
    by_rows,
    dropout,
    squared_error,
)

# On a larger graph, each epoch trains on a sample. Mini-batches bound the memory at any size, so
# this limit is a judgement about time.
MOST_UNSAMPLED_NODES = 50_000

# One batch may hold the whole of the largest graph that can be read.
MAX_BATCH_NODES = 200_000_000

# Rough allowances for the memory estimate. A weight comes with its gradient and Adam's state,
# and a unit with its activations for a band of nodes.
BYTES_PER_WEIGHT = 30
BYTES_PER_UNIT = 15_360
BYTES_PER_CODE_VALUE = 40


class AE(NeuralClusterer, Sampling):
    """K-means on the codes of an autoencoder of the features. It ignores the edges.

    Hinton and Salakhutdinov, Science 2006, as trained by Bo et al., WWW 2020.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The codes Z.

    Examples
    --------
    >>> from graphclust import generate
    >>> AE(3, epochs=2, width=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 10)
    """

    relative_cost = 70

    # Training is in mini-batches, so predicting takes as much memory as training does.
    prediction_share: ClassVar[float] = 1.0

    epochs: int = param(30, ge=1, search=Choice(15, 30, 60), doc="Passes over the nodes.")
    lr: float = param(1e-3, gt=0, search=Float(2e-4, 3e-3, log=True), doc="Learning rate.")
    width: int = param(500, ge=1, doc="Hidden layers have width, width and 4·width units.")
    code_size: int = param(10, ge=1, search=Choice(10, 20), doc="Columns of the code Z.")
    batch_size: int = param(256, ge=1, le=MAX_BATCH_NODES, doc="Nodes in a batch.")
    corruption: float = param(
        0.2, ge=0, lt=1, search=Choice(0.0, 0.2), doc="Share of the inputs zeroed in pretraining."
    )
    unit_codes: bool = param(True, doc="Whether codes are clustered at unit length.")

    def widths(self, graph: Graph) -> list[int]:
        """Return the encoder's widths, which by default are Bo et al.'s d, 500, 500, 2000, 10."""
        return [graph.n_features, self.width, self.width, 4 * self.width, self.code_size]

    def start(self, graph: Graph) -> Training:
        """Prepare to train the autoencoder."""
        return AutoencoderTraining(self, graph)

    def is_too_large(self, graph: Graph) -> bool:
        """Return whether full passes over the nodes would take too much time or memory."""
        return graph.n_nodes > MOST_UNSAMPLED_NODES or super().is_too_large(graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the weights, one band's activations, and every node's code."""
        # Each of the encoder's large matrices has `width` on one side. These are the other sides.
        n_units = graph.n_features + self.width + 4 * self.width
        # The decoder is as large as the encoder.
        n_weights = 2 * self.width * n_units
        return (
            BYTES_PER_WEIGHT * n_weights
            + BYTES_PER_UNIT * n_units
            + BYTES_PER_CODE_VALUE * self.code_size * graph.n_nodes
        )


class CodeTraining(EmbeddingTraining):
    """The base of trainings whose embedding is the codes of their `autoencoder`."""

    method: AE
    autoencoder: Autoencoder

    def feature_rows(self, nodes: Tensor | slice) -> Tensor:
        """Return the features of some nodes, as a dense float32 tensor."""
        rows = nodes if isinstance(nodes, slice) else nodes.numpy()
        return self.dense(self.features[rows])

    def embed(self) -> Tensor:
        """Return every node's code, in the form in which it is clustered."""

        def encode(rows: slice) -> Tensor:
            return self.autoencoder.encoder.forward(self.feature_rows(rows).to(self.dtype))

        return self.for_clustering(by_rows(encode, self.graph.n_nodes))

    def for_clustering(self, codes: Tensor) -> Tensor:
        """Return the codes in float32, and scaled to unit length if ``unit_codes`` is set.

        A code's length mostly tells how many words a node has, and not which cluster it is in.
        """
        if self.method.unit_codes:
            return normalize(codes.float())
        return codes.float()


class AutoencoderTraining(CodeTraining):
    """Trains a denoising autoencoder in mini-batches."""

    def __init__(self, method: AE, graph: Graph) -> None:
        super().__init__(method, graph)
        self.method = method
        self.autoencoder = Autoencoder(method.widths(graph), self.init_generator).to(self.device)
        self.optimiser = Adam(self.autoencoder.parameters(), method.lr)

    def train_epoch(self) -> dict[str, Tensor]:
        """Make one pass over the nodes."""
        return self.in_batches(self.method.batch_size, self.train_batch)

    def train_batch(self, nodes: Tensor) -> dict[str, Tensor]:
        """Take one step on MSE(X̂, X), where X̂ is reconstructed from corrupted features."""
        features = self.feature_rows(nodes)
        corrupted = dropout(features, self.method.corruption, self.generator)
        loss = squared_error(self.autoencoder(corrupted.to(self.dtype)), features)
        self.optimiser.descend(loss)
        return {"features": loss}
