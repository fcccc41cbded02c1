"""Many cheap partitions, ranked and combined without labels."""

from .method import Auto

__all__ = ["Auto"]
