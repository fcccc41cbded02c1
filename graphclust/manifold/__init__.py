"""Building blocks for pairwise methods: nearest neighbours and t-SNE under any dissimilarity."""

from graphclust.core.pairwise import BYTES_PER_PAIR, check_matrix_fits
from graphclust.manifold.descent import approximate_neighbours
from graphclust.manifold.neighbours import (
    Measure,
    Neighbours,
    Nodes,
    Values,
    exact_neighbours,
    in_bands,
)
from graphclust.manifold.prefetching import STEPS_AHEAD, prefetch
from graphclust.manifold.tsne import tsne
from graphclust.system.compiling import compiled

__all__ = [
    "BYTES_PER_PAIR",
    "STEPS_AHEAD",
    "Measure",
    "Neighbours",
    "Nodes",
    "Values",
    "approximate_neighbours",
    "check_matrix_fits",
    "compiled",
    "exact_neighbours",
    "in_bands",
    "prefetch",
    "tsne",
]
