import hard_kinds
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

from graphclust import Column, Graph, generate
from graphclust.core.graph import as_graph
from graphclust.selection import choose_k
from graphclust.selection.null_model import shuffled


@pytest.mark.parametrize(
    ("k", "kind"),
    [
        (2, {"signal": 0.4}),
        (7, {"features": "gaussian", "n_features": 20, "signal": 0.6}),
        (11, {"features": None, "degree": 20}),
        (19, {"signal": 0.4}),
    ],
)
@pytest.mark.usefixtures("two_threads")
def test_the_planted_k_is_found_among_unequal_clusters(k, kind):
    options = {"degree": 10, "homophily": 0.7, "imbalance": 3} | kind
    count = choose_k(generate(300 + 80 * k, k, **options).graph)
    assert (count.k, count.beyond_chance) == (k, True)
    merits = {each.k: each.merit for each in count.evidence}
    assert [each.k for each in count.runners_up] == sorted(merits, key=merits.get)[::-1][1:4]


def test_many_true_groups_are_not_taken_for_a_lattice():
    """Coarse unions of these groups change with the seed, as the pieces of a lattice do."""
    graph, _ = hard_kinds.many_linked_groups(np.random.default_rng(0), 400)
    assert choose_k(graph).k == 400


@pytest.mark.parametrize("features", ["words", "gaussian", None])
def test_noise_is_called_noise(features):
    noise = generate(400, 2, homophily=0, signal=0, features=features, n_features=30)
    count = choose_k(noise.graph)
    assert not count.beyond_chance
    assert "no more structure than chance" in count.lines()[0]


@pytest.mark.usefixtures("two_threads")
def test_faint_structure_in_a_small_graph_is_not_called_noise():
    count = choose_k(as_graph(nx.karate_club_graph()))
    assert (count.k, count.beyond_chance) == (2, True)


@pytest.mark.parametrize("adjacency", [np.zeros((1, 1)), np.zeros((9, 9)), np.ones((9, 9))])
def test_a_graph_with_nothing_to_tell_nodes_apart_gets_an_answer(adjacency):
    count = choose_k(Graph(adjacency))
    assert count.k <= 2 and not count.beyond_chance


def test_shuffling_keeps_each_attribute_and_breaks_their_ties():
    dataset = generate(400, 2, homophily=1, features=None)
    one_hot = np.eye(2)[dataset.labels]
    names = [(f"{source}={at}", "categorical", source) for source in "ab" for at in range(2)]
    graph = Graph(dataset.graph.adjacency, np.hstack([one_hot] * 2), [Column(*n) for n in names])
    mixed = shuffled(graph, np.random.default_rng(0))
    features = sp.csr_array(mixed.features).toarray()
    assert (features.sum(axis=0) == 200).all() and (features[:, :2].sum(axis=1) == 1).all()
    assert abs(np.corrcoef(features[:, 0], features[:, 2])[0, 1]) < 0.2
    degrees = [each.adjacency.sum(axis=1) for each in (graph, mixed)]
    assert (degrees[1] <= degrees[0]).all() and mixed.n_edges > 0.95 * graph.n_edges
    inside = dataset.labels[mixed.adjacency.nonzero()[0]] == dataset.labels[mixed.adjacency.indices]
    assert inside.mean() < 0.6


@pytest.mark.parametrize(("k", "features"), [(3, "words"), (7, "gaussian"), (19, None)])
def test_the_short_sweep_finds_a_k_between_its_restarts_from_a_sample(k, features, monkeypatch):
    monkeypatch.setattr("graphclust.selection.effort.LARGE_GRAPH_SIZE", 0)
    monkeypatch.setattr("graphclust.metrics.node_sample.MAX_NODES", 100 * k)
    options = {"degree": 16, "homophily": 0.7, "signal": 0.4, "imbalance": 3}
    count = choose_k(generate(200 * k, k, features=features, **options).graph)
    assert (count.k, count.beyond_chance) == (k, True)


@pytest.mark.parametrize(("homophily", "signal"), [(0, 0), (0.5, 0.2)])
def test_chance_is_told_from_structure_on_smaller_shuffles(homophily, signal, monkeypatch):
    monkeypatch.setattr("graphclust.selection.null_model.MAX_NODES", 700)
    graph = generate(2000, 4, homophily=homophily, signal=signal).graph
    assert choose_k(graph).beyond_chance == bool(signal)
