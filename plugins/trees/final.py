"""The final step of GraphTrees and UET: clustering the t-SNE map."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from threadpoolctl import threadpool_limits

from graphclust.embedding import k_means
from graphclust.manifold import Values

type FinalStep = Literal["kmeans", "agglomerative", "hdbscan"]

# scikit-learn's default for k-means with random starts.
KMEANS_RESTARTS = 10
# Above this many points, k-means fits its centres to a sample, as it does for the other methods.
WHOLE_KMEANS_UP_TO = 20_000
# Agglomerative clustering and HDBSCAN take quadratic time, so they cluster a sample of this many
# points. It is a judgement: a larger sample would show smaller clusters.
SAMPLE_SIZE = 5000
# HDBSCAN estimates density from this many neighbours. It is a judgement: the default, which is the
# minimum cluster size, would call many more points noise.
HDBSCAN_MIN_SAMPLES = 5


def cluster_map(
    points: Values,
    final: FinalStep,
    k: int | None,
    min_cluster_size: int | None,
    rng: np.random.Generator,
) -> NDArray[Any]:
    """Cluster points in the plane. HDBSCAN uses `min_cluster_size`, and the other two use `k`."""
    n = len(points)
    if n == 1:
        return np.zeros(1, dtype=int)
    if final == "kmeans":
        seed = int(rng.integers(2**32))
        if n > WHOLE_KMEANS_UP_TO:
            return k_means(points, k, seed, KMEANS_RESTARTS)
        model = KMeans(k, n_init=KMEANS_RESTARTS, random_state=seed)
        # The rounding of its sums would otherwise depend on the number of threads.
        with threadpool_limits(1, "openmp"):
            return np.asarray(model.fit_predict(points))

    sample = rng.permutation(n)[: max(SAMPLE_SIZE, k or 0)]
    if final == "agglomerative":
        model = AgglomerativeClustering(k, linkage="average")
    else:
        model = _hdbscan(min_cluster_size, n_sampled=len(sample), n_points=n)
    sample_labels = model.fit_predict(points[sample])
    # Every other point joins the cluster of the nearest sampled point.
    _, nearest_sampled = KDTree(points[sample]).query(points)
    labels: NDArray[Any] = sample_labels[nearest_sampled]
    labels[sample] = sample_labels
    return labels


def _hdbscan(min_cluster_size: int | None, n_sampled: int, n_points: int) -> HDBSCAN:
    """Make an HDBSCAN whose minimum cluster size is scaled to the sample that it will see."""
    size = n_sampled**0.5 if min_cluster_size is None else min_cluster_size * n_sampled / n_points
    size = int(np.clip(size, 2, n_sampled))
    return HDBSCAN(size, min_samples=min(HDBSCAN_MIN_SAMPLES, size), copy=True)
