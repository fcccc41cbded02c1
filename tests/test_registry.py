from pathlib import Path

import pytest

import graphclust


@pytest.fixture
def install(monkeypatch, tmp_path):
    def install(package, name, source):
        info = tmp_path / f"{package}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[graphclust.methods]\n{name} = {package}:Smooth\n")
        (tmp_path / f"{package}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    return install


def test_an_installed_plugin_is_found_and_runs(install, easy):
    install("third_party", "smooth", Path(__file__).with_name("toy_methods.py").read_text())
    (described,) = graphclust.methods("smooth")
    assert described["summary"] == "K-means on neighbour-averaged features."
    assert described["params"][0]["search"] == "1 to 3"
    assert graphclust.run("smooth", easy, track=False).metrics["nmi"] > 0.9


def test_a_broken_plugin_harms_no_other(install):
    install("broken_plugin", "broken", "import no_such_module")
    listed = {method["name"]: method for method in graphclust.methods()}
    assert "no_such_module" in listed["broken"]["error"]
    assert "error" not in listed["kmeans"]


def test_two_plugins_cannot_share_a_name(install):
    install("rival", "kmeans", "")
    with pytest.raises(graphclust.InputError, match="rival:Smooth"):
        graphclust.get_method("kmeans")


def test_a_misspelt_class_gets_the_nearest(toy):
    with pytest.raises(graphclust.InputError, match="Did you mean 'Smooth'"):
        graphclust.get_method(toy("Smoth"))
