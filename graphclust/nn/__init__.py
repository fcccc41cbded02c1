"""Torch building blocks for methods that train.

A method that learns an embedding of the features subclasses `NeuralClusterer`, and its training
subclasses `EmbeddingTraining`. `TorchTraining` is the base for any other torch method, and
`Sampling` with `GraphTraining` adds training on subgraphs.

The rest are parts for a network and its losses. None of them forms a matrix of all pairs of
nodes, and each takes its random numbers from a generator that it is given.
"""

from graphclust.nn.attention import attend
from graphclust.nn.bands import by_columns, by_rows, column_bands, fill_in_bands
from graphclust.nn.constants import Constant, Features
from graphclust.nn.contrast import contrast_loss
from graphclust.nn.dense import affine, product, tanh, unit_rows
from graphclust.nn.encoders import Encoder, GraphEncoder, GraphNetwork, Noise
from graphclust.nn.hardware import Precision, compute_dtype, resolve_device
from graphclust.nn.layers import MLP, Autoencoder, dropout, glorot, glorots, squared_error
from graphclust.nn.neural import EmbeddingTraining, NeuralClusterer
from graphclust.nn.optimisers import Adam, Momentum, Optimiser
from graphclust.nn.pairs import link_loss, products_in_groups, random_groups, sum_over_pairs
from graphclust.nn.patterns import Pairs, Pattern
from graphclust.nn.self_training import Centres, divergence, log_softmax, sharpened
from graphclust.nn.subgraph_training import GraphTraining, Sampling
from graphclust.nn.training import TorchTraining

__all__ = [
    "MLP",
    "Adam",
    "Autoencoder",
    "Centres",
    "Constant",
    "EmbeddingTraining",
    "Encoder",
    "Features",
    "GraphEncoder",
    "GraphNetwork",
    "GraphTraining",
    "Momentum",
    "NeuralClusterer",
    "Noise",
    "Optimiser",
    "Pairs",
    "Pattern",
    "Precision",
    "Sampling",
    "TorchTraining",
    "affine",
    "attend",
    "by_columns",
    "by_rows",
    "column_bands",
    "compute_dtype",
    "contrast_loss",
    "divergence",
    "dropout",
    "fill_in_bands",
    "glorot",
    "glorots",
    "link_loss",
    "log_softmax",
    "product",
    "products_in_groups",
    "random_groups",
    "resolve_device",
    "sharpened",
    "squared_error",
    "sum_over_pairs",
    "tanh",
    "unit_rows",
]
