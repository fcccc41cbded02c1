"""The baselines' fast paths, against their papers' dense formulas and PyG's layers."""

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from torch.nn.functional import binary_cross_entropy_with_logits, elu, leaky_relu, mse_loss
from torch.testing import assert_close
from torch_geometric.nn import VGAE, DMoNPooling, GCNConv, SSGConv

import graphclust
from graphclust.diffusion import pagerank, random_walks
from graphclust.nn import Centres, divergence, sharpened
from graphclust_plugins import daegc, dmon, gae

N = 40
GRAPH = graphclust.generate(N, 3, degree=5, homophily=0.9, n_features=100, signal=0.6).graph
A, X = torch.tensor(GRAPH.adjacency.toarray()), torch.tensor(GRAPH.features.toarray())
EDGES, LOOPED = A.nonzero().T, A + torch.eye(N)
MEAN = LOOPED / LOOPED.sum(1, keepdim=True)
CLOSE = {"atol": 1e-5, "rtol": 1e-4}


def symmetric(matrix):
    roots = matrix.sum(1).sqrt()
    return matrix / roots / roots[:, None]


def start(name, graph=GRAPH, **params):
    method = graphclust.get_method(name)(3, precision="float32", device="cpu", **params)
    training = method.start(graph)
    if "pretrain_epochs" not in params:
        return training
    while training.predict() is None:
        training.step()
    return training._second


def student(codes, centres):
    q = 1 / (1 + torch.cdist(codes, centres).square())
    return q / q.sum(1, keepdim=True)


def test_self_training():
    codes = 100 + torch.randn(N, 4, generator=torch.Generator().manual_seed(0))
    centres = Centres(codes, np.arange(N) % 3, 3)
    assert_close(centres.positions[1], codes[1::3].mean(0))
    q = student(codes.double(), centres.positions.double()).float()
    p = q.square() / q.sum(0)
    p = p / p.sum(1, keepdim=True)
    log_q = centres(codes)
    assert_close(divergence(sharpened(log_q), log_q), (p * (p / q).log()).sum() / N, **CLOSE)
    assert not sharpened(log_q).requires_grad


@pytest.mark.parametrize("features", [X, X + 1], ids=["sparse", "dense"])
def test_the_variational_encoder_is_pygs(features):
    training = start("vgae", graphclust.Graph(A.numpy(), features.numpy()))

    def convolve(units, weight):
        layer = GCNConv(*weight.shape, bias=False)
        layer.lin.weight.data = weight.detach().T
        return layer(units, EDGES)

    first, *heads = training.encoder
    mean, log_sigma = (convolve(convolve(features, first).relu(), head) for head in heads)
    assert_close(training.heads(), (mean, log_sigma), **CLOSE)
    assert_close(gae.prior_divergence(mean, log_sigma), VGAE(None).kl_loss(mean, log_sigma) / N)


def test_daegc_attends_as_the_dense_layers_do(monkeypatch):
    monkeypatch.setattr(daegc, "PATHS_AT_ONCE", 100)
    encoder, walk = start("daegc", pretrain_epochs=2).encoder, MEAN / MEAN.sum(0)
    units = X
    for weight, attention in zip((encoder.first, encoder.second), encoder.attention, strict=True):
        units = units @ weight
        own, other = (units @ attention).T
        logits = leaky_relu((walk + walk @ walk) / 2 * (own[:, None] + other), 0.2)
        units = elu(logits.masked_fill(LOOPED == 0, -torch.inf).softmax(1) @ units)
    fast, dense = encoder(), units / units.norm(dim=1, keepdim=True)
    assert_close(fast, dense, **CLOSE)
    gradients = (torch.autograd.grad(z[:, 0].sum(), encoder.parameters()) for z in (fast, dense))
    assert_close(*gradients, **CLOSE)


def test_sdcns_graph_branch_and_its_two_read_outs():
    training, by_q = (start(name, width=8, pretrain_epochs=1) for name in ("sdcn", "sdcnq"))
    layers = training.autoencoder.encoder.activations(X)
    units = MEAN @ X @ training.branch[0]
    for hidden, weight in zip(layers, training.branch[1:], strict=True):
        units = MEAN @ ((units.relu() + hidden) / 2) @ weight
    assert_close(training.memberships(), units.softmax(1), **CLOSE)
    assert training.step().losses == by_q.step().losses
    assert_close(by_q.memberships(), student(training.embed(), training.centres.positions), **CLOSE)


def test_dec_leaves_the_decoder_alone_and_idec_trains_it():
    changed = {}
    for name in ("dec", "idec"):
        training = start(name, width=8, pretrain_epochs=1)
        before = training.autoencoder.decoder.weights[0].clone()
        training.step()
        changed[name] = not before.equal(training.autoencoder.decoder.weights[0])
    assert changed == {"dec": False, "idec": True}


def test_dec_stops_when_no_node_moves():
    assert start("dec", width=8, pretrain_epochs=1, lr=1e-9).step().fraction == 1


def test_dfcns_fusion_and_graph_loss():
    network = start("dfcn", width=8, pca_dim=10, separate_epochs=1, pretrain_epochs=2).network
    network.beta.data.fill_(0.7)
    x, w = network.features, list(network.graph)
    graph_code = MEAN @ MEAN @ (MEAN @ (x @ w[0]).tanh() @ w[1]).tanh() @ w[2]
    local = MEAN @ (network.plain_code() + graph_code) / 2
    decoded = fused = local + 0.7 * (local @ local.T).softmax(1) @ local
    for weight in w[3:]:
        decoded = MEAN @ (decoded @ weight).tanh()
    rebuilt = (graph_code @ graph_code.T).sigmoid() + (decoded @ decoded.T).sigmoid()

    codes = network.plain_code(), network.graph_code()
    assert_close(network.fuse(*codes, torch.arange(N)), fused, **CLOSE)
    losses = network.graph_losses(fused, codes[1], N, torch.Generator())
    assert_close(losses, (mse_loss(decoded, MEAN @ x), mse_loss(rebuilt, MEAN)), **CLOSE)

    generator = torch.Generator().manual_seed(0)
    sampled = [network.graph_losses(fused, codes[1], 7, generator)[1] for _ in range(100)]
    assert_close(sum(sampled) / 100, losses[1], atol=0, rtol=0.01)
    keys = [torch.randperm(N, generator=generator)[: N // 2] for _ in range(100)]
    assert (sum(network.fuse(*codes, k) for k in keys) / 100 - fused).norm() < 0.05 * fused.norm()


def test_pagerank_is_the_inverse_and_keeps_its_largest_entries():
    exact = 0.2 * torch.linalg.inv(torch.eye(N) - 0.8 * symmetric(LOOPED)).numpy()
    assert abs(pagerank(GRAPH, 0.2, N).toarray() - exact).max() < 1e-3
    few = pagerank(GRAPH, 0.2, 3).toarray()
    assert np.count_nonzero(few) <= 2 * 3 * N
    assert (few[exact > np.sort(exact)[:, [-3]] + 2e-3] > 0).all()


def test_random_walks_visit_as_the_powers_of_the_walk_say():
    visits = random_walks(GRAPH, 4000, 2, np.random.default_rng(0)).toarray() / 4000
    expected = (MEAN + MEAN @ MEAN).numpy()
    assert abs(visits - expected - expected.T).max() < 0.06


def test_mvgrls_loss():
    training = start("mvgrl", hidden=8, diffusion_size=N)
    training.step()
    net, order = training.encoders, torch.arange(N).roll(7)
    views = symmetric(LOOPED + torch.eye(N)), torch.tensor(pagerank(GRAPH, 0.2, N).toarray())

    def encode(v, x):
        return torch.prelu(views[v] @ x @ net.weights[v] + net.biases[v], net.slopes[v])

    x = X / X.sum(1, keepdim=True)
    logits = [
        encode(v, rows) @ net.scorer @ encode(1 - v, x).mean(0).sigmoid() + net.offset
        for rows in (x, x[order])
        for v in (0, 1)
    ]
    target = (torch.arange(4 * N) < 2 * N).float()
    dense = binary_cross_entropy_with_logits(torch.cat(logits), target)
    fast = training.objective(order)
    assert_close(fast, dense, **CLOSE)
    assert_close(*(torch.autograd.grad(loss, net.parameters()) for loss in (fast, dense)), **CLOSE)


def test_mvgrl_ends_on_the_weights_of_its_lowest_loss():
    training, seen = start("mvgrl", hidden=8, patience=3, lr=0.1), []
    while not training.finished:
        embedding = training.embed().detach()
        seen.append((float(training.step().losses["contrast"]), embedding))
    losses = [loss for loss, _ in seen]
    best = next(
        at for at, loss in enumerate(losses) if loss == min(losses[: at + 4]) and at + 3 < len(seen)
    )
    assert training.epoch < training.epochs
    assert training.embed().equal(seen[best][1])


def test_dmons_terms_are_pygs():
    training, pooling = start("dmon"), DMoNPooling(100, 3)
    clusters, _, _, spectral, _, collapse = pooling(X, A)
    ours = dmon.soft_modularity(training.shares, training.degrees, clusters[0])
    assert_close((-ours, dmon.collapse(clusters[0])), (spectral, collapse), **CLOSE)


def assert_same_cosines(embedding, expected):
    assert abs(embedding @ embedding.T - normalize(expected) @ normalize(expected).T).max() < 0.01


def test_ssgc_projects_pygs_smoothing_on_its_singular_vectors():
    layer = SSGConv(100, 100, alpha=0.05, K=16)
    layer.lin = torch.nn.Identity()
    smoothed = layer(X, EDGES).double().numpy()
    expected = smoothed @ np.linalg.svd(smoothed)[2][:4].T
    assert_same_cosines(graphclust.get_method("ssgc")(3, components=4).embed(GRAPH), expected)


@pytest.mark.parametrize("alpha", [0.8, 1.5])
def test_ms2cag_finds_the_eigenvectors_of_the_dense_matrix(alpha):
    graph = graphclust.generate(200, 3, homophily=0.9, signal=0.5).graph
    walk = symmetric(torch.tensor(graph.adjacency.toarray()) + torch.eye(200)) + torch.eye(200)
    walk = normalize(walk.double().numpy(), "l1")
    x = TfidfTransformer().fit_transform(graph.features).toarray().astype(float)
    z = x = x / np.sqrt(x @ x.sum(0))[:, None]
    for _ in range(4):
        z = alpha * (walk @ z + x)
    z *= np.sqrt(z.sum(1, keepdims=True))
    w = z @ z.sum(0)
    expected = np.linalg.eigh(z @ z.T - 0.9 * np.outer(w, w) / w.sum())[1][:, -3:]
    method = graphclust.get_method("ms2cag")(3, hops=4, alpha=alpha)
    assert_same_cosines(method.embed(graph), expected)


def test_pretraining_is_shared_by_the_methods_and_settings_that_agree_on_it():
    def reused(name, **params):
        params = {"width": 8, "pretrain_epochs": 2, "epochs": 1} | params
        return bool(graphclust.get_method(name)(3, **params).fit(GRAPH).reused_seconds_)

    assert not reused("dec")
    assert reused("dec", lr=0.1)
    assert reused("sdcn", epochs=2)
    assert not reused("dec", pretrain_lr=0.1)
    assert not reused("dec", code_size=5)
    assert not reused("dec", random_state=1)


@pytest.mark.parametrize(
    "variant",
    [
        {"min_max": False},
        {"latent_weight": 0},
        {"input_graph": "pagerank"},
        {"input_graph": "random_walk"},
    ],
)
def test_agcdrrs_variants_differ_from_it_and_still_cluster(variant, easy):
    small = {"width": 48, "epochs": 60, "lr": 2e-3}
    plain, varied = (
        graphclust.run("agcdrr", easy, params=small | more, track=False, quiet=True)
        for more in ({}, variant)
    )
    assert varied.metrics["acc"] > 0.9
    assert not np.array_equal(plain.estimator.embedding_, varied.estimator.embedding_)
