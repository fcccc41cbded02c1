"""The command `run` as a whole process, whose second process does the tracking."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from graphclust.tracking import forwarding

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) == 1, reason="needs two cores")

RUN = [sys.executable, "-m", "graphclust", "run", "method.py:Method", "demo:100", "-q"]
METHOD = """
import atexit, multiprocessing, os, signal, sys, time
import graphclust

class Method(graphclust.Clusterer):
    def cluster(self, graph):
        {body}
        return [node % self.n_clusters for node in range(graph.n_nodes)]
"""


def run_method(body, *options):
    """Run a method that begins with `body`, and wait until both processes have ended."""
    Path("method.py").write_text(METHOD.format(body=body))
    # The time limit only keeps a failure from hanging the tests.
    return subprocess.run([*RUN, *options], capture_output=True, text=True, timeout=120)


def test_a_run_is_recorded_whole_without_heavy_imports(track, store):
    body = """(second,) = multiprocessing.active_children()
        # Only the first process may act on these.
        os.kill(second.pid, signal.SIGINT)
        os.kill(second.pid, signal.SIGTERM)
        atexit.register(lambda: print(*sys.modules, file=sys.stderr))"""
    ended = run_method(body, "--seeds", "2", "--json")
    assert ended.returncode == 0, ended.stderr
    loaded = set(ended.stderr.split())
    assert "graphclust.experiments.run" in loaded
    assert not loaded & {"mlflow", "sqlalchemy", "torch", "numba", "matplotlib", "bokeh"}

    result = json.loads(ended.stdout)
    (run,) = store().runs("run")
    assert (run.info.run_id, run.info.status) == (result["run_id"], "FINISHED")
    assert run.data.metrics["score"] == result["metrics"]["score"]
    assert [seed.data.params["seed"] for seed in store().runs("seed")] == ["0", "1"]
    assert (store().artifact(run.info.run_id, "model") / "MLmodel").exists()
    assert Path("mlartifacts").stat().st_mode & 0o077 == 0


def test_a_fit_that_is_killed_at_once_is_recorded(track, store):
    # The pause lets the first process send its request.
    ended = run_method("time.sleep(0.1); os.kill(os.getpid(), signal.SIGKILL)")
    assert ended.returncode == -signal.SIGKILL
    assert [run.info.status for run in store().runs("run")] == ["KILLED"]


def test_a_store_that_fails_to_open_stops_the_fit(track, store):
    with track() as tracker:
        store().delete_experiment(tracker.client.experiment_id)
    ended = run_method("time.sleep(600)")
    assert (ended.returncode, ended.stdout) == (1, "")
    assert ended.stderr.startswith("Error: The MLflow experiment 'graphclust' was deleted.")


def test_a_library_that_mlflow_needs_is_not_kept_from_it():
    code = f"""
import {forwarding.__name__} as forwarding
forwarding.UNUSED_LIBRARIES = ["yaml"]
forwarding._import_mlflow()
import sys, yaml
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "yaml" in loaded
    assert not [name for name in loaded if name.startswith("mlflow")]
