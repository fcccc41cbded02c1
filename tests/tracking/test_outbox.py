"""An update that fails for good holds up no other, is kept and named, and can be sent again."""

import errno
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import TEMPORARILY_UNAVAILABLE

import graphclust

TAGS = {"kind": "run", "study_key": "abc"}


def kept(pattern="*"):
    return sorted(Path().glob(f".graphclust/outbox/*/*/{pattern}"))


def text_file(text):
    return lambda path: path.write_text(text)


def write_model(path):
    (path / "data").mkdir(parents=True)
    (path / "data" / "weights").write_text("weights")


@contextmanager
def failing(error, *methods):
    def fail(*arguments, **keywords):
        raise error

    with pytest.MonkeyPatch.context() as patch:
        for method in methods:
            patch.setattr(MlflowClient, method, fail)
        yield


def store_away():
    return failing(ConnectionError("no route"), "create_run", "log_batch", "get_experiment")


@pytest.fixture
def obstacle():
    """A file where the artifacts' folder should be, which stops root too."""
    Path("mlartifacts").touch()
    return Path("mlartifacts")


def test_artifacts_that_cannot_be_stored_hold_up_nothing(track, obstacle, store, cli, caplog):
    with track() as tracker, tracker.start("first", {}, TAGS) as run:
        run.save("notes.txt", text_file("notes"))
        run.save("model", write_model)
        run.log({"score": 0.5})
    client = store()
    (stored,) = client.runs("run")
    assert (stored.info.status, stored.data.metrics) == ("FINISHED", {"score": 0.5})

    refused = cli("sync")
    assert refused.exit_code == 1
    for message in (caplog.text, refused.stderr):
        assert f"notes.txt of the run {run.id}" in message
        assert str(obstacle.resolve()) in message
        assert "`graphclust sync`" in message
        assert str(kept()[0].parent.resolve()) in message
    # This is the first thing that `resume` asks of the store.
    with track() as tracker:
        tracker.adopt_runs("study_key", "abc")
        assert len(tracker.adopted) == 1

    obstacle.unlink()
    assert cli("sync").exit_code == 0
    assert client.artifact(run.id, "notes.txt").read_text() == "notes"
    assert client.artifact(run.id, "model/data/weights").read_text() == "weights"
    assert not kept()


def test_a_kept_artifact_never_replaces_a_later_one(track, obstacle, store):
    with track() as tracker, tracker.start("first", {}, TAGS) as run:
        run.save("trials.csv", text_file("old"))
    with track() as tracker:
        obstacle.unlink()
        tracker.attach(tracker.lookup("first"), "trials.csv", text_file("new"))
    graphclust.sync()
    assert store().artifact(run.id, "trials.csv").read_text() == "new"


def test_a_kept_update_never_undoes_a_later_one(track, store):
    with track() as tracker:
        run = tracker.start("first", {}, TAGS)
        with failing(MlflowException("bad gateway"), "log_batch", "set_terminated"):
            run.log({"loss": 1.0})
            run.tag({"note": "kept"})
            run.end("stopped")
        assert kept("*.json")
        run.end("finished")
    (stored,) = store().runs("run")
    assert (stored.info.status, stored.data.tags["state"]) == ("FINISHED", "finished")
    assert (stored.data.metrics, stored.data.tags["note"]) == ({"loss": 1.0}, "kept")
    assert not kept()


def test_the_rest_of_an_update_goes_past_the_part_that_is_refused(track, store, caplog):
    with track() as tracker:
        run = tracker.start("first", {"k": 3}, TAGS, key="abc")
        update = {"params": {"k": "4"}, "metrics": [("score", 0.5, 1, 0)], "status": "FINISHED"}
        tracker.outboxes.own.send({"key": "abc", "time": 1, **update})
    stored = store().get_run(run.id)
    assert (stored.info.status, stored.data.metrics) == ("FINISHED", {"score": 0.5})
    assert "Changing param values is not allowed" in caplog.text

    # This is how the message says to give up.
    shutil.rmtree(kept()[0].parent)
    graphclust.sync()


def test_the_updates_of_a_deleted_run_arrive_once_it_is_restored(track, store):
    client = store()
    with track() as tracker:
        with tracker.start("deleted", {}, TAGS) as run:
            client.delete_run(run.id)
            run.log({"score": 0.5})
        tracker.start("other", {}, TAGS).end("finished")
    assert [other.info.status for other in client.runs("run")] == ["FINISHED"]
    client.restore_run(run.id)
    graphclust.sync()
    stored = client.get_run(run.id)
    assert (stored.info.status, stored.data.metrics) == ("FINISHED", {"score": 0.5})


def test_a_killed_run_is_closed_even_if_its_creation_was_refused(track, store):
    with failing(MlflowException("forbidden"), "create_run"), track() as tracker:
        tracker.start("first", {"k": 3}, TAGS)
    graphclust.sync()
    (stored,) = store().runs("run")
    assert (stored.info.status, stored.data.params) == ("KILLED", {"k": "3"})


def test_a_locked_database_is_away_although_it_can_be_read(track, store, caplog):
    locked = MlflowException("database is locked", TEMPORARILY_UNAVAILABLE)
    with failing(locked, "create_run"):
        with track() as tracker:
            tracker.start("first", {}, TAGS).end("finished")
        assert "results wait on disk" in caplog.text
        with track() as tracker, pytest.raises(graphclust.GraphclustError, match="yet to take 2"):
            tracker.adopt_runs("study_key", "abc")
    graphclust.sync()
    assert [run.info.status for run in store().runs("run")] == ["FINISHED"]


@pytest.mark.parametrize(
    "contents",
    [
        b'{"version": 1, "upd',
        b"\xff\0\0",
        b"[]",
        b'{"version": 1, "update": {}, "file": null}',
        b'{"version": 2}',
    ],
)
def test_a_damaged_entry_is_named_and_passed_over(contents, track, store, cli):
    with store_away(), track() as tracker:
        for name in ("damaged", "whole"):
            tracker.start(name, {}, TAGS).end("finished")
    end_of_first_run = kept("*.json")[1]
    end_of_first_run.write_bytes(contents)

    with track() as tracker:
        tracker.start("later", {}, TAGS).end("finished")
    statuses = {run.info.run_name: run.info.status for run in store().runs("run")}
    assert statuses == {"damaged": "KILLED", "whole": "FINISHED", "later": "FINISHED"}
    assert str(end_of_first_run) in cli("sync").stderr
    assert end_of_first_run.read_bytes() == contents


def test_an_artifact_that_cannot_be_kept_either_costs_only_itself(
    track, obstacle, store, monkeypatch, caplog
):
    def move_to_full_disk(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "move", move_to_full_disk)
    with track() as tracker, tracker.start("first", {}, TAGS) as run:
        run.save("model", write_model)
    assert store().get_run(run.id).info.status == "FINISHED"
    assert "The artifact model is lost" in caplog.text
