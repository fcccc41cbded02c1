"""Choosing the MLflow store, and opening it."""

from pathlib import Path

import pytest

import graphclust
from graphclust.experiments.search.description import _describe_tracking
from graphclust.tracking.opening import open_tracker
from graphclust.tracking.settings import find_saved_settings, find_settings


def test_flag_then_environment_then_ini_then_default(monkeypatch):
    assert find_settings().database == Path("mlflow.db").resolve()

    # As a Windows editor saves it, with a byte order mark and CRLF.
    ini = "[mlflow]\r\ntracking_uri = sqlite:///ini.db  # ours\r\nexperiment = 100% mine\r\n"
    Path("mlflow.ini").write_bytes(ini.encode("utf-8-sig"))
    assert find_settings().database.name == "ini.db"
    assert find_settings().experiment == "100% mine"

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


def test_a_dead_server_is_named_without_its_password(cli, free_port):
    result = cli("run", "kmeans", "--tracking-uri", f"http://me:s3cret@127.0.0.1:{free_port()}")
    assert result.exit_code == 1
    assert "Cannot open the MLflow store http://127.0.0.1" in result.stderr
    assert "s3cret" not in result.output


def test_a_store_works_in_a_folder_with_special_characters(monkeypatch):
    folder = Path("50%x %41 a?b=c&d #e;f me@work [g] 'h' \"i\" \\j +k:l {m} é").resolve()
    folder.mkdir()
    monkeypatch.chdir(folder)
    settings = find_settings()
    with open_tracker(settings) as tracker:
        with tracker.start("first", {}, {}) as run:
            run.save("notes.txt", lambda path: path.write_text("notes"))
        assert tracker.lookup("first").open("notes.txt").read() == b"notes"
    assert list(folder.parent.iterdir()) == [folder]
    assert (folder / "mlartifacts" / run.id / "artifacts" / "notes.txt").exists()

    monkeypatch.chdir(folder.parent)
    saved_uri = _describe_tracking(settings)["uri"]
    assert find_saved_settings(saved_uri).database == folder / "mlflow.db"
