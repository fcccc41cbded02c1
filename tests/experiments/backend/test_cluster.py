"""A real head and two workers on loopback, which cannot see the driver's folders."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pandas as pd
import pytest
import ray

import graphclust
from graphclust.experiments.backend import OWN_WORKER_VARIABLE
from graphclust.experiments.backend.cluster import connected
from graphclust.experiments.backend.retries import Dispatcher

# Starts the cluster and prints its address. It kills a worker node for each line of its input, and
# shuts down when that ends. The dashboard, which would ask for cloud metadata, is never started.
# Its argument is the file that launches workers.
CLUSTER = """
import sys
from ray._private import ray_constants
from ray.cluster_utils import Cluster
from graphclust.experiments.backend.ray_internals import without_dashboard

ray_constants.SETUP_WORKER_FILENAME = sys.argv[1]
small = {"object_store_memory": 2**27, "resources": {"TPU": 0}}
with without_dashboard():
    cluster = Cluster()
    cluster.add_node(num_cpus=0, num_gpus=0, include_dashboard=False, **small)
    workers = [cluster.add_node(num_cpus=1, num_gpus=2, **small) for _ in range(2)]
print(cluster.address, flush=True)
for line in sys.stdin:
    cluster.remove_node(workers.pop(), allow_graceful=False)
cluster.shutdown()
"""


@pytest.fixture(scope="module")
def cluster(mounted, tmp_path_factory, serving_forks):
    """The process that runs `CLUSTER`, with the head's address as its attribute ``address``."""
    hide_test_folders = mounted(tmp_path_factory.getbasetemp(), "10m")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        serving_forks(hide_test_folders) as (launcher, variables),
    ):
        # A second guard: with this file in its home folder, Ray asks for no cloud metadata.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        # Ray lets in a driver that has the cluster's token.
        token = Path.home() / ".ray/auth_token"
        if not token.exists():
            token.parent.mkdir(exist_ok=True)
            token.write_text(secrets.token_hex())
        shutil.copytree(token.parent, Path(folder, ".ray"))
        environment = os.environ | variables | {"HOME": folder, "RAY_TMPDIR": folder}
        environment[OWN_WORKER_VARIABLE] = "1"
        environment["RAY_USAGE_STATS_ENABLED"] = "0"
        environment.pop("CUDA_VISIBLE_DEVICES", None)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [*hide_test_folders, sys.executable, "-c", CLUSTER, launcher]
        with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as process:
            process.address = process.stdout.readline().strip()
            assert process.address
            yield process
            process.stdin.close()


@pytest.fixture
def data(save_npz, easy):
    return save_npz("own.npz", easy.graph.adjacency, easy.graph.features)


@pytest.fixture
def source(toy):
    """The source code of the toy methods."""
    return Path(toy("Climb").rpartition(":")[0]).read_text()


@pytest.fixture
def gpus_held(cluster):
    """The set of the amounts of GPU that were reserved at once, sampled throughout the test."""
    held = set()
    done = threading.Event()

    def watch():
        while not done.wait(0.05):
            held.add(4 - ray.available_resources().get("GPU", 0))

    with connected(cluster.address):
        watcher = threading.Thread(target=watch)
        watcher.start()
        yield held
        done.set()
        watcher.join()


def test_agcdrr_is_scheduled_onto_all_four_gpus(cluster, gpus_held, cli_json, store, data):
    arguments = ["agcdrr", data, "-k", 3, "-p", "epochs=20", "-p", "width=16", "--seeds", 1]
    arguments += ["--address", cluster.address, "--out", "out.csv"]
    study = cli_json("tune", *arguments, "--gpus", 4, "--trials", 4)
    assert (study["trials"], study["failed"], len(pd.read_csv("out.csv"))) == (4, 0, 120)
    assert max(gpus_held) == 4
    for run in store().runs("trial"):
        assert run.data.tags["gpus"] in ("0", "1")
        assert run.data.tags["threads"] == "1"


def test_a_bench_keeps_to_its_two_gpus(cluster, gpus_held, source, data):
    Path("mine.py").write_text(source + "\nClimb.uses_gpu = True")
    params = {"absent_path": str(Path(data).resolve()), "pause": 0.01}
    result = graphclust.bench(
        "mine.py:Climb", data, k=3, params=params, seeds=6, gpus=2, address=cluster.address
    )
    assert (result.computed, result.rows[0].error) == (6, None)
    assert max(gpus_held) == 2


def test_a_plugin_that_the_workers_lack_is_reported_at_the_start(cluster, cli, install, source):
    install("only_here", "here", source)
    result = cli("tune", "here", "--address", cluster.address)
    assert "2 of 2 Ray workers cannot run this" in result.stderr
    assert "cannot load here (ModuleNotFoundError" in result.stderr
    assert not Path("mlflow.db").exists()


def test_an_address_that_is_no_cluster_is_refused(cli, free_port):
    for address in (f"127.0.0.1:{free_port()}", "nonsense", "ray://127.0.0.1:1"):
        result = cli("tune", "kmeans", "--address", address)
        assert result.exit_code == 1
        assert "HOST:PORT" in result.stderr or "No Ray cluster answers" in result.stderr


def test_a_killed_node_costs_a_retry(cluster, source, data, store, monkeypatch, capsys):
    """It comes last, because the cluster is left with one worker."""
    Path("beside.py").write_text(source)
    Path("mine.py").write_text("import beside\nclass Slow(beside.Climb): pause = 0.1")
    tell = Dispatcher.tell
    checkpointed = set()

    def kill_a_node_once_both_trials_have_a_checkpoint(self, attempt_id, update):
        if len(checkpointed) < 2 and any(report.checkpoint for report in update.reports):
            checkpointed.add(attempt_id)
            if len(checkpointed) == 2:
                print("kill a node", file=cluster.stdin, flush=True)
        return tell(self, attempt_id, update)

    monkeypatch.setattr(Dispatcher, "tell", kill_a_node_once_both_trials_have_a_checkpoint)
    result = graphclust.tune("mine.py:Slow", data, k=3, trials=2, seeds=1, address=cluster.address)
    assert (result.trials, result.failed) == (2, 0)
    assert "tried again, from step" in capsys.readouterr().err
    assert sorted(run.data.tags["retries"] for run in store().runs("trial")) == ["0", "1"]
