"""The search for hundreds or thousands of clusters, at a cost that does not grow with k cubed."""

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np
import scipy.sparse as sp

from graphclust import Labels, report_progress
from graphclust.embedding import Vectors, unit_rows
from graphclust.metrics import Scorer
from graphclust.propagation import row_normalised, with_loops
from graphclust.selection import (
    Candidate,
    Communities,
    GraphEmbeddings,
    best_first,
    communities_by_resolution,
    components,
    indicator,
    merge_by_links,
    smoothed,
)

# Nodes of one group have alike features once those are averaged over this many hops. Without
# features, random vectors of this width stand in for them, and need more hops.
FEATURE_HOPS = 2
RANDOM_HOPS = 4
RANDOM_WIDTH = 32
# As a share of the points' spread: enough to tell copies apart in float32, and no more.
JITTER = 1e-3


class ManyClustersSearch:
    """Builds candidates from components, communities and bisecting k-means, for a large k."""

    def __init__(self, embeddings: GraphEmbeddings, scorer: Scorer, k: int, pool: Executor) -> None:
        self._embeddings = embeddings
        self._scorer = scorer
        self._k = k
        self._pool = pool

    def candidates(self) -> list[Candidate]:
        """Return every candidate, best first."""
        candidates: list[Candidate] = []
        partitions = self._partitions()
        # The work is done on another thread, so that this one can take Ctrl-C.
        while (found := self._pool.submit(next, partitions, None).result()) is not None:
            name, labels = found
            candidates.append(Candidate.scored(name, labels, self._scorer, self._k))
            report_progress(f"built {name}", 1 - 0.8 ** len(candidates))
        return best_first(candidates)

    def consensus(self, ranked: list[Candidate]) -> sp.csr_array:
        """Return sparse memberships: the best candidate's cluster, and the neighbours' clusters."""
        own = indicator(ranked[0].labels)
        own.resize((own.shape[0], self._k))
        # The walk includes each node itself, so its own cluster keeps over half of the total.
        walk = row_normalised(with_loops(self._embeddings.graph))
        return sp.csr_array((own + walk @ own) / 2)

    def _partitions(self) -> Iterator[tuple[str, Labels]]:
        embeddings = self._embeddings
        yield from self._merged(components(embeddings.adjacency))
        for communities in communities_by_resolution(embeddings, self._scorer, self._k):
            yield from self._merged(communities)
        if embeddings.features is not None:
            yield "bisecting k-means on the features", self._bisected(embeddings.features)
        yield "bisecting k-means on averages over neighbours", self._bisected(averages(embeddings))

    def _merged(self, communities: Communities) -> Iterator[tuple[str, Labels]]:
        """Yield k clusters with the isolated nodes absorbed, and with each one on its own."""
        n_linked = communities.n_linked
        n_isolated = communities.labels.max() + 1 - n_linked
        if n_linked >= self._k:
            yield communities.name, communities.merged(self._k)
        if 0 < n_isolated < self._k <= n_linked + n_isolated:
            labels = merge_by_links(communities.adjacency, communities.labels, self._k)
            yield f"{communities.name}, with isolated nodes apart", labels

    def _bisected(self, points: Vectors) -> Labels:
        # This is slow to import, and most runs do without it.
        from sklearn.cluster import BisectingKMeans

        # Bisecting k-means fails if it runs out of distinct points.
        rng = np.random.default_rng(self._embeddings.seed)
        points = points + JITTER * (points.std() or 1) * rng.standard_normal(
            points.shape, np.float32
        )
        model = BisectingKMeans(self._k, random_state=self._embeddings.seed)
        return np.asarray(model.fit(points).labels_, dtype=np.int64)


def averages(embeddings: GraphEmbeddings) -> Vectors:
    """Return unit vectors that are alike for nodes that are close in the graph."""
    signal = embeddings.features
    if signal is None:
        shape = embeddings.graph.n_nodes, RANDOM_WIDTH
        signal = np.random.default_rng(embeddings.seed).standard_normal(shape, dtype=np.float32)
        for _ in range(RANDOM_HOPS - FEATURE_HOPS):
            signal = embeddings.walk @ signal
    return np.asarray(unit_rows(smoothed(embeddings.walk, signal, FEATURE_HOPS)))
