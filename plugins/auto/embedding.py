"""An embedding of the nodes in which `Auto`'s clusters can be seen."""

from dataclasses import replace

import numpy as np

from graphclust import Labels
from graphclust.embedding import Vectors, unit_rows
from graphclust.propagation import spread
from graphclust.selection import (
    GraphEmbeddings,
    Projection,
    by_bands,
    indicator,
    sampled_rows,
    smoothed,
)

# Judgements: enough columns for a plot or a classifier, and enough hops to average out noise.
WIDTH = 32
FEATURE_HOPS = 2


def embed(embeddings: GraphEmbeddings, labels: Labels) -> Vectors:
    """Join the features, their averages over neighbours and the edges, in at most 32 columns.

    Each is weighted by the share of its variance that lies between the clusters, so that data which
    the clusters do not follow hardly shows.
    """
    parts = []
    if embeddings.features is not None:
        parts.append(embeddings.features)
        if embeddings.graph.n_edges > 0:
            parts.append(smoothed(embeddings.walk, embeddings.features, FEATURE_HOPS))
    if embeddings.graph.n_edges > 0:
        parts.append(_edge_points(embeddings, labels))
    if not parts:
        return np.zeros((len(labels), 1), dtype=np.float32)

    sample = sampled_rows(len(labels))
    projections = [_reducing(part[sample]) for part in parts]
    shares = np.array(
        [
            _share_between_clusters(project(part[sample]), labels[sample])
            for project, part in zip(projections, parts, strict=True)
        ]
    )
    weights = shares / shares.max() if shares.any() else np.ones_like(shares)

    def joined(rows: slice | Labels) -> Vectors:
        terms = zip(weights.astype(np.float32), projections, parts, strict=True)
        return np.hstack([weight * project(part[rows]) for weight, project, part in terms])

    reduce = _reducing(joined(sample))
    return by_bands(lambda rows: reduce(joined(rows)), len(labels), WIDTH * len(parts))


def _edge_points(embeddings: GraphEmbeddings, labels: Labels) -> Vectors:
    """Describe each node by the clusters of the nodes within two steps of it.

    That suits any pattern of links. Past 32 clusters, each one stands for a random direction.
    """
    k = labels.max() + 1
    if k <= WIDTH:
        directions = np.eye(k, dtype=np.float32)
    else:
        directions = np.random.default_rng(embeddings.seed).standard_normal((k, WIDTH), np.float32)
    neighbours = unit_rows(spread(embeddings.graph.adjacency, directions[labels]))
    return np.hstack([neighbours, unit_rows(spread(embeddings.graph.adjacency, neighbours))])


def _reducing(points: Vectors) -> Projection:
    """Return the map onto the leading principal components, scaled to a total variance of 1."""
    projection = Projection.fit(points, WIDTH, scale_rows=False)
    coordinates = projection(points)
    variance = np.einsum("ij,ij", coordinates, coordinates, dtype=np.float64) / len(points)
    directions = projection.directions / np.float32(np.sqrt(variance) or 1)
    return replace(projection, directions=directions)


def _share_between_clusters(points: Vectors, labels: Labels) -> float:
    """Return the variance between the clusters, of centred points whose total variance is 1."""
    sums = indicator(labels).T @ points
    sizes = np.maximum(np.bincount(labels), 1)
    return float((np.square(sums).sum(axis=1) / sizes).sum() / len(points))
