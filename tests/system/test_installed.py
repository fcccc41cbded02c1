import shutil

from graphclust.system.installed import entry_points_of

GROUP = "graphclust.examples"


def test_a_package_is_seen_as_soon_as_it_is_installed_or_removed(tmp_path, monkeypatch):
    folder = tmp_path / "packages"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    assert not entry_points_of(GROUP)

    info = folder / "late-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: late\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{GROUP}]\nnew = late:New\n")
    assert entry_points_of(GROUP).names == {"new"}

    shutil.rmtree(info)
    assert not entry_points_of(GROUP)
