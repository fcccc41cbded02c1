"""The cheap partitions that `Auto` starts from, in families that fail in different ways."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphclust import Labels
from graphclust.embedding import Vectors, k_means, unit_rows
from graphclust.errors import counted
from graphclust.metrics import Scorer
from graphclust.selection import (
    GraphEmbeddings,
    Operator,
    PointHierarchy,
    communities_by_resolution,
    components,
    principal_coordinates,
    smoothed,
    smoothing,
)

from ..ms2cag import MS2CAG

# M-S2CAG's defaults, and a longer reach for sparse graphs. Above the mean degree given here, a walk
# has spread everywhere long before the longer setting ends.
MS2CAG_SHORT = {"hops": 10, "alpha": 0.9}
MS2CAG_LONG = {"hops": 30, "alpha": 1.0}
SPARSE_DEGREE = 12
# Chosen with the graphs of docs/results.md in view.
EIGENVECTOR_HOPS = 4
PIECE_HOPS = 2
NUMBER_RESTARTS = 5
# Merging costs the cube of the communities that take part, so only the largest do.
MERGED_COMMUNITIES = 64


class InitialPartition(NamedTuple):
    """A cheap partition, with the family that it comes from and a name for the user."""

    family: str
    name: str
    labels: Labels


def families(
    embeddings: GraphEmbeddings, scorer: Scorer, k: int
) -> list[Iterator[InitialPartition]]:
    """Return a generator for each family, so that threads can share the work."""
    thorough = embeddings.effort.tries_costly_starts
    has_edges = embeddings.graph.n_edges > 0
    generators = [from_communities(embeddings, scorer, k)]
    if has_edges:
        generators.append(from_eigenvectors(embeddings, k))
    if embeddings.features is None:
        return generators
    generators.append(averaged_features(embeddings, k, use_tf_idf=True))
    generators.append(merged_pieces(embeddings, k))
    if has_edges:
        generators.append(centred_features(embeddings, k))
    if thorough:
        generators.append(subspaces(embeddings, k))
    if thorough and embeddings.has_words:
        generators.append(averaged_features(embeddings, k, use_tf_idf=False))
    return generators


def averaged_features(
    embeddings: GraphEmbeddings, k: int, use_tf_idf: bool
) -> Iterator[InitialPartition]:
    """Run k-means on the features' leading components, averaged over more and more hops."""
    features = embeddings.features if use_tf_idf else embeddings.reduced_features(use_tf_idf=False)
    assert features is not None
    source = "TF-IDF features" if use_tf_idf and embeddings.has_words else "features"
    all_hops = embeddings.effort.averaging_hops if embeddings.graph.n_edges else [0]
    for hops, points in smoothing(embeddings.walk, features, all_hops):
        family = "averaged" if hops else "features"
        reach = f"averaged over {counted(hops, 'hop')}" if hops else "alone"
        widths = _widths(embeddings, points, k - 1, k, 2 * k)
        coordinates = principal_coordinates(points, max(widths), whiten=True)
        for width in widths:
            name = f"{source} {reach}, in {counted(width, 'component')}"
            yield InitialPartition(family, name, embeddings.partition(coordinates[:, :width], k))


def centred_features(embeddings: GraphEmbeddings, k: int) -> Iterator[InitialPartition]:
    """Spread how each node differs from the mean, by an operator in which hubs pass on less."""
    features = embeddings.features
    assert features is not None
    operator = Operator.convolution(embeddings.graph.adjacency)
    mean = features.mean(axis=0, dtype=np.float64).astype(features.dtype)
    for hops, points in smoothing(operator, features - mean, embeddings.effort.centred_hops):
        widths = _widths(embeddings, points, k, 4 * k)
        coordinates = principal_coordinates(points, max(widths))
        for width in widths:
            name = f"centred features spread over {hops} hops, in {counted(width, 'component')}"
            yield InitialPartition("centred", name, embeddings.partition(coordinates[:, :width], k))


def subspaces(embeddings: GraphEmbeddings, k: int) -> Iterator[InitialPartition]:
    """Run k-means on M-S2CAG's embedding."""
    graph = embeddings.graph
    settings = [MS2CAG_SHORT]
    if 2 * graph.n_edges < SPARSE_DEGREE * graph.n_nodes:
        settings.append(MS2CAG_LONG)
    for setting in settings:
        method = MS2CAG(n_clusters=k, random_state=embeddings.seed).set_params(**setting)
        labels = embeddings.partition(method.embed(graph), k)
        yield InitialPartition("M-S2CAG", f"M-S2CAG over {method.hops} hops", labels)


def merged_pieces(embeddings: GraphEmbeddings, k: int) -> Iterator[InitialPartition]:
    """Cut the features finer than k and merge the pieces, which finds groups of unequal sizes."""
    assert embeddings.features is not None
    seed = embeddings.seed
    numbers = embeddings.numbers()
    if numbers is not None:
        labels = PointHierarchy(numbers, k, seed).cut(k)
        yield InitialPartition("numbers", "pieces of the numbers, merged", labels)
        labels = k_means(numbers, k, seed, restarts=NUMBER_RESTARTS)
        yield InitialPartition("numbers", "k-means on the numbers", labels)
    if embeddings.effort.tries_costly_starts:
        hops = PIECE_HOPS
        averaged = smoothed(embeddings.walk, embeddings.features, hops)
        points = unit_rows(principal_coordinates(averaged, 2 * k))
        name = f"pieces of the features averaged over {hops} hops, merged"
        yield InitialPartition("pieces", name, PointHierarchy(points, k, seed).cut(k))


def from_eigenvectors(embeddings: GraphEmbeddings, k: int) -> Iterator[InitialPartition]:
    """Yield spectral clusterings of the edges, and of their square."""
    n_vectors = embeddings.effort.eigenvectors_per_cluster * k
    for edges, adjacency in embeddings.edge_versions.items():
        family = f"eigenvectors of {edges}"
        vectors = embeddings.spectral(n_vectors, adjacency=adjacency)
        for width in _widths(embeddings, vectors, k, k + k // 2, 2 * k):
            labels = embeddings.partition(vectors[:, :width], k)
            yield InitialPartition(family, f"{width} {family}", labels)

        hops = EIGENVECTOR_HOPS
        averaged = smoothed(embeddings.walk, unit_rows(vectors[:, :k]), hops)
        labels = embeddings.partition(averaged, k)
        yield InitialPartition(family, f"{family}, averaged over {hops} hops", labels)
        # The next eigenvectors need the room.
        del vectors, averaged

        name = f"eigenvectors of shared neighbours in {edges}"
        vectors = embeddings.spectral(k, squared=True, adjacency=adjacency)
        yield InitialPartition(name, name, embeddings.partition(vectors, k))


def from_communities(
    embeddings: GraphEmbeddings, scorer: Scorer, k: int
) -> Iterator[InitialPartition]:
    """Yield the connected components and Leiden's communities, merged down to k."""
    parts = components(embeddings.adjacency)
    if parts.n_linked >= k or embeddings.graph.n_edges == 0:
        yield InitialPartition("components", parts.name, parts.merged(k))
    # On a large graph Leiden costs as much as all the rest, which pays only without features.
    if embeddings.features is not None and not embeddings.effort.tries_costly_starts:
        return
    for communities in communities_by_resolution(embeddings, scorer, min_clusters=k):
        labels = merge_communities(communities.adjacency, communities.labels, k)
        yield InitialPartition("Leiden", f"{communities.name}, merged by modularity", labels)
        name = f"{communities.name}, merged by their links"
        yield InitialPartition("linkage", name, communities.merged(k))


def merge_communities(adjacency: sp.csr_array, communities: Labels, k: int) -> Labels:
    """Merge the pair of communities that costs the least modularity, until k are left.

    Only the largest communities take part. The rest, isolated nodes among them, join the smallest
    cluster.
    """
    members = sp.eye_array(communities.max() + 1, format="csr")[communities]
    links = members.T @ adjacency @ members
    volumes = links.sum(axis=1)
    n_largest = min(max(MERGED_COMMUNITIES, 2 * k), int(np.count_nonzero(volumes)))
    largest = np.argsort(-volumes, kind="stable")[:n_largest]

    expected = np.outer(volumes[largest], volumes[largest]) / volumes.sum()
    gains = links[largest][:, largest].toarray() - expected
    np.fill_diagonal(gains, -np.inf)
    merged_into = np.arange(n_largest)
    for _ in range(n_largest - k):
        kept, absorbed = np.unravel_index(gains.argmax(), gains.shape)
        gains[kept] = gains[:, kept] = gains[kept] + gains[absorbed]
        gains[absorbed] = gains[:, absorbed] = -np.inf
        merged_into[merged_into == absorbed] = kept

    merged_into = np.unique(merged_into, return_inverse=True)[1]
    smallest = np.bincount(merged_into, volumes[largest]).argmin()
    cluster_of_community = np.full(len(volumes), smallest)
    cluster_of_community[largest] = merged_into
    return cluster_of_community[communities]


def _widths(embeddings: GraphEmbeddings, points: Vectors, *wanted: int) -> list[int]:
    """Return the `wanted` numbers of columns that `points` has and the effort allows."""
    widths = sorted({min(width, points.shape[1]) for width in wanted if width > 0})
    return widths if embeddings.effort.tries_several_widths else widths[:1]
