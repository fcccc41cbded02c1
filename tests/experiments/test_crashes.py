"""Whole processes that are killed, or run out of disk. ``GRAPHCLUST_KILLS`` sets how many kills."""

import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

GRAPHCLUST = [sys.executable, "-m", "graphclust"]
KILLS = int(os.environ.get("GRAPHCLUST_KILLS", 3))


@pytest.fixture(scope="module")
def orphans():
    """The processes of killed commands, each with the time by which it must be gone."""
    return {}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def ended_trials():
    trials = [json.loads(file.read_text()) for file in Path().glob(".graphclust/*/*/[0-9]*.json")]
    return {t["number"]: t for t in trials if t["state"] in ("finished", "pruned")}


def steps_taken(trial):
    lines = Path("diary").read_text().splitlines()
    return sum(line.startswith(f"{trial['params']['ceiling']} {trial['seed']} ") for line in lines)


def test_kills_at_random_moments_lose_and_repeat_nothing(toy, store, tmp_path, orphans):
    command = [*GRAPHCLUST, "tune", toy("Climb"), "--name", "s", "--resume", "--seeds", "1", "-q"]
    command += ["-p", "pause=0.01", "-p", f"diary={tmp_path / 'diary'}", "--json"]
    moments, kept, trials = random.Random(0), {}, 0
    for kill in range(KILLS):
        trials, known = trials + 6, len(ended_trials())
        with psutil.Popen([*command, "--trials", str(trials)]) as process:
            # Two kills in three come among the trials, however slow the machine is to start them.
            while kill % 3 < 2 and len(ended_trials()) == known and process.poll() is None:
                time.sleep(0.02)
            time.sleep(moments.uniform(0, 1.5 if kill % 3 < 2 else 12))
            with suppress(psutil.NoSuchProcess):
                orphans |= dict.fromkeys(process.children(recursive=True), time.monotonic() + 70)
                process.kill()
        kept = {n: (trial, steps_taken(trial)) for n, trial in ended_trials().items()} | kept
    resume = [*GRAPHCLUST, "resume", "s", "--trials", str(trials), "--json"]
    study = json.loads(subprocess.check_output(resume))

    assert (study["trials"], study["failed"]) == (trials, 0)
    assert kept
    client, now = store(), ended_trials()
    refits = {(run.data.params["ceiling"], run.data.params["seed"]) for run in client.runs("refit")}
    for number, (trial, steps) in kept.items():
        assert now[number] == trial
        refitted = (str(trial["params"]["ceiling"]), str(trial["seed"])) in refits
        assert steps_taken(trial) == steps or refitted
    runs = {int(run.data.tags["trial"]): run for run in client.runs("trial")}
    assert len(client.runs("trial")) == len(runs) == trials
    assert [run.info.run_id for run in client.runs("study")] == [study["run_id"]]
    assert not client.search_runs([runs[0].info.experiment_id], "attributes.status = 'RUNNING'")
    table = pd.read_csv(client.artifact(study["run_id"], "trials.csv"))
    for number, run in runs.items():
        assert (run.info.status, run.info.run_id) == ("FINISHED", table["run_id"][number])
        assert run.data.metrics["score"] == now[number]["scores"]["score"]
        logged = Counter(m.step for m in client.get_metric_history(run.info.run_id, "loss/fit"))
        assert logged == Counter(range(1, now[number]["step"] + 1))
    assert orphans


def test_the_next_command_closes_the_run_of_a_killed_one(toy, store, cli):
    command = [*GRAPHCLUST, "run", toy("Climb"), "-p", "pause=1", "-p", "diary=diary"]
    with subprocess.Popen(command) as process:
        while not Path("diary").exists() and process.poll() is None:
            time.sleep(0.05)
        assert cli("sync").exit_code == 0
        assert store().runs("run")[0].info.status == "RUNNING"
        process.kill()
    assert cli("run", "kmeans").exit_code == 0
    assert [run.info.status for run in store().runs("run")] == ["KILLED", "FINISHED"]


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
    (disk := tmp_path / "disk").mkdir()
    command = [*mounted(disk, "20m"), sys.executable, "-c", FILL_THE_DISK, disk, toy("Climb")]
    errors, status, study = subprocess.check_output(command, text=True).splitlines()
    assert status == "1"
    assert "No space left on device" in errors
    assert "graphclust resume s" in errors
    assert "Traceback" not in errors
    assert json.loads(study)["trials"] == 12


def test_four_commands_started_at_once_in_an_empty_folder_succeed(toy, store):
    tune = [*GRAPHCLUST, "tune", toy("Smooth"), "--trials", "1", "-q"]
    commands = [tune, tune, *[[*GRAPHCLUST, "run", "kmeans", "-q"]] * 2]
    processes = [subprocess.Popen(command) for command in commands]
    assert [process.wait() for process in processes] == [0] * 4
    runs = [run for kind in ("run", "study", "trial") for run in store().runs(kind)]
    assert [run.info.status for run in runs] == ["FINISHED"] * 6


def test_no_process_outlives_a_killed_command(orphans):
    """It comes last, so that the other tests run while Ray's agents take their minute to leave."""
    if not orphans:
        pytest.skip("needs the test that kills")
    for process, deadline in orphans.items():
        while is_alive(process):
            assert time.monotonic() < deadline, process.cmdline()
            time.sleep(0.5)
