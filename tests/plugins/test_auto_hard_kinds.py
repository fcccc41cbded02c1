"""`auto` on data that is unlike the benchmarks: it is right, or says that it is unsure."""

import os
from pathlib import Path

import hard_kinds
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_moons

import graphclust
from graphclust import Graph, InputError, generate
from graphclust.metrics import label_scores
from graphclust_plugins.auto import Auto

# This seed gives small graphs of the kinds that have many clusters, which keeps the tests quick.
SEED = 11


def ari(classes, clusters):
    return label_scores(classes, clusters)["ari"]


def table(columns):
    return graphclust.load(features=pd.DataFrame(columns).add_prefix("x")).graph


@pytest.mark.parametrize("kind", hard_kinds.KINDS)
def test_the_planted_clusters_are_found_without_k(kind):
    graph, labels = hard_kinds.KINDS[kind](np.random.default_rng(SEED))
    model = Auto().fit(graph)
    assert ari(labels, model.labels_) > 0.9
    assert not any("chance" in caution for caution in model.cautions_)


def test_a_thousand_groups_are_found_with_k():
    graph, labels = hard_kinds.many_linked_groups(np.random.default_rng(0), 1000)
    model = Auto(1000).fit(graph)
    assert model.labels_.max() == 999
    assert ari(labels, model.labels_) > 0.95
    assert (model.probabilities_.argmax(axis=1) == model.labels_).all()


def test_memberships_stay_sparse_where_a_dense_array_would_be_huge(monkeypatch):
    monkeypatch.setattr("graphclust_plugins.auto.confidence.MAX_DENSE_ENTRIES", 1000)
    blocks = [np.ones((4, 4))] * 200 + [[[0]]]
    result = graphclust.run(
        "auto",
        Graph(sp.block_diag([sp.coo_array(block) for block in blocks])),
        k=200,
        track=False,
        quiet=True,
    )
    assert sp.issparse(result.estimator.probabilities_)
    confidence = result.assignments()["confidence"]
    assert confidence[:800].min() == pytest.approx(1)
    assert confidence[800] < 0.01


@pytest.mark.parametrize("sizes", [[700, 200, 100], [940, 20, 20, 20]])
def test_one_telling_column_among_columns_of_noise_is_enough(sizes):
    labels = hard_kinds.labels_of(sizes)
    points = np.random.default_rng(0).standard_normal((1000, 10))
    points[:, 0] += 15 * labels
    assert ari(labels, Auto().fit_predict(table(points))) == 1


def test_columns_of_noise_that_are_categorical_or_skewed_do_not_split_a_table():
    rng = np.random.default_rng(0)
    labels = hard_kinds.labels_of([400, 150, 50])
    frame = pd.DataFrame(rng.standard_normal((600, 3)) + 10 * np.eye(3)[labels])
    frame["city"] = rng.choice(["Oslo", "Lima", "Pune"], 600)
    frame["income"] = rng.lognormal(0, 1.5, 600)
    assert ari(labels, Auto().fit_predict(table(frame))) > 0.99


def test_curved_clusters_are_not_sliced():
    points, labels = make_moons(600, noise=0.05, random_state=0)
    assert ari(labels, Auto().fit_predict(table(points))) == 1


def test_groups_that_the_features_only_partly_tell_apart_are_kept():
    data = generate(600, 4, degree=14, homophily=0.85, features=None)
    noise = np.random.default_rng(0).standard_normal((600, 2))
    graph = Graph(data.graph.adjacency, 8 * (data.labels[:, None] % 2) + noise)
    for k in (None, 4):
        assert ari(data.labels, Auto(k).fit_predict(graph)) > 0.9


def test_a_lattice_gets_a_few_regions():
    assert Auto().fit_predict(nx.triangular_lattice_graph(40, 80)).max() < 64


@pytest.mark.parametrize(
    ("degree", "signal", "returned", "other"),
    [(40, 0.45, "communities", "attributes"), (16, 0.8, "attributes", "communities")],
)
def test_the_grouping_that_is_not_returned_is_named_and_can_be_asked_for(
    degree, signal, returned, other
):
    by_edges = generate(600, 4, degree=degree, homophily=0.9, features=None, seed=1)
    by_words = generate(600, 3, signal=signal, seed=2)
    graph = Graph(by_edges.graph.adjacency, by_words.graph.features)
    planted = {"communities": by_edges.labels, "attributes": by_words.labels}
    model = Auto().fit(graph)
    assert ari(planted[returned], model.labels_) > 0.9
    assert [alternative["by"] for alternative in model.alternatives_] == [other]
    assert ari(planted[other], Auto(by=other).fit_predict(graph)) > 0.75


def test_roles_are_hubs_bridges_and_rims():
    network = nx.Graph()
    for star in range(20):
        network.add_edges_from((("hub", star), ("rim", star, leaf)) for leaf in range(15))
        network.add_edges_from((("bridge", star), ("hub", (star + s) % 20)) for s in (0, 1, 7))
    roles = pd.factorize(np.array([node[0] for node in network]))[0]
    assert ari(roles, Auto(by="roles").fit_predict(network)) == 1
    assert "roles" in [alternative["by"] for alternative in Auto().fit(network).alternatives_]


def test_a_grouping_without_its_data_is_refused():
    with pytest.raises(InputError, match="needs node features"):
        Auto(2, by="attributes").fit(generate(features=None).graph)
    with pytest.raises(InputError, match="needs edges"):
        Auto(2, by="roles").fit(generate(degree=0).graph)


@pytest.mark.parametrize("kind", ["graph", "correlated table"])
def test_on_noise_it_says_so_and_is_no_surer_than_chance(kind):
    rng = np.random.default_rng(0)
    graph = generate(400, 3, homophily=0, signal=0).graph
    if kind == "correlated table":
        graph = table(rng.standard_normal((400, 3)) @ rng.standard_normal((3, 6)))
    model = Auto(3).fit(graph)
    assert "no more structure than chance" in model.cautions_[0]
    assert "follow neither" in model.explanation_[-1]
    assert model.probabilities_.max() < 1 / 3 + 0.01
    assert (model.probabilities_.argmax(axis=1) == model.labels_).all()


def test_a_node_with_neither_edges_nor_features_is_at_chance():
    data = generate(300, 3, degree=12, homophily=0.9, signal=0.6)
    known = sp.diags_array((np.arange(300) >= 10).astype(float))
    graph = Graph(known @ data.graph.adjacency @ known, known @ data.graph.features)
    confidence = Auto(3).fit(graph).probabilities_.max(axis=1)
    assert confidence[:10].max() < 1 / 3 + 0.01 < 0.9 < confidence[10:].mean()


@pytest.mark.parametrize("kind", [{"signal": 0}, {"homophily": 0}, {"features": None}])
def test_the_embedding_shows_the_clusters_whichever_data_they_follow(kind):
    data = generate(400, 4, **{"degree": 16, "homophily": 0.85, "signal": 0.6} | kind)
    embedding = Auto(4).fit(data.graph).embedding_
    rows = Graph(sp.csr_array((400, 400)), embedding)
    assert ari(data.labels, graphclust.get_method("kmeans")(4).fit_predict(rows)) > 0.9


@pytest.mark.parametrize(
    ("name", "by", "floor"),
    [("wisconsin", "best", 0.42), ("polblogs", "best", 0.51), ("bat", "roles", 0.5)],
)
def test_real_graphs_of_other_kinds(real_data, name, by, floor):
    data = graphclust.load(str(Path(os.environ["GRAPHCLUST_DATA"], f"{name}.npz")))
    labels = Auto(data.n_classes, by=by).fit_predict(data.graph)
    assert label_scores(data.labels, labels)["nmi"] > floor


def test_a_category_of_noise_does_not_beat_faint_communities():
    data = generate(1000, 7, degree=14, homophily=0.42, features=None)
    category = np.eye(21)[np.random.default_rng(0).integers(21, size=1000)]
    with_noise = Auto(7).fit_predict(Graph(data.graph.adjacency, category))
    assert (
        ari(data.labels, with_noise) > ari(data.labels, Auto(7).fit_predict(data.graph)) - 0.1 > 0
    )


@pytest.mark.parametrize(
    ("noisy", "followed"), [("signal", "links inside clusters"), ("homophily", "the features")]
)
def test_the_explanation_does_not_credit_the_data_that_is_noise(noisy, followed):
    data = generate(500, 4, **{"degree": 12, "homophily": 0.85, "signal": 0.5} | {noisy: 0})
    assert f"The clusters follow {followed}." in Auto(4).fit(data.graph).explanation_
