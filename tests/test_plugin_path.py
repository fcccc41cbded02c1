"""A method author's way, from `plugin new` to MLflow, on graphclust as it is really installed."""

import json
import shutil
import site
import subprocess
import venv
from pathlib import Path

import numpy as np
import pytest

import graphclust
from graphclust.testing import check_clusterer

ROOT = Path(__file__).parents[1]
SHIPPED = ["graphclust", "plugins", "tune_configs", "pyproject.toml", "README.md"]


def call(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_a_new_plugin_is_installed_listed_tuned_and_tracked(tmp_path, store, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    source = tmp_path / "source"
    source.mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    shutil.copy(ROOT / ".gitignore", source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        call(*git, *words)
    # The libraries are borrowed. A plain path reads none of their .pth files, so the checkout that
    # is installed among them stays out of sight.
    venv.create("env")
    (libraries,) = Path().glob("env/lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(site.getsitepackages()[0])
    pip = ["env/bin/python", "-m", "pip", "install", "-I", "--no-deps", "--no-build-isolation"]
    # pip builds a wheel from the clone, and installs that.
    call(*pip, f"git+{source.as_uri()}")
    shutil.rmtree(source)
    command = "env/bin/graphclust"
    assert str(tmp_path) in call(
        "env/bin/python", "-c", "import graphclust as g; print(g.__file__)"
    )

    call(command, "plugin", "new", "my-net", "--torch")
    call(*pip, "./my-net")
    shutil.rmtree("my-net")
    assert "my-net" in call(command, "methods")
    Path("c.yaml").write_text("params: {epochs: 5, agcdrr.width: 16}")
    words = ["my-net,agcdrr", "--config", "c.yaml", "--trials", "2", "--seeds", "1", "--name", "s"]
    assert json.loads(call(command, "tune", *words, "--json"))["trials"] == 2
    assert [run.data.tags["method"] for run in store().runs("trial")] == ["my-net", "agcdrr"]
    call(command, "report", "s")
    shipped = {file.name for file in (libraries / "graphclust_configs").glob("*.yaml")}
    assert shipped == {file.name for file in ROOT.glob("tune_configs/*.yaml")}


@pytest.mark.parametrize("kind", [[], ["--torch"]])
def test_a_new_plugin_passes_its_own_test(cli, kind, monkeypatch):
    name = f"fresh{len(kind)}"
    assert cli("plugin", "new", name, *kind).exit_code == 0
    monkeypatch.syspath_prepend(name)
    __import__(f"test_graphclust_{name}").test_it_keeps_the_contract()
    checked = cli("plugin", "check", f"{name}/graphclust_{name}.py:{name.title()}Method")
    assert (checked.exit_code, checked.stdout.count("ok ")) == (0, 8)


@pytest.mark.parametrize("name", ["kmeans", "../up", "2fast", "taken"])
def test_a_name_that_cannot_be_used_is_refused(cli, name):
    Path("taken").mkdir()
    assert cli("plugin", "new", name).exit_code == 1
    assert [path.name for path in Path().rglob("*")] == ["taken"]


def test_the_checks_find_what_is_wrong(toy, cli):
    good = graphclust.get_method(toy("Smooth"))

    class Vandal(good):
        needs_features = True

        def cluster(self, graph):
            graph.adjacency.data[:] = 2
            return np.random.default_rng().integers(2, size=graph.n_nodes)

    with pytest.raises(AssertionError) as caught:
        check_clusterer(Vandal)
    for words in ("Vandal failed", "well separated", "changed the graph", "on one seed differ"):
        assert words in str(caught.value)

    class Forgetful(graphclust.get_method(toy("Climb"))):
        def start(self, graph):
            training = super().start(graph)
            training.load = lambda state: None
            return training

    with pytest.raises(AssertionError, match="After load"):
        check_clusterer(Forgetful)
    checked = cli("plugin", "check", toy("Climb"))
    assert checked.exit_code == 1
    assert "Set needs_features = True" in checked.stdout
