"""Choosing the attributes' weight without labels, which the paper leaves as future work."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from graphclust import Graph
from graphclust.manifold import Nodes, Values
from graphclust.metrics import Scorer
from graphclust.modularity import run_leiden
from graphclust.selection import single_threaded_pool

from .forest import Forest

# Each statistic is estimated from this many random pairs of nodes. It is a judgement, which keeps
# the standard error of the agreement under 0.01.
N_PAIRS = 20_000

# The next three values were chosen on public benchmark graphs and on generated ones.
# The odds w / (1 − w) of the attributes' weight, when the two forests agree and vary equally.
BASE_ODDS = 0.5
# From this agreement up, the attributes and the edges count as agreeing fully.
FULL_AGREEMENT = 0.1
# A graph has communities if its modularity is this much above that of a shuffled copy.
MODULARITY_MARGIN = 0.03


def choose_weight(
    graph: Graph, grow_structure: Callable[[], Forest], attributes: Forest, rng: np.random.Generator
) -> float:
    """Choose the attributes' share of the dissimilarity, from 0 to 1.

    If the attributes agree with the edges, the weight balances the two forests. If they do not, one
    of the two is taken to be noise: the edges are used if they form communities, and otherwise the
    attributes. Weak agreement gives a weight between those two cases.

    `grow_structure` is called last, and only if the weight depends on that forest. So the forest
    does not have to share the memory with the search for communities.
    """
    first, second = _random_pairs(graph.n_nodes, rng)
    attribute_spread = _pair_dissimilarities(attributes, first, second).std()
    if attribute_spread == 0:
        return 0.0
    if graph.n_edges == 0:
        return 1.0
    confidence = np.clip(agreement(graph, attributes, rng) / FULL_AGREEMENT, 0, 1)
    weight = 0.0
    if confidence < 1 and not has_communities(graph, rng):
        weight += 1 - confidence
    if confidence > 0:
        structure_spread = _pair_dissimilarities(grow_structure(), first, second).std()
        if structure_spread == 0:
            return 1.0
        # The forest whose values vary more would dominate the mean. Part of a wide spread is
        # signal, though, so the square root evens out only half of the difference.
        odds = BASE_ODDS * np.sqrt(structure_spread / attribute_spread)
        weight += confidence * odds / (1 + odds)
    # It is rounded because it is shown to the user.
    return round(float(weight), 3)


def agreement(graph: Graph, attributes: Forest, rng: np.random.Generator) -> float:
    """Measure how far linked nodes have closer attributes than other pairs do, up to 1.

    It is the probability that a node is closer to one of its neighbours than to the end of a random
    edge, minus the probability that it is further. Two standard errors are subtracted, so that
    chance alone seldom gives a positive value.
    """
    edges = graph.adjacency.tocoo()
    own_edges, random_edges = rng.integers(edges.nnz, size=(2, N_PAIRS))
    nodes = edges.row[own_edges]
    random_nodes = edges.col[random_edges]
    to_neighbour = _pair_dissimilarities(attributes, nodes, edges.col[own_edges])
    to_random = _pair_dissimilarities(attributes, nodes, random_nodes)
    signs = np.sign(to_random - to_neighbour)[nodes != random_nodes]
    n_independent = min(graph.n_edges, N_PAIRS)
    return float(signs.mean() - 2 * signs.std() / np.sqrt(n_independent))


def has_communities(graph: Graph, rng: np.random.Generator) -> bool:
    """Return whether the graph is more modular than one with its degrees and random edges."""
    sources, targets = rng.permutation(graph.adjacency.indices).reshape(2, -1)
    shuffled = sp.csr_array(
        (np.ones(graph.n_edges, bool), (sources, targets)), shape=graph.adjacency.shape
    )
    seed = int(rng.integers(2**32))

    def best_modularity(adjacency: sp.csr_array) -> float:
        edges_only = Graph(adjacency)
        labels = run_leiden(edges_only.adjacency, resolution=1.0, seed=seed, iterations=1)
        return Scorer(edges_only)(labels)["modularity"]

    with single_threaded_pool() as pool:
        real, by_chance = pool.map(best_modularity, [graph.adjacency, shuffled])
    return bool(real > by_chance + MODULARITY_MARGIN)


def _random_pairs(n_nodes: int, rng: np.random.Generator) -> tuple[Nodes, Nodes]:
    """Draw pairs of nodes. A node that is drawn with itself is paired with the next instead."""
    first, second = rng.integers(n_nodes, size=(2, N_PAIRS), dtype=np.int32)
    return first, np.where(first == second, (second + 1) % n_nodes, second)


def _pair_dissimilarities(forest: Forest, first: Nodes, second: Nodes) -> Values:
    """Return the dissimilarity of ``first[i]`` and ``second[i]`` for each i."""
    return forest.between(first.astype(np.int32), second.astype(np.int32).reshape(-1, 1)).ravel()
