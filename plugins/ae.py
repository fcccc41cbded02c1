"""The plain autoencoder, which DEC, IDEC and SDCN also start from."""

from typing import ClassVar

import torch
from sklearn.utils import gen_batches
from torch import Tensor
from torch.nn.functional import normalize

from graphclust import Choice, Float, Graph, Training, param
from graphclust.nn import (
    Adam,
    Autoencoder,
    EmbeddingTraining,
    NeuralClusterer,
    Sampling,
    squared_error,
)

ROWS_AT_ONCE = 2048
MOST_NODES = 50_000


class AE(NeuralClusterer, Sampling):
    """K-means on the codes of an autoencoder of the features. It ignores the edges.

    Hinton and Salakhutdinov, Science 2006, as trained by Bo et al., WWW 2020.

    Examples
    --------
    >>> from graphclust import generate
    >>> AE(3, epochs=2, width=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 10)
    """

    prediction_share: ClassVar[float] = 1.0

    epochs: int = param(30, ge=1, search=Choice(15, 30, 60), doc="Passes over the nodes.")
    lr: float = param(1e-3, gt=0, search=Float(2e-4, 3e-3, log=True), doc="Learning rate.")
    width: int = param(500, ge=1, doc="Hidden layers have width, width and 4·width units.")
    code_size: int = param(10, ge=1, search=Choice(10, 20), doc="Columns of the code Z.")
    batch_size: int = param(256, ge=1, doc="Nodes in a batch.")
    corruption: float = param(
        0.2, ge=0, lt=1, search=Choice(0.0, 0.2), doc="Share of the inputs zeroed in pretraining."
    )
    unit_codes: bool = param(True, doc="Whether codes are clustered at unit length.")

    def widths(self, graph: Graph) -> list[int]:
        return [graph.n_features, self.width, self.width, 4 * self.width, self.code_size]

    def start(self, graph: Graph) -> Training:
        return AutoencoderTraining(self, graph)

    def is_too_large(self, graph: Graph) -> bool:
        """Batches bound the memory, but thirty passes over a million nodes would take an hour."""
        return graph.n_nodes > MOST_NODES or super().is_too_large(graph)

    def memory_needed(self, graph: Graph) -> int:
        weights = 60 * (self.width + ROWS_AT_ONCE // 8) * (graph.n_features + 5 * self.width)
        return weights + 40 * self.code_size * graph.n_nodes


class CodeTraining(EmbeddingTraining):
    """Holds an autoencoder, whose codes are the embedding."""

    method: AE
    autoencoder: Autoencoder

    def rows(self, nodes: Tensor) -> Tensor:
        return self.dense(self.features[nodes.numpy()])

    def embed(self) -> Tensor:
        # Kept in a list, each band's codes would pin the freed memory around them.
        codes = torch.empty(self.graph.n_nodes, self.method.code_size, device=self.device)
        for rows in gen_batches(len(codes), ROWS_AT_ONCE):
            codes[rows] = self.autoencoder.encoder(self.dense(self.features[rows]).to(self.dtype))
        return self.placed(codes)

    def placed(self, codes: Tensor) -> Tensor:
        """Where codes stand for clustering. Their length mostly tells how many words a node has."""
        return normalize(codes.float()) if self.method.unit_codes else codes.float()


class AutoencoderTraining(CodeTraining):
    def __init__(self, method: AE, graph: Graph) -> None:
        super().__init__(method, graph)
        self.method = method
        self.autoencoder = Autoencoder(method.widths(graph), self.init_generator).to(self.device)
        self.optimiser = Adam(self.autoencoder.parameters(), method.lr)

    def train_epoch(self) -> dict[str, Tensor]:
        return self.in_batches(self.method.batch_size, self.update)

    def update(self, nodes: Tensor) -> dict[str, Tensor]:
        inputs = rows = self.rows(nodes)
        if (kept := 1 - self.method.corruption) < 1:
            inputs = rows * torch.empty_like(rows).bernoulli_(kept, generator=self.generator) / kept
        loss = squared_error(self.autoencoder(inputs.to(self.dtype)), rows)
        self.optimiser.descend(loss)
        return {"features": loss}
