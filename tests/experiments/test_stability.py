"""`--stability`: how well the clusters and k recur on resampled data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphclust
from graphclust import Clusterer, Dataset, Graph
from graphclust.core.neighbour_graph import nearest_neighbour_graph
from graphclust.experiments.stability import best_jaccard, resample


class Fickle(Clusterer):
    """Keeps together the nodes whose feature is positive, and splits the rest at random."""

    needs_k = False

    def cluster(self, graph):
        rng = np.random.default_rng(self.random_state)
        at_random = rng.integers(1, rng.integers(3, 7), graph.n_nodes)
        return np.where(graph.features[:, 0] > 0, 0, at_random)


def test_clear_clusters_are_stable_wherever_the_result_goes(easy, save_npz, cli_json, store):
    path = save_npz("easy.npz", easy.graph.adjacency, easy.graph.features)
    printed = cli_json("run", "ssgc", path, "--stability", "--out", "out.xlsx")
    stability = printed["stability"]
    assert printed["cautions"] == []
    assert stability["resampled_ks"] == [3] * 10
    assert stability["k_share"] == 1
    figures = [cluster["stability"] for cluster in stability["clusters"]]
    assert len(figures) == 3
    assert min(figures) > 0.9

    sheets = pd.read_excel("out.xlsx", sheet_name=None)
    assert sheets["summary"]["stability"].tolist() == figures
    assert sheets["stability"]["stability"].tolist() == figures
    assert sheets["stability of k"]["k"].tolist() == [3] * 10
    client = store()
    assert client.get_run(printed["run_id"]).data.metrics["stability/min"] == min(figures)
    stored = pd.read_csv(client.artifact(printed["run_id"], "stability.csv"))
    assert stored["stability"].tolist() == figures
    page = graphclust.write_report(printed["run_id"], "page.html").read_text()
    assert "10 of 10 resamples gave k = 3" in page


def test_unstable_clusters_and_k_are_named_under_the_previous_runs_numbers(easy):
    is_steady = easy.labels == 0
    graph = Graph(easy.graph.adjacency, np.where(is_steady, 1, -1)[:, None])
    earlier = pd.DataFrame({"node": range(120), "cluster": np.where(is_steady, 70, 80)})
    earlier.to_csv("earlier.csv", index=False)

    def run(labels):
        data = Dataset(graph, labels)
        return graphclust.run(Fickle, data, previous="earlier.csv", stability=True, track=False)

    result = run(labels=None)
    figures = result.summary().set_index("cluster")["stability"]
    assert figures[70] == 1
    assert figures.drop(70).max() < 0.5
    about_clusters, about_k = result.cautions
    assert about_clusters.startswith("Cluster 80 is unstable")
    assert "The number of clusters is unstable" in about_k
    assert run(easy.labels).stability.to_dict() == result.stability.to_dict()


def test_the_terminal_lists_only_the_least_stable_of_many_clusters(cli):
    Path("pairs.csv").write_text("".join(f"{node},{node + 1}\n" for node in range(0, 4000, 2)))
    printed = cli("run", "louvain", "pairs.csv", "--stability", "--no-track", "--quiet").stdout
    assert printed.count("  cluster ") == 12
    assert "1,988 more" in printed
    assert len(printed) < 2000


def test_a_resample_drops_a_tenth_of_the_nodes_and_of_the_edges_between_the_rest(easy):
    nodes, resampled = resample(easy.graph, has_neighbour_edges=False, seed=0)
    assert len(nodes) == 108
    induced = easy.graph.adjacency[nodes][:, nodes]
    assert resampled.adjacency.nnz == pytest.approx(0.9 * induced.nnz, abs=2)
    assert (resampled.adjacency > induced).nnz == 0


def test_a_tables_neighbours_are_found_again_for_each_resample():
    smallest_degrees = []

    class Watching(Fickle):
        def cluster(self, graph):
            smallest_degrees.append(graph.adjacency.sum(axis=1).min())
            return super().cluster(graph)

    features = np.random.default_rng(0).normal(size=(100, 3))
    table = Dataset(Graph(nearest_neighbour_graph(features, 6), features))
    graphclust.run(Watching, table, stability=True, track=False)
    assert smallest_degrees == [6] * 11


def test_the_overlaps_are_those_of_the_literal_formula():
    labels, others = np.random.default_rng(0).integers(-1, 6, size=(2, 80))

    def jaccard(cluster, other):
        in_cluster = labels == cluster
        in_other = others == other
        return (in_cluster & in_other).sum() / (in_cluster | in_other).sum()

    expected = [max(jaccard(cluster, other) for other in range(6)) for cluster in range(6)]
    assert best_jaccard(labels, others, 6) == pytest.approx(expected)
    assert best_jaccard(labels, np.full(80, -1), 6).tolist() == [0] * 6
