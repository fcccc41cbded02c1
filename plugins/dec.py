"""DEC and IDEC: an autoencoder's clusters, sharpened by self-training."""

from functools import partial
from itertools import chain

import torch
from torch import Tensor

from graphclust import Choice, Float, Graph, Pretrained, Training, param
from graphclust.nn import Adam, Momentum, Optimiser, divergence, sharpened, squared_error

from .ae import AE, CodeTraining

GPU_CHECK_EVERY = 5


class PretrainedAE(AE):
    """A method that starts from a trained `AE`, and from k-means on its codes."""

    provides = ("embedding", "probabilities")

    # These shape the pretraining, which a study's trials share as long as it does not vary.
    code_size: int = param(10, ge=1, doc="Columns of the code Z.")
    corruption: float = param(0.2, ge=0, lt=1, doc="Share of the inputs zeroed in pretraining.")
    pretrain_epochs: int = param(30, ge=1, doc="Epochs of the autoencoder alone.")
    pretrain_lr: float = param(1e-3, gt=0, doc="Learning rate of the autoencoder alone.")

    def start(self, graph: Graph) -> Training:
        return Pretrained(self, graph, AE, partial(self.carry_on, graph))

    def carry_on(self, graph: Graph, pretrained: CodeTraining) -> Training:
        raise NotImplementedError


class CentredTraining(CodeTraining):
    """Takes over a pretrained autoencoder, and predicts by Q."""

    def __init__(self, method: PretrainedAE, graph: Graph, pretrained: CodeTraining) -> None:
        super().__init__(method, graph)
        self.method, self.autoencoder = method, pretrained.autoencoder
        self.see(self.graph)
        self.centres = self.initial_centres()

    def memberships(self) -> Tensor:
        return self.centres.forward(self.once(self.embed)).exp()


class DEC(PretrainedAE):
    """Pull an autoencoder's codes toward their nearest centres. It ignores the edges.

    Xie, Girshick and Farhadi, "Unsupervised Deep Embedding for Clustering Analysis", ICML 2016.

    Examples
    --------
    >>> from graphclust import generate
    >>> DEC(3, pretrain_epochs=2, width=8).fit(generate(60, 3).graph).probabilities_.shape
    (60, 3)
    """

    epochs: int = param(50, ge=1, doc="Most epochs of self-training; each refreshes the target P.")
    lr: float = param(0.01, gt=0, search=Float(1e-3, 0.1, log=True), doc="SGD's learning rate.")
    tolerance: float = param(
        1e-3, ge=0, le=1, doc="Stop when an epoch moves a smaller share of the nodes."
    )

    def carry_on(self, graph: Graph, pretrained: CodeTraining) -> Training:
        return DECTraining(self, graph, pretrained)


class DECTraining(CentredTraining):
    method: DEC

    def __init__(self, method: DEC, graph: Graph, pretrained: CodeTraining) -> None:
        super().__init__(method, graph, pretrained)
        self.optimiser = self.make_optimiser(method.lr)

    def see(self, graph: Graph) -> None:
        self._log_q: Tensor | None = None

    def make_optimiser(self, lr: float) -> Optimiser:
        return Momentum(chain(self.autoencoder.encoder.parameters(), self.centres.parameters()), lr)

    def train_epoch(self) -> dict[str, Tensor]:
        before = self.log_q()
        losses = self.in_batches(self.method.batch_size, partial(self.update, sharpened(before)))
        self._log_q = None
        moved = (self.log_q().argmax(dim=1) != before.argmax(dim=1)).float().mean()
        # Reading the value makes a GPU wait.
        if self.method.tolerance and (moved.is_cpu or (self.epoch + 1) % GPU_CHECK_EVERY == 0):
            self.converged = bool(moved < self.method.tolerance)
        return losses | {"moved": moved}

    def update(self, target: Tensor, nodes: Tensor) -> dict[str, Tensor]:
        rows = self.rows(nodes)
        codes = self.autoencoder.encoder(rows.to(self.dtype))
        loss = divergence(target[nodes], self.centres(self.placed(codes)))
        self.optimiser.descend(self.objective(loss, codes, rows))
        return {"self_training": loss}

    def objective(self, self_training: Tensor, codes: Tensor, rows: Tensor) -> Tensor:
        return self_training

    @torch.no_grad()
    def log_q(self) -> Tensor:
        if self._log_q is None:
            self._log_q = self.centres.forward(self.once(self.embed))
        return self._log_q

    def memberships(self) -> Tensor:
        return self.log_q().exp()

    def load(self, state: bytes) -> None:
        super().load(state)
        self._log_q = None


class IDEC(DEC):
    """DEC that keeps reconstructing the features. It ignores the edges.

    Guo, Gao, Liu and Yin, "Improved Deep Embedded Clustering with Local Structure Preservation",
    IJCAI 2017.
    """

    lr: float = param(1e-3, gt=0, search=Float(1e-4, 3e-3, log=True), doc="Adam's learning rate.")
    gamma: float = param(
        0.1, ge=0, search=Choice(0.001, 0.01, 0.1, 1.0), doc="γ, the weight of KL(P‖Q)."
    )

    def carry_on(self, graph: Graph, pretrained: CodeTraining) -> Training:
        return IDECTraining(self, graph, pretrained)


class IDECTraining(DECTraining):
    method: IDEC

    def make_optimiser(self, lr: float) -> Optimiser:
        return Adam(chain(self.autoencoder.parameters(), self.centres.parameters()), lr)

    def objective(self, self_training: Tensor, codes: Tensor, rows: Tensor) -> Tensor:
        return (
            squared_error(self.autoencoder.decoder(codes), rows) + self.method.gamma * self_training
        )
