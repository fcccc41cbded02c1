"""numba's kernels, where there is a folder for its cache and where there is none."""

import importlib
import re
from pathlib import Path

import numba
import pytest

ROOT = Path(__file__).parents[2]
SOURCE = """
from graphclust.manifold import compiled

@compiled()
def successor(number):
    return number + 1
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_kernel_is_cached_if_it_can_be_and_runs_in_any_case(is_writable, tmp_path, monkeypatch):
    name = f"kernel_{is_writable}"
    (tmp_path / f"{name}.py").write_text(SOURCE)
    if not is_writable:
        # A file in a folder's place stops even the superuser, whom permissions do not.
        (tmp_path / "__pycache__").touch()
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.syspath_prepend(tmp_path)
    kernel = importlib.import_module(name).successor
    assert kernel(1) == 2
    assert (kernel.stats.cache_path is not None) == is_writable


def test_no_other_module_asks_numba_for_a_cache():
    sources = [*(ROOT / "graphclust").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")]
    users = [one.name for one in sources if re.search(r"\bcache=True", one.read_text("utf-8"))]
    assert users == ["compiling.py"]
