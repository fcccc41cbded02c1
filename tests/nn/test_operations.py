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
    product,
    resolve_device,
    tanh,
)


def randn(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, generator=generator).to(dtype).requires_grad_()


def assert_same_with_gradients(fast, literal, inputs, **tolerance):
    weights = randn(*literal.shape, 1, dtype=literal.dtype).detach()[..., 0]
    assert_close(fast, literal, **tolerance)
    gradients = (torch.autograd.grad(result, inputs, weights) for result in (fast, literal))
    assert_close(*gradients, **tolerance)


def test_sparse_products_equal_dense_ones_even_with_empty_rows():
    upper = np.triu(np.random.default_rng(0).random((9, 9)) < 0.4)
    upper[:, 4] = upper[4] = False
    pattern = Pattern(sp.csr_array(upper | upper.T))
    values, x = randn(len(pattern.rows)).exp(), randn(9, 5)
    dense = values.new_zeros(9, 9).index_put((pattern.rows, pattern.cols), values)
    literal = dense / dense.sum(1, keepdim=True).clamp(min=1e-30) @ x
    fast = pattern.multiply(pattern.row_normalise(values), x)
    assert_same_with_gradients(fast, literal, [values, x])


def test_a_directed_pattern_is_refused():
    with pytest.raises(ValueError, match="symmetric"):
        Pattern(sp.csr_array(np.roll(np.eye(3), 1, axis=0)))


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
@pytest.mark.parametrize("transposed", [False, True])
def test_dense_operations_equal_torchs_own(dtype, error, transposed):
    a, b = randn(7, 5, dtype=dtype), randn(6, 5, dtype=dtype).T
    a = a.T.contiguous().T if transposed else a
    tolerance = {"atol": error, "rtol": error}
    assert_same_with_gradients(product(a, b), a @ b, [a, b], **tolerance)
    bias, leaky = randn(6, dtype=dtype), torch.nn.LeakyReLU(0.2)
    for name, function in {"tanh": torch.tanh, "relu": torch.relu, "leaky_relu": leaky}.items():
        fast, literal = affine(a, b, bias, name), function(a @ b + bias)
        assert_same_with_gradients(fast, literal, [a, b, bias], **tolerance)
    assert_same_with_gradients(tanh(a), a.tanh(), [a], **tolerance)


@pytest.mark.parametrize("negatives", [None, [11, 2, 7, 19]])
def test_contrast_equals_its_formula_across_blocks(negatives, monkeypatch):
    monkeypatch.setattr(contrast, "CPU_BLOCK", 30)
    a, b = randn(20, 3), randn(2, 20, 3)[0]
    sampled = None if negatives is None else torch.tensor(negatives)
    similarity = (torch.cosine_similarity(a[:, None], b[None], dim=2) / 0.2).exp()
    terms = [
        -torch.log(row[i] / (19 * row[[j for j in negatives or range(20) if j != i]].mean()))
        for matrix in (similarity, similarity.T)
        for i, row in enumerate(matrix)
    ]
    fast = contrast_loss(a, b, 0.2, sampled)
    assert_same_with_gradients(fast, torch.stack(terms).mean(), [a, b])


@pytest.mark.parametrize(
    ("own", "torchs"),
    [(Adam, torch.optim.Adam), (Momentum, partial(torch.optim.SGD, momentum=0.9))],
)
def test_optimisers_follow_torchs(own, torchs):
    ours, theirs, target = randn(4, 3), randn(4, 3), randn(3, 4, 2).detach()[..., 0]
    fused, reference = own([ours], 1e-3, 0.5), torchs([theirs], 1e-3, weight_decay=0.5)
    for _ in range(5):
        fused.descend((ours.T.contiguous() - target).pow(4).sum())
        reference.zero_grad()
        (theirs.T - target).pow(4).sum().backward()
        reference.step()
    assert_close(ours, theirs)


@pytest.mark.parametrize("name", ["tpu", "cuda:99"])
def test_a_missing_device_is_refused(name):
    with pytest.raises(InputError, match=name):
        resolve_device(name)
