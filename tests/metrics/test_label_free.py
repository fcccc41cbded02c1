import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax
from scipy.stats import entropy

from graphclust import Graph, generate
from graphclust.metrics import Scorer, predictability

KARATE = nx.karate_club_graph()
ADJACENCY = nx.to_scipy_sparse_array(KARATE)
WORDS = np.random.default_rng(0).random((34, 40)) < 0.3

partitions = arrays(np.int64, 34, elements=st.integers(-1, 3), fill=st.nothing())


@given(partitions)
def test_structure_scores_equal_those_of_networkx(labels):
    clusters = [set(np.flatnonzero(labels == c)) for c in np.unique(labels[labels >= 0])]
    modularity = nx.community.modularity(
        KARATE, clusters + [{i} for i in np.flatnonzero(labels < 0)]
    )
    cuts = [nx.conductance(KARATE, each, weight="weight") for each in clusters if len(each) < 34]
    expected = {
        "score": max(0, modularity),
        "modularity": modularity,
        "conductance": np.mean(cuts or [1]),
    }
    assert Scorer(Graph(ADJACENCY))(labels) == pytest.approx(expected)


@given(partitions)
def test_score_is_a_fraction_whatever_the_clusters_are_called(labels):
    scorer = Scorer(Graph(ADJACENCY, WORDS))
    score = scorer(labels)["score"]
    assert 0 <= score <= 1
    assert scorer(np.where(labels < 0, -1, 30 - 7 * labels))["score"] == pytest.approx(score)


def test_score_equals_its_definition():
    labels = np.arange(34) * 3 // 34
    members, weights = np.eye(3)[labels], ADJACENCY.toarray() / ADJACENCY.data.mean()
    shares, mixing = members.mean(axis=0), members.T @ weights @ members + 0.1
    by_words = np.tile(np.log(shares), (34, 1))
    for node in range(34):
        counts = np.delete(members, node, 0).T @ np.delete(WORDS, node, 0) + 0.1
        by_words[node] += np.log(counts / (counts.sum(1, keepdims=True) + 0.1)) @ WORDS[node]
    by_edges = weights @ members @ np.log(mixing / mixing.sum(1, keepdims=True)).T
    found = Scorer(Graph(ADJACENCY, WORDS))(labels)
    terms = [found["modularity"]]
    for evidence in (by_words, by_words + by_edges):
        joint = members.T @ softmax(evidence, axis=1)
        information = entropy(joint.sum(0)) + entropy(shares) - entropy(joint.ravel())
        terms.append(information / np.sqrt(entropy(shares) * np.log(3)))
    assert found["score"] == pytest.approx(np.mean(terms))


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"features": "gaussian", "n_features": 20},
        {"signal": 0, "homophily": 0.7},
        {"signal": 0.5, "homophily": 0},
    ],
    ids=["words", "numbers", "noise features", "noise edges"],
)
@pytest.mark.parametrize("max_nodes", [50_000, 500])
def test_score_falls_as_the_planted_clusters_are_spoilt(kind, max_nodes, monkeypatch):
    monkeypatch.setattr(predictability, "MAX_NODES", max_nodes)
    dataset = generate(1000, 4, **kind)
    scorer, truth = Scorer(dataset.graph), dataset.labels
    noise = np.random.default_rng(1).integers(4, size=1000)
    spoilt = [np.where(np.arange(1000) < wrong, noise, truth) for wrong in (0, 150, 400, 1000)]
    scores = [scorer(labels, 4)["score"] for labels in spoilt]
    assert scores == sorted(scores, reverse=True)
    assert scorer(truth // 2, 4)["score"] < scores[0]
    assert scorer(np.maximum(np.arange(1000) - 996, 0), 4)["score"] < scores[1] / 2
    assert scorer(np.zeros(1000, dtype=int), 4)["score"] == 0


def test_score_ignores_the_units_of_features_and_weights():
    dataset = generate(features="gaussian", n_features=5, signal=1)
    graph = dataset.graph
    rescaled = Graph(8 * graph.adjacency, graph.features * [2**20, 1, 2**-20, 4, 1])
    assert Scorer(rescaled)(dataset.labels) == pytest.approx(Scorer(graph)(dataset.labels))


@pytest.mark.parametrize("ones", [10, 90])
def test_one_yes_or_no_column_counts(ones):
    labels = (np.arange(100) < ones).astype(int)
    scorer = Scorer(Graph(sp.csr_array((100, 100)), labels[:, None]))
    assert scorer(labels)["score"] > 0.3
