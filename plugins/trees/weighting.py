"""Choosing the attributes' weight without labels, which the paper leaves as future work."""

import numpy as np
import scipy.sparse as sp

from graphclust import Graph
from graphclust.manifold import Nodes, Values
from graphclust.metrics import Scorer

from ..leiden import Leiden
from .forest import Forest

SAMPLE = 20_000
# The attributes' weight against the structure's, when the two agree and vary as much.
BALANCE = 0.5
FULL_AGREEMENT = 0.1
# The modularity by which a graph must beat its shuffled self to count as having communities.
MARGIN = 0.03


def choose_weight(
    graph: Graph, structure: Forest, attributes: Forest, rng: np.random.Generator
) -> float:
    """Balance the two views where they agree; where they do not, keep the one that is no noise.

    They agree as far as linked nodes have closer attributes than other pairs of the same nodes.
    The graph is trusted if it is more modular than chance, and otherwise the attributes are.
    """
    pairs = rng.integers(graph.n_nodes, size=(2, SAMPLE), dtype=np.int32)
    pairs[1] += pairs[0] == pairs[1]
    pairs %= graph.n_nodes
    of_structure, of_attributes = (_measure(f, *pairs).std() for f in (structure, attributes))
    if of_attributes == 0 or of_structure == 0 or graph.n_edges == 0:
        return float(of_attributes > 0)
    # Part of a wide spread is signal, so the root evens out only half of the difference.
    odds = BALANCE * np.sqrt(of_structure / of_attributes)
    share = np.clip(agreement(graph, attributes, rng) / FULL_AGREEMENT, 0, 1)
    trusted = 0 if share == 1 or has_communities(graph, rng) else 1
    return round(float(share * odds / (1 + odds) + (1 - share) * trusted), 3)


def agreement(graph: Graph, attributes: Forest, rng: np.random.Generator) -> float:
    """P(an edge is closer than a random pair) − P(it is further), less two standard errors."""
    edges = graph.adjacency.tocoo()
    drawn, other = rng.integers(edges.nnz, size=(2, SAMPLE))
    linked = _measure(attributes, edges.row[drawn], edges.col[drawn])
    unlinked = _measure(attributes, edges.row[drawn], edges.col[other])
    signs = np.sign(unlinked - linked)[edges.row[drawn] != edges.col[other]]
    return float(signs.mean() - 2 * signs.std() / np.sqrt(min(graph.n_edges, SAMPLE)))


def has_communities(graph: Graph, rng: np.random.Generator) -> bool:
    """Whether the graph is more modular than one with its degrees and random edges."""
    ends = rng.permutation(graph.adjacency.indices).reshape(2, -1)
    shuffled = sp.csr_array((np.ones(graph.n_edges, bool), tuple(ends)), graph.adjacency.shape)
    leiden = Leiden(iterations=1, random_state=int(rng.integers(2**32)))
    real, chance = (
        Scorer(each)(leiden.fit_predict(each))["modularity"]
        for each in (Graph(graph.adjacency), Graph(shuffled))
    )
    return bool(real > chance + MARGIN)


def _measure(forest: Forest, first: Nodes, second: Nodes) -> Values:
    return forest.between(first.astype(np.int32), second.astype(np.int32).reshape(-1, 1)).ravel()
