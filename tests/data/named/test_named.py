"""Downloading the named datasets, from a mirror on the loopback address."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pytest

from graphclust import GraphclustError, datasets, load
from graphclust.data.named import CATALOGUE

GML = b"graph [ node [ id 0 value 1 ] node [ id 1 value 1 ] edge [ source 0 target 1 ] ]"


@pytest.fixture
def small_football(monkeypatch):
    """Make the catalogue expect the stand-in's checksum."""
    checksum = hashlib.sha256(GML).hexdigest()
    monkeypatch.setitem(CATALOGUE["football"]["files"], "football.gml", checksum)


def test_a_dataset_is_downloaded_once(mirror, small_football, cli):
    mirror.files["/football/football.gml"] = GML
    assert [load("football").graph.n_edges for _ in range(2)] == [1, 1]
    assert mirror.requests == 1
    assert [entry["name"] for entry in datasets() if entry["path"]] == ["football"]
    listing = cli("datasets").stdout
    assert "Girvan and Newman" in listing
    assert len(listing.splitlines()) == 1 + len(CATALOGUE)


@pytest.mark.parametrize(
    ("content", "bytes_sent", "message"),
    [(GML.replace(b"1", b"2"), None, "checksum"), (GML, 20, "Cannot download.*broke off")],
    ids=["corrupt", "truncated"],
)
def test_a_bad_download_leaves_nothing_and_can_be_tried_again(
    mirror, small_football, cache, files_in, content, bytes_sent, message
):
    mirror.files["/football/football.gml"] = content
    mirror.bytes_sent = bytes_sent
    with pytest.raises(GraphclustError, match=message):
        load("football")
    assert not files_in(cache)

    mirror.files["/football/football.gml"] = GML
    mirror.bytes_sent = None
    assert load("football").graph.n_nodes == 2


def test_a_corrupt_file_without_a_checksum_is_not_kept(mirror, cache, files_in):
    mirror.files["/amap/amazon_electronics_photo.npz"] = b"<html>Sign in</html>"
    with pytest.raises(GraphclustError, match="damaged"):
        load("amap")
    assert not files_in(cache)


def test_with_no_server_the_message_says_which_file_to_put_where(small_football, cache, cli):
    result = cli("inspect", "football")
    assert result.exit_code == 1
    assert "football.gml" in result.stderr
    assert "from GRAPHCLUST_MIRROR: the server does not answer" in result.stderr
    assert str(cache / "football") in result.stderr
    (cache / "football" / "football.gml").write_bytes(GML)
    assert cli("inspect", "football").exit_code == 0


def test_a_cache_that_cannot_be_made_is_named(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("GRAPHCLUST_CACHE", "file")
    with pytest.raises(GraphclustError, match="GRAPHCLUST_CACHE names another folder"):
        load("football")


def test_amap_is_pinned_to_a_commit():
    assert "/1e72912a0810cdf27ae54fd589a3b43358a2b161/" in CATALOGUE["amap"]["url"]


@pytest.mark.parametrize("name", [name for name in CATALOGUE if "loader" not in CATALOGUE[name]])
def test_upstream_files_convert_to_the_published_arrays(real_data, mirror, monkeypatch, name):
    data_folder = Path(os.environ["GRAPHCLUST_DATA"])
    expected = load(name)
    for filename in CATALOGUE[name]["files"]:
        if name == "amap":
            # Its upstream file is already an .npz, so the local copy stands in for it.
            path = data_folder / "amap.npz"
        else:
            path = data_folder / "upstream" / name / filename
        if not path.exists():
            pytest.skip("GRAPHCLUST_DATA has no folder of upstream files")
        mirror.files[f"/{name}/{filename}"] = path.read_bytes()

    monkeypatch.delenv("GRAPHCLUST_DATA")
    downloaded = load(name)
    assert downloaded.graph.fingerprint == expected.graph.fingerprint
    assert np.array_equal(downloaded.labels, expected.labels)
    summary = downloaded.describe()
    assert {key: summary[key] for key in CATALOGUE[name]["size"]} == CATALOGUE[name]["size"]
