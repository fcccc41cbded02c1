"""Contrast between two views, without a matrix of all pairs."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from graphclust.nn.dense import product

# Similarities per block. A block of 2 MB stays in a CPU's cache; a GPU wants few, large kernels.
CPU_BLOCK, GPU_BLOCK = 2**19, 2**26


def contrast_loss(
    first: Tensor, second: Tensor, temperature: float, negatives: Tensor | None = None
) -> Tensor:
    """InfoNCE over cosine similarity, with the positive pair left out of the denominator.

    The mean over rows i and both directions of ``-log(exp(s_ii) / Σ_{j≠i} exp(s_ij))``, where
    ``s_ij = cos(first[i], second[j]) / temperature``.

    Parameters
    ----------
    first, second : Tensor of shape (n, width)
    temperature : float
        At least 0.03, below which float32 underflows.
    negatives : Tensor of shape (m,), optional
        Two or more distinct rows. The sum over j runs over these and is rescaled to n - 1 terms,
        which costs O(nm). Without them the loss is exact: O(n²) time and O(n) memory.
    """
    n = len(first)
    if n == 1:
        return 0 * (first.sum() + second.sum())
    if negatives is None:
        negatives = torch.arange(n, device=first.device)
    first, second = normalize(first, dim=1) / temperature, normalize(second, dim=1)
    # Where each row stands among the negatives, or -1.
    place = torch.full((n,), -1, device=first.device)
    place[negatives] = torch.arange(len(negatives), device=first.device)
    rescale = (n - 1) / (len(negatives) - (place >= 0).to(first.dtype))
    loss = -(first * second).sum() / n
    for anchors, others in ((first, second), (second, first)):
        sums = _SumOfExponentials.apply(anchors, others.index_select(0, negatives), place)
        loss = loss + (sums * rescale).log().mean() / 2
    return loss


class _SumOfExponentials(torch.autograd.Function):
    """``Σ_j exp(anchors[i] @ others[j])`` over every j but ``place[i]``, a block at a time."""

    @staticmethod
    def forward(ctx: Any, anchors: Tensor, others: Tensor, place: Tensor) -> Tensor:
        ctx.save_for_backward(anchors, others, place)
        blocks = _split(others, anchors, place)
        return torch.cat([_exponentials(block, others, at).sum(0) for block, at in blocks])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        anchors, others, place = ctx.saved_tensors
        of_anchors, of_others = [], torch.zeros_like(others)
        for block, at, weight in _split(others, anchors, place, grad[:, None]):
            exponentials = _exponentials(block, others, at)
            of_anchors.append((others.T @ exponentials).T * weight)
            of_others += product(exponentials, block * weight)
        return torch.cat(of_anchors), of_others, None


def _split(others: Tensor, *per_row: Tensor) -> list[tuple[Tensor, ...]]:
    rows = max(1, (CPU_BLOCK if others.is_cpu else GPU_BLOCK) // len(others))
    return list(zip(*(tensor.split(rows) for tensor in per_row), strict=True))


def _exponentials(anchors: Tensor, others: Tensor, place: Tensor) -> Tensor:
    """Shape (others, anchors), with 0 for each positive pair."""
    # Rows that are not among the negatives write their 0 into a spare row.
    # exp2 has a faster CPU kernel than exp.
    padded = product(pad(others * 1.4426950408889634, (0, 0, 1, 0)), anchors.T).exp2_()
    return padded.scatter_(0, place[None] + 1, 0.0)[1:]
