"""What every built-in method owes its users."""

import copy
import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from torch.utils._python_dispatch import TorchDispatchMode

import graphclust
from graphclust.metrics import label_scores
from graphclust.testing import check_clusterer

# Smaller networks and shorter trainings than the defaults, which still find easy clusters.
NARROW = {"width": 200}
QUICK_PARAMS = {
    "ae": NARROW,
    "agcdrr": {"width": 48, "epochs": 60, "lr": 2e-3, "negatives": 32},
    "arga": {"epochs": 8},
    "arvga": {"epochs": 20, "lr": 2e-3},
    "daegc": {"hidden": 64, "epochs": 20},
    "dec": NARROW | {"epochs": 4},
    "dfcn": {"width": 16, "separate_epochs": 15, "pretrain_epochs": 25, "epochs": 10, "keys": 32},
    "dgac": {"epochs": 30, "components": 16},
    "dmon": {"epochs": 80, "lr": 0.01},
    "idec": NARROW | {"epochs": 4},
    "magi": {"hidden": 32, "epochs": 20, "walks": 20},
    "mcl": {"inflation": 1.5},
    "mvgrl": {"hidden": 64, "epochs": 30},
    "ns4gc": {"hidden": 32, "epochs": 20},
    "s3gc": {"hidden": 32, "epochs": 30},
    "sdcn": NARROW | {"epochs": 30},
    "sdcnq": NARROW | {"epochs": 10},
}
# Smaller still, for the tests that fit many times and ask only for clusters that beat chance.
THIN = {"width": 32, "pretrain_epochs": 30, "pretrain_lr": 0.01, "epochs": 4}
TINY_PARAMS = QUICK_PARAMS | {
    "ae": {"width": 32, "epochs": 30, "lr": 0.01},
    "agcdrr": {"width": 16, "epochs": 10, "lr": 0.02, "negatives": 32},
    "arga": {"epochs": 5, "encoder_steps": 2, "lr": 0.005},
    "arvga": {"epochs": 8, "encoder_steps": 2, "lr": 0.01},
    "daegc": {"hidden": 16, "epochs": 5, "pretrain_epochs": 10, "pretrain_lr": 0.01},
    "dec": THIN,
    "dfcn": THIN | {"width": 8, "separate_epochs": 4, "pretrain_epochs": 8, "keys": 32},
    "dgac": {"epochs": 8, "components": 8},
    "dmon": {"hidden": 16, "epochs": 30, "lr": 0.02},
    "gae": {"hidden": 32, "epochs": 8, "lr": 0.005},
    "graphtrees": {"attribute_trees": 50, "structure_trees": 50},
    "idec": THIN,
    "magi": {"hidden": 16, "epochs": 8, "walks": 20},
    "mvgrl": {"hidden": 16, "epochs": 8},
    "ns4gc": {"hidden": 16, "code_size": 16, "epochs": 8},
    "s3gc": {"hidden": 16, "epochs": 8},
    "sdcn": THIN | {"epochs": 8, "lr": 0.01},
    "sdcnq": THIN,
    "uet": {"attribute_trees": 100},
    "vgae": {"hidden": 32, "epochs": 15, "lr": 0.01},
}
DETERMINISTIC = {"mcl"}
# Their embeddings are exact, and the best of k-means' restarts can be the same for two seeds.
NEARLY_DETERMINISTIC = {"auto", "ms2cag", "sagsc", "ssgc"}
METHODS = [method["name"] for method in graphclust.methods()]
GPU_METHODS = [name for name in METHODS if graphclust.get_method(name).uses_gpu]


@pytest.fixture(params=METHODS)
def name(request):
    return request.param


def run(name, data, params=TINY_PARAMS, **options):
    return graphclust.run(name, data, params=params.get(name), track=False, quiet=True, **options)


def build(name, k, **params):
    return graphclust.get_method(name)(k, **QUICK_PARAMS.get(name, {}) | params)


def test_recovers_planted_clusters_and_leaves_its_input_alone(name, easy):
    dataset = copy.deepcopy(easy)
    result = run(name, dataset, QUICK_PARAMS)
    assert result.metrics["acc"] > 0.95
    after = graphclust.Graph(dataset.graph.adjacency, dataset.graph.features)
    assert after.fingerprint == easy.graph.fingerprint
    assert np.array_equal(pickle.loads(pickle.dumps(result.estimator)).labels_, result.labels)
    for output in result.estimator.provides:
        assert len(getattr(result, output)()) >= easy.graph.n_nodes

    # With a third of the nodes taken for new, its model puts them back where they were.
    known = np.where(np.arange(120) % 3 == 0, -1, np.arange(120))
    assert (result.estimator.predict(easy.graph, known) == result.labels).mean() > 0.95
    if isinstance(result.estimator, graphclust.IterativeClusterer):
        assert result.estimator.trained_weights_


def test_passes_the_checks_that_plugins_are_given(name):
    params = TINY_PARAMS.get(name, {})
    if name in ("dec", "idec"):
        # They would otherwise stop early, before a late checkpoint could be tested.
        params = params | {"tolerance": 0}
    check_clusterer(name, params)


@pytest.mark.usefixtures("two_threads")
def test_a_clone_reuses_stages_and_another_seed_gives_other_labels(name):
    result = run(name, "demo", seed=3)
    cloned = pickle.loads(pickle.dumps(clone(result.estimator)))
    assert np.array_equal(cloned.fit_predict(result.dataset.graph), result.labels)
    assert ("pretraining" in cloned.reused_stages_) == ("pretrain_epochs" in cloned.declared)
    if name not in NEARLY_DETERMINISTIC:
        same = np.array_equal(result.labels, run(name, "demo", seed=4).labels)
        assert same == (name in DETERMINISTIC)


def test_shuffling_the_true_labels_changes_no_prediction(name):
    data = graphclust.generate(300, 4, degree=8, homophily=0.7, signal=0.5)
    shuffled = graphclust.Dataset(data.graph, np.random.default_rng(0).permutation(data.labels))
    with_true = run(name, data, seeds=2)
    with_shuffled = run(name, shuffled, seeds=2)
    assert np.array_equal(with_true.labels, with_shuffled.labels)
    assert with_true.metrics["score"] == with_shuffled.metrics["score"]
    assert with_true.metrics["nmi"] > 5 * with_shuffled.metrics["nmi"]


def test_isolated_nodes_and_components_do_not_hide_the_clusters(name):
    data = graphclust.generate(150, 3, degree=12, homophily=1, n_features=60, signal=0.6)
    linked = np.arange(150) >= 9
    graph = graphclust.Graph(data.graph.adjacency * np.outer(linked, linked), data.graph.features)
    labels = build(name, 3).fit_predict(graph)
    assert label_scores(data.labels[linked], labels[linked])["nmi"] > 0.8


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_scores_stay_finite_on_degenerate_graphs():
    for adjacency in (np.zeros((6, 6)), np.ones((6, 6)), np.eye(6, k=1), np.zeros((1, 1))):
        for features in (np.zeros((len(adjacency), 80)), 1e6 * np.eye(len(adjacency))):
            for k in {1, min(2, len(adjacency)), len(adjacency)}:
                result = run("kmeans", graphclust.Graph(adjacency, features), k=k)
                assert np.isfinite(list(result.metrics.values())).all()


@pytest.mark.gpu
@pytest.mark.parametrize("name", GPU_METHODS)
def test_cuda_finds_the_clusters_that_the_cpu_does(name, easy):
    on_cpu = build(name, 3, device="cpu").fit_predict(easy.graph)
    on_gpu = build(name, 3, device="cuda").fit_predict(easy.graph)
    assert label_scores(on_cpu, on_gpu)["acc"] > 0.95


class HostReadCounter(TorchDispatchMode):
    """Counts the operations that bring a value to the host. On a CPU, only scalar reads show."""

    count = 0

    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        reads_scalar = operation is torch.ops.aten._local_scalar_dense.default
        is_copy = operation is torch.ops.aten._to_copy.default
        if reads_scalar or (is_copy and arguments[0].is_cuda and result.is_cpu):
            self.count += 1
        return result


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", GPU_METHODS)
def test_a_step_reads_nothing_back_from_the_device(name, device, easy):
    wanted = {"device": device, "pretrain_epochs": 3, "separate_epochs": 1, "tolerance": 0}
    declared = graphclust.get_method(name).declared
    estimator = build(name, 3, **{key: wanted[key] for key in wanted if key in declared})
    training = estimator.start(easy.graph)
    counts = []
    for _ in range(5):
        with HostReadCounter() as reads:
            training.step()
        counts.append(reads.count)
    # The third step may end a pretraining, whose centres come from k-means.
    assert counts[:2] + counts[3:] == [0] * 4
