"""The cost of tuning and tracking themselves.

    python benchmarks/overhead.py

Sixteen empty trials import torch and report 4 metrics 50 times, two at a time, searched by Optuna
and logged to a SQLite store that exists already. The stock recipe is Tune's default actors with
Ray's MLflowLoggerCallback. Starting Ray is left out of both. Our side is the whole of
``graphclust.tune``, so it also scores each trial, refits the winner and saves artifacts.
"""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from common import seconds_taken
from recording import record

import graphclust
from graphclust import Float, IterativeClusterer, Step, Training, param

SCRIPT = Path(__file__).resolve()
TRIALS = 16
STEPS = 50
METRICS = ["a", "b", "c", "d"]
CONCURRENT_TRIALS = 2


class Empty(IterativeClusterer):
    """A method whose steps only report."""

    x: float = param(0.5, search=Float(0.0, 1.0))

    def start(self, graph):
        # A real trial pays for this import once in each new worker.
        import torch  # noqa: F401

        return EmptyTraining(np.arange(graph.n_nodes) % self.n_clusters)


class EmptyTraining(Training):
    def __init__(self, labels):
        self.labels = labels
        self.steps = 0

    def step(self):
        self.steps += 1
        return Step(dict.fromkeys(METRICS, 1 / self.steps), self.steps / STEPS)

    def predict(self):
        return self.labels

    def save(self):
        return bytes([self.steps])

    def load(self, state):
        self.steps = state[0]


def tune_with_graphclust(uri: str) -> None:
    """Run the empty trials through `graphclust.tune`."""
    graphclust.tune(f"{SCRIPT}:Empty", "demo", trials=TRIALS, tracking_uri=uri, quiet=True)


def tune_with_stock_recipe(uri: str) -> None:
    """Run the empty trials with Ray Tune's defaults and its own MLflow callback."""
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.search.optuna import OptunaSearch

    def trial(config):
        import torch  # noqa: F401

        for step in range(1, STEPS + 1):
            tune.report(dict.fromkeys(METRICS, 1 / step))

    # graphclust started Ray, and set these to make Tune faster. The stock recipe lacks them.
    for name in [name for name in os.environ if name.startswith("TUNE_")]:
        del os.environ[name]
    search = tune.TuneConfig(
        metric=METRICS[0],
        mode="max",
        search_alg=OptunaSearch(),
        num_samples=TRIALS,
        max_concurrent_trials=CONCURRENT_TRIALS,
    )
    logger = MLflowLoggerCallback(uri, experiment_name="graphclust")
    run = tune.RunConfig(storage_path=str(Path("ray").resolve()), callbacks=[logger], verbose=0)
    space = {"x": tune.uniform(0, 1)}
    tune.Tuner(trial, param_space=space, tune_config=search, run_config=run).fit()


def count_logged_values(client, experiment_id: str) -> int:
    """Return how many values of the trials' metrics reached MLflow."""
    count = 0
    for run in client.search_runs([experiment_id]):
        # The stock recipe makes only trials, and does not tag them.
        if run.data.tags.get("kind", "trial") == "trial":
            for key in run.data.metrics:
                if key.removeprefix("loss/") in METRICS:
                    count += len(client.get_metric_history(run.info.run_id, key))
    return count


def measure(run_trials: Callable[[str], None]) -> float:
    """Return the seconds that one side takes. It changes the environment, so give it a process."""
    # The stock recipe uses MLflow directly, which would send telemetry and fetch its model
    # catalogue. MLflow reads these as it is imported.
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
    from graphclust.experiments.backend.resources import Machine
    from graphclust.experiments.backend.session import ray_session
    from graphclust.tracking.settings import find_settings
    from graphclust.tracking.store import open_store

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        # With this file in the home folder, Ray never asks for cloud metadata.
        os.environ["HOME"] = folder
        Path("ray_bootstrap_config.yaml").write_text("{}")
        settings = find_settings("sqlite:///mlflow.db")
        client, experiment_id = open_store(settings)
        with ray_session(Machine(cpus=CONCURRENT_TRIALS, ram_bytes=8 * 2**30)):
            seconds = seconds_taken(run_trials, settings.uri)
        logged = count_logged_values(client, experiment_id)
    if logged < TRIALS * STEPS * len(METRICS):
        raise RuntimeError(f"Only {logged} values reached MLflow, so the comparison is unfair.")
    return seconds


def main() -> None:
    sides = {
        "Empty trials, by Ray Tune with its MLflow callback": tune_with_stock_recipe,
        "Empty trials, by `graphclust.tune`": tune_with_graphclust,
    }
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        seconds = {task: pool.submit(measure, side).result() for task, side in sides.items()}
    record("overhead", [{"Task": task, "Seconds": taken} for task, taken in seconds.items()])


if __name__ == "__main__":
    main()
