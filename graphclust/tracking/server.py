"""Serving the MLflow UI on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from graphclust.errors import GraphclustError, InputError
from graphclust.tracking.settings import find_settings

HOST = "127.0.0.1"
# The UI's own default shows no parameter or metric. The address that is printed opens this view.
VIEW = "graphclust"
COLUMNS = ["attributes.`Dataset`", "params.`method`", "params.`k`", "tags.`kind`"]
COLUMNS += [f"metrics.`{name}`" for name in ("score", "modularity", "nmi", "fit_seconds")]
QUIET = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}


def ui(port: int = 5000, *, tracking_uri: str | None = None) -> None:
    """Serve the MLflow UI for the store that `run` and `tune` write to, until interrupted."""
    settings = find_settings(tracking_uri)
    if settings.uri.startswith(("http://", "https://")):
        print(f"Runs go to an MLflow server, which has its own UI: {settings.shown}")
        return
    if not 0 < port < 2**16:
        raise InputError(f"The port must be from 1 to 65535, got {port}.")
    if _answers(port):
        raise InputError(f"Port {port} is in use. Choose another with --port.")

    from graphclust.tracking.mlflow_runs import MlflowTracker

    with MlflowTracker(settings) as tracker:
        experiment_id, view = tracker.courier.experiment, json.dumps({"selectedColumns": COLUMNS})
        tracker.courier.client.set_experiment_tag(
            experiment_id, f"mlflow.sharedViewState.{VIEW}", view
        )
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    # The URI may hold a password, so it stays off the command line.
    environment = {**QUIET, **os.environ, "MLFLOW_BACKEND_STORE_URI": settings.uri}
    server = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.1)
        if server.poll() is None:
            address = f"http://{HOST}:{port}/#/experiments/{experiment_id}/runs"
            address += f"?workflowType=machine_learning&viewStateShareKey={VIEW}"
            print(f"MLflow UI for {settings.shown}: {address}", flush=True)
        if status := server.wait():
            raise GraphclustError(f"The MLflow server stopped with status {status}.")
    finally:
        _stop(server)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(server: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [*server.children(recursive=True), server]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(family, timeout=5)
