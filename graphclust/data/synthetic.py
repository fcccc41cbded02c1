"""Generating graphs with planted clusters, of any size."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from graphclust.core.graph import Graph, Labels
from graphclust.data.dataset import Dataset
from graphclust.errors import InputError, unknown
from graphclust.system.bands import row_bands

# How many words are drawn for each node. It is a judgement: about as many as a paper has in Cora.
WORDS_PER_NODE = 20
# `block_model` draws every pair of nodes, so its time and memory grow with the square of this.
MAX_BLOCK_MODEL_NODES = 10_000


def generate(
    n_nodes: int = 600,
    n_clusters: int = 4,
    *,
    degree: float = 6.0,
    degree_spread: float = 0.7,
    homophily: float = 0.5,
    features: Literal["words", "gaussian"] | None = "words",
    n_features: int = 200,
    signal: float = 0.25,
    imbalance: float = 1.0,
    seed: int = 0,
) -> Dataset:
    """Generate an attributed graph with planted clusters.

    The edges follow a degree-corrected stochastic block model (Karrer and Newman, 2011), and the
    features depend on each node's cluster. Edges are drawn one by one, and not by testing every
    pair of nodes, so graphs of millions of nodes are quick to make. The defaults give the dataset
    ``demo``.

    Parameters
    ----------
    n_nodes : int, default=600
        The number of nodes.
    n_clusters : int, default=4
        The number of clusters, from 1 to `n_nodes`.
    degree : float, default=6.0
        The mean degree, before loops are dropped and repeated edges are merged.
    degree_spread : float, default=0.7
        The σ of the log-normal distribution of the expected degrees. At 0 they are all equal, and
        1.5 gives heavy tails.
    homophily : float, default=0.5
        The share of edges whose second end is drawn from the cluster of the first. For the rest
        it is drawn from the whole graph, so some of those fall inside a cluster too.
    features : {"words", "gaussian", None}, default="words"
        A sparse binary bag of words, dense Gaussian noise around a mean for each cluster, or no
        features.
    n_features : int, default=200
        The size of the vocabulary, or the number of Gaussian features.
    signal : float, default=0.25
        How much the features say about the clusters. For words, it is the share that is drawn
        from the cluster's own part of the vocabulary. For Gaussian features, it is the standard
        deviation of the cluster means, where that of the noise is 1.
    imbalance : float, default=1.0
        The size of the largest cluster divided by that of the smallest. The sizes in between form
        a geometric series.
    seed : int, default=0
        The random seed. The same arguments always give the same dataset.

    Returns
    -------
    Dataset
        Its labels are the planted clusters, and its ids count from 0.

    Raises
    ------
    InputError
        If `n_clusters` is out of range, or `features` is not one of the choices.

    References
    ----------
    B. Karrer and M. E. J. Newman, "Stochastic blockmodels and community structure in networks",
    Physical Review E 83, 016107, 2011.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust import generate
    >>> dataset = generate(1000, 5, features="gaussian", n_features=16)
    >>> dataset.graph.features.shape
    (1000, 16)
    >>> np.bincount(dataset.labels).tolist()
    [200, 200, 200, 200, 200]
    """
    if not 1 <= n_clusters <= n_nodes:
        raise InputError(f"Cannot plant {n_clusters} clusters among {n_nodes} nodes.")
    if features not in ("words", "gaussian", None):
        raise unknown("kind of features", features, ["words", "gaussian"])
    rng = np.random.default_rng(seed)
    labels = _draw_clusters(rng, n_nodes, n_clusters, imbalance)
    n_edges = round(degree * n_nodes / 2)
    adjacency = _draw_edges(rng, labels, n_edges, homophily, degree_spread)
    matrix = None
    if features == "words":
        matrix = _draw_words(rng, labels, n_features, signal)
    elif features == "gaussian":
        matrix = rng.standard_normal((n_nodes, n_features), dtype=np.float32)
        cluster_means = rng.standard_normal((n_clusters, n_features), dtype=np.float32)
        for rows in row_bands(n_nodes, n_features):
            matrix[rows] += signal * cluster_means[labels[rows]]
    return Dataset(Graph(adjacency, matrix, copy=False), labels, name="generated")


def block_model(sizes: Sequence[int], chances: ArrayLike) -> Dataset:
    """Generate a plain stochastic block model, without features and always from the same seed.

    Parameters
    ----------
    sizes : sequence of int
        The number of nodes in each block.
    chances : array-like of shape (n_blocks, n_blocks)
        A symmetric matrix. ``chances[a][b]`` is the probability of an edge between a given node of
        block a and a given node of block b.

    Returns
    -------
    Dataset
        Its labels are the blocks.

    Examples
    --------
    >>> block_model([2, 3], [[1, 0], [0, 1]])
    Dataset(blocks: 5 nodes, 4 edges, 0 features, 2 classes)
    """
    # The arguments may come from a config file, and so be of any type.
    try:
        n_blocks = len(sizes)
        labels = np.repeat(np.arange(n_blocks), sizes)
        probabilities = np.array(chances, dtype=float)
        is_valid = (
            len(labels) <= MAX_BLOCK_MODEL_NODES
            and probabilities.shape == (n_blocks, n_blocks)
            and np.array_equal(probabilities, probabilities.T)
            and bool(((probabilities >= 0) & (probabilities <= 1)).all())
        )
    except (TypeError, ValueError, MemoryError):
        is_valid = False
    if not is_valid:
        raise InputError(
            f"A block model needs sizes that sum to at most {MAX_BLOCK_MODEL_NODES:,}, and a "
            "symmetric table of chances from 0 to 1 with a row for each size."
        )
    rng = np.random.default_rng(0)
    is_edge = np.array([rng.random(len(labels)) < probabilities[block, labels] for block in labels])
    return Dataset(Graph(sp.csr_array(np.triu(is_edge))), labels, name="blocks")


def _draw_clusters(
    rng: np.random.Generator, n_nodes: int, n_clusters: int, imbalance: float
) -> Labels:
    """Assign the nodes to clusters at random, in sizes that are fixed by `imbalance`."""
    positions = rng.permutation(n_nodes)
    balanced = positions % n_clusters
    if imbalance == 1:
        return balanced
    cumulative_sizes = np.cumsum(np.geomspace(imbalance, 1, n_clusters))
    cumulative_shares = cumulative_sizes / cumulative_sizes[-1]
    imbalanced = np.searchsorted(cumulative_shares, positions / n_nodes, side="right")
    # The first positions go to one cluster each, so that no cluster is empty.
    return np.where(positions < n_clusters, balanced, imbalanced)


def _draw_edges(
    rng: np.random.Generator, labels: Labels, n_edges: int, homophily: float, degree_spread: float
) -> sp.csr_array:
    """Draw edges whose ends are chosen in proportion to log-normal expected degrees.

    The nodes are laid along a line, cluster by cluster, each as an interval as long as its
    expected degree. A uniform point on the line then picks a node from the whole graph, and a
    uniform point on a cluster's stretch of it picks a node from that cluster.
    """
    n_nodes = len(labels)
    nodes_along_line = np.argsort(labels, kind="stable")
    interval_ends = np.cumsum(rng.lognormal(sigma=degree_spread, size=n_nodes))
    line_length = interval_ends[-1]
    last_of_each_cluster = np.cumsum(np.bincount(labels)) - 1
    cluster_borders = np.concatenate([[0], interval_ends[last_of_each_cluster]])

    def nodes_at(points: NDArray[np.float64]) -> Labels:
        return nodes_along_line.take(np.searchsorted(interval_ends, points), mode="clip")

    # Searching is faster for points that are in order.
    sources = nodes_at(np.sort(rng.uniform(0, line_length, n_edges)))
    stays_in_cluster = rng.random(n_edges) < homophily
    low = np.where(stays_in_cluster, cluster_borders[labels[sources]], 0)
    high = np.where(stays_in_cluster, cluster_borders[labels[sources] + 1], line_length)
    targets = nodes_at(rng.uniform(low, high))
    ones = np.ones(n_edges, dtype=bool)
    return sp.csr_array((ones, (sources, targets)), shape=(n_nodes, n_nodes))


def _draw_words(
    rng: np.random.Generator, labels: Labels, n_words: int, signal: float
) -> sp.csr_array:
    """Draw a binary bag of words. Each cluster has an equal part of the vocabulary as its topic."""
    n_nodes = len(labels)
    n_clusters = labels.max() + 1
    nodes = np.repeat(np.arange(n_nodes), WORDS_PER_NODE)
    # Each word is drawn as a position in the vocabulary, from 0 to 1. The position of a word that
    # is on the topic is then mapped into the cluster's part of that range.
    positions = rng.random(len(nodes))
    is_on_topic = rng.random(len(nodes)) < signal
    positions[is_on_topic] = (labels[nodes[is_on_topic]] + positions[is_on_topic]) / n_clusters
    words = (positions * n_words).astype(np.int64).clip(max=n_words - 1)
    ones = np.ones(len(nodes), dtype=bool)
    return sp.csr_array((ones, (nodes, words)), shape=(n_nodes, n_words))
