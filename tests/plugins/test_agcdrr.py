"""AGC-DRR's fast path against the paper's equations, written out with dense matrices."""

import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import graphclust
from graphclust.metrics import label_scores
from graphclust_plugins.agcdrr import AGCDRR
from graphclust_plugins.agcdrr.method import MinMaxTraining

EXACT = {"rtol": 1e-9, "atol": 1e-11}
INPUTS = np.random.default_rng(0).standard_normal((30, 6))


class Literal:
    def __init__(self, training):
        self.network, self.adversary = copy.deepcopy((training.network, training.adversary))
        self.method, self.x = training.method, torch.tensor(INPUTS)
        adjacency = torch.tensor(training.graph.adjacency.toarray(), dtype=torch.float64)
        self.edges, self.eye = adjacency.nonzero().unbind(1), torch.eye(30, dtype=torch.float64)
        self.clean = (adjacency + self.eye) / (adjacency + self.eye).sum(1, keepdim=True)

    def encode(self, encoder, view):
        first = view @ torch.tanh(self.x @ encoder.first)
        return view @ (view @ torch.tanh(first @ encoder.second)) @ encoder.third

    def forward(self):
        z = self.encode(self.adversary.encoder, self.clean)
        pairs = torch.cat([z[end] for end in self.edges], dim=1)
        keep = torch.sigmoid(pairs @ self.adversary.head + self.adversary.bias)[:, 0]
        view = torch.zeros_like(self.eye).index_put(self.edges, keep) * self.clean + self.eye
        views = self.clean, view / view.sum(1, keepdim=True)
        z = [self.encode(self.network.encoder, view) for view in views]
        return keep, z, [(each @ self.network.head + self.network.bias).softmax(1) for each in z]

    def information(self, a, b):
        s = (torch.cosine_similarity(a[:, None], b[None], dim=2) / self.method.temperature).exp()
        return sum((s.diag() / (s.sum(axis) - s.diag())).log().mean() for axis in (0, 1)) / 2

    def losses(self):
        keep, (z1, z2), (c1, c2) = self.forward()
        information = self.information(c1, c2) + self.information(c1.T, c2.T)
        latent = (z1 @ z2.T - self.eye).square().mean()
        return information + self.method.lam * keep.mean(), latent - information


def exact_training(**params):
    graph = graphclust.generate(30, 3, degree=3).graph
    assert (graph.adjacency.sum(axis=1) == 0).any()
    method = AGCDRR(3, width=8, negatives=None, lr=0.01, edge_lr=0.02, device="cpu", **params)
    return MinMaxTraining(method, graph, INPUTS, torch.float64)


def gradients(loss, module):
    return torch.autograd.grad(loss, list(module.parameters()), retain_graph=True)


@pytest.mark.parametrize("lam", [0.0, 0.7])
def test_losses_and_gradients_equal_the_dense_formulas(lam):
    fast = exact_training(lam=lam)
    literal = Literal(fast)
    ours = fast.adversary_objective(None)[0], sum(fast.clustering_objective(None))
    for loss, expected, name in zip(ours, literal.losses(), ("adversary", "network"), strict=True):
        assert_close(loss, expected, **EXACT)
        found = gradients(loss, getattr(fast, name))
        assert_close(found, gradients(expected, getattr(literal, name)), **EXACT)
        # At λ = 0, only a gradient that flows through the augmented view reaches the adversary.
        assert all(gradient.abs().max() > 1e-6 for gradient in found)


def test_epochs_follow_algorithm_1():
    fast = exact_training()
    literal = Literal(fast)
    optimisers = [
        torch.optim.Adam(literal.adversary.parameters(), 0.02),
        torch.optim.Adam(literal.network.parameters(), 0.01),
    ]
    for _ in range(4):
        losses = fast.step().losses
        fast.predict()
        for turn, name in enumerate(("adversary", "clustering")):
            loss = literal.losses()[turn]
            assert_close(losses[name], loss, **EXACT)
            optimisers[turn].zero_grad()
            loss.backward()
            optimisers[turn].step()
    keep, z, c = literal.forward()
    results = fast.results()
    assert_close(torch.tensor(results["probabilities_"]), sum(c) / 2, **EXACT)
    assert_close(torch.tensor(results["embedding_"]), sum(z) / 2, **EXACT)
    assert_close(torch.tensor(results["edge_weights_"].data), keep, **EXACT)


def test_reusing_the_pca_changes_nothing(easy):
    first, second = (AGCDRR(3, width=16, epochs=5).fit(easy.graph) for _ in range(2))
    assert (first.reused_stages_, second.reused_stages_) == ([], ["principal_components"])
    assert np.array_equal(first.probabilities_, second.probabilities_)
    assert np.array_equal(first.probabilities_.argmax(axis=1), first.labels_)


@pytest.mark.parametrize(("scale", "shift"), [(1e-5, 0), (1e5, 0), (1, 1e4)])
def test_the_features_units_do_not_matter(scale, shift):
    dataset = graphclust.generate(
        150, 3, homophily=0.7, features="gaussian", n_features=8, signal=2
    )
    graph = graphclust.Graph(dataset.graph.adjacency, dataset.graph.features * scale + shift)
    labels = AGCDRR(3, width=64, epochs=80, lr=2e-3).fit_predict(graph)
    assert label_scores(dataset.labels, labels)["acc"] > 0.9


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)], ids=["cpu", "cuda"]
)
@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-3), ("bfloat16", 3e-2)])
def test_every_device_and_precision_tracks_float64(device, precision, error):
    exact = exact_training()
    method = copy.copy(exact.method).set_params(device=device)
    other = MinMaxTraining(method, exact.graph, INPUTS, getattr(torch, precision))
    for _ in range(3):
        expected, found = (
            {k: float(v) for k, v in t.step().losses.items()} for t in (exact, other)
        )
        assert found == pytest.approx(expected, rel=error, abs=error)


def test_real_graph_reaches_the_papers_neighbourhood(real_data):
    result = graphclust.run("agcdrr", "acm", params={"epochs": 40}, track=False)
    assert result.metrics["acc"] > 0.88
