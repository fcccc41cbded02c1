"""The terms of AGC-DRR's two objectives."""

from typing import Any, cast

import torch
from sklearn.utils import gen_even_slices
from torch import Tensor

from graphclust.nn import contrast_loss, product

# A Gram matrix is computed in this many bands of rows, each from the diagonal on. More bands skip
# more of it, but make smaller products, which are the less efficient. All three are judgements.
GRAM_BANDS = 4
GRAM_BANDS_IN_BFLOAT16 = 2
MIN_WIDTH_FOR_BANDS = 256


def node_contrast(
    clean: Tensor, augmented: Tensor, temperature: float, negatives: Tensor | None
) -> Tensor:
    """Return Eq. 5, negated: the contrast between the rows of the memberships C¹ and C²."""
    return contrast_loss(clean, augmented, temperature, negatives)


def cluster_contrast(clean: Tensor, augmented: Tensor, temperature: float) -> Tensor:
    """Return Eq. 6, negated: the contrast between the columns of the memberships C¹ and C²."""
    return contrast_loss(clean.T, augmented.T, temperature)


def negative_mutual_information(
    clean: Tensor, augmented: Tensor, temperature: float, negatives: Tensor | None
) -> Tensor:
    """Return −I(G, G′), which is Eq. 7 negated. It is low when the two views agree.

    Parameters
    ----------
    clean, augmented : Tensor of shape (N, K)
        The memberships C¹ and C².
    temperature : float
        It divides the cosine similarities. The paper omits it, and the authors' program has it.
    negatives : Tensor or None
        The nodes from which the denominator of Eq. 5 is estimated, or None for all nodes.
    """
    over_nodes = node_contrast(clean, augmented, temperature, negatives)
    return over_nodes + cluster_contrast(clean, augmented, temperature)


def latent_redundancy(clean: Tensor, augmented: Tensor, last_weight: Tensor) -> Tensor:
    """Return Eq. 8, the squared error between Z¹Z²ᵀ and the identity, where Z = V W₃.

    As in the authors' program, it is a mean over all N² entries, where the paper divides by N.

    Parameters
    ----------
    clean, augmented : Tensor of shape (N, width)
        V₁ and V₂, each view's embedding before the encoder's last weight.
    last_weight : Tensor of shape (width, width)
        W₃.
    """
    return cast(Tensor, _LatentRedundancy.apply(clean, augmented, last_weight.to(clean.dtype)))


def _gram(matrix: Tensor) -> Tensor:
    """Return the Gram matrix VᵀV. Of a wide one, symmetry gives most of the lower triangle."""
    width = matrix.shape[1]
    if width < MIN_WIDTH_FOR_BANDS:
        return product(matrix.T, matrix)
    n_bands = GRAM_BANDS_IN_BFLOAT16 if matrix.dtype == torch.bfloat16 else GRAM_BANDS
    gram = matrix.new_empty(width, width)
    for band in gen_even_slices(width, n_bands):
        rows = product(matrix[:, band].T, matrix[:, band.start :])
        gram[band, band.start :] = rows
        gram[band.start :, band] = rows.T
    return gram


class _LatentRedundancy(torch.autograd.Function):
    """Eq. 8 from width × width Gram matrices, so that no N × N matrix is formed.

    Let M = W₃W₃ᵀ (`metric`), Gᵥ = VᵥᵀVᵥ (`gram`), D = V₁ − V₂ (`difference`), and
    S = V₁ᵀV₂ + V₂ᵀV₁ = G₁ + G₂ − DᵀD (`cross`). The total squared error is then::

        E = ‖Z¹Z²ᵀ − I‖² = tr(G₁M G₂M) − ⟨S, M⟩ + N

    Its gradients, written by hand, are::

        ∂E/∂V₁ = 2 (V₁ (M G₂M − M) + D M)
        ∂E/∂V₂ = 2 (V₂ (M G₁M − M) − D M)
        ∂E/∂W₃ = 2 (G₁M G₂ + G₂M G₁ − S) W₃

    Both passes together take six products with N rows, where autograd would take nine.
    """

    @staticmethod
    def forward(ctx: Any, v_1: Tensor, v_2: Tensor, weight: Tensor) -> Tensor:
        n_nodes = len(v_1)
        sum_dtype = torch.promote_types(v_1.dtype, torch.float32)
        difference = v_1 - v_2
        metric = product(weight, weight.T)
        gram_1 = _gram(v_1)
        gram_2 = _gram(v_2)
        cross = gram_1.to(sum_dtype) + gram_2 - _gram(difference)
        gram_metric_1 = product(gram_1, metric)
        gram_metric_2 = product(gram_2, metric)
        ctx.save_for_backward(
            v_1, v_2, weight, difference, metric, gram_2, gram_metric_1, gram_metric_2, cross
        )
        trace = (gram_metric_1.to(sum_dtype) * gram_metric_2.T).sum()
        return (trace - (cross * metric).sum() + n_nodes) / n_nodes**2

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        v_1, v_2, weight, difference, metric, gram_2, gram_metric_1, gram_metric_2, cross = (
            ctx.saved_tensors
        )
        # The scale is applied to the small matrices, which spares a pass over those with N rows.
        scale = 2 * grad / len(v_1) ** 2
        shared = product(difference, metric * scale)
        grad_v_1 = product(v_1, (product(metric, gram_metric_2) - metric) * scale).add_(shared)
        grad_v_2 = product(v_2, (product(metric, gram_metric_1) - metric) * scale).sub_(shared)
        gram_metric_gram = product(gram_metric_1, gram_2).to(cross.dtype)
        factor = ((gram_metric_gram + gram_metric_gram.T - cross) * scale).to(weight.dtype)
        return grad_v_1, grad_v_2, product(factor, weight)
