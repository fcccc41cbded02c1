"""Reading a graph from the variables of a MATLAB ``.mat`` file."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from graphclust.data.files import File
from graphclust.data.limits import check_limit
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph, from_relations
from graphclust.data.tables.column_names import LABEL_NAMES, simplify_name
from graphclust.data.two_mode import from_any_matrix
from graphclust.errors import InputError

# The usual names of the variables, simplified.
_ADJACENCY_NAMES = ["a", "adj", "adjacency", "network", "graph", "w"]
_FEATURE_NAMES = ["x", "fea", "feat", "feature", "features", "attributes", "attr"]
_LABEL_NAMES = [*LABEL_NAMES, "gnd", "y", "group"]
# MATLAB's format 7.3 has this major version, and is HDF5.
_HDF5_VERSION = 2


def read_matlab(file: File, options: Options) -> RawGraph:
    """Read the graph, features and labels. Several square matrices are several relations."""
    content = io.BytesIO(b"".join(file.chunks()))
    if scipy.io.matlab.matfile_version(content)[0] == _HDF5_VERSION:
        raise InputError("It is in MATLAB's format 7.3. Save it again with the option -v7.")
    for _, shape, kind in scipy.io.whosmat(content):
        check_limit("nodes", max(shape))
        check_limit("values", 0 if kind in ("sparse", "logical") else int(np.prod(shape)))
    arrays = _numeric_arrays(scipy.io.loadmat(content, spmatrix=False, simplify_cells=True))
    listed = ", ".join(arrays) or "no numbers"
    features = _take_named(arrays, _FEATURE_NAMES) if len(arrays) > 1 else None
    labels = _take_named(arrays, _LABEL_NAMES)

    matrices = {name: array for name, array in arrays.items() if array.ndim == 2}
    if not options.is_two_mode:
        matrices = {name: one for name, one in matrices.items() if one.shape[0] == one.shape[1]}
    adjacency = _take_named(dict(matrices), _ADJACENCY_NAMES)
    if adjacency is None and len(matrices) == 1:
        (adjacency,) = matrices.values()
    if adjacency is not None:
        graph = from_any_matrix(str(file), adjacency, options, features=features, labels=labels)
    elif matrices and not options.is_two_mode:
        graph = from_relations(str(file), matrices, features=features, labels=labels)
    else:
        raise InputError(
            f"It needs a square matrix, or with --two-mode a single one. It holds: {listed}."
        )
    if graph.ids is None:
        graph.first_id = 1
    return graph


def _numeric_arrays(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arrays of numbers by name, including those that are fields of a struct."""
    arrays: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, Mapping):
            arrays |= _numeric_arrays(value)
        elif sp.issparse(value):
            # A damaged file can hold indices that would crash SciPy's compiled code.
            value.check_format(full_check=True)
            arrays[name] = value
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size > 1:
            arrays[name] = value
    return arrays


def _take_named(arrays: dict[str, Any], usual_names: list[str]) -> Any:
    """Remove and return the array that has the first of these names, or return None."""
    by_simple_name = {simplify_name(name): name for name in arrays}
    for usual_name in usual_names:
        if usual_name in by_simple_name:
            return arrays.pop(by_simple_name[usual_name])
    return None
