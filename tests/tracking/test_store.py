import json
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

import graphclust
from graphclust.tracking.settings import find_settings

GRAPHCLUST = [sys.executable, "-m", "graphclust"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_flag_then_environment_then_ini_then_default(monkeypatch):
    assert find_settings().database == Path("mlflow.db").resolve()
    ini = "[mlflow]\r\ntracking_uri = sqlite:///ini.db  # ours\r\nexperiment = 100% mine\r\n"
    Path("mlflow.ini").write_bytes(ini.encode("utf-8-sig"))
    assert (find_settings().database.name, find_settings().experiment) == ("ini.db", "100% mine")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///env.db")
    assert find_settings().database.name == "env.db"
    assert find_settings("sqlite:///flag.db").database.name == "flag.db"


def test_the_shipped_ini_holds_the_defaults():
    defaults = find_settings()
    Path("mlflow.ini").write_text((Path(__file__).parents[2] / "mlflow.ini").read_text())
    assert find_settings() == defaults


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tracking_uri = x", "no section headers"),
        ("[mlflow]\ntracking_url = x", "Did you mean 'tracking_uri'"),
        ("[mlflow]\ntracking_uri = ./mlruns", "give a database or a server"),
    ],
)
def test_a_broken_ini_is_refused(text, message):
    Path("mlflow.ini").write_text(text)
    with pytest.raises(graphclust.InputError, match=message):
        find_settings()


def test_a_store_keeps_its_artifacts_beside_it_in_any_folder():
    graphclust.run("kmeans", tracking_uri="sqlite:///new folder/é/runs.db")
    assert [path.name for path in Path().iterdir()] == ["new folder"]
    assert len(list(Path("new folder/é/mlartifacts").rglob("assignments.csv"))) == 1


def test_a_dead_server_is_named_without_its_password(cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    result = cli("run", "kmeans", "--tracking-uri", f"http://me:s3cret@127.0.0.1:{free_port()}")
    assert result.exit_code == 1
    assert "Cannot open the MLflow store http://127.0.0.1" in result.stderr
    assert "s3cret" not in result.output


def test_commands_started_together_share_one_new_store(store):
    processes = [subprocess.Popen([*GRAPHCLUST, "run", "kmeans", "-q"]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert [run.info.status for run in store().runs("run")] == ["FINISHED"] * 3


def test_the_ui_serves_this_folders_runs_on_loopback(cli):
    run_id, port = graphclust.run("kmeans").run_id, free_port()
    fetch = build_opener(ProxyHandler({})).open
    command = [*GRAPHCLUST, "ui", "--port", str(port)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            site = f"http://127.0.0.1:{port}"
            assert site in ui.stdout.readline()
            run = json.load(fetch(f"{site}/api/2.0/mlflow/runs/get?run_id={run_id}"))["run"]
            assert run["info"]["run_name"] == "kmeans-demo"
            artifact = fetch(f"{site}/get-artifact?path=assignments.csv&run_id={run_id}")
            assert artifact.read().startswith(b"node,cluster")
            family = ui.children(recursive=True)
            sockets = [each for process in family for each in process.net_connections()]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            assert f"Port {port} is in use" in cli("ui", "--port", port).stderr
        finally:
            ui.terminate()
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0
