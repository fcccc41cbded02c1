"""Nearest neighbours and two-dimensional maps under any dissimilarity."""

from graphclust.manifold.neighbours import (
    Measure,
    Neighbours,
    Nodes,
    Values,
    approximate_neighbours,
    exact_neighbours,
    in_bands,
)
from graphclust.manifold.tsne import tsne

__all__ = [
    "Measure",
    "Neighbours",
    "Nodes",
    "Values",
    "approximate_neighbours",
    "exact_neighbours",
    "in_bands",
    "tsne",
]
