import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from graphclust.manifold import exact_neighbours, tsne
from graphclust.manifold.repulsion import Repulsion
from graphclust.manifold.tsne import _gaussians, affinities, attraction


def nearest(points, count):
    distances = cdist(points, points).astype(np.float32)
    return exact_neighbours(distances.__getitem__, len(points), count, np.random.default_rng(0))


def kernel_and_offsets(points):
    offsets = points[:, :, None].astype(np.float64) - points[:, None, :]
    return 1 / (1 + np.square(offsets).sum(axis=0)), offsets


@pytest.mark.parametrize("n", [2, 17, 1000])
@pytest.mark.parametrize("spread", [0.01, 1, 30])
@pytest.mark.parametrize("stale", [False, True])
def test_repulsion_is_close_to_the_sum_over_all_pairs(n, spread, stale):
    points, earlier = spread * np.random.default_rng(0).standard_normal((2, 2, n), dtype=np.float32)
    push, total = Repulsion(earlier if stale else points)(points)
    kernel, offsets = kernel_and_offsets(points)
    exact = (kernel**2 * offsets).sum(axis=2)
    assert total == pytest.approx(kernel.sum() - n, rel=0.03)
    assert np.linalg.norm(push - exact) < 0.05 * np.linalg.norm(exact)


def test_attraction_equals_the_dense_formula():
    rng = np.random.default_rng(0)
    joint = affinities(nearest(rng.random((50, 5)), 15), 5)
    points = rng.standard_normal((2, 50), dtype=np.float32)
    kernel, offsets = kernel_and_offsets(points)
    pull = attraction(
        joint.indptr.astype(np.int64), joint.indices.astype(np.uint32), joint.data, points
    )
    np.testing.assert_allclose(pull, (joint.toarray() * kernel * offsets).sum(axis=2), atol=1e-7)
    assert joint.sum() == pytest.approx(1) and (joint != joint.T).nnz == 0


def test_each_gaussian_has_the_perplexity_asked_for():
    distances = nearest(np.random.default_rng(0).random((100, 5)), 60).distances
    np.testing.assert_allclose(np.exp(entropy(_gaussians(distances**2, 20.0), axis=1)), 20, 0.01)


def test_the_map_keeps_neighbourhoods():
    digits = load_digits().data[:600]
    assert trustworthiness(digits, tsne(nearest(digits, 90), 30, np.random.default_rng(0))) > 0.985
