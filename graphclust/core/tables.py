"""Taking a table of features in place of a graph, as a step of a scikit-learn pipeline must."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from graphclust.core.graph import Graph, Matrix
from graphclust.core.neighbour_graph import DEFAULT_NEIGHBOURS, nearest_neighbour_graph
from graphclust.errors import InputError


def is_table(source: Any) -> bool:
    """Tell whether `source` is a data frame, or a matrix that is not square.

    Raises
    ------
    InputError
        If it may as well be a list of edges, or a frame may be an adjacency matrix.
    """
    is_frame = hasattr(source, "columns") and hasattr(source, "dtypes")
    if not (is_frame or sp.issparse(source) or isinstance(source, np.ndarray)):
        return False
    shape = source.shape
    if len(shape) != 2 or 0 in shape or (shape[0] == shape[1] and not is_frame):
        return False
    is_pairs = 2 in shape and np.asarray(source).dtype.kind in "iu"
    if is_pairs or (is_frame and _has_headings_of_graph(source)):
        raise InputError(
            "This may hold edges or features. Read edges with graphclust.load, and fit its .graph. "
            "Give features as an array of floats."
        )
    return True


def as_table(source: Any, columns: Sequence[str] | None = None) -> Matrix:
    """Return a table's numbers. Those of a frame are in the order of `columns`, if it is given."""
    if columns is not None and hasattr(source, "columns"):
        missing = [repr(name) for name in columns if name not in source.columns]
        if missing:
            raise InputError(f"The table lacks columns that were fitted: {', '.join(missing)}.")
        source = source[list(columns)]
    try:
        return check_array(source, accept_sparse="csr", dtype=np.float32)
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"A table must hold finite numbers ({cause}). graphclust.load(features=table) encodes "
            "text, categories and gaps."
        ) from None


def table_graph(table: Matrix, with_edges: bool) -> Graph:
    """Return a graph with a node for each row, linked to its nearest rows if `with_edges`."""
    n_rows = table.shape[0]
    if not with_edges:
        return Graph(sp.csr_array((n_rows, n_rows)), table)
    return Graph(nearest_neighbour_graph(table, DEFAULT_NEIGHBOURS), table)


def _has_headings_of_graph(frame: Any) -> bool:
    names = list(frame.columns)
    is_adjacency = len(names) == len(frame) and names == list(getattr(frame, "index", ()))
    return is_adjacency or {"source", "target"} <= {str(name).lower() for name in names}
