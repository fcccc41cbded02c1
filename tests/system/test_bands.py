import numpy as np
import pytest
import scipy.sparse as sp

import graphclust
from graphclust.metrics import Scorer
from graphclust.system import bands


@pytest.fixture
def tiny_bands(monkeypatch):
    monkeypatch.setattr(bands, "BAND_VALUES", 7)


@pytest.mark.parametrize("density", [0, 0.02, 0.5])
@pytest.mark.parametrize("k", [0, 1])
def test_the_triangles_are_scipys(tiny_bands, density, k):
    matrix = sp.random_array((40, 40), density=density, format="csr", rng=0)
    assert (bands.upper_triangle(matrix, k) != sp.triu(matrix, k)).nnz == 0
    assert (bands.lower_triangle(matrix) != sp.tril(matrix)).nnz == 0


def test_bands_cover_every_row_once(tiny_bands):
    indptr = np.cumsum([0, 0, 30, 0, 1, 6, 7, 0, 0])
    rows, entries = zip(*bands.sparse_bands(indptr), strict=True)
    assert np.r_[rows].tolist() == list(range(8))
    assert np.r_[entries].tolist() == list(range(44))
    assert bands.by_bands(lambda rows: np.arange(9)[rows], 9, width=3).tolist() == list(range(9))


def test_column_sums_keep_the_later_rows_of_a_long_matrix():
    matrix = np.full((2**21, 2), 0.01, dtype=np.float32)
    matrix[0] = 10**6
    assert bands.column_sums(matrix) == pytest.approx([10**6 + 0.01 * 2**21] * 2, rel=1e-3)


def test_scores_and_descriptions_do_not_depend_on_the_size_of_a_band(monkeypatch):
    def measure():
        data = graphclust.generate(200, 3, features="gaussian", n_features=5, signal=1)
        adjacency = data.graph.adjacency * (1 + np.arange(200) % 3)
        graph = graphclust.Graph(adjacency, data.graph.features)
        result = graphclust.run("kmeans", graph, k=3, track=False, quiet=True)
        clusters = result.account()["run"]["clusters"]
        exact = [graph.fingerprint, [(c["traits"], c["bridges"], c["central"]) for c in clusters]]
        return exact, [*Scorer(graph)(data.labels).values(), *(c["inside"] for c in clusters)]

    exact, close = measure()
    monkeypatch.setattr(bands, "BAND_VALUES", 64)
    assert measure() == (exact, pytest.approx(close, rel=1e-4))
