"""Resuming and extending studies, on a Ray that is started once."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphclust
from graphclust.experiments.search.store import StudyFolder

pytestmark = pytest.mark.usefixtures("shared_ray", "one_worker")


def test_a_finished_study_is_extended_wherever_its_folder_goes(
    cli, cli_json, toy, store, easy, save_npz, monkeypatch, tmp_path
):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    shutil.copy(toy("Climb").rpartition(":")[0], "mine.py")
    save_npz("g.npz", easy.graph.adjacency, easy.graph.features)
    command = ["tune", "mine.py:Climb", "g.npz", "-k", 3, "--name", "a b", "--out", "out.csv"]
    first = cli_json(*command, "--trials", 3)
    first_runs = [(run.info.run_id, run.info.end_time) for run in store().runs("trial")]

    # What would spoil the study is refused.
    assert "`graphclust resume 'a b'`" in cli(*command).stderr
    assert "give 5 for 2 more" in cli("resume", "a b", "--trials", 2).stderr
    assert "Did you mean 'a b'" in cli("resume", "a c").stderr
    resume_it = ["-k", 3, "--name", "a b", "--resume"]
    assert "cannot change methods" in cli("tune", "kmeans", "g.npz", *resume_it).stderr
    assert "has changed" in cli("tune", "mine.py:Climb", "demo", *resume_it).stderr
    with StudyFolder.open("a b"):
        assert "still running" in cli("resume", "a b").stderr

    # With no budget left, resuming gives the same result in the same MLflow runs.
    again = cli_json(*command, "--resume")
    assert (again["run_id"], again["trials"]) == (first["run_id"], 3)
    assert again["best"]["run_id"] == first["best"]["run_id"]
    assert again["best"]["metrics"] == first["best"]["metrics"]

    # The study moves with its folder, and a larger budget adds trials to it.
    Path("out.csv").unlink()
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    longer = cli_json("resume", "a b", "--trials", 7)
    assert (longer["run_id"], longer["trials"] + longer["failed"]) == (first["run_id"], 7)
    runs = store().runs("trial")
    assert [(run.info.run_id, run.info.end_time) for run in runs[:3]] == first_runs
    assert len({run.data.params["ceiling"] for run in runs}) == len(runs) == 7
    assert len(pd.read_csv("out.csv")) == easy.graph.n_nodes

    # Changed data is refused. MLflow keeps the name in use even if the saved study is deleted.
    save_npz("g.npz", easy.graph.adjacency, easy.graph.features * 2)
    assert "has changed since the study began" in cli("resume", "a b").stderr
    shutil.rmtree(".graphclust")
    assert "MLflow has a study called 'a b'" in cli(*command).stderr


def test_a_long_trial_restarts_from_its_checkpoint(toy, store, monkeypatch, tmp_path):
    save_trial = StudyFolder.save_trial

    def interrupt_at_a_checkpoint(self, trial, snapshot, checkpoint=None):
        save_trial(self, trial, snapshot, checkpoint)
        if checkpoint:
            raise KeyboardInterrupt

    step_log = tmp_path / "step_log"
    params = {"pause": 0.08, "step_log": str(step_log)}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StudyFolder, "save_trial", interrupt_at_a_checkpoint)
        graphclust.tune(toy("Climb"), params=params, trials=1, seeds=1, name="long")
    assert store().runs("trial")[0].info.status == "KILLED"
    result = graphclust.resume("long")

    # The trial has seed 0, and the refit another. Each of its 40 steps ran and was logged once.
    steps = [step for _, seed, step in np.loadtxt(step_log) if seed == 0]
    assert steps == list(range(1, 41))
    (run,) = store().runs("trial")
    history = store().get_metric_history(run.info.run_id, "loss/fit")
    assert (run.info.status, sorted(point.step for point in history)) == ("FINISHED", steps)
    assert result.table["fit_seconds"][0] > 40 * 0.08
    assert not list(Path().rglob("*.checkpoint"))


def test_only_a_study_under_the_current_score_chooses_k_again(toy, cli, cli_json):
    first = cli_json(
        "tune", toy("Smooth"), "-k", "auto", "--trials", 1, "--name", "s", "--no-track"
    )
    again = cli("resume", "s", "--json")
    assert "version" not in again.stderr
    assert first["best"]["k_evidence"] is not None
    assert json.loads(again.stdout)["best"]["k_evidence"] == first["best"]["k_evidence"]

    (path,) = Path().rglob("study.json")
    description = json.loads(path.read_text()) | {"score_version": 2}
    description["jobs"][0]["k"] = 11
    path.write_text(json.dumps(description))
    best = cli_json("resume", "s")["best"]
    assert (best["k"], best["k_source"], best["k_evidence"]) == (11, "auto", None)


@pytest.mark.parametrize("key", ["version", "score_version"])
def test_a_study_of_another_version_is_refused(key, toy):
    graphclust.tune(toy("Smooth"), trials=1, seeds=1, name="s", track=False)
    (path,) = Path().rglob("study.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: 99}))
    with pytest.raises(graphclust.InputError, match=r"version 99|later graphclust"):
        graphclust.resume("s")


def test_changed_code_is_refused_unless_it_is_allowed(cli, cli_json, toy):
    source = Path(toy("Smooth").rpartition(":")[0]).read_text()
    Path("mine.py").write_text(source)
    objective = "def clusters(graph, labels):\n    return labels.max()\n"
    Path("aim.py").write_text(objective)
    options = ["--trials", 1, "--seeds", 1, "--name", "s", "--no-track"]
    cli_json("tune", "mine.py:Smooth", "--objective", "aim.py:clusters", *options)

    Path("aim.py").write_text(objective.replace("max()", "max() + 1"))
    assert "The code of own_clusters has changed" in cli("resume", "s").stderr
    Path("aim.py").write_text(objective)
    Path("mine.py").write_text(source.replace("x + graph.adjacency", "x - graph.adjacency"))
    refused = cli("resume", "s")
    assert refused.exit_code == 1
    assert "The code of Smooth has changed" in refused.stderr
    assert "`graphclust resume s --allow-changed-code`" in refused.stderr

    assert cli_json("resume", "s", "--allow-changed-code")["trials"] == 1
    assert cli_json("resume", "s")["trials"] == 1
