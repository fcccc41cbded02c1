"""Every private or undocumented name of torch that graphclust uses, each with a fallback.

These names reach kernels that are faster than torch's public operations, but any release of torch
may remove or change them. So each function here has three parts: the fast version, a version in
public operations, and a small example on which `WithFallback` compares the two before it chooses.

Nothing here records a gradient. `graphclust.nn.dense` wraps these functions for autograd.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, cast, get_args

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from graphclust.nn.fallback import WithFallback

type Activation = Literal["none", "relu", "leaky_relu", "tanh"]
ACTIVATIONS = get_args(Activation.__value__)
type OptimiserState = dict[str, list[Tensor]]
type OptimiserOptions = dict[str, Any]

# The slope of the leaky ReLU below zero, as in DFCN's autoencoder.
LEAKY_RELU_SLOPE = 0.2

# The defaults of torch.optim.Adam, which are those of Kingma and Ba (ICLR 2015).
ADAM_BETA1 = 0.9
ADAM_BETA2 = 0.999
ADAM_EPSILON = 1e-8

# The momentum with which DEC is trained (Xie et al., ICML 2016).
SGD_MOMENTUM = 0.9


def runs_on_onednn(tensor: Tensor) -> bool:
    """Return whether oneDNN, which torch calls mkldnn, has kernels for this device and dtype."""
    if not (tensor.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if tensor.dtype == torch.bfloat16:
        return _onednn_has_bfloat16()
    return tensor.dtype == torch.float32


@cache
def _onednn_has_bfloat16() -> bool:
    """Ask oneDNN about this CPU. Without an answer, bfloat16 uses torch's public operations."""
    try:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    except (AttributeError, RuntimeError, TypeError):
        return False


def _example_matrix(rows: int, cols: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return a fixed matrix with entries of both signs, without using a random generator."""
    angles = torch.arange(1, rows * cols + 1, dtype=torch.float32, device="cpu")
    return angles.sin().view(rows, cols).to(dtype)


def _onednn_dtypes() -> list[torch.dtype]:
    """Return the dtypes in which oneDNN's kernels are used on this CPU."""
    if _onednn_has_bfloat16():
        return [torch.float32, torch.bfloat16]
    return [torch.float32]


# activation(left @ right + bias)


def _onednn_affine(
    left: Tensor, right: Tensor, bias: Tensor | None, activation: Activation
) -> Tensor:
    """Compute the product, the bias and the activation in one pass over the result."""
    scalars = [LEAKY_RELU_SLOPE] if activation == "leaky_relu" else []
    algorithm = ""
    if not right.T.is_contiguous():
        # For a slice of a matrix's columns, oneDNN has only a kernel hundreds of times slower.
        right = right.contiguous()
    result = torch.ops.mkldnn._linear_pointwise(left, right.T, bias, activation, scalars, algorithm)
    return cast(Tensor, result)


def public_affine(
    left: Tensor, right: Tensor, bias: Tensor | None, activation: Activation
) -> Tensor:
    """Return ``activation(left @ right + bias)``, on any device and in any dtype."""
    result = left @ right if bias is None else torch.addmm(bias, left, right)
    if activation == "none":
        return result
    if activation == "relu":
        return torch.nn.functional.relu_(result)
    if activation == "leaky_relu":
        return leaky_relu_(result, LEAKY_RELU_SLOPE)
    if activation == "tanh":
        return result.tanh_()
    choices = ", ".join(ACTIVATIONS)
    raise ValueError(f"Unknown activation {activation!r}. Choose from: {choices}.")


def _affine_example(affine: Callable[..., Tensor]) -> Tensor:
    outputs = []
    for dtype in _onednn_dtypes():
        left = _example_matrix(2, 3, dtype)
        right = _example_matrix(3, 4, dtype)
        bias = _example_matrix(1, 4, dtype)[0]
        outputs.append(affine(left, right, None, "none"))
        outputs += [affine(left, right, bias, activation) for activation in ACTIVATIONS]
    return torch.cat(outputs)


onednn_affine = WithFallback(_onednn_affine, public_affine, _affine_example)


# left @ right, where left is stored transposed


def _onednn_transposed_product(left: Tensor, right: Tensor) -> Tensor:
    """Use the kernel for a layer's weight gradient, which reads `left` without copying it."""
    # The kernel takes only the shape and the dtype of its result from this argument.
    like_result = left.new_empty(len(left), right.shape[1])
    result, _ = torch.mkldnn_linear_backward_weights(
        left.T.to_mkldnn(), right.to_mkldnn(), like_result, bias_defined=False
    )
    return result


def _public_product(left: Tensor, right: Tensor) -> Tensor:
    return left @ right


def _transposed_product_example(multiply: Callable[..., Tensor]) -> Tensor:
    return multiply(_example_matrix(3, 2).T, _example_matrix(3, 4))


onednn_transposed_product = WithFallback(
    _onednn_transposed_product, _public_product, _transposed_product_example
)


# tanh


def _onednn_tanh(values: Tensor) -> Tensor:
    return values.to_mkldnn().tanh_().to_dense()


def _public_tanh(values: Tensor) -> Tensor:
    return values.tanh()


def _tanh_example(tanh: Callable[..., Tensor]) -> Tensor:
    return torch.cat([tanh(_example_matrix(2, 3, dtype)) for dtype in _onednn_dtypes()])


onednn_tanh = WithFallback(_onednn_tanh, _public_tanh, _tanh_example)


# The gradient at an activation's input, from its result and the gradient at its result


def _aten_activation_backward(grad: Tensor, result: Tensor, activation: Activation) -> Tensor:
    """Call the kernels that autograd itself uses, which need one pass and no temporary array."""
    aten = torch.ops.aten
    if activation == "relu":
        grad = aten.threshold_backward(grad, result, threshold=0)
    elif activation == "leaky_relu":
        grad = aten.leaky_relu_backward(grad, result, LEAKY_RELU_SLOPE, self_is_result=True)
    elif activation == "tanh":
        grad = aten.tanh_backward(grad, result)
    return grad


def _public_activation_backward(grad: Tensor, result: Tensor, activation: Activation) -> Tensor:
    if activation == "relu":
        grad = grad.masked_fill(result <= 0, 0)
    elif activation == "leaky_relu":
        grad = torch.where(result > 0, grad, grad * LEAKY_RELU_SLOPE)
    elif activation == "tanh":
        grad = grad * (1 - result.square())
    return grad


def _activation_backward_example(backward: Callable[..., Tensor]) -> Tensor:
    grad, result = _example_matrix(4, 5).chunk(2)
    return torch.cat([backward(grad, result, activation) for activation in ACTIVATIONS])


activation_backward = WithFallback(
    _aten_activation_backward, _public_activation_backward, _activation_backward_example
)


# One step of an optimiser, in place. The keys of `state` and `options` are the names of the
# arguments of torch's functional optimisers.


def initial_adam_state(parameters: list[Tensor]) -> OptimiserState:
    """Return each parameter's running means of its gradient and its square, and its step count."""
    return {
        "exp_avgs": [torch.zeros_like(parameter) for parameter in parameters],
        "exp_avg_sqs": [torch.zeros_like(parameter) for parameter in parameters],
        "state_steps": [torch.zeros((), device=parameter.device) for parameter in parameters],
    }


def _fused_adam_step(
    parameters: list[Tensor], grads: list[Tensor], state: OptimiserState, options: OptimiserOptions
) -> None:
    from torch.optim.adam import adam

    arguments: dict[str, Any] = options | state
    adam(
        parameters,
        grads,
        beta1=ADAM_BETA1,
        beta2=ADAM_BETA2,
        eps=ADAM_EPSILON,
        amsgrad=False,
        max_exp_avg_sqs=[],
        **arguments,
    )


def _public_adam_step(
    parameters: list[Tensor], grads: list[Tensor], state: OptimiserState, options: OptimiserOptions
) -> None:
    for index, parameter in enumerate(parameters):
        grad = _with_weight_decay(grads[index], parameter, options)
        steps = state["state_steps"][index].add_(1).to(parameter.dtype)
        mean = state["exp_avgs"][index].lerp_(grad, 1 - ADAM_BETA1)
        mean_square = state["exp_avg_sqs"][index].lerp_(grad.square(), 1 - ADAM_BETA2)
        unbiased_mean = mean / (1 - ADAM_BETA1**steps)
        unbiased_square = mean_square / (1 - ADAM_BETA2**steps)
        parameter.sub_(options["lr"] * unbiased_mean / (unbiased_square.sqrt() + ADAM_EPSILON))


def initial_momentum_state(parameters: list[Tensor]) -> OptimiserState:
    """Return each parameter's velocity, which starts at zero."""
    return {"momentum_buffer_list": [torch.zeros_like(parameter) for parameter in parameters]}


def _fused_momentum_step(
    parameters: list[Tensor], grads: list[Tensor], state: OptimiserState, options: OptimiserOptions
) -> None:
    from torch.optim.sgd import sgd

    arguments: dict[str, Any] = options | state
    sgd(parameters, grads, momentum=SGD_MOMENTUM, dampening=0, nesterov=False, **arguments)


def _public_momentum_step(
    parameters: list[Tensor], grads: list[Tensor], state: OptimiserState, options: OptimiserOptions
) -> None:
    velocities = state["momentum_buffer_list"]
    for parameter, grad, velocity in zip(parameters, grads, velocities, strict=True):
        velocity.mul_(SGD_MOMENTUM).add_(_with_weight_decay(grad, parameter, options))
        parameter.sub_(velocity, alpha=options["lr"])


def _with_weight_decay(grad: Tensor, parameter: Tensor, options: OptimiserOptions) -> Tensor:
    """Return the gradient that an optimiser descends, as ``torch.optim`` defines it."""
    if options["maximize"]:
        grad = -grad
    return grad.add(parameter, alpha=options["weight_decay"])


def optimiser_options(lr: float, weight_decay: float) -> OptimiserOptions:
    """Return the options that `adam_step` and `momentum_step` take."""
    return {"lr": lr, "weight_decay": weight_decay, "maximize": False, "fused": True}


def _optimiser_example(
    step: Callable[..., None], initial_state: Callable[[list[Tensor]], OptimiserState]
) -> Tensor:
    """Take two steps, so that the state which the first one leaves affects the outcome."""
    parameters = [_example_matrix(1, 4)]
    state = initial_state(parameters)
    for grad in _example_matrix(2, 4).split(1):
        step(parameters, [grad], state, optimiser_options(lr=1.0, weight_decay=0.5))
    return parameters[0]


def _adam_example(step: Callable[..., None]) -> Tensor:
    return _optimiser_example(step, initial_adam_state)


def _momentum_example(step: Callable[..., None]) -> Tensor:
    return _optimiser_example(step, initial_momentum_state)


adam_step = WithFallback(_fused_adam_step, _public_adam_step, _adam_example)
momentum_step = WithFallback(_fused_momentum_step, _public_momentum_step, _momentum_example)
