"""Louvain and Leiden, against networkx's modularity and against what the papers guarantee."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import graphclust
from graphclust import modularity
from graphclust.modularity import run_leiden, run_louvain
from graphclust.selection import communities

each_algorithm = pytest.mark.parametrize("algorithm", [run_louvain, run_leiden])


def groups(labels):
    return [set(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)]


@pytest.fixture(scope="module")
def adjacency():
    """A sparse graph with hubs, isolated nodes and weights."""
    upper = sp.triu(graphclust.generate(400, 6, degree=4, homophily=0.6).graph.adjacency)
    upper.data = np.random.default_rng(0).uniform(1, 5, upper.nnz)
    return sp.csr_array(upper + upper.T)


@each_algorithm
@pytest.mark.parametrize(("resolution", "n_runs"), [(0.5, 400), (1, 7), (4, 400)])
def test_modularity_is_as_high_as_networkx_finds(
    algorithm, adjacency, resolution, n_runs, monkeypatch
):
    monkeypatch.setattr(modularity, "N_RUNS", n_runs)
    network = nx.from_scipy_sparse_array(adjacency)
    theirs = nx.community.louvain_communities(network, resolution=resolution, seed=0)
    ours = groups(algorithm(adjacency, resolution, seed=0))
    their_quality = nx.community.modularity(network, theirs, resolution=resolution)
    assert nx.community.modularity(network, ours, resolution=resolution) > their_quality - 0.01


def test_no_two_of_louvains_communities_gain_by_merging(adjacency):
    found = [list(group) for group in groups(run_louvain(adjacency, 1, seed=0))]
    matrix = adjacency.toarray()
    gains = matrix - np.outer(matrix.sum(axis=0), matrix.sum(axis=0)) / matrix.sum()
    assert max(gains[np.ix_(*pair)].sum() for pair in combinations(found, 2)) < 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_leidens_communities_are_connected_and_further_passes_improve_them(adjacency, seed):
    network = nx.from_scipy_sparse_array(adjacency)
    once, often = (groups(run_leiden(adjacency, 1, seed, iterations)) for iterations in (1, 5))
    assert all(nx.is_connected(network.subgraph(group)) for group in once + often)
    assert nx.community.modularity(network, often) > nx.community.modularity(network, once)


@each_algorithm
def test_a_seed_repeats_in_threads_that_run_at_once(algorithm, adjacency):
    def find(seed):
        return algorithm(adjacency, 1, seed).tolist()

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(find, range(8)))
    assert found == [find(seed) for seed in range(8)]
    assert found[0] != found[1]


@each_algorithm
def test_weights_may_span_the_whole_range_of_float32(algorithm):
    classes = np.arange(30) % 3
    matrix = np.where(np.equal.outer(classes, classes), 3e38, 1e-38).astype(np.float32)
    np.fill_diagonal(matrix, 0)
    assert adjusted_rand_score(classes, algorithm(sp.csr_array(matrix), 1, seed=0)) == 1


def test_the_search_gives_a_large_graph_to_the_compiled_leiden(adjacency, monkeypatch):
    monkeypatch.setattr(communities, "MANY_EDGES", 100)
    found = communities.leiden_communities(adjacency, resolution=4, iterations=3, seed=1)
    assert found.tolist() == run_leiden(adjacency, resolution=4, seed=1, iterations=3).tolist()
