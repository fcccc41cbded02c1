"""The catalogue of named datasets, whose keys are described at the top of ``catalogue.toml``."""

import tomllib
from importlib import resources
from pathlib import PurePosixPath

CATALOGUE = tomllib.loads(
    (resources.files("graphclust.data") / "catalogue.toml").read_text("utf-8")
)

# As in a shell, a path that contains this stands for ten files.
_EACH_DIGIT = "{0..9}"


def files_to_download(name: str) -> dict[PurePosixPath, str | None]:
    """Return the path of each file below the dataset's URL, with its checksum if that is known."""
    checksums = {}
    for pattern, checksum in CATALOGUE[name]["files"].items():
        paths = [pattern]
        if _EACH_DIGIT in pattern:
            paths = [pattern.replace(_EACH_DIGIT, str(digit)) for digit in range(10)]
        for path in paths:
            checksums[PurePosixPath(path)] = checksum or None
    return checksums


def raw_file_names(name: str) -> list[str]:
    """Return the names of the files that a dataset is converted from."""
    downloaded = [path.name for path in files_to_download(name)]
    return list(CATALOGUE[name].get("unzip", downloaded))
