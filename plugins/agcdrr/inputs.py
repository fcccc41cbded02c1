"""The graphs that AGC-DRR can be given in place of the adjacency (the paper's Figure 3)."""

from typing import Literal

import numpy as np

from graphclust import Graph

type InputGraph = Literal["adjacency", "random_walk", "pagerank"]

# The paper gives no settings for these graphs, so the following are judgements. In both graphs,
# each node adds edges to at most 32 others, which keeps them sparse.
WALKS_PER_NODE = 8
WALK_LENGTH = 4
PAGERANK_ENTRIES_PER_NODE = 32
# This is the value that MVGRL's authors use for their PageRank view.
PAGERANK_RESTART_PROBABILITY = 0.2


def diffused(graph: Graph, seed: int, kind: InputGraph) -> Graph:
    """Return a weighted graph that joins each node to those that walks from it tend to visit.

    This is a stage, so the function's name is part of its seed.
    """
    # The import is here so that the default input graph does not wait for numba to load.
    from graphclust.diffusion import pagerank, random_walks

    if kind == "pagerank":
        return Graph(pagerank(graph, PAGERANK_RESTART_PROBABILITY, PAGERANK_ENTRIES_PER_NODE))
    return Graph(random_walks(graph, WALKS_PER_NODE, WALK_LENGTH, np.random.default_rng(seed)))
