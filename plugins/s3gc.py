"""S3GC: a linear graph network, trained to tell a node's random walks from random nodes."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from graphclust import Choice, Float, Graph, Int, Labels, Training, param
from graphclust.embedding import safe_scale
from graphclust.memo import stream_seed
from graphclust.nn import (
    Adam,
    EmbeddingTraining,
    GraphEncoder,
    GraphNetwork,
    Pairs,
    glorot,
    products_in_groups,
    random_groups,
    unit_rows,
)
from graphclust.propagation import symmetrically_normalised, walks_from, with_loops

# The probability that a walk of the PageRank diffusion ends at each step.
RESTART = 0.2
# The convolution, the diffusion and the free vectors each have a layer's worth of units.
N_BRANCHES = 3


class S3GC(GraphNetwork):
    """K-means on an embedding in which a node is closer to its random walks than to other nodes.

    The embedding is ÂXW₁ + SXW₂ + F at unit length, where S is a short PageRank diffusion and F
    holds a free vector for each node. Training on subgraphs has no F, since it sees each node too
    seldom to learn one.

    Devvrit, Sinha, Dhillon and Jain, "S3GC: Scalable Self-Supervised Graph Clustering",
    NeurIPS 2022.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, hidden)

    Examples
    --------
    >>> from graphclust import generate
    >>> S3GC(3, epochs=2, hidden=32).fit(generate(60, 3).graph).embedding_.shape
    (60, 32)
    """

    relative_cost = 20
    # Fitted to the peaks at a million nodes in the benchmark table memory-estimates.
    prediction_share = 0.22

    epochs: int = param(80, ge=1, doc="Epochs, of one step each.")
    lr: float = param(0.01, gt=0, search=Float(1e-3, 3e-2, log=True), doc="Learning rate.")
    hidden: int = param(128, ge=1, search=Choice(64, 128, 256), doc="Columns of the embedding.")
    hops: int = param(2, ge=0, search=Int(1, 5), doc="Steps of the PageRank diffusion.")
    walks: int = param(10, ge=1, doc="Random walks from each node in each epoch.")
    walk_steps: int = param(2, ge=1, search=Int(1, 5), doc="Steps of each walk.")

    def start(self, graph: Graph) -> Training:
        """Prepare to train the network."""
        return S3GCTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the graph, the three branches and the pairs of the loss."""
        units = N_BRANCHES * self.hidden + 2 * self.walks * self.walk_steps
        return super().memory_needed(graph) + self.encoder_memory(graph, units)


def walked_pairs(visited: Labels, n_nodes: int) -> tuple[sp.csr_array, sp.csr_array]:
    """Return the distinct pairs of a walk's start and a node on it, and each walk's visits to them.

    `visited` has a row for each walk, and the same number of walks from each node in turn. The
    first result has an entry for each pair. The second has a row for each walk, and a column for
    each of those entries.
    """
    n_walks, n_steps = visited.shape
    by_start = visited.reshape(n_nodes, -1)
    order = by_start.argsort(axis=1)
    ascending = np.take_along_axis(by_start, order, axis=1)
    is_new = np.diff(ascending, axis=1, prepend=-1) > 0
    row_starts = np.append(0, is_new.sum(axis=1).cumsum())
    n_pairs = row_starts[-1]
    pairs = sp.csr_array((np.ones(n_pairs), ascending[is_new], row_starts), (n_nodes, n_nodes))

    pair_of_visit = np.empty_like(by_start)
    np.put_along_axis(pair_of_visit, order, is_new.cumsum().reshape(by_start.shape) - 1, axis=1)
    ones = np.ones(visited.size, dtype=np.float32)
    walk_starts = n_steps * np.arange(n_walks + 1)
    return pairs, sp.csr_array((ones, pair_of_visit.ravel(), walk_starts), (n_walks, n_pairs))


class S3GCTraining(EmbeddingTraining):
    """Trains the embedding on new walks and new negatives in each epoch."""

    def __init__(self, method: S3GC, graph: Graph) -> None:
        super().__init__(method, graph)
        assert graph.features is not None
        self.method = method
        self.feature_scale = safe_scale(graph.features)
        self.encoder = GraphEncoder(method.encoder, [graph.n_features, method.hidden], self)
        weights = {"diffused": glorot(graph.n_features, method.hidden, self.init_generator)}
        if self.graph is graph:
            free = torch.randn(graph.n_nodes, method.hidden, generator=self.init_generator)
            weights["free"] = nn.Parameter(free)
        self.weights = nn.ParameterDict(weights).to(self.device)
        self.optimiser = Adam([*self.encoder.parameters(), *self.weights.values()], method.lr)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        """Give the graph to the encoder, and build the step of the diffusion."""
        self.encoder.see(graph, self.features * self.feature_scale)
        self.walk_on = self.constant((1 - RESTART) * symmetrically_normalised(with_loops(graph)))

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step to raise the mean, over the walks, of P / (P + N).

        P is the sum of exp(cosine) between a walk's start and the nodes on it. N is that sum over
        as many random nodes.
        """
        embedding = self.embed()
        starts, negative_sums = self.negative_sums(embedding)
        positive_sums = self.positive_sums(embedding).index_select(0, starts)
        loss = -(positive_sums / (positive_sums + negative_sums)).mean()
        self.optimiser.descend(loss)
        return {"contrast": loss}

    def positive_sums(self, embedding: Tensor) -> Tensor:
        """Take new walks, and return each one's P, with the shape (n_nodes, walks)."""
        method, n_nodes = self.method, self.graph.n_nodes
        # The walks depend only on the seed and the epoch, so a checkpoint need not store them.
        rng = np.random.default_rng([stream_seed(self.seed, "walks"), self.epoch])
        starts = np.repeat(np.arange(n_nodes), method.walks)
        visited = walks_from(self.graph, starts, method.walk_steps, rng)
        pairs, visits = walked_pairs(visited, n_nodes)
        exponentials = Pairs(pairs, self.device).products(embedding, embedding).exp()
        return (self.constant(visits) @ exponentials[:, None]).view(n_nodes, method.walks)

    def negative_sums(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Return nearly all of the nodes, and the N of each of their walks.

        A node's negatives are the others in its random group, which one batched product serves.
        """
        method = self.method
        n_negatives = method.walks * method.walk_steps
        groups = random_groups(len(embedding), n_negatives + 1, self.generator)
        exponentials = products_in_groups(groups, embedding).exp()
        # Each member takes those that follow it in the group, going round again in a small graph.
        group_size = groups.shape[1]
        members = torch.arange(group_size, device=self.device)[:, None]
        others = (members + torch.arange(1, n_negatives + 1, device=self.device)) % group_size
        negatives = exponentials[:, members, others]
        return groups.flatten(), negatives.reshape(-1, method.walks, method.walk_steps).sum(dim=2)

    def embed(self) -> Tensor:
        """Return the sum of the three branches, at unit length."""
        # S(XW) equals (SX)W, and keeps sparse features sparse.
        projected = self.encoder.features @ (RESTART * self.weights["diffused"])
        diffused = projected
        for _ in range(self.method.hops):
            diffused = self.walk_on @ diffused + projected
        total = self.encoder() + diffused
        if "free" in self.weights:
            total = total + self.weights["free"]
        return unit_rows(total)
