"""Keeping the cluster numbers of an earlier run when the data has changed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graphclust
from graphclust import Dataset, Graph, InputError

ALL_NODES = graphclust.generate(330, 4, degree=14, homophily=0.9, signal=0.7)
IDS = np.array(["=1+1", "007", "7", "NA", *(f"user {n}" for n in range(4, 330))])


def snapshot(nodes):
    """Return the dataset as it is at a time when only `nodes` are present."""
    graph = Graph(ALL_NODES.graph.adjacency[nodes][:, nodes], ALL_NODES.graph.features[nodes])
    return Dataset(graph, ids=IDS[nodes])


def run(data, **options):
    return graphclust.run("auto", data, track=False, quiet=True, **options)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "graphml"])
def test_numbers_and_k_carry_over_from_every_format(suffix):
    first = run(snapshot(np.arange(300)), k=4, out=f"may.{suffix}").assignments()
    # The largest cluster shrinks to the smallest, which alone would renumber them all.
    departed = np.flatnonzero(first["cluster"] == 0)[-20:]
    june = snapshot(np.setdiff1d(np.arange(330), departed))
    second = run(june, previous=f"may.{suffix}", changes="changes.csv")
    assert second.k_source == "previous"
    assert second.clusters == 4
    assert second.change_counts == {"stayed": 280, "moved": 0, "new": 30, "departed": 20}
    both = first.merge(second.assignments(), on="node")
    assert (both["cluster_x"] == both["cluster_y"]).all()
    # Numbering by size would have given many nodes another number.
    assert (second.labels != second.estimator.labels_).mean() > 0.4
    changes = pd.read_csv("changes.csv").groupby("change")["node"]
    assert changes.apply(set).to_dict() == {"new": set(IDS[300:]), "departed": set(IDS[departed])}


def test_a_mover_is_named_and_a_new_cluster_gets_an_unused_number():
    # The earlier run called the third class noise, and put one node in the wrong cluster.
    before = np.array([5, 9, 9, 2])[ALL_NODES.labels]
    before[ALL_NODES.labels == 2] = -1
    mover = np.flatnonzero(ALL_NODES.labels == 0)[5]
    before[mover] = 9
    # This is how Excel saves the file in a locale with decimal commas.
    rows = "".join(f"{node};{cluster},0\r\n" for node, cluster in zip(IDS, before, strict=True))
    Path("old.csv").write_text(f"Node;Cluster\r\n{rows}", encoding="utf-8-sig")
    result = run(snapshot(np.arange(330)), k=4, previous="old.csv")
    assert (result.labels == np.array([5, 9, 10, 2])[ALL_NODES.labels]).all()
    moved = result.changes().query("previous >= 0")
    assert moved.to_numpy().tolist() == [[IDS[mover], "moved", 9, 5]]
    likeliest = result.probabilities().set_index("node").idxmax(axis=1)
    assert likeliest.tolist() == [f"cluster_{number}" for number in result.labels]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,cluster\na,0\nb,1\n", "share no node"),
        ("cluster,confidence\n0,1\n1,1\n", "Unknown column 'node'"),
        ("node,group\n7,0\n007,1\n", "Unknown column 'cluster'"),
        ("node,cluster\n7,0\n007,north\n", "line 3.*'north'"),
        ("node,cluster\n7,0\n7,1\n", "'7' is in two clusters"),
    ],
)
def test_a_file_that_is_no_earlier_result_is_refused(text, message):
    Path("old.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run(snapshot(np.arange(50)), previous="old.csv")


# Its clusters are weak enough for two seeds to disagree.
NOISY = graphclust.generate(630, 4, degree=5, homophily=0.65, signal=0.25)


@pytest.mark.parametrize("method", ["auto", "louvain"])
def test_the_same_data_moves_no_node_and_a_little_more_moves_few(method):
    def fit(data, **options):
        return graphclust.run(method, data, track=False, quiet=True, **options)

    k = {"k": 4} if method == "auto" else {}
    old = Graph(NOISY.graph.adjacency[:600, :600], NOISY.graph.features[:600])
    first = fit(old, out="a.csv", **k)
    again = fit(old, previous="a.csv", seed=1)
    assert (again.estimator.labels_ != first.labels).any()
    assert again.change_counts["moved"] == 0
    assert again.metrics == first.metrics

    grown = fit(NOISY.graph, previous="a.csv", out="b.csv")
    assert grown.change_counts["new"] == 30
    assert grown.change_counts["moved"] < 12
    assert fit(NOISY.graph, previous="b.csv").change_counts["moved"] == 0
    assert (grown.model.labels == grown.labels).all()


@pytest.mark.parametrize("n_changed", [1, 40])
def test_the_nodes_whose_data_changed_are_those_that_move(n_changed):
    before = ALL_NODES.labels.copy()
    changed = np.random.default_rng(0).choice(330, n_changed, replace=False)
    before[changed] = (before[changed] + 1) % 4
    pd.DataFrame({"node": IDS, "cluster": before}).to_csv("old.csv", index=False)
    result = run(snapshot(np.arange(330)), previous="old.csv")
    assert set(result.changes()["node"]) == set(IDS[changed])


def test_clusters_that_no_longer_suit_the_data_are_given_up():
    pd.DataFrame({"node": IDS, "cluster": np.arange(330) % 4}).to_csv("old.csv", index=False)
    result = run(snapshot(np.arange(330)), previous="old.csv")
    assert pd.crosstab(result.labels, ALL_NODES.labels).max().sum() == 330
    assert "no longer suit the data" in result.cautions[0]


def test_a_method_that_finds_k_gives_a_new_community_its_own_cluster():
    options = {"track": False, "quiet": True}
    graphclust.run("louvain", snapshot(ALL_NODES.labels < 3), out="a.csv", **options)
    result = graphclust.run("louvain", snapshot(np.arange(330)), previous="a.csv", **options)
    assert result.change_counts["moved"] == 0
    (number,) = set(result.labels[ALL_NODES.labels == 3])
    assert number > pd.read_csv("a.csv")["cluster"].max()


def test_the_previous_file_is_not_replaced():
    run(snapshot(np.arange(50)), k=2, out="a.csv")
    with pytest.raises(InputError, match="it is an input"):
        run(snapshot(np.arange(60)), previous="a.csv", out="a.csv", overwrite=True)
