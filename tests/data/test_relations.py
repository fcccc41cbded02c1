"""Several relations over the same nodes, of which some may be noise."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from graphclust import InputError, generate, load

GOOD = generate(600, 3, degree=8, homophily=0.9, signal=0.5)


def random_edges(degree):
    return sp.random_array((600, 600), density=degree / 1200, rng=0, format="csr") != 0


def as_edge_list(matrices):
    return pd.concat(
        pd.DataFrame(np.transpose(matrix.nonzero()), columns=["source", "target"]).assign(type=name)
        for name, matrix in matrices.items()
    )


@pytest.mark.parametrize("features", [GOOD.graph.features, None], ids=["features", "edges alone"])
def test_a_dense_relation_of_noise_does_not_drown_a_good_one(features):
    dataset = load({"good": GOOD.graph.adjacency, "noise": random_edges(60)}, features)
    weights = {relation.name: relation.weight for relation in dataset.relations}
    assert weights["good"] == 1
    assert weights["noise"] < 0.05
    sources, targets = dataset.graph.adjacency.nonzero()
    assert np.mean(GOOD.labels[sources] == GOOD.labels[targets]) > 0.75


def test_relations_that_are_equally_good_are_kept_whole():
    edges = as_edge_list({"any": sp.triu(GOOD.graph.adjacency)})
    edges["type"] = np.random.default_rng(0).choice(["mail", "phone"], len(edges), p=[0.8, 0.2])
    dataset = load(edges, GOOD.graph.features)
    assert [relation.weight for relation in dataset.relations] == [1, 1]
    assert dataset.graph.n_edges == GOOD.graph.n_edges


def test_the_order_of_the_rows_has_no_effect_and_the_weights_are_shown(cli, edges_of):
    edges = as_edge_list({"good": sp.triu(GOOD.graph.adjacency), "noise": random_edges(30)})
    edges.sample(frac=1, random_state=0).to_csv("edges.csv", index=False)
    assert edges_of(load("edges.csv")) == edges_of(load(edges))
    assert "weight 1" in cli("inspect", "edges.csv").stdout
    assert "'good' 1, 'noise' 0" in cli("run", "leiden", "edges.csv", "--no-track").stderr

    stacked = load("edges.csv", relation_column="none")
    assert stacked.relations == []
    assert edges_of(stacked) == edges_of(load(edges.drop(columns="type")))


def test_a_column_of_directions_holds_no_relations(write):
    file = write("edges.csv", "Source,Target,Type\na,b,Directed\nb,c,Undirected\n")
    assert load(file).relations == []


def test_the_case_of_a_relations_name_is_ignored(write):
    file = write("edges.csv", "from,to,layer\na,b,mail\nb,c,Mail\nc,d,phone\n")
    assert [relation.edges for relation in load(file).relations] == [2, 1]


def test_relations_need_the_same_nodes():
    with pytest.raises(InputError, match="a has 2, b has 3"):
        load({"a": np.eye(2), "b": np.eye(3)})
