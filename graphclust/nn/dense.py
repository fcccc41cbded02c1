"""Dense operations through oneDNN, two to four times faster on AMD CPUs than torch's defaults."""

from typing import Any, Literal, TypeAlias, cast

import torch
from torch import Tensor

Activation: TypeAlias = Literal["none", "relu", "leaky_relu", "tanh"]

LEAK = 0.2

# Each function in place, and its gradient from the gradient and the value of its result.
_ACTIVATIONS: dict[Activation, tuple[Any, Any]] = {
    "none": (lambda values: values, lambda grad, _: grad),
    "relu": (torch.relu_, lambda grad, result: torch.ops.aten.threshold_backward(grad, result, 0)),
    "leaky_relu": (
        lambda values: torch.nn.functional.leaky_relu_(values, LEAK),
        lambda grad, result: torch.ops.aten.leaky_relu_backward(grad, result, LEAK, True),
    ),
    "tanh": (torch.tanh_, torch.ops.aten.tanh_backward),
}


def product(left: Tensor, right: Tensor) -> Tensor:
    """``left @ right``, for two matrices."""
    return affine(left, right)


def affine(
    left: Tensor, right: Tensor, bias: Tensor | None = None, activation: Activation = "none"
) -> Tensor:
    """``activation(left @ right + bias)``, in one pass. The leaky ReLU has slope 0.2."""
    return cast(Tensor, _Affine.apply(left, right, bias, activation))


def tanh(values: Tensor) -> Tensor:
    """``torch.tanh``."""
    return cast(Tensor, _Tanh.apply(values)) if _on_onednn(values) else values.tanh()


def _on_onednn(tensor: Tensor) -> bool:
    if not (tensor.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if tensor.dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return tensor.dtype == torch.float32


def _multiply(
    left: Tensor, right: Tensor, bias: Tensor | None = None, activation: Activation = "none"
) -> Any:
    plain = bias is None and activation == "none"
    # A plain bfloat16 product reaches oneDNN by itself.
    if not _on_onednn(left) or (left.dtype == torch.bfloat16 and plain):
        result = left @ right if bias is None else torch.addmm(bias, left, right)
        return _ACTIVATIONS[activation][0](result)
    if not plain or left.is_contiguous():
        slope = [LEAK] if activation == "leaky_relu" else []
        return torch.ops.mkldnn._linear_pointwise(left, right.T, bias, activation, slope, "")
    # The kernel of a layer's weight gradient takes its left operand transposed, sparing a copy.
    like_result = left.new_empty(len(left), right.shape[1])
    operands = left.T.to_mkldnn(), right.to_mkldnn()
    return torch.mkldnn_linear_backward_weights(*operands, like_result, False)[0]


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, left: Tensor, right: Tensor, bias: Tensor | None, activation: Activation
    ) -> Any:
        result, ctx.activation = _multiply(left, right, bias, activation), activation
        ctx.save_for_backward(left, right, None if activation == "none" else result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right, result = ctx.saved_tensors
        grad = _ACTIVATIONS[ctx.activation][1](grad, result)
        return (
            _multiply(grad, right.T) if ctx.needs_input_grad[0] else None,
            _multiply(left.T, grad) if ctx.needs_input_grad[1] else None,
            grad.sum(dim=0) if ctx.needs_input_grad[2] else None,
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
