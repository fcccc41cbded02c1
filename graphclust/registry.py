"""Finding methods, by the name of an installed plugin or as ``file.py:Class``.

A package registers a method as an entry point in the group ``graphclust.methods``. The built-in
methods are registered in the same way.
"""

import hashlib
import inspect
import sys
from importlib.metadata import EntryPoint
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from graphclust.core.clusterer import Clusterer
from graphclust.core.pairwise import PairwiseClusterer
from graphclust.errors import InputError, unknown
from graphclust.system.installed import entry_points_of

__all__ = ["FILE_MODULE_PREFIX", "GROUP", "get_method", "is_method", "methods", "short_name"]

GROUP = "graphclust.methods"
# A method's file is imported as a module whose name is this, followed by a hash of its content.
FILE_MODULE_PREFIX = "graphclust_file_"
_HASH_DIGITS = 12


def is_method(name: str) -> bool:
    """Return whether `name` is registered or has the form ``file.py:Class``, without importing it.

    Examples
    --------
    >>> is_method("mine.py:Smooth"), is_method("edges.csv")
    (True, False)
    """
    return names_a_file(name) or name in entry_points_of(GROUP).names


def short_name(name: str) -> str:
    """Return a method's name without its file.

    Examples
    --------
    >>> short_name("methods/mine.py:Smooth")
    'Smooth'
    """
    return name.rpartition(":")[2]


def get_method(name: str) -> type[Clusterer]:
    """Import a method's class.

    Parameters
    ----------
    name : str
        A registered name, as `methods` lists them, or ``file.py:Class``.

    Returns
    -------
    subclass of Clusterer

    Raises
    ------
    InputError
        If there is no such method, or it cannot be imported.

    Examples
    --------
    >>> get_method("kmeans")(n_clusters=3)
    KMeans(n_clusters=3)
    """
    method = load_plugin(name, kind="method", group=GROUP)
    if not (isinstance(method, type) and issubclass(method, Clusterer)):
        raise InputError(f"The method {name!r} is not a subclass of graphclust.Clusterer.")
    return method


def methods(name: str | None = None) -> list[dict[str, Any]]:
    """Describe the registered methods.

    Parameters
    ----------
    name : str, optional
        Describe only this method, which may also be ``file.py:Class``.

    Returns
    -------
    list of dict
        One for each method, sorted by name. Its keys are ``name``, ``summary``,
        ``needs_features``, ``needs_k``, ``uses_weights``, ``uses_gpu``, ``provides``,
        ``has_dissimilarity`` and ``params``. In the full list, a plugin that cannot be imported has
        only ``name`` and ``error``.

    Examples
    --------
    >>> methods("leiden")[0]["needs_k"]
    False
    """
    if name is not None:
        return [_describe(name)]
    return [describe_or_explain(name) for name in sorted(entry_points_of(GROUP).names)]


def describe_or_explain(name: str) -> dict[str, Any]:
    """Return a method's entry in the full list, which holds the error if it cannot be imported."""
    try:
        return _describe(name)
    except InputError as error:
        return {"name": name, "error": str(error)}


def load_plugin(name: str, kind: str, group: str) -> Any:
    """Import what `name` stands for: an entry point in `group`, or ``file.py:member``.

    `kind` is what error messages call it, such as ``method``.
    """
    try:
        if names_a_file(name):
            return _load_from_file(name, kind)
        return _entry_point(name, kind, group).load()
    except InputError:
        raise
    # A plugin that calls sys.exit as it is imported must not end this program.
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The {kind} {name!r} fails to import: {type(error).__name__}: {error}"
        ) from error


def names_a_file(name: str) -> bool:
    """Return whether `name` has the form ``file.py:member``."""
    return ".py:" in name


def with_absolute_path(name: str) -> str:
    """Return a plugin's name with the absolute path of any file, so that it works in any folder."""
    file, colon, member = name.rpartition(":")
    return f"{Path(file).expanduser().resolve()}:{member}" if colon else name


def _describe(name: str) -> dict[str, Any]:
    """Return one method's entry in the result of `methods`."""
    method = get_method(name)
    return {
        "name": name,
        "summary": inspect.cleandoc(method.__doc__ or "").partition("\n")[0],
        "needs_features": method.needs_features,
        "needs_k": method.needs_k,
        "uses_weights": method.uses_weights,
        "uses_gpu": method.uses_gpu,
        "provides": method.provides,
        "has_dissimilarity": issubclass(method, PairwiseClusterer),
        "params": [
            {
                "name": spec.name,
                "default": spec.default,
                "allowed": spec.allowed,
                "search": None if spec.search is None else str(spec.search),
                "doc": spec.doc,
            }
            for spec in method.method_params().values()
        ],
    }


def _entry_point(name: str, kind: str, group: str) -> EntryPoint:
    """Return the only entry point with this name."""
    registered = entry_points_of(group)
    by_origin = {}
    for point in registered.select(name=name):
        package = point.dist.name if point.dist else "no package"
        by_origin[f"{point.value} of {package}"] = point
    if not by_origin:
        raise unknown(kind, name, registered.names)
    if len(by_origin) > 1:
        origins = ", ".join(sorted(by_origin))
        raise InputError(f"More than one plugin is named {name!r}: {origins}. Uninstall one.")
    (point,) = by_origin.values()
    return point


def _load_from_file(name: str, kind: str) -> Any:
    """Return the object that ``file.py:Class`` names."""
    file, _, class_name = name.rpartition(":")
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {file!r} to load the {kind} from.")
    # The module is named after its content, so that an edited file is imported again.
    module_name = FILE_MODULE_PREFIX + hashlib.sha256(path.read_bytes()).hexdigest()[:_HASH_DIGITS]
    members = vars(_import_file(path, module_name))
    if class_name not in members:
        defined_in_file = [
            member_name
            for member_name, member in members.items()
            if getattr(member, "__module__", "") == module_name
        ]
        raise unknown("class" if kind == "method" else "function", class_name, defined_in_file)
    return members[class_name]


def _import_file(path: Path, module_name: str) -> ModuleType:
    """Import a Python file under the given name, unless that has been done already."""
    if module_name not in sys.modules:
        # Like a script, the file may import the modules beside it.
        sys.path.append(str(path.resolve().parent))
        spec = spec_from_file_location(module_name, path)
        assert spec is not None and spec.loader is not None
        module = module_from_spec(spec)
        sys.modules[module_name] = module
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[module_name]
            raise
    # The same content may have been imported from a place that it has since left.
    sys.modules[module_name].__file__ = str(path.resolve())
    return sys.modules[module_name]
