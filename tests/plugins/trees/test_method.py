"""GraphTrees and UET as a whole, from the dissimilarity to the clusters."""

import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.preprocessing import QuantileTransformer

import graphclust
from graphclust import Graph, InputError, generate
from graphclust.memo import memo
from graphclust_plugins.trees import UET, GraphTrees, final, forest
from graphclust_plugins.trees.quantiles import neighbours_in_matrix

PAIRS = ["all", "nearest"]
FINAL_STEPS = ["kmeans", "agglomerative", "hdbscan"]


@given(
    n=st.integers(1, 30),
    density=st.floats(0, 1),
    weight=st.just("auto") | st.floats(0, 1),
    seed=st.integers(0, 999),
)
def test_the_dissimilarity_is_symmetric_and_from_0_to_1(n, density, weight, seed):
    rng = np.random.default_rng(seed)
    graph = Graph(rng.random((n, n)) < density, rng.integers(-1, 3, size=(n, 3)))
    method = GraphTrees(attribute_weight=weight, random_state=seed)
    matrix = method.dissimilarity(graph)
    assert np.array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    assert 0 <= matrix.min() <= matrix.max() <= 1
    assert 0 <= method.attribute_weight_ <= 1


def test_the_papers_weight_averages_the_two_forests(easy):
    structure = GraphTrees().dissimilarity(easy.graph.adjacency)
    both = GraphTrees(3, attribute_weight=0.5).fit(easy.graph).dissimilarity_
    np.testing.assert_allclose(both, (structure + UET().dissimilarity(easy.graph)) / 2, atol=1e-6)


@pytest.mark.parametrize("decimals", [1, 6])
def test_neighbours_are_nearest_under_scikit_learns_quantile_transform(easy, decimals):
    matrix = GraphTrees().dissimilarity(easy.graph).round(decimals)
    values = matrix.astype(np.float64)
    transformer = QuantileTransformer(n_quantiles=10).fit(values)
    # These are the quantiles that scikit-learn itself took before its release 1.10.
    transformer.quantiles_ = np.percentile(values, 100 * transformer.references_, axis=0)
    expected = transformer.transform(values)
    np.fill_diagonal(expected, np.inf)
    nearest = neighbours_in_matrix(matrix, 119, np.random.default_rng(0))
    np.testing.assert_allclose(nearest.distances, np.sort(expected)[:, :119], atol=1e-4)
    np.testing.assert_allclose(
        nearest.distances, np.take_along_axis(expected, nearest.nodes, 1), atol=1e-4
    )


@pytest.mark.parametrize("pairs", PAIRS)
@pytest.mark.parametrize("step", FINAL_STEPS)
def test_each_final_step_recovers_planted_clusters(easy, step, pairs):
    k = None if step == "hdbscan" else 3
    assert nmi(easy.labels, GraphTrees(k, final=step, pairs=pairs).fit_predict(easy.graph)) > 0.9


@pytest.mark.parametrize("step", ["agglomerative", "hdbscan"])
def test_a_quadratic_final_step_extends_its_sample_to_every_node(easy, step, monkeypatch):
    monkeypatch.setattr(final, "SAMPLE_SIZE", 60)
    assert nmi(easy.labels, GraphTrees(3, final=step).fit_predict(easy.graph)) > 0.9


def test_the_shortcuts_of_large_graphs_recover_planted_clusters(easy, monkeypatch):
    monkeypatch.setattr(sys.modules["graphclust.manifold.tsne"], "BARNES_HUT_UP_TO", 0)
    monkeypatch.setattr(final, "WHOLE_KMEANS_UP_TO", 0)
    assert nmi(easy.labels, GraphTrees(3, pairs="nearest").fit_predict(easy.graph)) > 0.9


def test_hdbscan_takes_no_k_from_the_labels(cli_json):
    result = cli_json("run", "graphtrees", "demo:200", "-p", "final=hdbscan", "--no-track")
    assert (result["k"], result["k_source"]) == (None, "method")


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("pairs", PAIRS)
@pytest.mark.parametrize("step", FINAL_STEPS)
@pytest.mark.parametrize(
    "network",
    [
        nx.empty_graph(1),
        nx.path_graph(2),
        nx.empty_graph(40),
        nx.star_graph(40),
        nx.complete_graph(40),
    ],
    ids=["one node", "one edge", "no edges", "star", "clique"],
)
def test_survives_graphs_without_clusters(network, step, pairs):
    graph = Graph(nx.to_scipy_sparse_array(network), np.ones((len(network), 2)))
    result = graphclust.run(
        "graphtrees",
        graph,
        k=min(2, len(network)),
        params={"final": step, "pairs": pairs},
        track=False,
        quiet=True,
    )
    assert np.isfinite(result.estimator.embedding_).all()
    assert np.isfinite(list(result.metrics.values())).all()


@pytest.mark.parametrize("pairs", PAIRS)
def test_the_order_of_the_nodes_gives_no_class_away(pairs):
    """Every pair ties here, and the classes are sorted, as they are in many files."""
    graph = Graph(sp.csr_array((600, 600)), np.ones((600, 1)))
    assert nmi(np.arange(600) // 200, UET(3, pairs=pairs).fit_predict(graph)) < 0.03


def test_the_approximate_search_finds_nearly_the_exact_neighbours():
    graph = generate(3000, 5, degree=10, homophily=0.7, signal=0.5).graph
    matrix = GraphTrees().dissimilarity(graph)
    nearest = GraphTrees(pairs="nearest").dissimilarity(graph, neighbours=30).tocoo()
    np.testing.assert_allclose(nearest.data, matrix[nearest.row, nearest.col], rtol=1e-6)
    assert (nearest.row != nearest.col).all()
    assert len(set(zip(nearest.row, nearest.col, strict=True))) == 3000 * 30
    assert (nearest.data <= np.sort(matrix)[nearest.row, 30]).mean() > 0.9


@pytest.mark.parametrize(
    ("homophily", "signal", "low", "high"),
    [(0.8, 0, 0, 0.05), (0, 0.6, 0.95, 1), (0.7, 0.5, 0.2, 0.7)],
    ids=["attributes are noise", "edges are noise", "both inform"],
)
def test_the_weight_follows_whichever_of_edges_and_attributes_is_informative(
    homophily, signal, low, high
):
    data = generate(600, 4, degree=8, homophily=homophily, signal=signal)
    method = GraphTrees(4).fit(data.graph)
    assert low <= method.attribute_weight_ <= high
    assert nmi(data.labels, method.labels_) > 0.7


def test_forests_are_regrown_only_when_their_own_settings_change(easy):
    def reused(**params):
        return GraphTrees(3, **params).fit(easy.graph).reused_stages_

    assert reused() == []
    after_the_forests = {"attribute_weight": 0.3, "final": "agglomerative", "perplexity": 10}
    assert reused(**after_the_forests) == ["attribute_forest", "structure_forest"]
    assert reused(min_leaf=5) == ["attribute_forest"]
    assert reused(attribute_trees=50) == ["structure_forest"]


def test_the_thread_count_changes_nothing():
    code = """
import hashlib, numba, graphclust
from graphclust.memo import memo
graph = graphclust.generate(700, 4, homophily=0.7, signal=0.5).graph
for threads in (1, 3):
    numba.set_num_threads(threads)
    memo.clear()
    digest = hashlib.sha256(graphclust.get_method("mcl")().fit_predict(graph))
    for pairs in ("all", "nearest"):
        fit = graphclust.get_method("graphtrees")(4, pairs=pairs).fit(graph)
        digest.update(fit.embedding_.tobytes() + fit.labels_.tobytes())
    print(digest.hexdigest())
"""
    environment = {**os.environ, "NUMBA_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment)
    on_one_thread, on_three_threads = output.split()
    assert on_one_thread == on_three_threads


def test_a_matrix_that_cannot_fit_is_refused_with_its_size_and_the_alternative():
    graph = Graph(sp.csr_array((2_000_000, 2_000_000)))
    with pytest.raises(InputError, match=r"16,000\.0 GB.*--neighbours"):
        GraphTrees().dissimilarity(graph)
    with pytest.raises(InputError, match=r"16,000\.0 GB.*pairs=nearest"):
        GraphTrees(2, pairs="all").fit(graph)


@pytest.mark.parametrize(
    ("name", "min_nmi"), [("football", 0.88), ("hvr", 0.8), ("webkb", 0.85), ("parliament", 0.6)]
)
def test_real_graphs_with_default_settings(real_data, name, min_nmi):
    result = graphclust.run("graphtrees", name, seeds=3, track=False, quiet=True)
    assert result.metrics["nmi"] > min_nmi


def test_growing_the_trees_in_batches_changes_nothing(easy, monkeypatch):
    at_once = GraphTrees().dissimilarity(easy.graph)
    memo.clear()
    monkeypatch.setattr(forest, "NODES_PER_BATCH", 7 * easy.graph.n_nodes)
    np.testing.assert_array_equal(GraphTrees().dissimilarity(easy.graph), at_once)
