"""AGC-DRR's fast path against the paper's equations, written out with dense matrices."""

import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import graphclust
from graphclust.metrics import label_scores
from graphclust_plugins.agcdrr import AGCDRR
from graphclust_plugins.agcdrr.training import MinMaxTraining

N_NODES = 30
INPUTS = np.random.default_rng(0).standard_normal((N_NODES, 6))
# Only float64's rounding may separate the fast path from the formulas.
EXACT = {"rtol": 1e-9, "atol": 1e-11}
SMALL = {"width": 48, "epochs": 60, "lr": 2e-3}


def row_normalised(matrix):
    return matrix / matrix.sum(dim=1, keepdim=True)


class DenseModel:
    """The paper's model with N × N matrices, on a copy of a training's weights."""

    def __init__(self, training):
        self.network = copy.deepcopy(training.network)
        self.adversary = copy.deepcopy(training.adversary)
        self.method = training.method
        self.inputs = torch.tensor(INPUTS)
        adjacency = torch.tensor(training.graph.adjacency.toarray(), dtype=torch.float64)
        self.edges = adjacency.nonzero().unbind(dim=1)
        self.identity = torch.eye(N_NODES, dtype=torch.float64)
        self.clean_view = row_normalised(adjacency + self.identity)

    def encode(self, encoder, view):
        """Eq. 1."""
        first_layer = view @ torch.tanh(self.inputs @ encoder.first)
        second_layer = view @ torch.tanh(first_layer @ encoder.second)
        return view @ second_layer @ encoder.third

    def keep_probability(self):
        """Eq. 9."""
        embedding = self.encode(self.adversary.encoder, self.clean_view)
        sources, targets = self.edges
        pairs = torch.cat([embedding[sources], embedding[targets]], dim=1)
        return torch.sigmoid(pairs @ self.adversary.head + self.adversary.bias)[:, 0]

    def augmented_view(self):
        """Eq. 10."""
        weights = torch.zeros_like(self.identity).index_put(self.edges, self.keep_probability())
        return row_normalised(weights * self.clean_view + self.identity)

    def embeddings(self):
        """Z¹ and Z²."""
        views = (self.clean_view, self.augmented_view())
        return [self.encode(self.network.encoder, view) for view in views]

    def memberships(self):
        """C¹ and C², by Eq. 4."""
        return [(z @ self.network.head + self.network.bias).softmax(1) for z in self.embeddings()]

    def information(self, first, second):
        """Eq. 5, averaged over both directions. On the transposes it is Eq. 6."""
        cosines = torch.cosine_similarity(first[:, None], second[None], dim=2)
        exponentials = (cosines / self.method.temperature).exp()
        positives = exponentials.diag()
        ratios = [positives / (exponentials.sum(dim) - positives) for dim in (0, 1)]
        return sum(ratio.log().mean() for ratio in ratios) / 2

    def mutual_information(self):
        """Eq. 7."""
        c1, c2 = self.memberships()
        return self.information(c1, c2) + self.information(c1.T, c2.T)

    def adversary_loss(self):
        """Eq. 11."""
        return self.mutual_information() + self.method.lam * self.keep_probability().mean()

    def clustering_loss(self):
        """Eq. 12, negated, with the latent redundancy of Eq. 8."""
        z1, z2 = self.embeddings()
        return (z1 @ z2.T - self.identity).square().mean() - self.mutual_information()


def exact_training(**params):
    """Return a training in float64, without sampling, on a graph that has an isolated node."""
    graph = graphclust.generate(N_NODES, 3, degree=3).graph
    assert (graph.adjacency.sum(axis=1) == 0).any()
    method = AGCDRR(3, width=8, negatives=None, lr=0.01, edge_lr=0.02, device="cpu", **params)
    return MinMaxTraining(method, graph, INPUTS, torch.float64)


def gradients(loss, module):
    return torch.autograd.grad(loss, list(module.parameters()), retain_graph=True)


def step_losses(training):
    return {name: float(loss) for name, loss in training.step().losses.items()}


@pytest.mark.parametrize("lam", [0.0, 0.7])
def test_losses_and_gradients_equal_the_dense_formulas(lam, monkeypatch):
    monkeypatch.setattr("graphclust_plugins.agcdrr.losses.MIN_WIDTH_FOR_BANDS", 8)
    fast = exact_training(lam=lam)
    dense = DenseModel(fast)
    adversary_loss, _ = fast.adversary_objective(negatives=None)
    clustering_loss = sum(fast.clustering_objective(negatives=None))
    for loss, module, dense_loss, dense_module in [
        (adversary_loss, fast.adversary, dense.adversary_loss(), dense.adversary),
        (clustering_loss, fast.network, dense.clustering_loss(), dense.network),
    ]:
        assert_close(loss, dense_loss, **EXACT)
        fast_gradients = gradients(loss, module)
        assert_close(fast_gradients, gradients(dense_loss, dense_module), **EXACT)
        # At λ = 0, only a gradient that flows through the augmented view reaches the adversary.
        assert all(gradient.abs().max() > 1e-6 for gradient in fast_gradients)


def test_epochs_follow_algorithm_1():
    fast = exact_training()
    dense = DenseModel(fast)
    turns = [
        ("adversary", dense.adversary_loss, torch.optim.Adam(dense.adversary.parameters(), 0.02)),
        ("clustering", dense.clustering_loss, torch.optim.Adam(dense.network.parameters(), 0.01)),
    ]
    for _ in range(4):
        losses = fast.step().losses
        # A prediction fills the caches that the next epoch reads, and must not change that epoch.
        fast.predict()
        for name, compute_loss, optimiser in turns:
            loss = compute_loss()
            assert_close(losses[name], loss, **EXACT)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    results = fast.results()
    assert_close(torch.tensor(results["probabilities_"]), sum(dense.memberships()) / 2, **EXACT)
    assert_close(torch.tensor(results["embedding_"]), sum(dense.embeddings()) / 2, **EXACT)
    assert_close(torch.tensor(results["edge_weights_"].data), dense.keep_probability(), **EXACT)


def test_reusing_the_pca_changes_nothing(easy):
    first = AGCDRR(3, width=16, epochs=5).fit(easy.graph)
    second = AGCDRR(3, width=16, epochs=5).fit(easy.graph)
    assert first.reused_stages_ == []
    assert second.reused_stages_ == ["principal_components"]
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
    rounded = MinMaxTraining(method, exact.graph, INPUTS, getattr(torch, precision))
    for _ in range(3):
        assert step_losses(rounded) == pytest.approx(step_losses(exact), rel=error, abs=error)


@pytest.fixture(scope="module")
def default_run(easy):
    return graphclust.run("agcdrr", easy, params=SMALL, track=False, quiet=True)


@pytest.mark.parametrize(
    "variant",
    [
        {"min_max": False},
        {"latent_weight": 0},
        {"input_graph": "pagerank"},
        {"input_graph": "random_walk"},
    ],
)
def test_the_papers_variants_differ_from_the_method_and_still_cluster(variant, easy, default_run):
    varied = graphclust.run("agcdrr", easy, params=SMALL | variant, track=False, quiet=True)
    assert varied.metrics["acc"] > 0.9
    assert not np.array_equal(default_run.estimator.embedding_, varied.estimator.embedding_)


def test_a_short_run_on_acm_comes_close_to_the_papers_accuracy(real_data):
    result = graphclust.run("agcdrr", "acm", params={"epochs": 40}, track=False)
    assert result.metrics["acc"] > 0.88
