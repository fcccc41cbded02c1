"""Rewriting Planetoid's raw files, which are pickles, so that PyG can load them safely.

PyG passes these files to ``pickle.load``, which runs whatever code they name. Here a file can name
only what Planetoid's own files do. Even those names of NumPy and SciPy lead to a class that merely
holds its arguments, because a pickle can misuse their constructors. The arrays are then built from
the stored numbers, and PyG gets pickles that we wrote ourselves.
"""

import pickle
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.errors import InputError

# The one file that is plain text.
_TEXT_SUFFIX = ".index"


class _Description:
    """What a pickle says about an array, its type or a sparse matrix, in place of the object."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


# Planetoid's files were written by Python 2, and have the module names of that time.
_ALLOWED_NAMES: dict[str, type] = {
    "collections.defaultdict": defaultdict,
    "__builtin__.list": list,
    "__builtin__.object": _Description,
    "copy_reg._reconstructor": _Description,
    "numpy.core.multiarray._reconstruct": _Description,
    "numpy.dtype": _Description,
    "numpy.ndarray": _Description,
    "scipy.sparse.csr.csr_matrix": _Description,
}


class _RestrictedUnpickler(pickle.Unpickler):
    """An unpickler that imports nothing."""

    def find_class(self, module: str, name: str) -> type:
        full_name = f"{module}.{name}"
        if full_name not in _ALLOWED_NAMES:
            raise InputError(f"A pickle names {full_name}, which Planetoid's own files do not.")
        return _ALLOWED_NAMES[full_name]


def write_safe_copy(path: Path, folder: Path) -> None:
    """Write a file of the same name in `folder`, which has only the numbers of the original."""
    if path.suffix == _TEXT_SUFFIX:
        shutil.copyfile(path, folder / path.name)
        return
    with path.open("rb") as stream:
        stored = _RestrictedUnpickler(stream, encoding="latin1").load()
    if isinstance(stored, dict):
        content: Any = {int(node): list(map(int, others)) for node, others in stored.items()}
    elif isinstance(stored.state, dict):
        content = _sparse_matrix(stored)
    else:
        content = _array(stored)
    (folder / path.name).write_bytes(pickle.dumps(content))


def _sparse_matrix(stored: _Description) -> sp.csr_array:
    """Build a CSR matrix from the attributes that SciPy pickled."""
    arrays = tuple(_array(stored.state[name]) for name in ("data", "indices", "indptr"))
    matrix = sp.csr_array(arrays, shape=stored.state["_shape"])
    matrix.check_format(full_check=True)
    return matrix


def _array(stored: _Description) -> NDArray[Any]:
    """Build an array from the state that NumPy pickled. ``frombuffer`` refuses Python objects."""
    _version, shape, stored_type, is_fortran_order, content = stored.state
    type_code, byte_order = stored_type.arguments[0], stored_type.state[1]
    values = np.frombuffer(content.encode("latin1"), dtype=f"{byte_order}{type_code}")
    return values.reshape(shape, order="F" if is_fortran_order else "C").copy()
