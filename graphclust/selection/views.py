"""Embeddings of a graph that are cheap to compute, and do not depend on k."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri
from sklearn.utils.extmath import randomized_svd

from graphclust.core.graph import Graph, Labels, Matrix, dense
from graphclust.core.neighbour_graph import edges_come_from_features
from graphclust.embedding import Vectors, k_means, leading_eigenvectors, tf_idf, unit_rows
from graphclust.metrics.edge_model import rank_shares
from graphclust.metrics.evidence import FeatureModel
from graphclust.metrics.features import SplitFeatures, split_features
from graphclust.selection.effort import effort_for
from graphclust.selection.operators import Operator
from graphclust.selection.reduction import leading_numbers, noise_widths

# These trade quality for time, and were chosen with the graphs of docs/results.md in view.
MAX_FEATURE_COMPONENTS = 128
SVD_POWER_ITERATIONS = 3
K_MEANS_RESTARTS = 8
K_MEANS_MIN_POINTS = 2000
K_MEANS_POINTS_PER_CLUSTER = 50
RANK_POWER = 3
# The eigensolver works on (A + shift · I) to this power. That has the same leading eigenvectors as
# A, further apart, and the shift keeps the most negative eigenvalues from competing with them.
SPECTRAL_POWER = 3
SPECTRAL_SHIFT = 0.3
# Up to this many dense columns, their Gram matrix is quicker than a randomised SVD.
MAX_GRAM_COLUMNS = 1024


class GraphEmbeddings:
    """The operators and embeddings that many candidate partitions of one graph share.

    Parameters
    ----------
    graph : Graph
    seed : int
    k : int, optional
        The most clusters that will be sought. A large graph keeps more components for a larger k.

    Attributes
    ----------
    graph : Graph
        The graph, with mild weights in place of any that it has. Whether the weights follow the
        clusters is not known in advance, and these do little harm if they do not.
    effort : Effort
    is_table : bool
        Whether there are no edges, or only those that join each node to its nearest neighbours.
    adjacency : scipy.sparse.csr_array
        The edges, without weights.
    heavy_adjacency : scipy.sparse.csr_array or None
        If there are weights, the edges with weights that rise steeply with their rank.
    weight_scores : scipy.sparse.csr_array or None
        If there are weights, the normal score of each edge's rank.
    walk : Operator
        It averages over each node and its neighbours.
    """

    def __init__(self, graph: Graph, seed: int, k: int = 0) -> None:
        self.seed = seed
        self.effort = effort_for(graph)
        self.is_table = graph.n_edges == 0 or edges_come_from_features(graph)
        self.adjacency = graph.adjacency
        self.heavy_adjacency: sp.csr_array | None = None
        self.weight_scores: sp.csr_array | None = None
        if graph.weighted:
            ranks, _ = rank_shares(graph.adjacency.data)
            heavy = ranks**RANK_POWER / np.mean(ranks**RANK_POWER)
            self.adjacency = _with_values(graph.adjacency, np.ones_like(ranks))
            self.heavy_adjacency = _with_values(graph.adjacency, heavy)
            self.weight_scores = _with_values(graph.adjacency, ndtri(ranks))
            mild = self.adjacency + self.heavy_adjacency
            graph = Graph(mild, graph.features, graph.columns, copy=False)
        self.graph = graph
        self.walk = Operator.walk(graph.adjacency)
        self._width = min(MAX_FEATURE_COMPONENTS, max(self.effort.feature_components, 2 * k))
        self._split = self._split_features()
        self.feature_model = None if self._split is None else FeatureModel(*self._split)

    def _split_features(self) -> SplitFeatures | None:
        features = self.graph.features
        if features is None:
            return None
        is_wide = isinstance(features, np.ndarray) and features.shape[1] > self._width
        if is_wide and self.effort.saves_memory:
            numbers = leading_numbers(self.graph, self._width, self.seed)
            return SplitFeatures(words=numbers[:, :0], numbers=numbers)
        return split_features(features)

    @property
    def edge_versions(self) -> dict[str, sp.csr_array]:
        """The adjacency without weights and, if there are any, with heavy ones; by name."""
        if self.heavy_adjacency is None:
            return {"the edges": self.adjacency}
        return {"the unweighted edges": self.adjacency, "the weighted edges": self.heavy_adjacency}

    def numbers(self) -> Vectors | None:
        """Return the columns that are not words, each in units of its own noise; or else None.

        Standardising shrinks a column whose groups lie far apart, until columns of mere noise drown
        it. Each is therefore divided by its width without the gaps.
        """
        if self._split is None or self._split.numbers.size == 0:
            return None
        return self._split.numbers / noise_widths(self._split.numbers)

    @property
    def has_words(self) -> bool:
        """Whether any feature acts like a word: never negative, and binary or mostly zero."""
        return self._split is not None and self._split.words.shape[1] > 0

    @cached_property
    def features(self) -> Vectors | None:
        """The features in at most 128 columns, with words weighted by TF-IDF."""
        return self.reduced_features(use_tf_idf=True)

    def reduced_features(self, use_tf_idf: bool) -> Vectors | None:
        """Compute the features in at most 128 columns, or None if the graph has no features."""
        if self._split is None:
            return None
        words, numbers = self._split
        if not self.has_words:
            return _truncated_svd(numbers, self._width, self.seed)
        rows = tf_idf(words) if use_tf_idf else unit_rows(words)
        if numbers.size > 0:
            # A number weighs as much as one of a typical node's words.
            words_per_node = max(1, (words != 0).sum() / len(numbers))
            scaled = numbers / np.float32(np.sqrt(words_per_node))
            rows = sp.hstack([sp.csr_array(rows), scaled], format="csr")
        return _truncated_svd(rows, self._width, self.seed)

    def spectral(
        self, width: int, squared: bool = False, adjacency: sp.csr_array | None = None
    ) -> Vectors:
        """Compute `width` leading eigenvectors of the regularised adjacency, or of its square.

        Those of the square also find groups that link to each other and not to themselves.
        `adjacency` is one of `edge_versions`; by default, the one without weights.
        """
        operator = Operator.regularised(self.adjacency if adjacency is None else adjacency)

        def multiply(block: Vectors) -> Vectors:
            if squared:
                return operator @ (operator @ block)
            for _ in range(SPECTRAL_POWER):
                block = operator @ block + SPECTRAL_SHIFT * block
            return block

        depth = self.effort.eigensolver_depth
        return leading_eigenvectors(multiply, self.graph.n_nodes, width, self.seed, depth)

    def partition(self, points: Vectors, k: int) -> Labels:
        """Cluster the rows of `points` at unit length, by a quick k-means."""
        sample = max(K_MEANS_MIN_POINTS, K_MEANS_POINTS_PER_CLUSTER * k)
        points = unit_rows(points)
        return k_means(points, k, self.seed, restarts=K_MEANS_RESTARTS, sample=sample)


def _with_values(pattern: sp.csr_array, values: Vectors) -> sp.csr_array:
    return sp.csr_array((values.astype(np.float32), pattern.indices, pattern.indptr), pattern.shape)


def _truncated_svd(matrix: Matrix, width: int, seed: int) -> Vectors:
    """Project the rows on at most `width` leading singular vectors."""
    if matrix.shape[1] <= width:
        return dense(matrix)
    if not sp.issparse(matrix) and matrix.shape[1] <= MAX_GRAM_COLUMNS:
        directions = np.linalg.eigh(matrix.T @ matrix)[1][:, ::-1][:, :width]
    else:
        n_vectors = min(width, matrix.shape[0])
        *_, right = randomized_svd(
            matrix, n_vectors, n_iter=SVD_POWER_ITERATIONS, random_state=seed
        )
        directions = right.T
    return np.asarray(matrix @ np.ascontiguousarray(directions))
