"""The named datasets, which are found or downloaded on first use, converted and cached."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from graphclust.data.cache import cache_folder
from graphclust.data.dataset import Dataset
from graphclust.data.named.catalogue import CATALOGUE, raw_file_names
from graphclust.data.named.converting import convert, save_npz
from graphclust.data.named.downloading import download
from graphclust.errors import GraphclustError, InputError
from graphclust.system.storage import replace_file

__all__ = ["CATALOGUE", "datasets", "fetch", "local_datasets"]


def datasets() -> list[dict[str, Any]]:
    """List the benchmark datasets that :func:`~graphclust.load` knows by name.

    Nothing is downloaded. ``load(name)`` first looks for ``NAME.npz`` in the folder that the
    environment variable ``GRAPHCLUST_DATA`` names. Otherwise it converts the dataset once, into
    the folder ``GRAPHCLUST_CACHE`` or the user's cache folder. It downloads the raw files for that,
    unless ``GRAPHCLUST_DATA`` has them where PyG or OGB left them.

    Returns
    -------
    list of dict
        One for each dataset, with these keys:

        - ``name``: what to pass to ``load``;
        - ``nodes``, ``edges``, ``features`` and ``classes``: how many it has of each;
        - ``about``: what the graph represents;
        - ``credit``: who made it, and whose version this is;
        - ``path``: its file on this machine, or else the folder of its raw files in
          ``GRAPHCLUST_DATA``, or None if it has yet to be downloaded.

    Examples
    --------
    >>> from graphclust import datasets
    >>> cora = next(dataset for dataset in datasets() if dataset["name"] == "cora")
    >>> cora["nodes"], cora["classes"], cora["credit"]
    (2708, 7, 'Sen et al. 2008')
    """
    paths = _npz_files_by_name(cache_folder()) | local_datasets()
    for name in CATALOGUE.keys() - paths.keys():
        if raw_folder := _find_raw_folder(name):
            paths[name] = raw_folder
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
    folder = _data_folder()
    return _npz_files_by_name(folder) if folder else {}


def fetch(name: str) -> Path:
    """Return the path of a dataset in the cache, downloading and converting it if need be."""
    path = cache_folder() / f"{name}.npz"
    if path.exists():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GraphclustError(
            f"Cannot make {path.parent}: {error.strerror}. GRAPHCLUST_CACHE names another folder."
        ) from error
    raw_folder = _find_raw_folder(name)
    dataset = _from_raw_folder(name, raw_folder) if raw_folder else _from_download(name)
    replace_file(path, partial(save_npz, dataset))
    return path


def _from_raw_folder(name: str, folder: Path) -> Dataset:
    """Convert raw files that are the user's, and so are never changed."""
    try:
        return convert(name, [folder / file_name for file_name in raw_file_names(name)])
    except InputError as error:
        raise InputError(
            f"Cannot read the dataset {name} from {folder}. {error} Move that folder away to have "
            "the dataset downloaded."
        ) from error


def _from_download(name: str) -> Dataset:
    """Download and convert a dataset. Files that turn out to be corrupt are not kept."""
    paths = download(name)
    try:
        return convert(name, paths)
    except InputError as error:
        for path in paths:
            path.unlink(missing_ok=True)
        raise GraphclustError(
            f"Cannot read the download of the dataset {name}. {error} The download has been "
            "removed, so try again."
        ) from error


def _data_folder() -> Path | None:
    """Return the folder that ``GRAPHCLUST_DATA`` names, if it is set."""
    folder = os.environ.get("GRAPHCLUST_DATA")
    return Path(folder).expanduser() if folder else None


def _find_raw_folder(name: str) -> Path | None:
    """Return a folder in ``GRAPHCLUST_DATA`` where PyG or OGB left all of a dataset's raw files.

    The library's root may be ``GRAPHCLUST_DATA`` itself, or a folder directly inside it.
    """
    data_folder = _data_folder()
    below_root = CATALOGUE[name].get("raw_folder")
    if data_folder is None or below_root is None:
        return None
    for pattern in (below_root, f"*/{below_root}"):
        for folder in sorted(data_folder.glob(pattern, case_sensitive=False)):
            if all((folder / file_name).is_file() for file_name in raw_file_names(name)):
                return folder
    return None


def _npz_files_by_name(folder: Path) -> dict[str, Path]:
    """Return the ``.npz`` files in a folder, which need not exist."""
    return {path.stem: path for path in folder.glob("*.npz")}
