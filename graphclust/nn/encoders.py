"""Graph networks that a user can exchange for one another, by the parameter ``encoder``."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from graphclust.core.graph import Graph, Matrix
from graphclust.core.params import param
from graphclust.nn.bands import by_rows
from graphclust.nn.constants import Features
from graphclust.nn.dense import product
from graphclust.nn.layers import glorots, keep_mask
from graphclust.nn.neural import EmbeddingTraining, NeuralClusterer
from graphclust.nn.patterns import Pattern
from graphclust.nn.subgraph_training import Sampling
from graphclust.propagation import with_loops
from graphclust.system.logs import ignore_pyg_import_warning

#: The values of a graph network's ``encoder`` parameter.
type Encoder = Literal["builtin", "gcn", "sage", "gat", "gin"]

# The class in ``torch_geometric.nn`` behind each of them.
PYG_MODELS = {"gcn": "GCN", "sage": "GraphSAGE", "gat": "GAT", "gin": "GIN"}
# Rough allowances for the memory estimate: for each node and unit of a layer, and for each edge.
BYTES_PER_UNIT = 40
BYTES_PER_EDGE = 200
# PyG's layers also hold a message, and its gradient, for each direction of each edge.
PYG_BYTES_PER_EDGE_AND_UNIT = 32
# They hold the messages in a prediction too, which so takes about this share of training's memory.
PYG_PREDICTION_SHARE = 0.5


class GraphNetwork(NeuralClusterer, Sampling):
    """The base of a method whose training has a `GraphEncoder`, of the user's choice."""

    encoder: Encoder = param(
        "builtin", doc="The network: graphclust's own, or PyG's GCN, GraphSAGE, GAT or GIN."
    )

    def peak_memory(self, graph: Graph) -> int:
        """Estimate the bytes that a fit takes. PyG's layers cannot predict in bands."""
        peak = super().peak_memory(graph)
        if self.encoder == "builtin":
            return peak
        return max(peak, int(PYG_PREDICTION_SHARE * self.memory_needed(graph)))

    def encoder_memory(self, graph: Graph, units: int) -> int:
        """Estimate the bytes for training an encoder whose layers have `units` units in all."""
        per_edge = BYTES_PER_EDGE
        if self.encoder != "builtin":
            per_edge += PYG_BYTES_PER_EDGE_AND_UNIT * units
        return BYTES_PER_UNIT * units * graph.n_nodes + per_edge * graph.n_edges


@dataclass(frozen=True)
class Noise:
    """How an encoder's input is corrupted for one pass. Each value is a probability.

    Attributes
    ----------
    edge_drop : float
        That one direction of an edge is dropped.
    column_drop : float
        That a feature is set to zero for all nodes.
    dropout : float
        That one feature of one node is set to zero. The rest are scaled up to make up for it.
    """

    edge_drop: float = 0.0
    column_drop: float = 0.0
    dropout: float = 0.0


NO_NOISE = Noise()


class GraphEncoder(nn.Module):
    """Graph convolutions Â H W + b, or one of PyG's networks with layers of the same widths.

    PyG's layers come after a linear map of the features, because they would otherwise need sparse
    features as a dense matrix, and some would copy a row of it for each edge.

    Parameters
    ----------
    kind : {"builtin", "gcn", "sage", "gat", "gin"}
    widths : sequence of int
        The number of features, followed by the number of units in each layer. For PyG, all layers
        but the last have the width of the first.
    training : EmbeddingTraining
        It supplies the device, the dtype and the generators.
    activation : callable
        It follows every layer but the last.

    Notes
    -----
    Call `see` before the first pass. Edge weights are ignored.
    """

    def __init__(
        self,
        kind: Encoder,
        widths: Sequence[int],
        training: EmbeddingTraining,
        activation: Callable[[Tensor], Tensor] = torch.relu,
    ) -> None:
        super().__init__()
        self._device, self._dtype = training.device, training.dtype
        self._generator = training.generator
        self._activation = activation
        self.pyg: nn.Module | None = None
        if kind == "builtin":
            self.weights = glorots(widths, training.init_generator)
            self.biases = nn.ParameterList(torch.zeros(width) for width in widths[1:])
        else:
            self.weights = glorots(widths[:2], training.init_generator)
            self.pyg = _pyg_network(kind, widths[1:], activation)
        self.to(self._device)

    def see(self, graph: Graph, features: Matrix) -> None:
        """Take the graph and the features that the next passes are to encode."""
        #: The pattern of A + I.
        self.looped = Pattern(with_loops(graph), self._device)
        self.features = Features(features, self._device, self._dtype)
        self._is_loop = self.looped.rows == self.looped.cols

    def forward(self, noise: Noise = NO_NOISE) -> Tensor:
        """Return the last layer's output, of shape (n_nodes, width)."""
        projected = self._project(noise)
        if noise.edge_drop > 0:
            is_kept = keep_mask(self._is_loop.shape, noise.edge_drop, self._generator)
        else:
            is_kept = torch.ones_like(self._is_loop)
        if self.pyg is None:
            return self._convolve(projected, is_kept | self._is_loop)
        # PyG's messages go from the first row to the second, and its layers add their own loops.
        edge_index = torch.stack([self.looped.cols, self.looped.rows])
        output: Tensor = self.pyg(projected, edge_index[:, is_kept & ~self._is_loop])
        return output

    def _project(self, noise: Noise) -> Tensor:
        """Return XW for the first weight matrix, after corrupting X."""
        features, weight = self.features, self.weights[0]
        if noise.column_drop > 0:
            # Zeroing a row of W has the effect of zeroing a column of X, and copies less.
            weight = weight * keep_mask((len(weight), 1), noise.column_drop, self._generator)
        if noise.dropout > 0:
            features = features.thinned(noise.dropout, self._generator)
            weight = weight / (1 - noise.dropout)
        projected: Tensor = features @ weight
        return projected

    def _convolve(self, projected: Tensor, is_kept: Tensor) -> Tensor:
        """Run graphclust's own layers, on the kept entries of A + I after normalising them."""
        kept = is_kept.to(projected.dtype)
        scales = self.looped.row_sums(kept).rsqrt()
        values = kept * self.looped.at_rows(scales) * scales.index_select(0, self.looped.cols)
        units = self.looped.multiply(values, projected).add_(self.biases[0])
        for layer in range(1, len(self.weights)):
            projected = self._activate_and_project(units, self.weights[layer])
            units = self.looped.multiply(values, projected).add_(self.biases[layer])
        return units

    def _activate_and_project(self, units: Tensor, weight: Tensor) -> Tensor:
        return by_rows(lambda rows: product(self._activation(units[rows]), weight), len(units))


def _pyg_network(
    kind: Encoder, widths: Sequence[int], activation: Callable[[Tensor], Tensor]
) -> nn.Module:
    # Importing PyG takes seconds, so only a fit that uses it does so.
    with warnings.catch_warnings():
        ignore_pyg_import_warning()
        import torch_geometric.nn

    model = getattr(torch_geometric.nn, PYG_MODELS[kind])
    network: nn.Module = model(
        in_channels=widths[0],
        hidden_channels=widths[0],
        num_layers=len(widths),
        out_channels=widths[-1],
        act=activation,
        # GIN adds up its neighbours, and collapses unless the sums are normalised.
        norm="graph_norm" if kind == "gin" else None,
    )
    return network
