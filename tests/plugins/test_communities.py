"""The community detection methods, which use only the edges: Louvain, Leiden and MCL."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import graphclust
from graphclust import Graph
from graphclust_plugins import mcl
from graphclust_plugins.mcl import expand_and_inflate


@pytest.fixture(params=["louvain", "leiden", "mcl"])
def method(request):
    return graphclust.get_method(request.param)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_weights_alone_can_make_the_clusters_in_any_unit(method, unit):
    groups = np.arange(24) % 3
    clique = np.where(np.equal.outer(groups, groups), 30.0, 1.0)
    assert adjusted_rand_score(groups, method().fit_predict(Graph(unit * clique))) == 1


def test_components_and_isolated_nodes_stay_apart(method):
    network = nx.disjoint_union_all([nx.empty_graph(1), nx.caveman_graph(2, 4), nx.empty_graph(1)])
    assert method().fit_predict(network).tolist() == [2, 0, 0, 0, 0, 1, 1, 1, 1, 3]


def test_granularity_follows_its_parameter(method, easy):
    parameter = "inflation" if "inflation" in method.declared else "resolution"
    coarse = method(**{parameter: 1.3}).fit_predict(easy.graph)
    fine = method(**{parameter: 4}).fit_predict(easy.graph)
    assert coarse.max() < fine.max()


def test_k_comes_from_the_method_even_with_labels(cli_json):
    result = cli_json("run", "leiden", "demo", "--no-track")
    assert (result["k"], result["k_source"]) == (None, "method")


@given(
    n=st.integers(1, 40),
    inflation=st.sampled_from([1.2, 2.0, 5.0]),
    prune=st.sampled_from([1e-3, 0.05, 0.9]),
    seed=st.integers(0, 999),
)
def test_a_round_of_mcl_equals_the_dense_formula(n, inflation, prune, seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((n, n))
    flow = np.where(rng.random((n, n)) < 0.2, weights, 0) + np.eye(n)
    flow /= flow.sum(axis=1, keepdims=True)
    dense = (flow @ flow) ** inflation
    dense /= dense.sum(axis=1, keepdims=True)
    dense[(dense < prune) & (dense < dense.max(axis=1, keepdims=True))] = 0
    sparse = expand_and_inflate(sp.csr_array(flow), inflation, prune)
    np.testing.assert_allclose(sparse.toarray(), dense)


def test_skipping_the_smallest_products_leaves_mcls_flow_and_clusters_nearly_alone(monkeypatch):
    graph = graphclust.generate(600, 20, degree=10, homophily=0.7).graph
    flow = expand_and_inflate(mcl.initial_flow(graph), 2.0, 1e-3)
    before = flow.toarray()
    exact_flow = expand_and_inflate(flow, 2.0, 1e-3)
    exact_labels = mcl.MCL().fit_predict(graph)
    monkeypatch.setattr(mcl, "MAX_EXACT_PRODUCTS", 0)
    assert 0 < abs(expand_and_inflate(flow, 2.0, 1e-3) - exact_flow).max() < 0.01
    np.testing.assert_array_equal(flow.toarray(), before)
    assert adjusted_rand_score(exact_labels, mcl.MCL().fit_predict(graph)) > 0.98
