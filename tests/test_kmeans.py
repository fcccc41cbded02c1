"""`k_means`, against the definition of k-means and against scikit-learn."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_info, threadpool_limits

from graphclust.centroids.lloyd import lloyd
from graphclust.centroids.points import Points
from graphclust.embedding import k_means, unit_rows
from graphclust.errors import InputError

LAYOUTS = [np.asarray, sp.csr_array]


def blobs(n_points, k, n_dimensions=8, gap=1.0):
    rng = np.random.default_rng(0)
    classes = np.arange(n_points) % k
    centres = gap * rng.standard_normal((k, n_dimensions), np.float32)
    return centres[classes] + rng.standard_normal((n_points, n_dimensions), np.float32), classes


def distances_to_means(points, labels, weights):
    members = [labels == label for label in range(labels.max() + 1)]
    means = [np.average(points[chosen], axis=0, weights=weights[chosen]) for chosen in members]
    return cdist(points, means, "sqeuclidean")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("n_points", "k", "sample"), [(900, 5, None), (9000, 5, 900), (900, 260, None)]
)
def test_points_are_nearest_their_own_means_at_an_inertia_like_scikit_learns(
    layout, is_weighted, n_points, k, sample
):
    points, _ = blobs(n_points, k)
    weights = np.random.default_rng(0).exponential(size=n_points) ** (2 * is_weighted)
    ours = k_means(layout(points), k, 0, 2, weights, sample, finish=True)
    theirs = KMeans(k, n_init=1, random_state=0).fit_predict(points, sample_weight=weights)

    distances = distances_to_means(points, ours, weights)
    assert np.mean(distances.argmin(axis=1) == ours) > 0.998
    their_inertia = weights @ distances_to_means(points, theirs, weights).min(axis=1)
    assert weights @ distances.min(axis=1) < 1.02 * their_inertia


def test_more_restarts_find_a_lower_inertia():
    points, _ = blobs(600, 30, gap=2)

    def inertia(seed, restarts):
        labels = k_means(points, 30, seed, restarts)
        return distances_to_means(points, labels, np.ones(600)).min(axis=1).sum()

    assert inertia(0, 30) < np.mean([inertia(seed, 1) for seed in range(5)])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e30, 0), (1e-30, 0)])
def test_the_unit_and_the_mean_of_the_points_do_not_matter(layout, scale, offset):
    points, classes = blobs(600, 4, gap=8)
    moved = points * np.float32(scale) + np.float32(offset)
    assert adjusted_rand_score(classes, k_means(layout(moved), 4, 0)) == 1


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_distinct", [1, 3, 7])
def test_equal_points_stay_together_when_clusters_are_left_over(layout, n_distinct):
    distinct, _ = blobs(n_distinct, 1, n_dimensions=37)
    classes = np.arange(501) % n_distinct
    assert adjusted_rand_score(classes, k_means(layout(distinct[classes]), 9, 0)) == 1


def test_an_empty_cluster_takes_the_farthest_point_that_has_weight():
    matrix = np.array([[0.0], [1.0], [10.0], [500.0]])
    points = Points.of(matrix, np.array([1.0, 1.0, 1.0, 0.0]), map)
    centres, _ = lloyd(points, np.array([[[0.0], [-99.0]]]), max_iter=10)
    assert centres.ravel().tolist() == pytest.approx([0.5, 10])


def test_a_few_far_points_get_a_cluster_although_restarts_see_a_sample():
    points, _ = blobs(20_000, 1)
    points[5:7] += 500
    labels = k_means(points, 2, 0, sample=200, finish=True)
    assert np.flatnonzero(labels == labels[5]).tolist() == [5, 6]


def test_a_seed_repeats_with_any_threads_and_leaves_their_number_alone():
    points, _ = blobs(12_000, 10, gap=0.5)

    def cluster(seed):
        return k_means(points, 10, seed, restarts=10, max_iter=6).tolist()

    with threadpool_limits(1):
        alone = cluster(0)
    with threadpool_limits(3, user_api="blas"), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        assert cluster(0) == alone
        first, second, other = pool.map(cluster, [0, 0, 1])
        assert threadpool_info() == before
    assert first == second == alone != other


@pytest.mark.parametrize("offset", [0, 1e4])
def test_large_points_are_neither_copied_nor_changed(offset):
    points = blobs(40_000, 3, n_dimensions=200)[0] + np.float32(offset)
    points.flags.writeable = False
    tracemalloc.start()
    with threadpool_limits(1):
        k_means(points, 3, 0, restarts=2, sample=500, finish=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.nbytes / 2


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_refused_even_outside_the_sample(value):
    points, _ = blobs(30_000, 2)
    points[1, 0] = value
    with pytest.raises(InputError, match="finite"):
        k_means(points, 2, 0, sample=10)


@pytest.mark.parametrize("weights", [[1, 1, 1], [1, -1], [0, 0]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(InputError, match="a weight for each point"):
        k_means(np.eye(2), 2, 0, weights=np.array(weights))


def test_more_clusters_than_points_are_refused():
    with pytest.raises(InputError, match="number of points, 2, but is 3"):
        k_means(np.eye(2), 3, 0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_unit_rows_are_scikit_learns(layout):
    points, _ = blobs(20, 2)
    points[3] = 0
    matrix = layout(points.copy())
    assert abs(unit_rows(matrix) - normalize(points)).max() < 1e-6
    assert abs(matrix - points).max() == 0
