"""A bench's tables, captions, ranks and diagram. The scores are made up, so nothing is fitted."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import friedmanchisquare

import graphclust
from graphclust.experiments.comparison.cells import Cell, EntryWork
from graphclust.experiments.comparison.config import BenchConfig
from graphclust.experiments.comparison.entries import plan_entries
from graphclust.experiments.comparison.outputs import BenchOutputs
from graphclust.experiments.comparison.pictures import draw_pictures
from graphclust.experiments.fit.console import Console
from graphclust.experiments.results.bench import BenchResult
from graphclust.experiments.results.bench_row import Row
from graphclust.tracking.runs import Run

FAILED = "failed"
COSTS = {"fit_seconds": 1.0, "reused_seconds": 0.0, "threads": 1, "clusters": 3}


def result_of(entries, scores, metrics=("nmi",), seeds=2, **fields):
    """Give each entry its score on every metric. Two seeds lie 0.01 to either side of it."""
    rows = []
    for entry, score in zip(entries, scores, strict=True):
        cells = []
        for seed, shift in enumerate([-0.01, 0.01] if seeds == 2 else [0.0]):
            cell = Cell(entry.job, seed, (), key="", state="finished", values=dict(COSTS))
            if score == FAILED:
                cell.error = "KeyError: '$HOME_%' --see #1"
            elif score is not None:
                cell.values |= dict.fromkeys(metrics, score + shift)
            cells.append(cell)
        rows.append(Row(EntryWork(entry, cells=cells, error=entry.refusal)))
    defaults = {"trials": None, "reference": None, "pictures": {}, "run_id": None}
    return BenchResult("my bench", rows, list(metrics), range(seeds), **defaults | fields)


def plan(**settings):
    return plan_entries(BenchConfig().updated(**settings), BenchConfig(), Console(quiet=True))


@pytest.fixture(scope="module")
def bench_of(easy):
    """Build a result from each row's scores on the datasets d0, d1 and so on."""
    (entry,) = plan(methods="kmeans", data=[easy])

    def build(scores, **options):
        entries = []
        flat_scores = []
        for index, column in enumerate(zip(*scores.values(), strict=True)):
            dataset = graphclust.Dataset(easy.graph, easy.labels, name=f"d{index}")
            job = replace(entry.job, dataset=dataset)
            entries += [replace(entry, variant_name=name, job=job) for name in scores]
            flat_scores += column
        return result_of(entries, flat_scores, **options)

    return build


def test_latex_has_datasets_as_columns_and_marks_ties_alike(bench_of):
    # On d0, a and b differ only beyond the digits that are printed.
    scores = {"a": [0.9001, 0.5], "b": [0.9002, 0.7], "c": [0.3, 0.5], "d": [-0.2, 0.1]}
    lines = bench_of(scores).to_text("latex").splitlines()
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"NMI & d0 & d1 & Mean rank \\",
        r"\midrule",
        r"a & \textbf{90.0 $\pm$ 1.4} & \underline{50.0 $\pm$ 1.4} & \underline{2.00} \\",
        r"b & \textbf{90.0 $\pm$ 1.4} & \textbf{70.0 $\pm$ 1.4} & \textbf{1.25} \\",
        r"c & \underline{30.0 $\pm$ 1.4} & \underline{50.0 $\pm$ 1.4} & 2.75 \\",
        r"d & $-$20.0 $\pm$ 1.4 & 10.0 $\pm$ 1.4 & 4.00 \\",
    ]


def test_either_layout_can_be_had_in_any_format(bench_of):
    result = bench_of({"a": [0.9, 0.5], "b": [0.8, 0.4]})
    assert "| d0 | nmi | time (s) |" in result.to_text("markdown")
    assert "| mean rank | nmi |\n| --- | --- |\n| a | **1.00** |" in result.to_text("markdown")
    assert "| NMI | d0 | d1 | Mean rank |" in replace(result, layout="paper").to_text("markdown")
    assert r"method & nmi & time (s) \\" in result.to_text("latex", layout="long")


def test_one_dataset_has_metrics_as_columns_and_no_ranks(bench_of):
    result = bench_of({"a": [0.9], "b": [0.8]}, metrics=["acc", "nmi"])
    assert r"d0 & ACC & NMI \\" in result.to_text("latex")
    assert "rank" not in result.to_text()
    assert result.to_dict()["ranks"] == {}


def test_the_lowest_conductance_ranks_first(bench_of):
    result = bench_of({"a": [0.1, 0.2], "b": [0.3, 0.4]}, metrics=["nmi", "conductance"])
    assert result.mean_ranks().to_dict() == {
        "nmi": {"a": 2, "b": 1},
        "conductance": {"a": 1, "b": 2},
    }


def test_a_missing_score_ranks_last_unless_no_row_has_one(bench_of):
    result = bench_of(
        {
            "fragile": [0.9, FAILED, None],
            "partial": [0.8, None, None],
            "steady": [0.1, 0.1, None],
            "never": [None, None, None],
        }
    )
    ranks = result.to_dict()["ranks"]["nmi"]
    assert ranks["mean_ranks"] == {"fragile": 1.75, "partial": 2.25, "steady": 2}
    assert ranks["datasets"] == ["d0", "d1"]
    assert "2 missing scores ranked last" in ranks["verdict"]
    assert "ranks last there" in result.caption


def test_the_tests_agree_with_scipy_and_with_demsars_table(bench_of):
    noise = np.random.default_rng(0).uniform(0, 0.12, (4, 14)).round(2)
    scores = noise + np.array([[0.8], [0.6], [0.4], [0.35]])
    ranks = bench_of(dict(zip("abcd", scores.tolist(), strict=True))).to_dict()["ranks"]["nmi"]
    assert ranks["friedman_p"] == pytest.approx(friedmanchisquare(*scores.round(3)).pvalue)
    # The paper's example has 4 methods and 14 datasets too.
    assert ranks["critical_difference"] == pytest.approx(1.25, abs=0.005)
    assert ranks["groups"] == [["a", "b"], ["b", "c"], ["c", "d"]]
    assert "if no bar joins them" in ranks["verdict"]


@pytest.mark.parametrize(
    ("scores", "finding"),
    [
        ({"a": [0.9, 0.9], "b": [0.5, 0.5], "c": [0.1, 0.1]}, "No difference is significant"),
        ({"a": [0.5, 0.5], "b": [0.5, 0.5], "c": [0.5, 0.5]}, "No difference is significant"),
        ({"a": [0.9] * 4, "b": [0.5] * 4, "c": [0.5] * 4}, "no pair differs significantly"),
    ],
)
def test_one_bar_joins_all_when_nothing_is_significant(bench_of, scores, finding):
    ranks = json.loads(json.dumps(bench_of(scores).to_dict(), allow_nan=False))["ranks"]["nmi"]
    assert finding in ranks["verdict"]
    assert ranks["groups"] == [["a", "b", "c"]]


def test_the_diagram_is_written_stored_and_reported(bench_of):
    class Artifacts(Run):
        def save(self, name, write):
            write(Path(name).resolve())

    scores = {r"$\lambda$": [0.9, 0.8], r"$\ownmacro$": [0.5, 0.6], "<b>5$": [0.1, 0.2]}
    result = bench_of(scores, math=True)
    assert BenchOutputs(["cd.pdf", "cd.svg"]).write(result, Artifacts()) == []
    assert Path("cd.pdf").read_bytes().startswith(b"%PDF")
    assert "No difference is significant" in Path("cd.svg").read_text()
    assert Path("critical-difference.png").read_bytes().startswith(b"\x89PNG")
    page = graphclust.write_report(result, "page.html").read_text()
    assert "<h2>Critical difference</h2>" in page
    assert '<span class="second">50.0 ± 1.4</span>' in page
    assert "<b>5" not in page


def test_failures_that_leave_too_few_ranks_cost_only_the_diagram(bench_of):
    result = bench_of({"a": [0.9, 0.8], "b": [0.5, 0.6], "c": [FAILED, FAILED]})
    (problem,) = BenchOutputs(["cd.png", "table.md"]).write(result, Run())
    assert "cd.png was not written" in problem
    assert "2 methods and 2 datasets" in problem
    assert [path.name for path in Path().iterdir()] == ["table.md"]


def test_one_seed_has_no_deviation(easy):
    entries = plan(methods=[{"method": "ssgc", "grid": {"hops": [1, 2]}}], data=[easy])
    result = result_of(entries, [0.5, 0.6], seeds=1)
    for kind in ("text", "markdown", "latex"):
        assert not any(word in result.to_text(kind) for word in ("±", r"\pm", "deviation"))
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert printed["results"][0]["metrics_std"] == {"nmi": None}
    assert result.to_frame()["nmi_std"].isna().all()
    assert list(draw_pictures(result.rows, "nmi")) == ["sensitivity.png"]


def test_the_caption_names_the_rows_that_had_no_trials(toy, easy):
    fixed = {"name": "fixed", "method": toy("Smooth"), "per_data": {"generated": {"hops": 1}}}
    entries = plan(methods=[toy("Smooth"), fixed], data=[easy, "demo:100"], trials=5)
    caption = result_of(entries, [0.5] * 4, trials=5).caption
    assert "no trial, for fixed (on generated). Otherwise, each method had 5 trials" in caption


def test_the_caption_says_where_k_came_from(easy):
    def caption(methods, data):
        entries = plan(methods=methods, data=data)
        return result_of(entries, [0.5] * len(entries)).caption

    assert "k, was taken from the true labels. Settings" in caption("kmeans", [easy])
    assert "Each method found its own number" in caption("louvain", [easy])
    mixed = caption("kmeans,louvain", [easy, {"data": "demo:100", "name": "small", "k": 2}])
    assert "taken from the true labels on generated; given on small." in mixed
    assert "These found their own: louvain." in mixed


def test_only_the_names_of_rows_are_math_and_only_on_request(bench_of):
    scores = {r"no_$\lambda_1$": [0.9, 0.8], "costs 5$": [0.5, FAILED]}
    assert r"no\_\$\textbackslash{}lambda\_1\$ & " in bench_of(scores).to_text("latex")
    result = bench_of(scores, math=True)
    latex = result.to_text("latex")
    assert r"no\_$\lambda_1$ & " in latex
    assert r"costs 5\$ on d1 failed: seed 0: KeyError: '\$HOME\_\%'" in latex
    assert r"$\lambda_1$ | " in result.to_text("markdown")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_latex_compiles_and_fits_the_page(bench_of, packages):
    names = [r"[a]_b & 5% #{~^}\x", "*λ≤0 Δ é <|>", r"$\mathcal{L}_2$", "(w/o) x"]
    awkward = {name: [0.1 * row, -0.2, FAILED if row else 0.5] for row, name in enumerate(names)}
    long = {f"method {row}": [0.02 * row, 0.5, FAILED] for row in range(40)}
    tables = [
        bench_of(awkward).to_text("latex", layout="long"),
        bench_of(awkward, math=True, metrics=["nmi", "conductance"]).to_text("latex"),
        bench_of(long, metrics=["acc", "nmi"]).to_text("latex"),
    ]
    if "graphicx" in packages:
        tables.append(bench_of({"wide": [0.5] * 12, "too": [0.6] * 12}).to_text("latex"))
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    Path("paper.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    compiled = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert compiled.returncode == 0, compiled.stdout
    assert "Overfull" not in compiled.stdout
    assert "Float too large" not in compiled.stdout
