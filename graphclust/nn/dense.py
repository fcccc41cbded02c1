"""Dense operations through oneDNN, two to four times faster on AMD CPUs than torch's defaults."""

from typing import Any, cast

import torch
from torch import Tensor


def product(left: Tensor, right: Tensor) -> Tensor:
    """``left @ right``, for two matrices."""
    return cast(Tensor, _Product.apply(left, right, False))


def tanh_product(left: Tensor, right: Tensor) -> Tensor:
    """``tanh(left @ right)``, in one pass."""
    return cast(Tensor, _Product.apply(left, right, True))


def tanh(values: Tensor) -> Tensor:
    """``torch.tanh``."""
    return cast(Tensor, _Tanh.apply(values)) if _on_onednn(values) else values.tanh()


def _on_onednn(tensor: Tensor) -> bool:
    if not (tensor.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if tensor.dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return tensor.dtype == torch.float32


def _multiply(left: Tensor, right: Tensor, squash: bool = False) -> Any:
    # A plain bfloat16 product reaches oneDNN by itself.
    if not _on_onednn(left) or (left.dtype == torch.bfloat16 and not squash):
        return (left @ right).tanh_() if squash else left @ right
    if squash or left.is_contiguous():
        after = "tanh" if squash else "none"
        return torch.ops.mkldnn._linear_pointwise(left, right.T, None, after, [], "")
    # The kernel of a layer's weight gradient takes its left operand transposed, sparing a copy.
    like_result = left.new_empty(len(left), right.shape[1])
    operands = left.T.to_mkldnn(), right.to_mkldnn()
    return torch.mkldnn_linear_backward_weights(*operands, like_result, False)[0]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, squash: bool) -> Any:
        result = _multiply(left, right, squash)
        ctx.save_for_backward(left, right, result if squash else None)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        left, right, squashed = ctx.saved_tensors
        if squashed is not None:
            grad = torch.ops.aten.tanh_backward(grad, squashed)
        return (
            _multiply(grad, right.T) if ctx.needs_input_grad[0] else None,
            _multiply(left.T, grad) if ctx.needs_input_grad[1] else None,
            None,
        )


class _Tanh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        result = values.to_mkldnn().tanh_().to_dense()
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return torch.ops.aten.tanh_backward(grad, *ctx.saved_tensors)
