"""Dense matrix products and activations, with gradients, that run in oneDNN on a CPU.

Torch's default float32 kernels come from Intel's MKL, which uses no AVX-512 on AMD processors. So
most products go to oneDNN, which torch also ships. On other devices these are torch's usual
operations.
"""

from functools import cache
from typing import Any, cast

import torch
from torch import Tensor

from graphclust.nn import kernels
from graphclust.nn.kernels import Activation

# `unit_rows` divides by no less than this, as torch's ``normalize`` does.
MIN_ROW_LENGTH = 1e-12
# Below this many multiplications, setting up a product takes oneDNN longer than it can save.
MIN_ONEDNN_MULTIPLICATIONS = 2**24
# Torch's own kernel is several times slower for a result of fewer columns than this.
MIN_TORCH_COLUMNS = 32


def product(left: Tensor, right: Tensor) -> Tensor:
    """Return ``left @ right``, for two matrices of the same dtype.

    Examples
    --------
    >>> product(torch.tensor([[1.0, 2.0]]), torch.tensor([[3.0], [4.0]])).tolist()
    [[11.0]]
    """
    return affine(left, right)


def affine(
    left: Tensor, right: Tensor, bias: Tensor | None = None, activation: Activation = "none"
) -> Tensor:
    """Return ``activation(left @ right + bias)``, without an intermediate array.

    Parameters
    ----------
    left : Tensor of shape (n, n_inputs)
    right : Tensor of shape (n_inputs, n_outputs)
    bias : Tensor of shape (n_outputs,), optional
    activation : {"none", "relu", "leaky_relu", "tanh"}
        The leaky ReLU has a slope of 0.2 below zero.

    Returns
    -------
    Tensor of shape (n, n_outputs)

    Examples
    --------
    >>> affine(torch.ones(1, 1), torch.tensor([[-2.0, 2.0]]), torch.ones(2), "relu").tolist()
    [[0.0, 3.0]]
    """
    if not torch.is_grad_enabled():
        return _run_affine(left, right, bias, activation)
    return cast(Tensor, _Affine.apply(left, right, bias, activation))


def tanh(values: Tensor) -> Tensor:
    """Return ``torch.tanh(values)``, by the fastest kernel for this device and dtype."""
    if kernels.runs_on_onednn(values):
        return cast(Tensor, _Tanh.apply(values))
    return values.tanh()


def unit_rows(values: Tensor) -> Tensor:
    """Scale each row to unit length, as torch's ``normalize`` does, with a faster backward pass.

    Examples
    --------
    >>> unit_rows(torch.tensor([[0.0, 2.0], [0.0, 0.0]])).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    return cast(Tensor, _UnitRows.apply(values))


def _run_affine(
    left: Tensor, right: Tensor, bias: Tensor | None = None, activation: Activation = "none"
) -> Tensor:
    """Compute `affine`, without a gradient, by the fastest kernel for these operands."""
    if not kernels.runs_on_onednn(left):
        return kernels.public_affine(left, right, bias, activation)
    if activation == "tanh" and _has_slow_tanh(left):
        return _tanh_from_doubled(_run_affine(left, right, bias).mul_(2))
    if bias is not None or activation != "none":
        return kernels.onednn_affine(left, right, bias, activation)
    if left.dtype == torch.bfloat16:
        # Torch itself sends a plain bfloat16 product to oneDNN.
        return left @ right
    return _float32_product(left, right)


def _float32_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply on a CPU, by oneDNN's kernel or by torch's, whichever suits the shapes."""
    n_columns = right.shape[1]
    is_narrow = n_columns < MIN_TORCH_COLUMNS
    is_small = left.numel() * n_columns < MIN_ONEDNN_MULTIPLICATIONS
    if left.is_contiguous():
        if is_small and not is_narrow:
            return left @ right
        return kernels.onednn_affine(left, right, None, "none")
    if is_narrow:
        return (right.T @ left.T).T.contiguous()
    # oneDNN first copies both operands, which only its wider instructions make up for.
    if is_small or not _has_avx512():
        return left @ right
    return kernels.onednn_transposed_product(left, right)


@cache
def _has_avx512() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def _has_slow_tanh(values: Tensor) -> bool:
    """Return whether to go by the sigmoid, which without AVX-512 takes a third of tanh's time."""
    return values.dtype == torch.float32 and not _has_avx512()


def _tanh_from_doubled(doubled: Tensor) -> Tensor:
    """Turn 2x into tanh(x), which is 2 · sigmoid(2x) − 1, in place."""
    return doubled.sigmoid_().mul_(2).sub_(1)


class _Affine(torch.autograd.Function):
    """`affine` for autograd. The backward pass uses the same fast kernels as the forward one."""

    @staticmethod
    def forward(
        ctx: Any, left: Tensor, right: Tensor, bias: Tensor | None, activation: Activation
    ) -> Tensor:
        result = _run_affine(left, right, bias, activation)
        ctx.activation = activation
        # Only an activation's gradient needs the result, so otherwise it may be freed early.
        ctx.save_for_backward(left, right, None if activation == "none" else result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right, result = ctx.saved_tensors
        needs_left, needs_right, needs_bias = ctx.needs_input_grad[:3]
        if ctx.activation != "none":
            grad = kernels.activation_backward(grad, result, ctx.activation)
        grad_left = _run_affine(grad, right.T) if needs_left else None
        grad_right = _run_affine(left.T, grad) if needs_right else None
        grad_bias = grad.sum(dim=0) if needs_bias else None
        return grad_left, grad_right, grad_bias, None


class _UnitRows(torch.autograd.Function):
    """`unit_rows` for autograd. A row's gradient loses its part along the row, and is rescaled."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        lengths = torch.linalg.vector_norm(values, dim=1, keepdim=True)
        scales = lengths.clamp(min=MIN_ROW_LENGTH).reciprocal()
        result: Tensor = values * scales
        ctx.save_for_backward(result, scales)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        result, scales = ctx.saved_tensors
        along_rows = (grad * result).sum(dim=1, keepdim=True)
        return torch.addcmul(grad, result, along_rows, value=-1).mul_(scales)


class _Tanh(torch.autograd.Function):
    """`tanh` on a CPU, for autograd."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        if _has_slow_tanh(values):
            result = _tanh_from_doubled(2 * values)
        else:
            result = kernels.onednn_tanh(values)
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (result,) = ctx.saved_tensors
        return kernels.activation_backward(grad, result, "tanh")
