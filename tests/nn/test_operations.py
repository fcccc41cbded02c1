"""The fast operations of graphclust.nn, against their literal formulas in plain torch."""

import sys
import weakref
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close

from graphclust import InputError
from graphclust.nn import (
    Adam,
    Momentum,
    Pattern,
    affine,
    contrast,
    contrast_loss,
    dropout,
    fill_in_bands,
    kernels,
    product,
    resolve_device,
    tanh,
)
from graphclust.nn.fallback import WithFallback

KERNELS = {name: value for name, value in vars(kernels).items() if isinstance(value, WithFallback)}
DENSE_KERNELS = ("onednn_affine", "onednn_transposed_product", "onednn_tanh", "activation_backward")
ACTIVATIONS = {"tanh": torch.tanh, "relu": torch.relu, "leaky_relu": torch.nn.LeakyReLU(0.2)}


def randn(*shape, dtype=torch.float64):
    """Return a random leaf tensor. Its shape is its seed, so equal shapes give equal values."""
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, generator=generator).to(dtype).requires_grad_()


def assert_same_with_gradients(fast, literal, inputs, **tolerance):
    assert_close(fast, literal, **tolerance)
    upstream = randn(*literal.shape, 1, dtype=literal.dtype).detach()[..., 0]
    fast_gradients = torch.autograd.grad(fast, inputs, upstream)
    literal_gradients = torch.autograd.grad(literal, inputs, upstream)
    assert_close(fast_gradients, literal_gradients, **tolerance)


def undecided_copy(kernel):
    """Return a copy of a kernel that has yet to choose, since each one chooses only once."""
    return WithFallback(kernel.fast, kernel.fallback, kernel.example)


class Removed:
    """Stands for a name that torch no longer has. It has no attributes and cannot be called."""


def changed_signature():
    """Stands for a function of torch that no longer takes the arguments that it is given."""


@pytest.fixture(params=["as installed", "names removed", "signatures changed"])
def torch_release(request, monkeypatch):
    """Run a test on this torch, and on two imitations of a release that breaks the fast kernels."""
    if request.param == "as installed":
        yield
        return
    if request.param == "names removed":
        monkeypatch.setattr(torch.ops, "mkldnn", Removed(), raising=False)
        monkeypatch.delattr(torch, "mkldnn_linear_backward_weights")
        monkeypatch.setattr(torch.ops.aten, "tanh_backward", Removed())
        monkeypatch.setattr(torch.Tensor, "to_mkldnn", Removed())
    else:
        monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", changed_signature)
        monkeypatch.setattr(torch, "mkldnn_linear_backward_weights", changed_signature)
        monkeypatch.setattr(torch.ops.aten, "threshold_backward", changed_signature)
        monkeypatch.setattr(torch.Tensor, "to_mkldnn", changed_signature)
    for name, kernel in KERNELS.items():
        monkeypatch.setattr(kernels, name, undecided_copy(kernel))
    kernels._onednn_has_bfloat16.cache_clear()
    yield
    for name in DENSE_KERNELS:
        assert getattr(kernels, name).chosen is KERNELS[name].fallback
    kernels._onednn_has_bfloat16.cache_clear()


def test_sparse_products_equal_dense_ones_even_with_empty_rows():
    upper = np.triu(np.random.default_rng(0).random((9, 9)) < 0.4)
    isolated_node = 4
    upper[:, isolated_node] = upper[isolated_node] = False
    pattern = Pattern(sp.csr_array(upper | upper.T))
    values = randn(len(pattern.rows)).exp()
    signal = randn(9, 5)

    matrix = values.new_zeros(9, 9).index_put((pattern.rows, pattern.cols), values)
    literal = matrix / matrix.sum(1, keepdim=True).clamp(min=1e-30) @ signal
    fast = pattern.multiply(pattern.row_normalise(values), signal)
    assert_same_with_gradients(fast, literal, [values, signal])


def test_a_directed_pattern_is_refused():
    directed_cycle = np.roll(np.eye(3), 1, axis=0)
    with pytest.raises(ValueError, match="symmetric"):
        Pattern(sp.csr_array(directed_cycle))


@pytest.mark.usefixtures("torch_release")
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
@pytest.mark.parametrize("stored_transposed", [False, True])
@pytest.mark.parametrize("has_avx512", [False, True])
@pytest.mark.parametrize("is_large", [False, True])
def test_dense_operations_equal_torchs_own(
    dtype, error, stored_transposed, has_avx512, is_large, monkeypatch
):
    monkeypatch.setattr("graphclust.nn.dense._has_avx512", lambda: has_avx512)
    monkeypatch.setattr("graphclust.nn.dense.MIN_TORCH_COLUMNS", 6)
    if is_large:
        monkeypatch.setattr("graphclust.nn.dense.MIN_ONEDNN_MULTIPLICATIONS", 0)
    left = randn(7, 5, dtype=dtype)
    if stored_transposed:
        left = left.T.contiguous().T
    right = randn(6, 5, dtype=dtype).T
    bias = randn(6, dtype=dtype)
    tolerance = {"atol": error, "rtol": error}

    assert_same_with_gradients(product(left, right), left @ right, [left, right], **tolerance)
    for name, activation in ACTIVATIONS.items():
        fast = affine(left, right, bias, name)
        literal = activation(left @ right + bias)
        assert_same_with_gradients(fast, literal, [left, right, bias], **tolerance)
    assert_same_with_gradients(tanh(left), left.tanh(), [left], **tolerance)


@pytest.mark.parametrize("name", KERNELS)
def test_the_installed_torch_gets_the_fast_kernels(name):
    kernel = KERNELS[name]
    if name.startswith("onednn") and not torch.backends.mkldnn.is_available():
        assert kernel.chosen is kernel.fallback
    else:
        assert kernel.chosen is kernel.fast


def test_a_kernel_that_has_changed_its_meaning_is_not_used():
    double = WithFallback(
        fast=lambda values: 3 * values,
        fallback=lambda values: 2 * values,
        example=lambda implementation: implementation(torch.ones(2)),
    )
    assert double(torch.tensor(4.0)) == 8


def test_a_callers_error_is_raised_and_does_not_cost_the_fast_kernel():
    product(torch.ones(2, 3), torch.ones(3, 2))
    chosen = kernels.onednn_affine.chosen
    with pytest.raises(RuntimeError):
        product(torch.ones(2, 3), torch.ones(4, 2))
    assert kernels.onednn_affine.chosen is chosen


@pytest.mark.parametrize("negatives", [None, [11, 2, 7, 19]])
def test_contrast_equals_its_formula_across_blocks(negatives, monkeypatch):
    monkeypatch.setattr(contrast, "CPU_BLOCK", 30)
    n_rows = 20
    temperature = 0.2
    first = randn(n_rows, 3)
    second = randn(2, n_rows, 3)[0]

    cosines = torch.cosine_similarity(first[:, None], second[None], dim=2)
    exponentials = (cosines / temperature).exp()
    terms = []
    for direction in (exponentials, exponentials.T):
        for i, row in enumerate(direction):
            others = [j for j in negatives or range(n_rows) if j != i]
            terms.append(-torch.log(row[i] / ((n_rows - 1) * row[others].mean())))

    sampled = None if negatives is None else torch.tensor(negatives)
    fast = contrast_loss(first, second, temperature, sampled)
    assert_same_with_gradients(fast, torch.stack(terms).mean(), [first, second])


@pytest.mark.parametrize("has_functional_form", [True, False])
@pytest.mark.parametrize(
    ("ours", "torchs", "kernel_name", "functional_form"),
    [
        (Adam, torch.optim.Adam, "adam_step", "torch.optim.adam.adam"),
        (Momentum, partial(torch.optim.SGD, momentum=0.9), "momentum_step", "torch.optim.sgd.sgd"),
    ],
)
def test_optimisers_follow_torchs(
    ours, torchs, kernel_name, functional_form, has_functional_form, monkeypatch
):
    target = randn(3, 4, 2).detach()[..., 0]
    their_weight = randn(4, 3)
    reference = torchs([their_weight], lr=1e-3, weight_decay=0.5)
    for _ in range(5):
        reference.zero_grad()
        (their_weight.T - target).pow(4).sum().backward()
        reference.step()

    if not has_functional_form:
        module_name, _, function_name = functional_form.rpartition(".")
        monkeypatch.delattr(sys.modules[module_name], function_name)
    kernel = undecided_copy(KERNELS[kernel_name])
    monkeypatch.setattr(kernels, kernel_name, kernel)
    our_weight = randn(4, 3)
    optimiser = ours([our_weight], lr=1e-3, weight_decay=0.5)
    for _ in range(5):
        # The copy makes the gradient arrive transposed, which a fused kernel could misread.
        optimiser.descend((our_weight.T.contiguous() - target).pow(4).sum())

    assert_close(our_weight, their_weight)
    assert kernel.chosen is (kernel.fast if has_functional_form else kernel.fallback)


@pytest.mark.parametrize("dim", [0, 1])
def test_bands_fill_a_new_array_or_replace_their_own_source(dim):
    array = randn(7, 5).detach()
    expected = array.square()
    length = array.shape[dim]
    for out in (None, array):
        bands = (band.square() for band in array.split(3, dim))
        assert fill_in_bands(bands, length, dim=dim, out=out).equal(expected)
    assert array.equal(expected)


def test_a_band_is_freed_before_the_next_is_computed():
    earlier_bands = []

    def compute_band(_):
        assert all(reference() is None for reference in earlier_bands)
        band = torch.ones(2, 3)
        earlier_bands.append(weakref.ref(band))
        return band

    assert fill_in_bands(map(compute_band, range(3)), length=6).equal(torch.ones(6, 3))


def test_a_single_band_is_not_copied_and_too_few_are_refused():
    band = torch.ones(2, 3)
    assert fill_in_bands([band], length=2) is band
    with pytest.raises(ValueError, match="length=3"):
        fill_in_bands([band], length=3)


def test_dropout_zeroes_its_share_and_keeps_the_mean():
    dropped = dropout(torch.ones(10_000), 0.2, torch.Generator().manual_seed(0))
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.02)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("name", ["tpu", "cuda:99"])
def test_a_missing_device_is_refused(name):
    with pytest.raises(InputError, match=name):
        resolve_device(name)
