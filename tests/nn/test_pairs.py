"""Each sampled loss, against its dense formula."""

import numpy as np
import pytest
import torch
from torch.nn.functional import softplus
from torch.testing import assert_close

import graphclust
from graphclust.nn import Pattern, link_loss, sum_over_pairs
from graphclust.propagation import with_loops

LOOPED = with_loops(graphclust.generate(23, 2, degree=4).graph)


def codes(width=3):
    generator = torch.Generator().manual_seed(width)
    return torch.randn(23, width, generator=generator, dtype=torch.float64).requires_grad_()


def dense_link_loss(z, balanced):
    target, logits = torch.tensor(LOOPED.toarray()) > 0, z @ z.T
    pairs, links = 23**2, LOOPED.nnz - 23
    a, b = (1 / (2 * links), 1 / (2 * (pairs - links))) if balanced else (1 / pairs, 1 / pairs)
    return a * softplus(-logits[target]).sum() + b * softplus(logits[~target]).sum()


def assert_unbiased(sample, exact, inputs, draws=1000):
    """The mean of the value and of each entry of the gradient is within five standard errors."""

    def flat(loss):
        return torch.cat(
            [loss.detach()[None], *map(torch.flatten, torch.autograd.grad(loss, inputs))]
        )

    samples = torch.stack([flat(sample()) for _ in range(draws)])
    errors = samples.std(dim=0) / np.sqrt(draws)
    assert 0 < errors[0] < 0.01 * exact.abs()
    assert ((samples.mean(dim=0) - flat(exact)).abs() < 5 * errors).all()


@pytest.mark.parametrize("balanced", [True, False])
def test_the_link_loss_is_exact_with_one_group_and_unbiased_with_several(balanced):
    z, generator, pattern = codes(), torch.Generator().manual_seed(0), Pattern(LOOPED)
    whole, dense = link_loss(pattern, z, balanced, 64, generator), dense_link_loss(z, balanced)
    assert_close(whole, dense)
    assert_close(torch.autograd.grad(whole, z), torch.autograd.grad(dense, z, retain_graph=True))
    assert_unbiased(lambda: link_loss(pattern, z, balanced, 5, generator), dense, [z])


def test_a_term_of_two_embeddings_sees_the_same_pairs_in_both():
    first, second, generator = codes(3), codes(4), torch.Generator().manual_seed(0)

    def term(a, b):
        return (a.sigmoid() + b.sigmoid()).square()

    exact = term(first @ first.T, second @ second.T).sum()
    assert_unbiased(
        lambda: sum_over_pairs(term, first, second, group=5, generator=generator),
        exact,
        [first, second],
    )
