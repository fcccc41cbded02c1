"""A real MLflow server and a real PostgreSQL, each on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

import graphclust
from graphclust.tracking.mlflow_runs import MlflowRun

PASSWORD = "my-s3cr@t"
PASSWORD_IN_URI = "my-s3cr%40t"
# Both spellings begin with this, so searching for it finds either. The hyphen keeps it from
# turning up by chance in the base64 of a report's pictures.
PASSWORD_PREFIX = "my-s3cr"


class Server(NamedTuple):
    """A running server. Its URI leaves the port open, so that a relay's can be put in."""

    uri_template: str
    port: int


def password_leaks(client, *outputs):
    """Return the start of each output, file and stored run that holds the password."""
    files = [path.read_text(errors="ignore") for path in Path().rglob("*") if path.is_file()]
    runs = client.search_runs([client.get_experiment_by_name("graphclust").experiment_id])
    texts = [*outputs, *files, *map(repr, runs)]
    return [text[:200] for text in texts if PASSWORD_PREFIX in text]


@contextmanager
def relay(port, target_port):
    """Forward `port` to `target_port` until the block ends or the yielded process is killed."""
    command = [sys.executable, Path(__file__).with_name("relay.py"), str(port), str(target_port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "listening\n"
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module", autouse=True)
def running_ray(quick_ray):
    with quick_ray(cpus=2):
        yield


@pytest.fixture
def mlflow_server(free_port):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", "sqlite:///server.db"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, env=environment, start_new_session=True) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield Server(f"http://me:{PASSWORD_IN_URI}@127.0.0.1:{{port}}", port)
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture
def postgres(free_port):
    # Debian keeps the server's programs off the PATH.
    debian_folders = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian_folders]))
    if initdb is None:
        pytest.skip("needs PostgreSQL")
    pg_ctl = Path(initdb).with_name("pg_ctl")
    port = free_port()
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def call(*command):
            subprocess.run([*command, "-D", "data"], user=user, cwd=folder, check=True)

        shutil.chown(folder, user or os.geteuid())
        Path(folder, "password").write_text(PASSWORD)
        call(initdb, "-U", "me", "--pwfile=password", "-A", "scram-sha-256", "--no-sync")
        call(pg_ctl, "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield Server(f"postgresql://me:{PASSWORD_IN_URI}@127.0.0.1:{{port}}/postgres", port)
        finally:
            call(pg_ctl, "stop", "-m", "immediate")


@pytest.mark.parametrize("kind", ["mlflow_server", "postgres"])
def test_a_study_outlasts_its_server_and_never_shows_the_password(
    kind, request, free_port, cli, toy, store, monkeypatch, caplog
):
    server = request.getfixturevalue(kind)
    port = free_port()
    uri = server.uri_template.format(port=port)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)

    # The server becomes unreachable once the first trial has ended.
    with relay(port, server.port) as relay_process, monkeypatch.context() as patch:
        end_run = MlflowRun.end

        def end_run_and_disconnect(run, *arguments, **keywords):
            end_run(run, *arguments, **keywords)
            relay_process.kill()

        patch.setattr(MlflowRun, "end", end_run_and_disconnect)
        # Without pruning, every trial owes the server all of its steps.
        options = ["--trials", 4, "--seeds", 2, "--pruner", "none", "--name", "s"]
        tuned = cli("tune", toy("Climb"), *options)
    assert tuned.exit_code == 0, tuned.output
    assert "`graphclust sync`" in caplog.text
    failed_sync = cli("sync")
    assert "Cannot open the MLflow store" in failed_sync.stderr

    # The server is reachable again.
    with relay(port, server.port):
        client = store(uri.replace("postgresql:", "postgresql+psycopg2:"))
        assert not password_leaks(client, tuned.output, failed_sync.output, caplog.text)
        assert cli("sync").exit_code == 0
        (study,) = client.runs("study")
        trials = client.runs("trial")
        runs = [
            study,
            *trials,
            *client.runs("refit"),
            *client.runs("default"),
            *client.runs("seed"),
        ]
        assert [run.info.status for run in runs] == ["FINISHED"] * 11
        for run in trials:
            assert run.data.tags["mlflow.parentRunId"] == study.info.run_id
            assert len(client.get_metric_history(run.info.run_id, "loss/fit")) == 40
        assert not list(Path().glob(".graphclust/outbox/*/*/"))

        resumed = cli("resume", "s")
        assert study.info.run_id == graphclust.resume("s").run_id
        assert cli("report", "s").exit_code == 0
        assert not password_leaks(client, resumed.output, caplog.text)
        if kind == "postgres":
            wrong_uri = uri.replace(PASSWORD_IN_URI, f"{PASSWORD_PREFIX}wrong")
            refused = cli("run", "kmeans", "--tracking-uri", wrong_uri)
            assert "password authentication failed" in refused.stderr
            assert PASSWORD_PREFIX not in refused.output
