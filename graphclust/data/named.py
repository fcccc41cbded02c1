"""The named datasets, which are downloaded on first use, converted to ``.npz`` and cached."""

import os
import tomllib
from functools import partial
from importlib import resources
from pathlib import Path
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
from graphclust.data.options import Options
from graphclust.data.raw_graph import NodeData
from graphclust.errors import GraphclustError
from graphclust.system.logs import warnings_only
from graphclust.system.storage import replace_file

CATALOGUE = tomllib.loads((resources.files(__package__) / "catalogue.toml").read_text("utf-8"))

# How long a server may stay silent before a download fails. It does not limit the whole download.
TIMEOUT_SECONDS = 30


def datasets() -> list[dict[str, Any]]:
    """List the benchmark datasets that :func:`~graphclust.load` knows by name.

    Nothing is downloaded. ``load(name)`` first looks for ``NAME.npz`` in the folder that the
    environment variable ``GRAPHCLUST_DATA`` names. Otherwise it downloads the dataset once, into
    the folder ``GRAPHCLUST_CACHE`` or the user's cache folder.

    Returns
    -------
    list of dict
        One for each dataset, with these keys:

        - ``name``: what to pass to ``load``;
        - ``nodes``, ``edges``, ``features`` and ``classes``: how many it has of each;
        - ``about``: what the graph represents;
        - ``credit``: who made it, and whose version this is;
        - ``path``: its file on this machine, or None if it has yet to be downloaded.

    Examples
    --------
    >>> from graphclust import datasets
    >>> cora = next(dataset for dataset in datasets() if dataset["name"] == "cora")
    >>> cora["nodes"], cora["classes"], cora["credit"]
    (2708, 7, 'Sen et al. 2008')
    """
    paths = _npz_files_by_name(cache_folder()) | local_datasets()
    return [
        {
            "name": name,
            **entry["size"],
            "about": entry["about"],
            "credit": entry["credit"],
            "path": str(paths[name]) if name in paths else None,
        }
        for name, entry in CATALOGUE.items()
    ]


def local_datasets() -> dict[str, Path]:
    """Return the ``.npz`` files in the folder ``GRAPHCLUST_DATA``, by name."""
    folder = os.environ.get("GRAPHCLUST_DATA")
    if not folder:
        return {}
    return _npz_files_by_name(Path(folder).expanduser())


def fetch(name: str) -> Path:
    """Return the path of a dataset in the cache, downloading and converting it if need be."""
    path = cache_folder() / f"{name}.npz"
    if path.exists():
        return path
    downloads = [File(_download(name, filename)) for filename in CATALOGUE[name]["files"]]
    try:
        dataset = _convert(name, downloads)
    except GraphclustError:
        # Only a file without a checksum can be corrupt here. It is fetched again next time.
        downloads[0].path.unlink()
        raise
    replace_file(path, partial(_save_npz, dataset))
    return path


def _npz_files_by_name(folder: Path) -> dict[str, Path]:
    """Return the ``.npz`` files in a folder, which need not exist."""
    return {path.stem: path for path in folder.glob("*.npz")}


def _download(name: str, filename: str) -> Path:
    """Download one file of a dataset and verify its checksum, unless it is already there."""
    import pooch

    entry = CATALOGUE[name]
    folder = cache_folder() / name
    mirror = os.environ.get("GRAPHCLUST_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}/{filename}" if mirror else f"{entry['url']}/{filename}"
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
    checksum = entry["files"][filename] or None
    try:
        with warnings_only(pooch.get_logger()):
            path = pooch.retrieve(
                url, known_hash=checksum, fname=filename, path=folder, downloader=downloader
            )
    except (OSError, ValueError) as error:
        # A network failure is an OSError, and pooch reports a wrong checksum as a ValueError.
        cause = type(error).__name__ if isinstance(error, OSError) else "its checksum is wrong"
        raise GraphclustError(
            f"Cannot download the dataset {name} ({cause}). Try again, or fetch "
            f"{', '.join(entry['files'])} from {entry['url']}/ and put that in {folder}."
        ) from error
    return Path(path)


def _convert(name: str, downloads: list[File]) -> Dataset:
    """Read a dataset from its files, which are in the catalogue's order."""
    if name == "webkb":
        return _convert_webkb(downloads)
    if name == "acm":
        return _convert_acm(downloads[0].path)
    # The graph comes first. One more file is the labels, and two are the features and the labels.
    options = Options()
    graph = read_graph(downloads[0], options)
    features = read_node_data(downloads[1], options) if len(downloads) == 3 else None
    labels = read_node_data(downloads[-1], options) if len(downloads) > 1 else None
    return build_dataset(graph, features, labels, options)


def _convert_webkb(downloads: list[File]) -> Dataset:
    """Read the four universities' sites as one graph, in which a page's class is its site."""
    sites = [file for file in downloads if file.suffix == ".content"]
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


def _save_npz(dataset: Dataset, path: Path) -> None:
    """Write a dataset in the layout that `read_npz` reads."""
    matrices = {"adj": dataset.graph.adjacency}
    if dataset.graph.features is not None:
        matrices["attr"] = sp.csr_array(dataset.graph.features)
    arrays: dict[str, Any] = {} if dataset.labels is None else {"labels": dataset.labels}
    for prefix, matrix in matrices.items():
        for array_name in CSR_ARRAYS:
            arrays[f"{prefix}_{array_name}"] = getattr(matrix, array_name)
    np.savez_compressed(path, **arrays)
