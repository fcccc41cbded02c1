"""SAGSC: subspace clustering of smoothed features, through the feature map of a kernel."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from graphclust import Clusterer, Graph, Int, Labels, param
from graphclust.embedding import Vectors, k_means, scale_by_largest, smoothed_components, tf_idf
from graphclust.propagation import FEW_FEATURES, spread

from .ms2cag import transition_matrix

# The constant c of the kernel (u·v + c)².
KERNEL_OFFSET = 2**-0.5
# The kernel's feature map has about half the square of this many columns, so with more clusters
# only this many singular vectors are expanded. It is a judgement, which bounds the time.
MAX_EXPANDED = 48
# The feature map is formed for a band of nodes at a time, with about this many values.
VALUES_PER_BAND = 2**22
# A singular value below this share of the largest is rounding error, and its vector is dropped.
MIN_SINGULAR_RATIO = 1e-5
# Rough counts of the float32 arrays, each with a row for every node, that are in memory at once:
# copies of the features if they are smoothed whole, and of the singular vectors.
FEATURE_COPIES = 3
EMBEDDING_COPIES = 10
FLOAT32_BYTES = 4


class SAGSC(Clusterer):
    """Spectral clustering, under a quadratic kernel, of the singular vectors of smoothed features.

    TF-IDF features are averaged over the graph several times, and centred. Two nodes' affinity is
    (u·v + 2^−½)², where u and v are their rows of the k leading left singular vectors. The kernel's
    feature map gives the spectral embedding without an n × n matrix. Nothing is trained.

    Fettal, Labiod and Nadif, "Scalable Attributed-Graph Subspace Clustering", AAAI 2023.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, at most n_clusters)
        The eigenvectors 2 to k + 1 of the normalised affinities.

    Examples
    --------
    >>> from graphclust import generate
    >>> SAGSC(3).fit(generate(60, 3).graph).embedding_.shape
    (60, 3)
    """

    relative_cost = 2
    needs_features = True
    uses_weights = True
    provides = ("embedding",)

    hops: int = param(5, ge=0, search=Int(1, 100, log=True), doc="p, the rounds of smoothing.")

    def cluster(self, graph: Graph) -> Labels:
        """Run k-means on the embedding."""
        self.embedding_ = self.embed(graph)
        return k_means(self.embedding_, self.n_clusters, self.random_state)

    def memory_needed(self, graph: Graph) -> int:
        """Allow for the dense arrays that smoothing makes."""
        column_bytes = FLOAT32_BYTES * graph.n_nodes
        smoothing = super().memory_needed(graph)
        if graph.n_features <= FEW_FEATURES:
            # The default already counts copies of the features, unless they are stored sparse.
            smoothing = max(smoothing, FEATURE_COPIES * graph.n_features * column_bytes)
        return smoothing + EMBEDDING_COPIES * (self.n_clusters or 1) * column_bytes

    def embed(self, graph: Graph) -> Vectors:
        """Compute what a fit stores as ``embedding_``."""
        assert self.n_clusters is not None
        return kernel_eigenvectors(self.singular_vectors(graph), self.n_clusters)

    def singular_vectors(self, graph: Graph) -> Vectors:
        """Return the k leading left singular vectors of the smoothed and centred features."""
        assert graph.features is not None and self.n_clusters is not None
        transitions = transition_matrix(graph)
        transposed = transitions.T.tocsr()

        def smooth(block: Vectors) -> Vectors:
            return _centred(self._spread(transitions, block))

        def smooth_back(block: Vectors) -> Vectors:
            return self._spread(transposed, _centred(block))

        features = tf_idf(scale_by_largest(graph.features))
        components = smoothed_components(
            features, smooth, self.n_clusters, self.random_state, transposed=smooth_back
        )
        return _left_vectors(components)

    def _spread(self, operator: sp.csr_array, block: Vectors) -> Vectors:
        for _ in range(self.hops):
            block = spread(operator, block)
        return block


def feature_map(vectors: Vectors) -> Vectors:
    """Return rows whose dot products are the kernel (u·v + c)² of the rows of `vectors`.

    Beyond the first `MAX_EXPANDED` columns, only the kernel's linear term is kept.
    """
    vectors = vectors.astype(np.float64)
    first, second = np.triu_indices(min(vectors.shape[1], MAX_EXPANDED))
    # A product of two different columns stands for two terms of the square.
    quadratic = vectors[:, first] * vectors[:, second] * np.where(first == second, 1, np.sqrt(2))
    constant = np.full((len(vectors), 1), KERNEL_OFFSET)
    return np.hstack([constant, np.sqrt(2 * KERNEL_OFFSET) * vectors, quadratic])


def kernel_eigenvectors(vectors: Vectors, count: int) -> Vectors:
    """Return the eigenvectors 2 to `count` + 1 of the rows' kernel matrix, normalised by degree."""
    n_columns = feature_map(vectors[:1]).shape[1]
    band_size = max(1, VALUES_PER_BAND // n_columns)
    bands = np.split(vectors, range(band_size, len(vectors), band_size))
    column_sums = sum(feature_map(band).sum(axis=0) for band in bands)

    def normalised_maps() -> Iterator[Vectors]:
        for band in bands:
            mapped = feature_map(band)
            yield mapped / np.sqrt(mapped @ column_sums)[:, None]

    _, ascending = np.linalg.eigh(sum(mapped.T @ mapped for mapped in normalised_maps()))
    # The first eigenvector holds only the degrees.
    leading = ascending[:, ::-1][:, 1 : count + 1]
    components = np.vstack([mapped @ leading for mapped in normalised_maps()])
    return _left_vectors(components).astype(np.float32)


def _centred(block: Vectors) -> Vectors:
    return np.asarray(block - block.mean(axis=0, dtype=np.float64).astype(block.dtype))


def _left_vectors(components: Vectors) -> Vectors:
    """Scale each column to unit length, or to zero if it is only rounding error."""
    lengths = np.linalg.norm(components, axis=0)
    return np.asarray(
        normalize(components * (lengths > MIN_SINGULAR_RATIO * lengths.max()), axis=0)
    )
