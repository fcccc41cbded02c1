"""The final step: clustering the t-SNE map."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from threadpoolctl import threadpool_limits

from graphclust.manifold import Values

Final: TypeAlias = Literal["kmeans", "agglomerative", "hdbscan"]

# The quadratic steps cluster this many points, and every other joins the nearest of them.
SAMPLE = 5000


def cluster_map(
    points: Values, final: Final, k: int | None, min_size: int | None, rng: np.random.Generator
) -> NDArray[Any]:
    n = len(points)
    if n == 1:
        return np.zeros(1, dtype=int)
    if final == "kmeans":
        # Its sums would otherwise depend on the number of threads.
        with threadpool_limits(1, "openmp"):
            seed = int(rng.integers(2**32))
            return np.asarray(KMeans(k, n_init=10, random_state=seed).fit_predict(points))
    sample = rng.permutation(n)[: max(SAMPLE, k or 0)]
    if final == "agglomerative":
        model = AgglomerativeClustering(k, linkage="average")
    else:
        size = len(sample) ** 0.5 if min_size is None else min_size * len(sample) / n
        size = int(np.clip(size, 2, len(sample)))
        model = HDBSCAN(size, min_samples=min(5, size), copy=True)
    found = model.fit_predict(points[sample])
    labels: NDArray[Any] = found[KDTree(points[sample]).query(points)[1]]
    labels[sample] = found
    return labels
