"""What commit bfe6b96 left on a user's disk can still be reported, replayed and resumed.

``make_fixtures.py`` made the fixtures, and shows the commands behind them. They hold a run, a
bench, a finished study, a study that was killed in its third trial, a run whose updates never
reached the store, and a cached dataset.
"""

import json
import sqlite3
import statistics
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import mlflow.db
import pandas as pd
import pytest
from click.testing import CliRunner

import graphclust
from graphclust.metrics import SCORE_VERSION
from graphclust.metrics.score_v2 import ScorerV2
from graphclust.tracking.mlflow_runs import MlflowRun

FIXTURES = Path(__file__).with_name("fixtures")
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
PLACEHOLDER = b"/WORKING_FOLDER"
# These two are stored under names that .gitignore does not exclude.
REAL_FOLDER_NAMES = {"artifacts": "mlartifacts", "state": ".graphclust"}

# The killed study has a budget of 4 trials of 12 epochs. Trial 2 was last saved after epoch 6.
EPOCHS = 12
CHECKPOINT_EPOCH = 6
# Another CPU rounds float32 sums differently.
TOLERANCE = 1e-4


@pytest.fixture(autouse=True)
def users_folder(empty_folder):
    """Fill the working folder with the fixtures, as if the release had been run in it."""
    folder = Path.cwd()
    for source in FIXTURES.rglob("*"):
        if source.is_file():
            top, *rest = source.relative_to(FIXTURES).parts
            target = folder.joinpath(REAL_FOLDER_NAMES.get(top, top), *rest)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes().replace(PLACEHOLDER, bytes(folder)))
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.executescript(Path("store.sql").read_text())

    # This is `mlflow db upgrade URI`, which the docs tell users to run after upgrading MLflow.
    upgrade = CliRunner().invoke(mlflow.db.commands, ["upgrade", f"sqlite:///{folder}/mlflow.db"])
    assert upgrade.exit_code == 0, upgrade.exception


@pytest.fixture(scope="module")
def running_ray(quick_ray):
    with quick_ray():
        yield


@pytest.fixture
def report_on(cli):
    def report(name):
        result = cli("report", name, "--out", "page.html")
        assert result.exit_code == 0, result.output or result.exception
        return Path("page.html").read_text(encoding="utf-8")

    return report


@pytest.fixture
def steps_computed(monkeypatch):
    """By run id, the steps that reported a loss, including any that the store has already."""
    steps = defaultdict(list)
    log = MlflowRun.log

    def record_and_log(run, metrics, step=0):
        if "loss/clustering" in metrics:
            steps[run.id].append(step)
        log(run, metrics, step)

    monkeypatch.setattr(MlflowRun, "log", record_and_log)
    return steps


def runs_of_killed_study(client, kind):
    return [run for run in client.runs(kind) if run.data.tags["study"] == "killed"]


def assert_replays(run_id, cli_json, client):
    """Run the stored config, check that it gives the stored clusters, and return the result."""
    config = client.artifact(run_id, "config.yaml")
    replayed = cli_json("run", "--config", config, "--out", "replayed.csv", "--no-track")
    stored_clusters = pd.read_csv(client.artifact(run_id, "assignments.csv"))
    pd.testing.assert_frame_equal(pd.read_csv("replayed.csv"), stored_clusters)
    return replayed


def metrics_under_version_2(result, graph):
    """Return the metrics of a run's JSON, with the score that version 2 gives to the same fits."""
    assert result["score_version"] == SCORE_VERSION
    method = graphclust.get_method(result["method"])
    fits = [method(result["k"], random_state=seed, **result["params"]) for seed in result["seeds"]]
    scorer = ScorerV2(graph)
    scores = [scorer(fit.fit_predict(graph), result["k"])["score"] for fit in fits]
    return result["metrics"] | {"score": statistics.fmean(scores)}


def test_a_run_a_bench_and_a_study_are_reported(report_on):
    run_page = report_on(EXPECTED["run"]["run_id"])
    assert run_page.count('<div class="card">') == 3
    for text in ("word0", "group2", "Confusion matrix", "alpha = 0.2"):
        assert text in run_page

    bench_page = report_on("compared")
    for text in ("kmeans", "ssgc", "100.0", "Quality against time"):
        assert text in bench_page

    study_page = report_on("finished")
    for text in ("Progress", "Trials", "The best setting, refitted", "alpha = 0.05"):
        assert text in study_page

    for page in (run_page, bench_page, study_page):
        assert "score is version 2" in page


def test_a_stored_run_and_study_come_back_without_a_model(cli_json):
    for name, original in (
        (EXPECTED["run"]["run_id"], EXPECTED["run"]),
        ("finished", EXPECTED["finished study"]["best"]),
    ):
        stored = graphclust.load_result(name)
        assert stored.metrics == pytest.approx(original["metrics"])
        assert stored.clusters == original["clusters"] == len(stored.summary())
        with pytest.raises(graphclust.InputError, match="kept no model"):
            graphclust.load_model(name)
    assert {"finished", "compared"} <= {run["name"] for run in cli_json("runs")["runs"]}
    assert cli_json("compare", EXPECTED["run"]["run_id"], "finished")["agreement"]["nmi"] == 1


@pytest.mark.parametrize(
    ("n_seeds", "shown"), [(1, ">100.0<"), (2, ">100.0 ± 1.8<"), (5, ">100.0 ± 1.4<")]
)
def test_a_stored_bench_is_reported_with_the_sample_deviation(report_on, n_seeds, shown):
    # The fixtures' seeds all agree, so the working folder's copy is given a spread.
    (stored_table,) = Path().glob("mlartifacts/*/artifacts/table.csv")
    frame = pd.read_csv(stored_table)
    frame.assign(seeds=n_seeds, nmi_std=0.0126).to_csv(stored_table, index=False)
    page = report_on("compared")
    assert shown in page
    assert ("±" in page) == (n_seeds > 1)


@pytest.mark.parametrize(
    "original", [EXPECTED["run"], EXPECTED["finished study"]["best"]], ids=["run", "study"]
)
def test_a_stored_config_gives_the_stored_clusters(original, cli_json, store):
    replayed = assert_replays(original["run_id"], cli_json, store())
    assert replayed["params"] == original["params"]
    assert replayed["seeds"] == original["seeds"]
    graph = graphclust.load("edges.csv", features="nodes.csv", ignore=["note"]).graph
    assert metrics_under_version_2(replayed, graph) == pytest.approx(
        original["metrics"], rel=TOLERANCE
    )


@pytest.mark.usefixtures("running_ray")
def test_a_killed_study_resumes_from_its_checkpoint(cli_json, store, report_on, steps_computed):
    client = store()
    (study,) = runs_of_killed_study(client, "study")
    *finished, interrupted = runs_of_killed_study(client, "trial")
    assert (len(finished), interrupted.info.status) == (2, "RUNNING")

    resumed = cli_json("resume", "killed")

    # The study and its trials carry on in their own MLflow runs, and one trial is added.
    assert (resumed["run_id"], resumed["trials"], resumed["failed"]) == (study.info.run_id, 4, 0)
    assert [run.info.status for run in runs_of_killed_study(client, "study")] == ["FINISHED"]
    trials = runs_of_killed_study(client, "trial")
    assert [run.data.tags["trial"] for run in trials] == ["0", "1", "2", "3"]
    assert {run.info.status for run in trials} == {"FINISHED"}
    assert {run.data.tags["mlflow.parentRunId"] for run in trials} == {study.info.run_id}
    assert trials[2].info.run_id == interrupted.info.run_id

    # Nothing is computed twice.
    for before, after in zip(finished, trials[:2], strict=True):
        assert after.to_dictionary() == before.to_dictionary()
        assert before.info.run_id not in steps_computed
    remaining_epochs = list(range(CHECKPOINT_EPOCH + 1, EPOCHS + 1))
    assert steps_computed[interrupted.info.run_id] == remaining_epochs

    # The losses match the release's only if weights, optimisers and generators were all restored.
    for name, losses in EXPECTED["losses of the resumed trial"].items():
        history = client.get_metric_history(interrupted.info.run_id, name)
        history = sorted(history, key=lambda point: point.step)
        assert [point.value for point in history] == pytest.approx(losses, rel=TOLERANCE)

    assert "The best setting, refitted" in report_on("killed")
    assert_replays(study.info.run_id, cli_json, client)


@pytest.mark.usefixtures("running_ray")
def test_a_finished_study_is_extended_under_its_own_version_of_score(cli, store, report_on):
    resumed = cli("resume", "finished", "--trials", 5, "--json")

    assert resumed.stderr.count("goes on under version 2 of score") == 1
    best = json.loads(resumed.stdout)["best"]
    released_score = EXPECTED["finished study"]["best"]["metrics"]["score"]
    assert best["score_version"] == 2
    assert best["metrics"]["score"] == pytest.approx(released_score, rel=TOLERANCE)

    # The graph is easy, so the old trials and the new ones all find its classes and score alike.
    client = store()
    runs = [run for kind in ("study", "trial", "refit") for run in client.runs(kind)]
    runs = [run for run in runs if run.data.tags["study"] == "finished"]
    assert len(runs) >= 1 + 5 + 1
    for run in runs:
        assert run.data.tags["score_version"] == "2"
        assert run.data.metrics["score"] == pytest.approx(released_score, rel=TOLERANCE)

    (description,) = Path().glob(".graphclust/studies/finished-*/study.json")
    assert json.loads(description.read_text())["score_version"] == 2
    assert "score is version 2" in report_on("finished")


@pytest.mark.usefixtures("running_ray")
def test_a_bench_runs_again_and_leaves_its_old_cells_whole(cli_json, store, report_on):
    client = store()
    (old_bench,) = client.runs("bench")
    old_runs = [old_bench, *client.runs("row"), *client.runs("cell")]

    again = cli_json("bench", "--config", "bench.yaml")

    graph = graphclust.load("edges.csv", features="nodes.csv").graph
    for row, old_row in zip(again["results"], EXPECTED["bench"]["results"], strict=True):
        assert (row["name"], row["params"]) == (old_row["name"], old_row["params"])
        metrics = metrics_under_version_2(row, graph)
        assert metrics == pytest.approx(old_row["metrics"], rel=TOLERANCE)
    # A cell is keyed by a digest of the source code, so an upgrade computes all four again.
    assert len(client.runs("cell")) == 4 + 4
    for run in old_runs:
        assert client.get_run(run.info.run_id).to_dictionary() == run.to_dictionary()
    assert "Quality against time" in report_on(old_bench.info.run_id)


def test_waiting_updates_are_delivered_and_killed_runs_are_closed(cli, cli_json, store, report_on):
    client = store()
    assert len(client.runs("run")) == 1

    assert cli("sync").exit_code == 0

    _, delivered = client.runs("run")
    assert (delivered.info.run_name, delivered.info.status) == ("kmeans-edges", "FINISHED")
    assert EXPECTED["undelivered run"]["metrics"].items() <= delivered.data.metrics.items()
    assert "What sets each cluster apart" in report_on(delivered.info.run_id)
    assert_replays(delivered.info.run_id, cli_json, client)

    assert [run.info.status for run in runs_of_killed_study(client, "study")] == ["KILLED"]
    trial_statuses = [run.info.status for run in runs_of_killed_study(client, "trial")]
    assert trial_statuses == ["FINISHED", "FINISHED", "KILLED"]
    assert not list(Path().glob(".graphclust/outbox/*/*/"))


def test_a_cached_dataset_opens_without_a_download(monkeypatch):
    monkeypatch.setenv("GRAPHCLUST_CACHE", str(Path("cache").resolve()))
    # The fixtures' own graph was cached under this name.
    cached = graphclust.load("cora")
    original = graphclust.load("edges.csv", features="nodes.csv", ignore=["note"])
    assert (cached.graph.adjacency != original.graph.adjacency).nnz == 0
    assert cached.graph.features.shape == original.graph.features.shape
    assert cached.labels.tolist() == original.labels.tolist()
