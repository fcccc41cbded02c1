from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

import graphclust
from graphclust import Graph
from graphclust.metrics import Scorer
from graphclust.selection import chance, has_structure
from graphclust.selection.sweep import Sweep

N_NODES = 1500
K = 4


@pytest.fixture
def searches(monkeypatch):
    """Treat every graph as large, and list the k of each full search."""
    monkeypatch.setattr(chance, "QUICK_LOOK_ABOVE_NODES", 0)
    found = []
    start_afresh = Sweep.start_afresh

    def counting(sweep, k):
        found.append(k)
        start_afresh(sweep, k)

    monkeypatch.setattr(Sweep, "start_afresh", counting)
    return found


def passes_after_a_useless_fit(graph):
    labels = np.random.default_rng(0).integers(K, size=N_NODES)
    return has_structure(graph, Scorer(graph).assess(labels), K)


def test_clear_features_spare_a_large_graph_the_search(searches):
    graph = graphclust.generate(N_NODES, K, features="gaussian", signal=1).graph
    assert passes_after_a_useless_fit(graph)
    assert searches == []


@pytest.mark.parametrize("has_noise_features", [False, True])
def test_clusters_of_the_edges_alone_are_still_found(searches, has_noise_features):
    adjacency = graphclust.generate(N_NODES, K, degree=16, features=None).graph.adjacency
    features = np.random.default_rng(0).normal(size=(N_NODES, 8)) if has_noise_features else None
    assert passes_after_a_useless_fit(Graph(adjacency, features))
    assert searches == [K]


def test_a_look_at_the_features_does_not_pass_noise(searches):
    rng = np.random.default_rng(0)
    edges = rng.random((N_NODES, N_NODES)) < 0.003
    assert not passes_after_a_useless_fit(Graph(edges, rng.normal(size=(N_NODES, 8))))


@pytest.mark.parametrize(("signal", "homophily", "expected"), [(0.6, 0.3, True), (0, 0, False)])
def test_far_too_many_clusters_do_not_change_the_verdict(signal, homophily, expected):
    graph = graphclust.generate(
        600, K, degree=4, homophily=homophily, features="gaussian", n_features=20, signal=signal
    ).graph
    one_cluster = Scorer(graph).assess(np.zeros(graph.n_nodes, dtype=int))
    assert has_structure(graph, one_cluster, 44) == expected


def test_far_too_few_clusters_do_not_hide_structure():
    graph = graphclust.generate(N_NODES, 10, degree=8, homophily=0.4, features=None).graph
    assert has_structure(graph, Scorer(graph).assess(np.zeros(N_NODES, dtype=int)), 2)


def test_tiny_clusters_of_noise_do_not_pass():
    graph = graphclust.generate(
        200, K, degree=4, homophily=0, features="gaussian", n_features=20, signal=0
    ).graph
    assert not has_structure(graph, Scorer(graph).assess(np.zeros(200, dtype=int)), 64)


def test_a_few_outliers_must_beat_more_than_the_first_three_copies():
    def sweep_saving(share):
        savings = SimpleNamespace(labels=0.2, net=0.2 * share)
        agreement = SimpleNamespace(feature_modularity=0)
        leader = SimpleNamespace(assessment=SimpleNamespace(savings=savings, agreement=agreement))
        return SimpleNamespace(best={2: leader}, leader=leader)

    graph = graphclust.generate(1000, K, features=None).graph
    # In noise, only some copies have outliers that save anything.
    shares = cycle([-0.15, -0.14, -0.16, 0.3])
    with ThreadPoolExecutor(1) as pool:
        assert not chance.beats_shuffles(
            graph, sweep_saving(0.1), lambda _: sweep_saving(next(shares)), 0, pool
        )


@pytest.mark.parametrize("n_seen", [2, 3, 6, 15, 16])
def test_the_lowest_threshold_is_the_least_that_the_unseen_copies_can_give(n_seen):
    def threshold(unseen):
        values = [*seen, *unseen]
        return np.mean(values) + chance.MARGIN_IN_DEVIATIONS * np.std(values, ddof=1)

    rng = np.random.default_rng(n_seen)
    seen = list(rng.normal(size=n_seen))
    n_unseen = chance.MAX_SHUFFLES - n_seen
    lowest = chance.lowest_threshold(seen, chance.MAX_SHUFFLES)
    with_equal_values = [threshold([value] * n_unseen) for value in np.linspace(-3, 3, 601)]
    assert lowest == pytest.approx(min(with_equal_values), abs=1e-3)
    assert all(lowest <= threshold(rng.normal(size=n_unseen)) + 1e-9 for _ in range(100))
