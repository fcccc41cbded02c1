"""Training on sampled subgraphs, where the whole graph would take too much memory."""

from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from graphclust.core.graph import Graph, Labels
from graphclust.core.params import MAX_NODES, param
from graphclust.core.predictions import SamplePrediction
from graphclust.core.subgraphs import random_walk_sample, subgraph
from graphclust.core.training import IterativeClusterer, Step
from graphclust.memo import stream_seed
from graphclust.nn.hardware import gpu_memory
from graphclust.nn.training import TorchTraining
from graphclust.system.limits import GB

# The size of a subgraph under sample_nodes="auto". It is a judgement: a larger one keeps more of
# each node's neighbours, and makes an epoch slower.
SAMPLE_NODES = 8192
# On a graph of up to this size, a subgraph would save too little to be worth the edges it loses.
MOST_NODES_NEVER_SAMPLED = 2 * SAMPLE_NODES
# A subgraph has at least this many nodes for each cluster, so that k-means can place every centre.
NODES_PER_CLUSTER = 8
# All trials are compared on the sample that this seed gives, whatever their own seeds.
FIXED_SAMPLE_SEED = 0

# Training uses the whole graph while its estimated memory is within these limits. They are
# judgements. They do not depend on the memory that happens to be free, so that a result repeats.
FULL_BATCH_BYTES = 2 * GB
FULL_BATCH_SHARE_OF_GPU = 0.5


class Sampling(IterativeClusterer):
    """A base class that lets a method train on subgraphs when the graph is large.

    It suits a method whose weights do not depend on the number of nodes. The method's training
    must be a `GraphTraining` that builds whatever depends on the graph in `GraphTraining.see`.

    Attributes
    ----------
    prediction_share : float
        The memory of one pass over the whole graph without gradients, as a share of
        ``memory_needed``. A subclass may set a measured value.
    """

    prediction_share: ClassVar[float] = 0.5

    sample_nodes: Literal["auto"] | int | None = param(
        "auto",
        ge=8,
        le=MAX_NODES,
        doc="Nodes in each epoch's subgraph; none is all, and auto is all if it fits.",
    )

    def sample_size(self, graph: Graph) -> int | None:
        """Return the number of nodes that an epoch trains on, or None for the whole graph."""
        if self.sample_nodes is None:
            return None
        if self.sample_nodes != "auto":
            size = self.sample_nodes
        elif graph.n_nodes > MOST_NODES_NEVER_SAMPLED and self.is_too_large(graph):
            size = SAMPLE_NODES
        else:
            return None
        if self.n_clusters is not None:
            size = max(size, NODES_PER_CLUSTER * self.n_clusters)
        return size if size < graph.n_nodes else None

    def is_too_large(self, graph: Graph) -> bool:
        """Return whether training on the whole graph would take over 2 GB, or half of the GPU."""
        gpu_bytes = gpu_memory(self.device)
        limit = FULL_BATCH_BYTES if gpu_bytes is None else FULL_BATCH_SHARE_OF_GPU * gpu_bytes
        return self.memory_needed(graph) > limit

    def peak_memory(self, graph: Graph) -> int:
        """Estimate the bytes that a fit takes, allowing for training on subgraphs."""
        full_batch_bytes = self.memory_needed(graph)
        size = self.sample_size(graph)
        if size is None:
            return full_batch_bytes
        training_share = size / graph.n_nodes
        return int(full_batch_bytes * (self.prediction_share + training_share))


class GraphTraining(TorchTraining):
    """A torch training that works on either the whole graph or a new subgraph in each epoch.

    It samples subgraphs if the method is a `Sampling` whose `~Sampling.sample_size` says so. There
    is then no prediction until the last epoch has ended, when the whole graph is used once. Before
    that, a study's trial calls ``predict`` with one fixed subgraph as the current graph.

    Parameters
    ----------
    method : IterativeClusterer
    graph : Graph
        The whole graph.

    Attributes
    ----------
    graph : Graph
        The current graph, which is the whole graph or this epoch's subgraph.
    nodes : ndarray or slice
        The rows of the current graph's nodes in the whole graph.
    """

    def __init__(self, method: IterativeClusterer, graph: Graph) -> None:
        super().__init__(method)
        self.graph = graph
        self.nodes: Labels | slice = slice(None)
        self._whole_graph = graph
        self._fixed_sample_size = max(SAMPLE_NODES, NODES_PER_CLUSTER * (method.n_clusters or 0))
        self._is_predicting_sample = False
        if isinstance(method, Sampling):
            self._subgraph_size = method.sample_size(graph)
        stream = f"subgraphs of {type(method).__name__}"
        self._subgraph_seed = stream_seed(method.random_state, stream)
        if self._subgraph_size is not None:
            self._sample_subgraph(self._subgraph_size)

    def see(self, graph: Graph) -> None:
        """Build everything that depends on the graph, such as its normalised adjacency.

        This is called whenever the current graph changes. A subclass calls ``self.see(self.graph)``
        in its constructor for the first graph.
        """

    def step(self) -> Step:
        """Train for one epoch, on a new subgraph if the training samples."""
        if self._subgraph_size is not None:
            self._sample_subgraph(self._subgraph_size)
            self.see(self.graph)
        return super().step()

    def turn_to_whole(self) -> bool:
        """Make the whole graph the current one if sampled training has finished.

        Returns
        -------
        bool
            Whether to predict the current graph: it is the whole, or `predict_sample` has asked.
        """
        is_sampled = self._subgraph_size is not None
        if is_sampled and self.finished and self.graph is not self._whole_graph:
            self.graph = self._whole_graph
            self.nodes = slice(None)
            self.see(self.graph)
        return self.graph is self._whole_graph or self._is_predicting_sample

    def predict_sample(self) -> SamplePrediction | None:
        """Return the clusters of the fixed subgraph, in the course of a training on subgraphs."""
        if self._subgraph_size is None or self.finished:
            return None
        # The next epoch replaces all that `see` builds, but would notice what it has drawn.
        states = {one: one.get_state() for one in (self.generator, self.init_generator)}
        nodes, self.graph = self._fixed_sample
        self.nodes = nodes
        self._is_predicting_sample = True
        try:
            self.see(self.graph)
            labels = self.predict()
        finally:
            self._is_predicting_sample = False
            for generator, state in states.items():
                generator.set_state(state)
        return None if labels is None else SamplePrediction(nodes, np.asarray(labels))

    def results(self) -> dict[str, Any]:
        """Return an ``explanation_`` that tells the user if the training was on subgraphs."""
        if self._subgraph_size is None:
            return {}
        explanation = (
            f"Each epoch trained on a new subgraph of {self._subgraph_size:,} nodes, from random "
            "walks; the prediction is on the whole."
        )
        return {"explanation_": [explanation]}

    @cached_property
    def _fixed_sample(self) -> tuple[Labels, Graph]:
        """The nodes of the subgraph on which trials are compared, and that subgraph."""
        rng = np.random.default_rng(FIXED_SAMPLE_SEED)
        nodes = random_walk_sample(self._whole_graph, self._fixed_sample_size, rng)
        return nodes, subgraph(self._whole_graph, nodes)

    def _sample_subgraph(self, size: int) -> None:
        """Make this epoch's subgraph the current graph."""
        # The sample depends only on the seed and the epoch, so a checkpoint need not store it.
        rng = np.random.default_rng([self._subgraph_seed, self.epoch])
        self.nodes = random_walk_sample(self._whole_graph, size, rng)
        self.graph = subgraph(self._whole_graph, self.nodes)
