"""AGC-DRR: attributed graph clustering with dual redundancy reduction."""

from .method import AGCDRR

__all__ = ["AGCDRR"]
