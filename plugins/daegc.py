"""DAEGC: a graph attention autoencoder, sharpened by self-training."""

from functools import partial
from itertools import chain, pairwise

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu, normalize

from graphclust import Float, Graph, Pretrained, Training, param
from graphclust.nn import (
    Adam,
    EmbeddingTraining,
    Pattern,
    divergence,
    glorot,
    link_loss,
    product,
    sharpened,
)
from graphclust.propagation import row_normalised, with_loops

from .gae import LinkClusterer

GAIN = 1.414
PATHS_AT_ONCE = 2**24


class AttentionAutoencoder(LinkClusterer):
    """DAEGC's pretraining: two attention layers whose unit codes reconstruct the edges."""

    lr: float = param(1e-3, gt=0, search=Float(1e-4, 3e-3, log=True), doc="Learning rate.")
    weight_decay: float = param(5e-3, ge=0, doc="Added to the gradient, in both stages.")

    def start(self, graph: Graph) -> Training:
        return AttentionTraining(self, graph)


class DAEGC(AttentionAutoencoder):
    """A graph attention autoencoder whose codes are pulled toward their nearest centres.

    Wang, Pan, Hu, Long, Jiang and Zhang, "Attributed Graph Clustering: A Deep Attentional
    Embedding Approach", IJCAI 2019.

    Examples
    --------
    >>> from graphclust import generate
    >>> DAEGC(3, pretrain_epochs=2, epochs=2).fit(generate(60, 3).graph).probabilities_.shape
    (60, 3)
    """

    provides = ("embedding", "probabilities")

    epochs: int = param(100, ge=1, doc="Epochs after pretraining.")
    gamma: float = param(10.0, ge=0, search=Float(0.1, 30, log=True), doc="Weight of KL(P‖Q).")
    pretrain_epochs: int = param(30, ge=1, doc="Epochs on the edges alone.")
    pretrain_lr: float = param(1e-3, gt=0, doc="Learning rate on the edges alone.")

    def start(self, graph: Graph) -> Training:
        return Pretrained(self, graph, AttentionAutoencoder, partial(DAEGCTraining, self, graph))


def proximity(looped: sp.csr_array) -> NDArray[np.float32]:
    """M = (B + B²) / 2 at the entries of A + I, where B is Ā with columns that sum to 1."""
    walk = row_normalised(looped)
    walk.data /= walk.sum(axis=0)[walk.indices]
    # B² has an entry for each path of two steps, so only a band of its rows is held at a time.
    paths = np.cumsum((looped != 0) @ np.diff(looped.indptr).astype(np.int64))
    borders = [0, *(1 + np.flatnonzero(np.diff(paths // PATHS_AT_ONCE))), len(paths)]
    bands = (walk[start:stop] for start, stop in pairwise(borders))
    sums = (band + (band @ walk).multiply(band != 0) for band in bands)
    return np.concatenate([total.sorted_indices().data / 2 for total in sums], dtype=np.float32)


class AttentionEncoder(nn.Module):
    """Single-head attention over each node's neighbours, with logits scaled by the proximity M."""

    def __init__(self, method: LinkClusterer, graph: Graph, owner: EmbeddingTraining) -> None:
        super().__init__()
        generator = owner.init_generator
        self.graph: Graph | None = None
        self.first = glorot(graph.n_features, method.hidden, generator, GAIN)
        self.second = glorot(method.hidden, method.code_size, generator, GAIN)
        self.attention = nn.ParameterList(
            torch.cat([glorot(width, 1, generator, GAIN).detach() for _ in range(2)], dim=1)
            for width in (method.hidden, method.code_size)
        )

    def see(self, owner: EmbeddingTraining) -> None:
        looped = with_loops(owner.graph)
        self.links, self.inputs = Pattern(looped, owner.device), owner.constant(owner.features)
        self.proximity = owner.dense(proximity(looped))
        self.graph = owner.graph

    def forward(self) -> Tensor:
        hidden = self.attend(self.inputs @ self.first, self.attention[0])
        return normalize(self.attend(product(hidden, self.second), self.attention[1]))

    def attend(self, units: Tensor, attention: Tensor) -> Tensor:
        """ELU(Σⱼ αᵢⱼuⱼ), where αᵢ is the softmax of LeakyReLU(Mᵢⱼ(a₁·uᵢ + a₂·uⱼ))."""
        own, other = (self.links.at_rows(end) for end in product(units, attention).unbind(1))
        logits = leaky_relu(self.proximity * (own + self.links.transpose(other)), 0.2)
        return elu(self.links.multiply(self.links.row_softmax(logits), units))


class AttentionTraining(EmbeddingTraining):
    def __init__(
        self, method: AttentionAutoencoder, graph: Graph, encoder: AttentionEncoder | None = None
    ) -> None:
        super().__init__(method, graph)
        self.method = method
        self.encoder = encoder or AttentionEncoder(method, graph, self).to(self.device)
        self.optimiser = Adam(self.encoder.parameters(), method.lr, method.weight_decay)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        if self.encoder.graph is not graph:
            self.encoder.see(self)

    def train_epoch(self) -> dict[str, Tensor]:
        links = self.reconstruction(self.embed())
        self.optimiser.descend(links)
        return {"links": links}

    def reconstruction(self, codes: Tensor) -> Tensor:
        return link_loss(self.encoder.links, codes, False, self.method.group, self.generator)

    def embed(self) -> Tensor:
        return self.encoder.forward()


class DAEGCTraining(AttentionTraining):
    method: DAEGC

    def __init__(self, method: DAEGC, graph: Graph, pretrained: AttentionTraining) -> None:
        super().__init__(method, graph, pretrained.encoder)
        self.centres = self.initial_centres()
        trained = chain(self.encoder.parameters(), self.centres.parameters())
        self.optimiser = Adam(trained, method.lr, method.weight_decay)

    def train_epoch(self) -> dict[str, Tensor]:
        codes = self.embed()
        log_q = self.centres(codes)
        links, own = self.reconstruction(codes), divergence(sharpened(log_q), log_q)
        self.optimiser.descend(links + self.method.gamma * own)
        return {"links": links, "self_training": own}

    def memberships(self) -> Tensor:
        return self.centres.forward(self.embed()).exp()
