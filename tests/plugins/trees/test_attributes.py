"""The trees over the attributes."""

import numpy as np
import pytest

from graphclust import Column, Graph
from graphclust_plugins.trees import UET
from graphclust_plugins.trees.attributes import AttributeForest


def edgeless_graph(features, columns=None):
    return Graph(np.zeros((len(features), len(features))), features, columns)


def literal_similarity(features, categorical, max_leaf_size, n_trees, rng):
    """Return the share of trees in which each two rows share a leaf, by plain recursion."""
    shared = np.zeros((len(features), len(features)))

    def grow(rows, unused):
        if len(rows) > max_leaf_size and unused:
            column = unused[rng.integers(len(unused))]
            values = features[rows, column]
            if categorical[column]:
                left = values == rng.choice(values)
            else:
                left = values <= rng.uniform(values.min(), values.max())
            if not left.all():
                for side in (rows[left], rows[~left]):
                    grow(side, [other for other in unused if other != column])
                return
        shared[np.ix_(rows, rows)] += 1

    for _ in range(n_trees):
        grow(np.arange(len(features)), list(range(features.shape[1])))
    return shared / n_trees


@pytest.mark.parametrize("leaf_share", [0.1, 1 / 3])
def test_the_kernel_draws_the_same_trees_as_the_literal_recursion(leaf_share):
    rng = np.random.default_rng(0)
    signed = rng.normal(size=24)
    mostly_zero = rng.normal(size=24)
    mostly_zero[rng.random(24) >= 0.4] = 0
    negative = rng.random(24) - 5
    binary = rng.random(24) < 0.2
    category = rng.integers(4, size=24)
    features = np.column_stack([signed, mostly_zero, negative, binary, category])
    kinds = ["numeric"] * 4 + ["categorical"]
    columns = [Column(f"x{j}", kind, f"x{j}") for j, kind in enumerate(kinds)]
    categorical = [kind == "categorical" for kind in kinds]
    method = UET(attribute_trees=20_000, leaf_share=leaf_share)
    similarity = 1 - method.dissimilarity(edgeless_graph(features, columns)) ** 2
    literal = literal_similarity(features, categorical, 24 * leaf_share, 3000, rng)
    assert np.abs(similarity - literal).max() < 0.04


@pytest.mark.parametrize("n_leaves", [5, 1000])
def test_leaves_are_told_apart_however_many_there_are(n_leaves):
    leaves = np.random.default_rng(0).integers(n_leaves, size=(70, 40), dtype=np.uint16)
    share_apart = (leaves[:, :, None] != leaves[:, None, :]).mean(axis=0)
    np.testing.assert_allclose(AttributeForest(leaves).matrix(), np.sqrt(share_apart), rtol=1e-6)


def test_a_category_is_one_column_however_it_is_encoded():
    rng = np.random.default_rng(0)
    number = rng.random(30)
    city = rng.integers(4, size=30)
    age = Column("age", "numeric", "age")
    coded = edgeless_graph(
        np.column_stack([number, city + 1]), [age, Column("city", "categorical", "city")]
    )
    one_hot = edgeless_graph(
        np.column_stack([number, np.eye(4)[city]]),
        [age, *(Column(f"city={j}", "categorical", "city") for j in range(4))],
    )
    assert np.array_equal(UET().dissimilarity(coded), UET().dissimilarity(one_hot))


def test_categories_have_no_order_and_numbers_do():
    values = np.arange(4.0)[:, None]
    category = edgeless_graph(values, [Column("c", "categorical", "c")])
    as_category = UET(attribute_trees=5000).dissimilarity(category)[0, 1:]
    assert np.ptp(as_category) < 0.03
    assert (np.diff(UET().dissimilarity(edgeless_graph(values))[0]) > 0.1).all()


def test_constant_columns_and_units_change_nothing():
    features = np.random.default_rng(0).normal(size=(30, 3))
    padded = np.column_stack([np.zeros(30), features * [1024, 1, 1 / 64], np.full(30, 7)])
    assert np.array_equal(
        UET().dissimilarity(edgeless_graph(features)), UET().dissimilarity(edgeless_graph(padded))
    )
    assert not UET().dissimilarity(edgeless_graph(np.ones((5, 2)))).any()
