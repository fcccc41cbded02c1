"""The list of methods, which keeps the descriptions of the built-in ones while they hold."""

import sys
from pathlib import Path

import pytest

import graphclust
from graphclust.cli import method_list
from graphclust.data.cache import cache_folder


@pytest.fixture
def described(monkeypatch, tmp_path):
    """Lists the methods, and returns the names of those that had to be imported for it."""
    monkeypatch.setenv("GRAPHCLUST_CACHE", str(tmp_path / "cache"))
    describe = method_list.describe_or_explain

    def described():
        names = []
        monkeypatch.setattr(
            method_list, "describe_or_explain", lambda name: names.append(name) or describe(name)
        )
        method_list.list_methods()
        return names

    return described


@pytest.fixture
def library(monkeypatch, tmp_path):
    """The file of a module that has been imported, as those that the methods use are."""
    Path("site").mkdir()
    Path("site/some_library.py").touch()
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield Path(__import__("some_library").__file__)
    del sys.modules["some_library"]


def test_the_second_list_is_the_same_and_imports_no_method(described, cli_json):
    assert "kmeans" in described()
    assert described() == []
    expected = [(method["name"], method["summary"]) for method in graphclust.methods()]
    listed = cli_json("methods")["methods"]
    assert [(method["name"], method["summary"]) for method in listed] == expected


def test_any_change_to_what_is_imported_is_noticed(library, described, monkeypatch, tmp_path):
    described()
    library.write_text("edited = True")
    assert "kmeans" in described()

    Path("earlier").mkdir()
    Path("earlier", library.name).touch()
    monkeypatch.syspath_prepend(tmp_path / "earlier")
    assert "kmeans" in described()

    Path("site/cuda_libraries-1.0.dist-info").mkdir()
    assert "kmeans" in described()
    assert described() == []


def test_another_packages_method_is_imported_every_time(described, install):
    install("rival", "kmeans", "")
    described()
    assert described() == ["kmeans"]


def test_a_broken_built_in_method_is_tried_again(described, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "graphclust_plugins.kmeans", None)
        described()
    assert "kmeans" in described()


def test_a_damaged_or_unwritable_cache_does_no_harm(described):
    described()
    (path,) = cache_folder().iterdir()
    path.write_text('{"state": 1, "packages": 2}')
    assert "kmeans" in described()
    path.unlink()
    path.mkdir()
    assert "kmeans" in described()
