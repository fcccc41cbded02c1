"""The terms of AGC-DRR's two objectives."""

from typing import Any, cast

import torch
from torch import Tensor

from graphclust.nn import contrast_loss, product


def disagreement(
    clean: Tensor, augmented: Tensor, temperature: float, negatives: Tensor | None
) -> Tensor:
    """−I(G, G′) of Eq. 7: contrast over the memberships' rows (Eq. 5) and columns (Eq. 6)."""
    over_nodes = contrast_loss(clean, augmented, temperature, negatives)
    return over_nodes + contrast_loss(clean.T, augmented.T, temperature)


def latent_redundancy(clean: Tensor, augmented: Tensor, third: Tensor) -> Tensor:
    """Eq. 8: the mean over all N² entries of (Z¹Z²ᵀ − I)², where Z = V W₃.

    Parameters
    ----------
    clean, augmented : Tensor of shape (N, width)
        V¹ and V².
    third : Tensor of shape (width, width)
        W₃.
    """
    return cast(Tensor, _Redundancy.apply(clean, augmented, third.to(clean.dtype)))


def _gram(rows: Tensor) -> Tensor:
    """VᵀV. It is symmetric, so its lower left quarter is copied rather than computed."""
    half = (rows.shape[1] + 1) // 2
    left, right = rows[:, :half], rows[:, half:]
    if rows.dtype != torch.bfloat16 or not right.numel():
        return product(rows.T, rows)
    top = left.T @ rows
    return torch.cat([top, torch.cat([top[:, half:].T, right.T @ right], dim=1)])


class _Redundancy(torch.autograd.Function):
    """Eq. 8 from Gram matrices, in six products that involve N where autograd takes nine.

    With M = W₃W₃ᵀ, Gᵥ = VᵥᵀVᵥ and D = V₁ − V₂:

        ‖Z¹Z²ᵀ − I‖² = tr(G₁MG₂M) − ⟨G₁ + G₂ − DᵀD, M⟩ + N
    """

    @staticmethod
    def forward(ctx: Any, first: Tensor, second: Tensor, third: Tensor) -> Tensor:
        n, wide = len(first), torch.promote_types(first.dtype, torch.float32)
        gap, metric = first - second, product(third, third.T)
        gram_1, gram_2, gram_gap = map(_gram, (first, second, gap))
        cross = gram_1.to(wide) + gram_2 - gram_gap
        mixed_1, mixed_2 = product(gram_1, metric), product(gram_2, metric)
        ctx.save_for_backward(first, second, third, gap, metric, gram_2, mixed_1, mixed_2, cross)
        return ((mixed_1.to(wide) * mixed_2.T).sum() - (cross * metric).sum() + n) / n**2

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        first, second, third, gap, metric, gram_2, mixed_1, mixed_2, cross = ctx.saved_tensors
        scale = 2 * grad / len(first) ** 2
        pull = product(gap, metric * scale)
        of_first = product(first, (product(metric, mixed_2) - metric) * scale).add_(pull)
        of_second = product(second, (product(metric, mixed_1) - metric) * scale).sub_(pull)
        half = product(mixed_1, gram_2).to(cross.dtype)
        of_metric = ((half + half.T - cross) * scale).to(third.dtype)
        return of_first, of_second, product(of_metric, third)
