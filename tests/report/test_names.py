"""What the clusters are called, and how their attributes are put."""

import numpy as np
import pandas as pd
import pytest

import graphclust
from graphclust import Dataset, InputError

GROUPS = np.repeat([0, 1], [60, 40])
IDS = np.arange(100)


@pytest.fixture
def summary_of(cliques, result_with):
    def summarise(columns, **options):
        dataset = cliques(pd.DataFrame({"id": IDS, **columns}), GROUPS, **options)
        return result_with(dataset, GROUPS).summary()

    return summarise


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (
            ["The water in the soil {}", "On the soil {} and its water"],
            ["Neural networks for {} a network", "A network of {} neural networks"],
            [{"soil", "water"}, {"neural networks"}],
        ),
        (
            ["Das Wasser und der Boden {}", "Über den Boden {}, das Wasser"],
            ["Eine Aktie ist nicht {} im Markt", "Der Markt {} ist nicht eine Aktie"],
            [{"boden", "wasser"}, {"aktie", "markt"}],
        ),
        (
            ["機械学習の{}について", "{}と機械学習は"],
            ["金融市場を{}による", "{}が金融市場へ"],
            [{"機械学習"}, {"金融市場"}],
        ),
        (
            ["人工智能的{}", "{}和人工智能"],
            ["股票市场在{}", "{}与股票市场"],
            [{"人工智能"}, {"股票市场"}],
        ),
        (["समाचार {}", "{} समाचार"], ["मतदान {}", "{} मतदान"], [{"समाचार"}, {"मतदान"}]),
    ],
    ids=["English", "German", "Japanese", "Chinese", "Hindi"],
)
def test_names_are_phrases_without_stop_words_or_repeats(summary_of, first, second, expected):
    titles = [[first, second][group][node % 2].format(node) for node, group in enumerate(GROUPS)]
    summary = summary_of({"title": titles}, kinds={"title": "text"})
    assert [set(name.split(", ")) for name in summary["name"]] == expected
    assert summary["typical members"][0].split("; ")[0] in titles[:60]


def test_a_long_column_name_never_costs_a_category_its_value(summary_of):
    column = "Rural-urban_Continuum Code_of_the_year_2013"
    summary = summary_of({column: np.array(["code1", "code9"])[GROUPS]})
    assert [name.rpartition("2013")[2] for name in summary["name"]] == ["=code1", "=code9"]


def test_a_category_of_a_minority_is_described_but_is_not_the_name(summary_of):
    summary = summary_of({"town": np.where(IDS >= 82, "Oslo", np.array(["Lima", "Rome"])[IDS % 2])})
    assert "town=Oslo: 45% of members" in summary["distinguishing attributes"][1]
    assert summary["name"][1] == "partly town=Oslo"


def test_numbers_and_dates_are_in_the_tables_units_without_its_empty_cells(summary_of):
    income = np.where(GROUPS == 0, 55_000.0, 41_000.0) + np.where(IDS % 2, 700, -700)
    income[50:74] = np.nan
    joined = np.datetime64("2020-01-11") + np.where(GROUPS == 0, 0, 366) + np.where(IDS % 2, 9, -9)
    summary = summary_of({"median income": income, "joined": joined.astype(str)})
    attributes = summary["distinguishing attributes"][1]
    assert "median income: 41,000 on average, against 55,000 for the rest" in attributes
    assert "joined: 2021-01-11 on average, against 2020-01-11 for the rest" in attributes
    assert set(summary["name"][1].split(", ")) == {"low median income", "late joined"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.where(GROUPS == 0, 12_345.67, 20_000.5), "20,000 on average, against 12,300"),
        (np.repeat([1, 3, 5], [40, 20, 40]), "5 on average, against 1.67"),
    ],
    ids=["the lower of two", "the mean"],
)
def test_a_value_that_is_scaled_to_zero_is_not_taken_for_an_empty_cell(
    summary_of, values, expected
):
    assert expected in summary_of({"price": values})["distinguishing attributes"][1]


def test_clusters_without_features_get_distinct_names(cliques, result_with):
    groups = np.repeat([0, 1, 2], [30, 10, 10])
    dataset = cliques(pd.DataFrame({"id": range(50)}), groups)
    assert result_with(dataset, groups).summary()["name"].tolist() == [
        "tight-knit group of 30",
        "tight-knit group of 10 (1)",
        "tight-knit group of 10 (2)",
    ]
    named = Dataset(dataset.graph, ids=[f"Mx {chr(0x410 + node)}" for node in range(50)])
    summary = result_with(named, groups).summary()
    assert summary["name"][0] == f"{summary['most central nodes'][0].split(';')[0]} and 29 more"


def test_the_user_can_replace_names_at_any_level(easy, result_with):
    result = result_with(easy, easy.labels, [np.arange(120) % 2])
    pd.DataFrame({"cluster": ["0", "1.1"], "name": ["Sales", "<Pay>"]}).to_csv("a.csv", index=False)
    for names in ({0: "Sales", "1.1": "<Pay>"}, "a.csv"):
        page = graphclust.write_report(result, "page.html", names=names).read_text()
        assert 'data-name-of="0">Sales<' in page
        assert 'data-name-of="1.1">&lt;Pay&gt;<' in page
    assert "Sales" not in result.summary()["name"].tolist()

    pd.DataFrame({"cluster": [0, 0], "name": ["a", "b"]}).to_csv("twice.csv", index=False)
    pd.DataFrame({"cluster": [0], "name": ["a"], "size": [1]}).to_csv("wide.csv", index=False)
    refusals = {"twice.csv": "two names", "wide.csv": "two columns", "absent.csv": "no file"}
    for names, message in [({7: "x"}, "Unknown cluster"), *refusals.items()]:
        with pytest.raises(InputError, match=message):
            graphclust.write_report(result, "page.html", names=names)
