"""Studies on a real Ray, started once, with four logical GPUs."""

import json
import shlex
from pathlib import Path

import networkx as nx
import numpy as np
import optuna
import pandas as pd
import pytest

import graphclust
from graphclust.experiments.setup.config import as_list
from graphclust.metrics import label_scores

pytestmark = pytest.mark.usefixtures("shared_ray", "one_worker")


def test_a_study_is_tracked_and_its_winner_can_be_repeated(cli_json, store):
    small = ["-p", "epochs=20", "-p", "width=16"]
    files = ["--out", "out.csv", "--consensus", "all.csv", "--save-model", "model"]
    study = cli_json("tune", "agcdrr", "--gpus", 0, "--trials", 4, *small, *files)
    assert (study["objective"], study["used_labels"], study["failed"]) == ("score", False, 0)

    # Each trial is a child run, and the first has the default setting.
    client = store()
    parent = study["run_id"]
    trials = client.runs("trial")
    assert len(trials) == study["trials"]
    assert {run.data.tags["mlflow.parentRunId"] for run in trials} == {parent}
    assert {run.info.status for run in [client.get_run(parent), *trials]} == {"FINISHED"}
    defaults = graphclust.get_method("agcdrr")().get_params()
    for name in ("lam", "lr", "edge_lr"):
        values = [float(run.data.params[name]) for run in trials]
        assert values[0] == defaults[name]
        assert len(set(values)) > 1
    assert len(client.get_metric_history(trials[0].info.run_id, "loss/adversary")) == 20

    # The winner is refitted on fresh seeds, and the parent run holds its results.
    best = study["best"]
    table = pd.read_csv(client.artifact(parent, "trials.csv"))
    assert table["run_id"].tolist() == [run.info.run_id for run in trials]
    assert best["params"]["lr"] == table["params.lr"][study["best_trial"]]
    assert len(best["seeds"]) == 3
    assert not set(best["seeds"]) & set(table["seed"])
    assert client.get_run(parent).data.metrics["nmi"] == best["metrics"]["nmi"]
    assert client.artifact(parent, "loss.png").stat().st_size > 0
    assert pd.read_csv(client.artifact(parent, "assignments.csv")).equals(pd.read_csv("out.csv"))
    stored_winner = graphclust.load_result(study["name"])
    assert (stored_winner.params, stored_winner.metrics) == (best["params"], best["metrics"])
    assert stored_winner.weights()
    for source in (study["name"], "model"):
        assert (graphclust.load_model(source).labels == pd.read_csv("out.csv")["cluster"]).all()

    # The default has the same seeds, and it and the consensus are logged apart from the winner.
    default = study["default"]
    assert (default["seeds"], default["params"]["lr"]) == (best["seeds"], defaults["lr"])
    assert best["metrics"]["score"] >= default["metrics"]["score"]
    logged = client.get_run(parent).data.metrics
    assert logged["default/nmi"] == default["metrics"]["nmi"]
    assert logged["consensus/nmi"] == study["consensus"]["metrics"]["nmi"]
    assert logged["gain"] == study["comparison"]["gain"]
    consensus = pd.read_csv("all.csv")
    assert consensus.equals(pd.read_csv(client.artifact(parent, "consensus.csv")))
    assert consensus["confidence"].between(0, 1).all()
    nmi = label_scores(graphclust.load("demo").labels, consensus["cluster"])["nmi"]
    assert nmi == study["consensus"]["metrics"]["nmi"]

    # An epoch that the user has fixed is not chosen, and Optuna opens the study.
    assert best["params"]["epochs"] == 20
    stored = optuna.load_study(**study["optuna"])
    assert [trial.params["lr"] for trial in stored.trials] == table["params.lr"].tolist()
    assert [trial.value for trial in stored.trials] == pytest.approx(table["score"].tolist())

    # Both the printed command and the saved config repeat the refit.
    by_command = cli_json(*shlex.split(study["command"])[1:], "--no-track")
    by_config = cli_json("run", "--config", client.artifact(parent, "config.yaml"), "--no-track")
    assert by_command["metrics"] == by_config["metrics"] == best["metrics"]


def test_a_default_outside_its_search_range_still_goes_first(toy):
    result = graphclust.tune(toy("Smooth"), "demo", trials=6, track=False)
    table = result.to_frame()
    assert table["params.hops"][0] == 0
    assert table["params.hops"][1:].between(1, 3).all()
    assert not table.duplicated(["params.hops", "seed"]).any()
    assert result.best.params["hops"] == table["params.hops"][result.best_trial]


def test_a_winner_that_fails_on_fresh_seeds_gives_way_to_the_default(toy, easy, store):
    study = graphclust.tune(
        toy("Lucky"), easy, name="s", out="out.csv", space={"bold": [True]}, trials=2
    )
    table = study.to_frame()
    assert table["score"][1] > table["score"][0] == pytest.approx(study.best.metrics["score"])
    assert (study.best_trial, study.best.params["bold"]) == (0, False)
    assert pd.read_csv("out.csv")["cluster"].tolist() == study.best.labels.tolist()
    client = store()
    (rejected,) = client.runs("rejected")
    (refit,) = client.runs("refit")
    assert (rejected.info.run_name, refit.info.run_name) == ("s-rejected", "s-best")
    assert study.default is study.best
    assert study.account()["study"]["search_winner"] == 1
    assert study.comparison.gain < 0
    assert rejected.data.metrics["score"] < refit.data.metrics["score"]
    assert client.get_run(study.run_id).data.tags["best_trial"] == "0"


def test_labels_steer_a_search_only_when_asked(toy, easy, store):
    shuffled = graphclust.Dataset(easy.graph, np.random.default_rng(0).permutation(easy.labels))
    with_true_labels = graphclust.tune(toy("Climb"), easy, trials=4)
    with_shuffled_labels = graphclust.tune(toy("Climb"), shuffled, trials=4)
    assert with_true_labels.best.params == with_shuffled_labels.best.params
    assert np.array_equal(with_true_labels.best.labels, with_shuffled_labels.best.labels)

    guided = graphclust.tune(toy("Climb"), shuffled, trials=4, objective="nmi")
    assert guided.best_trial == guided.to_frame()["nmi"].idxmax()
    assert guided.used_labels is True
    tags = [run.data.tags["used_labels"] for run in store().runs("study")]
    assert tags == ["False", "False", "True"]


def test_a_setting_that_labels_chose_stays_marked_wherever_it_goes(toy, cli_json, store):
    options = ["--trials", 2, "--seeds", 1]
    study = cli_json("tune", toy("Smooth"), "--objective", "nmi", "--name", "guided", *options)
    config = store().artifact(study["run_id"], "config.yaml")
    assert cli_json(*shlex.split(study["command"])[1:])["used_labels"] is True
    assert cli_json("run", "--config", config)["used_labels"] is True
    assert cli_json("run", toy("Smooth"))["used_labels"] is False
    tags = [run.data.tags["used_labels"] for run in store().runs("run")]
    assert tags == ["True", "True", "False"]
    assert (
        cli_json("tune", toy("Smooth"), "--warm-start", "guided", *options)["used_labels"] is True
    )


def test_the_best_epoch_counts_and_the_command_stops_there(toy, cli, cli_json):
    study = cli_json("tune", toy("Overfit"), "--trials", 1, "--name", "s")
    best, default = study["best"], study["default"]
    assert (best["params"]["epochs"], default["params"]["epochs"]) == (12, 40)
    gain = best["metrics"]["score"] - default["metrics"]["score"]
    assert study["comparison"]["gain"] == pytest.approx(gain)
    assert study["comparison"]["exceeds_noise"] is True
    assert cli_json(*shlex.split(study["command"])[1:])["metrics"] == best["metrics"]

    printed = cli("resume", "s").stdout
    assert cli("report", "s").exit_code == 0
    for text in (printed, Path("report.html").read_text(encoding="utf-8")):
        for part in (f"a gain of {gain:.4f}. That exceeds the noise", "consensus", "epochs=12"):
            assert part in text


@pytest.mark.parametrize("objective", ["score", "nmi"])
def test_a_gain_in_score_alone_needs_the_support_of_the_consensus(toy, monkeypatch, objective):
    def side_with_the_default(graph, partitions, k):
        _, default, *_ = partitions
        return np.eye(k)[default]

    monkeypatch.setattr("graphclust.experiments.search.voting.refined_vote", side_with_the_default)
    study = graphclust.tune(toy("Overfit"), trials=1, seeds=1, objective=objective, track=False)
    assert study.comparison.gain > 0
    is_overruled = objective == "score"
    assert (study.best is study.default) == is_overruled
    assert ("not clearly nearer the consensus" in study.comparison.describe()) == is_overruled


def test_a_function_is_an_objective_and_fails_only_the_trials_that_it_cannot_judge(toy, easy):
    @graphclust.objective(direction="minimize")
    def parts(graph, labels):
        if labels.max() == 2:
            raise KeyError("three")
        return float("nan") if labels.max() == 3 else labels.max() + 1

    options = {"objective": parts, "sampler": optuna.samplers.RandomSampler(0), "name": "s"}
    graphclust.tune(toy("Deal"), easy, trials=1, seeds=1, track=False, **options)
    with pytest.raises(graphclust.InputError, match="objective="):
        graphclust.resume("s", data=easy)
    with pytest.raises(graphclust.InputError, match="sampler="):
        graphclust.resume("s", data=easy, objective=parts)
    study = graphclust.resume(data=easy, trials=16, **options)

    errors = study.table.groupby("params.hands")["error"].first()
    assert errors.to_dict() == {
        2: "",
        3: "KeyError: 'three'",
        4: "graphclust.errors.TrialError: The objective parts gave NaN.",
        5: "",
    }
    assert (study.objective, study.best.metrics["parts"]) == ("parts", 2)
    assert study.comparison.gain == 3


def test_two_objectives_give_a_pareto_front(toy, cli, cli_json):
    Path("aims.py").write_text(
        "def many(graph, labels): return labels.max()\n"
        "def near_three(graph, labels): return -abs(labels.max() + 1 - 3)\n"
    )
    assert as_list("aims.py:many,time") == ["aims.py:many", "time"]
    objectives = "aims.py:near_three,aims.py:many"
    study = cli_json("tune", toy("Deal"), "--objective", objectives, "--name", "s", "--seeds", 1)
    assert [point["params"]["hands"] for point in study["pareto"]] == [3, 4, 5]
    assert study["best"]["params"]["hands"] == 3
    stored = optuna.load_study(**study["optuna"])
    assert {trial.params["hands"] for trial in stored.best_trials} == {3, 4, 5}
    assert cli("report", "s").exit_code == 0
    assert "Pareto front" in Path("report.html").read_text(encoding="utf-8")


def test_one_setting_is_tuned_for_several_datasets(toy, cli, cli_json):
    command = ["tune", toy("Overfit"), "demo,demo:150", "--objective", "score,time", "--trials", 1]
    assert "this study has several" in cli(*command, "--out", "out.csv").stderr
    study = cli_json(*command, "--name", "s", "--seeds", 1)
    scores = []
    for outcome in study["datasets"]:
        assert outcome["best"]["params"]["epochs"] == 12
        scores.append(outcome["best"]["metrics"]["score"])
        assert cli_json(*shlex.split(outcome["command"])[1:])["metrics"]["score"] == scores[-1]
    assert scores[0] != scores[1]
    assert study["comparison"]["tuned"] == pytest.approx(np.mean(scores))
    (point,) = study["pareto"]
    assert point["values"]["score"] == pytest.approx(np.mean(scores))
    assert point["values"]["time"] > 0
    resumed = cli_json("resume", "s")["datasets"]
    assert [one["consensus"] for one in resumed] == [one["consensus"] for one in study["datasets"]]


def test_losers_are_pruned_and_conductance_is_minimised(toy, easy, store):
    result = graphclust.tune(
        toy("Climb"),
        easy,
        params={"pause": 0.02},
        trials=12,
        objective="conductance",
        seeds=1,
    )
    table = result.to_frame()
    pruned = table[table["state"] == "pruned"]
    assert result.best.params["ceiling"] == table["params.ceiling"].max()
    assert len(pruned) > 0
    assert pruned["fraction"].between(0.2, 0.99).all()
    assert [run.data.tags["state"] for run in store().runs("trial")] == table["state"].tolist()


@pytest.mark.two_cores
def test_failures_are_recorded_and_the_study_goes_on(toy, easy, store):
    causes = {"raise": "the toy broke", "nan": "NaN at step 7", "memory": "MemoryError"}
    faults = {"fault": ["none", *causes]}
    result = graphclust.tune(toy("Climb"), easy, space=faults, trials=8, seed=0)
    client = store()
    table = result.to_frame()
    assert set(table["params.fault"]) == set(faults["fault"])
    assert result.trials + result.failed == 8
    for _, row in table.iterrows():
        cause = causes.get(row["params.fault"])
        assert client.get_run(row["run_id"]).info.status == ("FAILED" if cause else "FINISHED")
        if cause:
            assert cause in row["error"]
            assert cause in client.artifact(row["run_id"], "traceback.txt").read_text()


@pytest.mark.parametrize(
    ("fault", "cause", "retries"), [("die", "process died", "2"), ("hang", "limit of 2 s", "0")]
)
def test_a_trial_that_crashes_or_hangs_fails_alone(toy, easy, store, fault, cause, retries):
    space = {"fault": [fault]}
    result = graphclust.tune(toy("Climb"), easy, space=space, trials=2, trial_timeout=2)
    assert result.table["state"].tolist() == ["finished", "failed"]
    assert cause in result.table["error"][1]
    assert store().runs("trial")[1].data.tags["retries"] == retries


@pytest.mark.parametrize("budget", [("--trials", 3), ("--time-budget", "1h")])
def test_if_all_fail_the_command_fails_with_the_first_cause(cli, toy, store, budget):
    result = cli("tune", toy("Climb"), "-p", "fault=raise", *budget)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "trial 0: ZeroDivisionError: the toy broke" in result.stderr.splitlines()[-1]
    assert store().runs("study")[0].info.status == "FAILED"


@pytest.mark.two_cores
def test_a_time_budget_stops_a_long_trial_but_lets_one_finish(toy, easy, store):
    space = {"pause": [600.0]}
    result = graphclust.tune(toy("Climb"), easy, space=space, time_budget=0.001)
    assert result.to_frame()["state"].tolist() == ["finished", "stopped"]
    assert [run.info.status for run in store().runs("trial")] == ["FINISHED", "KILLED"]


@pytest.mark.parametrize(("gpus", "devices"), [(None, 4), (2, 2)])
def test_trials_spread_over_the_gpus(toy, easy, tmp_path, gpus, devices):
    params = {"folder": str(tmp_path), "together": devices}
    graphclust.tune(toy("ResourceProbe"), easy, params=params, gpus=gpus, trials=8, track=False)
    processes = [json.loads(file.read_text()) for file in tmp_path.glob("*.json")]
    # The refit runs in this process, which has no GPU.
    workers = [process for process in processes if process["gpus"]]
    assert len({worker["gpus"] for worker in workers}) == devices
    assert {worker["threads"] for worker in workers} == {1}


def test_only_a_method_that_can_use_a_gpu_holds_one(toy, easy, tmp_path, store):
    methods = [toy("ResourceProbe"), toy("Smooth")]
    params = {"folder": str(tmp_path)}
    graphclust.tune(methods, easy, params=params, gpus=1, trials=2, seeds=1)
    held = {run.data.tags["method"]: run.data.tags["gpus"] for run in store().runs("trial")}
    assert held["Smooth"] == "none"
    assert held["ResourceProbe"] in ("0", "1", "2", "3")


def test_a_class_from_a_notebook_is_tuned_and_resumed(toy, easy):
    notebook = {"__name__": "__main__"}
    exec(Path(toy("Smooth").rpartition(":")[0]).read_text(), notebook)
    graphclust.tune(notebook["Smooth"], easy, trials=1, name="cell", track=False)
    with pytest.raises(graphclust.InputError, match="data="):
        graphclust.resume("cell")
    with pytest.raises(graphclust.InputError, match="method="):
        graphclust.resume("cell", data=easy)
    assert graphclust.resume("cell", trials=2, data=easy, method=notebook["Smooth"]).trials == 2


@pytest.mark.parametrize("features", ["words", None])
def test_graphtrees_searches_what_matters_on_the_graph(features):
    data = graphclust.generate(150, 3, degree=10, homophily=0.9, features=features, signal=0.5)
    study = graphclust.tune("graphtrees", data, trials=5, track=False, quiet=True)
    searched = {name.removeprefix("params.") for name in study.table if name.startswith("params.")}
    about_attributes = {"attribute_trees", "leaf_share", "attribute_weight"} if features else set()
    assert searched == {"structure_trees", "min_leaf", "perplexity", "final"} | about_attributes
    assert (study.trials, study.failed) == (5, 0)
    assert study.best.metrics["nmi"] > 0.85


def test_a_method_that_finds_its_own_k_is_tuned_by_score(cli_json, save_npz):
    # Modularity is highest where neighbouring cliques of this ring are joined.
    n_cliques = 200
    ring = nx.to_scipy_sparse_array(nx.ring_of_cliques(n_cliques, 5))
    study = cli_json("tune", "leiden", save_npz("ring.npz", ring), "--trials", 8, "--no-track")
    assert (study["objective"], study["used_labels"], study["trials"]) == ("score", False, 8)
    assert study["best"]["clusters"] == n_cliques


def test_several_methods_are_searched_together(cli_json, toy, store):
    methods = f"{toy('Climb')},ssgc,{toy('Smooth')}"
    fixed = ["-p", "epochs=5", "-p", "ssgc.hops=3"]
    study = cli_json("tune", methods, "--trials", 8, "--seeds", 1, *fixed)
    table = pd.read_csv(store().artifact(study["run_id"], "trials.csv"))
    assert ",".join(table["method"][:3]) == methods
    assert table["params.ceiling"].notna().equals(table["method"] == toy("Climb"))
    assert table["params.hops"].notna().equals(table["method"] == toy("Smooth"))
    best = study["best"]
    assert best["method"] == table["method"][table["score"].idxmax()] == "ssgc"
    assert best["params"]["hops"] == 3
    assert cli_json(*shlex.split(study["command"])[1:], "--no-track")["metrics"] == best["metrics"]


def test_all_methods_are_searched_resumed_and_vote_around_auto(cli, cli_json, store):
    study = cli_json("tune", "all", "--trials", 3, "--seeds", 1, "--name", "s")
    assert [run.data.tags["method"] for run in store().runs("trial")] == [
        "auto",
        "kmeans",
        "leiden",
    ]
    resumed = cli_json("tune", "all", "--name", "s", "--resume", "--trials", 5)
    assert (resumed["trials"], resumed["consensus"]["clusters"]) == (5, 4)
    assert resumed["consensus"]["metrics"]["nmi"] > study["default"]["metrics"]["nmi"] - 0.02
    assert store().get_run(study["run_id"]).data.tags["method"] == "all"
    assert "`graphclust bench` and `tune` take several" in cli("run", "all").stderr


def test_trials_reuse_their_pretraining(easy, store):
    small = {"width": 8, "pretrain_epochs": 2, "epochs": 2}
    graphclust.tune("idec", easy, params=small, trials=6, seeds=1, gpus=0)
    reused = [run.data.tags["reused_stages"] for run in store().runs("trial")]
    assert reused.count("pretraining") >= 4


def test_a_study_has_a_report(toy, easy, cli):
    study = graphclust.tune(toy("Climb"), easy, trials=8, name="o'clock <1>", quiet=True)
    assert next(iter(study.importance)) == "ceiling"
    assert cli("report", "o'clock <1>", "--out", "study.html").exit_code == 0
    page = Path("study.html").read_text(encoding="utf-8")
    for part in ("&lt;1&gt;", "Progress", "<th>ceiling", f"Trial {study.best_trial} won", "sizes"):
        assert part in page


def test_workers_share_a_large_graph_unless_a_method_refuses_read_only_arrays(toy):
    def clusters(graph, labels):
        return labels.max() + 1

    wide = graphclust.generate(2200, 2, features="gaussian", n_features=1000)
    options = {"objective": clusters, "seeds": 1, "track": False, "quiet": True}
    table = graphclust.tune(toy("OnSharedGraph"), wide, **options).table
    assert table["params.refuses"].tolist() == [False, True]
    assert table["own_clusters"].tolist() == [1, 2]
