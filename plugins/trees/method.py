"""The GraphTrees and UET estimators: their parameters, and the steps from a forest to clusters."""

import math
from functools import cache
from typing import Any, Literal

import numpy as np

from graphclust import Choice, Graph, InputError, PairwiseClusterer, param
from graphclust.manifold import (
    BYTES_PER_PAIR,
    Neighbours,
    approximate_neighbours,
    check_matrix_fits,
    exact_neighbours,
    in_bands,
    tsne,
)
from graphclust.memo import stream_seed

from .attributes import attribute_forest
from .final import FinalStep, cluster_map
from .forest import Blend, Forest
from .quantiles import neighbours_in_forest, neighbours_in_matrix
from .structure import MAX_TOTAL_MASS, structure_forest
from .weighting import choose_weight

# By default, all pairs are measured on graphs of up to this many nodes, which takes 0.8 GB. It is a
# judgement, which trades exact neighbours against quadratic time and memory.
ALL_PAIRS_UP_TO = 10_000
# t-SNE is given this many neighbours for each unit of perplexity, as its documentation asks.
NEIGHBOURS_PER_PERPLEXITY = 3
# What the memory estimate allows for each node. A forest counts twice, since the cache of stages
# copies it. An attribute tree has one leaf number, usually of a byte, and a structure tree has
# three int32 values.
BYTES_PER_ATTRIBUTE_TREE = 2
BYTES_PER_STRUCTURE_TREE = 24
# t-SNE starts with six lists of an int32 and a float32: the neighbours, their dissimilarities,
# their affinities, the transpose of those, and the sum of the two, which is twice as long.
BYTES_PER_NEIGHBOUR = 48


class ForestClusterer(PairwiseClusterer):
    """What GraphTrees and UET share. A subclass implements `forest`.

    The forest's dissimilarity goes through a quantile transform, t-SNE maps the result to the
    plane, and the algorithm that ``final`` names clusters that map.
    """

    relative_cost = 80
    provides = ("embedding",)

    # Trees are counted in 16 bits, hence the upper bound.
    attribute_trees: int = param(
        500, ge=1, lt=2**16, search=Choice(250, 500, 1000), doc="Trees over the attributes."
    )
    leaf_share: float = param(
        1 / 3,
        ge=0.001,
        lt=1,
        search=Choice(0.05, 0.15, 1 / 3, 0.5),
        doc="An attribute tree splits a node that holds more than this share of the rows.",
    )
    perplexity: float = param(
        30.0, ge=1, le=1000, search=Choice(15.0, 30.0, 60.0), doc="t-SNE's neighbourhood size."
    )
    final: FinalStep = param(
        "kmeans",
        search=Choice("kmeans", "agglomerative"),
        doc="What clusters the map; hdbscan finds k itself, and may leave nodes as noise.",
    )
    min_cluster_size: int | None = param(
        None, ge=2, doc="For hdbscan; none is the square root of the number of nodes it sees."
    )
    pairs: Literal["auto", "all", "nearest"] = param(
        "auto", doc=f"Which pairs to measure; auto is all, up to {ALL_PAIRS_UP_TO:,} nodes."
    )

    def forest(self, graph: Graph) -> Forest:
        """Grow the forest whose dissimilarity the method uses."""
        raise NotImplementedError

    @property
    def finds_k(self) -> bool:
        """Whether the final step is HDBSCAN, which needs no ``n_clusters``."""
        return self.final == "hdbscan"

    def check(self, graph: Graph) -> dict[str, Any]:
        """Check the parameters, and that the matrix of all pairs fits in memory if it is needed."""
        self._check_memory(graph)
        return super().check(graph)

    def cluster(self, graph: Graph) -> Any:
        """Grow the forest, map the nodes to the plane, and cluster the map."""
        rng = self._rng("map")
        # No reference to the forest outlives this call, which leaves its memory to t-SNE.
        nearest, self.dissimilarity_ = self._nearest(graph, rng)
        self.embedding_ = tsne(nearest, self.perplexity, rng)
        return cluster_map(
            self.embedding_,
            final=self.final,
            k=self.n_clusters,
            min_cluster_size=self.min_cluster_size,
            rng=rng,
        )

    def measure(self, graph: Graph, neighbours: int | None) -> Any:
        """Return the forest's dissimilarity, for all pairs or for each node's nearest."""
        if neighbours is None:
            return self.forest(graph).matrix()
        self._check_memory(graph)
        forest = self.forest(graph)
        rng = self._rng("neighbours")
        if self._measures_all_pairs(graph):
            matrix = forest.matrix()
            nearest = exact_neighbours(lambda band: matrix[band], graph.n_nodes, neighbours, rng)
        else:
            edges = graph.adjacency if forest.follows_edges else None
            nearest = approximate_neighbours(
                forest.between, forest.orders(rng), neighbours, rng, edges
            )
        return nearest.to_sparse()

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes of the fullest step, and of any matrix of all pairs."""
        n_neighbours = min(self._n_neighbours, graph.n_nodes)
        mapping_bytes = BYTES_PER_NEIGHBOUR * n_neighbours * graph.n_nodes
        total = max(self._forest_bytes(graph), mapping_bytes)
        if self._measures_all_pairs(graph):
            total += BYTES_PER_PAIR * graph.n_nodes**2
        return total

    def _forest_bytes(self, graph: Graph) -> int:
        """Estimate the bytes of the forest, and of the features by column, from which it grows."""
        if graph.features is None:
            return 0
        leaf_bytes = BYTES_PER_ATTRIBUTE_TREE * self.attribute_trees * graph.n_nodes
        return leaf_bytes + graph.feature_bytes

    def _nearest(self, graph: Graph, rng: np.random.Generator) -> tuple[Neighbours, Any]:
        """Return the neighbours under the quantile transform, and the dissimilarity before it."""
        forest = self.forest(graph)
        if self._measures_all_pairs(graph):
            matrix = forest.matrix()
            return neighbours_in_matrix(matrix, self._n_neighbours, rng), matrix
        edges = graph.adjacency if forest.follows_edges else None
        nearest = neighbours_in_forest(forest, self._n_neighbours, rng, edges)
        untransformed = np.empty_like(nearest.distances)
        for band in in_bands(*untransformed.shape):
            untransformed[band] = forest.between(band, nearest.nodes[band])
        del forest
        return nearest, Neighbours(nearest.nodes, untransformed).to_sparse()

    @property
    def _n_neighbours(self) -> int:
        """The number of each node's nearest that t-SNE is given."""
        return math.ceil(NEIGHBOURS_PER_PERPLEXITY * self.perplexity)

    def _attribute_forest(self, graph: Graph) -> Forest:
        """Grow the trees over the attributes, or reuse those of an earlier trial."""
        return self.stage(
            attribute_forest, graph, n_trees=self.attribute_trees, leaf_share=self.leaf_share
        )

    def _check_memory(self, graph: Graph) -> None:
        """Raise an error if the matrix of all pairs is needed and would not fit."""
        if self._measures_all_pairs(graph):
            check_matrix_fits(graph, "Use -p pairs=nearest, which needs no such matrix.")

    def _measures_all_pairs(self, graph: Graph) -> bool:
        """Return whether the full matrix is computed, rather than only each node's nearest."""
        if self.pairs == "auto":
            return graph.n_nodes <= ALL_PAIRS_UP_TO
        return self.pairs == "all"

    def _rng(self, purpose: str) -> np.random.Generator:
        """Return a generator whose draws are independent of those for other purposes."""
        return np.random.default_rng(stream_seed(self.random_state, purpose))


class UET(ForestClusterer):
    """Unsupervised extremely randomised trees, on the node attributes alone.

    Two nodes are similar if many random trees over the attributes put them in the same leaf. This
    is the half of `GraphTrees` that ignores the edges.

    Attributes
    ----------
    dissimilarity_ : ndarray or scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        As for `GraphTrees`.
    embedding_ : ndarray of shape (n_nodes, 2)
        The t-SNE map.

    Examples
    --------
    >>> graph = Graph([[0] * 3] * 3, features=[[0.0], [0.0], [1.0]])
    >>> UET().dissimilarity(graph)[0].tolist()
    [0.0, 0.0, 1.0]
    """

    needs_features = True

    def forest(self, graph: Graph) -> Forest:
        """Grow the trees over the attributes."""
        return self._attribute_forest(graph)


class GraphTrees(ForestClusterer):
    """Random trees that split a graph by neighbourhoods, joined by trees over its attributes.

    Two nodes are similar if the trees tend to keep them together until few nodes are left. That
    dissimilarity is averaged with the one of `UET`, t-SNE maps the result to the plane, and the map
    is clustered.

    Dalleau, Couceiro and Smaïl-Tabbone, "Computing Vertex-Vertex Dissimilarities Using Random
    Trees: Application to Clustering in Graphs", IDA 2020.

    Attributes
    ----------
    dissimilarity_ : ndarray or scipy.sparse.csr_array of shape (n_nodes, n_nodes)
        The dissimilarity before the quantile transform. If only each node's nearest neighbours were
        measured, it is a sparse array of those pairs.
    embedding_ : ndarray of shape (n_nodes, 2)
        The t-SNE map.
    attribute_weight_ : float
        The attributes' share of the dissimilarity, as it was given or chosen.

    Examples
    --------
    >>> two_pairs = Graph([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]])
    >>> GraphTrees().dissimilarity(two_pairs)[0].tolist()
    [0.0, 0.5, 1.0, 1.0]
    """

    structure_trees: int = param(
        200, ge=1, search=Choice(100, 200, 400), doc="Trees over the edges."
    )
    min_leaf: int = param(
        2, ge=1, search=Choice(2, 5, 10, 20), doc="A structure tree splits no smaller node."
    )
    # Clusters that merely copy the attributes get a good label-free score. So a study tries no high
    # weights, except through the automatic choice, which asks whether the edges agree.
    attribute_weight: float | Literal["auto"] = param(
        "auto",
        ge=0,
        le=1,
        search=Choice("auto", 0.0, 0.1, 0.2, 0.3),
        doc="The attributes' share of the dissimilarity; auto needs no labels, 0.5 is the paper's.",
    )

    def unused_params(self, graph: Graph) -> set[str]:
        """Return the parameters about attributes, if the graph has no features."""
        if graph.features is None:
            return {"attribute_trees", "leaf_share", "attribute_weight"}
        return set()

    def forest(self, graph: Graph) -> Forest:
        """Grow the forests over the edges and the attributes, and return their weighted mean."""
        max_trees = MAX_TOTAL_MASS // graph.n_nodes
        if self.structure_trees > max_trees:
            raise InputError(
                f"For {graph.n_nodes:,} nodes, structure_trees is at most {max_trees:,}."
            )

        @cache
        def structure() -> Forest:
            return self.stage(
                structure_forest, graph, n_trees=self.structure_trees, min_leaf=self.min_leaf
            )

        if graph.features is None or self.attribute_weight == 0:
            self.attribute_weight_ = 0.0
            return structure()
        attributes = self._attribute_forest(graph)
        weight = self.attribute_weight
        if weight == "auto":
            weight = choose_weight(graph, structure, attributes, self._rng("weight"))
        self.attribute_weight_ = weight
        if weight == 0:
            return structure()
        if weight == 1:
            return attributes
        return Blend(structure(), attributes, weight)

    def _forest_bytes(self, graph: Graph) -> int:
        """Estimate the bytes of both forests."""
        structure_bytes = BYTES_PER_STRUCTURE_TREE * self.structure_trees * graph.n_nodes
        return structure_bytes + super()._forest_bytes(graph)
