"""Each node's role, and the tables of nodes and of nested clusters."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import rankdata, zscore

import graphclust
from graphclust import Graph
from graphclust.report import node_roles


@pytest.mark.parametrize("features", ["words", "gaussian"])
@pytest.mark.parametrize("max_dense_centres", [0, node_roles.MAX_DENSE_CENTRES])
def test_typicality_follows_its_definition(features, max_dense_centres, monkeypatch):
    monkeypatch.setattr("graphclust.system.bands.BAND_VALUES", 256)
    monkeypatch.setattr(node_roles, "MAX_DENSE_CENTRES", max_dense_centres)
    dataset = graphclust.generate(90, 3, features=features)
    graph = dataset.graph
    adjacency = graph.adjacency.toarray()
    values = sp.csr_array(graph.features).toarray().astype(float)
    typicality, _, is_outlier = node_roles.find_roles(graph, 10 * dataset.labels, 90)
    for cluster in range(3):
        is_member = dataset.labels == cluster
        inside = adjacency[is_member][:, is_member].sum(axis=1)
        by_links = inside / np.maximum(adjacency[is_member].sum(axis=1), 1) * np.log1p(inside)
        own = values[is_member]
        if features == "words":
            unit_rows = own / np.linalg.norm(own, axis=1, keepdims=True)
            by_features = unit_rows @ (own.mean(axis=0) - values.mean(axis=0))
            usual_length = np.median(np.count_nonzero(values, axis=1))
            by_features *= np.minimum(np.count_nonzero(own, axis=1) / usual_length, 1)
        else:
            by_features = -np.linalg.norm(own - own.mean(axis=0), axis=1)
        fit = np.tanh(zscore(by_links)) + zscore(by_features) - 100 * is_outlier[is_member]
        assert typicality[is_member] == pytest.approx(rankdata(fit, "max") / is_member.sum())


def test_a_text_of_one_common_word_is_not_the_most_typical():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1], 50)
    words = np.zeros((100, 60))
    for node, group in enumerate(groups):
        words[node, 1 + 20 * group + rng.choice(20, 6, replace=False)] = 1
    words[:30, 0] = 1
    words[0, 1:] = 0
    roles = node_roles.find_roles(Graph(np.zeros((100, 100)), words), groups, 100)
    assert roles.typicality[0] < 0.5


def test_nodes_that_are_alike_are_equally_typical():
    roles = node_roles.find_roles(Graph(np.ones((5, 5)), np.ones((5, 2))), np.zeros(5, int), 5)
    assert roles.typicality.tolist() == [1] * 5
    assert not roles.is_outlier.any()


def test_the_workbook_has_each_nodes_role_and_nested_clusters(cliques, result_with):
    groups = np.repeat([0, 1, -1], [40, 30, 4])
    nodes = pd.DataFrame(
        {
            "id": 10**17 + np.arange(74),
            "name": [f"=Person {number}" for number in range(74)],
            "age": np.where(groups == 0, 30, 60) + np.arange(74) % 3,
        }
    )
    nodes.loc[5, "age"] = 90
    ids = nodes["id"]
    dataset = cliques(nodes, groups, [(ids[3], ids[n]) for n in range(50, 54)], ignore="name")
    # The node 69 is put in the first cluster, though its edges are all in the second.
    groups[69] = 0
    parts = np.where(groups == 0, np.arange(74) % 11, groups.clip(max=0))
    result = result_with(dataset, groups, [parts])

    table = result.members()
    assert table["name"].tolist() == nodes["name"].tolist()
    assert table.query("bridge")["bridges_to"].to_dict() == {3: 1}
    assert np.flatnonzero(table["outlier"]).tolist() == [5, 69, 70, 71, 72, 73]
    assert table["typicality"][[5, 69, 70]].max() <= 2 / 41 + 1e-4
    assert table["cluster_2"][[1, 10, 40, 70]].tolist() == ["0.1", "0.10", "1.0", "-1"]
    assert table["cluster_2_name"][40] == table["cluster_name"][40] == "high age"

    summary = result.summary()
    assert summary["cluster"].tolist() == ["0", *(f"0.{part}" for part in range(11)), "1", "1.0"]
    assert summary.groupby("level")["size"].sum().tolist() == [70, 70]
    assert summary.query("level == 2")["name"].is_unique

    result_with(dataset, groups, out="out.xlsx")
    sheet = pd.read_excel("out.xlsx", sheet_name="members", dtype={"node": str})
    assert sheet["node"].tolist() == ids.astype(str).tolist()
    for column in ("name", "typicality", "bridge", "outlier"):
        assert sheet[column].tolist() == table[column].tolist()


def test_two_mode_clusters_are_described_by_the_wanted_side(result_with):
    rows = [(f"user{n}", f"item{n % 2}{kind}") for n in range(20) for kind in "ab"]
    dataset = graphclust.load(pd.DataFrame(rows, columns=["source", "target"]), two_mode="source")
    labels = [int(node[-1] if node.startswith("user") else node[-2]) % 2 for node in dataset.ids]
    result = result_with(dataset, labels)
    assert result.summary()[["size", "share of edges inside"]].values.tolist() == [[10, 1]] * 2
    assert sorted(result.account()["run"]["members"]["ids"]) == sorted(result.members()["node"])
    assert len(result.members()) == 20
