"""A few coordinates for a sample of the nodes, from which a report can draw a map later."""

from typing import Any, NamedTuple

import numpy as np

from graphclust.core.graph import Graph, Labels
from graphclust.core.subgraphs import random_walk_sample, subgraph
from graphclust.embedding import Vectors, unit_rows
from graphclust.selection.operators import smoothed
from graphclust.selection.reduction import principal_coordinates
from graphclust.selection.threads import single_threaded_pool
from graphclust.selection.views import GraphEmbeddings

# Every tracked run computes and stores the sample. These are judgements that trade the detail of
# the map against the time and the space that this takes.
SAMPLE_NODES = 4000
MAX_DIMENSIONS = 16
# The fewest eigenvectors to compute, however few clusters there are.
MIN_DIMENSIONS = 4
# A larger graph is embedded from a subgraph of this many nodes.
MAX_EMBEDDED_NODES = 30_000
SMOOTHING_HOPS = 2
# Coordinates are stored as whole numbers up to this, which are short in JSON.
MAX_COORDINATE = 999


class MapSample(NamedTuple):
    """The nodes on a map, among those that have coordinates.

    Attributes
    ----------
    source : str
        What the coordinates are, in words.
    embedded : ndarray
        The nodes that have coordinates, in ascending order.
    vectors : ndarray
        A row of coordinates for each of those.
    rows : ndarray
        The rows of the nodes that are on the map.
    """

    source: str
    embedded: Labels
    vectors: Vectors
    rows: Labels

    @property
    def nodes(self) -> Labels:
        """The nodes that are on the map."""
        return self.embedded[self.rows]

    def to_dict(self, labels: Labels) -> dict[str, Any]:
        """Return the ``source``, and the ``points`` and clusters (``groups``) of `nodes`."""
        points = _reduced(self.vectors[self.rows])
        centred = points - points.mean(axis=0)
        rounded = np.round(MAX_COORDINATE * centred / (abs(centred).max() or 1)).astype(int)
        groups = labels[self.nodes]
        return {"source": self.source, "points": rounded.tolist(), "groups": groups.tolist()}

    def stand_ins(self, others: Labels) -> Labels:
        """Return the position in `nodes` of the one most like each of `others`, or else -1."""
        rows = np.searchsorted(self.embedded, others).clip(max=len(self.embedded) - 1)
        is_embedded = self.embedded[rows] == others
        stand_ins = np.full(len(others), -1)
        if is_embedded.any():
            # This is slow to import, and most runs do without it.
            from sklearn.metrics import pairwise_distances_argmin

            points = _reduced(self.vectors[np.concatenate([self.rows, rows[is_embedded]])])
            mapped, unmapped = np.split(points, [len(self.rows)])
            stand_ins[is_embedded] = pairwise_distances_argmin(unmapped, mapped)
        return stand_ins


@single_threaded_pool()
def sample_points(
    graph: Graph, labels: Labels, embedding: Vectors | None, n_wanted: int
) -> MapSample:
    """Sample the first `n_wanted` nodes, with coordinates in which the clusters can be seen.

    The coordinates come from the method's `embedding`. Without one, they come from whichever
    embedding of the edges or the features separates the clusters best.
    """
    embedded = np.arange(graph.n_nodes)
    if embedding is None and graph.n_nodes > MAX_EMBEDDED_NODES:
        walked = random_walk_sample(graph, MAX_EMBEDDED_NODES, np.random.default_rng(0))
        # The first node is always a wanted one, so the map cannot be empty.
        embedded = np.union1d(walked, [0])
        graph = subgraph(graph, embedded)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(embedded < n_wanted))[:SAMPLE_NODES]
    if embedding is not None:
        return MapSample("the method's embedding", embedded, np.asarray(embedding), rows)

    groups = labels[embedded[rows]]
    candidates = _graph_embeddings(graph, n_clusters=len(np.unique(labels[labels >= 0])))
    source = max(candidates, key=lambda name: _separation(_reduced(candidates[name][rows]), groups))
    return MapSample(source, embedded, candidates[source], rows)


def _graph_embeddings(graph: Graph, n_clusters: int) -> dict[str, Vectors]:
    """Embed the nodes in several ways, each under the description that the report gives it."""
    embeddings = GraphEmbeddings(graph, seed=0)
    n_eigenvectors = int(np.clip(n_clusters + 1, MIN_DIMENSIONS, MAX_DIMENSIONS))
    eigenvectors = embeddings.spectral(n_eigenvectors)
    candidates = {"the edges' leading eigenvectors": unit_rows(eigenvectors)}
    if embeddings.features is not None:
        candidates["the features"] = embeddings.features
        averaged = smoothed(embeddings.walk, embeddings.features, SMOOTHING_HOPS)
        candidates[f"the features, averaged over {SMOOTHING_HOPS} hops"] = averaged
    return candidates


def _reduced(points: Vectors) -> Vectors:
    points = points.astype(np.float32)
    if points.shape[1] <= MAX_DIMENSIONS:
        return points
    return principal_coordinates(points, MAX_DIMENSIONS)


def _separation(points: Vectors, groups: Labels) -> float:
    """Return the Calinski-Harabasz index, or 0 where that is undefined."""
    if not 1 < len(np.unique(groups)) < len(groups):
        return 0
    # This is slow to import, and most runs do without it.
    from sklearn.metrics import calinski_harabasz_score

    return float(calinski_harabasz_score(points, groups))
