"""`run`: its result, what it records in MLflow, and its config files."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphclust
from graphclust.experiments.fit.console import Console
from graphclust.experiments.search.space import search_space
from graphclust.experiments.setup.cluster_count import resolve_k
from graphclust.experiments.setup.config import read_config
from graphclust.experiments.setup.loading import load_job


def test_a_run_records_its_settings_scores_curves_and_artifacts(toy, store):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", *identity, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()

    result = graphclust.run(toy("Climb"), "demo", seed=5, params={"ceiling": "0.9"})

    client = store()
    run = client.get_run(result.run_id)
    assert run.info.status == "FINISHED"
    expected_params = {"seed": "5", "ceiling": "0.9", "k": "4", "data": "demo"}
    assert expected_params.items() <= run.data.params.items()
    assert result.metrics.items() <= run.data.metrics.items()
    tags = run.data.tags
    assert tags["dataset_fingerprint"] == result.dataset.graph.fingerprint
    assert tags["k_source"] == "labels"
    assert tags["mlflow.source.git.commit"] == commit
    assert tags["version.numpy"] == np.__version__
    history = client.get_metric_history(result.run_id, "loss/fit")
    losses = {point.step: point.value for point in history}
    assert losses == {step: 1 / step for step in range(1, 41)}
    assert len(client.get_metric_history(result.run_id, "score")) == 20
    stored_assignments = pd.read_csv(client.artifact(result.run_id, "assignments.csv"))
    assert stored_assignments.equals(result.assignments())
    assert client.artifact(result.run_id, "loss.png").read_bytes().startswith(b"\x89PNG")


def test_several_seeds_give_their_mean_and_the_best_scoring_labels(store):
    result = graphclust.run("kmeans", "demo", seed=2, seeds=3, out="out.csv")
    single_runs = [graphclust.run("kmeans", "demo", seed=seed, track=False) for seed in (2, 3, 4)]
    nmi = [run.metrics["nmi"] for run in single_runs]
    assert result.to_frame()["nmi"].tolist() == nmi
    assert result.metrics["nmi"] == pytest.approx(np.mean(nmi))
    assert result.metrics_std["nmi"] == pytest.approx(np.std(nmi, ddof=1))
    best = max(single_runs, key=lambda run: run.metrics["score"])
    assert pd.read_csv("out.csv").equals(best.assignments())
    children = store().runs("seed")
    assert [child.data.params["seed"] for child in children] == ["2", "3", "4"]
    assert {child.data.tags["mlflow.parentRunId"] for child in children} == {result.run_id}


def test_a_failed_run_keeps_its_traceback(toy, store):
    with pytest.raises(ZeroDivisionError):
        graphclust.run(toy("Climb"), "demo", params={"fault": "raise"})
    (run,) = store().runs("run")
    assert run.info.status == "FAILED"
    assert run.data.tags["error"] == "ZeroDivisionError: the toy broke"
    assert "in step" in store().artifact(run.info.run_id, "traceback.txt").read_text()


def test_an_untracked_run_writes_nothing():
    assert graphclust.run("kmeans", track=False).run_id is None
    assert not list(Path().iterdir())


def test_arguments_override_a_config_saved_by_a_windows_editor():
    text = "method: kmeans\r\nk: 2\r\nparams:\r\n  n_init: 1e1\r\n  max_iter: 5\r\n"
    for encoding in ("utf-8-sig", "utf-16"):
        Path("my.yaml").write_bytes(text.encode(encoding))
        result = graphclust.run(config="my.yaml", params={"max_iter": 7}, track=False)
        assert result.clusters == 2
        assert result.params["n_init"] == 10
        assert result.params["max_iter"] == 7


def test_every_shipped_config_of_one_method_is_valid():
    shipped = Path(__file__).parents[2].glob("tune_configs/*.yaml")
    files = [file for file in shipped if "\nmethods:" not in file.read_text()]
    assert files
    for file in files:
        config = read_config(file.stem).updated(data="demo")
        job = resolve_k(load_job(config, Console(quiet=True)))
        assert config.params.items() <= job.params.items()
        assert config.space.keys() <= search_space(job, config.params, config.space).keys()
