"""A contrastive loss between two views of the nodes, without a matrix of all pairs."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from graphclust.nn.dense import product

# The number of similarities that are held at a time. On a CPU, a block of 2 MB stays in the cache.
CPU_BLOCK = 2**19
# A GPU is faster with a few large kernels, so its blocks take 256 MB.
GPU_BLOCK = 2**26

# The position among the negatives of a row that is not one of them.
NOT_A_NEGATIVE = -1

LOG2_E = math.log2(math.e)


def contrast_loss(
    first: Tensor, second: Tensor, temperature: float, negatives: Tensor | None = None
) -> Tensor:
    """Return the InfoNCE loss over cosine similarity, without the positive in the denominator.

    Row i of each view is pulled toward row i of the other, and pushed from its other rows. The
    loss is the mean, over the rows i and both directions, of
    ``-log(exp(s_ii) / Σ_{j≠i} exp(s_ij))``, where
    ``s_ij = cos(first[i], second[j]) / temperature``.

    Parameters
    ----------
    first, second : Tensor of shape (n, width)
        The two views.
    temperature : float
        At least 0.03, below which float32 underflows.
    negatives : Tensor of shape (m,), optional
        The numbers of two or more distinct rows. The sum over j runs over these and is rescaled
        to n - 1 terms, which takes O(nm) time. Without them the loss is exact, and takes O(n²)
        time and O(n) memory.

    Returns
    -------
    Tensor
        A scalar.

    Examples
    --------
    >>> contrast_loss(torch.eye(2), torch.eye(2), temperature=0.5)
    tensor(-2.)
    """
    n_rows = len(first)
    if n_rows == 1:
        # There is nothing to contrast with, but an optimiser needs a loss that has a gradient.
        return 0 * (first.sum() + second.sum())
    if negatives is None:
        negatives = torch.arange(n_rows, device=first.device)
    first = normalize(first, dim=1) / temperature
    second = normalize(second, dim=1)

    # A row that is itself one of the negatives must skip its own term, and so sums one fewer.
    own_position = torch.full((n_rows,), NOT_A_NEGATIVE, device=first.device)
    own_position[negatives] = torch.arange(len(negatives), device=first.device)
    n_terms = torch.where(own_position == NOT_A_NEGATIVE, len(negatives), len(negatives) - 1)
    rescale = (n_rows - 1) / n_terms.to(first.dtype)

    loss = -(first * second).sum() / n_rows
    for anchors, others in ((first, second), (second, first)):
        sums = _SumOfExponentials.apply(anchors, others.index_select(0, negatives), own_position)
        loss = loss + (sums * rescale).log().mean() / 2
    return loss


class _SumOfExponentials(torch.autograd.Function):
    """For each row i, ``Σ_j exp(anchors[i] @ others[j])`` over every j but ``own_position[i]``.

    Both passes work on a block of anchors at a time. The backward pass computes the exponentials
    again, because saving them would take memory for all pairs.
    """

    @staticmethod
    def forward(ctx: Any, anchors: Tensor, others: Tensor, own_position: Tensor) -> Tensor:
        ctx.save_for_backward(anchors, others, own_position)
        sums = [
            _exponentials(anchors[block], others, own_position[block]).sum(dim=0)
            for block in similarity_blocks(anchors, others)
        ]
        return torch.cat(sums)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        anchors, others, own_position = ctx.saved_tensors
        grad_anchors = []
        grad_others = torch.zeros_like(others)
        for block in similarity_blocks(anchors, others):
            exponentials = _exponentials(anchors[block], others, own_position[block])
            grad_sums = grad[block, None]
            grad_anchors.append((others.T @ exponentials).T * grad_sums)
            grad_others += product(exponentials, anchors[block] * grad_sums)
        return torch.cat(grad_anchors), grad_others, None


def similarity_blocks(anchors: Tensor, others: Tensor) -> Iterator[slice]:
    """Split the anchors so that each part's similarities to all of `others` fill one block."""
    similarities = CPU_BLOCK if others.is_cpu else GPU_BLOCK
    size = max(1, similarities // len(others))
    return (slice(start, start + size) for start in range(0, len(anchors), size))


def _exponentials(anchors: Tensor, others: Tensor, own_position: Tensor) -> Tensor:
    """Return ``exp(others @ anchors.T)``, with 0 in place of each anchor's positive pair."""
    # exp(x) is computed as exp2(x · log₂e), because exp2 has the faster CPU kernel.
    # One spare row is added on top. Anchors that are not among the negatives write their 0 there,
    # so a single scatter serves all anchors, and a GPU need not report which ones to skip.
    padded_others = pad(others * LOG2_E, (0, 0, 1, 0))
    padded = product(padded_others, anchors.T).exp2_()
    padded.scatter_(0, own_position[None] - NOT_A_NEGATIVE, 0.0)
    return padded[1:]
