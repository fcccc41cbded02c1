"""Clusters within clusters."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import graphclust
from graphclust import Graph, InputError
from graphclust.data.own_outputs import is_own_output

# Two groups have three parts each, and a third has none.
PARTS = np.repeat([0, 1, 2, 3, 4, 5, 6], [30] * 6 + [60])
GROUPS = PARTS // 3


@pytest.fixture(scope="module")
def nested():
    rng = np.random.default_rng(0)
    chance = np.where(PARTS[:, None] == PARTS, 0.5, np.where(GROUPS[:, None] == GROUPS, 0.1, 0.002))
    features = 20 * np.eye(3)[GROUPS] @ rng.normal(size=(3, 7)) + 8 * np.eye(7)[PARTS]
    return Graph(np.triu(rng.random((240, 240)) < chance), features + rng.normal(size=(240, 7)))


@pytest.mark.parametrize(("method", "k", "levels"), [("kmeans", 3, 2), ("louvain", None, 3)])
def test_a_cluster_is_split_only_where_it_has_parts(nested, method, k, levels):
    options = {"k": k, "levels": levels, "track": False, "quiet": True}
    result = graphclust.run(method, nested, out="a.csv", **options)
    table = pd.read_csv("a.csv", dtype=str)
    assert list(table) == ["node", "cluster", "cluster_2", "cluster_3"][: levels + 1]
    assert (table["cluster_2"].str.rpartition(".")[0] == result.labels.astype(str)).all()
    assert adjusted_rand_score(PARTS, table["cluster_2"]) > 0.97
    assert adjusted_rand_score(table["cluster_2"], table.iloc[:, -1]) == 1
    assert is_own_output(Path("a.csv"))


def test_absurd_levels_are_refused(nested):
    for levels in (0, 1000):
        with pytest.raises(InputError, match="levels"):
            graphclust.run("louvain", nested, levels=levels, track=False, quiet=True)
