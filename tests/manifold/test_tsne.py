"""t-SNE's fast kernels against the literal formulas, and the quality of its map."""

import os
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from graphclust.manifold import exact_neighbours, repulsion, tsne
from graphclust.manifold.mesh import mesh_repulsion, mesh_resolves
from graphclust.manifold.repulsion import Repulsion
from graphclust.manifold.tsne import _conditional_probabilities, affinities, attraction


def nearest(points, count):
    distances = cdist(points, points).astype(np.float32)
    rng = np.random.default_rng(0)
    return exact_neighbours(lambda band: distances[band], len(points), count, rng)


def kernel_and_offsets(points):
    """Return 1 / (1 + ‖yᵢ − yⱼ‖²) and yᵢ − yⱼ for all pairs."""
    offsets = points[:, :, None].astype(np.float64) - points[:, None, :]
    return 1 / (1 + np.square(offsets).sum(axis=0)), offsets


@pytest.mark.parametrize("n", [2, 17, 1000])
@pytest.mark.parametrize("spread", [0.01, 1, 30])
@pytest.mark.parametrize("tree_is_outdated", [False, True])
def test_repulsion_is_close_to_the_sum_over_all_pairs(n, spread, tree_is_outdated):
    points, earlier = spread * np.random.default_rng(0).standard_normal((2, 2, n), dtype=np.float32)
    push, kernel_sum = Repulsion(earlier if tree_is_outdated else points)(points)
    kernel, offsets = kernel_and_offsets(points)
    exact = (kernel**2 * offsets).sum(axis=2)
    assert kernel_sum == pytest.approx(kernel.sum() - n, rel=0.03)
    assert np.linalg.norm(push - exact) < 0.05 * np.linalg.norm(exact)


@pytest.mark.parametrize("spread", [0.01, 1, 10])
def test_the_grids_repulsion_is_close_to_the_sum_over_all_pairs(spread):
    points = spread * np.random.default_rng(0).standard_normal((2, 1000), dtype=np.float32)
    push, kernel_sum = mesh_repulsion(points)
    kernel, offsets = kernel_and_offsets(points)
    exact = (kernel**2 * offsets).sum(axis=2)
    assert kernel_sum == pytest.approx(kernel.sum() - 1000, rel=0.03)
    assert np.linalg.norm(push - exact) < 0.05 * np.linalg.norm(exact)


def test_a_grid_is_not_used_for_one_spot_with_far_outliers():
    points = np.random.default_rng(0).standard_normal((2, 1000), dtype=np.float32)
    assert mesh_resolves(0.01 * points)
    assert mesh_resolves(50 * points)
    points[:, 0] = 500
    assert not mesh_resolves(points)


def test_hubs_do_not_swing_out_of_a_large_map(monkeypatch):
    module = import_module("graphclust.manifold.tsne")
    monkeypatch.setattr(module, "BARNES_HUT_UP_TO", 0)
    monkeypatch.setattr(module, "PHASES", [module.Phase(steps=50, exaggeration=4.0)])
    rng = np.random.default_rng(0)
    points = rng.standard_normal((2000, 100))
    # These are nearer to every point than any others are.
    points[:5] *= 0.1
    mapped = tsne(nearest(points, 30), perplexity=10, rng=rng)
    assert mesh_resolves(mapped.T)


def test_attraction_equals_the_dense_formula():
    rng = np.random.default_rng(0)
    joint = affinities(nearest(rng.random((50, 5)), 15), 5)
    points = rng.standard_normal((2, 50), dtype=np.float32)
    kernel, offsets = kernel_and_offsets(points)
    pull = attraction(
        joint.indptr.astype(np.int64), joint.indices.astype(np.uint32), joint.data, points
    )
    np.testing.assert_allclose(pull, (joint.toarray() * kernel * offsets).sum(axis=2), atol=1e-7)
    assert joint.sum() == pytest.approx(1)
    assert (joint != joint.T).nnz == 0


def test_each_gaussian_has_the_perplexity_asked_for():
    distances = nearest(np.random.default_rng(0).random((100, 5)), 60).distances
    probabilities = _conditional_probabilities(distances**2, 20.0)
    np.testing.assert_allclose(np.exp(entropy(probabilities, axis=1)), 20, rtol=0.01)


def test_the_map_keeps_neighbourhoods():
    digits = load_digits().data[:600]
    points = tsne(nearest(digits, 90), perplexity=30, rng=np.random.default_rng(0))
    assert trustworthiness(digits, points) > 0.985


def test_the_repulsion_is_the_same_however_many_blocks_a_call_takes(monkeypatch):
    points = 20 * np.random.default_rng(0).standard_normal((2, 500), dtype=np.float32)
    forces, kernel_sum = Repulsion(points)(points)
    monkeypatch.setattr(repulsion, "BLOCKS_PER_CALL", 5)
    forces_in_parts, kernel_sum_in_parts = Repulsion(points)(points)
    np.testing.assert_array_equal(forces_in_parts, forces)
    assert kernel_sum_in_parts == kernel_sum


PRINT_THE_FORCES = """
import numpy as np
from graphclust.manifold.repulsion import Repulsion
points = 20 * np.random.default_rng(0).standard_normal((2, 5000), dtype=np.float32)
forces, kernel_sum = Repulsion(points)(points)
print(forces.tolist(), kernel_sum, sep="\\n")
"""


def test_the_repulsion_rounds_alike_when_compiled_and_when_loaded_from_the_cache(tmp_path):
    command = [sys.executable, "-c", PRINT_THE_FORCES]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    when_compiled = subprocess.check_output(command, env=environment)
    assert list(tmp_path.rglob("*.nbc"))
    assert subprocess.check_output(command, env=environment) == when_compiled
