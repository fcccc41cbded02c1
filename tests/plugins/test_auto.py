import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import graphclust
from graphclust import Graph, generate
from graphclust.metrics import label_scores
from graphclust_plugins.auto import Auto

# With one thread, auto would build its candidates one after another.
pytestmark = pytest.mark.usefixtures("two_threads")


def nmi(dataset, graph=None):
    found = Auto(dataset.n_classes).fit_predict(graph or dataset.graph)
    return label_scores(dataset.labels, found)["nmi"]


@pytest.mark.parametrize(
    "kind",
    [
        {"features": None},
        {"signal": 0},
        {"features": "gaussian", "n_features": 30, "signal": 0},
        {"homophily": 0, "signal": 0.6},
        {"homophily": 0, "degree": 3, "signal": 0.6},
        {"degree": 0, "features": "gaussian", "n_features": 10, "signal": 2},
    ],
    ids=[
        "no features",
        "noise words",
        "noise numbers",
        "noise edges",
        "few noise edges",
        "no edges",
    ],
)
def test_one_good_view_is_enough(kind):
    assert nmi(generate(500, 4, **{"degree": 16, "homophily": 0.75, "imbalance": 2} | kind)) > 0.85


def test_weights_alone_can_carry_the_clusters():
    dataset = generate(90, 3, features=None)
    same = dataset.labels[:, None] == dataset.labels
    weights = np.random.default_rng(0).lognormal(0.8 * same, 0.5)
    assert nmi(dataset, Graph(np.triu(weights))) == pytest.approx(1)


def test_isolated_nodes_are_placed_by_their_features():
    dataset = generate(400, 4, degree=12, homophily=0.8, signal=0.6)
    linked = sp.diags_array((np.arange(400) >= 150).astype(float))
    graph = Graph(linked @ dataset.graph.adjacency @ linked, dataset.graph.features)
    assert label_scores(dataset.labels[:150], Auto(4).fit_predict(graph)[:150])["acc"] > 0.95


def test_it_says_what_it_chose_and_is_less_sure_where_it_is_wrong():
    dataset = generate()
    model = Auto().fit(dataset.graph)
    account = "\n".join(model.explanation_)
    assert "Chose k = 4" in account and model.candidates_[0].name in account
    assert any("M-S2CAG" in each.name for each in model.candidates_)
    assert (model.probabilities_.argmax(axis=1) == model.labels_).all()
    assert model.probabilities_.sum(axis=1) == pytest.approx(1, abs=1e-4)
    halves = np.split(np.argsort(model.probabilities_.max(axis=1)), 2)
    doubtful, sure = (label_scores(dataset.labels[h], model.labels_[h])["acc"] for h in halves)
    assert sure > 0.98 > doubtful + 0.05


@settings(max_examples=25)
@given(st.integers(2, 12), st.integers(1, 12), st.integers(0, 3), st.sampled_from([0, 0.3, 1]))
def test_any_tiny_graph_gets_at_most_k_clusters(n, k, width, density):
    rng, k = np.random.default_rng(n), min(k, n)
    graph = Graph(rng.random((n, n)) < density, rng.integers(width + 1, size=(n, width)) * density)
    model = Auto(k).fit(graph)
    assert 0 <= model.labels_.min() <= model.labels_.max() < k
    assert np.isfinite(model.probabilities_).all()


@pytest.mark.parametrize(("name", "floor"), [("acm", 0.715), ("cora", 0.54), ("football", 0.87)])
def test_real_graphs(real_data, name, floor):
    assert nmi(graphclust.load(name)) > floor


@pytest.mark.parametrize("features", ["words", "gaussian", None])
def test_autos_short_search_comes_close_to_its_long_one(features, monkeypatch):
    data = generate(2000, 5, degree=10, homophily=0.55, features=features, signal=0.2)
    long = Auto(5).fit(data.graph)
    monkeypatch.setattr("graphclust.selection.effort.LARGE_GRAPH_SIZE", 0)
    short = Auto(5).fit(data.graph)
    assert len(short.candidates_) < len(long.candidates_)
    nmi = [label_scores(data.labels, each.labels_)["nmi"] for each in (short, long)]
    assert nmi[0] > nmi[1] - 0.03 > 0.5


@pytest.mark.parametrize("links_stay_inside", [True, False])
def test_nodes_that_the_table_lacks_are_placed_by_their_edges(links_stay_inside):
    truth = np.arange(60) % 3
    rng = np.random.default_rng(0)
    is_likely = truth[:, None] == truth if links_stay_inside else (truth[:, None] + truth) % 3 == 0
    adjacency = np.triu(rng.random((60, 60)) < np.where(is_likely, 0.4, 0.02), k=1)
    table = pd.DataFrame(5 * np.eye(3)[truth] + rng.normal(0, 0.3, (60, 3)), columns=list("xyz"))
    dataset = graphclust.load(adjacency, table.rename_axis("id").reset_index()[3:], truth)

    result = graphclust.run("auto", dataset, track=False)
    assert result.metrics["nmi"] == pytest.approx(1)
