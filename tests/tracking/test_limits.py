"""No name or value makes MLflow refuse a run's scores."""

from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric

from graphclust.tracking.limits import legal_name

LONG = "x" * 300
AWKWARD_NAMES = ["loss/a/", "loss/a", "loss//b", "/c", "..d", "e/../f", "", "g+h", LONG, LONG + "y"]


@given(st.text("a./+\n é", max_size=8) | st.text() | st.text("a./", min_size=245, max_size=260))
def test_mlflow_accepts_every_name(name):
    legal = legal_name(name)
    _validate_metric(legal, 1.0, 0, 0)
    assert legal_name(legal) == legal


def test_awkward_names_are_all_recorded_and_kept_apart(track, store):
    values = {name: float(number) for number, name in enumerate(AWKWARD_NAMES)}
    with track() as tracker, tracker.start("names", values, values) as run:
        run.log(values | {"score": -1.0})
        run.tag({f"{name}/later": value for name, value in values.items()})
    stored = store().get_run(run.id)
    assert stored.info.status == "FINISHED"
    assert sorted(stored.data.metrics.values()) == [-1.0, *values.values()]
    assert stored.data.metrics["loss/a"] == values["loss/a"]
    assert sorted(map(float, stored.data.params.values())) == list(values.values())
    for value in values.values():
        assert list(stored.data.tags.values()).count(str(value)) == 2


def test_awkward_values_are_spelled_out_and_cut(track, store, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRUNCATE_LONG_VALUES", "false")
    # A file name in Latin-1 reaches Python with a lone surrogate.
    text = "caf\udce9\0" + "x" * 9000
    tags = {"dataset": text, "dataset_fingerprint": "abc", "dataset_source": text}
    with track() as tracker:
        run = tracker.start(text, {"data": text}, tags)
        run.end("failed", f"Traceback\nValueError: {text}")
        assert tracker.lookup(text).id == run.id
    stored = store().get_run(run.id)
    assert stored.info.status == "FAILED"
    recorded = [stored.info.run_name, stored.data.params["data"], stored.data.tags["dataset"]]
    assert [len(value) for value in recorded] == [250, 6000, 8000]
    assert all(value.startswith(r"caf\udce9\x00xx") for value in recorded)
