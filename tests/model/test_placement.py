"""The general rule for new nodes, through an estimator's `predict`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graphclust
from graphclust import Clusterer, Graph, InputError, TrialError, get_method
from graphclust.core.subgraphs import subgraph
from graphclust.placement import Placer
from graphclust_plugins.auto import Auto

DATA = graphclust.generate(600, 4, degree=10, homophily=0.85, n_features=80, signal=0.6)
OLD = np.arange(480)
ROWS = np.append(OLD, np.full(120, -1))


def place(graph, labels):
    """Place the last fifth of the nodes, given the `labels` of the others."""
    return Placer.fit(subgraph(graph, OLD), labels[OLD], True).place(graph, ROWS)


def test_old_nodes_stay_and_new_ones_join_their_class():
    estimator = Auto(4).fit(subgraph(DATA.graph, OLD))
    labels = estimator.predict(DATA.graph)
    assert (labels[OLD] == estimator.labels_).all()
    assert adjusted_rand_score(DATA.labels[480:], labels[480:]) > 0.95

    order = np.random.default_rng(0).permutation(600)
    shuffled = estimator.predict(subgraph(DATA.graph, order), known=ROWS[order])
    assert (shuffled == labels[order]).all()


def test_the_rule_follows_what_the_method_followed():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=600)
    graph = Graph(DATA.graph.adjacency, 4 * np.eye(3)[groups] + rng.normal(size=(600, 3)))
    assert (place(graph, groups).labels == groups)[480:].mean() > 0.95
    assert (place(graph, DATA.labels).labels == DATA.labels)[480:].mean() > 0.95


def test_clusters_that_avoid_their_own_members_are_placed_too():
    sides = np.arange(600) % 2
    is_link = (np.random.default_rng(0).random((600, 600)) < 0.02) & (sides[:, None] != sides)
    placed = place(Graph(is_link), sides)
    assert (placed.labels == sides)[480:].mean() > 0.98


def test_weights_count_only_for_a_method_that_uses_them():
    # The last node has one heavy edge into the first clique, and two light ones into the second.
    adjacency = np.pad(np.kron(np.eye(2), np.full((6, 6), 2.0)), (0, 1))
    adjacency[0, 1] = 3
    adjacency[12, [0, 6, 7]] = 9, 1, 1
    graph = Graph(adjacency)
    labels = np.repeat([0, 1], 6)
    for uses_weights, expected in ((True, 0), (False, 1)):
        placer = Placer.fit(subgraph(graph, np.arange(12)), labels, uses_weights)
        assert placer.place(graph, np.append(np.arange(12), -1)).labels[12] == expected


def test_a_chain_of_new_nodes_follows_the_known_node_at_its_end():
    adjacency = np.pad(np.kron(np.eye(2), np.ones((6, 6))), (0, 4))
    adjacency[[11, 12, 13], [12, 13, 14]] = 1
    graph = Graph(adjacency)
    placer = Placer.fit(subgraph(graph, np.arange(12)), np.repeat([7, 30], 6), False)
    placed = placer.place(graph, np.append(np.arange(12), [-1] * 4))
    assert placed.labels[12:15].tolist() == [30, 30, 30]
    # Nothing is known about the isolated node.
    assert placed.is_unusual[12:].tolist() == [False, False, False, True]
    assert placed.confidence[15] == pytest.approx(0.5)


def test_hundreds_of_clusters_and_noise():
    cliques = np.arange(1500) % 300
    features = np.random.default_rng(0).normal(size=(1500, 2))
    graph = Graph(sp.csr_array(cliques[:, None] == cliques), features)
    known = np.where(np.arange(1200) == 5, -1, cliques[:1200])
    placer = Placer.fit(subgraph(graph, np.arange(1200)), known, False)
    labels = placer.place(graph, np.append(np.arange(1200), np.full(300, -1))).labels
    assert (labels == np.append(known, np.arange(300))).all()


def test_only_noise_gives_only_noise():
    placed = place(DATA.graph, np.full(600, -1))
    assert (placed.labels == -1).all()
    assert placed.is_unusual.sum() == 120


@pytest.mark.filterwarnings("error")
@given(
    n_known=st.integers(1, 12),
    k=st.integers(1, 12),
    density=st.sampled_from([0, 0.2, 1]),
    weight=st.sampled_from([1, 1e-30, 1e30]),
    scale=st.sampled_from([None, 0, 1e-30, 1, 1e15]),
    filled=st.sampled_from([0.05, 1]),
)
def test_any_graph_gives_clusters_and_probabilities(n_known, k, density, weight, scale, filled):
    rng = np.random.default_rng(0)
    n_nodes = n_known + 3
    features = None
    if scale is not None:
        features = scale * rng.normal(size=(n_nodes, 6)) * (rng.random((n_nodes, 6)) < filled)
    graph = Graph(weight * (rng.random((n_nodes, n_nodes)) < density), features)
    known = np.arange(n_known)
    placer = Placer.fit(subgraph(graph, known), known % k, True)
    placed = placer.place(graph, np.append(known, [-1] * 3))
    assert (placed.labels[known] == known % k).all()
    assert np.isin(placed.labels, known % k).all()
    assert ((placed.confidence[-3:] > 0) & (placed.confidence[-3:] <= 1)).all()


def test_wide_sparse_features_of_either_sign_stay_sparse():
    features = sp.random_array((600, 200_000), density=1e-4, rng=0, format="csr")
    features.data -= 0.5
    graph = Graph(DATA.graph.adjacency, features)
    assert Placer.fit(graph, DATA.labels, True).rule.profiles.is_word.all()
    assert (place(graph, DATA.labels).labels == DATA.labels)[480:].mean() > 0.9


def test_a_pickle_predicts_without_holding_the_graph():
    estimator = get_method("kmeans")(4).fit(subgraph(DATA.graph, OLD))
    copy = pickle.loads(pickle.dumps(estimator))
    assert not any(isinstance(value, Graph) for value in vars(copy).values())
    assert (copy.predict(DATA.graph) == estimator.predict(DATA.graph)).all()


def test_a_table_works_in_a_pipeline():
    table, species = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), Auto(3))
    labels = pipeline.fit_predict(table)
    assert normalized_mutual_info_score(species, labels) > 0.65
    assert (pipeline.predict(table) == labels).mean() > 0.95
    # Four rows of four columns are still a table.
    assert (pipeline.predict(table[:4]) == labels[:4]).all()


def test_new_rows_follow_a_curved_cluster():
    points, moon = make_moons(500, noise=0.05, random_state=0)

    class Components(Clusterer):
        needs_k = False

        def cluster(self, graph):
            return sp.csgraph.connected_components(graph.adjacency)[1]

    frame = pd.DataFrame(points, columns=["x", "y"])
    estimator = Components().fit(frame[:400])
    assert adjusted_rand_score(moon[400:], estimator.predict(frame[400:][["y", "x"]])) == 1
    with pytest.raises(InputError, match=r"lacks columns.*'y'"):
        estimator.predict(frame[["x"]])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.array([[0, 1], [1, 2], [2, 3]]), "edges or features"),
        (pd.DataFrame({"source": [0, 1], "target": [1, 2], "weight": 0.5}), "edges or features"),
        (pd.DataFrame({"age": [1.0, 2.0, 3.0], "town": list("abc")}), "finite numbers"),
    ],
)
def test_what_is_no_plain_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        Auto(2).fit(table)


def test_predict_refuses_what_it_cannot_match():
    with pytest.raises(NotFittedError):
        Auto(2).predict(DATA.graph)
    estimator = get_method("kmeans")(4).fit(DATA.graph)
    with pytest.raises(InputError, match="480 nodes, and the fitted one had 600"):
        estimator.predict(subgraph(DATA.graph, OLD))
    with pytest.raises(InputError, match="fitted on 80 features, and this data has 0"):
        estimator.predict(Graph(DATA.graph.adjacency))
    with pytest.raises(InputError, match="from -1 to 599"):
        estimator.predict(DATA.graph, known=np.full(600, 600))


def test_an_own_rule_must_give_probabilities():
    class Careless(get_method("kmeans")):
        def placement_state(self, graph):
            return {}

        @classmethod
        def place_nodes(cls, state, graph, labels, nodes):
            return np.zeros(len(nodes))

    with pytest.raises(TrialError, match=r"probabilities of shape \(120, 4\)"):
        Careless(4).fit(subgraph(DATA.graph, OLD)).predict(DATA.graph)
