"""Downloading a named dataset's files into the cache.

PyG and OGB never download anything for us. Their downloaders know no mirror, PyG's does not verify
certificates and keeps a file that was cut short, and OGB's asks questions on standard input.
"""

import os
import shutil
import zipfile
from pathlib import Path

from graphclust.data.cache import cache_folder
from graphclust.data.files import File
from graphclust.data.named.catalogue import CATALOGUE, files_to_download
from graphclust.errors import GraphclustError, InputError
from graphclust.system.logs import warnings_only

# How long a server may stay silent before a download fails. It does not limit the whole download.
TIMEOUT_SECONDS = 30
# pooch writes and flushes a kilobyte at a time by default, which is slow for files of a gigabyte.
_CHUNK_BYTES = 2**16


def download(name: str) -> list[Path]:
    """Download those of a dataset's files that the cache lacks, and return the paths of all.

    A file gets its name only once it is complete and has the right checksum, if it has one.
    """
    import pooch

    entry = CATALOGUE[name]
    folder = cache_folder() / name
    mirror = os.environ.get("GRAPHCLUST_MIRROR")
    downloader = pooch.HTTPDownloader(
        progressbar=True, chunk_size=_CHUNK_BYTES, timeout=TIMEOUT_SECONDS
    )
    paths = []
    for remote, checksum in files_to_download(name).items():
        url = f"{mirror.rstrip('/')}/{name}/{remote.name}" if mirror else f"{entry['url']}/{remote}"
        try:
            with warnings_only(pooch.get_logger()):
                pooch.retrieve(
                    url, known_hash=checksum, fname=remote.name, path=folder, downloader=downloader
                )
        except (OSError, ValueError) as error:
            source = " from GRAPHCLUST_MIRROR" if mirror else ""
            raise GraphclustError(
                f"Cannot download {remote.name} of the dataset {name}{source}: {_cause(error)}. "
                f"Try again, or fetch {', '.join(entry['files'])} from {entry['url']}/ and put "
                f"that directly in {folder}."
            ) from error
        paths.append(folder / remote.name)
    return paths


def unzip(archive: Path, file_names: list[str], folder: Path) -> None:
    """Copy the files with these names into `folder`, from wherever they are in a zip."""
    members = {Path(str(file.member)).name: str(file.member) for file in File(archive).members()}
    with zipfile.ZipFile(archive) as packed:
        for file_name in file_names:
            if file_name not in members:
                raise InputError(f"{archive.name} has no {file_name}.")
            with packed.open(members[file_name]) as source, (folder / file_name).open("wb") as copy:
                shutil.copyfileobj(source, copy)


def _cause(error: OSError | ValueError) -> str:
    """Say in a few words why a download failed."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection could be made"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke off"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server does not answer"
    if isinstance(error, OSError):
        # The other errors of requests are among these, such as that for a malformed address.
        return error.strerror or str(error).rstrip(".")
    # pooch reports a wrong checksum as a plain ValueError.
    return "its checksum is wrong"
