import numpy as np
import pytest

from graphclust import Column, Graph
from graphclust_plugins.trees import UET


def table(features, columns=None):
    return Graph(np.zeros((len(features), len(features))), features, columns)


def literal_similarity(features, categorical, largest_leaf, n_trees, rng):
    shared = np.zeros((len(features), len(features)))

    def grow(rows, unused):
        if len(rows) > largest_leaf and unused:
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
    numbers = [
        rng.normal(size=24),
        rng.normal(size=24) * (rng.random(24) < 0.4),
        rng.random(24) - 5,
    ]
    features = np.column_stack([*numbers, rng.random(24) < 0.2, rng.integers(4, size=24)])
    categorical = [False] * 4 + [True]
    columns = [
        Column(f"{j}", ("numeric", "categorical")[c], f"{j}") for j, c in enumerate(categorical)
    ]
    found = UET(attribute_trees=20_000, leaf_share=leaf_share).dissimilarity(
        table(features, columns)
    )
    literal = literal_similarity(features, categorical, 24 * leaf_share, 3000, rng)
    assert np.abs(1 - found**2 - literal).max() < 0.04


def test_a_category_is_one_column_however_it_is_encoded():
    rng = np.random.default_rng(0)
    number, city = rng.random(30), rng.integers(4, size=30)
    age = Column("age", "numeric", "age")
    coded = table(np.column_stack([number, city + 1]), [age, Column("city", "categorical", "city")])
    one_hot = table(
        np.column_stack([number, np.eye(4)[city]]),
        [age, *(Column(f"city={j}", "categorical", "city") for j in range(4))],
    )
    assert np.array_equal(UET().dissimilarity(coded), UET().dissimilarity(one_hot))


def test_categories_have_no_order_and_numbers_do():
    values = np.arange(4.0)[:, None]
    category = table(values, [Column("c", "categorical", "c")])
    as_category = UET(attribute_trees=5000).dissimilarity(category)[0, 1:]
    assert np.ptp(as_category) < 0.03
    assert (np.diff(UET().dissimilarity(table(values))[0]) > 0.1).all()


def test_constant_columns_and_units_change_nothing():
    features = np.random.default_rng(0).normal(size=(30, 3))
    padded = np.column_stack([np.zeros(30), features * [1024, 1, 1 / 64], np.full(30, 7)])
    assert np.array_equal(UET().dissimilarity(table(features)), UET().dissimilarity(table(padded)))
    assert not UET().dissimilarity(table(np.ones((5, 2)))).any()
