"""ARGA and ARVGA: graph autoencoders whose codes must pass for standard normal noise.

A discriminator learns to tell the codes from such noise, and the encoder learns to fool it, as the
generator of a generative adversarial network does.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from graphclust import Float, Graph, Int, Training, param
from graphclust.nn import MLP, Adam

from .gae import GAE, GAETraining

# These are the settings of the authors' program.
HIDDEN_NOISE_STD = 0.1
DISCRIMINATOR_WIDTHS = (64, 32, 1)
DISCRIMINATOR_WEIGHT_STD = 0.01


class ARGA(GAE):
    """K-means on the codes of an adversarially regularised graph autoencoder.

    Pan, Hu, Long, Jiang, Yao and Zhang, "Adversarially Regularized Graph Autoencoder for Graph
    Embedding", IJCAI 2018, with the schedule of the authors' program.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The codes Z.

    Examples
    --------
    >>> from graphclust import generate
    >>> ARGA(3, epochs=2).fit(generate(60, 3).graph).embedding_.shape
    (60, 32)
    """

    relative_cost = 15

    # The authors' defaults for these parameters differ from GAE's.
    hidden = 32
    code_size = 32
    lr = 5e-4

    epochs: int = param(20, ge=1, search=Int(10, 100, log=True), doc="Rounds of the schedule.")
    encoder_steps: int = param(5, ge=1, doc="Steps on the reconstruction, in each round.")
    adversarial_lr: float = param(
        1e-3, gt=0, search=Float(2e-4, 5e-3, log=True), doc="Rate of each round's other two steps."
    )

    def start(self, graph: Graph) -> Training:
        """Prepare to train the encoder and the discriminator in turn."""
        return AdversarialTraining(self, graph)


class ARVGA(ARGA):
    """K-means on the mean codes of an adversarially regularised variational graph autoencoder.

    Pan, Hu, Long, Jiang, Yao and Zhang, "Adversarially Regularized Graph Autoencoder for Graph
    Embedding", IJCAI 2018, with the schedule of the authors' program.
    """

    variational = True
    epochs = 50


def discriminator_loss(noise_logits: Tensor, code_logits: Tensor) -> Tensor:
    """Return the cross-entropy of calling the noise real, and the codes fake."""
    return softplus(-noise_logits).mean() + softplus(code_logits).mean()


def generator_loss(code_logits: Tensor) -> Tensor:
    """Return the cross-entropy of calling the codes real, which the encoder minimises."""
    return softplus(-code_logits).mean()


class AdversarialTraining(GAETraining):
    """GAE's training, with a step for the discriminator and one against it in each round.

    Attributes
    ----------
    critic : graphclust.nn.MLP
        The discriminator. It gives the logit that a vector is noise, and not a code.
    critic_optimiser : graphclust.nn.Adam
        Trains the discriminator.
    deceiver_optimiser : graphclust.nn.Adam
        Trains the encoder to fool the discriminator. As in the authors' program, its state is
        separate from that of the optimiser which trains the encoder to reconstruct.
    """

    method: ARGA
    hidden_noise = HIDDEN_NOISE_STD

    def __init__(self, method: ARGA, graph: Graph) -> None:
        super().__init__(method, graph)
        self.critic = MLP([method.code_size, *DISCRIMINATOR_WIDTHS], self.init_generator)
        for weight in self.critic.weights:
            nn.init.normal_(weight, std=DISCRIMINATOR_WEIGHT_STD, generator=self.init_generator)
        self.critic.to(self.device)
        self.critic_optimiser = Adam(self.critic.parameters(), method.adversarial_lr)
        self.deceiver_optimiser = Adam(self.encoder.parameters(), method.adversarial_lr)

    def train_epoch(self) -> dict[str, Tensor]:
        """Run one round: GAE's steps, a step of the discriminator, and a step against it."""
        for _ in range(self.method.encoder_steps):
            losses = super().train_epoch()
        # The discriminator's step leaves the encoder as it is, so both steps can use one sample.
        codes, _ = self.sample_codes()
        losses["critic"] = self.train_discriminator(codes.detach())
        losses["deceit"] = self.train_generator(codes)
        return losses

    def train_discriminator(self, codes: Tensor) -> Tensor:
        """Take one step on `discriminator_loss`, and return it."""
        noise_logits, code_logits = self.critic(torch.cat([self.normal(codes), codes])).chunk(2)
        loss = discriminator_loss(noise_logits, code_logits)
        self.critic_optimiser.descend(loss)
        return loss

    def train_generator(self, codes: Tensor) -> Tensor:
        """Take one step of the encoder on `generator_loss`, and return it."""
        loss = generator_loss(self.critic(codes))
        # In the authors' program, only ARGA also reconstructs the links in this step.
        if self.method.variational:
            self.deceiver_optimiser.descend(loss)
        else:
            self.deceiver_optimiser.descend(loss + self.reconstruction_loss(codes))
        return loss
