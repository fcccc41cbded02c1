"""The two sub-networks of AGC-DRR: the clustering network, and the edge learner that opposes it.

Each has a three-layer encoder (Eq. 1). As in the authors' program, tanh comes before propagation,
and the last layer is linear. The code names the encoder's intermediate results::

    P = tanh(X W₁) W₂      `Encoder.project`
    U = tanh(Ā P)          `hidden_units`
    V = Ā Ā U              `View.two_hops`
    Z = V W₃

These are the paper's layers, with the products regrouped so that the costly ones run once. P does
not involve the graph, so every view shares it. Each reader of Z multiplies it by a narrow matrix,
which is multiplied by W₃ first, so training never forms Z.
"""

from dataclasses import dataclass
from functools import reduce

import torch
from torch import Tensor, nn

from graphclust.nn import Pattern, affine, by_rows, column_bands, glorot, product, tanh


@dataclass(frozen=True)
class View:
    """A row-normalised adjacency with self-loops: Ā for the graph, or Ã for its augmented view."""

    pattern: Pattern
    values: Tensor

    def one_hop(self, signal: Tensor) -> Tensor:
        """Return Ā S, for a signal S with a row for each node."""
        return self.pattern.multiply(self.values, signal)

    def two_hops(self, signal: Tensor) -> Tensor:
        """Return Ā Ā S. With U as the signal, this is V."""
        return self.one_hop(self.one_hop(signal))


def hidden_units(view: View, projected: Tensor) -> Tensor:
    """Return U = tanh(Ā P), the output of the encoder's last non-linearity."""
    return tanh(view.one_hop(projected))


class Encoder(nn.Module):
    """The encoder of Eq. 1, with layers of 2·width, width and width units and no biases.

    Attributes
    ----------
    first, second, third : torch.nn.Parameter
        W₁, W₂ and W₃.
    """

    def __init__(self, n_inputs: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.first = glorot(n_inputs, 2 * width, generator)
        self.second = glorot(2 * width, width, generator)
        self.third = glorot(width, width, generator)

    def project(self, inputs: Tensor) -> Tensor:
        """Return P = tanh(X W₁) W₂, in the dtype of `inputs`."""
        first = self.first.to(inputs.dtype)
        second = self.second.to(inputs.dtype)

        def project_rows(rows: slice) -> Tensor:
            return product(affine(inputs[rows], first, activation="tanh"), second)

        return by_rows(project_rows, len(inputs))


def _read_from_projection(view: View, projected: Tensor, readout: Tensor) -> Tensor:
    """Return Z W from P. Columns propagate independently, so U is never held whole."""
    parts = (
        _apply_readout(hidden_units(view, projected[:, columns]), readout[columns])
        for columns in column_bands(projected.shape)
    )
    return view.two_hops(reduce(torch.add, parts))


def _apply_readout(units: Tensor, readout: Tensor) -> Tensor:
    """Multiply in the dtype of `units`, and return the result in the wider one of `readout`."""
    return product(units, readout.to(units.dtype)).to(readout.dtype)


class ClusteringNetwork(nn.Module):
    """The paper's N₂: an encoder and the linear head of Eq. 4, which both views share."""

    def __init__(self, n_inputs: int, width: int, k: int, generator: torch.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(n_inputs, width, generator)
        # This is the range in which torch.nn.Linear starts.
        bound = width**-0.5
        self.head = nn.Parameter(torch.empty(width, k).uniform_(-bound, bound, generator=generator))
        self.bias = nn.Parameter(torch.empty(k).uniform_(-bound, bound, generator=generator))

    def memberships(self, view: View, units: Tensor) -> Tensor:
        """Return C = softmax(Z W + b) of Eq. 4, from the view's `hidden_units` U."""
        return self.memberships_from_readout(view, self.read_out(units))

    def read_out(self, units: Tensor, columns: slice = slice(None)) -> Tensor:
        """Return U W₃ W, or the term of it that some `columns` of U give."""
        return _apply_readout(units, self.encoder.third[columns] @ self.head)

    def memberships_from_readout(self, view: View, readout: Tensor) -> Tensor:
        """Return C from U W₃ W, propagating only the few columns of W."""
        return (view.two_hops(readout) + self.bias).softmax(dim=1)


class EdgeLearner(nn.Module):
    """The paper's N₁: an encoder, and a linear map from an edge's two embeddings to a logit."""

    def __init__(self, n_inputs: int, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(n_inputs, width, generator)
        self.head = glorot(2 * width, 1, generator)
        self.bias = nn.Parameter(torch.zeros(()))

    def edge_keep_probability(self, view: View, inputs: Tensor) -> Tensor:
        """Return w = sigmoid([zᵢ, zⱼ] · head + bias) of Eq. 9, for each entry (i, j)."""
        # The map is linear, so the logit is a score for i plus a score for j. The two halves of
        # the head give each node both scores, and no embedding is copied for each edge.
        readout = self.encoder.third @ self.head.view(2, -1).T
        scores = _read_from_projection(view, self.encoder.project(inputs), readout)
        as_source, as_target = scores.unbind(dim=1)
        source_scores = view.pattern.at_rows(as_source)
        target_scores = view.pattern.transpose(view.pattern.at_rows(as_target))
        return (source_scores + target_scores + self.bias).sigmoid()
