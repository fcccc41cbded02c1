import numpy as np
import pytest

import graphclust
from graphclust import Graph, InputError
from graphclust.metrics import label_scores
from graphclust.propagation import row_normalised, symmetrically_normalised, with_loops
from graphclust.selection import Operator, choose_k, effort, reduction, smoothed

N_NODES = 1500


@pytest.fixture
def every_graph_is_huge(monkeypatch):
    monkeypatch.setattr(effort, "HUGE_GRAPH_SIZE", 0)


def planted(**options):
    return graphclust.generate(N_NODES, 4, degree=16, degree_spread=0, **options)


def share_explained(columns, target):
    """Return the share of the target's variance that a linear fit to the columns explains."""
    target = target - target.mean()
    residuals = target - columns @ np.linalg.lstsq(columns, target)[0]
    return 1 - residuals.var() / target.var()


def test_operators_equal_the_matrices_that_they_stand_for():
    graph = Graph(planted().graph.adjacency * (1 + np.arange(N_NODES) % 5))
    signal = np.random.default_rng(0).random((N_NODES, 3), np.float32)
    walk = row_normalised(with_loops(graph))
    convolution = symmetrically_normalised(with_loops(graph))
    assert Operator.convolution(graph.adjacency) @ signal == pytest.approx(
        convolution @ signal, rel=1e-4
    )
    assert smoothed(Operator.walk(graph.adjacency), signal, 2) == pytest.approx(
        signal + walk @ (signal + walk @ signal), rel=1e-4
    )


@pytest.mark.parametrize("features", ["gaussian", "words", None])
def test_the_search_that_saves_memory_finds_the_clusters(every_graph_is_huge, features):
    data = planted(features=features, n_features=60)
    model = graphclust.get_method("auto")().fit(data.graph)
    assert model.labels_.max() == 3
    assert label_scores(data.labels, model.labels_)["nmi"] > 0.9


def test_reduced_features_keep_what_follows_the_edges_though_no_direction_varies_more():
    data = planted(features=None)
    features = np.random.default_rng(0).standard_normal((N_NODES, 30))
    features[:, 7] = 3 * (data.labels % 2) + features[:, 7] * 1.5
    whitened = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)[0]
    reduced = reduction.leading_numbers(Graph(data.graph.adjacency, whitened), 4, seed=0)
    assert share_explained(reduced, features[:, 7]) > 0.8


def test_reduced_features_keep_separate_groups_and_tame_extreme_values(monkeypatch):
    monkeypatch.setattr(reduction, "SAMPLE_ROWS_OF_FEATURES", 700)
    rng = np.random.default_rng(0)
    features = rng.standard_normal((N_NODES, 30))
    features[:, 0] += 20 * rng.integers(2, size=N_NODES)
    features[:, 1] = rng.lognormal(sigma=4, size=N_NODES)
    features[np.arange(10), np.arange(10, 20)] = 1e9
    reduced = reduction.leading_numbers(Graph(np.zeros((N_NODES, N_NODES)), features), 4, seed=0)
    assert share_explained(reduced, features[:, 0]) > 0.95
    assert abs(reduced).max() < 10


def test_choosing_k_is_refused_if_it_cannot_fit(monkeypatch):
    monkeypatch.setattr("graphclust.system.limits.usable_memory", lambda: 10**6)
    with pytest.raises(InputError, match=r"Choosing k for 1,500 nodes would need .* -k"):
        choose_k(planted().graph)
