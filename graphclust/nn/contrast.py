"""A contrastive loss between two views of the nodes, without a matrix of all pairs."""

import math
from collections.abc import Iterator
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from graphclust.nn.dense import unit_rows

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
    first = unit_rows(first) / temperature
    second = unit_rows(second)

    # A row that is itself one of the negatives must skip its own term, and so sums one fewer.
    n_negatives = len(negatives)
    own_position = torch.full((n_rows,), NOT_A_NEGATIVE, device=first.device)
    own_position[negatives] = torch.arange(n_negatives, device=first.device)
    share_skipping = n_negatives / n_rows
    mean_log_terms = math.log(n_negatives) + share_skipping * math.log1p(-1 / n_negatives)
    mean_log_rescale = math.log(n_rows - 1) - mean_log_terms

    forward = _TotalOfLogSums.apply(first, second.index_select(0, negatives), own_position)
    backward = _TotalOfLogSums.apply(second, first.index_select(0, negatives), own_position)
    total = cast(Tensor, forward + backward) / 2 - (first * second).sum()
    return total / n_rows + mean_log_rescale


class _TotalOfLogSums(torch.autograd.Function):
    """``Σ_i log Σ_j exp(anchors[i] @ others[j])``, over every j but ``own_position[i]``.

    It works on a block of anchors at a time. The result is a scalar, so its gradients are known up
    to a factor, and the forward pass takes them while it has each block's exponentials.
    """

    @staticmethod
    def forward(ctx: Any, anchors: Tensor, others: Tensor, own_position: Tensor) -> Tensor:
        needs_anchors, needs_others, _ = ctx.needs_input_grad
        # exp(x) is computed as exp2(x · log₂e), because exp2 has the faster CPU kernel.
        # One spare row is added on top. Anchors that are not among the negatives write their 0
        # there, so a single scatter serves all, and a GPU need not report which ones to skip.
        padded_others = pad(others * LOG2_E, (0, 0, 1, 0))
        rows_to_skip = own_position[None] - NOT_A_NEGATIVE
        # All are kept transposed, since products are faster with the few columns as their rows.
        columns = anchors.T.contiguous()
        grad_anchors = torch.zeros_like(columns)
        grad_others = others.new_zeros(others.T.shape)
        sums = []
        for block in similarity_blocks(anchors, others):
            padded = (padded_others @ columns[:, block]).exp2_()
            exponentials = padded.scatter_(0, rows_to_skip[:, block], 0.0)[1:]
            sums.append(exponentials.sum(dim=0))
            if needs_anchors:
                grad_anchors[:, block] = others.T @ exponentials / sums[-1]
            if needs_others:
                grad_others.addmm_(columns[:, block] / sums[-1], exponentials.T)
        ctx.save_for_backward(grad_anchors.T, grad_others.T)
        return torch.cat(sums).log().sum()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        grad_anchors, grad_others = ctx.saved_tensors
        return grad * grad_anchors, grad * grad_others, None


def similarity_blocks(anchors: Tensor, others: Tensor) -> Iterator[slice]:
    """Split the anchors so that each part's similarities to all of `others` fill one block."""
    similarities = CPU_BLOCK if others.is_cpu else GPU_BLOCK
    size = max(1, similarities // len(others))
    return (slice(start, start + size) for start in range(0, len(anchors), size))
