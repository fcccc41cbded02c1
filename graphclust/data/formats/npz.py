"""Reading ``.npz`` files: graphs as PyG's ``read_npz`` takes them, and scipy's sparse matrices.

Nothing is unpickled.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.lib.npyio import NpzFile

from graphclust.data.files import File
from graphclust.data.limits import check_limit
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph, from_matrix
from graphclust.data.two_mode import from_any_matrix
from graphclust.errors import InputError

# The arrays in which a CSR matrix is stored.
CSR_ARRAYS = ("data", "indices", "indptr", "shape")


def read_npz(file: File, options: Options) -> RawGraph:
    """Read a graph, with its features and labels if it has them."""
    with _open_archive(file) as archive, ThreadPoolExecutor(1) as pool:
        # The features are often most of the file, and are read while the edges are checked.
        features = pool.submit(_read_features, file)
        if _is_from_save_npz(archive):
            adjacency = read_single_matrix(file)
        else:
            adjacency = _read_matrix(archive, "adj")
        if adjacency is None:
            raise InputError(
                "It needs the arrays adj_data, adj_indices, adj_indptr and adj_shape, "
                f"and holds: {', '.join(archive) or 'nothing'}."
            )
        labels = _read_array(archive, "labels") if "labels" in archive else None
        if options.is_two_mode:
            return from_any_matrix(
                str(file), adjacency, options, features=features.result(), labels=labels
            )
        graph = from_matrix(str(file), adjacency, labels=labels)
        graph.features = features.result()
        return graph


def read_single_matrix(file: File) -> Any:
    """Read what ``scipy.sparse.save_npz`` wrote, or else the file's only array."""
    with _open_archive(file) as archive, file.open() as stream:
        if _is_from_save_npz(archive):
            check_limit("nodes", int(max(archive["shape"])))
            matrix = sp.load_npz(stream)
            _check_indices(matrix)
            return matrix
        if len(archive) != 1:
            raise InputError(f"It must hold one array, and holds: {', '.join(archive)}.")
        return _read_array(archive, archive.files[0])


def _read_features(file: File) -> Any:
    """Read the features, if there are any, from a stream of their own.

    Two threads that shared one would seek back and forth, and a compressed stream starts again
    from its beginning at each step back.
    """
    with _open_archive(file) as archive:
        return _read_matrix(archive, "attr")


@contextmanager
def _open_archive(file: File) -> Iterator[NpzFile]:
    """Open a ``.npz`` file, after checking how large it is when unpacked."""
    with file.open() as stream, NpzFile(stream, allow_pickle=False) as archive:
        assert archive.zip is not None
        check_limit("bytes unpacked", sum(member.file_size for member in archive.zip.infolist()))
        yield archive


def _is_from_save_npz(archive: NpzFile) -> bool:
    """Tell whether scipy wrote the file. It stores the matrix's format, such as "csr"."""
    return "format" in archive


def _read_array(archive: NpzFile, key: str) -> Any:
    """Read an array that must be there, and must not need unpickling."""
    if key not in archive:
        raise InputError(f"The array {key} is missing.")
    try:
        return archive[key]
    except ValueError as error:
        raise InputError(f"Save {key} as a plain array of numbers or text: {error}.") from error


def _read_matrix(archive: NpzFile, name: str) -> Any:
    """Read the matrix ``adj`` or ``attr``, or return None if the file lacks it.

    A sparse one is stored as ``NAME_data`` and so on, or as ``NAME_matrix.data`` and so on. A
    dense one is stored as ``NAME_matrix``.
    """
    for prefix in (f"{name}_", f"{name}_matrix."):
        keys = [prefix + array_name for array_name in CSR_ARRAYS]
        if any(key in archive for key in keys):
            data, indices, indptr, shape = (_read_array(archive, key) for key in keys)
            check_limit("nodes", int(np.max(shape)))
            matrix = sp.csr_array((data, indices, indptr), shape=tuple(shape))
            _check_indices(matrix)
            return matrix
    if f"{name}_matrix" in archive:
        return _read_array(archive, f"{name}_matrix")
    return None


def _check_indices(matrix: Any) -> None:
    """Refuse an index that is out of range, which would crash scipy's compiled code."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
