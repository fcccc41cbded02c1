"""Serving the MLflow UI, to this machine only."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from graphclust.errors import GraphclustError, InputError
from graphclust.tracking import ui_app
from graphclust.tracking.environment import DEFAULT_VARIABLES
from graphclust.tracking.settings import Settings, find_settings

HOST = "127.0.0.1"
MAX_PORT = 65535
# Judgements: how often to check whether the server is up, and how long to wait for it to stop.
POLL_SECONDS = 0.1
STOP_TIMEOUT_SECONDS = 5

# The address that is printed opens a saved view of this name, whatever the browser remembers.
VIEW_NAME = "graphclust"
# Browsing runs needs neither of these services, which the server would otherwise start.
_UNUSED_SERVICES = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
}


def ui(port: int = 5000, *, tracking_uri: str | None = None) -> None:
    """Serve the MLflow UI for the store that `run` and `tune` write to, until interrupted.

    The address to open is printed once the server is up. If the store is itself an MLflow server,
    its address is printed and nothing is started.

    Parameters
    ----------
    port : int
        The port on 127.0.0.1.
    tracking_uri : str, optional
        The MLflow store. By default it is the one that `run` would write to.
    """
    settings = find_settings(tracking_uri)
    if settings.uri.startswith(("http://", "https://")):
        print(f"Runs go to an MLflow server, which has its own UI: {settings.shown}")
        return
    if not 1 <= port <= MAX_PORT:
        raise InputError(f"The port must be from 1 to {MAX_PORT}, got {port}.")
    if _is_listening(port):
        raise InputError(f"Port {port} is in use. Choose another with --port.")

    experiment_id = _save_view(settings)
    server = _start_server(settings, port, experiment_id)
    try:
        while server.poll() is None and not _is_listening(port):
            time.sleep(POLL_SECONDS)
        if server.poll() is None:
            address = (
                f"http://{HOST}:{port}/#/experiments/{experiment_id}/runs"
                f"?workflowType=machine_learning&viewStateShareKey={VIEW_NAME}"
            )
            print(f"MLflow UI for {settings.shown}: {address}", flush=True)
        status = server.wait()
        if status:
            raise GraphclustError(f"The MLflow server stopped with status {status}.")
    finally:
        _stop_with_children(server)


def _save_view(settings: Settings) -> str:
    """Store the view of the table of runs in the experiment, and return the experiment's id."""
    from graphclust.tracking.mlflow_runs import MlflowTracker

    view = json.dumps(ui_app.TABLE_VIEW)
    with MlflowTracker(settings) as tracker:
        tracker.client.tag_experiment(f"mlflow.sharedViewState.{VIEW_NAME}", view)
        return tracker.client.experiment_id


def _start_server(settings: Settings, port: int, experiment_id: str) -> psutil.Popen:
    command = [sys.executable, "-m", ui_app.__name__, HOST, str(port), experiment_id]
    environment = {**DEFAULT_VARIABLES, **_UNUSED_SERVICES, **os.environ}
    # The URI may hold a password, so it stays off the command line.
    environment[ui_app.URI_VARIABLE] = settings.uri
    return psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop_with_children(server: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        processes = [*server.children(recursive=True), server]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(processes, timeout=STOP_TIMEOUT_SECONDS)
