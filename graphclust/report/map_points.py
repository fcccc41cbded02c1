"""A few coordinates for a sample of the nodes, from which a report can draw a map later."""

from typing import Any

import numpy as np
from sklearn.metrics import calinski_harabasz_score
from sklearn.preprocessing import normalize

from graphclust.core.graph import Graph, Labels
from graphclust.core.subgraphs import random_walk_sample, subgraph
from graphclust.embedding import Vectors
from graphclust.selection.threads import single_threaded_pool
from graphclust.selection.views import GraphEmbeddings, principal_coordinates, smoothed

# Every tracked run computes and stores the sample. These are judgements that trade the detail of
# the map against the time and the space that this takes.
SAMPLE_NODES = 1500
MAX_DIMENSIONS = 16
# The fewest eigenvectors to compute, however few clusters there are.
MIN_DIMENSIONS = 4
# A larger graph is embedded from a subgraph of this many nodes.
MAX_EMBEDDED_NODES = 30_000
SMOOTHING_HOPS = 2
# Coordinates are stored as whole numbers up to this, which are short in JSON.
MAX_COORDINATE = 999


@single_threaded_pool()
def sample_points(graph: Graph, labels: Labels, embedding: Vectors | None) -> dict[str, Any]:
    """Sample nodes, and give them coordinates in which the clusters can be seen.

    The coordinates come from the method's `embedding`. Without one, they come from whichever
    embedding of the edges or the features separates the clusters best.

    Returns
    -------
    dict
        ``source`` says in words what the coordinates are. ``points`` lists them for each sampled
        node, and ``groups`` lists those nodes' clusters.
    """
    if embedding is None and graph.n_nodes > MAX_EMBEDDED_NODES:
        kept = random_walk_sample(graph, MAX_EMBEDDED_NODES, np.random.default_rng(0))
        graph = subgraph(graph, kept)
        labels = labels[kept]
    nodes = np.random.default_rng(0).permutation(graph.n_nodes)[:SAMPLE_NODES]
    groups = labels[nodes]

    if embedding is None:
        candidates = _graph_embeddings(graph, nodes, n_clusters=int(labels.max()) + 1)
    else:
        candidates = {"the method's embedding": np.asarray(embedding)[nodes].astype(np.float32)}
    candidates = {name: _reduced(points) for name, points in candidates.items()}
    source = max(candidates, key=lambda name: _separation(candidates[name], groups))

    centred = candidates[source] - candidates[source].mean(axis=0)
    rounded = np.round(MAX_COORDINATE * centred / (abs(centred).max() or 1)).astype(int)
    return {"source": source, "points": rounded.tolist(), "groups": groups.tolist()}


def _graph_embeddings(graph: Graph, nodes: Labels, n_clusters: int) -> dict[str, Vectors]:
    """Embed `nodes` in several ways, each under the description that the report gives it."""
    embeddings = GraphEmbeddings(graph, seed=0)
    n_eigenvectors = int(np.clip(n_clusters + 1, MIN_DIMENSIONS, MAX_DIMENSIONS))
    eigenvectors = embeddings.spectral(n_eigenvectors)
    candidates = {"the edges' leading eigenvectors": normalize(eigenvectors[nodes])}
    if embeddings.features is not None:
        by_hops = smoothed(embeddings.walk, embeddings.features, [0, SMOOTHING_HOPS])
        candidates["the features"] = by_hops[0][nodes]
        averaged = by_hops[SMOOTHING_HOPS][nodes]
        candidates[f"the features, averaged over {SMOOTHING_HOPS} hops"] = averaged
    return candidates


def _reduced(points: Vectors) -> Vectors:
    if points.shape[1] <= MAX_DIMENSIONS:
        return points
    return principal_coordinates(points, MAX_DIMENSIONS)


def _separation(points: Vectors, groups: Labels) -> float:
    """Return the Calinski-Harabasz index, or 0 where that is undefined."""
    if not 1 < len(np.unique(groups)) < len(groups):
        return 0
    return float(calinski_harabasz_score(points, groups))
