"""Whole processes that are killed, or run out of disk. ``GRAPHCLUST_KILLS`` sets how many kills."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import chdir, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import optuna
import pandas as pd
import psutil
import pytest

GRAPHCLUST = [sys.executable, "-m", "graphclust"]
KILLS = int(os.environ.get("GRAPHCLUST_KILLS", 3))
# Each command raises the study's budget by this much, so that it has work to be killed in.
TRIALS_PER_KILL = 6
# After kill -9, two of Ray's agents take about a minute to notice and leave.
ORPHAN_SECONDS = 70


@dataclass
class KilledStudy:
    """A study called "s" whose command has been killed several times."""

    folder: Path
    budget: int = 0
    # For each trial that had ended by some kill: its record then, and the steps it had taken.
    ended: dict[int, tuple[dict, int]] = field(default_factory=dict)
    # The processes that the killed commands had started, and when each must be gone.
    orphan_deadlines: dict[psutil.Process, float] = field(default_factory=dict)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def ended_trials():
    """Read the records of the trials that have finished or been pruned, by number."""
    trials = []
    for file in Path().glob(".graphclust/studies/*/optuna.db"):
        with closing(sqlite3.connect(file, timeout=60)) as database:
            rows = database.execute("SELECT value_json FROM trial_user_attributes").fetchall()
        trials += [json.loads(record) for (record,) in rows]
    return {trial["number"]: trial for trial in trials if trial["state"] in ("finished", "pruned")}


def steps_taken(trial):
    """Count the steps that the toy method has written in its log for this setting and seed."""
    lines = Path("step_log").read_text().splitlines()
    return sum(line.startswith(f"{trial['params']['ceiling']} {trial['seed']} ") for line in lines)


def wait_for_a_trial_to_end(process, n_ended_before):
    while len(ended_trials()) == n_ended_before and process.poll() is None:
        time.sleep(0.02)


@pytest.fixture(scope="module")
def killed_study(toy, tmp_path_factory, private_environment):
    study = KilledStudy(tmp_path_factory.mktemp("killed"))
    command = [*GRAPHCLUST, "tune", toy("Climb"), "--name", "s", "--resume", "--seeds", "1", "-q"]
    command += ["-p", "pause=0.01", "-p", f"step_log={study.folder / 'step_log'}", "--json"]
    rng = random.Random(0)
    with chdir(study.folder):
        for kill in range(KILLS):
            study.budget += TRIALS_PER_KILL
            n_ended_before = len(ended_trials())
            with psutil.Popen([*command, "--trials", str(study.budget)]) as process:
                # Two kills in three come among the trials, however slowly the machine starts them.
                # The third may come at any stage, from start-up to the refit.
                if kill % 3 < 2:
                    wait_for_a_trial_to_end(process, n_ended_before)
                    time.sleep(rng.uniform(0, 1.5))
                else:
                    time.sleep(rng.uniform(0, 12))
                with suppress(psutil.NoSuchProcess):
                    for child in process.children(recursive=True):
                        study.orphan_deadlines[child] = time.monotonic() + ORPHAN_SECONDS
                    process.kill()
            for number, trial in ended_trials().items():
                study.ended.setdefault(number, (trial, steps_taken(trial)))
    return study


def test_kills_at_random_moments_lose_and_repeat_nothing(killed_study, store, monkeypatch):
    monkeypatch.chdir(killed_study.folder)
    budget = killed_study.budget
    resume = [*GRAPHCLUST, "resume", "s", "--trials", str(budget), "--json"]
    study = json.loads(subprocess.check_output(resume))
    assert (study["trials"], study["failed"]) == (budget, 0)

    # A trial that had ended is unchanged, and its setting and seed ran again only in a refit.
    client = store()
    final_trials = ended_trials()
    refit_runs = [run for kind in ("refit", "default", "rejected") for run in client.runs(kind)]
    refits = {(run.data.params["ceiling"], run.data.params["seed"]) for run in refit_runs}
    assert killed_study.ended
    for number, (trial, steps) in killed_study.ended.items():
        assert final_trials[number] == trial
        refitted = (str(trial["params"]["ceiling"]), str(trial["seed"])) in refits
        assert steps_taken(trial) == steps or refitted

    # Optuna has each trial once, and none is left running.
    stored = optuna.load_study(**study["optuna"]).trials
    assert [trial.params for trial in stored] == [final_trials[n]["params"] for n in range(budget)]
    assert all(trial.state.is_finished() for trial in stored)

    # MLflow has one run for the study and one for each trial, and each step is logged once.
    runs = {int(run.data.tags["trial"]): run for run in client.runs("trial")}
    assert len(client.runs("trial")) == len(runs) == budget
    assert [run.info.run_id for run in client.runs("study")] == [study["run_id"]]
    assert not client.search_runs([runs[0].info.experiment_id], "attributes.status = 'RUNNING'")
    table = pd.read_csv(client.artifact(study["run_id"], "trials.csv"))
    for number, run in runs.items():
        assert (run.info.status, run.info.run_id) == ("FINISHED", table["run_id"][number])
        assert run.data.metrics["score"] == final_trials[number]["scores"]["score"]
        losses = client.get_metric_history(run.info.run_id, "loss/fit")
        logged_steps = Counter(loss.step for loss in losses)
        assert logged_steps == Counter(range(1, final_trials[number]["step"] + 1))


def test_the_next_command_closes_the_run_of_a_killed_one(toy, store, cli):
    command = [*GRAPHCLUST, "run", toy("Climb"), "-p", "pause=1", "-p", "step_log=step_log"]
    with subprocess.Popen(command) as process:
        while not Path("step_log").exists() and process.poll() is None:
            time.sleep(0.05)
        assert cli("sync").exit_code == 0
        assert store().runs("run")[0].info.status == "RUNNING"
        process.kill()
    assert cli("run", "kmeans").exit_code == 0
    assert [run.info.status for run in store().runs("run")] == ["KILLED", "FINISHED"]


# Starts a study, fills the disk once a trial has finished, and prints the study's standard error
# and exit status. It then frees the disk, and resumes the study.
FILL_THE_DISK = """
import os, subprocess, sys
from graphclust.cli import main
os.chdir(sys.argv[1])
tune = [sys.executable, "-m", "graphclust", "tune", sys.argv[2], "--name", "s", "--trials", "12"]
with subprocess.Popen([*tune, "-p", "pause=0.005"], stderr=subprocess.PIPE, text=True) as process:
    next(line for line in process.stderr if "finished" in line)
    subprocess.run("cat /dev/zero > filler", shell=True, stderr=subprocess.DEVNULL)
    print(repr(process.stderr.read()), process.wait(), sep="\\n")
os.remove("filler")
main(["resume", "s", "--json"])
"""


@pytest.mark.usefixtures("one_worker")
def test_a_full_disk_gives_a_clear_error_and_a_resumable_study(toy, mounted, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = [*mounted(disk, "20m"), sys.executable, "-c", FILL_THE_DISK, disk, toy("Climb")]
    errors, status, study = subprocess.check_output(command, text=True).splitlines()
    assert status == "1"
    assert "No space left on device" in errors
    assert "graphclust resume s" in errors
    assert "Traceback" not in errors
    assert json.loads(study)["trials"] == 12


def test_four_commands_started_at_once_in_an_empty_folder_succeed(toy, store):
    tune = [*GRAPHCLUST, "tune", toy("Smooth"), "--trials", "1", "-q"]
    run_kmeans = [*GRAPHCLUST, "run", "kmeans", "-q"]
    processes = [subprocess.Popen(command) for command in (tune, tune, run_kmeans, run_kmeans)]
    assert [process.wait() for process in processes] == [0] * 4
    runs = [run for kind in ("run", "study", "trial") for run in store().runs(kind)]
    assert [run.info.status for run in runs] == ["FINISHED"] * 6


def test_no_process_outlives_a_killed_command(killed_study):
    """It is placed last only to save time: the tests above run while Ray's agents are leaving."""
    assert killed_study.orphan_deadlines
    for process, deadline in killed_study.orphan_deadlines.items():
        while is_alive(process):
            assert time.monotonic() < deadline, process.cmdline()
            time.sleep(0.5)
