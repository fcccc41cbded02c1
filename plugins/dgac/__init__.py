"""DGAC: the features diffused over the graph, and the graph diffused over the features."""

from .method import DGAC

__all__ = ["DGAC"]
