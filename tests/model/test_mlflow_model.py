"""Models as MLflow opens, registers and serves them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import pandas as pd
import psutil
import pytest
import requests

import graphclust
from graphclust import InputError
from graphclust.tracking.models import ENVIRONMENT, LOADER


@pytest.fixture(scope="module")
def request_and_answer(firm, fitted):
    both_ways = pd.concat([firm.edges, firm.edges.set_axis(["target", "source"], axis=1)])
    neighbours = both_ways.groupby("source")["target"].agg(list)
    request = firm.new_nodes.assign(neighbours=firm.new_nodes["id"].map(neighbours))
    prediction = graphclust.predict(fitted.result, firm.edges, features=firm.nodes)
    return request, prediction.assignments()[240:].reset_index(drop=True)


def test_pyfunc_gives_the_same_answers(fitted, request_and_answer):
    request, expected = request_and_answer
    model = mlflow.pyfunc.load_model(str(fitted.folder))
    pd.testing.assert_frame_equal(model.predict(request), expected)
    assert (model.get_raw_model().labels == fitted.result.labels).all()


def test_the_description_is_what_mlflow_itself_would_write(fitted):
    ours = mlflow.models.Model.load(fitted.folder)
    theirs = mlflow.models.Model(
        metadata=ours.metadata, model_uuid=ours.model_uuid, utc_time_created=ours.utc_time_created
    )
    mlflow.pyfunc.add_to_model(theirs, loader_module=LOADER, python_env=ENVIRONMENT)
    theirs.add_flavor("graphclust", format_version=1)
    assert ours.to_dict() == theirs.to_dict()


def test_a_server_in_another_folder_gives_the_same_answers(fitted, request_and_answer, free_port):
    request, expected = request_and_answer
    shutil.copytree(fitted.folder, "moved")
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "moved"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    server = psutil.Popen(command, env=os.environ | {"PATH": path}, stdout=subprocess.DEVNULL)

    def post(frame):
        body = {"dataframe_records": json.loads(frame.to_json(orient="records"))}
        while server.poll() is None:
            try:
                return requests.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=120)
            except requests.ConnectionError:
                time.sleep(0.2)
        pytest.fail("The server stopped.")

    try:
        pd.testing.assert_frame_equal(pd.DataFrame(post(request).json()["predictions"]), expected)
        refusal = post(request.drop(columns="town"))
        assert refusal.status_code == 400
        assert "'town'" in refusal.json()["message"]
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


def test_a_run_s_model_is_found_by_name_id_and_registry(firm, store, monkeypatch):
    result = graphclust.run("louvain", firm.old_edges, name="may", quiet=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store().tracking_uri)
    mlflow.register_model(f"runs:/{result.run_id}/model", "teams")
    store().set_registered_model_alias("teams", "live", "1")
    expected = graphclust.predict(result, firm.edges).assignments()
    for source in ("may", result.run_id, "models:/teams/1", "models:/teams@live"):
        pd.testing.assert_frame_equal(
            graphclust.predict(source, firm.edges).assignments(), expected
        )
    assert mlflow.pyfunc.load_model("models:/teams/1").get_raw_model().method == "louvain"
    with pytest.raises(InputError, match="models:/teams/2"):
        graphclust.load_model("models:/teams/2")
    with pytest.raises(InputError, match=r"no folder mai.*Did you mean 'may'"):
        graphclust.load_model("mai")
