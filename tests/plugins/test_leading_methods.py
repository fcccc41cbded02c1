"""NS4GC, MAGI, S3GC, SAGSC and DGAC, against their dense formulas, and with PyG's encoders."""

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from torch.testing import assert_close
from torch_geometric.nn import GCNConv

import graphclust
from graphclust.metrics import label_scores
from graphclust.nn import Noise
from graphclust.propagation import walks_from
from graphclust.testing import Subject, resumes_from_a_checkpoint
from graphclust_plugins import magi, ns4gc, s3gc, sagsc
from graphclust_plugins.dgac import inputs

N = 40
GRAPH = graphclust.generate(N, 3, degree=5, homophily=0.9, n_features=100, signal=0.6).graph
A = torch.tensor(GRAPH.adjacency.toarray())
X = torch.tensor(GRAPH.features.toarray())
LOOPED = A + torch.eye(N)
A_HAT = LOOPED / LOOPED.sum(dim=0).sqrt() / LOOPED.sum(dim=1, keepdim=True).sqrt()
CLOSE = {"atol": 1e-5, "rtol": 1e-4}
NETWORKS = {
    "ns4gc": {"hidden": 16, "code_size": 8},
    "magi": {"hidden": 16, "walks": 20},
    "s3gc": {"hidden": 16},
    "dgac": {"components": 8},
}


def start(name, graph=GRAPH, **params):
    method = graphclust.get_method(name)(3, precision="float32", device="cpu", **params)
    return method.start(graph)


def unit_rows(seed):
    rows = torch.randn(N, 4, generator=torch.Generator().manual_seed(seed))
    return torch.nn.functional.normalize(rows).requires_grad_()


def assert_same_loss(fast, dense, *embeddings):
    assert_close(fast, dense, **CLOSE)
    gradients = [torch.autograd.grad(loss, embeddings, retain_graph=True) for loss in (fast, dense)]
    assert_close(*gradients, **CLOSE)


def test_the_builtin_encoder_is_pygs_gcn():
    encoder = start("ns4gc", hidden=8, code_size=4).encoder
    units = X
    for number, weight in enumerate(encoder.weights):
        layer = GCNConv(*weight.shape)
        layer.lin.weight.data = weight.data.T
        units = layer(torch.selu(units) if number else units, A.nonzero().T)
    assert_close(encoder(), units, **CLOSE)


@pytest.mark.parametrize("features", ["words", "gaussian"])
def test_dropout_on_the_features_keeps_their_mean(features):
    graph = graphclust.generate(N, 3, features=features, n_features=100).graph
    encoder = start("magi", graph, hidden=4).encoder
    passes = torch.stack([encoder(Noise(dropout=0.3)) for _ in range(400)])
    assert not torch.equal(passes[0], passes[1])
    assert (passes.mean(dim=0) - encoder()).norm() < 0.1 * encoder().norm()


def test_ns4gcs_losses_are_the_means_over_each_kind_of_pair():
    training = start("ns4gc", group=N)
    first, second = unit_rows(0), unit_rows(1)
    losses = ns4gc.similarity_losses(
        training.method, training.encoder.looped, first, second, training.generator
    )
    cosines = first @ second.T
    expected = {
        "self": -cosines.diagonal().mean(),
        "neighbours": -cosines[A > 0].mean(),
        "sparsity": torch.sigmoid((cosines[LOOPED == 0] - 0.6) / 0.1).mean(),
    }
    for name, loss in losses.items():
        assert_same_loss(loss, expected[name], first, second)


@pytest.mark.parametrize(("cosine", "loss"), [(0.0, 0), (0.6, 0), (0.8, 0.5), (1.0, 1)])
def test_ns4gcs_loss_against_collapse_begins_at_the_threshold(cosine, loss):
    first = torch.tensor([[1.0, 0.0]] * 3)
    second = torch.tensor([[cosine, (1 - cosine**2) ** 0.5]] * 3)
    assert ns4gc.collapse_loss(ns4gc.NS4GC(), first, second) == pytest.approx(loss, abs=1e-6)


def test_ns4gc_does_not_collapse_where_most_neighbours_are_in_other_clusters():
    dataset = graphclust.generate(
        600, 6, degree=20, homophily=0.3, features="gaussian", n_features=50, signal=0.25
    )
    result = graphclust.run("ns4gc", dataset, params={"hidden": 64}, track=False, quiet=True)
    assert np.linalg.norm(result.estimator.embedding_.mean(axis=0)) < 0.98
    assert result.metrics["nmi"] > 0.3


@pytest.mark.parametrize(("degree", "share"), [(2, 0.3), (6, 0.55), (40, 0.8)])
def test_ns4gc_drops_more_edges_of_a_denser_graph(degree, share):
    graph = graphclust.generate(500, 2, degree=degree).graph
    assert ns4gc.NS4GC().noise_on(graph).edge_drop == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("features", "share"), [("words", 0.2), ("gaussian", 0)])
def test_ns4gc_drops_only_sparse_features(features, share):
    graph = graphclust.generate(N, 2, features=features).graph
    assert ns4gc.NS4GC().noise_on(graph).column_drop == share


def test_magis_positives_are_the_nodes_visited_most():
    positives = magi.positive_pairs(GRAPH, 30, 2, np.random.default_rng(0)).toarray()
    visited = walks_from(GRAPH, np.repeat(np.arange(N), 30), 2, np.random.default_rng(0))
    for node, visits in enumerate(visited.reshape(N, -1)):
        nodes, counts = np.unique(visits, return_counts=True)
        assert set(np.flatnonzero(positives[node])) == set(nodes[counts >= counts.mean()]) - {node}


def test_magis_loss_is_the_mean_log_probability_of_the_positives():
    training = start("magi", group=N)
    embedding = unit_rows(0)
    logits = (embedding @ embedding.T / 0.5).masked_fill(torch.eye(N, dtype=bool), -torch.inf)
    is_positive = training.pair_shares @ torch.eye(N) > 0
    expected = -logits.log_softmax(dim=1)[is_positive].mean()
    assert_same_loss(training.contrast(embedding), expected, embedding)


def test_s3gcs_embedding_adds_a_convolution_a_diffusion_and_free_vectors():
    training = start("s3gc", hidden=8, hops=3)
    diffusion = sum(0.2 * 0.8**hop * A_HAT.matrix_power(hop) for hop in range(4))
    total = A_HAT @ X @ training.encoder.weights[0] + diffusion @ X @ training.weights["diffused"]
    expected = torch.nn.functional.normalize(total + training.weights["free"])
    assert_close(training.embed(), expected, **CLOSE)


def test_s3gc_sums_over_the_nodes_of_each_walk(monkeypatch):
    training = start("s3gc", walks=3, walk_steps=4)
    visited = walks_from(GRAPH, np.repeat(np.arange(N), 3), 4, np.random.default_rng(0))
    monkeypatch.setattr(s3gc, "walks_from", lambda *_: visited)
    embedding = unit_rows(0)
    cosines = (embedding[:, None, None] * embedding[visited.reshape(N, 3, 4)]).sum(dim=3)
    expected = cosines.exp().sum(dim=2).log().sum()
    assert_same_loss(training.positive_sums(embedding).log().sum(), expected, embedding)


def test_s3gcs_negatives_are_other_nodes():
    _, sums = start("s3gc").negative_sums(torch.eye(N))
    # Each of a walk's two negatives has a cosine of 0, where the node itself would have 1.
    assert_close(sums, torch.full_like(sums, 2))


@pytest.mark.parametrize("values_per_band", [10**6, 50])
def test_sagsc_finds_the_eigenvectors_of_the_dense_kernel(values_per_band, monkeypatch):
    monkeypatch.setattr(sagsc, "VALUES_PER_BAND", values_per_band)
    walk = normalize((A_HAT + torch.eye(N)).double().numpy(), "l1")
    smoothed = walk @ walk @ TfidfTransformer().fit_transform(X.numpy()).toarray()
    vectors = np.linalg.svd(smoothed - smoothed.mean(axis=0)).U[:, :3]
    kernel = (vectors @ vectors.T + 2**-0.5) ** 2
    roots = np.sqrt(kernel.sum(axis=1))
    expected = np.linalg.svd(kernel / np.outer(roots, roots)).U[:, 1:4]
    embedding = sagsc.SAGSC(3, hops=2).embed(GRAPH)
    assert np.allclose(embedding @ embedding.T, expected @ expected.T, atol=1e-4)


def test_dgac_diffuses_each_view_over_the_other():
    rows = normalize(X.double().numpy())
    roots = np.sqrt(rows @ rows.sum(axis=0))
    affinities = rows @ rows.T / np.outer(roots, roots)
    adjacency = A_HAT.double().numpy()
    found = inputs.diffused_inputs(GRAPH, 0, width=6, decay=0.5, hops=2)
    for diffused, source, operator in (
        (found.diffused_features, affinities, adjacency),
        (found.diffused_graph, adjacency, affinities),
    ):
        diffusion = np.eye(N) + 0.5 * operator + 0.25 * operator @ operator
        expected = diffusion @ np.linalg.eigh(source).eigenvectors[:, -6:]
        expected *= np.sqrt(N) / np.linalg.norm(expected)
        assert np.allclose(diffused @ diffused.T, expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize("homophily", [0.02, 0.9])
def test_dgac_finds_clusters_whether_links_cross_them_or_not(homophily):
    data = graphclust.generate(300, 3, degree=4, homophily=homophily, signal=0.5)
    labels = graphclust.get_method("dgac")(3, epochs=40, components=8).fit_predict(data.graph)
    assert label_scores(data.labels, labels)["acc"] > 0.85


@pytest.mark.parametrize("encoder", ["gcn", "sage", "gat", "gin"])
@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_trains_with_each_of_pygs_encoders(name, encoder, easy):
    params = NETWORKS[name] | {"encoder": encoder, "epochs": 40}
    method = graphclust.get_method(name)
    assert label_scores(easy.labels, method(3, **params).fit_predict(easy.graph))["acc"] > 0.9
    resumes_from_a_checkpoint(Subject(method, params | {"epochs": 3, "sample_nodes": 50}))
