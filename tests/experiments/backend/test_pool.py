"""Which cluster a study joins, and how it plans for that cluster's nodes, which are made up."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
import ray

import graphclust
from graphclust import InputError
from graphclust.experiments.backend import cluster, scaling
from graphclust.experiments.backend.pool import Pool, open_pool
from graphclust.experiments.backend.resources import Machine
from graphclust.experiments.setup.job import make_job
from graphclust.system.limits import GB

HEAD = "127.0.0.1:6379"
WITH_GPUS = Machine(cpus=8, ram_bytes=256 * GB, gpus=2, gpu_bytes=24 * GB)


class MadeUpCluster:
    """Answers in Ray's place. It starts with a head that has no CPU for trials."""

    def __init__(self):
        self.nodes = []
        self.joined = []
        self.reservations = []
        self.add_node(WITH_GPUS, CPU=0)

    def add_node(self, hardware, **resources):
        node = {"Alive": True, "Labels": {}, "Resources": resources, "hardware": hardware}
        self.nodes.append(node | {"NodeManagerHostname": f"node-{len(self.nodes)}"})

    @contextmanager
    def connected(self, address):
        self.joined.append(address)
        yield

    def reserve(self, bundles):
        self.reservations.append(bundles)
        return bundles


@pytest.fixture
def made_up(monkeypatch):
    made_up = MadeUpCluster()
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr(ray, "nodes", lambda: made_up.nodes)
    monkeypatch.setattr(cluster, "connected", made_up.connected)
    monkeypatch.setattr(
        cluster, "_probe_nodes", lambda nodes, *_: [node["hardware"] for node in nodes]
    )
    monkeypatch.setattr(scaling, "placement_group", made_up.reserve)
    monkeypatch.setattr(scaling, "remove_placement_group", made_up.reservations.remove)
    return made_up


@pytest.fixture
def job(easy, monkeypatch):
    """A job that takes 10 GB on the whole graph, and less than half of that on subgraphs."""
    method = graphclust.get_method("gae")
    monkeypatch.setattr(method, "memory_needed", lambda self, graph: 10 * GB)
    monkeypatch.setattr(method, "prediction_share", 0.1)
    monkeypatch.setattr("graphclust.nn.subgraph_training.MOST_NODES_NEVER_SAMPLED", 10)
    monkeypatch.setattr("graphclust.nn.subgraph_training.SAMPLE_NODES", 10)
    return make_job("gae", method, easy, k=3)


def samples_subgraphs(job):
    return job.estimator(seed=0).sample_size(job.dataset.graph) is not None


@pytest.mark.parametrize(
    ("smallest_gb", "samples", "gpus_each"), [(24, False, 1), (16, True, 0.3333)]
)
def test_the_driver_plans_for_the_smallest_gpu_of_the_workers(
    smallest_gb, samples, gpus_each, made_up, job
):
    made_up.add_node(replace(WITH_GPUS, gpu_bytes=80 * GB), CPU=8, GPU=2)
    made_up.add_node(replace(WITH_GPUS, gpu_bytes=smallest_gb * GB), CPU=8, GPU=2)
    with open_pool([job], HEAD, gpus=None, timeout=None) as pool:
        assert samples_subgraphs(job) == samples
        assert pool.allocate([job], trials=100).gpus_each == gpus_each


@pytest.mark.parametrize(("declared", "gpus"), [(0, 0), (0, None), (2, 0)])
@pytest.mark.parametrize("address", [HEAD, None], ids=["cluster", "the user's own Ray"])
def test_a_trial_that_reserves_no_gpu_stays_on_the_cpu(
    declared, gpus, address, made_up, job, monkeypatch
):
    made_up.nodes.clear()
    made_up.add_node(WITH_GPUS, CPU=8, GPU=declared)
    monkeypatch.setattr(ray, "is_initialized", lambda: True)
    monkeypatch.setattr(cluster, "this_machine", lambda look_for_gpus: WITH_GPUS)
    with open_pool([job], address, gpus, timeout=None) as pool:
        assert pool.with_allowed_device(job).device == "cpu"
        assert samples_subgraphs(pool.with_allowed_device(job))
        assert pool.allocate([job], trials=100).gpus == 0


def test_a_node_whose_gpu_cannot_be_used_is_named(made_up, job, caplog):
    made_up.add_node(WITH_GPUS, CPU=8, GPU=2)
    made_up.add_node(Machine(8, 256 * GB, gpu_problem="The driver is too old."), CPU=8, GPU=1)
    with open_pool([job], HEAD, gpus=None, timeout=None) as pool:
        assert pool.with_allowed_device(job).device == "cpu"
    assert "node-2" in caplog.text
    refused = pytest.raises(InputError, match=r"node-2.*The driver is too old")
    with refused, open_pool([job], HEAD, gpus=2, timeout=None):
        pytest.fail("The study would have begun.")


@pytest.mark.parametrize(
    ("given", "joined"),
    [(None, [HEAD]), ("auto", [HEAD]), ("127.0.0.1:1", ["127.0.0.1:1"]), ("local", [])],
)
def test_ray_address_names_the_cluster_unless_an_address_is_given(
    given, joined, made_up, job, monkeypatch
):
    made_up.add_node(WITH_GPUS, CPU=8)
    monkeypatch.setenv("RAY_ADDRESS", HEAD)
    with open_pool([job], given, gpus=None, timeout=None) as pool:
        assert (made_up.joined, pool.remote) == (joined, bool(joined))


def test_a_ray_address_that_is_no_cluster_is_named_as_the_cause(cli, free_port, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{free_port()}")
    result = cli("tune", "kmeans")
    assert result.exit_code == 1
    assert "from RAY_ADDRESS" in result.stderr
    assert "--address local" in result.stderr


@pytest.mark.parametrize(
    ("gpus", "has_worker", "bundles", "n_machines"),
    [
        (None, False, [{"CPU": 1}], 1),
        (4, False, [{"GPU": 1}] * 4, 2),
        (4, True, [{"GPU": 1}] * 4, 2),
    ],
)
def test_a_cluster_is_asked_for_the_workers_that_it_lacks(
    gpus, has_worker, bundles, n_machines, made_up, job, monkeypatch
):
    if has_worker:
        made_up.add_node(WITH_GPUS, CPU=8, GPU=2)
        made_up.nodes[0]["Labels"][scaling.NODE_GROUP_LABEL] = "head"

    def start_a_node(seconds):
        assert made_up.reservations == [bundles]
        made_up.add_node(WITH_GPUS, CPU=8, GPU=2)

    monkeypatch.setattr(scaling.time, "sleep", start_a_node)
    with open_pool([job], HEAD, gpus, timeout=None) as pool:
        assert (len(pool.machines), made_up.reservations) == (n_machines, [])


def test_a_cluster_that_does_not_grow_is_refused(made_up, job, monkeypatch):
    monkeypatch.setattr(scaling, "WAIT_MINUTES", 0)
    refused = pytest.raises(InputError, match="did not get a worker")
    with refused, open_pool([job], HEAD, gpus=None, timeout=None):
        pytest.fail("The study would have begun.")
    assert made_up.reservations == []

    # One that has workers and no autoscaler is not waited for.
    made_up.add_node(WITH_GPUS, CPU=8, GPU=2)
    refused = pytest.raises(InputError, match="Asked for 4 GPUs, but there are 2")
    with refused, open_pool([job], HEAD, gpus=4, timeout=None):
        pytest.fail("The study would have begun.")


def test_the_graph_is_counted_once_among_workers(easy, monkeypatch):
    monkeypatch.setattr(graphclust.Graph, "feature_bytes", 10 * GB)
    monkeypatch.setattr(graphclust.get_method("kmeans"), "peak_memory", lambda *_: GB)
    job = make_job("kmeans", graphclust.get_method("kmeans"), easy, k=3)
    pool = Pool([Machine(cpus=8, ram_bytes=17 * GB)], gpus=None, timeout=None, remote=False)
    assert pool.allocate([job, job], trials=100).concurrency == 3
