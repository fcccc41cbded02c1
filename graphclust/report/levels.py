"""The nested numbers of clusters within clusters, such as ``3.1`` for the part 1 of cluster 3."""

from collections.abc import Sequence

import pandas as pd

from graphclust.core.graph import Labels

SEPARATOR = "."


def numbers_by_column(levels: Sequence[Labels], column: str = "cluster") -> dict[str, pd.Series]:
    """Return each node's cluster under `column`, and its nested numbers under ``{column}_2`` on.

    `levels` has the clusters, and then each node's number within its cluster of the level above. A
    nested number is text. It is ``-1`` for a node that is noise at that level or at one above.

    Examples
    --------
    >>> import numpy as np
    >>> numbers_by_column([np.array([3, 3, -1]), np.array([1, -1, -1])])["cluster_2"].tolist()
    ['3.1', '-1', '-1']
    """
    labels, *deeper_levels = levels
    numbers = pd.Series(labels)
    columns = {column: numbers}
    is_clustered = labels >= 0
    for depth, parts in enumerate(deeper_levels, start=2):
        is_clustered = is_clustered & (parts >= 0)
        nested = numbers.astype(str) + SEPARATOR + pd.Series(parts).astype(str)
        numbers = nested.where(is_clustered, "-1")
        columns[f"{column}_{depth}"] = numbers
    return columns


def path_of(number: int | str) -> tuple[int, ...]:
    """Return a cluster's number at each level, from the top. Such paths sort as a list should."""
    return tuple(int(part) for part in str(number).split(SEPARATOR))


def parent_of(number: int | str) -> str:
    """Return the number of the cluster that holds this one, which is empty at the first level."""
    return str(number).rpartition(SEPARATOR)[0]
