"""NS4GC: a graph network whose similarities between nodes are high for neighbours alone."""

from typing import Literal

import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import selu

from graphclust import Choice, Float, Graph, Training, param
from graphclust.embedding import safe_scale
from graphclust.nn import (
    Adam,
    EmbeddingTraining,
    GraphEncoder,
    GraphNetwork,
    Noise,
    Pattern,
    sum_over_pairs,
    unit_rows,
)

WEIGHT_DECAY = 1e-5
# With edge_drop="auto", a view keeps about this many of a node's neighbours, within these rates.
# That gives the rates that the authors chose for cora (0.3), amap and physics (0.8).
KEPT_NEIGHBOURS = 2.7
EDGE_DROP_RANGE = (0.3, 0.8)
# With feature_drop="auto", this is the rate for sparse features, as the authors have it on cora.
# Dense ones are kept, as on amap: dropping a column that most nodes have shifts a whole view.
SPARSE_FEATURE_DROP = 0.2
N_VIEWS = 2
# The slope of the logistic function at zero, where it is steepest.
SIGMOID_SLOPE = 0.25


class NS4GC(GraphNetwork):
    """K-means on an embedding that aligns each node with itself and its neighbours in two views.

    Each view drops random edges and features. The cosine between a node in one view and a node in
    the other is raised if they are the same or linked, and is otherwise pushed below a threshold.

    Liu, Gao, He, Zheng, Zhao and Yin, "Reliable Node Similarity Matrix Guided Contrastive Graph
    Clustering", IEEE TKDE 2024.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, code_size)
        The network's output on the whole graph, with rows at unit length.

    Examples
    --------
    >>> from graphclust import generate
    >>> NS4GC(3, epochs=2).fit(generate(60, 3).graph).embedding_.shape
    (60, 64)
    """

    relative_cost = 50
    # Fitted to the peaks at a million nodes in the benchmark table memory-estimates.
    prediction_share = 0.15

    epochs: int = param(150, ge=1, doc="Epochs, of one step each.")
    lr: float = param(2e-3, gt=0, search=Float(5e-4, 5e-3, log=True), doc="Learning rate.")
    hidden: int = param(256, ge=1, doc="Units of the first layer.")
    code_size: int = param(64, ge=1, doc="Columns of the embedding.")
    edge_drop: Literal["auto"] | float = param(
        "auto",
        ge=0,
        lt=1,
        search=Choice("auto", 0.2, 0.4, 0.6, 0.8),
        doc="Share of the edges that a view drops; auto rises from 0.3 to 0.8 with the degree.",
    )
    feature_drop: Literal["auto"] | float = param(
        "auto",
        ge=0,
        lt=1,
        search=Choice("auto", 0.0, 0.1, 0.3, 0.5),
        doc="Share of the features that a view drops; auto is 0.2 if they are sparse, and else 0.",
    )
    threshold: float = param(
        0.6, ge=-1, le=1, search=Float(0.2, 0.8), doc="s, the cosine that other pairs stay below."
    )
    temperature: float = param(0.1, gt=0, doc="τ, the softness of that threshold.")
    neighbour_weight: float = param(1.0, ge=0, doc="λ, the weight of aligning neighbours.")
    sparsity_weight: float = param(
        1.0, ge=0, search=Float(0.5, 2, log=True), doc="γ, the weight of the other pairs."
    )
    group: int = param(64, ge=2, doc="Each step's other pairs are those in groups of this size.")

    def start(self, graph: Graph) -> Training:
        """Prepare to train the network."""
        return NS4GCTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the graph, and for the layers and the pairs of both views."""
        units = N_VIEWS * (self.hidden + self.code_size) + self.group
        return super().memory_needed(graph) + self.encoder_memory(graph, units)

    def noise_on(self, graph: Graph) -> Noise:
        """Return the shares of this graph's edges and features that a view drops."""
        edge_drop, feature_drop = self.edge_drop, self.feature_drop
        if edge_drop == "auto":
            mean_degree = max(2 * graph.n_edges / graph.n_nodes, 1)
            lowest, highest = EDGE_DROP_RANGE
            edge_drop = min(max(1 - KEPT_NEIGHBOURS / mean_degree, lowest), highest)
        if feature_drop == "auto":
            feature_drop = SPARSE_FEATURE_DROP if sp.issparse(graph.features) else 0.0
        return Noise(edge_drop, column_drop=feature_drop)


def similarity_losses(
    method: NS4GC, looped: Pattern, first: Tensor, second: Tensor, generator: torch.Generator
) -> dict[str, Tensor]:
    """Return the three losses between two views, each a mean over its kind of pair.

    The pairs that are neither the same node nor linked are sampled, without bias. `looped` is the
    pattern of A + I, and the views have rows of unit length.
    """

    def penalty(cosines: Tensor) -> Tensor:
        return torch.sigmoid((cosines - method.threshold) / method.temperature)

    n_nodes, n_close_pairs = looped.size, len(looped.cols)
    close_cosines = looped.products(first, second)
    own_cosines = (first * second).sum()
    all_penalties = sum_over_pairs(
        penalty, (first, second), group=method.group, generator=generator
    )
    other_penalties = all_penalties - penalty(close_cosines).sum()
    n_links = n_close_pairs - n_nodes
    n_other_pairs = n_nodes**2 - n_close_pairs
    return {
        "self": -own_cosines / n_nodes,
        "neighbours": _mean(own_cosines - close_cosines.sum(), n_links),
        "sparsity": _mean(other_penalties, n_other_pairs),
    }


def collapse_loss(method: NS4GC, first: Tensor, second: Tensor) -> Tensor:
    """Penalise a mean cosine of all pairs above the threshold, at the sigmoid's steepest slope.

    The sigmoid is flat near a cosine of 1. Where neighbours are often unlike, the three losses are
    therefore lowest with all nodes in one place, and what is left of their differences is noise.
    """
    mean_cosine = first.mean(dim=0) @ second.mean(dim=0)
    return SIGMOID_SLOPE * torch.relu(mean_cosine - method.threshold) / method.temperature


def _mean(total: Tensor, count: int) -> Tensor:
    """Return a mean, which is 0 over no terms, whatever rounding error is left in their total."""
    return total / count if count > 0 else 0 * total


class NS4GCTraining(EmbeddingTraining):
    """Trains the network on two new views of the graph in each epoch."""

    def __init__(self, method: NS4GC, graph: Graph) -> None:
        super().__init__(method, graph)
        assert graph.features is not None
        self.method = method
        self.feature_scale = safe_scale(graph.features)
        self.noise = method.noise_on(self.graph)
        widths = [graph.n_features, method.hidden, method.code_size]
        self.encoder = GraphEncoder(method.encoder, widths, self, selu)
        self.optimiser = Adam(self.encoder.parameters(), method.lr, WEIGHT_DECAY)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        """Give the graph to the encoder."""
        self.encoder.see(graph, self.features * self.feature_scale)

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step on the paper's three losses, and on the one that prevents a collapse."""
        method = self.method
        first, second = (unit_rows(self.encoder(self.noise)) for _ in range(N_VIEWS))
        losses = similarity_losses(method, self.encoder.looped, first, second, self.generator)
        losses["collapse"] = collapse_loss(method, first, second)
        self.optimiser.descend(
            losses["self"]
            + method.neighbour_weight * losses["neighbours"]
            + method.sparsity_weight * (losses["sparsity"] + losses["collapse"])
        )
        return losses

    def embed(self) -> Tensor:
        """Return the network's output on the uncorrupted graph."""
        return unit_rows(self.encoder())
