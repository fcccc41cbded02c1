"""The trees over the edges, and their mass-based dissimilarity."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphclust import Graph
from graphclust_plugins.trees import GraphTrees, structure
from graphclust_plugins.trees.structure import StructureForest, structure_forest


def literal_tree(adjacency, pivots, min_leaf):
    """The mass of every pair in one tree, by recursion over sets."""
    n = len(pivots)
    mass = np.zeros((n, n))
    unused = list(pivots)

    def grow(node):
        mass[np.ix_(list(node), list(node))] = len(node) / n
        if len(node) < min_leaf:
            return
        for pivot in [vertex for vertex in unused if vertex in node]:
            unused.remove(pivot)
            left = {vertex for vertex in node if vertex == pivot or adjacency[pivot, vertex]}
            if left != node:
                grow(left)
                grow(node - left)
                return

    grow(set(range(n)))
    np.fill_diagonal(mass, 0)
    return mass


def pair_by_pair(forest):
    nodes = np.arange(forest.n_nodes, dtype=np.int32)
    return forest.between(nodes, np.tile(nodes, (len(nodes), 1)))


def from_networkx(network):
    return Graph(nx.to_scipy_sparse_array(network))


def test_the_papers_worked_example():
    """Of eight vertices, 1 and 4 meet in a node of two, and 1 and 8 only at the root."""
    network = nx.empty_graph(range(1, 9))
    network.add_edges_from([(2, 1), (2, 3), (2, 4), (2, 5), (3, 5), (1, 4), (6, 7), (7, 8)])
    pivots = np.array([[2, 3, 1, 4, 5, 6, 7, 8]], dtype=np.int32) - 1
    mass = StructureForest(from_networkx(network), pivots, min_leaf=2).matrix()
    assert (mass[0, 3], mass[0, 7]) == (0.25, 1)


@given(
    n=st.integers(1, 40),
    density=st.sampled_from([0, 0.05, 0.2, 0.6, 0.9, 1]),
    min_leaf=st.integers(1, 6),
    seed=st.integers(0, 999),
)
def test_the_kernels_equal_the_literal_recursion(n, density, min_leaf, seed):
    rng = np.random.default_rng(seed)
    graph = Graph(np.triu(rng.random((n, n)) < density))
    pivots = np.array([rng.permutation(n) for _ in range(5)], dtype=np.int32)
    adjacency = graph.adjacency.toarray()
    literal = np.mean([literal_tree(adjacency, order, min_leaf) for order in pivots], axis=0)
    forest = StructureForest(graph, pivots, min_leaf)
    np.testing.assert_allclose(forest.matrix(), literal, rtol=1e-6)
    np.testing.assert_allclose(pair_by_pair(forest), literal, rtol=1e-6)


def test_the_matrix_is_right_across_its_bands():
    graph = from_networkx(nx.barabasi_albert_graph(700, 3, seed=0))
    forest = structure_forest(graph, seed=0, n_trees=20, min_leaf=2)
    assert np.array_equal(forest.matrix(), pair_by_pair(forest))


def test_branch_values_too_large_for_their_bits_change_nothing(monkeypatch):
    graph = from_networkx(nx.gnp_random_graph(100, 0.3, seed=0))
    expected = structure_forest(graph, seed=0, n_trees=20, min_leaf=2).matrix()
    # Seven bits hold the spine values, which leaves three.
    monkeypatch.setattr(structure, "KEY_BITS", 10)
    forest = structure_forest(graph, seed=0, n_trees=20, min_leaf=2)
    assert np.array_equal(pair_by_pair(forest), expected)


def test_the_gap_between_classes_is_near_zero_only_on_a_random_graph():
    classes = np.arange(300) // 100
    same = np.equal.outer(classes, classes)
    different = ~same
    np.fill_diagonal(same, False)

    def gap(network):
        mass = GraphTrees().dissimilarity(from_networkx(network))
        return mass[different].mean() - mass[same].mean()

    assert abs(gap(nx.gnp_random_graph(300, 0.2, seed=0))) < 0.003
    assert gap(nx.planted_partition_graph(3, 100, 0.5, 0.05, seed=0)) > 0.1


def test_a_clique_is_one_leaf():
    assert np.array_equal(
        GraphTrees().dissimilarity(from_networkx(nx.complete_graph(7))), 1 - np.eye(7)
    )


@pytest.mark.parametrize("network", [nx.empty_graph(9), nx.star_graph(8)], ids=["no edges", "star"])
def test_interchangeable_vertices_are_equally_far_apart(network):
    mass = GraphTrees(structure_trees=4000).dissimilarity(from_networkx(network))
    among_tips = mass[1:, 1:][~np.eye(8, dtype=bool)]
    assert np.ptp(among_tips) < 0.03 < among_tips.min()


def test_an_isolated_vertex_is_further_than_a_neighbour():
    network = nx.disjoint_union(nx.cycle_graph(6), nx.empty_graph(3))
    mass = GraphTrees().dissimilarity(from_networkx(network))
    assert mass[0, [1, 5]].max() < mass[0, 6:].min()
