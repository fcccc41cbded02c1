"""What a result says that there is to doubt, wherever the result goes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphclust
from graphclust import Clusterer, Dataset, Graph, InputError
from graphclust.experiments.results import node_tables
from graphclust.selection import Count

NO_STRUCTURE = "no more structure than chance"


class Certain(Clusterer):
    """Deals the nodes out in turn, and claims to be sure of each."""

    provides = ("probabilities",)

    def cluster(self, graph):
        labels = np.arange(graph.n_nodes) % self.n_clusters
        self.probabilities_ = sp.csr_array(np.eye(self.n_clusters)[labels])
        return labels


def run(method, data, **options):
    return graphclust.run(method, data, **{"track": False, "quiet": True, **options})


@pytest.fixture(scope="module")
def noise():
    rng = np.random.default_rng(0)
    adjacency = sp.random_array((300, 300), density=0.015, rng=rng) != 0
    return Dataset(Graph(adjacency, rng.normal(size=(300, 8))), name="noise")


@pytest.fixture(scope="module")
def two_groupings():
    """The edges hold three communities, and the features two groups that cut across them."""
    adjacency = graphclust.generate(
        240, 3, degree=14, homophily=0.95, features=None
    ).graph.adjacency
    rng = np.random.default_rng(0)
    features = rng.normal(size=(240, 4)) + 8 * rng.integers(2, size=(240, 1))
    return Dataset(Graph(adjacency, features))


def test_clear_clusters_have_no_cautions(easy):
    printed = run("kmeans", easy).to_dict()
    assert printed["cautions"] == []
    assert printed["alternatives"] == []
    assert printed["stability"] is None
    assert printed["labelled"] == 120


def test_a_lack_of_structure_is_said_wherever_the_result_goes(noise, save_npz, cli, store):
    path = save_npz("noise.npz", noise.graph.adjacency, noise.graph.features)
    printed = cli("run", "kmeans", path, "-k", 3, "--out", "out.xlsx", "--quiet").stdout
    assert f"Caution: This graph has {NO_STRUCTURE}" in printed
    assert NO_STRUCTURE in pd.read_excel("out.xlsx", sheet_name="cautions")["caution"][0]
    (record,) = store().runs("run")
    assert NO_STRUCTURE in record.data.tags["cautions"]
    page = graphclust.write_report(record.info.run_id, "page.html").read_text()
    assert page.index(NO_STRUCTURE) < page.index("<table")


@pytest.mark.parametrize(
    ("method", "k"), [(Certain, 3), (Certain, "auto"), ("auto", 3), ("louvain", None)]
)
def test_noise_gets_one_caution_and_no_confidence_beyond_chance(noise, method, k):
    result = run(method, noise, k=k)
    (caution,) = result.to_dict()["cautions"]
    assert NO_STRUCTURE in caution
    if method != "louvain":
        assert result.assignments()["confidence"].max() <= 1 / result.clusters + 1e-3


def test_confidence_is_the_methods_own_probability_where_there_is_structure(easy):
    result = run("auto", easy)
    own = result.probabilities().set_index("node").max(axis=1)
    np.testing.assert_allclose(result.assignments()["confidence"], own, atol=1e-6)


def test_a_node_without_edges_or_features_has_the_confidence_of_chance(easy):
    adjacency = sp.block_diag([easy.graph.adjacency, [[0]]])
    features = np.vstack([graphclust.dense(easy.graph.features), np.zeros(60)])
    confidence = run(Certain, Dataset(Graph(adjacency, features)), k=4).assignments()["confidence"]
    assert confidence.tolist() == [1] * 120 + [0.25]


def test_sparse_probabilities_make_a_table_unless_it_is_too_large(easy, monkeypatch):
    result = run(Certain, easy)
    assert result.probabilities().set_index("node").sum().tolist() == [40] * 3
    monkeypatch.setattr(node_tables, "MAX_TABLE_VALUES", 100)
    with pytest.raises(InputError, match="120 rows and 3 columns, which is too large"):
        run(Certain, easy, out="out.csv", probabilities="probabilities.csv")
    assert len(pd.read_csv("out.csv")) == 120


def test_fewer_clusters_than_were_asked_for_and_a_methods_own_cautions(easy, store):
    class Wary(Clusterer):
        def cluster(self, graph):
            self.cautions_ = ["It is a guess.", "It is a guess.", "x" * 9000]
            return easy.labels

    result = run(Wary, easy, k=5, track=True)
    assert result.cautions == [
        "It is a guess.",
        "x" * 9000,
        "Wary found 3 clusters, fewer than the 5 asked for.",
    ]
    tag = store().get_run(result.run_id).data.tags["cautions"]
    assert tag.startswith("It is a guess.\nxxx")
    assert len(tag) <= 5000


def test_ignored_weights_are_a_caution_unless_they_are_all_equal(easy):
    adjacency = 2 * easy.graph.adjacency
    assert run("kmeans", Dataset(Graph(adjacency, easy.graph.features)), k=3).cautions == []
    adjacency.data[:20] = 3
    weighted = Dataset(Graph(adjacency, easy.graph.features))
    (caution,) = run("kmeans", weighted, k=3).cautions
    assert "weights" in caution
    assert "kmeans" in caution
    assert run("louvain", weighted).cautions == []


def test_a_previous_k_that_no_longer_fits_is_kept_but_the_better_one_is_named(easy):
    run("kmeans", easy, k=3, out="three.csv")
    assert run("kmeans", easy, previous="three.csv").cautions == []
    run("kmeans", easy, k=8, out="eight.csv")
    result = run("kmeans", easy, previous="eight.csv")
    assert result.clusters == 8
    (caution,) = result.cautions
    assert "k = 8 no longer fits" in caution
    assert "k = 3" in caution


@pytest.mark.parametrize(("n_labelled", "k_source"), [(29, "auto"), (30, "labels")])
def test_few_labels_do_not_set_k_and_their_scores_say_how_many(
    easy, save_npz, cli, cli_json, n_labelled, k_source
):
    labels = np.full(120, -1)
    labels[np.flatnonzero(easy.labels == 0)[: n_labelled - 10]] = 0
    labels[np.flatnonzero(easy.labels == 1)[:10]] = 1
    path = save_npz("few.npz", easy.graph.adjacency, easy.graph.features, labels=labels)
    printed = cli_json("run", "kmeans", path, "--no-track")
    assert printed["k_source"] == k_source
    assert printed["k"] == {"auto": 3, "labels": 2}[k_source]
    assert printed["labelled"] == n_labelled
    assert any(f"only {n_labelled} of the 120 nodes" in text for text in printed["cautions"])
    coverage = f"{n_labelled} of 120 nodes"
    assert coverage in cli("run", "kmeans", path, "--no-track").stdout
    assert coverage in graphclust.write_report(run("kmeans", path), "page.html").read_text()


def test_a_method_may_choose_k_itself_once_for_each_setting(easy):
    calls = []

    class Counting(Certain):
        answer: int = graphclust.param(2)

        def choose_k(self, graph):
            calls.append(self.answer)
            evidence = graphclust.selection.choose_k(graph).evidence
            return Count(self.answer, evidence, beyond_chance=True, near_ties=[3])

    for seed, answer in [(0, 2), (1, 2), (0, 4)]:
        result = run(Counting, easy, k="auto", seed=seed, params={"answer": answer})
        assert result.clusters == answer
        (caution,) = result.cautions
        assert "near tie" in caution
    assert calls == [2, 4]


def test_another_grouping_is_named_and_asking_for_it_counts_its_own_k(
    two_groupings, save_npz, cli, cli_json
):
    graph = two_groupings.graph
    path = save_npz("two.npz", graph.adjacency, graph.features)
    printed = cli("run", "auto", path, "-p", "by=communities").stdout
    assert "3 clusters (seed 0)" in printed
    assert "Ask for it with -p by=attributes" in printed
    assert cli("report", "auto-two").exit_code == 0
    assert "-p by=attributes" in Path("report.html").read_text()

    by_attributes = cli_json("run", "auto", path, "-p", "by=attributes", "--no-track")
    assert by_attributes["k"] == 2
    alternatives = {other["by"]: other["clusters"] for other in by_attributes["alternatives"]}
    assert alternatives["communities"] == 3


def test_a_grouping_without_its_data_is_refused_before_k_is_chosen(easy):
    with pytest.raises(InputError, match="by=attributes needs node features"):
        run("auto", Dataset(Graph(easy.graph.adjacency)), params={"by": "attributes"})
