"""What a notebook shows, and what the plots say."""

import base64
import re
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure

import graphclust
from graphclust import Dataset
from graphclust.experiments.results.bench import BenchResult
from graphclust.report import fonts, notebook, plots
from graphclust.report.map_labels import label_places
from graphclust.report.page import render
from graphclust.report.tables import Field, ResultTable

NAME = "東京 $a$ <i>"


@pytest.fixture
def bench_account():
    table = ResultTable("Scores.", ["method", "nmi"], {NAME: [[Field(NAME), Field("62.0")]]}, [])
    points = {NAME: {NAME: [2.0, 0.62], "quick": [1.0, 0.41]}}
    bench = {"table": table._asdict(), "metric": "nmi", "points": points, "pictures": {}}
    return {"title": "Bench", "bench": bench}


def test_a_run_shows_itself_in_a_notebook(easy, result_with):
    result = result_with(Dataset(easy.graph, name="<i>staff"), easy.labels)
    html = result._repr_html_()
    assert "Clusters in &lt;i&gt;staff" in html
    assert "120 nodes fall into 3 clusters" in html
    assert not re.search("<(script|style|i>)", html)
    figure = result.plot()
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend == [f"{number}: {name}" for number, name in enumerate(result.summary()["name"])]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_study_shows_itself_in_a_notebook(overruled_study):
    html = overruled_study._repr_html_()
    for words in ("Tuning smooth", "So the default wins", overruled_study.command, "3 clusters"):
        assert words in html
    (axes,) = overruled_study.plot().axes
    trials = {line.get_label(): list(line.get_xdata()) for line in axes.lines}
    assert (trials["default"], trials["pruned"], trials["rejected"]) == ([0], [1], [3])


def test_a_bench_shows_itself_in_its_tables_units(bench_account, monkeypatch):
    monkeypatch.setattr(BenchResult, "account", lambda _: bench_account)
    result = BenchResult("bench", [], ["nmi"], range(1), None, None, {}, None)
    assert "the best nmi is 62.0%, by <b>東京 $a$ &lt;i&gt;</b>" in result._repr_html_()
    (axes,) = result.plot().axes
    assert axes.get_ylabel() == "nmi (%)"
    assert [line.get_ydata()[0] for line in axes.lines] == pytest.approx([62, 41])

    curves = {("method", "hops"): {"data": {1: (0.5, None), 2: (0.7, None)}}}
    (axes,) = plots.sensitivity(curves, "nmi").axes
    assert list(axes.lines[0].get_ydata()) == pytest.approx([50, 70])

    bench_account["bench"]["points"] = {}
    with pytest.raises(graphclust.InputError, match="nothing to plot"):
        notebook.plot(bench_account)


@pytest.mark.filterwarnings("error")
def test_a_pages_plots_leave_their_text_to_the_browser(bench_account):
    (encoded,) = re.findall(r"image/svg\+xml;base64,([^\"]+)", render(bench_account))
    assert ">東京 $a$ &lt;i&gt;</text>" in base64.b64decode(encoded).decode()


@pytest.mark.parametrize("character", ["東", "\N{MATHEMATICAL BOLD SCRIPT CAPITAL A}"])
def test_a_picture_uses_any_installed_font_that_it_needs(character):
    if not any(ord(character) in characters for characters in fonts._installed_fonts().values()):
        pytest.skip(f"needs a font with {character}")
    figure = Figure()
    figure.suptitle(f"a {character}")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        plots.as_png(figure)
    assert [str(warning.message) for warning in caught] == []


def test_a_label_stands_on_its_own_clusters_points():
    rng = np.random.default_rng(0)
    # The first cluster has two blobs, with the second between them and the third strewn over that.
    centres = np.repeat([[-10, 0], [10, 0], [0, 0], [0, 0]], [50, 50, 300, 5], axis=0)
    groups = np.repeat([0, 0, 1, 2], [50, 50, 300, 5])
    positions = centres + rng.normal(scale=0.1, size=centres.shape)
    positions[:2, 1] = -10, 10
    places = label_places(positions, groups)
    assert {number: round(abs(x)) for number, (x, _) in places.items()} == {0: 10, 1: 0}
