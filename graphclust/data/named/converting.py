"""Converting a named dataset's files to the ``.npz`` file that the cache holds."""

import errno
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphclust.data.cache import cache_folder
from graphclust.data.dataset import Dataset
from graphclust.data.files import File
from graphclust.data.formats import read_graph, read_node_data
from graphclust.data.formats.bundles import read_linqs
from graphclust.data.formats.npz import CSR_ARRAYS
from graphclust.data.joining import build_dataset
from graphclust.data.named.catalogue import CATALOGUE
from graphclust.data.named.downloading import unzip
from graphclust.data.named.loaders import read_with_loader
from graphclust.data.options import Options
from graphclust.data.raw_graph import NodeData
from graphclust.errors import GraphclustError, InputError

# A graph must have this share of the catalogue's edges. It is a judgement: published counts differ
# by about 1% in how they treat loops, so asking for all of them might refuse a sound file.
_MIN_SHARE_OF_EDGES = 0.98


def convert(name: str, paths: list[Path]) -> Dataset:
    """Read a dataset from its downloads or its raw files, which are in one folder.

    Raises
    ------
    InputError
        If the files are at fault.
    GraphclustError
        If this machine is, so that the files are worth keeping.
    """
    if "loader" not in CATALOGUE[name]:
        return _read_with_own_readers(name, [File(path) for path in paths])
    try:
        dataset = _read_with_library(name, paths)
    except GraphclustError:
        raise
    except Exception as error:
        # The loaders raise almost any type of exception on malformed files.
        cause = str(error).rstrip(".") or type(error).__name__
        if _is_fault_of_machine(error):
            raise GraphclustError(
                f"Cannot convert the dataset {name}: {cause}. It needs PyG and OGB, enough "
                f"memory, and room in {cache_folder()}."
            ) from error
        raise InputError(f"Its files are damaged or cut short ({cause}).") from error
    _check_size(name, dataset)
    return dataset


def _read_with_library(name: str, paths: list[Path]) -> Dataset:
    """Read a dataset with PyG or OGB, after unpacking it if it came as a zip."""
    # The system's folder of temporary files is often in memory, or too small.
    with TemporaryDirectory(prefix=f".{name}-", dir=cache_folder()) as temporary:
        scratch = Path(temporary)
        raw_folder = paths[0].parent
        if paths[0].suffix == ".zip":
            unzip(paths[0], CATALOGUE[name]["unzip"], scratch)
            raw_folder = scratch
        graph = read_with_loader(name, raw_folder, scratch)
    return build_dataset(graph, features=None, labels=None, options=Options())


def _is_fault_of_machine(error: Exception) -> bool:
    """Tell whether an error comes from a lack of memory, room, permission or a library."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOMEM)
    # torch reports a lack of memory as a RuntimeError.
    return isinstance(error, MemoryError | ImportError) or "allocate memory" in str(error)


def _check_size(name: str, dataset: Dataset) -> None:
    """Refuse a graph that is not the catalogue's. A text file that is cut short may still parse."""
    size = CATALOGUE[name]["size"]
    graph = dataset.graph
    if graph.n_nodes != size["nodes"] or graph.n_edges < _MIN_SHARE_OF_EDGES * size["edges"]:
        raise InputError(
            f"Its files hold {graph.n_nodes:,} nodes and {graph.n_edges:,} edges, where "
            f"{size['nodes']:,} and {size['edges']:,} are expected."
        )


def _read_with_own_readers(name: str, files: list[File]) -> Dataset:
    """Read a dataset from its files, which are in the catalogue's order."""
    if name == "webkb":
        return _convert_webkb(files)
    if name == "acm":
        return _convert_acm(files[0].path)
    # The graph comes first. One more file is the labels, and two are the features and the labels.
    options = Options()
    graph = read_graph(files[0], options)
    features = read_node_data(files[1], options) if len(files) == 3 else None
    labels = read_node_data(files[-1], options) if len(files) > 1 else None
    return build_dataset(graph, features, labels, options)


def _convert_webkb(files: list[File]) -> Dataset:
    """Read the four universities' sites as one graph, in which a page's class is its site."""
    sites = [file for file in files if file.suffix == ".content"]
    pages_per_site = [read_linqs([site]).n_nodes for site in sites]
    graph = read_linqs(sites)
    graph.labels = np.repeat(np.arange(len(sites)), pages_per_site)
    return build_dataset(graph, features=None, labels=None, options=Options())


def _convert_acm(archive: Path) -> Dataset:
    """Read ACM's paper-author-paper edges, and its features and labels, which are plain text."""
    options = Options()
    graph = read_graph(File(archive, member="acm/acm_PAP.edge"), options)
    with File(archive, member="acm/acm.feature").open() as stream:
        features = NodeData("acm", np.loadtxt(stream))
    with File(archive, member="acm/acm.label").open() as stream:
        labels = NodeData("acm", np.loadtxt(stream))
    return build_dataset(graph, features, labels, options)


def save_npz(dataset: Dataset, path: Path) -> None:
    """Write a dataset in the layout that `read_npz` reads."""
    matrices = {"adj": dataset.graph.adjacency}
    if dataset.graph.features is not None:
        matrices["attr"] = sp.csr_array(dataset.graph.features)
    arrays: dict[str, Any] = {} if dataset.labels is None else {"labels": dataset.labels}
    for prefix, matrix in matrices.items():
        for array_name in CSR_ARRAYS:
            arrays[f"{prefix}_{array_name}"] = getattr(matrix, array_name)
    np.savez_compressed(path, **arrays)
