"""AGC-DRR's Algorithm 1, in which the edge learner and the clustering network take turns.

The clean view is the graph itself. The augmented view is the graph with its edges weighted by the
edge learner, which is the adversary: it tries to make the two views' clusters disagree.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from graphclust import Graph
from graphclust.nn import Adam, GraphTraining, Pattern, by_rows, column_bands, product
from graphclust.propagation import with_loops

from .losses import latent_redundancy, negative_mutual_information
from .networks import ClusteringNetwork, EdgeLearner, View, hidden_units

if TYPE_CHECKING:
    from .method import AGCDRR

# Without the adversary, each epoch keeps an edge with this probability. The paper does not say
# what replaces the adversary in that variant, so this is a judgement.
RANDOM_KEEP_PROBABILITY = 0.8


class ForwardPass(NamedTuple):
    """The clustering network's results on one view: P, U and C, as ``networks`` defines them."""

    view: View
    projected: Tensor
    units: Tensor
    memberships: Tensor


class MinMaxTraining(GraphTraining):
    """Runs one round of Algorithm 1 in each epoch.

    Parameters
    ----------
    method : AGCDRR
    graph : Graph
        The graph to propagate over.
    components : ndarray of shape (n_nodes, n_components)
        The encoders' inputs X, which are the principal components of the features.
    dtype : torch.dtype
        The dtype of the large activations. Everything else is in float32, or `dtype` if wider.

    Attributes
    ----------
    network : ClusteringNetwork
    adversary : EdgeLearner
    """

    def __init__(
        self, method: "AGCDRR", graph: Graph, components: NDArray[np.floating], dtype: torch.dtype
    ) -> None:
        super().__init__(method, graph)
        assert method.n_clusters is not None
        self.method = method
        self.components = components
        self.dtype = dtype
        self.weight_dtype = torch.promote_types(dtype, torch.float32)
        self.see(self.graph)

        n_inputs = components.shape[1]
        network = ClusteringNetwork(n_inputs, method.width, method.n_clusters, self.init_generator)
        adversary = EdgeLearner(n_inputs, method.width, self.init_generator)
        self.network = network.to(self.device, self.weight_dtype)
        self.adversary = adversary.to(self.device, self.weight_dtype)
        self.optimiser = Adam(self.network.parameters(), method.lr)
        self.adversary_optimiser = Adam(self.adversary.parameters(), method.edge_lr)

    def see(self, graph: Graph) -> None:
        """Build X and the clean view Ā. As in the authors' program, Eq. 2 normalises by rows."""
        looped = with_loops(graph)
        self.pattern = Pattern(looped, self.device)
        weights = torch.as_tensor(looped.data, dtype=self.weight_dtype, device=self.device)
        self.clean_view = View(self.pattern, self.pattern.row_normalise(weights))
        self.is_loop = self.pattern.rows == self.pattern.cols
        components = self.components[self.nodes]
        self.inputs = torch.as_tensor(components, dtype=self.dtype, device=self.device)
        self.clear_caches()

    def clear_caches(self) -> None:
        """Forget all that was computed from an earlier graph, or from earlier weights."""
        # Each network is fixed during the other's turn. So its forward pass is cached, with its
        # autograd graph, until its own next update.
        self._keep_probability: Tensor | None = None
        self._clean_pass: ForwardPass | None = None
        self._final_results: dict[str, Any] | None = None

    def load(self, state: bytes) -> None:
        """Restore a checkpoint, and forget what was computed from the weights that it replaces."""
        super().load(state)
        self.clear_caches()

    def train_epoch(self) -> dict[str, Tensor]:
        """Update the edge learner, and then the clustering network."""
        negatives = self.sample_negatives()
        adversary_losses = self.train_adversary(negatives)
        return self.train_clustering(negatives) | adversary_losses

    def sample_negatives(self) -> Tensor | None:
        """Return the nodes that estimate the denominator of Eq. 5, or None to use all nodes."""
        n_nodes = self.pattern.size
        n_negatives = self.method.negatives
        if n_negatives is None or n_negatives >= n_nodes:
            return None
        return torch.randperm(n_nodes, generator=self.generator, device=self.device)[:n_negatives]

    def train_adversary(self, negatives: Tensor | None) -> dict[str, Tensor]:
        """Take one step of the edge learner, minimising Eq. 11."""
        loss, share_kept = self.adversary_objective(negatives)
        self.adversary_optimiser.descend(loss)
        self._keep_probability = None
        return {"adversary": loss, "edges_kept": share_kept}

    def train_clustering(self, negatives: Tensor | None) -> dict[str, Tensor]:
        """Take one step of the clustering network, maximising Eq. 12."""
        contrast, latent = self.clustering_objective(negatives)
        loss = contrast + self.method.latent_weight * latent
        self.optimiser.descend(loss)
        self._clean_pass = None
        return {"clustering": loss, "contrast": contrast, "latent": latent}

    def adversary_objective(self, negatives: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return Eq. 11, which is I(G, G′) + λ · mean(w), and also mean(w).

        The gradient reaches the edge learner through the augmented view, as the paper describes.
        The authors' program cuts it there.
        """
        clean = self.clean_pass()
        keep_probability = self.edge_keep_probability()
        view = self.augmented_view(keep_probability)
        augmented = self.forward_pass(view, clean.projected.detach())
        n_directed_edges = max(1, 2 * self.graph.n_edges)
        share_kept = keep_probability.masked_fill(self.is_loop, 0).sum() / n_directed_edges
        information = -negative_mutual_information(
            clean.memberships.detach(), augmented.memberships, self.method.temperature, negatives
        )
        return information + self.method.lam * share_kept, share_kept

    def clustering_objective(self, negatives: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the two terms of Eq. 12, negated: −I(G, G′) and the latent redundancy."""
        clean = self.clean_pass()
        augmented = self.augmented_pass()
        contrast = negative_mutual_information(
            clean.memberships, augmented.memberships, self.method.temperature, negatives
        )
        if self.method.latent_weight == 0:
            return contrast, torch.zeros_like(contrast)
        latent = latent_redundancy(
            clean.view.two_hops(clean.units),
            augmented.view.two_hops(augmented.units),
            self.network.encoder.third,
        )
        return contrast, latent

    def edge_keep_probability(self) -> Tensor:
        """Return w of Eq. 9 for each entry of the pattern. Its values at the loops are not used."""
        if self._keep_probability is None:
            # A prediction may fill the cache, and the next epoch then needs the autograd graph.
            with torch.set_grad_enabled(not self.finished):
                self._keep_probability = self.adversary.edge_keep_probability(
                    self.clean_view, self.inputs
                )
        return self._keep_probability

    def augmented_view(self, keep_probability: Tensor) -> View:
        """Return Ã of Eq. 10. As in the authors' program, it is W′ ⊙ Ā + I normalised by rows."""
        weights = (keep_probability * self.clean_view.values).masked_fill(self.is_loop, 1)
        return View(self.pattern, self.pattern.row_normalise(weights))

    def forward_pass(self, view: View, projected: Tensor) -> ForwardPass:
        """Run the clustering network on a view, from the projection P that the views share."""
        units = hidden_units(view, projected)
        return ForwardPass(view, projected, units, self.network.memberships(view, units))

    def clean_pass(self) -> ForwardPass:
        """Return the clustering network's results on the clean view."""
        if self._clean_pass is None:
            # A prediction may fill the cache, and the next epoch then needs the autograd graph.
            with torch.enable_grad():
                projected = self.network.encoder.project(self.inputs)
                self._clean_pass = self.forward_pass(self.clean_view, projected)
        return self._clean_pass

    def augmented_pass(self) -> ForwardPass:
        """Return the same for the augmented view, with the edge learner held fixed."""
        view = self.augmented_view(self.edge_keep_probability().detach())
        return self.forward_pass(view, self.clean_pass().projected)

    @torch.no_grad()
    def current_probabilities(self) -> NDArray[np.float32]:
        """Return (C¹ + C²) / 2 during training, from forward passes that the next epoch reuses."""
        clean = self.clean_pass().memberships
        augmented = self.augmented_pass().memberships
        return ((clean + augmented) / 2).cpu().numpy()

    def predict(self) -> NDArray[Any] | None:
        """Return each node's most probable cluster, or None while the training is on subgraphs."""
        if not self.turn_to_whole():
            return None
        if self.finished:
            return _most_probable(self.results()["probabilities_"])
        return _most_probable(self.current_probabilities())

    @torch.no_grad()
    def predict_without_results(self) -> NDArray[Any]:
        """Return the last clusters without the embedding, which takes most of the propagation."""
        self.turn_to_whole()
        views = self.both_views()
        projected = self.network.encoder.project(self.inputs)
        return _most_probable(self.probabilities_in_bands(views, projected))

    def results(self) -> dict[str, Any]:
        """Return the fitted attributes. After the last epoch they are computed only once."""
        self.turn_to_whole()
        if self._final_results is not None:
            return self._final_results
        fitted = super().results() | self.compute_outputs()
        if self.finished:
            self._final_results = fitted
        return fitted

    @torch.no_grad()
    def compute_outputs(self) -> dict[str, Any]:
        """Compute the probabilities, the embedding and the edge weights, in little memory."""
        views = self.both_views()
        # On a million nodes P takes 2 GB at the default width, so the embedding overwrites it.
        array = self.network.encoder.project(self.inputs).to(self.weight_dtype)
        probabilities = self.probabilities_in_bands(views, array, leave_v=True)
        last_weight = self.network.encoder.third
        embedding = by_rows(
            lambda rows: product(array[rows], last_weight), len(array), reusing=array
        )

        edge_weights = self.graph.adjacency.copy()
        edge_weights.data = self.edge_keep_probability()[~self.is_loop].cpu().numpy()
        return {
            "probabilities_": probabilities,
            "embedding_": embedding.cpu().numpy(),
            "edge_weights_": edge_weights,
        }

    def both_views(self) -> tuple[View, View]:
        """Return the clean view and the augmented one."""
        return self.clean_view, self.augmented_view(self.edge_keep_probability())

    def probabilities_in_bands(
        self, views: tuple[View, View], projected: Tensor, leave_v: bool = False
    ) -> NDArray[np.float32]:
        """Return (C¹ + C²) / 2 from P. With `leave_v`, overwrite P with (V₁ + V₂) / 2.

        Propagation treats each column separately, so U is never held whole.
        """
        shape = len(views), len(projected), len(self.network.bias)
        readouts = projected.new_zeros(shape, dtype=self.weight_dtype)
        for columns in column_bands(projected.shape):
            band = projected[:, columns].to(self.dtype).contiguous()
            units = [hidden_units(view, band) for view in views]
            for readout, view_units in zip(readouts, units, strict=True):
                readout += self.network.read_out(view_units, columns)
            if leave_v:
                clean, augmented = map(View.two_hops, views, units)
                projected[:, columns] = clean.to(projected.dtype).add_(augmented).div_(2)
        clean, augmented = map(self.network.memberships_from_readout, views, readouts)
        return ((clean + augmented) / 2).cpu().numpy()


def _most_probable(probabilities: NDArray[np.float32]) -> NDArray[Any]:
    """Return each node's cluster. After a divergence it is NaN, where argmax would give 0."""
    return np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1))


class RandomViewTraining(MinMaxTraining):
    """The variant "w/o min-max" of Table 4, whose augmented view drops edges at random."""

    def train_epoch(self) -> dict[str, Tensor]:
        """Draw the edges to keep, and update the clustering network."""
        self._keep_probability = self.edge_keep_probability().bernoulli(generator=self.generator)
        losses = self.train_clustering(self.sample_negatives())
        self._keep_probability = None
        return losses

    def edge_keep_probability(self) -> Tensor:
        """Return this epoch's draw of 0 or 1 for each entry, or outside an epoch, its mean."""
        if self._keep_probability is None:
            return torch.full_like(self.clean_view.values, RANDOM_KEEP_PROBABILITY)
        return self._keep_probability
