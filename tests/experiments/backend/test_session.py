"""One real Ray, started in surroundings that are awkward in several ways at once."""

import json
import os
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest
import ray
from ray._private.runtime_env import uv_runtime_env_hook

import graphclust
from graphclust.experiments.backend import cluster
from graphclust.experiments.backend.resources import Machine
from graphclust.experiments.backend.session import ray_session
from graphclust.system.limits import GB

# Of its two GPUs, torch can use only the second.
MACHINE = Machine(
    cpus=2, ram_bytes=64 * GB, gpus=1, gpu_bytes=24 * GB, gpu_indices=(1,), gpu_problem="Too old."
)

# It runs out of memory once. Each fit in a worker adds a line to the file `log`.
GREEDY = """
import json, os, pathlib
import numpy as np
import ray
from graphclust import Choice, Clusterer, param
from graphclust.system.gpu_plan import planned_gpu_bytes

class Greedy(Clusterer):
    uses_gpu = True
    log: str = param("")
    unused: int = param(0, search=Choice(0, 1))

    def cluster(self, graph):
        if ray.get_runtime_context().get_actor_id() is not None:
            log = pathlib.Path(self.log)
            is_first = not log.exists()
            with log.open("a") as file:
                fit = [os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"], planned_gpu_bytes()]
                print(json.dumps(fit), file=file)
            if is_first:
                raise RuntimeError("CUDA error: out of memory")
        return np.arange(graph.n_nodes) % self.n_clusters
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory, private_environment):
    """Ray, as under ``uv run`` in a project's subfolder, and inside a job of another cluster."""
    project = tmp_path_factory.mktemp("project")
    (project / "pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1"\n')
    (project / "subfolder").mkdir()
    home = tmp_path_factory.mktemp("home")
    # A second guard: with this file in its home folder, Ray asks for no cloud metadata.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    job_config = {"runtime_env": {"env_vars": {"OF_THE_OTHER_CLUSTER": "1"}}}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project / "subfolder")
        patch.setattr(uv_runtime_env_hook, "_get_uv_run_cmdline", lambda: ["uv", "run", "python"])
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps(job_config))
        patch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
        with ray_session(MACHINE) as scratch:
            yield SimpleNamespace(home=home, scratch=scratch)


def test_workers_get_no_environment_from_uv_or_from_another_clusters_job(session):
    assert ray.get_runtime_context().runtime_env == {}


def test_ray_has_a_token_but_writes_nothing_to_the_home_folder(session):
    assert len(os.environ["RAY_AUTH_TOKEN"]) >= 32
    assert [path.name for path in session.home.iterdir()] == ["ray_bootstrap_config.yaml"]


def test_no_other_user_can_reach_rays_files(session):
    assert list(session.scratch.glob("*/session_latest/sockets/raylet"))
    assert stat.S_IMODE(session.scratch.stat().st_mode) == 0o700


def test_a_fit_that_runs_out_of_gpu_memory_is_retried_in_a_new_worker(
    session, easy, monkeypatch, capsys
):
    monkeypatch.setattr(cluster, "this_machine", lambda _: Machine(2, 64 * GB, 1, 24 * GB))
    Path("greedy.py").write_text(GREEDY)
    log = Path("fits.jsonl").resolve()
    params = {"log": str(log)}
    result = graphclust.tune(
        "greedy.py:Greedy", easy, params=params, trials=1, seeds=1, track=False
    )
    assert (result.trials, result.failed) == (1, 0)
    assert "ran out of GPU memory" in capsys.readouterr().err

    fits = [json.loads(line) for line in log.read_text().splitlines()]
    processes, devices, planned_bytes = zip(*fits, strict=True)
    assert len(set(processes)) == 2
    # Workers get only the GPU that can be used, and plan for the size that the driver did.
    assert (set(devices), set(planned_bytes)) == ({"7"}, {24 * GB})
