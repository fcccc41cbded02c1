"""MAGI: contrastive learning whose positive pairs are those that raise a walk's modularity."""

import math

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from torch import Tensor
from torch.nn.functional import leaky_relu

from graphclust import Choice, Float, Graph, Int, Labels, Training, param
from graphclust.embedding import leading_eigenvectors, safe_scale
from graphclust.memo import stream_seed
from graphclust.nn import (
    Adam,
    EmbeddingTraining,
    GraphEncoder,
    GraphNetwork,
    Noise,
    by_rows,
    products_in_groups,
    random_groups,
    unit_rows,
)
from graphclust.propagation import walks_from

WEIGHT_DECAY = 1e-3
NEGATIVE_SLOPE = 0.5
# A rough allowance for the memory that counting the walks' visits takes, for each step of a walk.
BYTES_PER_VISIT = 24
# This keeps a node whose embedding is zero from causing a division by zero.
TINY = 1e-12


class MAGI(GraphNetwork):
    """Spectral clustering of an embedding that pulls together the nodes that short walks join.

    A node's positives are the nodes that its random walks visit most. One graph convolution learns
    to make them likely under a softmax of cosines over all other nodes. Nothing is augmented.

    Liu, Li, Chen, Wu, Wang, Zhou, Tian, Shen, Fu, Meng, Wang and Chen, "Revisiting Modularity
    Maximization for Graph Clustering: A Contrastive Learning Perspective", KDD 2024.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, hidden)
        The network's output. Each row is shifted so that its least value is 0, and has unit length.

    Examples
    --------
    >>> from graphclust import generate
    >>> MAGI(3, epochs=2, hidden=32).fit(generate(60, 3).graph).embedding_.shape
    (60, 32)
    """

    relative_cost = 30
    # Fitted to the peaks at a million nodes in the benchmark table memory-estimates.
    prediction_share = 0.2

    epochs: int = param(120, ge=1, doc="Epochs, of one step each.")
    lr: float = param(5e-3, gt=0, search=Float(1e-3, 2e-2, log=True), doc="Learning rate.")
    hidden: int = param(256, ge=2, search=Choice(64, 128, 256, 512), doc="Units of the layer.")
    dropout: float = param(0.1, ge=0, lt=1, search=Float(0, 0.5), doc="On the features.")
    temperature: float = param(0.5, ge=0.02, search=Float(0.2, 1), doc="τ, of the softmax.")
    walks: int = param(100, ge=1, doc="Random walks from each node.")
    walk_steps: int = param(2, ge=1, search=Int(2, 4), doc="Steps of each walk.")
    group: int = param(64, ge=2, doc="A softmax is estimated from a random group of this size.")

    def start(self, graph: Graph) -> Training:
        """Prepare to train the network."""
        return MAGITraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the graph, the walks, the layer and the groups."""
        walks = BYTES_PER_VISIT * self.walks * self.walk_steps * graph.n_nodes
        network = self.encoder_memory(graph, self.hidden + self.group)
        return super().memory_needed(graph) + walks + network


def positive_pairs(graph: Graph, walks: int, steps: int, rng: np.random.Generator) -> sp.csr_array:
    """Return a 1 for each other node that a node's walks visit at least as often as is average.

    The average is over the nodes that those walks visit at all.
    """
    nodes = np.arange(graph.n_nodes)
    visited = walks_from(graph, np.repeat(nodes, walks), steps, rng)
    # With each row in order already, scipy adds up the repeats without its own slower sort.
    visited = np.sort(visited.reshape(graph.n_nodes, -1).astype(np.int32), axis=1)
    visits_per_node = walks * steps
    row_starts = visits_per_node * np.arange(graph.n_nodes + 1)
    ones = np.ones(visited.size, dtype=np.float32)
    visits = sp.csr_array((ones, visited.ravel(), row_starts), shape=graph.adjacency.shape)
    visits.sum_duplicates()

    n_distinct = np.diff(visits.indptr)
    rows = np.repeat(nodes, n_distinct)
    is_frequent = visits.data * n_distinct[rows] >= visits_per_node
    visits.data[:] = is_frequent & (visits.indices != rows)
    visits.eliminate_zeros()
    return visits


def spectral_coordinates(embedding: NDArray[np.float32], k: int, seed: int) -> NDArray[np.float32]:
    """Return the k leading eigenvectors of the normalised affinities ZZᵀ, without forming those."""
    degrees = embedding @ embedding.sum(axis=0)
    scales = 1 / np.sqrt(np.maximum(degrees, TINY))[:, None]
    scaled = embedding * scales
    gram = scaled.T @ scaled
    leading = leading_eigenvectors(lambda block: gram @ block, len(gram), k, seed)
    return np.asarray(normalize(scaled @ leading, axis=0) * scales)


class MAGITraining(EmbeddingTraining):
    """Trains the network on fixed positive pairs, against new random groups in each epoch."""

    def __init__(self, method: MAGI, graph: Graph) -> None:
        super().__init__(method, graph)
        assert graph.features is not None
        self.method = method
        self.feature_scale = safe_scale(graph.features)
        self.encoder = GraphEncoder(method.encoder, [graph.n_features, method.hidden], self)
        self.optimiser = Adam(self.encoder.parameters(), method.lr, WEIGHT_DECAY)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        """Give the graph to the encoder, and find its positive pairs if training goes on."""
        self.encoder.see(graph, self.features * self.feature_scale)
        if self.finished:
            return
        rng = np.random.default_rng(stream_seed(self.seed, "walks"))
        positives = positive_pairs(graph, self.method.walks, self.method.walk_steps, rng)
        pair_shares = positives / max(positives.nnz, 1)
        self.pair_shares = self.constant(pair_shares)
        self.node_shares = self.dense(pair_shares.sum(axis=1))

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step on the contrastive loss."""
        loss = self.contrast(self.encode(Noise(dropout=self.method.dropout)))
        self.optimiser.descend(loss)
        return {"contrast": loss}

    def contrast(self, embedding: Tensor) -> Tensor:
        """Return the mean, over the positive pairs (i, j), of −log softmaxⱼ(zᵢ·zⱼ / τ).

        The sum over all other nodes in a node's softmax is estimated from its random group.
        """
        n_nodes, temperature = len(embedding), self.method.temperature
        attraction = (embedding * (self.pair_shares @ embedding)).sum() / temperature
        if n_nodes == 1:
            return -attraction
        groups = random_groups(n_nodes, self.method.group, self.generator)
        group_size = groups.shape[1]
        logits = products_in_groups(groups, embedding) / temperature
        is_own = torch.eye(group_size, dtype=torch.bool, device=self.device)
        log_sums = logits.masked_fill(is_own, -torch.inf).logsumexp(dim=2)
        log_sums = log_sums + math.log((n_nodes - 1) / (group_size - 1))
        repulsion = (self.node_shares[groups] * log_sums).sum() * n_nodes / groups.numel()
        return repulsion - attraction

    def encode(self, noise: Noise) -> Tensor:
        """Return the layer's output, with each row shifted to start at 0 and at unit length."""
        convolved = self.encoder(noise)

        def activate(rows: slice) -> Tensor:
            units = leaky_relu(convolved[rows], NEGATIVE_SLOPE)
            return unit_rows(units - units.min(dim=1, keepdim=True).values)

        return by_rows(activate, len(convolved), reusing=convolved)

    def embed(self) -> Tensor:
        """Return the embedding without dropout."""
        return self.encode(Noise())

    def cluster_embedding(self, embedding: NDArray[np.float32], restarts: int) -> Labels:
        """Cluster the nodes spectrally, with their cosines as affinities."""
        assert self.k is not None
        return super().cluster_embedding(
            spectral_coordinates(embedding, self.k, self.seed), restarts
        )
