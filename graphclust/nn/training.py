"""The bookkeeping that every torch method's training shares."""

import io
import zlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from graphclust.core.training import IterativeClusterer, Step, Training, UnsuitableCheckpointError
from graphclust.memo import stream_seed
from graphclust.nn.allocator import reuse_freed_memory
from graphclust.nn.hardware import resolve_device
from graphclust.nn.optimisers import Optimiser

# A checkpoint's key for the size of the subgraphs. No attribute can have this name.
SUBGRAPH_SIZE_KEY = "subgraph size"


class TorchTraining(Training):
    """A training that counts epochs, provides seeded generators, and writes its own checkpoints.

    A subclass builds its modules and optimisers, and implements `train_epoch` and ``predict``.
    Every attribute that is a module, an optimiser or a generator is saved under its attribute
    name, so renaming one makes earlier checkpoints unreadable.

    Parameters
    ----------
    method : IterativeClusterer
        It supplies ``device``, ``epochs`` and ``random_state``.

    Attributes
    ----------
    device : torch.device
    epochs : int
        The largest number of epochs to train for.
    epoch : int
        The number of epochs that have been completed.
    converged : bool
        Set it in `train_epoch` to end the fit early.
    init_generator : torch.Generator
        The source of initial weights and of the order of batches. It is on the CPU, so that every
        device gets the same ones.
    generator : torch.Generator
        The source of random draws during training. It is on `device`.
    """

    def __init__(self, method: IterativeClusterer) -> None:
        self.device = resolve_device(method.device)
        if self.device.type == "cpu":
            reuse_freed_memory()
        self.epochs = method.epochs
        self.epoch = 0
        self.converged = False
        self._subgraph_size: int | None = None
        self.init_generator = torch.Generator()
        self.init_generator.manual_seed(stream_seed(method.random_state, "weights"))
        self.generator = torch.Generator(self.device)
        self.generator.manual_seed(stream_seed(method.random_state, "training"))

    @property
    def finished(self) -> bool:
        """Whether the training has converged or has completed its last epoch."""
        return self.converged or self.epoch >= self.epochs

    @abstractmethod
    def train_epoch(self) -> Mapping[str, Tensor]:
        """Train for one epoch, and return its losses by name."""

    def step(self) -> Step:
        """Run `train_epoch`, and return its losses with the fraction of the fit that is done."""
        # The caller may have turned gradients off.
        with torch.enable_grad():
            losses = self.train_epoch()
        self.epoch += 1
        detached = {name: loss.detach() for name, loss in losses.items()}
        fraction = 1.0 if self.finished else self.epoch / self.epochs
        return Step(detached, fraction)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Turn off the dropout and the batch statistics of this training's modules in the block."""
        networks = [one for one in vars(self).values() if isinstance(one, torch.nn.Module)]
        in_training = [part for one in networks for part in one.modules() if part.training]
        for part in in_training:
            part.training = False
        try:
            yield
        finally:
            for part in in_training:
                part.training = True

    def trained_weights(self) -> dict[str, NDArray[Any]]:
        """Return the state of every module, under names such as ``encoder.layers.0.weight``."""
        weights = {}
        for name, attribute in vars(self).items():
            if not isinstance(attribute, torch.nn.Module):
                continue
            for key, value in attribute.state_dict(prefix=f"{name}.").items():
                # A sparse buffer is the graph, and a lazy layer that never ran has no values.
                is_dense = isinstance(value, Tensor) and value.layout == torch.strided
                if is_dense and not torch.nn.parameter.is_lazy(value):
                    # NumPy has no bfloat16.
                    tensor = value.float() if value.is_floating_point() else value
                    weights[key] = tensor.cpu().numpy()
        return weights

    def save(self) -> bytes:
        """Return the epoch count and the state of every module, optimiser and generator."""
        state: dict[str, Any] = {"epoch": self.epoch, "converged": self.converged}
        state[SUBGRAPH_SIZE_KEY] = self._subgraph_size
        for name, attribute in vars(self).items():
            if isinstance(attribute, torch.Generator):
                state[name] = attribute.get_state()
            elif isinstance(attribute, torch.nn.Module):
                state[name] = attribute.state_dict()
            elif isinstance(attribute, torch.optim.Optimizer | Optimiser) and not self.finished:
                # Optimisers are most of a checkpoint's size, and a finished training needs none.
                state[name] = attribute.state_dict()
        buffer = io.BytesIO()
        torch.save(state, buffer)
        return buffer.getvalue()

    def load(self, state: bytes) -> None:
        """Restore what `save` returned, perhaps on another kind of device.

        Only tensors and plain values are unpickled.
        """
        saved = torch.load(io.BytesIO(state), map_location="cpu", weights_only=True)
        # Whether a fit samples subgraphs depends on its device, and may decide which weights it
        # has. The first release's checkpoints do not say.
        if saved.pop(SUBGRAPH_SIZE_KEY, self._subgraph_size) != self._subgraph_size:
            raise UnsuitableCheckpointError("The checkpoint is of another size of subgraph.")
        self.epoch = saved.pop("epoch")
        self.converged = saved.pop("converged")
        for name, value in saved.items():
            attribute = getattr(self, name)
            if isinstance(attribute, torch.Generator):
                _restore_generator(attribute, value)
            else:
                attribute.load_state_dict(value)


def _restore_generator(generator: torch.Generator, state: Tensor) -> None:
    """Put a generator in a saved state, or seed it from one that another kind of device saved.

    The CPU and a GPU use different algorithms, whose states differ in size, so neither can continue
    the other's stream. Seeding from the state keeps the draws repeatable, and new.
    """
    if state.shape == generator.get_state().shape:
        generator.set_state(state)
    else:
        generator.manual_seed(zlib.crc32(state.numpy().tobytes()))
