"""Torch building blocks that plugins share."""

from graphclust.nn.adam import Adam
from graphclust.nn.contrast import contrast_loss
from graphclust.nn.dense import product, tanh, tanh_product
from graphclust.nn.hardware import Precision, compute_dtype, resolve_device
from graphclust.nn.sparse import Pattern
from graphclust.nn.training import TorchTraining

__all__ = [
    "Adam",
    "Pattern",
    "Precision",
    "TorchTraining",
    "compute_dtype",
    "contrast_loss",
    "product",
    "resolve_device",
    "tanh",
    "tanh_product",
]
