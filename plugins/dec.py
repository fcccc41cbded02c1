"""DEC and IDEC: an autoencoder's clusters, sharpened by self-training.

The soft assignments Q, the target P and KL(P‖Q) are `graphclust.nn.Centres`,
`graphclust.nn.sharpened` and `graphclust.nn.divergence`.
"""

from functools import partial
from itertools import chain

import torch
from torch import Tensor

from graphclust import Choice, Float, Graph, Pretrained, Training, param
from graphclust.nn import Adam, Momentum, Optimiser, divergence, sharpened, squared_error

from .ae import AE, CodeTraining

# Testing for convergence makes the host wait for a GPU, so there it is done only once in this many
# epochs. It is a judgement between that wait and a few needless epochs.
GPU_CONVERGENCE_INTERVAL = 5


class PretrainedAE(AE):
    """The base of methods that start from a trained `AE`, and from k-means on its codes."""

    provides = ("embedding", "probabilities")

    # These two are declared again without a search range. They shape the pretraining, and a
    # study's trials can share one pretraining only while its settings do not vary.
    code_size: int = param(10, ge=1, doc="Columns of the code Z.")
    corruption: float = param(0.2, ge=0, lt=1, doc="Share of the inputs zeroed in pretraining.")
    pretrain_epochs: int = param(30, ge=1, doc="Epochs of the autoencoder alone.")
    pretrain_lr: float = param(1e-3, gt=0, doc="Learning rate of the autoencoder alone.")

    def start(self, graph: Graph) -> Training:
        """Prepare to pretrain an `AE`, and then to run the training from `start_fine_tuning`."""
        return Pretrained(self, graph, base=AE, then=partial(self.start_fine_tuning, graph))

    def start_fine_tuning(self, graph: Graph, pretrained: CodeTraining) -> Training:
        """Return the training that continues from the finished pretraining."""
        raise NotImplementedError


class FineTuning(CodeTraining):
    """The base of trainings that take over a pretrained autoencoder, and add cluster centres."""

    def __init__(self, method: PretrainedAE, graph: Graph, pretrained: CodeTraining) -> None:
        super().__init__(method, graph)
        self.method = method
        self.autoencoder = pretrained.autoencoder
        self.see(self.graph)
        self.centres = self.initial_centres()

    @torch.no_grad()
    def log_q(self) -> Tensor:
        """Return log Q, every node's soft assignment to the centres, without a gradient."""
        return self.centres.forward(self.once(self.embed))


class DEC(PretrainedAE):
    """Pull an autoencoder's codes toward their nearest centres. It ignores the edges.

    Xie, Girshick and Farhadi, "Unsupervised Deep Embedding for Clustering Analysis", ICML 2016.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The codes Z.
    probabilities_ : ndarray of shape (n_nodes, n_clusters)
        The soft assignments Q.

    Examples
    --------
    >>> from graphclust import generate
    >>> DEC(3, pretrain_epochs=2, width=8).fit(generate(60, 3).graph).probabilities_.shape
    (60, 3)
    """

    relative_cost = 120

    epochs: int = param(50, ge=1, doc="Most epochs of self-training; each refreshes the target P.")
    lr: float = param(0.01, gt=0, search=Float(1e-3, 0.1, log=True), doc="SGD's learning rate.")
    tolerance: float = param(
        1e-3, ge=0, le=1, doc="Stop when an epoch moves a smaller share of the nodes."
    )

    def start_fine_tuning(self, graph: Graph, pretrained: CodeTraining) -> Training:
        """Prepare to train the encoder and the centres on KL(P‖Q)."""
        return DECTraining(self, graph, pretrained)


class DECTraining(FineTuning):
    """Minimises KL(P‖Q) in mini-batches, with a target P that is fixed for each epoch."""

    method: DEC

    def __init__(self, method: DEC, graph: Graph, pretrained: CodeTraining) -> None:
        super().__init__(method, graph, pretrained)
        self.optimiser = self.make_optimiser()

    def make_optimiser(self) -> Optimiser:
        """Return SGD with momentum, over the encoder and the centres. The decoder is not used."""
        parameters = chain(self.autoencoder.encoder.parameters(), self.centres.parameters())
        return Momentum(parameters, self.method.lr)

    def see(self, graph: Graph) -> None:
        """Forget the assignments of the previous graph's nodes."""
        self._cached_log_q: Tensor | None = None

    def log_q(self) -> Tensor:
        """Return log Q, which is cached because one epoch ends with what the next starts from."""
        if self._cached_log_q is None:
            self._cached_log_q = super().log_q()
        return self._cached_log_q

    def train_epoch(self) -> dict[str, Tensor]:
        """Refresh P and make one pass over the nodes. Stop if few of them changed cluster."""
        log_q_before = self.log_q()
        target = sharpened(log_q_before)
        losses = self.in_batches(self.method.batch_size, partial(self.train_batch, target))
        self._cached_log_q = None

        share_moved = (self.log_q().argmax(dim=1) != log_q_before.argmax(dim=1)).float().mean()
        if self.should_test_convergence():
            self.converged = bool(share_moved < self.method.tolerance)
        return losses | {"moved": share_moved}

    def should_test_convergence(self) -> bool:
        """Return whether the epoch that is ending compares its moves with the tolerance."""
        if self.method.tolerance == 0:
            return False
        return self.device.type == "cpu" or (self.epoch + 1) % GPU_CONVERGENCE_INTERVAL == 0

    def train_batch(self, target: Tensor, nodes: Tensor) -> dict[str, Tensor]:
        """Take one step on `nodes`, given the target P of all nodes."""
        features = self.feature_rows(nodes)
        codes = self.autoencoder.encoder(features.to(self.dtype))
        self_training = divergence(target[nodes], self.centres(self.for_clustering(codes)))
        self.optimiser.descend(self.objective(self_training, codes, features))
        return {"self_training": self_training}

    def objective(self, self_training: Tensor, codes: Tensor, features: Tensor) -> Tensor:
        """Return a batch's loss, which for DEC is KL(P‖Q) alone."""
        return self_training

    def memberships(self) -> Tensor:
        """Return the soft assignments Q."""
        return self.log_q().exp()

    def load(self, state: bytes) -> None:
        """Restore a checkpoint, and forget the assignments of the weights that it replaces."""
        super().load(state)
        self._cached_log_q = None


class IDEC(DEC):
    """DEC that keeps reconstructing the features. It ignores the edges.

    Guo, Gao, Liu and Yin, "Improved Deep Embedded Clustering with Local Structure Preservation",
    IJCAI 2017.

    Examples
    --------
    >>> from graphclust import generate
    >>> IDEC(3, pretrain_epochs=2, epochs=2, width=8).fit(generate(60, 3).graph).labels_.shape
    (60,)
    """

    lr: float = param(1e-3, gt=0, search=Float(1e-4, 3e-3, log=True), doc="Adam's learning rate.")
    gamma: float = param(
        0.1, ge=0, search=Choice(0.001, 0.01, 0.1, 1.0), doc="γ, the weight of KL(P‖Q)."
    )

    def start_fine_tuning(self, graph: Graph, pretrained: CodeTraining) -> Training:
        """Prepare to train the whole autoencoder and the centres."""
        return IDECTraining(self, graph, pretrained)


class IDECTraining(DECTraining):
    """DEC's training, with the reconstruction error as one more term of the loss."""

    method: IDEC

    def make_optimiser(self) -> Optimiser:
        """Return Adam, over the encoder, the decoder and the centres."""
        return Adam(chain(self.autoencoder.parameters(), self.centres.parameters()), self.method.lr)

    def objective(self, self_training: Tensor, codes: Tensor, features: Tensor) -> Tensor:
        """Return MSE(X̂, X) + γ · KL(P‖Q)."""
        reconstruction = squared_error(self.autoencoder.decoder(codes), features)
        return reconstruction + self.method.gamma * self_training
