"""The list of methods, with the descriptions of the built-in ones kept in the cache.

Describing those takes seconds, since it imports torch. What was kept is used only while importing
them again would run the same code. Another package's methods are imported every time.
"""

import json
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import graphclust
from graphclust.data.cache import cache_folder
from graphclust.errors import GraphclustError
from graphclust.registry import GROUP, describe_or_explain
from graphclust.system.installed import entry_points_of
from graphclust.system.storage import read_json, replace_bytes
from graphclust.tracking.runs import digest

type Descriptions = dict[str, dict[str, Any]]


def list_methods() -> list[dict[str, Any]]:
    """Return what `graphclust.methods` does, but without importing the built-in methods again."""
    points = entry_points_of(GROUP)
    others = {point.name for point in points if not point.dist or point.dist.name != "graphclust"}
    built_in = {point.name: point.value for point in points if point.name not in others}
    descriptions = _describe_built_in(built_in)
    descriptions |= {name: describe_or_explain(name) for name in sorted(others)}
    return [descriptions[name] for name in sorted(descriptions)]


def _describe_built_in(targets: dict[str, str]) -> Descriptions:
    """Describe the methods, whose `targets` are their entry points' values by name."""
    path = cache_folder() / f"methods-{digest(sys.prefix, graphclust.__file__)}.json"
    # A file that is missing or damaged is written again.
    with suppress(GraphclustError, KeyError, TypeError, ValueError):
        kept = read_json(path)
        if kept["state"] == _state(targets, kept["packages"], kept["files"]):
            return dict(kept["descriptions"])

    began = time.time_ns()
    descriptions = {name: describe_or_explain(name) for name in sorted(targets)}
    # Some modules answer for any attribute, so their dictionaries are read instead.
    named = [getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]]
    # The script that started this process is no part of any method.
    script = getattr(sys.modules["__main__"], "__file__", None)
    files = [file for file in named if isinstance(file, str) and file != script]
    packages = sorted({name.partition(".")[0] for name in sys.modules} - {"__main__"})
    state = _state(targets, packages, files)
    is_broken = any("error" in description for description in descriptions.values())
    edited_meanwhile = any(_last_change(file) >= began for file in files)
    if not is_broken and not edited_meanwhile:
        kept = {"state": state, "packages": packages, "files": files, "descriptions": descriptions}
        # A cache that cannot be written costs only time.
        with suppress(GraphclustError, OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_bytes(path, json.dumps(kept).encode())
    return descriptions


def _state(targets: dict[str, str], packages: Iterable[str], files: Iterable[str]) -> str:
    """Return a digest of all that decides what importing the methods does."""
    # A package is another one if a folder earlier in the path has gained one of its name.
    origins = [getattr(PathFinder.find_spec(name), "origin", None) for name in packages]
    # These cover the shared libraries, which Python does not list among its modules.
    installed = [sorted(map(str, Path(folder).glob("*.dist-info"))) for folder in sys.path]
    return digest(
        targets,
        origins,
        [_last_change(file) for file in files],
        [names for names in installed if names],
        os.environ.get("LD_LIBRARY_PATH"),
        # With -OO there are no docstrings, and so no summaries.
        [sys.version, sys.flags.optimize],
    )


def _last_change(file: str) -> int:
    """Return when a file was last written, replaced or given other permissions, or 0 if missing."""
    try:
        return Path(file).stat().st_ctime_ns
    except OSError:
        return 0
