"""Measuring how stable a clustering is, by refitting it on resampled data.

The figure for each cluster is that of C. Hennig, "Cluster-wise assessment of cluster stability",
Computational Statistics & Data Analysis, 2007.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Graph, Labels
from graphclust.core.neighbour_graph import neighbour_radius
from graphclust.core.progress import listening, report_progress
from graphclust.core.subgraphs import subgraph, subtable
from graphclust.data import Dataset
from graphclust.experiments.results.stability import Stability
from graphclust.experiments.setup.cluster_count import count_clusters
from graphclust.experiments.setup.job import Job
from graphclust.memo import stream_seed

# Both are judgements. Each resample costs a fit and a choice of k. Dropping more of the data would
# blur clusters that are real, and dropping less would move none.
N_RESAMPLES = 10
DROPPED_SHARE = 0.1
# The mean of so few resamples has no more meaningful digits than this.
DECIMALS = 4


def measure_stability(job: Job, labels: Labels, seed: int) -> Stability:
    """Refit a job on resamples of its graph, and compare each fit with `labels`.

    The refits keep the job's k, so that an unstable k does not count against the clusters too.
    Each resample's own k is chosen separately, unless the method finds it.

    Parameters
    ----------
    job : Job
    labels : ndarray of shape (n_nodes,)
        The run's clusters, under the numbers that the user sees. Noise is -1.
    seed : int
        Seeds the resamples and their fits.
    """
    graph = job.dataset.graph
    has_neighbour_edges = neighbour_radius(graph) is not None
    numbers, sizes = np.unique(labels[labels >= 0], return_counts=True)
    cluster_indices = pd.Index(numbers).get_indexer(labels)

    overlaps = []
    resampled_ks = []
    for index in range(N_RESAMPLES):
        report_progress(f"stability: resample {index + 1} of {N_RESAMPLES}", index / N_RESAMPLES)
        resample_seed = stream_seed(seed, f"resample {index}")
        nodes, resampled = resample(graph, has_neighbour_edges, resample_seed)
        # A refit's own progress would make the bar start again for each resample.
        with listening(None), job.naming_method_in_errors():
            refit_labels, k = _refit(job, resampled, resample_seed)
        overlaps.append(best_jaccard(cluster_indices[nodes], refit_labels, len(numbers)))
        resampled_ks.append(k)

    # The mean leaves out the resamples that kept none of a cluster's nodes.
    mean_overlaps = pd.DataFrame(overlaps).mean().fillna(0).round(DECIMALS).to_numpy()
    clusters = pd.DataFrame({"cluster": numbers, "size": sizes, "stability": mean_overlaps})
    return Stability(clusters, k=_k_of_run(job, len(numbers)), resampled_ks=resampled_ks)


def resample(graph: Graph, has_neighbour_edges: bool, seed: int) -> tuple[Labels, Graph]:
    """Drop some of the nodes, and some of the edges between the rest.

    Edges that join nearest neighbours are not data of their own, so those are built afresh.

    Returns
    -------
    nodes : ndarray
        The nodes that were kept, in rising order.
    resampled : Graph
    """
    rng = np.random.default_rng(seed)
    nodes = _kept_positions(graph.n_nodes, rng)
    if has_neighbour_edges:
        return nodes, subtable(graph, nodes)
    induced = subgraph(graph, nodes)
    edges = sp.triu(induced.adjacency, format="coo")
    kept = _kept_positions(edges.nnz, rng)
    endpoints = (edges.row[kept], edges.col[kept])
    adjacency = sp.csr_array((edges.data[kept], endpoints), shape=edges.shape)
    return nodes, Graph(adjacency, induced.features, graph.columns, copy=False)


def best_jaccard(labels: Labels, other_labels: Labels, n_clusters: int) -> NDArray[np.float64]:
    """Return each cluster's highest Jaccard overlap with a cluster of `other_labels`.

    Noise (-1) is no cluster in either, and a cluster without nodes gets NaN.

    Examples
    --------
    >>> best_jaccard(np.array([0, 0, 1, 1]), np.array([0, 0, 0, -1]), 3).round(2).tolist()
    [0.67, 0.25, nan]
    """
    sizes = np.bincount(labels[labels >= 0], minlength=n_clusters)
    other_sizes = np.bincount(other_labels[other_labels >= 0])
    in_both = (labels >= 0) & (other_labels >= 0)
    # Only the pairs of clusters that share a node are counted, as there may be thousands of each.
    pairs = (labels[in_both], other_labels[in_both])
    shared = sp.coo_array((np.ones(in_both.sum()), pairs), shape=(n_clusters, len(other_sizes)))
    shared.sum_duplicates()
    unions = sizes[shared.row] + other_sizes[shared.col] - shared.data
    best = np.where(sizes > 0, 0.0, np.nan)
    np.maximum.at(best, shared.row, shared.data / unions)
    return best


def _kept_positions(count: int, rng: np.random.Generator) -> Labels:
    """Draw all but `DROPPED_SHARE` of the positions below `count`, in rising order."""
    n_dropped = int(DROPPED_SHARE * count)
    return np.sort(rng.permutation(count)[n_dropped:])


def _refit(job: Job, graph: Graph, seed: int) -> tuple[Labels, int]:
    """Return the job's clusters of a resampled graph, and the k that this graph gives."""
    k = None if job.k is None else min(job.k, graph.n_nodes)
    job = replace(job, dataset=Dataset(graph), k=k)
    estimator = job.estimator(seed).fit(graph)
    if estimator.finds_k:
        return estimator.labels_, int(estimator.labels_.max()) + 1
    count = count_clusters(job)
    # The k that stands in for a lack of structure is always the same, and would look stable.
    return estimator.labels_, count.k if count.beyond_chance else 1


def _k_of_run(job: Job, n_clusters: int) -> int:
    """Return the k that the run was given or chose, or else the number that its method found."""
    if job.k is None or job.estimator(seed=0).finds_k:
        return n_clusters
    return job.k
