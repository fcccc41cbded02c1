"""What changes on a large graph, tried on small ones by lowering the limits."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import graphclust
from graphclust.core.subgraphs import random_walk_sample, subgraph
from graphclust.nn import Sampling
from graphclust.propagation import spread
from graphclust.system.limits import GB
from graphclust.testing import Subject, resumes_from_a_checkpoint

# Settings under which each method trains in a moment.
QUICK_PARAMS = {
    "agcdrr": {"width": 48, "epochs": 60, "lr": 2e-3, "negatives": 32},
    "arga": {"epochs": 8},
    "daegc": {"hidden": 64, "epochs": 20},
    "dec": {"width": 100, "epochs": 4, "tolerance": 0},
    "dfcn": {"width": 16, "separate_epochs": 15, "pretrain_epochs": 25, "epochs": 10, "keys": 32},
    "dgac": {"epochs": 30, "components": 16},
    "dmon": {"epochs": 80, "lr": 0.01},
    "gae": {},
    "magi": {"hidden": 32, "epochs": 20, "walks": 20},
    "mvgrl": {"hidden": 64, "epochs": 30},
    "ns4gc": {"hidden": 32, "epochs": 20},
    "s3gc": {"hidden": 32, "epochs": 30},
    "sdcn": {"width": 100, "epochs": 30},
}


@pytest.fixture(scope="module")
def clear_clusters():
    return graphclust.generate(1500, 3, degree=10, homophily=0.85, n_features=60, signal=0.6)


@pytest.mark.parametrize("name", QUICK_PARAMS)
def test_training_on_subgraphs_clusters_every_node(name, clear_clusters):
    params = QUICK_PARAMS[name] | {"sample_nodes": 200}
    result = graphclust.run(name, clear_clusters, params=params, track=False, quiet=True)
    assert result.metrics["acc"] > 0.9
    assert "of 200 nodes" in result.explanation[0]
    for output in result.estimator.provides:
        assert len(getattr(result, output)()) >= clear_clusters.graph.n_nodes
    resumes_from_a_checkpoint(Subject(type(result.estimator), params | {"sample_nodes": 64}))


@pytest.mark.parametrize("name", QUICK_PARAMS)
def test_a_trial_on_subgraphs_reports_on_one_sample_and_ends_as_any_fit(name, easy, monkeypatch):
    monkeypatch.setattr("graphclust.nn.subgraph_training.SAMPLE_NODES", 50)
    method = graphclust.get_method(name)
    short = {"epochs": 2, "pretrain_epochs": 1, "separate_epochs": 1, "sample_nodes": 40}
    params = QUICK_PARAMS[name] | {key: short[key] for key in short if key in method.declared}
    trial = method(3, **params)
    *_, sampled, last = trial.iter_fit(easy.graph, reports=20, is_trial=True)

    fixed_sample = random_walk_sample(easy.graph, 50, np.random.default_rng(0))
    assert sampled.labels is None
    assert np.array_equal(sampled.sample.nodes, fixed_sample)
    assert sampled.sample.labels.shape == (50,)
    assert not hasattr(trial, "embedding_")
    *_, usual = method(3, **params).iter_fit(easy.graph)
    assert np.array_equal(last.labels, usual.labels)
    assert last.losses[last.step] == usual.losses[usual.step]


def test_sampling_is_chosen_by_size_and_can_be_turned_off(clear_clusters):
    large = graphclust.Graph(sp.eye_array(60_000, k=1), sp.eye_array(60_000, 20))
    method = graphclust.get_method("agcdrr")
    assert issubclass(method, Sampling)
    assert method(3, device="cpu").sample_size(clear_clusters.graph) is None
    assert method(3, device="cpu").sample_size(large) == 8192
    assert method(3, sample_nodes=None).peak_memory(large) > 2 * method(3).peak_memory(large)


def test_agcdrrs_last_prediction_is_the_same_in_bands(easy, monkeypatch):
    method = graphclust.get_method("agcdrr")(3, epochs=3, width=16, precision="float32")
    whole = vars(method.fit(easy.graph)).copy()
    five_columns = 5 * easy.graph.n_nodes
    monkeypatch.setattr("graphclust.nn.bands.VALUES_PER_COLUMN_BAND", five_columns)
    monkeypatch.setattr("graphclust.nn.bands.ROWS_PER_BAND", 37)
    method.fit(easy.graph)
    for name in ("embedding_", "probabilities_"):
        assert np.allclose(getattr(method, name), whole[name], atol=1e-5)
    assert np.allclose(method.edge_weights_.data, whole["edge_weights_"].data, atol=1e-5)


@pytest.mark.parametrize("features", ["words", "gaussian"])
@pytest.mark.parametrize("name", ["daegc", "dfcn", "magi", "mvgrl", "ns4gc", "sdcn"])
def test_the_last_prediction_is_the_same_in_bands(name, features, monkeypatch):
    graph = graphclust.generate(150, 3, features=features, n_features=30).graph
    method = graphclust.get_method(name)
    short = {"epochs": 2, "pretrain_epochs": 1, "sample_nodes": 50, "precision": "float32"}
    params = QUICK_PARAMS[name] | {key: short[key] for key in short if key in method.declared}
    whole = method(3, **params).fit(graph)
    monkeypatch.setattr("graphclust.nn.bands.ROWS_PER_BAND", 32)
    monkeypatch.setattr("graphclust.nn.bands.VALUES_PER_COLUMN_BAND", 7 * graph.n_nodes)
    in_bands = method(3, **params).fit(graph)
    for output in method.provides:
        assert np.allclose(getattr(in_bands, f"{output}_"), getattr(whole, f"{output}_"), atol=1e-5)


@given(st.integers(1, 60), st.floats(0, 4), st.integers(1, 80))
def test_a_subgraph_has_the_edges_among_its_nodes(n_nodes, degree, size):
    graph = graphclust.generate(n_nodes, 1, degree=degree).graph
    nodes = random_walk_sample(graph, size, np.random.default_rng(0))
    assert len(set(nodes)) == len(nodes) == min(size, n_nodes)
    expected = graph.adjacency.toarray()[np.ix_(nodes, nodes)]
    assert np.array_equal(subgraph(graph, nodes).adjacency.toarray(), expected)


def test_the_product_for_large_graphs_is_scipys(clear_clusters, monkeypatch):
    monkeypatch.setattr("graphclust.propagation.MANY_ENTRIES", 0)
    adjacency = clear_clusters.graph.adjacency
    # The signal is transposed and read-only, and torch can use neither as it is.
    signal = np.random.default_rng(0).random((7, adjacency.shape[0]), dtype=np.float32).T
    signal.flags.writeable = False
    assert np.allclose(spread(adjacency, signal), adjacency @ signal)


@pytest.mark.parametrize("command", ["run", "tune"])
def test_a_job_that_cannot_fit_is_refused_with_one_that_would(cli, command, monkeypatch, tmp_path):
    one_gb_in_mb = GB // 2**20
    monkeypatch.setenv("SLURM_MEM_PER_NODE", str(one_gb_in_mb))
    result = cli(command, "agcdrr", "demo", "-p", "width=100000")
    assert result.exit_code == 1
    assert "agcdrr would need about 2,3" in result.stderr
    assert "1.0 GB is available. These would fit, at their defaults: agcdrr (0." in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "params"), [("ssgc", {"components": 4}), ("ms2cag", {})])
def test_few_features_give_the_embedding_that_many_would(name, params, monkeypatch):
    graph = graphclust.generate(400, 4, features="gaussian", n_features=20, signal=1).graph
    method = graphclust.get_method(name)(4, **params)
    direct = method.embed(graph)
    monkeypatch.setattr("graphclust.embedding.FEW_FEATURES", 0)
    monkeypatch.setattr("graphclust_plugins.ms2cag.FEW_FEATURES", 0)
    implicit = method.embed(graph)
    assert np.allclose(direct @ direct.T, implicit @ implicit.T, atol=0.01)
