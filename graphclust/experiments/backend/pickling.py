"""Sending the user's own methods and objectives to workers that do not have their files."""

import inspect
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from ray import cloudpickle

from graphclust.experiments.setup.job import Job
from graphclust.registry import FILE_MODULE_PREFIX


@contextmanager
def methods_pickled_by_value(jobs: Sequence[Job]) -> Iterator[None]:
    """During the block, have Ray send the code of each plugin's file and of the modules beside it.

    Ray would otherwise send only a class's name, which the worker has to be able to import.
    """
    with ExitStack() as stack:
        for module in [*_modules_in(_plugin_folders(jobs)), *_modules_of_callables(jobs)]:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _plugin_folders(jobs: Sequence[Job]) -> set[Path]:
    """Return the folders of the methods and objectives that were loaded from a file."""
    plugins: list[object] = [job.method for job in jobs]
    plugins += [objective.function for job in jobs for objective in job.objectives]
    folders = set()
    for plugin in plugins:
        module_name = getattr(plugin, "__module__", None) or ""
        if module_name.startswith(FILE_MODULE_PREFIX):
            file = sys.modules[module_name].__file__ or ""
            folders.add(Path(file).resolve().parent)
    return folders


def _modules_of_callables(jobs: Sequence[Job]) -> list[ModuleType]:
    """Return the modules of the objectives that were given as Python objects."""
    functions = [one.function for job in jobs for one in job.objectives if one.source is None]
    modules = [
        inspect.getmodule(function) for function in functions if inspect.isfunction(function)
    ]
    return [module for module in modules if module is not None]


def _modules_in(folders: set[Path]) -> list[ModuleType]:
    """Return the top-level modules that have been imported from files in `folders`."""
    if not folders:
        return []
    modules = []
    for name, module in list(sys.modules.items()):
        # Asking a lazily loaded module for an attribute could import it, so read its dictionary.
        file = getattr(module, "__dict__", {}).get("__file__")
        is_alias = name != getattr(module, "__name__", None)
        if file and not is_alias and "." not in name and Path(file).resolve().parent in folders:
            modules.append(module)
    return modules
