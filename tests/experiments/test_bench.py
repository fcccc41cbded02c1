"""`bench` from start to finish, on a real Ray."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import ttest_ind

import graphclust
from graphclust.experiments.search.store import StudyFolder

pytestmark = pytest.mark.usefixtures("shared_ray", "one_worker")


def cell_counts(output):
    return {key: output[key] for key in ("computed", "reused", "failed")}


def bench(*methods_and_data, **options):
    return graphclust.bench(*methods_and_data, quiet=True, **options)


def write_config(**keys):
    Path("bench.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
    return "bench.yaml"


def test_cells_equal_runs_and_a_named_bench_computes_only_what_is_missing(cli_json, cli, store):
    command = ["bench", "--methods", "kmeans,louvain", "--data", "demo,demo:200", "--name", "it's"]
    first = cli_json(*command, "--seeds", 2, "--out", "t.csv", "--out", "t.md", "--out", "t.tex")
    assert cell_counts(first) == {"computed": 8, "reused": 0, "failed": 0}
    for row in first["results"]:
        single_run = cli_json("run", row["method"], row["data"], "--seeds", 2, "--no-track")
        assert row.keys() >= single_run.keys()
        for key in ("metrics", "metrics_std"):
            # The score sums in float32, in an order that depends on the number of threads.
            score = pytest.approx(single_run[key]["score"], abs=1e-6)
            assert row[key] == single_run[key] | {"score": score}
        assert store().get_run(row["run_id"]).data.metrics["nmi"] == row["metrics"]["nmi"]
    nmi = [row["metrics"]["nmi"] for row in first["results"]]
    assert pd.read_csv("t.csv")["nmi"].tolist() == pytest.approx(nmi)
    best_on_demo = max(row["metrics"]["nmi"] for row in first["results"] if row["data"] == "demo")
    assert f"**{100 * best_on_demo:.1f} ± " in Path("t.md").read_text()
    assert rf"\textbf{{{100 * best_on_demo:.1f} $\pm$" in Path("t.tex").read_text()
    assert store().artifact(first["run_id"], "table.md").read_text() == Path("t.md").read_text()

    cell = graphclust.load_result("louvain-demo-seed-1")
    alone = graphclust.run("louvain", "demo", seed=1, track=False, quiet=True)
    assert cell.assignments().equals(alone.assignments())
    assert [run["kind"] for run in cli_json("runs")["runs"]] == ["bench"]

    again = cli_json(*command, "--seeds", 2)
    assert again["computed"] == 0
    assert again["results"] == first["results"]
    assert "4 cells computed, 8 reused" in cli(*command, "--seeds", 3).stdout
    assert cli_json(*command, "--seeds", 1, "-p", "n_init=2")["computed"] == 2
    assert len(store().runs("cell")) == 14


def test_edited_code_other_data_or_force_is_computed_afresh(toy, easy):
    toy_file = toy("Smooth").removesuffix(":Smooth")
    shutil.copy(toy_file, "mine.py")

    def computed(data=easy, **options):
        return bench("mine.py:Smooth", data, name="b", seeds=1, **options).computed

    assert computed() == 1
    assert computed() == 0
    assert computed(force=True) == 1
    other_labels = graphclust.Dataset(easy.graph, easy.labels[::-1], name=easy.name)
    assert computed(other_labels) == 1
    Path("mine.py").write_text(Path("mine.py").read_text().replace("x + graph", "x - graph"))
    assert computed() == 1


def test_a_failing_cell_does_not_stop_the_others_and_is_tried_again(toy, easy, store):
    methods = [{"method": toy("Climb"), "grid": {"fault": ["raise", "die", "none"]}}]
    result = bench(methods, easy, seeds=1, name="b")
    errors = [row.error for row in result.rows]
    assert "the toy broke" in errors[0]
    assert "worker process died" in errors[1]
    assert errors[2] is None
    assert result.to_frame()["state"].tolist() == ["failed", "failed", "finished"]
    assert "Climb fault=raise on generated failed: seed 0: ZeroDiv" in result.to_text()
    assert store().get_run(result.rows[0].run_id).info.status == "FAILED"

    featureless = graphclust.Dataset(
        graphclust.Graph(easy.graph.adjacency), easy.labels, name="featureless"
    )
    again = bench(
        [{"method": toy("Climb"), "params": {"fault": "raise"}}, "kmeans"],
        [easy, featureless],
        seeds=1,
        name="b",
    )
    assert [bool(row.error) for row in again.rows] == [True, False, True, True]
    assert "needs node features" in again.rows[3].error
    with pytest.raises(graphclust.TrialError, match="Every cell failed"):
        bench(toy("Climb"), easy, params={"fault": "raise"}, seeds=1)


@pytest.mark.two_cores
def test_each_method_gets_the_same_search_on_seeds_of_its_own(toy, easy, store):
    options = {"trials": 4, "name": "fair", "params": {"epochs": 10}}
    result = bench([toy("Climb"), toy("Smooth")], easy, seeds=2, **options)
    trials = store().runs("trial")
    assert sorted(run.data.tags["variant"] for run in trials) == ["Climb"] * 4 + ["Smooth"] * 4
    reported_seeds = {"0", "1"}
    assert reported_seeds.isdisjoint(run.data.params["seed"] for run in trials)
    ceilings = [float(run.data.params["ceiling"]) for run in trials if "ceiling" in run.data.params]
    assert result.rows[0].to_dict()["params"]["ceiling"] == max(ceilings)
    assert "4 trials on each dataset to optimise score, without labels" in result.caption

    one_more_seed = bench([toy("Climb"), toy("Smooth")], easy, seeds=3, **options)
    assert one_more_seed.computed == 2
    assert len(store().runs("trial")) == 8

    supervised = bench(toy("Smooth"), easy, trials=2, seeds=1, objective="nmi", track=False)
    assert "using the true labels" in supervised.caption
    assert supervised.to_frame()["used_labels"].all()


def test_the_better_of_the_tuned_setting_and_the_default_is_shown(toy, easy):
    methods = [
        {"method": toy("Overfit"), "space": {"ceiling": [0.5]}},
        # The table's seeds are the only ones on which the default, which is bold, does well.
        {"method": toy("Reckless"), "space": {"bold": [False]}},
    ]
    overfit, reckless = bench(methods, easy, trials=2, seeds=2).to_dict()["results"]
    assert (overfit["params"]["epochs"], overfit["comparison"]["winner"]) == (12, "tuned")
    assert (reckless["params"]["bold"], reckless["comparison"]["winner"]) == (True, "default")
    assert reckless["metrics"]["score"] == reckless["comparison"]["default"]


def test_an_interrupted_search_goes_on_where_it_stopped(toy, easy, store, monkeypatch):
    save_trial = StudyFolder.save_trial

    def interrupt_at_the_third_trial(self, trial, *arguments):
        save_trial(self, trial, *arguments)
        if trial.number == 2:
            raise KeyboardInterrupt

    steps = Path("step_log").resolve()
    options = {
        "trials": 4,
        "seeds": 1,
        "name": "b",
        "params": {"epochs": 1, "step_log": str(steps)},
    }
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StudyFolder, "save_trial", interrupt_at_the_third_trial)
        bench(toy("Climb"), easy, **options)
    bench(toy("Climb"), easy, **options)

    fits = [line for line in steps.read_text().splitlines() if " 1000000 " in line]
    assert len(fits) == len(set(fits)) == 4
    runs = [*store().runs("study"), *store().runs("trial")]
    assert [run.info.status for run in runs] == ["FINISHED"] * 5


def test_a_config_gives_variants_grids_tests_and_pictures(toy):
    file = write_config(
        name="paper",
        data=["demo", {"data": "demo:150", "name": "small"}],
        metrics=["nmi"],
        reference="plain",
        methods=[
            {
                "name": "plain",
                "method": "kmeans",
                "per_data": {"small": {"n_init": 1}},
                "published": {"demo": {"nmi": 12.34}},
            },
            {"method": "ssgc", "grid": {"hops": [1, 2]}, "pictures": ["similarity", "projection"]},
        ],
    )
    result = bench(config=file, out="t.md")
    rows = {(row.name, row.data): row for row in result.rows}
    names_on_demo = [name for name, data in rows if data == "demo"]
    assert names_on_demo == ["plain", "ssgc hops=1", "ssgc hops=2"]
    assert rows["plain", "demo"].to_dict()["params"]["n_init"] == 10
    assert rows["plain", "small"].to_dict()["params"]["n_init"] == 1

    two_hops = rows["ssgc hops=2", "demo"]
    reference = rows["plain", "demo"]
    welch = ttest_ind(two_hops.values("nmi"), reference.values("nmi"), equal_var=False)
    assert two_hops.p_values["nmi"] == welch.pvalue < 0.05
    lines = Path("t.md").read_text().splitlines()
    two_hops_on_demo = next(line for line in lines if "ssgc hops=2" in line)
    assert "†" in two_hops_on_demo
    assert "(12.3)" in result.to_text()
    assert sorted(path.name for path in Path().glob("t-*")) == [
        f"t-{name}.png" for name in ("projection", "sensitivity", "similarity")
    ]

    again = bench(config=file)
    assert again.computed == 0
    assert again.pictures == result.pictures
    assert bench("plain", "small", config=file).to_dict()["reused"] == 3


def test_delta_is_near_zero_on_a_random_graph_only():
    result = bench(data="random,sbm", config="graphtrees-delta", seeds=1, track=False)
    random_graph, block_model = result.rows
    assert random_graph.metrics["delta"] < 0.002
    assert block_model.metrics["delta"] > 0.1
    assert list(result.pictures) == ["projection.png"]


def test_peak_memory_is_not_affected_by_a_workers_earlier_fits(easy):
    Path("hog.py").write_text(
        "import time, numpy as np, graphclust\n"
        "class Hog(graphclust.Clusterer):\n"
        "    mb: int = graphclust.param(0)\n"
        "    def cluster(self, graph):\n"
        "        held = np.ones(self.mb * 2**20, np.uint8)\n"
        "        time.sleep(0.2)\n"
        "        return np.arange(graph.n_nodes) % 2\n"
    )
    methods = [{"method": "hog.py:Hog", "grid": {"mb": [200, 201, 1]}}]
    peaks = bench(methods, easy, seeds=1, track=False).to_frame()["peak_mb"]
    assert np.allclose(peaks, [200, 201, 1], atol=30)


def test_a_bench_has_a_report(easy, cli):
    result = bench(["kmeans", "louvain"], easy, seeds=1, name="pair")
    assert cli("report", "pair", "--out", "bench.html").exit_code == 0
    page = Path("bench.html").read_text(encoding="utf-8")
    assert f">{100 * result.rows[0].metrics['nmi']:.1f}</span>" in page
    assert "±" not in page
    assert "Quality against time" in page
    assert f"a part of {result.run_id}" in cli("report", result.rows[0].run_id).output


def test_a_bench_has_the_cautions_of_its_rows_also_when_it_reuses_them(easy, store):
    noise = graphclust.generate(300, 3, homophily=1 / 3, signal=0, n_features=20)
    noise.name = "noise"
    caution = "This graph has no more structure than chance"
    for n_computed in (2, 0):
        result = graphclust.bench("kmeans", [noise, easy], seeds=1, name="doubts", quiet=True)
        assert result.computed == n_computed
        on_noise, on_easy = result.to_dict()["results"]
        assert caution in on_noise["cautions"][0]
        assert on_easy["cautions"] == []
        assert f"Caution for noise: {caution}" in result.to_text()
        assert caution in store().get_run(result.run_id).data.tags["cautions"]
