"""What every built-in method owes its users."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import graphclust
from graphclust.memo import memo

QUICK = {
    "agcdrr": {"width": 48, "epochs": 60, "lr": 2e-3, "negatives": 32},
    "mcl": {"inflation": 1.5},
}
DETERMINISTIC = {"mcl"}


@pytest.fixture(params=[method["name"] for method in graphclust.methods()])
def name(request):
    return request.param


def run(name, data, **options):
    return graphclust.run(name, data, params=QUICK.get(name), track=False, quiet=True, **options)


def test_recovers_planted_clusters_and_leaves_its_input_alone(name, easy):
    dataset = copy.deepcopy(easy)
    result = run(name, dataset)
    assert result.metrics["acc"] > 0.95
    after = graphclust.Graph(dataset.graph.adjacency, dataset.graph.features)
    assert after.fingerprint == easy.graph.fingerprint
    assert np.array_equal(pickle.loads(pickle.dumps(result.estimator)).labels_, result.labels)


def test_the_seed_alone_decides_the_labels(name):
    first = run(name, "demo", seed=3).labels
    memo.clear()
    assert np.array_equal(first, run(name, "demo", seed=3).labels)
    assert np.array_equal(first, run(name, "demo", seed=4).labels) == (name in DETERMINISTIC)


def test_scoring_along_the_way_changes_nothing(name):
    result = run(name, "demo")
    estimator = graphclust.get_method(name)(4, **QUICK.get(name, {}))
    assert np.array_equal(estimator.fit_predict(result.dataset.graph), result.labels)


def test_shuffling_the_true_labels_changes_no_prediction(name):
    data = graphclust.generate(300, 4, degree=8, homophily=0.7, signal=0.4)
    shuffled = graphclust.Dataset(data.graph, np.random.default_rng(0).permutation(data.labels))
    honest, misled = run(name, data, seeds=2), run(name, shuffled, seeds=2)
    assert np.array_equal(honest.labels, misled.labels)
    assert honest.metrics["score"] == misled.metrics["score"]
    assert honest.metrics["nmi"] > 5 * misled.metrics["nmi"]


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("k", [1, 2, 6])
@pytest.mark.parametrize(
    ("adjacency", "features"),
    [
        (np.zeros((6, 6)), np.eye(6)),
        (np.ones((6, 6)), np.arange(6.0)[:, None]),
        (sp.block_diag([np.ones((2, 2)), 1e6 * np.ones((3, 3)), [[0]]]), np.ones((6, 3))),
        (np.eye(6, k=1), np.zeros((6, 80))),
    ],
    ids=["no edges", "clique", "weighted components", "zero features"],
)
def test_survives_degenerate_graphs(name, adjacency, features, k):
    result = run(name, graphclust.Graph(adjacency, features), k=k)
    assert 1 <= result.clusters <= (6 if result.estimator.finds_k else k)
    assert np.isfinite(list(result.metrics.values())).all()
