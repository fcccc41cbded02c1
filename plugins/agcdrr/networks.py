"""The two sub-networks of AGC-DRR.

Both hold a three-layer encoder (Eq. 1), with tanh applied before propagation:

    Z = Ā Ā tanh(Ā tanh(X W₁) W₂) W₃

Products are regrouped so that the wide ones run once. P = tanh(X W₁) W₂ does not involve the
graph, so every view shares it, and W₃ folds into whatever reads Z, so training never forms Z.
"""

from collections.abc import Callable, Iterator
from functools import reduce

import torch
from torch import Tensor, nn

from graphclust.nn import Pattern, affine, glorot, product, tanh

# Without gradients, a pass holds only P whole, and the rest in pieces of about this many values.
PIECE = 2**25

Reader = Callable[[Pattern, Tensor, Tensor, Tensor], Tensor]


class Encoder(nn.Module):
    """Layers of 2·width, width and width units, without bias."""

    def __init__(self, n_inputs: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.first = glorot(n_inputs, 2 * width, generator)
        self.second = glorot(2 * width, width, generator)
        self.third = glorot(width, width, generator)

    def project(self, inputs: Tensor) -> Tensor:
        """P = tanh(X W₁) W₂, in the dtype of `inputs`."""
        first, second = self.first.to(inputs.dtype), self.second.to(inputs.dtype)
        if torch.is_grad_enabled():
            return product(affine(inputs, first, activation="tanh"), second)
        projected = inputs.new_empty(len(inputs), second.shape[1])
        for rows in pieces(len(inputs), 16 * first.shape[1]):
            projected[rows] = product(affine(inputs[rows], first, activation="tanh"), second)
        return projected


def pieces(length: int, across: int) -> Iterator[slice]:
    """Cuts along one side of an array whose other side is `across` long."""
    step = length if torch.is_grad_enabled() else max(1, PIECE // across)
    return (slice(start, start + step) for start in range(0, length, step))


def hidden(pattern: Pattern, view: Tensor, projected: Tensor) -> Tensor:
    """U = tanh(Ā P), the last non-linear layer."""
    return tanh(pattern.multiply(view, projected))


def two_hops(pattern: Pattern, view: Tensor, signal: Tensor) -> Tensor:
    """Ā Ā S. With U as the signal this is V, the embedding before W₃."""
    return pattern.multiply(view, pattern.multiply(view, signal))


def read_out(pattern: Pattern, view: Tensor, units: Tensor, folded: Tensor) -> Tensor:
    """Z W from U and `folded` = W₃ W, propagating at W's few columns instead of Z's many."""
    return two_hops(pattern, view, _fold(units, folded))


def encode(pattern: Pattern, view: Tensor, projected: Tensor, folded: Tensor) -> Tensor:
    """`read_out` from P. Columns pass through the graph independently, so they go in bands."""
    bands = pieces(projected.shape[1], len(projected))
    parts = (_fold(hidden(pattern, view, projected[:, band]), folded[band]) for band in bands)
    return two_hops(pattern, view, reduce(torch.add, parts))


def _fold(units: Tensor, folded: Tensor) -> Tensor:
    return product(units, folded.to(units.dtype)).to(folded.dtype)


class ClusteringNetwork(nn.Module):
    """N₂: an encoder and the linear head of Eq. 4, shared by both views."""

    def __init__(self, n_inputs: int, width: int, k: int, generator: torch.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(n_inputs, width, generator)
        bound = width**-0.5
        self.head = nn.Parameter(torch.empty(width, k).uniform_(-bound, bound, generator=generator))
        self.bias = nn.Parameter(torch.empty(k).uniform_(-bound, bound, generator=generator))

    def memberships(
        self, pattern: Pattern, view: Tensor, signal: Tensor, read: Reader = read_out
    ) -> Tensor:
        """C = softmax(Z W + b) of Eq. 4, from U; or with `encode`, from P."""
        folded = self.encoder.third @ self.head
        return (read(pattern, view, signal, folded) + self.bias).softmax(dim=1)


class EdgeLearner(nn.Module):
    """N₁: an encoder, and the linear map of Eq. 9 from a pair of embeddings to an edge's logit."""

    def __init__(self, n_inputs: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(n_inputs, width, generator)
        self.head = glorot(2 * width, 1, generator)
        self.bias = nn.Parameter(torch.zeros(()))

    def keep_probability(self, pattern: Pattern, view: Tensor, inputs: Tensor) -> Tensor:
        """w of Eq. 9 for each entry (i, j), whose logit is a number for i plus a number for j."""
        folded = self.encoder.third @ self.head.view(2, -1).T
        ends = encode(pattern, view, self.encoder.project(inputs), folded)
        centre, neighbour = (pattern.at_rows(end) for end in ends.unbind(1))
        return (centre + pattern.transpose(neighbour) + self.bias).sigmoid()
