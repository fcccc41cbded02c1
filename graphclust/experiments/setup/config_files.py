"""Finding, reading and writing the YAML files that hold configs."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from graphclust.errors import InputError, unknown
from graphclust.experiments.setup.strict_yaml import read_yaml

# The version of the file format. A file that states none is taken to have this one.
VERSION = 1


def read_document[ConfigT](
    source: str | PathLike[str], build: Callable[[dict[str, Any]], ConfigT]
) -> ConfigT:
    """Read a config file, and return what `build` makes of its keys and values.

    `source` is a path, or the name of a config that ships with graphclust. Every error names the
    file, including those that `build` raises.
    """
    path = _find_file(source)
    try:
        document = read_yaml(path)
        if not isinstance(document, dict):
            raise InputError("It must hold lines of the form 'key: value'.")
        version = document.pop("version", VERSION)
        if str(version) != str(VERSION):
            raise InputError(
                f"It has version {version!r}; this graphclust reads version {VERSION}."
            )
        return build({str(key): value for key, value in document.items()})
    except (yaml.YAMLError, OSError, ValueError) as error:
        raise InputError(f"Cannot use the config {source}. {error}") from None


def write_document(settings: Mapping[str, Any], path: Path) -> None:
    """Write `settings` as a config file of the current version."""
    text = yaml.safe_dump({"version": VERSION, **settings}, sort_keys=False, allow_unicode=True)
    path.write_text(text, encoding="utf-8")


def _find_file(source: str | PathLike[str]) -> Path:
    """Return the file at `source`, or else the shipped config of that name."""
    path = Path(source).expanduser()
    if path.is_file():
        return path
    shipped_folder = Path(str(files("graphclust_configs")))
    shipped = {file.stem: file for file in shipped_folder.glob("*.yaml")}
    name = str(source).removesuffix(".yaml")
    if name not in shipped:
        raise unknown("config", str(source), shipped, "Or give the path of a YAML file.")
    return shipped[name]
