"""The package as a whole: what it imports, ships and shows in its docstrings."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import graphclust
import graphclust_plugins

ROOT = Path(__file__).parents[1]
MODULES = [
    module.name
    for package in (graphclust, graphclust_plugins)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
]
PLUGIN_FILES = sorted((ROOT / "plugins").rglob("*.py"))
# The modules that the docs offer to the authors of methods.
PLUGIN_API = [
    "graphclust",
    "graphclust.diffusion",
    "graphclust.embedding",
    "graphclust.errors",
    "graphclust.manifold",
    "graphclust.memo",
    "graphclust.metrics",
    "graphclust.modularity",
    "graphclust.nn",
    "graphclust.propagation",
    "graphclust.selection",
]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import graphclust.cli", {"numpy", "torch", "ray", "mlflow"}),
        ("import graphclust; graphclust.Graph([[0]])", {"torch", "torch_geometric"}),
        ("import graphclust; graphclust.run('auto', track=False)", {"scipy.stats", "numba"}),
        ("from graphclust import compare, predict, runs", {"scipy.stats", "numba", "matplotlib"}),
        ("import graphclust_plugins.agcdrr", {"ray", "mlflow", "optuna", "torch_geometric"}),
        ("import graphclust; graphclust.run('kmeans', track=False)", {"torch", "ray", "mlflow"}),
    ],
)
def test_heavy_libraries_load_only_where_needed(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not unwanted & set(loaded)


def test_docstring_examples_run():
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(outcome.failed for outcome in outcomes) == 0
    assert sum(outcome.attempted for outcome in outcomes) > 10


def test_every_package_is_listed_for_the_wheel():
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    on_disk = {
        ".".join([name, *init.parent.relative_to(ROOT / folder).parts])
        for name, folder in config["package-dir"].items()
        for init in (ROOT / folder).rglob("__init__.py")
    }
    assert on_disk == set(config["packages"])


def test_the_framework_names_no_method():
    # "auto" also stands for a choice that is left to the program, as in `-k auto`.
    names = "|".join(method["name"] for method in graphclust.methods() if method["name"] != "auto")
    for file in (ROOT / "graphclust").rglob("*.py"):
        lines = file.read_text(encoding="utf-8").splitlines()
        code = "\n".join(line for line in lines if ">>>" not in line)
        # The "dec" in a pattern of months, "...|nov|dec", is not the method.
        assert not re.search(rf"(?<!nov\|)\b({names})\b", code), file


@pytest.mark.parametrize("name", [*PLUGIN_API, "graphclust.registry", "graphclust.testing"])
def test_every_exported_name_exists(name):
    module = importlib.import_module(name)
    assert [export for export in module.__all__ if not hasattr(module, export)] == []


def is_in_framework(module_name):
    return module_name.partition(".")[0] == "graphclust"


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


@pytest.fixture(scope="module")
def private_members():
    """The private methods and attributes that the classes in the plugin API define or inherit."""
    exports = [
        getattr(module, name)
        for module in map(importlib.import_module, PLUGIN_API)
        for name in module.__all__
    ]
    classes = {base for export in exports if inspect.isclass(export) for base in export.__mro__}
    names = set()
    for cls in classes:
        if is_in_framework(cls.__module__):
            names.update(vars(cls))
            names.update(re.findall(r"\bself\.(\w+)", inspect.getsource(cls)))
    return set(filter(is_private, names))


def uses_of_internals(source, private_members):
    """List what a plugin's source takes from graphclust that a third party may not."""
    uses = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            # Through a whole module, a plugin could reach any name unnoticed.
            uses += [alias.name for alias in node.names if is_in_framework(alias.name)]
        elif isinstance(node, ast.ImportFrom) and node.level == 0 and is_in_framework(node.module):
            exported = []
            if node.module in PLUGIN_API:
                exported = importlib.import_module(node.module).__all__
            imported = [alias.name for alias in node.names]
            uses += [f"{node.module}.{name}" for name in imported if name not in exported]
        elif isinstance(node, ast.Attribute) and node.attr in private_members:
            uses.append(node.attr)
        elif isinstance(node, ast.ClassDef):
            methods = [member.name for member in node.body if isinstance(member, ast.FunctionDef)]
            uses += [name for name in methods if name in private_members]
    return uses


@pytest.mark.parametrize("file", PLUGIN_FILES, ids=lambda file: file.relative_to(ROOT).as_posix())
def test_a_built_in_plugin_uses_only_what_a_third_party_may(file, private_members):
    assert uses_of_internals(file.read_text(encoding="utf-8"), private_members) == []


@pytest.mark.parametrize(
    "source",
    [
        "from graphclust.core.graph import Graph",
        "from graphclust.manifold.tsne import tsne",
        "from graphclust.embedding import Points",
        "from graphclust import core",
        "import graphclust.core",
        "self._check_inputs(graph)",
        "class Mine(Clusterer):\n    def _iter_progress(self): ...",
        "training._first",
    ],
)
def test_a_use_of_internals_is_noticed(source, private_members):
    assert uses_of_internals(source, private_members)
