"""Reading Matrix Market (``.mtx``) and NumPy (``.npy``) files. Nothing is unpickled."""

import codecs
import io
import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.io

from graphclust.data.files import File, errors_naming
from graphclust.data.formats.npz import read_single_matrix
from graphclust.data.limits import check_limit
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph
from graphclust.data.two_mode import from_any_matrix
from graphclust.errors import InputError

# How the names of a graph's files end. The last two are regular expressions.
_ADJACENCY_ENDING = "adj.npy"
_COMPANION_ENDINGS = {"features": r"feat(ure)?s?\.npy", "labels": r"labels?\.npy"}

_MATRIX_MARKET_HEADER = re.compile(rb"(%[^\n]*\n|\s*\n)*")
_D_TO_E = bytes.maketrans(b"Dd", b"Ee")


def read_matrix_graph(file: File, options: Options) -> RawGraph:
    """Read an adjacency matrix, with the features and labels that are saved beside it."""
    companions = {role: read_array(other) for role, other in find_companions(file).items()}
    # The Matrix Market format counts rows and columns from 1.
    if file.suffix == ".mtx" and options.first_id is None:
        options = replace(options, first_id=1)
    graph = from_any_matrix(
        str(file),
        read_array(file),
        options,
        features=companions.get("features"),
        labels=companions.get("labels"),
    )
    graph.first_id = options.first_id or 0
    return graph


def is_adjacency_file(file: File) -> bool:
    """Tell whether a file is named like ``NAME_adj.npy``."""
    return file.uncompressed_name.name.endswith(_ADJACENCY_ENDING)


def find_companions(file: File) -> dict[str, File]:
    """Find the ``NAME_feat.npy`` and ``NAME_label.npy`` beside a ``NAME_adj.npy``.

    Those that exist are returned under the keys ``"features"`` and ``"labels"``.
    """
    if not is_adjacency_file(file):
        return {}
    prefix = re.escape(str(file.uncompressed_name).removesuffix(_ADJACENCY_ENDING))
    companions = {}
    for role, ending in _COMPANION_ENDINGS.items():
        for sibling in file.siblings():
            if re.fullmatch(prefix + ending, str(sibling.uncompressed_name)):
                companions[role] = sibling
    return companions


def read_array(file: File) -> Any:
    """Read the dense or sparse array in a ``.npz``, ``.mtx`` or ``.npy`` file."""
    if file.suffix == ".npz":
        return read_single_matrix(file)
    if file.suffix == ".mtx":
        return _read_matrix_market(file)
    return _read_npy(file)


def _read_npy(file: File) -> Any:
    """Read a ``.npy`` file, after checking the type and size that its header states."""
    with file.open() as stream:
        version = np.lib.format.read_magic(stream)
        if version > (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
        else:
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if dtype.hasobject:
            raise InputError("It holds pickled objects, which could run code. Save plain numbers.")
        check_limit("bytes unpacked", math.prod(shape) * dtype.itemsize)
        stream.seek(0)
        return np.load(stream, allow_pickle=False)


def _read_matrix_market(file: File) -> Any:
    """Read a ``.mtx`` file, after checking the size that its header states."""
    content = b"".join(file.chunks()).removeprefix(codecs.BOM_UTF8)
    # Some collections start the first line with one percent sign, where the format has two.
    content = re.sub(rb"\A%MatrixMarket", b"%%MatrixMarket", content)
    # Fortran writes the exponent of a double with a D, at which SciPy would stop reading.
    header_end = _MATRIX_MARKET_HEADER.match(content)
    if header_end and any(content.find(mark, header_end.end()) >= 0 for mark in (b"D", b"d")):
        content = header_end[0] + content[header_end.end() :].translate(_D_TO_E)
    with errors_naming(file):
        n_rows, n_columns, n_entries, layout, _, _ = scipy.io.mminfo(io.BytesIO(content))
        check_limit("nodes", max(n_rows, n_columns))
        check_limit("edges" if layout == "coordinate" else "values", n_entries)
        # scipy allocates what the header claims. An entry takes at least a byte of the file,
        # except on the diagonal, which a skew-symmetric matrix leaves out.
        if n_entries > len(content) + n_rows:
            raise InputError(f"Its header claims {n_entries:,} entries, more than the file holds.")
        return scipy.io.mmread(io.BytesIO(content), spmatrix=False)
