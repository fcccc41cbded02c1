"""The baselines' fast paths, against their papers' dense formulas and PyG's layers."""

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from torch.nn.functional import binary_cross_entropy_with_logits, elu, leaky_relu, mse_loss, prelu
from torch.testing import assert_close
from torch_geometric.nn import VGAE, DMoNPooling, GCNConv, SSGConv

import graphclust
from graphclust.diffusion import pagerank, random_walks
from graphclust.nn import Centres, divergence, sharpened
from graphclust_plugins import daegc, dmon, gae

# The symbols are the papers': N nodes, adjacency A, features X, and A_BAR for Ā.
N = 40
N_FEATURES = 100
GRAPH = graphclust.generate(N, 3, degree=5, homophily=0.9, n_features=N_FEATURES, signal=0.6).graph
A = torch.tensor(GRAPH.adjacency.toarray())
X = torch.tensor(GRAPH.features.toarray())
EDGE_INDEX = A.nonzero().T
LOOPED = A + torch.eye(N)
A_BAR = LOOPED / LOOPED.sum(dim=1, keepdim=True)
CLOSE = {"atol": 1e-5, "rtol": 1e-4}


def symmetrically_normalised(matrix):
    roots = matrix.sum(dim=1).sqrt()
    return matrix / roots / roots[:, None]


def start(name, graph=GRAPH, **params):
    """Return a method's training, before its first step."""
    method = graphclust.get_method(name)(3, precision="float32", device="cpu", **params)
    return method.start(graph)


def start_after_pretraining(name, **params):
    """Run a method's pretraining, and return the training that continues from it."""
    stages = start(name, **params)
    while stages.predict() is None:
        stages.step()
    return stages._second.inner


def soft_assignments(codes, centres):
    """DEC's Q, from Student's t kernel."""
    kernel = 1 / (1 + torch.cdist(codes, centres).square())
    return kernel / kernel.sum(dim=1, keepdim=True)


def assert_same_gradients(fast_loss, dense_loss, module):
    fast = torch.autograd.grad(fast_loss, module.parameters())
    dense = torch.autograd.grad(dense_loss, module.parameters())
    assert_close(fast, dense, **CLOSE)


def test_self_training_equals_its_formulas_even_far_from_the_origin():
    codes = 100 + torch.randn(N, 4, generator=torch.Generator().manual_seed(0))
    centres = Centres(codes, clusters=np.arange(N) % 3, k=3)
    assert_close(centres.positions[1], codes[1::3].mean(dim=0))

    q = soft_assignments(codes.double(), centres.positions.double()).float()
    p = q.square() / q.sum(dim=0)
    p = p / p.sum(dim=1, keepdim=True)
    log_q = centres(codes)
    assert_close(divergence(sharpened(log_q), log_q), (p * (p / q).log()).sum() / N, **CLOSE)
    assert not sharpened(log_q).requires_grad


@pytest.mark.parametrize("features", [X, X + 1], ids=["sparse", "dense"])
def test_the_variational_encoder_is_pygs(features):
    training = start("vgae", graphclust.Graph(A.numpy(), features.numpy()))

    def convolve(units, weight):
        layer = GCNConv(*weight.shape, bias=False)
        layer.lin.weight.data = weight.detach().T
        return layer(units, EDGE_INDEX)

    first_weight, mean_weight, log_sigma_weight = training.encoder
    hidden = convolve(features, first_weight).relu()
    mean = convolve(hidden, mean_weight)
    log_sigma = convolve(hidden, log_sigma_weight)
    assert_close(training.encode(), (mean, log_sigma), **CLOSE)
    assert_close(gae.prior_divergence(mean, log_sigma), VGAE(None).kl_loss(mean, log_sigma) / N)


def test_daegc_attends_as_the_dense_layers_do(monkeypatch):
    monkeypatch.setattr(daegc, "PATHS_PER_BAND", 100)
    encoder = start_after_pretraining("daegc", pretrain_epochs=2).encoder
    transitions = A_BAR / A_BAR.sum(dim=0)
    proximity = (transitions + transitions @ transitions) / 2

    units = X
    for weight, attention in zip((encoder.first, encoder.second), encoder.attention, strict=True):
        projected = units @ weight
        as_node, as_neighbour = (projected @ attention).T
        logits = leaky_relu(proximity * (as_node[:, None] + as_neighbour), 0.2)
        units = elu(logits.masked_fill(LOOPED == 0, -torch.inf).softmax(dim=1) @ projected)
    dense = units / units.norm(dim=1, keepdim=True)

    fast = encoder()
    assert_close(fast, dense, **CLOSE)
    assert_same_gradients(fast[:, 0].sum(), dense[:, 0].sum(), encoder)


def test_sdcns_graph_branch_and_its_two_read_outs():
    sdcn = start_after_pretraining("sdcn", width=8, pretrain_epochs=1)
    sdcn_q = start_after_pretraining("sdcnq", width=8, pretrain_epochs=1)

    first_weight, *later_weights = sdcn.branch
    units = A_BAR @ X @ first_weight
    for hidden, weight in zip(sdcn.autoencoder.encoder.activations(X), later_weights, strict=True):
        units = A_BAR @ ((units.relu() + hidden) / 2) @ weight
    assert_close(sdcn.memberships(), units.softmax(dim=1), **CLOSE)

    assert sdcn.step().losses == sdcn_q.step().losses
    q = soft_assignments(sdcn.embed(), sdcn.centres.positions)
    assert_close(sdcn_q.memberships(), q, **CLOSE)


@pytest.mark.parametrize(("name", "trains_decoder"), [("dec", False), ("idec", True)])
def test_dec_leaves_the_decoder_alone_and_idec_trains_it(name, trains_decoder):
    training = start_after_pretraining(name, width=8, pretrain_epochs=1)
    before = training.autoencoder.decoder.weights[0].clone()
    training.step()
    changed = not before.equal(training.autoencoder.decoder.weights[0])
    assert changed == trains_decoder


def test_dec_stops_when_no_node_moves():
    training = start_after_pretraining("dec", width=8, pretrain_epochs=1, lr=1e-9)
    assert training.step().fraction == 1


def test_dfcns_fusion_and_graph_loss():
    training = start_after_pretraining(
        "dfcn", width=8, pca_dim=10, separate_epochs=1, pretrain_epochs=2
    )
    network = training.network
    # β starts at 0, where the attention would have no effect.
    beta = 0.7
    network.beta.data.fill_(beta)

    w1, w2, w3, *decoder_weights = network.graph
    hidden = A_BAR @ (network.features @ w1).tanh()
    hidden = A_BAR @ (hidden @ w2).tanh()
    dense_graph_codes = A_BAR @ hidden @ w3
    local = A_BAR @ (network.plain_codes() + dense_graph_codes) / 2
    fused = local + beta * (local @ local.T).softmax(dim=1) @ local
    decoded = fused
    for weight in decoder_weights:
        decoded = A_BAR @ (decoded @ weight).tanh()
    rebuilt = (dense_graph_codes @ dense_graph_codes.T).sigmoid() + (decoded @ decoded.T).sigmoid()
    feature_error = mse_loss(decoded, A_BAR @ network.features)
    adjacency_error = mse_loss(rebuilt, A_BAR)

    plain_codes = network.plain_codes()
    graph_codes = network.graph_codes()
    fast_decoded = network.graph_decode(fused)
    generator = torch.Generator().manual_seed(0)

    def fuse(key_nodes):
        return network.fuse(plain_codes, graph_codes, key_nodes)

    def adjacency_loss(group):
        return network.adjacency_loss(graph_codes, fast_decoded, group, generator)

    # With all nodes as keys and in one group, everything is exact.
    assert_close(fuse(torch.arange(N)), fused, **CLOSE)
    assert_close(mse_loss(fast_decoded, network.propagated_features), feature_error, **CLOSE)
    assert_close(adjacency_loss(group=N), adjacency_error, **CLOSE)
    assert training.method.group >= N
    graph_loss = feature_error + training.method.gamma * adjacency_error
    assert_close(training.graph_loss(fused, graph_codes), graph_loss, **CLOSE)

    # With samples, both are close on average.
    draws = 100
    mean_loss = sum(adjacency_loss(group=7) for _ in range(draws)) / draws
    assert_close(mean_loss, adjacency_error, atol=0, rtol=0.01)
    halves = [torch.randperm(N, generator=generator)[: N // 2] for _ in range(draws)]
    mean_fused = sum(map(fuse, halves)) / draws
    assert (mean_fused - fused).norm() < 0.05 * fused.norm()


def test_pagerank_is_the_inverse_and_keeps_its_largest_entries():
    restart = 0.2
    walk = (1 - restart) * symmetrically_normalised(LOOPED)
    exact = restart * torch.linalg.inv(torch.eye(N) - walk).numpy()
    assert abs(pagerank(GRAPH, restart, N).toarray() - exact).max() < 1e-3

    n_kept = 3
    truncated = pagerank(GRAPH, restart, n_kept).toarray()
    # The result is made symmetric, which can double its entries.
    assert np.count_nonzero(truncated) <= 2 * n_kept * N
    clearly_among_the_largest = exact > np.sort(exact)[:, [-n_kept]] + 2e-3
    assert (truncated[clearly_among_the_largest] > 0).all()


def test_random_walks_visit_as_the_powers_of_the_walk_say():
    n_walks = 4000
    visits = random_walks(GRAPH, n_walks, 2, np.random.default_rng(0)).toarray() / n_walks
    expected = (A_BAR + A_BAR @ A_BAR).numpy()
    assert abs(visits - expected - expected.T).max() < 0.06


def test_mvgrls_loss_is_the_cross_entropy_of_its_discriminator():
    training = start("mvgrl", hidden=8, diffusion_size=N)
    # A step moves the biases and the offset away from zero.
    training.step()
    encoders = training.encoders
    shuffle = torch.arange(N).roll(7)
    features = X / X.sum(dim=1, keepdim=True)
    views = (
        symmetrically_normalised(LOOPED + torch.eye(N)),
        torch.tensor(pagerank(GRAPH, 0.2, N).toarray()),
    )

    def encode(view, inputs):
        units = views[view] @ inputs @ encoders.weights[view] + encoders.biases[view]
        return prelu(units, encoders.slopes[view])

    logits = []
    for inputs in (features, features[shuffle]):
        for view, other_view in ((0, 1), (1, 0)):
            summary = encode(other_view, features).mean(dim=0).sigmoid()
            logits.append(encode(view, inputs) @ encoders.scorer @ summary + encoders.offset)
    is_real = torch.cat([torch.ones(2 * N), torch.zeros(2 * N)])
    dense = binary_cross_entropy_with_logits(torch.cat(logits), is_real)

    fast = training.contrastive_loss(shuffle)
    assert_close(fast, dense, **CLOSE)
    assert_same_gradients(fast, dense, encoders)


def test_mvgrl_ends_on_the_weights_of_its_lowest_loss():
    patience = 3
    training = start("mvgrl", hidden=8, patience=patience, lr=0.1)
    embeddings = []
    losses = []
    while not training.finished:
        embeddings.append(training.embed().detach())
        losses.append(float(training.step().losses["contrast"]))
    assert training.epoch < training.epochs

    # The best epoch is the first whose loss is still the lowest when the patience runs out.
    best_epoch = next(
        epoch
        for epoch in range(len(losses) - patience)
        if losses[epoch] == min(losses[: epoch + patience + 1])
    )
    assert training.embed().equal(embeddings[best_epoch])


def test_dmons_terms_are_pygs():
    training = start("dmon")
    (clusters,), _, _, spectral_loss, _, collapse_loss = DMoNPooling(N_FEATURES, 3)(X, A)
    modularity = dmon.soft_modularity(training.edge_shares, training.degree_shares, clusters)
    assert_close(-modularity, spectral_loss, **CLOSE)
    assert_close(dmon.collapse_penalty(clusters), collapse_loss, **CLOSE)


def assert_same_cosines(embedding, expected):
    """Compare an embedding with unit rows to another, up to a rotation."""
    expected = normalize(expected)
    assert abs(embedding @ embedding.T - expected @ expected.T).max() < 0.01


def test_ssgc_projects_pygs_smoothing_on_its_singular_vectors():
    layer = SSGConv(N_FEATURES, N_FEATURES, alpha=0.05, K=16)
    layer.lin = torch.nn.Identity()
    smoothed = layer(X, EDGE_INDEX).double().numpy()
    expected = smoothed @ np.linalg.svd(smoothed).Vh[:4].T
    assert_same_cosines(graphclust.get_method("ssgc")(3, components=4).embed(GRAPH), expected)


@pytest.mark.parametrize("alpha", [0.8, 1.5])
def test_ms2cag_finds_the_eigenvectors_of_the_dense_matrix(alpha):
    hops = 4
    graph = graphclust.generate(200, 3, homophily=0.9, signal=0.5).graph
    identity = torch.eye(graph.n_nodes)
    walk = symmetrically_normalised(torch.tensor(graph.adjacency.toarray()) + identity) + identity
    walk = normalize(walk.double().numpy(), "l1")
    features = TfidfTransformer().fit_transform(graph.features).toarray().astype(float)
    features /= np.sqrt(features @ features.sum(axis=0))[:, None]

    smoothed = features
    for _ in range(hops):
        smoothed = alpha * (walk @ smoothed + features)
    smoothed *= np.sqrt(smoothed.sum(axis=1, keepdims=True))
    degrees = smoothed @ smoothed.sum(axis=0)
    modularity = smoothed @ smoothed.T - 0.9 * np.outer(degrees, degrees) / degrees.sum()
    expected = np.linalg.eigh(modularity).eigenvectors[:, -3:]

    method = graphclust.get_method("ms2cag")(3, hops=hops, alpha=alpha)
    assert_same_cosines(method.embed(graph), expected)


def test_pretraining_is_shared_by_the_methods_and_settings_that_agree_on_it():
    def reuses_pretraining(name, **params):
        params = {"width": 8, "pretrain_epochs": 2, "epochs": 1} | params
        return graphclust.get_method(name)(3, **params).fit(GRAPH).reused_seconds_ > 0

    assert not reuses_pretraining("dec")
    assert reuses_pretraining("dec", lr=0.1)
    assert reuses_pretraining("sdcn", epochs=2)
    assert not reuses_pretraining("dec", pretrain_lr=0.1)
    assert not reuses_pretraining("dec", code_size=5)
    assert not reuses_pretraining("dec", random_state=1)
