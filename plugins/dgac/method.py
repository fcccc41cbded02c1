"""DGAC's parameters, and the training of its two linear maps."""

from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from graphclust import Choice, Float, Graph, Int, Labels, Training, param
from graphclust.embedding import Vectors, k_means
from graphclust.nn import MLP, Adam, EmbeddingTraining, GraphEncoder, GraphNetwork, unit_rows
from graphclust.propagation import polynomial

from .inputs import DECAYS, best_target, diffused_inputs, hop_weights, normalised_adjacency

# The authors' settings, which they use on nearly every graph.
WEIGHT_DECAY = 5e-4
TEMPERATURE = 2.0
GRAM_WEIGHT = 1e-3
# The two branches, their mix, the target and the eigensolver's basis each take a layer's memory.
N_LAYERS = 5
# This avoids a division by zero where a cluster is empty or a column is constant.
TINY = 1e-12


class DGAC(GraphNetwork):
    """K-means on a mix of two diffusions, which also suits graphs whose links cross classes.

    One branch diffuses the leading eigenvectors of the features' affinities over the graph. The
    other diffuses those of the graph over the affinities. Linear maps of the two are trained to
    agree with each other and with the smoothed features. The clusters are diffused over the graph.

    Xie, Yang and Wang, "Diffusion-based Graph-agnostic Clustering", WWW 2025.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, min(components, n_features))
        H, the mix of the two branches, with rows at unit length.

    Examples
    --------
    >>> from graphclust import generate
    >>> DGAC(3, epochs=2, components=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 8)
    """

    relative_cost = 15
    # Fitted to the peaks at a million nodes in the benchmark table memory-estimates.
    prediction_share = 0.28

    epochs: int = param(100, ge=1, doc="Epochs, of one step each.")
    lr: float = param(5e-3, gt=0, search=Float(1e-3, 3e-2, log=True), doc="Learning rate.")
    components: int = param(64, ge=1, search=Choice(16, 32, 64), doc="d, the width of a branch.")
    hops: int = param(5, ge=0, search=Int(1, 10), doc="Steps of every diffusion.")
    alpha: Literal["auto"] | float = param(
        "auto",
        ge=0,
        le=1,
        search=Choice("auto", 0.2, 0.5, 0.8, 1.0),
        doc="α, a step's weight against the one before; auto is 0.2 or 1, by the label-free score.",
    )
    beta: float = param(
        0.8, ge=0, le=1, search=Float(0.1, 0.9), doc="β, the share of the diffused features."
    )
    gamma: float | None = param(None, ge=0, le=1, doc="γ, as α but for the clusters; none is α.")
    agreement_weight: float = param(
        0.006, ge=0, search=Float(1e-4, 0.1, log=True), doc="Weight of the branches' distances."
    )
    centre_weight: float = param(0.02, ge=0, doc="Weight of the contrast between centres.")
    sharpness: float = param(1.0, ge=1, doc="The power of 1 − cosine in the reconstruction.")

    def start(self, graph: Graph) -> Training:
        """Diffuse the inputs, and prepare to train their linear maps."""
        return DGACTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the graph, the inputs and the branches."""
        units = N_LAYERS * self.components + (self.n_clusters or 0)
        return super().memory_needed(graph) + self.encoder_memory(graph, units)


class DGACTraining(EmbeddingTraining):
    """Trains the two linear maps, and moves the k-means centres by one step in each epoch."""

    def __init__(self, method: DGAC, graph: Graph) -> None:
        super().__init__(method, graph)
        assert graph.features is not None and self.k is not None
        self.method = method
        sizes = {"width": method.components, "hops": method.hops}
        decays = DECAYS if method.alpha == "auto" else (method.alpha,)
        decay, target = method.stage(best_target, graph, decays=decays, k=self.k, **sizes)
        self.whole_target = target
        self.inputs = method.stage(diffused_inputs, graph, decay=decay, **sizes)
        cluster_decay = decay if method.gamma is None else method.gamma
        self.cluster_weights = hop_weights(cluster_decay, method.hops)

        self.feature_branch: nn.Module
        if method.encoder == "builtin":
            self.feature_branch = self.fitted_map(self.inputs.diffused_features, target)
        else:
            widths = [self.inputs.feature_vectors.shape[1], target.shape[1]]
            self.feature_branch = GraphEncoder(method.encoder, widths, self)
        self.graph_branch = self.fitted_map(self.inputs.diffused_graph, target)
        weights = [*self.feature_branch.parameters(), *self.graph_branch.parameters()]
        self.optimiser = Adam(weights, method.lr, WEIGHT_DECAY)
        self.see(self.graph)

        # The centres start at those of the target, which H is trained to resemble.
        first = torch.as_tensor(k_means(self.target.cpu().numpy(), self.k, self.seed, restarts=1))
        self.k_means = nn.Module()
        self.k_means.centres = nn.Buffer(self.one_hot(first.to(self.device)).T @ self.target)

    def fitted_map(self, inputs: Vectors, target: Vectors) -> MLP:
        """Return a linear map that starts as the ridge regression of `target` on `inputs`.

        From random weights, a branch can take over a hundred epochs to show any clusters.
        """
        regression = Ridge(alpha=WEIGHT_DECAY * len(inputs), solver="cholesky").fit(inputs, target)
        layer = MLP([inputs.shape[1], target.shape[1]], self.init_generator)
        with torch.no_grad():
            layer.weights[0].copy_(torch.tensor(regression.coef_.reshape(-1, inputs.shape[1]).T))
            layer.biases[0].copy_(torch.tensor(regression.intercept_))
        return layer.to(self.device)

    def see(self, graph: Graph) -> None:
        """Take the current nodes' rows of the inputs, and build Â and the mean over neighbours."""
        self.diffused_features = self.dense(self.inputs.diffused_features[self.nodes])
        self.diffused_graph = self.dense(self.inputs.diffused_graph[self.nodes])
        if isinstance(self.feature_branch, GraphEncoder):
            # PyG's network takes the place of both the diffusion and the linear map.
            self.feature_branch.see(graph, self.inputs.feature_vectors[self.nodes])
        if self.finished:
            return
        self.target = self.dense(self.whole_target[self.nodes])
        self.adjacency = self.constant(normalised_adjacency(graph))
        self.neighbour_mean = self.constant(normalize(graph.adjacency, norm="l1"))

    def branches(self) -> tuple[Tensor, Tensor]:
        """Return the maps of the diffused features and of the diffused graph."""
        of_graph = self.graph_branch(self.diffused_graph)
        if isinstance(self.feature_branch, GraphEncoder):
            return self.feature_branch(), of_graph
        return self.feature_branch(self.diffused_features), of_graph

    def mix(self, of_features: Tensor, of_graph: Tensor) -> Tensor:
        """Return H."""
        return unit_rows(torch.lerp(of_graph, of_features, self.method.beta))

    def embed(self) -> Tensor:
        """Return H for the current weights."""
        return self.mix(*self.branches())

    def train_epoch(self) -> dict[str, Tensor]:
        """Update the clusters, and take one step on the four losses."""
        method = self.method
        branches = self.branches()
        embedding = self.mix(*branches)
        memberships = self.update_clusters(embedding)
        clusters = memberships.argmax(dim=1)
        averaging = (memberships / (memberships.sum(dim=0) + TINY)).T
        own_cluster = self.one_hot(clusters)

        first, second = (_standardised(branch) for branch in branches)
        agreement = mse_loss(first, second)
        for one, other in ((first, second), (second, first)):
            agreement = agreement + mse_loss(one, self.neighbour_mean @ other)
            agreement = agreement + mse_loss(one, own_cluster @ (averaging @ other))
        cosines = embedding @ unit_rows(averaging @ embedding).T
        distances = (1 - (embedding * self.target).sum(dim=1)).clamp(min=0)
        losses = {
            "reconstruction": distances.pow(method.sharpness).mean(),
            "centres": cross_entropy(cosines / TEMPERATURE, own_cluster),
            "agreement": agreement,
            "gram": _gram_error(first) + _gram_error(second),
        }
        self.optimiser.descend(
            losses["reconstruction"]
            + method.centre_weight * losses["centres"]
            + method.agreement_weight * losses["agreement"]
            + GRAM_WEIGHT * losses["gram"]
        )
        return losses

    @torch.no_grad()
    def update_clusters(self, embedding: Tensor) -> Tensor:
        """Take one step of k-means by cosine, and return its clusters diffused over the graph."""
        centres = self.k_means.get_buffer("centres")
        nearest = self.one_hot((embedding @ unit_rows(centres).T).argmax(dim=1))
        is_empty = nearest.sum(dim=0)[:, None] == 0
        centres.copy_(torch.where(is_empty, centres, nearest.T @ embedding))
        return unit_rows(polynomial(self.adjacency.__matmul__, self.cluster_weights, nearest))

    def one_hot(self, clusters: Tensor) -> Tensor:
        """Return a row for each node, with a 1 in the column of its cluster."""
        assert self.k is not None
        return (clusters[:, None] == torch.arange(self.k, device=self.device)).float()

    def cluster_embedding(self, embedding: NDArray[np.float32], restarts: int) -> Labels:
        """Run k-means afresh, and diffuse its clusters over the graph."""
        assert self.k is not None
        nearest = np.eye(self.k, dtype=np.float32)[super().cluster_embedding(embedding, restarts)]
        diffused = polynomial(normalised_adjacency(self.graph), self.cluster_weights, nearest)
        return np.asarray(diffused.argmax(axis=1))


def _standardised(branch: Tensor) -> Tensor:
    """Centre the columns, and scale them so that the rows have a mean square length of 1."""
    centred = branch - branch.mean(dim=0)
    return centred * (centred.square().mean(dim=0) * branch.shape[1] + TINY).rsqrt()


def _gram_error(standardised: Tensor) -> Tensor:
    """Return the mean squared difference between the columns' correlations and the identity."""
    n_nodes, width = standardised.shape
    correlations = standardised.T @ standardised * (width / n_nodes)
    return mse_loss(correlations, torch.eye(width, device=standardised.device))
