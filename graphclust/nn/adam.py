"""Fused Adam, without the second that ``torch.optim.Adam`` spends importing the compiler."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """``torch.optim.Adam`` at its default betas, for parameters that every loss reaches."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        self.parameters, self.lr = list(parameters), lr
        self.state = {
            "exp_avgs": [torch.zeros_like(p) for p in self.parameters],
            "exp_avg_sqs": [torch.zeros_like(p) for p in self.parameters],
            "state_steps": [torch.zeros((), device=p.device) for p in self.parameters],
        }

    def descend(self, loss: Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        gradients = torch.autograd.grad(loss, self.parameters)
        # The fused kernel walks memory in order, so a transposed gradient would be misread.
        grads = [gradient.contiguous() for gradient in gradients]
        options: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
        options |= {"amsgrad": False, "max_exp_avg_sqs": [], "maximize": False, **self.state}
        with torch.no_grad():
            adam(self.parameters, grads, lr=self.lr, fused=True, **options)

    def state_dict(self) -> dict[str, list[Tensor]]:
        return self.state

    def load_state_dict(self, state: dict[str, list[Tensor]]) -> None:
        for name, tensors in self.state.items():
            for tensor, saved in zip(tensors, state[name], strict=True):
                tensor.copy_(saved)
