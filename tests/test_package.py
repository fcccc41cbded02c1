"""The package as a whole: what it imports, ships and shows in its docstrings."""

import doctest
import importlib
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


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import graphclust.cli", {"numpy", "torch", "ray", "mlflow"}),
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
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([name, *init.parent.relative_to(ROOT / folder).parts])
        for name, folder in listed["package-dir"].items()
        for init in (ROOT / folder).rglob("__init__.py")
    }
    assert found == set(listed["packages"])


def test_the_framework_names_no_method():
    # The word also stands for a choice that is left to the program, as in `-k auto`.
    names = "|".join(m["name"] for m in graphclust.methods() if m["name"] != "auto")
    for file in (ROOT / "graphclust").rglob("*.py"):
        code = [line for line in file.read_text().splitlines() if ">>>" not in line]
        # After a bar, "dec" is the last in a pattern of months.
        assert not re.search(rf"(?<!nov\|)\b({names})\b", "\n".join(code)), file
