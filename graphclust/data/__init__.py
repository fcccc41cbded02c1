"""Readers, named datasets and generators. Labels are loaded here and nowhere else."""

from graphclust.data.dataset import Dataset
from graphclust.data.loading import load
from graphclust.data.named import datasets
from graphclust.data.synthetic import generate

__all__ = ["Dataset", "datasets", "generate", "load"]
