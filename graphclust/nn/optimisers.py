"""Fused optimisers, without the second that ``torch.optim`` spends importing the compiler."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd


class Optimiser:
    """Updates parameters that every loss reaches. `weight_decay` is added to the gradient."""

    state: dict[str, list[Tensor]]

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        self.parameters = list(parameters)
        self.options: dict[str, Any] = {"lr": lr, "weight_decay": weight_decay}
        self.options |= {"maximize": False, "fused": True}
        self.state = self._initial_state()

    def descend(self, loss: Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        gradients = torch.autograd.grad(loss, self.parameters)
        with torch.no_grad():
            # The fused kernels walk memory in order, so a transposed gradient would be misread.
            self._update([gradient.contiguous() for gradient in gradients])

    def state_dict(self) -> dict[str, list[Tensor]]:
        return self.state

    def load_state_dict(self, state: dict[str, list[Tensor]]) -> None:
        for name, tensors in self.state.items():
            for tensor, saved in zip(tensors, state[name], strict=True):
                tensor.copy_(saved)

    def _zeros(self) -> list[Tensor]:
        return [torch.zeros_like(parameter) for parameter in self.parameters]

    def _initial_state(self) -> dict[str, list[Tensor]]:
        raise NotImplementedError

    def _update(self, gradients: list[Tensor]) -> None:
        raise NotImplementedError


class Adam(Optimiser):
    """``torch.optim.Adam`` at its default betas."""

    def _initial_state(self) -> dict[str, list[Tensor]]:
        steps = [torch.zeros((), device=parameter.device) for parameter in self.parameters]
        return {"exp_avgs": self._zeros(), "exp_avg_sqs": self._zeros(), "state_steps": steps}

    def _update(self, gradients: list[Tensor]) -> None:
        options: dict[str, Any] = self.options | self.state | {"max_exp_avg_sqs": []}
        adam(self.parameters, gradients, beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, **options)


class Momentum(Optimiser):
    """``torch.optim.SGD`` with a momentum of 0.9."""

    def _initial_state(self) -> dict[str, list[Tensor]]:
        return {"momentum_buffer_list": self._zeros()}

    def _update(self, gradients: list[Tensor]) -> None:
        options: dict[str, Any] = self.options | self.state
        sgd(self.parameters, gradients, momentum=0.9, dampening=0, nesterov=False, **options)
