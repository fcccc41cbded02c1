"""Digests of the source code behind a method, so that no result outlives an edit."""

import ast
import hashlib
import inspect
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import graphclust

# 16 hexadecimal digits are 64 bits, ample for telling apart the versions of one method.
DIGEST_LENGTH = 16
# This is more than the files of graphclust and its methods.
MAX_PARSED_FILES = 1024

_INSTALLATION_FOLDER_NAMES = {"site-packages", "dist-packages"}
_LIBRARY_FOLDERS = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
if site.USER_SITE:
    _LIBRARY_FOLDERS.append(site.USER_SITE)


def source_digest(method: Any) -> str:
    """Return a digest of the contents of a method's `source_files`.

    A class that has no file, as in a notebook, gets a new digest each time.
    """
    files = source_files(method)
    if not files:
        return uuid.uuid4().hex
    return _digest(Path(file).read_bytes() for file in files)


def own_code_digest(code: Any) -> str | None:
    """Return a digest of a class's or a function's code, without any of graphclust's framework.

    It is None if there is no source to read, as for a class in a notebook.
    """
    if getattr(code, "__module__", "__main__") == "__main__":
        # The rest of a script changes whenever its author goes from tuning to resuming.
        try:
            return _digest([inspect.getsource(code).encode()])
        except (OSError, TypeError):
            return None
    files = source_files(code, with_framework=False)
    return _digest(Path(file).read_bytes() for file in files) if files else None


def _digest(contents: Iterable[bytes]) -> str:
    # Sorting the contents makes the digest independent of where the files are installed.
    return hashlib.sha256(b"\0".join(sorted(contents))).hexdigest()[:DIGEST_LENGTH]


def source_files(method: Any, with_framework: bool = True) -> set[str]:
    """Return the files that define a class and its bases, and all that those import, at any depth.

    Installed libraries are left out, apart from graphclust and the method's own package. The set
    is empty if the class has no file. A function will do in place of a class.
    """
    is_covered = partial(
        _is_covered, own_package=method.__module__.partition(".")[0], with_framework=with_framework
    )
    pending = []
    for base in getattr(method, "__mro__", [method]):
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file and file.endswith(".py") and is_covered(base.__module__, file):
            pending.append((base.__module__, file))
        elif base is method:
            return set()

    files: set[str] = set()
    while pending:
        module, file = pending.pop()
        if file in files:
            continue
        files.add(file)
        for imported_module in _imported_modules(module, Path(file)):
            imported_file = _find_source_file(imported_module)
            if imported_file and is_covered(imported_module, imported_file):
                pending.append((imported_module, imported_file))
    return files


def _is_covered(module: str, file: str, own_package: str, with_framework: bool) -> bool:
    """Return whether a module's file belongs in the digest."""
    if module == "graphclust":
        # The root imports nearly all of graphclust. `_imported_modules` follows only the names
        # that are taken from it.
        return False
    package = module.partition(".")[0]
    if package == "graphclust":
        return with_framework
    if package == own_package:
        return True
    # An environment may borrow the libraries of another, so these names count wherever they are.
    if not _INSTALLATION_FOLDER_NAMES.isdisjoint(Path(file).parts):
        return False
    return not any(Path(file).is_relative_to(folder) for folder in _LIBRARY_FOLDERS)


def _imported_modules(module: str, file: Path) -> Iterator[str]:
    """Yield each dotted name in a module's imports that may be a module, inside functions too."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in _import_statements(file.read_bytes()):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        else:
            try:
                parent = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:
                # A file outside any package can hold a relative import that never runs.
                continue
            yield parent
            for alias in node.names:
                if parent == "graphclust" and alias.name in _modules_of_root_names():
                    yield _modules_of_root_names()[alias.name]
                else:
                    yield f"{parent}.{alias.name}"


@lru_cache(maxsize=MAX_PARSED_FILES)
def _import_statements(source: bytes) -> list[ast.Import | ast.ImportFrom]:
    """Return a file's import statements. They are kept, since methods share most of their files."""
    nodes = ast.walk(ast.parse(source))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


@cache
def _modules_of_root_names() -> dict[str, str]:
    """Return the module that each public name of ``graphclust`` comes from.

    It is read from the import statements that the root has for type checkers. An object's
    ``__module__`` would not do, because that of a type alias such as `Labels` is a library's.
    """
    tree = ast.parse(Path(graphclust.__file__).read_bytes())
    modules = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module is not None:
            for alias in node.names:
                if alias.name in graphclust.__all__:
                    modules[alias.name] = node.module
    return modules


def _find_source_file(module: str) -> str | None:
    """Return a module's ``.py`` file, or None if it has none or the name is not a module's."""
    # Given a dotted name, `find_spec` would import the parent packages and so run their code.
    top_level, *submodules = module.split(".")
    try:
        spec = find_spec(top_level)
    except ValueError:
        # The module is loaded but has no spec, as ``__main__`` may.
        return None
    for submodule in submodules:
        if spec is None or not spec.submodule_search_locations:
            return None
        spec = PathFinder.find_spec(submodule, list(spec.submodule_search_locations))
    if spec is not None and spec.origin is not None and spec.origin.endswith(".py"):
        return spec.origin
    return None
