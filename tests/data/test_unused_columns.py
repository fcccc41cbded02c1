"""Columns of a node table that would give away an answer, and vectors that must not be lost."""

import numpy as np
import pandas as pd
import pytest

from graphclust import load

N_NODES = 30
GROUPS = np.arange(N_NODES) % 3


@pytest.fixture
def load_with():
    def load_with(options=None, **columns):
        ids = [f"n{node}" for node in range(N_NODES)]
        ages = np.random.default_rng(0).uniform(20, 60, N_NODES)
        pd.DataFrame({"source": ids, "target": np.roll(ids, 1)}).to_csv("e.csv", index=False)
        pd.DataFrame({"id": ids, "age": ages, **columns}).to_csv("n.csv", index=False)
        return load("e.csv", "n.csv", **options or {})

    return load_with


def test_a_constant_label_is_no_label(load_with):
    assert load_with(label="Person").labels is None
    assert load_with({"label_column": "kind"}, kind="Person").labels is None


@pytest.mark.parametrize(
    "name", ["cluster", "cluster_x", "modularity_class", "leiden", "seurat_clusters", "communityId"]
)
def test_an_earlier_clustering_is_neither_truth_nor_feature(load_with, name):
    dataset = load_with(**{name: GROUPS, "confidence": np.linspace(0.5, 1, N_NODES)})
    assert (dataset.labels, dataset.graph.n_features) == (None, 1)


def test_the_user_can_ask_for_a_clustering_in_either_role(load_with):
    assert load_with({"label_column": "cluster"}, cluster=GROUPS).n_classes == 3
    assert load_with({"kinds": {"cluster": "categorical"}}, cluster=GROUPS).graph.n_features == 4


def test_measurements_with_such_names_stay(load_with):
    measured = np.linspace(0.51, 0.99, N_NODES)
    assert load_with(cluster_density=measured, confidence=measured**2).graph.n_features == 3


def test_a_copy_of_the_labels_is_left_out_but_a_good_feature_is_not(load_with):
    dataset = load_with(
        label=np.array(["red", "green", "blue"])[GROUPS],
        code=7 * GROUPS,
        warm=np.where(GROUPS == 0, "yes", "no"),
    )
    roles = {role.column: role.role for role in dataset.roles}
    assert roles["code"] == "unused: a copy of the labels"
    assert not roles["warm"].startswith("unused")


@pytest.mark.parametrize("form", ["[{}, {}, {}]", "[{} {} {}]", "{};{};{}", "({},{},{})"])
def test_a_vector_in_a_cell_gives_a_feature_for_each_dimension(load_with, form):
    vectors = np.random.default_rng(1).normal(size=(N_NODES, 3)).round(3)
    dataset = load_with({"ignore": ["age"]}, embedding=[form.format(*row) for row in vectors])
    rows = [int(node[1:]) for node in dataset.ids]
    centred = vectors[rows] - vectors.mean(axis=0)
    assert np.allclose(dataset.graph.features, centred / np.sqrt(centred.var(0).sum()), atol=1e-5)
