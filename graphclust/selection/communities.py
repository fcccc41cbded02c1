"""Connected components, and communities at every resolution that pays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from graspologic_native import leiden_csr
from scipy.sparse.csgraph import connected_components

from graphclust.core.graph import Labels
from graphclust.metrics.description_length import renumbered
from graphclust.metrics.label_free import Scorer
from graphclust.selection.merging import merge_by_links
from graphclust.selection.views import GraphEmbeddings

# Modularity cannot see a group that is small against the graph, so the resolution is raised by
# this factor for as long as the merit stays within this share of its best.
RESOLUTION_STEP = 4
MIN_SHARE_OF_BEST_MERIT = 0.95
# One pass leaves small communities with stray nodes, which a second one mends.
FINE_ITERATIONS = 2
# A judgement: two seeds agree by about 0.6 on the pieces of a lattice.
MIN_ARI_BETWEEN_SEEDS = 0.8
# With more clusters than this, arrays with a column for each cluster cost too much, and the search
# works from communities and sparse arrays alone.
MAX_DENSE_CLUSTERS = 128
# Among k groups, two neighbours of a node are linked up to k times as often as by chance. A large
# graph is searched for many groups only above this ratio, as measured on this many pairs.
MIN_TRIANGLE_RATIO = 5
SAMPLED_PAIRS = 500_000
# From about this many edges, our compiled Leiden saves more time than loading numba takes.
MANY_EDGES = 200_000


class Communities(NamedTuple):
    """A partition in which each isolated node is a cluster, and the edges that it was found in."""

    name: str
    labels: Labels
    adjacency: sp.csr_array
    resolution: float | None = None

    @property
    def n_linked(self) -> int:
        """The number of clusters, not counting isolated nodes."""
        return len(np.unique(self.labels[np.diff(self.adjacency.indptr) > 0]))

    @property
    def is_shattered(self) -> bool:
        """Whether the clusters hold under two linked nodes on average, and so are no groups."""
        return bool(2 * self.n_linked > np.count_nonzero(np.diff(self.adjacency.indptr)))

    def repeat_with(self, seed: int) -> bool:
        """Tell whether Leiden finds nearly the same communities from another `seed`.

        A lattice or a road map can be cut into small pieces in many ways, all equally good.
        """
        if self.resolution is None:
            return True
        # This is slow to import, and most runs do without it.
        from sklearn.metrics import adjusted_rand_score

        again = leiden_communities(self.adjacency, self.resolution, FINE_ITERATIONS, seed)
        return bool(adjusted_rand_score(self.labels, again) >= MIN_ARI_BETWEEN_SEEDS)

    def natural(self) -> Labels:
        """Return the partition, with isolated nodes on their own only among many other clusters."""
        if self.n_linked > MAX_DENSE_CLUSTERS:
            return self.labels
        return absorb_isolated(self.adjacency, self.labels)

    def merged(self, k: int) -> Labels:
        """Return at most k clusters, none of which is spent on isolated nodes."""
        return merge_by_links(self.adjacency, absorb_isolated(self.adjacency, self.labels), k)


def leiden_communities(
    adjacency: sp.csr_array, resolution: float, iterations: int, seed: int
) -> Labels:
    """Run Leiden (Traag, Waltman and van Eck, 2019), by whichever code gives its answer sooner.

    On a small graph that is graspologic's, which is several times slower but loads at once.
    """
    if adjacency.nnz >= 2 * MANY_EDGES:
        from graphclust.modularity import run_leiden

        return run_leiden(adjacency, resolution, seed, iterations)
    n_nodes = adjacency.shape[0]
    if adjacency.nnz == 0:
        return np.arange(n_nodes)
    weights = adjacency.data.astype(np.float64)
    _, community = leiden_csr(
        adjacency.indptr.astype(np.int64),
        adjacency.indices.astype(np.int32),
        # Its randomness is measured in edge weights, whose unit should not matter.
        weights / weights.mean(),
        n_nodes,
        resolution=resolution,
        iterations=iterations,
        seed=seed,
    )
    return np.array([community[node] for node in range(n_nodes)], dtype=np.int64)


def components(adjacency: sp.csr_array) -> Communities:
    """Return the connected components."""
    # The matrix is symmetric, and the search for strong components does not transpose it.
    labels = connected_components(adjacency, connection="strong")[1]
    return Communities("the connected components", labels.astype(np.int64), adjacency)


def communities_by_resolution(
    embeddings: GraphEmbeddings, scorer: Scorer, min_clusters: int = 0
) -> Iterator[Communities]:
    """Yield ever finer communities, until they score worse and number at least `min_clusters`."""
    graph = embeddings.graph
    for edges, adjacency in embeddings.edge_versions.items():
        best_merit = 0.0
        resolution = 1
        # Past this resolution, no two nodes would be joined.
        while resolution <= 2 * graph.n_edges:
            iterations = 1 if resolution <= RESOLUTION_STEP else FINE_ITERATIONS
            labels = leiden_communities(adjacency, resolution, iterations, embeddings.seed)
            name = f"Leiden's communities of {edges} at resolution {resolution}"
            found = Communities(name, renumbered(labels), adjacency, resolution)
            yield found
            merit = scorer.assess(found.natural()).merit
            best_merit = max(best_merit, merit)
            is_past_best = merit <= MIN_SHARE_OF_BEST_MERIT * best_merit
            if (is_past_best or found.is_shattered) and found.n_linked >= min_clusters:
                break
            resolution *= RESOLUTION_STEP


def absorb_isolated(adjacency: sp.csr_array, labels: Labels) -> Labels:
    """Put the nodes without edges in `cluster_for_isolated`, and renumber the clusters."""
    is_isolated = np.diff(adjacency.indptr) == 0
    if is_isolated.all():
        return np.zeros_like(labels)
    return renumbered(np.where(is_isolated, cluster_for_isolated(adjacency, labels), labels))


def cluster_for_isolated(adjacency: sp.csr_array, labels: Labels) -> int:
    """Return the cluster that is likeliest to hold a node without edges.

    Chao's (1984) estimator tells how many of a cluster's nodes got no edge, from how many got one
    and two. Where it tells nothing, the cluster with the most linked nodes is returned.
    """
    degrees = np.diff(adjacency.indptr)
    with_one = np.bincount(labels, degrees == 1)
    with_two = np.bincount(labels, degrees == 2)
    with_none = with_one * (with_one - 1) / (2 * (with_two + 1))
    return int(np.lexsort((np.bincount(labels, degrees > 0), with_none))[-1])


def suggests_small_groups(adjacency: sp.csr_array, rng: np.random.Generator) -> bool:
    """Test cheaply whether the graph has the triangles that many small groups would make."""
    if adjacency.nnz == 0:
        return False
    degrees = np.diff(adjacency.indptr)
    centres = adjacency.indices[rng.integers(adjacency.nnz, size=SAMPLED_PAIRS)]
    offsets = rng.integers(degrees[centres], size=(2, SAMPLED_PAIRS))
    first, second = adjacency.indices[adjacency.indptr[centres] + offsets]
    expected = degrees[first].astype(np.float64) @ degrees[second] / adjacency.nnz
    return bool(np.count_nonzero(adjacency[first, second]) > MIN_TRIANGLE_RATIO * (expected + 1))
