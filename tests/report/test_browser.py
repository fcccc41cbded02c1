"""The report as its readers use it, in Chromium."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import graphclust
from graphclust.report import map_points, members
from graphclust.report.page import render

TIMEOUT_MILLISECONDS = 60_000
MARKUP = "</script><!--<img src=x onerror=alert(1)> $$x$$ @{y}"
# Three clusters and six nodes of noise. The first cluster has two parts, and the rest have one.
GROUPS = np.repeat([0, 1, 2, -1], [40, 30, 20, 6])
PARTS = np.where(GROUPS < 0, -1, (GROUPS == 0) & (np.arange(96) >= 24))


@pytest.fixture(scope="module")
def tab(browser):
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    tab = browser.new_page(viewport={"width": 1200, "height": 1300})
    tab.set_default_timeout(TIMEOUT_MILLISECONDS)
    return tab


@pytest.fixture
def open_page(tab):
    """Opens a file, and afterwards checks that it logged no error and asked for nothing else."""
    problems = []
    opened = set()

    def on_message(message):
        if message.type in ("error", "warning"):
            problems.append(message.text)

    def on_request(request):
        if request.url not in opened and not request.url.startswith(("data:", "blob:")):
            problems.append(request.url)

    def on_other(event):
        problems.append(event.message)

    def open_page(path):
        opened.add(Path(path).resolve().as_uri())
        tab.goto(Path(path).resolve().as_uri())
        assert problems == []
        tab.wait_for_selector("body[data-drawn]")
        return tab

    listeners = {"console": on_message, "request": on_request, "pageerror": on_other}
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


@pytest.fixture(scope="module")
def staff(cliques, result_with, tmp_path_factory):
    """A result with text ids, names, noise and two levels, and the path of its page."""
    nodes = pd.DataFrame(
        {
            "id": [f"p{number}" for number in range(96)],
            "name": [f"Person {number}" for number in range(96)],
            "site": np.array(["Oslo", "東京", MARKUP, "Lima"])[GROUPS],
            "shift": np.where(PARTS == 1, "night", "day"),
        }
    )
    nodes.loc[[7, 45, 75], "name"] = ["Zoë Müller", "山田 太郎", MARKUP]
    bridges = [("p3", f"p{number}") for number in range(50, 54)]
    dataset = cliques(nodes, GROUPS, bridges, name_column="name", ignore="name")
    result = result_with(dataset, GROUPS, [PARTS])
    return result, graphclust.write_report(result, tmp_path_factory.mktemp("page") / "staff.html")


def column(page, position):
    return page.locator(f"#members td:nth-child({position})").all_inner_texts()


def point_of_row(page, row):
    """Return where on the screen the map has a row of the page's data."""
    return page.evaluate(
        """(row) => {
            const { frame, el } = Bokeh.index.get_one(nodeMap.figure);
            const { left, top } = el.getBoundingClientRect();
            const { x, y } = data.map;
            return [left + frame.x_scale.compute(x[row]), top + frame.y_scale.compute(y[row])];
        }""",
        row,
    )


def test_a_search_finds_nodes_by_name_or_id_and_rings_them(staff, open_page):
    page = open_page(staff[1])
    for query, expected in (("zoe MULLER", ["p7"]), ("山田", ["p45"]), ("<img", ["p75"])):
        page.get_by_label("Search").fill(query)
        assert column(page, 1) == expected
        assert page.evaluate("nodeMap.rings.data.x.length") == 1
    assert column(page, 2) == [MARKUP]
    page.get_by_label("Search").fill("p9")
    assert column(page, 1)[0] == "p9"
    assert sorted(column(page, 1)) == ["p9", *(f"p{number}" for number in range(90, 96))]
    page.get_by_label("Search").fill("nobody")
    assert page.get_by_role("status").inner_text() == "No node matches."


def test_members_can_be_sorted_paged_and_filtered(staff, open_page):
    page = open_page(staff[1])
    assert column(page, 4) == sorted(column(page, 4), reverse=True)
    page.get_by_role("button", name="Node", exact=True).click()
    assert column(page, 1)[8:12] == ["p8", "p9", "p10", "p11"]
    page.get_by_role("button", name="Next").click()
    assert column(page, 1)[0] == "p15"
    page.locator("th[aria-sort=ascending] button").click()
    assert column(page, 1)[0] == "p95"

    page.get_by_label("Role").select_option("bridge")
    assert (column(page, 1), column(page, 5)[0][:11]) == (["p3"], "bridge to 1")
    page.get_by_label("Role").select_option("")
    page.locator("#legend").get_by_role("button", name="in no cluster").click()
    assert page.get_by_role("status").inner_text() == "1 to 6 of 6 nodes in no cluster"
    assert column(page, 5) == ["outlier"] * 6


def test_one_can_go_down_a_level_and_back(staff, open_page):
    page = open_page(staff[1])
    # Only the first cluster was split.
    page.get_by_role("button", name="Go down").click()
    legend = [" ".join(text.split()) for text in page.locator("#legend li").all_inner_texts()]
    assert legend == ["● 0.0 shift=day 24", "● 0.1 shift=night 16"]
    assert page.locator(".card:visible").count() == 2
    assert page.evaluate("nodeMap.points.data.x.length") == 40
    assert page.evaluate("[...linkView.circles.data.number].sort()") == ["0.0", "0.1"]
    page.locator("#legend").get_by_role("button", name="night").click()
    assert page.get_by_role("status").inner_text() == "1 to 15 of 16 nodes in cluster 0.1"
    page.get_by_role("button", name="All clusters").click()
    assert page.locator(".card:visible").count() == 3
    assert page.get_by_role("status").inner_text() == "1 to 15 of 96 nodes"

    page.emulate_media(media="print")
    n_cards_on_paper = page.locator(".card:visible").count()
    page.emulate_media(media="null")
    assert n_cards_on_paper == 5


def test_the_map_zooms_and_shows_a_nodes_name_as_text(staff, open_page):
    page = open_page(staff[1])
    row = page.evaluate("data.members.ids.indexOf('p75')")
    page.mouse.move(*point_of_row(page, row))
    expect(page.locator(".tooltip")).to_contain_text(f"Cluster 2 site={MARKUP[:9]}")
    assert page.locator("img[src=x]").count() == 0

    def width():
        return page.evaluate("nodeMap.figure.x_range.end - nodeMap.figure.x_range.start")

    before = width()
    page.locator("#map .bk-tool-icon-zoom-in").click()
    assert width() < before


def test_a_new_name_shows_everywhere_and_can_be_saved(staff, open_page):
    result, path = staff
    new_name = '=1+1, "</script>" 営業'
    page = open_page(path)
    page.locator(".card").first.get_by_role("button", name="Rename").click()
    page.get_by_label("Name of cluster 0").fill(new_name)
    page.keyboard.press("Enter")
    for part in (".findings", "#legend", "#members"):
        assert new_name in page.locator(part).inner_text()
    for label, file_name in (("Save the names", "names.csv"), ("Save this page", "copy.html")):
        with page.expect_download() as download:
            page.get_by_role("button", name=label).click()
        download.value.save_as(file_name)

    assert pd.read_csv("names.csv")["name"][0] == f"'{new_name}"
    graphclust.write_report(result, "named.html", names="names.csv")
    for file_name in ("copy.html", "named.html"):
        page = open_page(file_name)
        assert page.locator(".card [data-name-of='0']").text_content() == new_name
        assert new_name in page.locator("#legend").inner_text()


def test_hundreds_of_clusters_keep_their_previous_numbers(result_with, open_page, monkeypatch):
    monkeypatch.setattr(map_points, "SAMPLE_NODES", 500)
    monkeypatch.setattr(members, "MAX_LISTED", 1200)
    dataset = graphclust.generate(2000, 250, homophily=0.95, features=None)
    labels = dataset.labels
    previous = pd.DataFrame({"node": dataset.ids, "cluster": 1000 + labels})
    previous[5:].to_csv("previous.csv", index=False)
    result = result_with(dataset, labels, previous="previous.csv")
    page = open_page(graphclust.write_report(result, "page.html"))
    text = page.locator("body").inner_text()
    for words in (
        "fall into 250 clusters",
        "1,995 nodes stayed",
        "50 smaller clusters are left out",
        "Only the 24 largest clusters are drawn",
        "map shows a sample of 500 of the 2,000 nodes",
        "lists a sample of 1,200 of the 2,000 nodes",
    ):
        assert words in text
    assert page.locator("#legend li").count() == 200

    # The last listed node is not on the map.
    node = page.evaluate("data.members.ids.at(-1)")
    page.get_by_label("Search").fill(node)
    assert column(page, 1)[0] == node
    assert column(page, 2)[0].split()[1] == str(1000 + labels[int(node)])
    assert page.evaluate("nodeMap.rings.data.x.length") == len(column(page, 1))


def test_a_study_marks_its_trials_in_a_table_that_fits(overruled_study, open_page):
    page = open_page(graphclust.write_report(overruled_study, "study.html"))
    opening = page.locator("body").inner_text().partition("The best setting, refitted")[0]
    for words in ("Tuning smooth on generated", "a loss of 0.1000", overruled_study.command):
        assert words in opening
    rows = page.locator("#trials tbody tr:first-child")
    assert rows.locator("td:nth-child(2)").all_inner_texts() == list(overruled_study.table["state"])
    marks = rows.locator("td:last-child").all_inner_texts()
    assert marks == ["default, winner", "", "", "rejected", ""]
    assert "ValueError: <b>no</b>" in page.locator("#trials").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True]


def test_an_account_without_a_list_of_nodes_still_has_a_map(easy, result_with, open_page):
    account = result_with(easy, easy.labels).account()
    for key in ("members", "totals", "subclusters", "method", "files", "k_source"):
        del account["run"][key]
    Path("old.html").write_text(render(account), encoding="utf-8")
    page = open_page("old.html")
    page.mouse.move(*point_of_row(page, 0))
    expect(page.locator(".tooltip")).to_contain_text("Cluster")
    assert page.locator("#legend li").count() == 3
    assert page.get_by_label("Search").count() == 0
