"""Writing the package that a new method starts from."""

import re
from importlib.resources import files
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from string import Template

from graphclust.errors import InputError
from graphclust.registry import is_method


def new_plugin(name: str, *, torch: bool = False, parent: str | PathLike[str] = ".") -> Path:
    """Write an installable package with the method `name` and its test, and return its folder.

    With `torch`, the method trains in steps and can use a GPU.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(
            f"Cannot call a method {name!r}. Start with a letter, and use letters, digits, - and _."
        )
    words = re.split("[-_]", name.lower())
    module, folder = "_".join(["graphclust", *words]), Path(parent, name)
    if is_method(name) or find_spec(module):
        raise InputError(f"{name!r} is installed already. Choose another name.")
    if folder.exists():
        raise InputError(f"{folder} exists already. Choose another name, or move it.")
    values = {
        "name": name,
        "module": module,
        "package": module.replace("_", "-"),
        "Class": "".join(map(str.capitalize, words)) + "Method",
    }
    templates = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{module}.py": "torch_method" if torch else "method",
        f"test_{module}.py": "test",
    }
    try:
        folder.mkdir()
        for file, template in templates.items():
            text = (files(__name__) / "templates" / f"{template}.txt").read_text(encoding="utf-8")
            (folder / file).write_text(Template(text).substitute(values), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}.") from error
    return folder
