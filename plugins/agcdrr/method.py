"""AGC-DRR's parameters and Algorithm 1."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from graphclust import Choice, Float, Graph, param
from graphclust.embedding import principal_components
from graphclust.nn import (
    Adam,
    GraphTraining,
    NeuralClusterer,
    Pattern,
    Sampling,
    compute_dtype,
    product,
    resolve_device,
)
from graphclust.propagation import with_loops

from .inputs import InputGraph, diffused
from .losses import disagreement, latent_redundancy
from .networks import ClusteringNetwork, EdgeLearner, encode, hidden, pieces, two_hops

# Without the adversary, each epoch keeps an edge with this probability.
RANDOM_KEEP = 0.8


class AGCDRR(NeuralClusterer, Sampling):
    """Contrast the graph with a view whose edges an adversary learns to drop.

    Gong, Zhou, Tu and Liu, "Attributed Graph Clustering with Dual Redundancy Reduction",
    IJCAI 2022. The defaults are the paper's settings.

    Attributes
    ----------
    probabilities_ : ndarray of shape (n_nodes, n_clusters)
        (C¹ + C²) / 2.
    embedding_ : ndarray of shape (n_nodes, width)
        (Z¹ + Z²) / 2.
    edge_weights_ : scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        W′: the probability that the adversary keeps each directed edge.

    Examples
    --------
    >>> from graphclust import generate
    >>> graph = generate(n_nodes=60, n_clusters=3).graph
    >>> AGCDRR(n_clusters=3, epochs=5, width=16).fit(graph).probabilities_.shape
    (60, 3)
    """

    uses_weights = True
    provides = ("embedding", "probabilities", "edge_weights")
    prediction_share = 0.09

    epochs: int = param(200, ge=1, doc="Rounds of Algorithm 1.")
    lam: float = param(
        1.0, ge=0, search=Float(0.01, 10, log=True), doc="λ, the adversary's price for an edge."
    )
    # If the clustering network outruns the adversary, both views stay the same graph and it
    # overfits the edges, which a label-free score rewards. The search ranges stop short of that.
    lr: float = param(
        5e-4, gt=0, search=Float(2e-4, 1.5e-3, log=True), doc="Clustering network's learning rate."
    )
    edge_lr: float = param(
        1e-4, gt=0, search=Float(1e-4, 3e-3, log=True), doc="Edge learner's learning rate."
    )
    pca_dim: int = param(
        50, ge=1, search=Choice(25, 50, 100, 200), doc="Principal components fed to the encoders."
    )
    # Narrower networks train two to four times faster, so a study tries the paper's width in its
    # default trials only.
    width: int = param(
        500,
        ge=1,
        search=Choice(128, 256),
        doc="Encoder layers have 2·width, width and width units.",
    )
    temperature: float = param(
        0.2,
        ge=0.03,
        search=Float(0.15, 0.4, log=True),
        doc="Divides the cosine similarities of Eq. 5 and 6.",
    )
    latent_weight: float = param(
        1.0,
        ge=0,
        search=Float(0.5, 8, log=True),
        doc="Weight of the latent redundancy loss, Eq. 8.",
    )
    negatives: int | None = param(
        256, ge=2, doc="Nodes sampled per epoch for Eq. 5; none is exact, in quadratic time."
    )
    min_max: bool = param(True, doc="Whether the view is learned, or drops edges at random.")
    input_graph: InputGraph = param("adjacency", doc="What the encoders propagate over.")

    def start(self, graph: Graph) -> "MinMaxTraining":
        inputs = self.stage(principal_components, graph, n_components=self.pca_dim)
        dtype = compute_dtype(self.precision, resolve_device(self.device))
        if self.input_graph != "adjacency":
            graph = self.stage(diffused, graph, kind=self.input_graph)
        return (MinMaxTraining if self.min_max else RandomViewTraining)(self, graph, inputs, dtype)

    def unused_params(self, graph: Graph) -> set[str]:
        return set() if self.min_max else {"lam", "edge_lr"}

    def memory_needed(self, graph: Graph) -> int:
        return 100 * self.width * graph.n_nodes + 300 * graph.n_edges + 250 * self.width**2


class MinMaxTraining(GraphTraining):
    """Algorithm 1: the edge learner and the clustering network take turns.

    Arrays as wide as a layer are held in `dtype`; weights and all else in float32 or wider.
    """

    def __init__(
        self, method: AGCDRR, graph: Graph, inputs: NDArray[np.floating], dtype: torch.dtype
    ) -> None:
        super().__init__(method, graph)
        assert method.n_clusters is not None
        self.method, self.components, self.dtype = method, inputs, dtype
        self.see(self.graph)
        place: dict[str, Any] = {"device": self.device, "dtype": self.clean.dtype}
        sizes = inputs.shape[1], method.width
        self.network = ClusteringNetwork(*sizes, method.n_clusters, self.init_generator)
        self.adversary = EdgeLearner(*sizes, self.init_generator)
        self.optimiser = Adam(self.network.to(**place).parameters(), method.lr)
        self.adversary_optimiser = Adam(self.adversary.to(**place).parameters(), method.edge_lr)

    def see(self, graph: Graph) -> None:
        looped, wide = with_loops(graph), torch.promote_types(self.dtype, torch.float32)
        self.pattern = Pattern(looped, self.device)
        values = torch.tensor(looped.data, dtype=wide, device=self.device)
        self.clean = self.pattern.row_normalise(values)
        self.is_loop = self.pattern.rows == self.pattern.cols
        self.inputs = torch.tensor(
            self.components[self.nodes], dtype=self.dtype, device=self.device
        )
        self._outcome: dict[str, Any] | None = None
        # Each forward pass is kept, with its autograd graph, until its network's next update.
        self._keep: Tensor | None = None
        self._clean_pass: tuple[Tensor, Tensor, Tensor] | None = None

    def train_epoch(self) -> dict[str, Tensor]:
        negatives = self.draw_negatives()

        adversary_loss, kept = self.adversary_objective(negatives)
        self.adversary_optimiser.descend(adversary_loss)
        self._keep = None
        return self.train_clustering(negatives) | {"adversary": adversary_loss, "edges_kept": kept}

    def train_clustering(self, negatives: Tensor | None) -> dict[str, Tensor]:
        contrast, latent = self.clustering_objective(negatives)
        loss = contrast + self.method.latent_weight * latent
        self.optimiser.descend(loss)
        self._clean_pass = None
        return {"clustering": loss, "contrast": contrast, "latent": latent}

    def adversary_objective(self, negatives: Tensor | None) -> tuple[Tensor, Tensor]:
        """Eq. 11, and its mean keep probability. The gradient flows through the augmented view."""
        projected, _, clean = self.clean_pass()
        keep = self.keep_probability()
        view = self.augmented_view(keep)
        units = hidden(self.pattern, view, projected.detach())
        augmented = self.network.memberships(self.pattern, view, units)
        kept = keep.masked_fill(self.is_loop, 0).sum() / max(1, 2 * self.graph.n_edges)
        information = -disagreement(clean.detach(), augmented, self.method.temperature, negatives)
        return information + self.method.lam * kept, kept

    def clustering_objective(self, negatives: Tensor | None) -> tuple[Tensor, Tensor]:
        """The two terms of Eq. 12, negated: −I(G, G′) and the latent redundancy."""
        _, clean_units, clean = self.clean_pass()
        view, units, augmented = self.augmented_pass()
        contrast = disagreement(clean, augmented, self.method.temperature, negatives)
        if self.method.latent_weight == 0:
            return contrast, torch.zeros_like(contrast)
        return contrast, latent_redundancy(
            two_hops(self.pattern, self.clean, clean_units),
            two_hops(self.pattern, view, units),
            self.network.encoder.third,
        )

    def augmented_view(self, keep: Tensor) -> Tensor:
        """Eq. 10 with loops added: the row-normalised W′ ⊙ Ā + I."""
        return self.pattern.row_normalise((keep * self.clean).masked_fill(self.is_loop, 1))

    def keep_probability(self) -> Tensor:
        """Eq. 9 for each entry of the pattern; the values at loops are unused."""
        if self._keep is None:
            with torch.set_grad_enabled(not self.finished):
                self._keep = self.adversary.keep_probability(self.pattern, self.clean, self.inputs)
        return self._keep

    def clean_pass(self) -> tuple[Tensor, Tensor, Tensor]:
        """P, U¹ and C¹."""
        if self._clean_pass is None:
            with torch.enable_grad():
                projected = self.network.encoder.project(self.inputs)
                units = hidden(self.pattern, self.clean, projected)
                memberships = self.network.memberships(self.pattern, self.clean, units)
            self._clean_pass = projected, units, memberships
        return self._clean_pass

    def augmented_pass(self) -> tuple[Tensor, Tensor, Tensor]:
        """Ã, U² and C², with the adversary held fixed."""
        view = self.augmented_view(self.keep_probability().detach())
        units = hidden(self.pattern, view, self.clean_pass()[0])
        return view, units, self.network.memberships(self.pattern, view, units)

    def draw_negatives(self) -> Tensor | None:
        n, wanted = self.pattern.size, self.method.negatives
        if wanted is None or wanted >= n:
            return None
        return torch.randperm(n, generator=self.generator, device=self.device)[:wanted]

    @torch.no_grad()
    def probabilities(self) -> NDArray[np.float32]:
        return ((self.clean_pass()[2] + self.augmented_pass()[2]) / 2).cpu().numpy()

    def predict(self) -> NDArray[Any] | None:
        if not self.turn_to_whole():
            return None
        probabilities = self.results()["probabilities_"] if self.finished else self.probabilities()
        # argmax would pass NaN off as cluster 0.
        return np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1))

    def results(self) -> dict[str, Any]:
        self.turn_to_whole()
        outcome = self._outcome or super().results() | self.last_pass()
        self._outcome = outcome if self.finished else None
        return outcome

    @torch.no_grad()
    def last_pass(self) -> dict[str, Any]:
        """On a million nodes, an array as wide as a layer is 2 GB, so P turns into Z in place."""
        pattern, network, keep = self.pattern, self.network, self.keep_probability()
        views = self.clean, self.augmented_view(keep)
        wide = network.encoder.project(self.inputs)
        first, second = (network.memberships(pattern, view, wide, encode) for view in views)
        wide = wide.to(keep.dtype)
        for band in pieces(wide.shape[1], len(wide)):
            projected = wide[:, band].to(self.dtype).contiguous()
            clean, augmented = (two_hops(pattern, v, hidden(pattern, v, projected)) for v in views)
            wide[:, band] = (clean.to(wide.dtype) + augmented) / 2
        for rows in pieces(len(wide), 16 * wide.shape[1]):
            wide[rows] = product(wide[rows], network.encoder.third)
        edge_weights = self.graph.adjacency.copy()
        edge_weights.data = keep[~self.is_loop].cpu().numpy()
        return {
            "probabilities_": ((first + second) / 2).cpu().numpy(),
            "embedding_": wide.cpu().numpy(),
            "edge_weights_": edge_weights,
        }

    def load(self, state: bytes) -> None:
        super().load(state)
        self._keep = self._clean_pass = self._outcome = None


class RandomViewTraining(MinMaxTraining):
    """Table 4's "w/o min-max": edges are dropped at random, and predictions use the mean view."""

    def train_epoch(self) -> dict[str, Tensor]:
        self._keep = self.keep_probability().bernoulli(generator=self.generator)
        losses = self.train_clustering(self.draw_negatives())
        self._keep = None
        return losses

    def keep_probability(self) -> Tensor:
        return torch.full_like(self.clean, RANDOM_KEEP) if self._keep is None else self._keep
