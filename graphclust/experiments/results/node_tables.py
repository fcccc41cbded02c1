"""Laying out a matrix that has a row for each node as a table."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphclust.core.graph import Labels
from graphclust.errors import InputError

# A sparse matrix is made into a table of at most this many values, which is 512 MB of float32. It
# is a judgement: writing the table takes several times that memory.
MAX_TABLE_VALUES = 2**27


def embedding_table(nodes: pd.DataFrame, embedding: Any) -> pd.DataFrame:
    """Add the columns ``dim_0``, ``dim_1`` and so on to a frame of nodes."""
    return nodes.join(_as_frame(embedding, "embedding").add_prefix("dim_"))


def probability_table(nodes: pd.DataFrame, probabilities: Any, clusters: Labels) -> pd.DataFrame:
    """Add a column ``cluster_N`` for each of `clusters`, in ascending order, to the nodes."""
    values = _as_frame(probabilities, "probabilities").set_axis(clusters, axis=1)
    return nodes.join(values[np.sort(clusters)].add_prefix("cluster_"))


def _as_frame(matrix: Any, name: str) -> pd.DataFrame:
    if sp.issparse(matrix):
        n_nodes, n_columns = matrix.shape
        if n_nodes * n_columns > MAX_TABLE_VALUES:
            raise InputError(
                f"A table of the {name} would have {n_nodes:,} rows and {n_columns:,} columns, "
                f"which is too large. In Python, result.estimator.{name}_ holds the same "
                "values as a sparse matrix."
            )
        matrix = matrix.toarray()
    return pd.DataFrame(matrix)
