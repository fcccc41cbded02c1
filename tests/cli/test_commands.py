"""What the commands print, and how they refuse bad input."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def test_run_prints_one_json_object_whatever_the_plugin_prints(cli_json, toy):
    result = cli_json("run", toy("Smooth"), "demo", "-p", "hops=2", "--no-track", "--out", "o.csv")
    assert (result["data"], result["params"], result["clusters"]) == ("demo", {"hops": 2}, 4)
    names = {"score", "modularity", "conductance", "acc", "nmi", "ari", "f1"}
    assert set(result["metrics"]) == set(result["metrics_std"]) == names
    assert set(result["metrics_std"].values()) == {None}
    assert result["fit_seconds"] > 0
    written = pd.read_csv("o.csv")
    assert list(written.columns) == ["node", "cluster"]
    assert written["node"].tolist() == list(range(600))


def test_without_data_it_says_that_it_uses_demo(cli):
    result = cli("run", "kmeans", "--no-track")
    assert "using the generated demo graph" in result.stderr
    assert result.stdout.startswith("kmeans on demo: 4 clusters")


def test_a_config_replays_on_new_unlabelled_data(cli_json, save_npz, easy):
    Path("c.yaml").write_text("method: kmeans\ndata: demo\nk: 3\nparams: {n_init: 2}")
    new_data = save_npz("new.npz", easy.graph.adjacency, easy.graph.features)
    # The config names the method, so the command may leave it out.
    for arguments in ([new_data], ["kmeans", new_data]):
        result = cli_json("run", *arguments, "--config", "c.yaml", "--no-track")
        assert (result["data"], result["clusters"], result["params"]["n_init"]) == ("new", 3, 2)
        assert set(result["metrics"]) == {"score", "modularity", "conductance"}


def test_methods_are_listed_and_explained(cli, cli_json):
    assert {"agcdrr", "kmeans"} <= {method["name"] for method in cli_json("methods")["methods"]}
    assert "baseline" in cli("methods").stdout
    assert "epochs = 200" in cli("methods", "agcdrr").stdout


# Each is written to NAME.yaml for the test below.
BAD_CONFIGS = {
    "syntax": "params: [1",
    "key": "trails: 3",
    "future": "version: 99",
    "other": "method: kmeans",
    "list": "params: [lr]",
    "twice": "params:\n  lr: 0.1\nparams:\n  lam: 2",
    "range": "space: {lr: {low: -1, high: 1}}",
    "empty": "space: {lr: {low: 2, high: 1}}",
    "shape": "space: {lr: 3}",
    "both": "params: {lr: 1}\nspace: {lr: [1, 2]}",
}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name a method"),
        ("agcdr", "Did you mean 'agcdrr'"),
        ("agcdrr dmeo", "Did you mean 'demo'"),
        ("agcdrr bare.np", "Did you mean 'bare.npz'"),
        ("agcdrr -p epoch=3", "Did you mean 'epochs'"),
        ("agcdrr -p lr=-1", "lr must be a number, above 0"),
        ("agcdrr -p lr", "NAME=VALUE"),
        ("agcdrr -p n_clusters=3", "with -k"),
        ("agcdrr -k 601", "only 600 nodes"),
        ("agcdrr -k 0", "at least 1"),
        ("agcdrr unlabelled.npz -k many", "k must be"),
        ("agcdrr bare.npz", "needs node features, and bare has none"),
        ("agcdrr unlabelled.npz -k 2 --objective nmi", "needs labels"),
        ("agcdrr --objective modularty", "Did you mean 'modularity'"),
        ("agcdrr --gpus 99", "Asked for 99 GPUs, but there"),
        ("agcdrr --trials 0", "at least 1"),
        ("agcdrr --time-budget soon", "such as 90s"),
        ("agcdrr --out missing/out.csv", "does not exist"),
        ("agcdrr --out bare.npz", "must be a .csv"),
        ("agcdrr --config agcdrr-papr", "Did you mean 'agcdrr-paper'"),
        ("agcdrr --config syntax.yaml", "line 1"),
        ("agcdrr --config key.yaml", "Did you mean 'trials'"),
        ("agcdrr --config future.yaml", "version 99"),
        ("agcdrr --config other.yaml", "is for kmeans"),
        ("agcdrr --config list.yaml", "must map"),
        ("agcdrr --config twice.yaml", "'params' appears twice"),
        ("agcdrr --config range.yaml", "above 0"),
        ("agcdrr --config empty.yaml", "low is above high"),
        ("agcdrr --config shape.yaml", "list of values"),
        ("agcdrr --config both.yaml", "both fixed"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(
    cli, save_npz, monkeypatch, arguments, message
):
    monkeypatch.setattr("ray.init", lambda **_: pytest.fail("Ray was started"))
    save_npz("bare.npz", np.eye(4, k=1))
    save_npz("unlabelled.npz", np.eye(4, k=1), np.eye(4))
    for name, text in BAD_CONFIGS.items():
        Path(f"{name}.yaml").write_text(text)
    result = cli("tune", *arguments.split())
    assert isinstance(result.exception, SystemExit)
    assert result.exit_code != 0
    assert result.stdout == ""
    assert message in result.stderr
    assert not Path("mlflow.db").exists()
