"""The ``.npz`` layout that PyG's ``read_npz`` reads, and scipy's ``save_npz``."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.lib.npyio import NpzFile

from graphclust.data.dataset import Dataset
from graphclust.errors import InputError
from graphclust.graph import Graph

MAX_BYTES = 64 * 2**30
MAX_SIDE = 200_000_000

_PARTS = ("data", "indices", "indptr", "shape")


def read_npz(path: Path) -> Dataset:
    """Read a graph, with its features and labels if it has them. Nothing is unpickled."""
    try:
        with path.open("rb") as stream, NpzFile(stream, allow_pickle=False) as archive:
            assert archive.zip is not None
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
                raise InputError(f"It unpacks to more than the limit of {MAX_BYTES >> 30} GB.")
            adjacency = sp.load_npz(path) if "format" in archive else _matrix(archive, "adj")
            if adjacency is None:
                raise InputError(
                    "It needs the arrays adj_data, adj_indices, adj_indptr and adj_shape, "
                    f"and holds: {', '.join(archive) or 'nothing'}."
                )
            graph = Graph(_checked(adjacency), _checked(_matrix(archive, "attr")))
            labels = _array(archive, "labels") if "labels" in archive else None
            return Dataset(graph, labels, name=path.stem, source=str(path.resolve()))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged or is not an .npz file: {error}.") from error
    except (OSError, ValueError, TypeError, KeyError, MemoryError) as error:
        raise InputError(f"Cannot read {path}. {error}") from error


def _array(archive: NpzFile, key: str) -> Any:
    if key not in archive:
        raise InputError(f"The array {key} is missing.")
    try:
        return archive[key]
    except ValueError as error:
        raise InputError(f"Save {key} as a plain array of numbers or text: {error}.") from error


def _matrix(archive: NpzFile, name: str) -> Any:
    """The CSR arrays ``NAME_data``... or ``NAME_matrix.data``..., or a dense ``NAME_matrix``."""
    for prefix in (f"{name}_", f"{name}_matrix."):
        if any(prefix + part in archive for part in _PARTS):
            *arrays, shape = (_array(archive, prefix + part) for part in _PARTS)
            return sp.csr_array(tuple(arrays), shape=tuple(shape))
    return _array(archive, f"{name}_matrix") if f"{name}_matrix" in archive else None


def _checked(matrix: Any) -> Any:
    if max(np.shape(matrix), default=0) > MAX_SIDE:
        raise InputError(f"The shape {matrix.shape} is past the limit of {MAX_SIDE:,} a side.")
    # An index out of range would otherwise crash scipy's compiled code.
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix
