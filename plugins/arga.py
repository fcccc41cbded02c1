"""ARGA and ARVGA: graph autoencoders whose codes must pass for normal noise."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from graphclust import Float, Graph, Int, Training, param
from graphclust.nn import MLP, Adam

from .gae import GAE, GAETraining

HIDDEN_NOISE = 0.1
CRITIC_WIDTHS = (64, 32, 1)


class ARGA(GAE):
    """K-means on the codes of an adversarially regularised graph autoencoder.

    Pan, Hu, Long, Jiang, Yao and Zhang, "Adversarially Regularized Graph Autoencoder for Graph
    Embedding", IJCAI 2018, with the schedule of the authors' program.

    Examples
    --------
    >>> from graphclust import generate
    >>> ARGA(3, epochs=2).fit(generate(60, 3).graph).embedding_.shape
    (60, 32)
    """

    hidden = 32
    code_size = 32
    lr = 5e-4

    epochs: int = param(20, ge=1, search=Int(10, 100, log=True), doc="Rounds of the schedule.")
    encoder_steps: int = param(5, ge=1, doc="Steps on the reconstruction, in each round.")
    adversarial_lr: float = param(
        1e-3, gt=0, search=Float(2e-4, 5e-3, log=True), doc="Rate of each round's other two steps."
    )

    def start(self, graph: Graph) -> Training:
        return AdversarialTraining(self, graph)


class ARVGA(ARGA):
    """K-means on the mean codes of an adversarially regularised variational graph autoencoder."""

    variational = True
    epochs = 50


class AdversarialTraining(GAETraining):
    method: ARGA

    def __init__(self, method: ARGA, graph: Graph) -> None:
        super().__init__(method, graph)
        self.critic = MLP([method.code_size, *CRITIC_WIDTHS], self.init_generator)
        for weight in self.critic.weights:
            nn.init.normal_(weight, std=0.01, generator=self.init_generator)
        self.critic.to(self.device)
        self.critic_optimiser = Adam(self.critic.parameters(), method.adversarial_lr)
        self.deceiver_optimiser = Adam(self.encoder.parameters(), method.adversarial_lr)

    def train_epoch(self) -> dict[str, Tensor]:
        for _ in range(self.method.encoder_steps):
            losses = super().train_epoch()

        # The critic's step leaves the encoder as it is, so both steps can use one sample.
        codes, _ = self.sample()
        real, fake = self.critic(torch.cat([self.normal(codes), codes.detach()])).chunk(2)
        critic = softplus(-real).mean() + softplus(fake).mean()
        self.critic_optimiser.descend(critic)

        deceit = softplus(-self.critic(codes)).mean()
        extra = 0 if self.method.variational else self.reconstruction(codes)
        self.deceiver_optimiser.descend(deceit + extra)
        return losses | {"critic": critic, "deceit": deceit}

    def sample(self, noise: float = HIDDEN_NOISE) -> tuple[Tensor, Tensor]:
        return super().sample(noise)
