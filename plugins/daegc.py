"""DAEGC: a graph attention autoencoder, sharpened by self-training.

The details follow the public implementation by Tiger101010, in which a node attends to its direct
neighbours and itself.
"""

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
    by_rows,
    divergence,
    glorot,
    link_loss,
    product,
    sharpened,
)
from graphclust.propagation import with_loops

from .gae import LinkClusterer

# These two are the settings of the implementation that the module's docstring names.
GLOROT_GAIN = 1.414
ATTENTION_SLOPE = 0.2

# `proximity` compares the neighbours of a band of links whose ends have about this many in all. It
# is a judgement between the size of a cache and the overhead of many small products.
PATHS_PER_BAND = 2**20


class AttentionAutoencoder(LinkClusterer):
    """DAEGC's pretraining: two attention layers whose unit-length codes reconstruct the edges."""

    lr: float = param(1e-3, gt=0, search=Float(1e-4, 3e-3, log=True), doc="Learning rate.")
    weight_decay: float = param(5e-3, ge=0, doc="Added to the gradient, in both stages.")

    def start(self, graph: Graph) -> Training:
        """Prepare to train the encoder on the edges alone."""
        return AttentionTraining(self, graph)


class DAEGC(AttentionAutoencoder):
    """A graph attention autoencoder whose codes are pulled toward their nearest centres.

    Wang, Pan, Hu, Long, Jiang and Zhang, "Attributed Graph Clustering: A Deep Attentional
    Embedding Approach", IJCAI 2019.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The codes Z.
    probabilities_ : ndarray of shape (n_nodes, n_clusters)
        The soft assignments Q.

    Examples
    --------
    >>> from graphclust import generate
    >>> DAEGC(3, pretrain_epochs=2, epochs=2).fit(generate(60, 3).graph).probabilities_.shape
    (60, 3)
    """

    relative_cost = 30
    provides = ("embedding", "probabilities")

    epochs: int = param(100, ge=1, doc="Epochs after pretraining.")
    gamma: float = param(10.0, ge=0, search=Float(0.1, 30, log=True), doc="Weight of KL(P‖Q).")
    pretrain_epochs: int = param(30, ge=1, doc="Epochs on the edges alone.")
    pretrain_lr: float = param(1e-3, gt=0, doc="Learning rate on the edges alone.")

    def start(self, graph: Graph) -> Training:
        """Prepare to pretrain an `AttentionAutoencoder`, and then to add self-training."""
        fine_tuning = partial(DAEGCTraining, self, graph)
        return Pretrained(self, graph, base=AttentionAutoencoder, then=fine_tuning)


def proximity(looped: sp.csr_array) -> NDArray[np.float32]:
    """Return M = (B + B²) / 2 at the entries of `looped`, which is A + I, in CSR order.

    The transition matrix B is Ā with its columns rescaled to sum to 1.
    """
    # With L = A + I, B is diag(r) L diag(c). So B² is diag(r) S diag(c), for S = L diag(cr) L.
    row_scales = 1 / looped.sum(axis=1)
    column_scales = 1 / (row_scales @ looped)
    both_steps = looped + _two_steps_at_links(looped, column_scales * row_scales)
    rows = np.repeat(np.arange(looped.shape[0], dtype=np.int32), np.diff(looped.indptr))
    values = row_scales[rows] * both_steps.sorted_indices().data * column_scales[looped.indices]
    return np.asarray(values / 2, dtype=np.float32)


def _two_steps_at_links(looped: sp.csr_array, weights: NDArray[np.float32]) -> sp.csr_array:
    """Return L diag(weights) L at only the entries of the symmetric L, without forming the rest."""
    links = sp.triu(looped, format="coo")
    degrees = np.diff(looped.indptr)
    band_of_link = np.cumsum(degrees[links.row] + degrees[links.col]) // PATHS_PER_BAND
    band_starts = 1 + np.flatnonzero(np.diff(band_of_link))
    for start, stop in pairwise([0, *band_starts, links.nnz]):
        common_neighbours = looped[links.row[start:stop]].multiply(looped[links.col[start:stop]])
        links.data[start:stop] = common_neighbours @ weights
    return sp.csr_array(links + sp.triu(links, k=1).T)


class AttentionEncoder(nn.Module):
    """Two layers of single-head graph attention, whose logits are scaled by the proximity M.

    The encoder also holds the tensors of the graph that it runs on, so that the pretraining hands
    them on with the weights, and M is not computed twice.

    Attributes
    ----------
    first, second : torch.nn.Parameter
        The weight W of each layer.
    attention : torch.nn.ParameterList
        For each layer, the attention vectors a₁ and a₂ as the two columns of a matrix.
    """

    def __init__(self, method: LinkClusterer, n_features: int, generator: torch.Generator) -> None:
        super().__init__()
        self.graph: Graph | None = None
        self.first = glorot(n_features, method.hidden, generator, GLOROT_GAIN)
        self.second = glorot(method.hidden, method.code_size, generator, GLOROT_GAIN)
        self.attention = nn.ParameterList()
        for width in (method.hidden, method.code_size):
            for_node = glorot(width, 1, generator, GLOROT_GAIN)
            for_neighbour = glorot(width, 1, generator, GLOROT_GAIN)
            self.attention.append(torch.cat([for_node, for_neighbour], dim=1).detach())

    def set_graph(self, training: EmbeddingTraining) -> None:
        """Build the links, X and M of the training's current graph, unless they are built."""
        if self.graph is training.graph:
            return
        looped = with_loops(training.graph)
        self.links = Pattern(looped, training.device)
        self.features = training.constant(training.features)
        self.proximity = training.dense(proximity(looped))
        self.graph = training.graph

    def forward(self) -> Tensor:
        """Return the codes Z, at unit length."""
        hidden = self.attend(self.features @ self.first, self.attention[0])
        return normalize(self.attend(product(hidden, self.second), self.attention[1]))

    def attend(self, projected: Tensor, attention: Tensor) -> Tensor:
        """Return a layer's output ELU(Σⱼ αᵢⱼ uⱼ), from its projected inputs uⱼ = W hⱼ."""
        sums = self.links.multiply(self.attention_weights(projected, attention), projected)
        return by_rows(lambda rows: elu(sums[rows]), len(sums), reusing=sums)

    def attention_weights(self, projected: Tensor, attention: Tensor) -> Tensor:
        """Return α, the softmax over each node's links of LeakyReLU(Mᵢⱼ (a₁·uᵢ + a₂·uⱼ))."""
        as_node, as_neighbour = product(projected, attention).unbind(dim=1)
        node_scores = self.links.at_rows(as_node)
        neighbour_scores = self.links.transpose(self.links.at_rows(as_neighbour))
        logits = leaky_relu(self.proximity * (node_scores + neighbour_scores), ATTENTION_SLOPE)
        return self.links.row_softmax(logits)


class AttentionTraining(EmbeddingTraining):
    """Trains a new or a given encoder to reconstruct the edges, in one step an epoch."""

    def __init__(
        self, method: AttentionAutoencoder, graph: Graph, encoder: AttentionEncoder | None = None
    ) -> None:
        super().__init__(method, graph)
        self.method = method
        if encoder is None:
            encoder = AttentionEncoder(method, graph.n_features, self.init_generator)
        self.encoder = encoder.to(self.device)
        self.optimiser = Adam(self.encoder.parameters(), method.lr, method.weight_decay)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        """Have the encoder run on the current graph."""
        self.encoder.set_graph(self)

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step on the reconstruction of the links."""
        links = self.reconstruction_loss(self.embed())
        self.optimiser.descend(links)
        return {"links": links}

    def reconstruction_loss(self, codes: Tensor) -> Tensor:
        """Return the cross-entropy of sigmoid(ZZᵀ) against A + I, as a mean over all pairs."""
        links = self.encoder.links
        return link_loss(
            links, codes, balanced=False, group=self.method.group, generator=self.generator
        )

    def embed(self) -> Tensor:
        """Return the codes Z."""
        return self.encoder.forward()


class DAEGCTraining(AttentionTraining):
    """Continues a pretraining, with cluster centres and DEC's self-training loss."""

    method: DAEGC

    def __init__(self, method: DAEGC, graph: Graph, pretrained: AttentionTraining) -> None:
        super().__init__(method, graph, pretrained.encoder)
        self.centres = self.initial_centres()
        parameters = chain(self.encoder.parameters(), self.centres.parameters())
        self.optimiser = Adam(parameters, method.lr, method.weight_decay)

    def train_epoch(self) -> dict[str, Tensor]:
        """Refresh P, and take one step on the reconstruction plus γ · KL(P‖Q)."""
        codes = self.embed()
        log_q = self.centres(codes)
        links = self.reconstruction_loss(codes)
        self_training = divergence(sharpened(log_q), log_q)
        self.optimiser.descend(links + self.method.gamma * self_training)
        return {"links": links, "self_training": self_training}

    def memberships(self) -> Tensor:
        """Return the soft assignments Q."""
        return self.centres.forward(self.once(self.embed)).exp()
