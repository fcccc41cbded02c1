"""GraphTrees and UET: dissimilarities from forests of random trees."""

from .method import UET, GraphTrees

__all__ = ["UET", "GraphTrees"]
