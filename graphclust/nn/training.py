"""The bookkeeping that every torch method's training shares."""

import io
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from graphclust.memo import stream_seed
from graphclust.nn.adam import Adam
from graphclust.nn.hardware import resolve_device, reuse_freed_memory
from graphclust.training import IterativeClusterer, Step, Training


class TorchTraining(Training):
    """Counts epochs, owns the random streams, and saves every module and optimiser attribute.

    A subclass builds its modules and optimisers, and implements `train_epoch` and `predict`.

    Attributes
    ----------
    device : torch.device
    init_generator : torch.Generator
        For initial weights. It is on the CPU, so that every device starts from the same ones.
    generator : torch.Generator
        For draws during training, on `device`.
    """

    def __init__(self, method: IterativeClusterer) -> None:
        self.device = resolve_device(method.device)
        if self.device.type == "cpu":
            reuse_freed_memory()
        self.epochs = method.epochs
        self.epoch = 0
        self.init_generator = torch.Generator()
        self.init_generator.manual_seed(stream_seed(method.random_state, "weights"))
        self.generator = torch.Generator(self.device)
        self.generator.manual_seed(stream_seed(method.random_state, "training"))

    @abstractmethod
    def train_epoch(self) -> Mapping[str, Tensor]:
        """Train for one epoch, and return its losses by name."""

    def step(self) -> Step:
        with torch.enable_grad():
            losses = self.train_epoch()
        self.epoch += 1
        detached = {name: loss.detach() for name, loss in losses.items()}
        return Step(detached, self.epoch / self.epochs)

    def save(self) -> bytes:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        buffer = io.BytesIO()
        torch.save((self.epoch, self.generator.get_state(), parts), buffer)
        return buffer.getvalue()

    def load(self, state: bytes) -> None:
        self.epoch, draws, parts = torch.load(io.BytesIO(state), "cpu", weights_only=True)
        self.generator.set_state(draws)
        for name, part in self._parts().items():
            part.load_state_dict(parts[name])

    def _parts(self) -> dict[str, Any]:
        stateful = torch.nn.Module | torch.optim.Optimizer | Adam
        return {name: part for name, part in vars(self).items() if isinstance(part, stateful)}
