"""Base classes for methods that learn an embedding from node features."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from graphclust.core.graph import Graph, Labels, Matrix, dense
from graphclust.core.params import param
from graphclust.core.training import IterativeClusterer
from graphclust.embedding import RESTARTS, k_means
from graphclust.nn.constants import Constant
from graphclust.nn.hardware import Precision, compute_dtype
from graphclust.nn.self_training import Centres
from graphclust.nn.subgraph_training import GraphTraining


class NeuralClusterer(IterativeClusterer):
    """A torch method that needs features, can use a GPU, and sets ``embedding_``.

    A subclass declares its parameters, and returns an `EmbeddingTraining` from ``start(graph)``.
    """

    needs_features = True
    uses_gpu = True
    provides: ClassVar[tuple[str, ...]] = ("embedding",)

    precision: Precision = param(
        "auto", doc="Format of the large products; auto is bfloat16 where the hardware has it."
    )


class EmbeddingTraining(GraphTraining):
    """The training of a `NeuralClusterer`.

    A subclass builds its modules and optimisers, and implements `train_epoch` and `embed`. The
    clusters come from k-means on the embedding, unless it overrides `memberships` or
    `cluster_embedding`.

    Parameters
    ----------
    method : NeuralClusterer
    graph : Graph
        The whole graph, which has features.

    Attributes
    ----------
    k : int or None
        The method's ``n_clusters``. It is None in a pretraining.
    seed : int
        The method's ``random_state``.
    dtype : torch.dtype
        The dtype for large activations, from the method's ``precision``. Weights, codes and
        losses stay in float32.
    """

    def __init__(self, method: NeuralClusterer, graph: Graph) -> None:
        super().__init__(method, graph)
        self.k = method.n_clusters
        self.seed = method.random_state
        self.dtype = compute_dtype(method.precision, self.device)
        self._final_outputs: dict[str, Any] = {}

    @abstractmethod
    def embed(self) -> Tensor:
        """Return the current embedding, of shape (n_nodes, width), without training noise."""

    def memberships(self) -> Tensor | None:
        """Return the current soft clusters, of shape (n_nodes, k), if the method learns them."""
        return None

    def cluster_embedding(self, embedding: NDArray[np.float32], restarts: int) -> Labels:
        """Return the clusters of the whole graph's embedding, which by default k-means finds."""
        return k_means(embedding, self.k, self.seed, restarts)

    @property
    def features(self) -> Matrix:
        """The features of `graph`, which is the current subgraph in sampled training."""
        assert self.graph.features is not None
        return self.graph.features

    def constant(self, *factors: Matrix) -> Constant:
        """Return the product of `factors` as a `Constant`, on this training's device and dtype."""
        return Constant(*factors, device=self.device, dtype=self.dtype)

    def dense(self, matrix: Matrix) -> Tensor:
        """Copy a sparse or dense array into a dense float32 tensor on this training's device."""
        return torch.tensor(dense(matrix), dtype=torch.float32, device=self.device)

    def normal(self, like: Tensor) -> Tensor:
        """Draw standard normal noise with the shape, dtype and device of `like`."""
        return torch.empty_like(like).normal_(generator=self.generator)

    def in_batches(
        self, size: int, update: Callable[[Tensor], Mapping[str, Tensor]]
    ) -> dict[str, Tensor]:
        """Make one pass over the nodes, in shuffled mini-batches.

        Parameters
        ----------
        size : int
            The number of nodes in a batch.
        update : callable
            It takes a batch's node numbers, as a tensor on the CPU, trains on those nodes, and
            returns its losses by name.

        Returns
        -------
        dict of str to Tensor
            The mean of each loss over the nodes.
        """
        n_nodes = self.features.shape[0]
        order = torch.randperm(n_nodes, generator=self.init_generator)
        means: dict[str, Any] = {}
        for nodes in order.split(size):
            share = len(nodes) / n_nodes
            for name, loss in update(nodes).items():
                means[name] = means.get(name, 0) + loss.detach() * share
        return means

    @torch.no_grad()
    def initial_centres(self) -> Centres:
        """Return trainable cluster centres, placed by k-means on the current embedding."""
        assert self.k is not None
        codes = self.embed()
        # A pretraining that diverged is reported by its loss, and not by an error from k-means.
        finite_codes = codes.nan_to_num(nan=0, posinf=0, neginf=0)
        # Only the clusters are taken from k-means. The last digits of scikit-learn's own centres
        # depend on how its threads were scheduled.
        clusters = k_means(finite_codes.cpu().numpy(), self.k, self.seed)
        return Centres(codes, clusters, self.k)

    @torch.no_grad()
    def once[Output](self, output: Callable[[], Output]) -> Output:
        """Call a method of this training, such as `embed`, in evaluation mode, without gradients.

        After the last epoch the weights are fixed, so the result is cached under the method's
        name. `predict` and `results` then share one pass over the graph.
        """
        name = output.__name__
        if name not in self._final_outputs:
            with self.evaluating():
                result = output()
            if not self.finished:
                return result
            self._final_outputs[name] = result
        return cast(Output, self._final_outputs[name])

    def predict(self) -> NDArray[Any] | None:
        """Return each node's cluster, or None while the training is on subgraphs.

        If the training has diverged, every label is NaN, which the framework reports as an error.
        """
        if not self.turn_to_whole():
            return None
        memberships = self.once(self.memberships)
        outputs = _to_numpy(self.once(self.embed) if memberships is None else memberships)
        # A NaN makes both extremes NaN.
        if not np.isfinite([outputs.min(), outputs.max()]).all():
            return np.full(len(outputs), np.nan)
        if memberships is not None:
            return np.asarray(outputs.argmax(axis=1))
        # A prediction during training only shows progress, for which one restart is enough.
        restarts = RESTARTS if self.finished else 1
        return self.cluster_embedding(outputs, restarts)

    def results(self) -> dict[str, Any]:
        """Return ``embedding_``, and ``probabilities_`` if the method has `memberships`."""
        self.turn_to_whole()
        fitted = super().results()
        outputs = {"embedding_": self.embed, "probabilities_": self.memberships}
        for attribute, output in outputs.items():
            values = self.once(output)
            if values is not None:
                fitted[attribute] = _to_numpy(values)
        return fitted

    def load(self, state: bytes) -> None:
        """Restore a checkpoint, and forget the outputs of the weights that it replaces."""
        super().load(state)
        self._final_outputs.clear()


def _to_numpy(values: Tensor) -> NDArray[np.float32]:
    return values.float().cpu().numpy()
