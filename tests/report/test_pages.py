"""The HTML report and the workbook that describe a run."""

import re
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bokeh.resources import Resources
from openpyxl import load_workbook

import graphclust
from graphclust.metrics import SCORE_VERSION
from graphclust.report.page import render

SCRIPT_TAG = "<script>alert(1)</script>"


class Staff(NamedTuple):
    data_arguments: list[str]
    best_connected_id: str


class Page(HTMLParser):
    """The tags, the addresses and the text in an HTML file, but for its scripts' text."""

    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.addresses = []
        self.text = ""
        self.is_in_script = False
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.is_in_script = tag == "script"
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if not self.is_in_script:
            self.text += data


@pytest.fixture
def staff():
    """Three teams, each with its own site; the first earns more. Shoe sizes are noise.

    Ids, names and values look like HTML or like a spreadsheet's formulas, and must stay text.
    """
    data = graphclust.generate(150, 3, degree=12, homophily=0.9)
    rng = np.random.default_rng(0)
    ids = np.array([f"{SCRIPT_TAG}{node}" for node in range(150)])
    sources, targets = data.graph.adjacency.nonzero()
    pd.DataFrame({"source": ids[sources], "target": ids[targets]}).to_csv("edges.csv", index=False)
    nodes = {
        "id": ids,
        "=site": np.array(["Oslo", "東京", "<b>x</b>"])[data.labels],
        "salary": rng.normal(np.where(data.labels == 0, 80, 50), 5),
        "shoe": rng.normal(42, 2, 150),
        "class": np.array(["sales", "<i>ops", "legal"])[data.labels],
    }
    pd.DataFrame(nodes).to_csv("nodes.csv", index=False)
    degrees = data.graph.adjacency.sum(axis=1)
    # The site matches the classes one to one, so it is a feature only on request.
    arguments = ["edges.csv", "--features", "nodes.csv", "--kind", "2=categorical"]
    return Staff(arguments, best_connected_id=ids[degrees.argmax()])


def test_a_runs_report_needs_only_the_store_and_keeps_text_as_text(staff, cli, cli_json, store):
    result = cli_json("run", "auto", *staff.data_arguments, "-k", "auto")
    assert (result["k"], result["k_source"]) == (3, "auto")
    assert len(result["k_evidence"]["runners_up"]) == 3

    Path("nodes.csv").unlink()
    assert cli("report", result["run_id"], "--out", "page.html").exit_code == 0
    page = Page("page.html")
    for words in ("=site=東京", "=site=<b>x</b>", "high salary", "<i>ops", "choice of k"):
        assert words in page.text
    assert staff.best_connected_id in page.text
    assert "shoe" not in page.text
    assert "i" not in page.tags
    assert SCRIPT_TAG not in Path("page.html").read_text(encoding="utf-8")
    assert len(page.addresses) == 2
    assert all(address.startswith("data:") for address in page.addresses)
    artifact = store().artifact(result["run_id"], "report.html")
    assert artifact.read_bytes() == Path("page.html").read_bytes()


def test_a_workbook_summarises_the_clusters(staff, cli_json):
    cli_json("run", "auto", *staff.data_arguments, "--out", "out.xlsx", "--no-track")
    book = load_workbook("out.xlsx")
    assert book.sheetnames == ["graphclust", "summary", "links", "confusion", "members"]
    # Every cell is a string, a number or a truth value, and none is a formula.
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "b"}
    sheets = pd.read_excel("out.xlsx", sheet_name=None, index_col=0)
    assert sheets["summary"]["size"].tolist() == [50] * 3
    assert sheets["summary"]["name"].str.contains("=site=Oslo.*high salary").sum() == 1
    assert (sheets["confusion"].to_numpy() == 50 * np.eye(3)).all()
    assert sheets["links"].sum(axis=1).tolist() == pytest.approx([1] * 3, abs=1e-3)


def test_thousands_of_clusters_give_a_small_page():
    data = graphclust.generate(3000, 3, degree=1, features=None)
    result = graphclust.run("louvain", data, track=False, quiet=True)
    path = graphclust.write_report(result, "page.html")
    assert f"{result.clusters - 200:,} smaller clusters are left out" in Page(path).text
    # The plotting library is the same in every page.
    library_size = sum(map(len, Resources(mode="inline", components=["bokeh", "bokeh-api"]).js_raw))
    assert path.stat().st_size - library_size < 10**6


def test_long_names_cost_a_page_some_of_its_nodes_and_not_its_size(result_with):
    dataset = graphclust.generate(6000, 3, homophily=0.95, features=None)
    dataset.names = pa.array(["東<" * 80] * 6000)
    path = graphclust.write_report(result_with(dataset, dataset.labels), "page.html")
    assert 4_500_000 < path.stat().st_size < 5_000_000


def test_a_page_opens_with_what_was_found_and_how_far_to_trust_it(cliques, result_with):
    groups = np.repeat([0, 1, 2], [30, 20, 10])
    links = [(node, node + 20) for node in range(30, 40)]
    result = result_with(cliques(pd.DataFrame({"id": range(60)}), groups, links), groups)
    text = " ".join(Page(graphclust.write_report(result, "page.html")).text.split())
    opening = text[text.index("Made with") : text.index("Explore")]
    assert result.account()["date"] in opening
    assert "The 60 nodes fall into 3 clusters" in opening
    # Of 190 edges, 10 join two clusters. The clusters' degrees sum to 180, 130 and 70.
    assert "95% stay inside a cluster, where chance would give 38%" in opening
    assert re.search("2 “[^”]+” has 14% of its edges to ● 1 ", opening)
    assert "score" not in opening


def test_an_unknown_name_is_refused_with_the_known_ones(cli, cli_json):
    assert "no store" in cli("report", "anything").output
    assert not Path("mlflow.db").exists()
    cli_json("run", "kmeans")
    assert re.search("Unknown run.*kmeans-demo", cli("report", "x' OR \"1").output)
    assert cli("report", "kmeans-demo").exit_code == 0
    assert Path("report.html").exists()


def test_an_account_of_the_first_format_is_shown_in_the_words_that_were_true_of_it(easy):
    account = graphclust.run("kmeans", easy, k="auto", track=False, quiet=True).account()
    page = render(account)
    assert f"score is version {SCORE_VERSION}" in page
    assert "before that is scaled" in page

    run = account["run"]
    del account["score_version"], run["count"]["near_ties"]
    for key in ("cautions", "alternatives", "label_coverage", "stability_of_k"):
        del run[key]
    run["count"]["beyond_chance"] = False
    run["count_lines"] = ["It is all chance."]
    page = render(account)
    assert "score is version 2" in page
    assert "discounted for finer clusters" in page
    assert "It is all chance." in page
