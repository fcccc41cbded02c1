"""What a bench works out, or refuses, before it starts Ray."""

import importlib
from pathlib import Path

import pytest

import graphclust
from graphclust.experiments.comparison.config import read_bench_config
from graphclust.experiments.comparison.entries import plan_entries
from graphclust.experiments.comparison.notes import planning_notes
from graphclust.experiments.fit.console import Console
from graphclust.experiments.setup.source_digest import source_digest, source_files

SHIPPED_BENCH_CONFIGS = [
    path.stem
    for path in (Path(__file__).parents[2] / "tune_configs").glob("*.yaml")
    if "\nmethods:" in path.read_text()
]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: [demo]", "Name the methods"),
        ("methods: [kmean]", "Did you mean 'kmeans'"),
        ("method: kmeans", "is for run and tune"),
        ("methods: [kmeans]\nseds: 3", "Did you mean 'seeds'"),
        ("methods: [kmeans]\nseeds: 0", "seeds must be"),
        ("methods: [kmeans, kmeans]", "2 rows are called 'kmeans'"),
        ("methods: [kmeans]\ndata: [demo, demo]", "2 datasets are called"),
        ("methods: [{method: kmeans, param: {}}]", "Did you mean 'params'"),
        ("methods: [{method: kmeans, params: 3}]", "params must map"),
        ("methods: [{method: kmeans, grid: {n_init: 3}}]", "list of values"),
        ("methods: [{method: kmeans, grid: {n_init: [0]}}]", "n_init must be"),
        ("methods: [{method: kmeans, per_data: {demo: {ninit: 3}}}]", "Did you mean 'n_init'"),
        ("methods: [{method: kmeans, per_data: {dmo: {n_init: 3}}}]", "Did you mean 'demo'"),
        ("methods: [{method: kmeans, published: {demo: {nmi: high}}}]", "must be numbers"),
        ("methods: [{method: kmeans, pictures: [projection]}]", "gives no embedding"),
        ("methods: [kmeans]\nmetrics: [nm]", "Did you mean 'nmi'"),
        ("methods: [kmeans]\nlayout: papr", "Did you mean 'paper'"),
        ("methods: [kmeans]\nmath: 3", "math must be true or false"),
        ("methods: [{method: all, params: {epochs: 1}}]", "takes no other keys"),
        ("methods: [kmeans]\nreference: louvain", "Unknown reference"),
        ("methods: [kmeans, louvain]\nparams: {epochs: 1}", "Unknown parameter 'epochs'"),
        ("methods: [kmeans]\ndata: [{blocks: {sizes: [3], chances: [[2]]}}]", "block model"),
        (
            "methods: [kmeans]\ndata: [{blocks: {sizes: [3], chances: [[1]]}}]",
            "needs node features",
        ),
    ],
)
def test_mistakes_are_refused_before_anything_is_recorded(cli, text, message):
    Path("bench.yaml").write_text(text)
    result = cli("bench", "--config", "bench.yaml")
    assert result.exit_code == 1
    assert result.stdout == ""
    assert message in result.stderr
    assert not Path("mlflow.db").exists()


def test_a_diagram_of_too_few_ranks_is_refused_before_anything_is_recorded(cli):
    result = cli("bench", "--methods", "kmeans,louvain,ssgc", "--data", "demo", "--out", "cd.pdf")
    assert result.exit_code == 1
    assert "has it for 3 methods and 1 dataset." in result.stderr
    assert not Path("mlflow.db").exists()


def plan(config_text, **arguments):
    Path("bench.yaml").write_text(config_text)
    file_config = read_bench_config("bench.yaml")
    return plan_entries(file_config.updated(**arguments), file_config, Console(quiet=True))


ABLATION = """
data: [demo:100, {data: demo:120, name: other}]
methods:
  - {name: full, method: agcdrr}
  - {name: ablated, method: agcdrr, params: {lam: 0}}
  - {name: special, method: agcdrr, params: {epochs: 5}, per_data: {other: {lam: 3}}}
"""


@pytest.mark.parametrize("key", ["lam", "agcdrr.lam"])
def test_a_row_keeps_its_own_parameter_and_the_bench_says_so(key):
    entries = plan(ABLATION, params={key: "2"})
    assert [entry.job.params["lam"] for entry in entries] == [2, 0, 2, 2, 0, 3]
    assert planning_notes(entries) == [
        "The row ablated keeps its own lam=0.0, in place of lam=2.0.",
        "The row special keeps its own lam=3.0 on other, in place of lam=2.0.",
    ]


def test_a_configs_own_params_are_defaults_for_its_rows():
    entries = plan(ABLATION + "params: {lam: 2}")
    assert [entry.job.params["lam"] for entry in entries] == [2, 0, 2, 2, 0, 3]
    assert planning_notes(entries) == []


def test_a_parameter_that_makes_two_rows_the_same_is_pointed_out():
    entries = plan(ABLATION, methods="full,ablated", data="other", params={"lam": 0})
    assert planning_notes(entries) == ["The rows full and ablated have the same settings on other."]


def test_all_is_every_method_that_suits_each_graph():
    config = """
    data: [demo:100, {name: bare, blocks: {sizes: [20, 20], chances: [[0.5, 0.1], [0.1, 0.5]]}}]
    methods: [{method: ssgc, params: {hops: 3}}]
    """
    entries = plan(config, methods="kmeans,all")
    on_bare = [entry for entry in entries if entry.job.dataset.name == "bare"]
    on_demo = {entry.name: entry for entry in entries if entry.job.dataset.name != "bare"}
    methods = graphclust.methods()
    assert sorted(on_demo) == [method["name"] for method in methods]
    assert not any(entry.refusal for entry in on_demo.values())
    assert on_demo["ssgc"].job.params["hops"] == 3

    # A method that was named keeps its row, and fails there.
    without_features = {method["name"] for method in methods if not method["needs_features"]}
    assert {one.name for one in on_bare if not one.is_left_out} == {"kmeans", *without_features}
    (note,) = planning_notes(entries)
    assert note.startswith("Left out on bare, which has no node features: ae, ")


@pytest.mark.parametrize("name", SHIPPED_BENCH_CONFIGS)
def test_the_shipped_configs_run_on_other_data_with_the_papers_seeds(name):
    file_config = read_bench_config(name)
    entries = plan_entries(file_config.updated(data="demo"), file_config, Console(quiet=True))
    assert file_config.seeds == (10 if name.startswith("agcdrr") else 20)
    assert file_config.reference in [None, *(entry.name for entry in entries)]
    assert not any(entry.refusal or entry.published for entry in entries)


def test_table_3_has_every_published_figure_and_each_datasets_settings(real_data):
    file_config = read_bench_config("agcdrr-table3")
    entries = plan_entries(file_config, file_config, Console(quiet=True))
    by_row_and_data = {(entry.name, entry.job.dataset.name): entry for entry in entries}
    # The paper has 14 methods, 4 datasets and 4 metrics.
    assert sum(len(entry.published) for entry in entries) == 14 * 4 * 4
    assert by_row_and_data["dfcn", "acm"].published["nmi"] == pytest.approx(0.694)
    assert by_row_and_data["agcdrr", "acm"].job.params["lr"] == 5e-4
    assert by_row_and_data["agcdrr", "cite"].job.params["lr"] == 1e-4


def test_the_source_digest_follows_a_plugins_imports_and_no_others(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    files = {
        "digested/__init__.py": "",
        "digested/method.py": (
            "from graphclust import Clusterer\nfrom .sizes import SIZE\n"
            "class Mine(Clusterer):\n    def cluster(self, graph):\n        import late_helper\n"
        ),
        "digested/sizes.py": "SIZE = 1\n",
        "digested/other.py": "",
        "late_helper.py": "",
    }
    Path("digested").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    method = importlib.import_module("digested.method").Mine

    def edit_is_noticed(name):
        before = source_digest(method)
        Path(name).write_text(f"{files[name]}EDITED = True\n")
        return source_digest(method) != before

    assert edit_is_noticed("digested/sizes.py")
    assert edit_is_noticed("late_helper.py")
    assert not edit_is_noticed("digested/other.py")


@pytest.mark.parametrize(
    ("name", "defining_file"),
    [
        ("Labels", "core/graph.py"),
        ("Matrix", "core/graph.py"),
        ("dense", "core/graph.py"),
        ("Pretrained", "core/pretraining.py"),
    ],
)
def test_a_name_from_graphclusts_root_brings_in_its_own_file_and_not_the_whole_package(
    name, defining_file, tmp_path, monkeypatch
):
    # The class has no base, whose own imports would bring in the file anyway.
    module = f"imports_{name}"
    Path(f"{module}.py").write_text(f"from graphclust import {name}\nclass Plain: ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    covered = {Path(file) for file in source_files(importlib.import_module(module).Plain)}
    root = Path(graphclust.__file__).parent
    assert root / defining_file in covered
    assert not any(file.is_relative_to(root / "experiments") for file in covered)


def test_a_class_with_no_file_gets_a_new_digest_each_time():
    method = type("InNotebook", (graphclust.Clusterer,), {"__module__": "no_such_module"})
    assert source_digest(method) != source_digest(method)
