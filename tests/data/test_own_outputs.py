"""A command replaces its own earlier outputs, and no other file unless it is told to."""

import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import graphclust
from graphclust import InputError
from graphclust.data.own_outputs import is_own_output
from graphclust.data.writing import TABLES, check_contents, write_table
from graphclust.experiments.comparison.outputs import BenchOutputs
from graphclust.experiments.results.bench_caption import build_caption
from graphclust.experiments.setup.outputs import Outputs
from graphclust.report.critical_difference import diagram
from graphclust.report.latex import as_latex
from graphclust.report.tables import Field, ResultTable, as_markdown

FIRST_RELEASE = Path(__file__).parents[1] / "compatibility" / "fixtures" / "artifacts"
REFUSAL = "graphclust did not write.*--overwrite"
BUDGET = pd.DataFrame({"item": ["rent"], "cost": [900]})
QUICK = {"track": False, "quiet": True}


class Halves(graphclust.PairwiseClusterer):
    """Provides every kind of output, at no cost."""

    provides = ("embedding", "probabilities", "edge_weights")

    def cluster(self, graph):
        labels = np.arange(graph.n_nodes) % 2
        self.embedding_ = self.probabilities_ = np.eye(2)[labels]
        self.edge_weights_ = graph.adjacency
        return labels

    def measure(self, graph, neighbours):
        return graph.adjacency if neighbours else 1 - np.eye(graph.n_nodes, dtype=np.float32)


def run(**options):
    return graphclust.run(Halves, "demo:20", k=2, **QUICK, **options)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    previous = tmp_path_factory.mktemp("previous") / "clusters.csv"
    write_table(pd.DataFrame({"node": range(10), "cluster": [0, 1] * 5}), previous)
    return run(previous=previous)


def not_recognised():
    return [path.name for path in Path().iterdir() if not is_own_output(path)]


@pytest.mark.parametrize("suffix", TABLES)
def test_every_table_is_recognised(suffix, result):
    kinds = ("assignments", "changes", "embedding", "probabilities", "edge_weights")
    Outputs(**{kind: kind + suffix for kind in kinds}).write(result)
    graphclust.dissimilarity(Halves, "demo:20", neighbours=2, out=f"near{suffix}", quiet=True)
    assert len(list(Path().iterdir())) == 6
    assert not_recognised() == []


def test_a_workbook_as_the_first_release_wrote_it_is_recognised():
    with pd.ExcelWriter("out.xlsx") as book:
        for title in ("graphclust", "summary", "links", "confusion", "changes"):
            pd.DataFrame(columns=["node", "cluster"]).to_excel(book, sheet_name=title, index=False)
    assert not_recognised() == []


def test_graphs_matrices_and_reports_are_recognised(result):
    Outputs(assignments="out.graphml").write(result)
    graphclust.write_report(result, "report.html")
    for name in ("matrix.csv", "matrix.npy"):
        graphclust.dissimilarity(Halves, "demo:20", out=name, quiet=True)
    assert len(list(Path().iterdir())) == 4
    assert not_recognised() == []


@pytest.mark.parametrize("n_seeds", [1, 3])
def test_the_tables_of_a_bench_are_recognised(n_seeds):
    caption = build_caption([], [], n_seeds=n_seeds, n_trials=0, reference=None)
    table = ResultTable(caption, ["", "nmi"], {"demo": [[Field("a"), Field("1")]]}, notes=[])
    Path("table.md").write_text(as_markdown(table))
    Path("table.tex").write_text(as_latex(table))
    assert not_recognised() == []


def test_the_diagrams_of_a_bench_are_recognised():
    ranking = {
        "mean_ranks": {"a": 1, "b": 2},
        "groups": [],
        "critical_difference": 1,
        "verdict": "",
    }
    for file_format in ("pdf", "png", "svg"):
        Path(f"ranks.{file_format}").write_bytes(diagram(ranking, file_format))
    assert not_recognised() == []


def test_the_outputs_of_the_first_release_are_recognised():
    for pattern in ("table.*", "assignments.csv"):
        for path in FIRST_RELEASE.rglob(pattern):
            shutil.copy(path, ".")
    assert len(list(Path().iterdir())) == 4
    assert not_recognised() == []


def add_sheet(path):
    write_table(pd.DataFrame({"node": ["a"], "cluster": [0]}), path)
    book = load_workbook(path)
    book.create_sheet("summary")
    book.save(path)


def add_column(path):
    write_table(pd.DataFrame({"node": ["a"], "cluster": [0], "my notes": ["ask"]}), path)


USERS_FILES = {
    "budget.xlsx": BUDGET.to_excel,
    "budget.csv": BUDGET.to_csv,
    "budget.parquet": BUDGET.to_parquet,
    "added-sheet.xlsx": add_sheet,
    "added-column.xlsx": add_column,
    "added-column.csv": add_column,
    "edges.csv": lambda path: path.write_text("source,target,weight\na,b,1\n"),
    "not-a-workbook.xlsx": lambda path: path.write_text("notes"),
    "network.graphml": lambda path: nx.write_graphml(nx.karate_club_graph(), path),
}


@pytest.mark.parametrize("name", USERS_FILES)
def test_a_run_leaves_a_users_file_as_it_is(name):
    path = Path(name)
    USERS_FILES[name](path)
    content = path.read_bytes()
    with pytest.raises(InputError, match=REFUSAL):
        run(out=path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", ["README.md", "paper.tex", "paper.pdf", "budget.csv"])
def test_a_bench_refuses_a_users_file(name):
    Path(name).write_text("My own work")
    with pytest.raises(InputError, match=REFUSAL):
        graphclust.bench("kmeans", "demo:20", out=name, **QUICK)


def test_a_report_replaces_a_users_page_only_on_request(result):
    Path("index.html").write_text("My own work")
    with pytest.raises(InputError, match=REFUSAL):
        graphclust.write_report(result, "index.html")
    assert is_own_output(graphclust.write_report(result, "index.html", overwrite=True))


def test_a_bench_may_be_told_to_overwrite():
    Path("README.md").write_text("My own work")
    assert BenchOutputs("README.md", overwrite=True).check([], "nmi") is None


def test_a_users_array_is_replaced_only_on_request():
    np.save("features.npy", np.ones((20, 3)))
    with pytest.raises(InputError, match=REFUSAL):
        graphclust.dissimilarity(Halves, "demo:20", out="features.npy", quiet=True)
    graphclust.dissimilarity(Halves, "demo:20", out="features.npy", overwrite=True, quiet=True)
    assert np.load("features.npy").shape == (20, 20)


def test_an_empty_file_and_an_earlier_output_are_replaced():
    Path("out.csv").touch()
    for _ in range(2):
        graphclust.dissimilarity(Halves, "demo:20", out="out.csv", quiet=True)
    assert len(pd.read_csv("out.csv")) == 20


def test_an_input_is_never_overwritten():
    path = Path("edges.csv")
    path.write_text("a,b\n")
    with pytest.raises(InputError, match="it is an input"):
        check_contents(path, [path], [], 0, overwrite=True)
