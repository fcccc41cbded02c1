"""Layers that take their random numbers from a given generator, so that a seed decides them."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

import torch
from torch import Tensor, nn

from graphclust.nn.dense import affine
from graphclust.nn.kernels import Activation


def glorot(rows: int, cols: int, generator: torch.Generator, gain: float = 1.0) -> nn.Parameter:
    """Return a weight matrix with Glorot's uniform initialisation (also called Xavier's).

    Parameters
    ----------
    rows, cols : int
        The numbers of inputs and outputs, so that the layer is ``inputs @ weight``.
    generator : torch.Generator
        A generator on the CPU, such as `TorchTraining.init_generator`.
    gain : float
        A factor on the range of the weights.

    Examples
    --------
    >>> glorot(3, 2, torch.Generator()).shape
    torch.Size([3, 2])
    """
    weight = nn.init.xavier_uniform_(torch.empty(rows, cols), gain=gain, generator=generator)
    return nn.Parameter(weight)


def glorots(widths: Iterable[int], generator: torch.Generator) -> nn.ParameterList:
    """Return a `glorot` weight matrix from each of `widths` to the next.

    Examples
    --------
    >>> [tuple(weight.shape) for weight in glorots([3, 8, 2], torch.Generator())]
    [(3, 8), (8, 2)]
    """
    return nn.ParameterList(glorot(rows, cols, generator) for rows, cols in pairwise(widths))


def dropout(values: Tensor, rate: float, generator: torch.Generator) -> Tensor:
    """Zero each entry with probability `rate`, and scale up the rest to keep the expectation.

    Unlike torch's own dropout, it draws from `generator`, which must be on the device of `values`.
    """
    if rate == 0:
        return values
    return values * keep_mask(values.shape, rate, generator) / (1 - rate)


def keep_mask(shape: Sequence[int], rate: float, generator: torch.Generator) -> Tensor:
    """Return a boolean tensor on the generator's device, each entry false with probability `rate`.

    Each 64-bit random number decides four entries, which is several times faster than
    ``bernoulli_`` on a CPU. The rate is rounded down to a multiple of 1 / 65,536.

    Examples
    --------
    >>> keep_mask((3,), 0.0, torch.Generator()).tolist()
    [True, True, True]
    """
    size = math.prod(shape)
    wide, narrow = torch.iinfo(torch.int64), torch.iinfo(torch.int16)
    n_numbers = math.ceil(size * narrow.bits / wide.bits)
    numbers = torch.empty(n_numbers, dtype=torch.int64, device=generator.device)
    draws = numbers.random_(wide.min, None, generator=generator).view(torch.int16)[:size]
    return (draws >= narrow.min + int(rate * 2**narrow.bits)).view(*shape)


class MLP(nn.Module):
    """A multilayer perceptron that computes in the dtype of its input.

    Parameters
    ----------
    widths : sequence of int
        The number of inputs, followed by the number of units in each layer.
    generator : torch.Generator
        The source of the `glorot` weights. The biases start at zero.
    activation : {"none", "relu", "leaky_relu", "tanh"}
        It follows every layer but the last.

    Attributes
    ----------
    weights, biases : torch.nn.ParameterList
        One entry for each layer.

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
        """Return the output of the last layer."""
        return self.activations(inputs)[-1]

    def activations(self, inputs: Tensor, depth: int | None = None) -> list[Tensor]:
        """Return the output of every layer, or of the first `depth` layers."""
        layers = islice(zip(self.weights, self.biases, strict=True), depth)
        units = inputs
        outputs = []
        for number, (weight, bias) in enumerate(layers, start=1):
            activation = "none" if number == len(self.weights) else self.activation
            units = affine(units, weight.to(inputs.dtype), bias.to(inputs.dtype), activation)
            outputs.append(units)
        return outputs


class Autoencoder(nn.Module):
    """An encoder, and a decoder with the same layers in reverse order.

    Parameters
    ----------
    widths : sequence of int
        The encoder's widths, from the number of features to the size of the code.
    generator, activation
        As for `MLP`.

    Attributes
    ----------
    encoder, decoder : MLP

    Examples
    --------
    >>> Autoencoder([3, 8, 2], torch.Generator()).encoder(torch.ones(5, 3)).shape
    torch.Size([5, 2])
    """

    def __init__(
        self, widths: Sequence[int], generator: torch.Generator, activation: Activation = "relu"
    ) -> None:
        super().__init__()
        self.encoder = MLP(widths, generator, activation)
        self.decoder = MLP(widths[::-1], generator, activation)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the reconstruction of `inputs` from their codes."""
        return self.decoder.forward(self.encoder(inputs))


def squared_error(estimate: Tensor, target: Tensor) -> Tensor:
    """Return the mean squared error over all entries, computed in the dtype of `target`."""
    return nn.functional.mse_loss(estimate.to(target.dtype), target)
