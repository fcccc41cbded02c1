"""The graphs that AGC-DRR can be given in place of the adjacency (the paper's Figure 3)."""

from typing import Literal, TypeAlias

import numpy as np

from graphclust import Graph

InputGraph: TypeAlias = Literal["adjacency", "random_walk", "pagerank"]

# The paper gives no settings. These join a node to at most 32 others of its own choosing.
WALKS, WALK_LENGTH = 8, 4
RESTART, KEPT = 0.2, 32


def diffused(graph: Graph, seed: int, kind: InputGraph) -> Graph:
    """The weighted graph of where walks from each node lead."""
    # Imported late, so that the default does not wait for numba.
    from graphclust.diffusion import pagerank, random_walks

    if kind == "pagerank":
        return Graph(pagerank(graph, RESTART, KEPT))
    return Graph(random_walks(graph, WALKS, WALK_LENGTH, np.random.default_rng(seed)))
