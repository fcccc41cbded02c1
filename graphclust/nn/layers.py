"""Layers whose weights come from a given generator, so that a seed alone decides them."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import torch
from torch import Tensor, nn

from graphclust.nn.dense import Activation, affine


def glorot(rows: int, cols: int, generator: torch.Generator, gain: float = 1.0) -> nn.Parameter:
    """A Glorot-uniform weight matrix."""
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, cols), gain, generator))


def glorots(widths: Iterable[int], generator: torch.Generator) -> nn.ParameterList:
    """A Glorot-uniform weight matrix from each width to the next."""
    return nn.ParameterList(glorot(*shape, generator) for shape in pairwise(widths))


class MLP(nn.Module):
    """Glorot-uniform linear layers, with `activation` after all but the last.

    It computes in the dtype of its input.

    Examples
    --------
    >>> MLP([3, 8, 2], torch.Generator())(torch.ones(5, 3)).shape
    torch.Size([5, 2])
    """

    def __init__(
        self, widths: Sequence[int], generator: torch.Generator, activation: Activation = "relu"
    ) -> None:
        super().__init__()
        self.activation = activation
        self.weights = glorots(widths, generator)
        self.biases = nn.ParameterList(torch.zeros(width) for width in widths[1:])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.activations(inputs)[-1]

    def activations(self, inputs: Tensor, depth: int | None = None) -> list[Tensor]:
        """The output of each layer, or of the first `depth`."""
        outputs, dtype = [inputs], inputs.dtype
        for weight, bias in islice(zip(self.weights, self.biases, strict=True), depth):
            activation = self.activation if len(outputs) < len(self.weights) else "none"
            outputs.append(affine(outputs[-1], weight.to(dtype), bias.to(dtype), activation))
        return outputs[1:]


class Autoencoder(nn.Module):
    """An `MLP` from the first of `widths` to the last, the code, and its mirror image."""

    def __init__(
        self, widths: Sequence[int], generator: torch.Generator, activation: Activation = "relu"
    ) -> None:
        super().__init__()
        self.encoder = MLP(widths, generator, activation)
        self.decoder = MLP(widths[::-1], generator, activation)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.decoder.forward(self.encoder(inputs))


def squared_error(estimate: Tensor, target: Tensor) -> Tensor:
    """The mean over all entries, in the dtype of `target`."""
    return nn.functional.mse_loss(estimate.to(target.dtype), target)
