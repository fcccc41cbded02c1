"""Downloads, against a mirror on loopback."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from graphclust import GraphclustError, datasets, load
from graphclust.data.named import CATALOGUE

GML = b"graph [ node [ id 0 value 1 ] node [ id 1 value 1 ] edge [ source 0 target 1 ] ]"


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.files[self.path]
        self.server.requests += 1
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHCLUST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "v1"


@pytest.fixture
def mirror(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.requests, server.cut_at = {"/football/football.gml": GML}, 0, None
        monkeypatch.setenv("GRAPHCLUST_MIRROR", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def small_football(monkeypatch):
    monkeypatch.setitem(
        CATALOGUE["football"]["files"], "football.gml", hashlib.sha256(GML).hexdigest()
    )


def test_a_dataset_is_downloaded_once(mirror, small_football, cli):
    assert [load("football").graph.n_edges for _ in range(2)] == [1, 1]
    assert mirror.requests == 1
    assert [found["name"] for found in datasets() if found["path"]] == ["football"]
    listing = cli("datasets").stdout
    assert "Girvan and Newman" in listing and len(listing.splitlines()) == 12


@pytest.mark.parametrize("fault", ["corrupt", "cut"])
def test_a_bad_download_leaves_nothing_and_can_be_tried_again(mirror, small_football, cache, fault):
    mirror.files["/football/football.gml"] = GML.replace(b"1", b"2") if fault == "corrupt" else GML
    mirror.cut_at = 20 if fault == "cut" else None
    with pytest.raises(
        GraphclustError, match="checksum" if fault == "corrupt" else "Cannot download"
    ):
        load("football")
    assert not [path for path in cache.rglob("*") if path.is_file()]
    mirror.files["/football/football.gml"], mirror.cut_at = GML, None
    assert load("football").graph.n_nodes == 2


def test_a_corrupt_file_without_a_checksum_is_not_kept(mirror, cache):
    mirror.files["/amap/amazon_electronics_photo.npz"] = b"<html>Sign in</html>"
    with pytest.raises(GraphclustError, match="damaged"):
        load("amap")
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_with_no_server_the_message_says_which_file_to_put_where(small_football, cache, cli):
    result = cli("inspect", "football")
    assert result.exit_code == 1
    assert "football.gml" in result.stderr and str(cache / "football") in result.stderr
    (cache / "football" / "football.gml").write_bytes(GML)
    assert cli("inspect", "football").exit_code == 0


@pytest.mark.parametrize("name", CATALOGUE)
def test_upstream_files_convert_to_the_published_arrays(real_data, mirror, monkeypatch, name):
    shelf, expected = Path(os.environ["GRAPHCLUST_DATA"]), load(name)
    for file in CATALOGUE[name]["files"]:
        path = shelf / "amap.npz" if name == "amap" else shelf / "upstream" / name / file
        if not path.exists():
            pytest.skip("GRAPHCLUST_DATA has no folder of upstream files")
        mirror.files[f"/{name}/{file}"] = path.read_bytes()
    monkeypatch.delenv("GRAPHCLUST_DATA")
    found = load(name)
    assert found.graph.fingerprint == expected.graph.fingerprint
    assert np.array_equal(found.labels, expected.labels)
    counts = {key: found.describe()[key] for key in CATALOGUE[name]["size"]}
    assert counts == CATALOGUE[name]["size"]
