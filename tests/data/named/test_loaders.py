"""The datasets that PyG's and OGB's loaders read, as one tiny graph in each raw layout."""

import errno
import gzip
import io
import json
import os
import pickle
import struct
import sys
import warnings
import zipfile
from collections import defaultdict
from importlib import resources
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch_geometric.datasets

from graphclust import GraphclustError, InputError, datasets, load
from graphclust.data.named import CATALOGUE
from graphclust.data.named.catalogue import files_to_download

# Planetoid's loader takes 500 nodes for validation, so the graph cannot be much smaller.
N_NODES = 510
NODES = np.arange(N_NODES)
# A path, then a loop, a repeated edge and a reversed one.
EDGES = np.array([*pairwise(NODES), (0, 0), (0, 1), (2, 1)])
LISTED = sp.coo_array((np.ones(len(EDGES)), EDGES.T), shape=(N_NODES, N_NODES))
PATH_GRAPH = np.eye(N_NODES, k=1) + np.eye(N_NODES, k=-1)
FEATURES = np.eye(4, dtype=np.float32)[NODES % 4]
LABELS = NODES % 3
MASK = NODES % 2 == 0


class Python2Pickler(pickle._Pickler):
    """Writes bytes as Python 2's strings, which Planetoid's files have."""

    def save_as_string(self, content):
        self.write(pickle.BINSTRING + struct.pack("<i", len(content)) + content)

    dispatch = pickle._Pickler.dispatch | {bytes: save_as_string}


def python2_pickle(value):
    stream = io.BytesIO()
    Python2Pickler(stream, protocol=2).dump(value)
    content = stream.getvalue().replace(b"numpy._core", b"numpy.core")
    return content.replace(b"sparse._csr", b"sparse.csr")


def npz(**arrays):
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()


def neighbours():
    return [EDGES[EDGES[:, 0] == node, 1].tolist() for node in NODES]


def planetoid_files():
    # The last nodes are stored apart, in the order of test.index.
    test_nodes = [509, 507, 508]
    classes = np.eye(3, dtype=np.int32)[LABELS]
    parts = {"graph": defaultdict(list, enumerate(neighbours()))}
    for prefix, nodes in {"": NODES[:3], "all": NODES[:-3], "t": test_nodes}.items():
        parts[f"{prefix}x"] = sp.csr_matrix(FEATURES[nodes])
        parts[f"{prefix}y"] = classes[nodes]
    files = {f"ind.pubmed.{part}": python2_pickle(value) for part, value in parts.items()}
    return files | {"ind.pubmed.test.index": lines([node] for node in test_nodes)}


def csr_files(file_name):
    arrays = {}
    for prefix, matrix in {"adj": LISTED.tocsr().sign(), "attr": sp.csr_array(FEATURES)}.items():
        for part in ("data", "indices", "indptr", "shape"):
            arrays[f"{prefix}_{part}"] = getattr(matrix, part)
    # The published files also have pickled names, which nothing may need.
    return {file_name: npz(**arrays, labels=LABELS, idx_to_class={0: "a"})}


def wikics_files():
    content = {"features": FEATURES.tolist(), "labels": LABELS.tolist(), "links": neighbours()}
    masks = {f"{part}_masks": [MASK.tolist()] for part in ("train", "val", "stopping")}
    return {"data.json": json.dumps(content | masks | {"test_mask": MASK.tolist()}).encode()}


def geom_gcn_files(name):
    # The actors' file lists the positions of a node's words, and the others list every value.
    words = [np.flatnonzero(row) if name == "film" else row.astype(int) for row in FEATURES]
    rows = zip(NODES, (",".join(map(str, row)) for row in words), LABELS, strict=True)
    split = npz(train_mask=MASK, val_mask=MASK, test_mask=MASK)
    return {
        "out1_node_feature_label.txt": b"node_id\tfeature\tlabel\n" + lines(rows),
        "out1_graph_edges.txt": b"node_id\tnode_id\n" + lines(EDGES),
    } | {f"{name}_split_0.6_0.2_{number}.npz": split for number in range(10)}


def heterophilous_files(name):
    masks = {f"{part}_masks": MASK[None] for part in ("train", "val", "test")}
    return {f"{name}.npz": npz(node_features=FEATURES, node_labels=LABELS, edges=EDGES, **masks)}


def airport_files(region):
    # Airports have numbers of their own, and take the order of the file of labels.
    numbers = 9000 - 7 * NODES
    labels = lines(zip(numbers, LABELS, strict=True), " ")
    return {
        f"{region}-airports.edgelist": lines(numbers[EDGES], " "),
        f"labels-{region}-airports.txt": b"node label\n" + labels,
    }


def reddit_files():
    graph = io.BytesIO()
    sp.save_npz(graph, sp.coo_matrix(LISTED))
    return {
        "reddit_data.npz": npz(feature=FEATURES, label=LABELS, node_types=1 + LABELS),
        "reddit_graph.npz": graph.getvalue(),
    }


def ogb_files():
    tables = {
        "edge": EDGES,
        "num-node-list": [[N_NODES]],
        "num-edge-list": [[len(EDGES)]],
        "node-feat": FEATURES,
        "node-label": LABELS[:, None],
    }
    return {f"{name}.csv.gz": gzip.compress(lines(rows, ",")) for name, rows in tables.items()}


# Where the libraries' own examples leave each dataset's raw files, and what makes those files.
LAYOUTS = {
    "amap": ("Amazon/Photo/raw", csr_files, "amazon_electronics_photo.npz"),
    "pubmed": ("Planetoid/PubMed/raw", planetoid_files),
    "corafull": ("CoraFull/cora/raw", csr_files, "cora.npz"),
    "computers": ("Amazon/Computers/raw", csr_files, "amazon_electronics_computers.npz"),
    "cs": ("Coauthor/CS/raw", csr_files, "ms_academic_cs.npz"),
    "physics": ("Physics/raw", csr_files, "ms_academic_phy.npz"),
    "wikics": ("WikiCS/raw", wikics_files),
    "cornell": ("WebKB/cornell/raw", geom_gcn_files, "cornell"),
    "texas": ("texas/raw", geom_gcn_files, "texas"),
    "wisconsin": ("WebKB/wisconsin/raw", geom_gcn_files, "wisconsin"),
    "chameleon": ("Wikipedia/chameleon/geom_gcn/raw", geom_gcn_files, "chameleon"),
    "squirrel": ("squirrel/geom_gcn/raw", geom_gcn_files, "squirrel"),
    "actor": ("Actor/raw", geom_gcn_files, "film"),
    "roman-empire": ("roman_empire/raw", heterophilous_files, "roman_empire"),
    "amazon-ratings": ("amazon_ratings/raw", heterophilous_files, "amazon_ratings"),
    "minesweeper": ("minesweeper/raw", heterophilous_files, "minesweeper"),
    "tolokers": ("tolokers/raw", heterophilous_files, "tolokers"),
    "questions": ("questions/raw", heterophilous_files, "questions"),
    "bat": ("Airports/brazil/raw", airport_files, "brazil"),
    "eat": ("Airports/europe/raw", airport_files, "europe"),
    "uat": ("usa/raw", airport_files, "usa"),
    "reddit": ("Reddit/raw", reddit_files),
    "ogbn-arxiv": ("ogbn_arxiv/raw", ogb_files),
    "ogbn-products": ("OGB/ogbn_products/raw", ogb_files),
}
# The name of each zip, and the folder inside it that has the raw files.
ZIPS = {
    "reddit": ("reddit.zip", ""),
    "ogbn-arxiv": ("arxiv.zip", "arxiv/raw/"),
    "ogbn-products": ("products.zip", "products/raw/"),
}
WITH_LOADER = [name for name in CATALOGUE if "loader" in CATALOGUE[name]]
WITH_PYG = [name for name in WITH_LOADER if not name.startswith("ogbn")]


class MakesFolder:
    """Unpickling this makes the folder `unpickled`."""

    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def raw_files(name):
    _, make, *arguments = LAYOUTS[name]
    return make(*arguments)


def serve(mirror, name, files):
    if name in ZIPS:
        zip_name, folder = ZIPS[name]
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for file_name, content in files.items():
                archive.writestr(folder + file_name, content)
        files = {zip_name: stream.getvalue()}
    mirror.files |= {f"/{name}/{file_name}": content for file_name, content in files.items()}


def assert_is_the_tiny_graph(dataset):
    assert np.array_equal(dataset.graph.adjacency.toarray(), PATH_GRAPH)
    assert np.array_equal(dataset.labels, LABELS)
    if dataset.name in ("bat", "eat", "uat"):
        assert dataset.graph.features is None
    else:
        assert np.array_equal(sp.csr_array(dataset.graph.features).toarray(), FEATURES)


@pytest.fixture(autouse=True)
def tiny_sizes(monkeypatch):
    """Make the catalogue expect the tiny graph."""
    for name in WITH_LOADER:
        monkeypatch.setitem(CATALOGUE[name]["size"], "nodes", N_NODES)
        monkeypatch.setitem(CATALOGUE[name]["size"], "edges", N_NODES - 1)


@pytest.fixture
def put_in_data_folder(monkeypatch, tmp_path):
    """A function that puts a dataset's raw files in GRAPHCLUST_DATA, and returns their folder."""
    monkeypatch.setenv("GRAPHCLUST_DATA", str(tmp_path / "data"))

    def put(name):
        folder = tmp_path / "data" / LAYOUTS[name][0]
        folder.mkdir(parents=True)
        for file_name, content in raw_files(name).items():
            (folder / file_name).write_bytes(content)
        return folder

    return put


@pytest.mark.parametrize("name", WITH_LOADER)
def test_a_download_is_converted_once_and_prints_nothing(mirror, cache, capfd, monkeypatch, name):
    serve(mirror, name, raw_files(name))
    assert_is_the_tiny_graph(load(name))
    assert capfd.readouterr().out == ""
    assert {path.name for path in cache.iterdir()} == {name, f"{name}.npz"}

    for library in ("torch_geometric", "ogb.io.read_graph_raw"):
        monkeypatch.setitem(sys.modules, library, None)
    assert_is_the_tiny_graph(load(name))
    assert mirror.requests == len(mirror.files)


@pytest.mark.parametrize("name", LAYOUTS)
def test_raw_files_of_the_user_are_read_and_left_alone(put_in_data_folder, files_in, name):
    folder = put_in_data_folder(name)
    processed = folder.with_name("processed")
    processed.mkdir()
    for file_name in ("data.pt", "data_undirected.pt", "pre_transform.pt", "data_processed"):
        (processed / file_name).write_bytes(pickle.dumps(MakesFolder()))
    before = files_in(Path("data"))

    on_disk = {entry["name"]: entry["path"] for entry in datasets() if entry["path"]}
    assert on_disk == {name: str(folder)}
    assert_is_the_tiny_graph(load(name))
    assert files_in(Path("data")) == before
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("name", WITH_PYG)
def test_the_catalogue_has_the_addresses_and_the_folder_that_pyg_uses(monkeypatch, name):
    entry = CATALOGUE[name]
    loader = getattr(torch_geometric.datasets, entry["loader"])
    requested = []

    def record(url, folder):
        requested.append((url, Path(folder)))
        Path("nothing").touch()
        return "nothing"

    module = sys.modules[loader.__module__]
    monkeypatch.setattr(module, "download_url", record, raising=False)
    monkeypatch.setattr(module, "fs", SimpleNamespace(cp=record), raising=False)
    for unwanted in ("_process", "load"):
        monkeypatch.setattr(loader, unwanted, lambda *_: None)
    monkeypatch.setattr(module, "extract_zip", lambda *_: None, raising=False)
    loader(name, **entry.get("arguments", {}))

    # PyG follows this repository's branch, where the catalogue names a commit.
    url = entry["url"]
    if url == CATALOGUE["amap"]["url"]:
        url = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz"
    addresses, folders = zip(*requested, strict=True)
    assert list(addresses) == [f"{url}/{path}" for path in files_to_download(name)]
    assert folders[0].match(entry["raw_folder"])


@pytest.mark.parametrize("name", ["ogbn-arxiv", "ogbn-products"])
def test_the_catalogue_has_the_address_that_ogb_uses(put_in_data_folder, name):
    # Loading a dataset imports OGB in the way that keeps it off the network.
    put_in_data_folder(name)
    load(name)
    known = pd.read_csv(resources.files("ogb") / "nodeproppred" / "master.csv", index_col=0)[name]
    (path,) = files_to_download(name)
    assert f"{CATALOGUE[name]['url']}/{path}" == known["url"].replace("http:", "https:")
    assert known["version"] == "1"


def test_without_a_mirror_the_files_come_from_their_own_paths(mirror, monkeypatch):
    monkeypatch.setitem(CATALOGUE["texas"], "url", os.environ["GRAPHCLUST_MIRROR"])
    monkeypatch.delenv("GRAPHCLUST_MIRROR")
    for file_name, content in raw_files("texas").items():
        folder = "splits" if "split" in file_name else "new_data/texas"
        mirror.files[f"/{folder}/{file_name}"] = content
    assert_is_the_tiny_graph(load("texas"))


def test_an_npz_in_the_data_folder_comes_first(put_in_data_folder, save_npz):
    put_in_data_folder("texas")
    load("texas")
    save_npz("data/texas.npz", np.ones((3, 3)))
    assert load("texas").graph.n_nodes == 3


def test_a_name_works_beside_the_folder_that_pyg_made_for_it(put_in_data_folder, monkeypatch):
    put_in_data_folder("texas")
    monkeypatch.chdir("data")
    assert_is_the_tiny_graph(load("texas"))


def test_json_output_is_clean_on_first_use(put_in_data_folder, cli_json):
    put_in_data_folder("ogbn-arxiv")
    assert cli_json("inspect", "ogbn-arxiv")["nodes"] == N_NODES


def test_importing_ogb_starts_no_check_for_a_newer_release(put_in_data_folder, monkeypatch):
    for module in [name for name in sys.modules if name.partition(".")[0] == "ogb"]:
        monkeypatch.delitem(sys.modules, module)
    outdated = SimpleNamespace(check_outdated=lambda *_: (False, ""))
    monkeypatch.setitem(sys.modules, "outdated", outdated)
    monkeypatch.delenv("OUTDATED_IGNORE", raising=False)
    put_in_data_folder("ogbn-arxiv")
    load("ogbn-arxiv")
    assert sys.modules["ogb.version"].check_outdated is None
    assert sys.modules["outdated"] is outdated
    assert "OUTDATED_IGNORE" not in os.environ


def test_pubmed_leaves_the_filters_of_warnings_as_they_were(put_in_data_folder):
    put_in_data_folder("pubmed")
    filters = list(warnings.filters)
    load("pubmed")
    assert warnings.filters == filters


@pytest.mark.parametrize(
    ("content", "message"),
    [(MakesFolder(), "mkdir, which Planetoid's own files do not"), (np.array([None]), "damaged")],
    ids=["code", "objects"],
)
def test_a_pickle_of_anything_but_numbers_is_refused(put_in_data_folder, content, message):
    (put_in_data_folder("pubmed") / "ind.pubmed.y").write_bytes(python2_pickle(content))
    with pytest.raises(InputError, match=message):
        load("pubmed")
    assert not Path("unpickled").exists()


def test_a_raw_file_that_was_cut_short_is_refused_and_kept(put_in_data_folder, cache, files_in):
    folder = put_in_data_folder("texas")
    edges = folder / "out1_graph_edges.txt"
    edges.write_bytes(edges.read_bytes()[:1000])
    with pytest.raises(InputError, match="510 and 509 are expected") as raised:
        load("texas")
    assert str(folder) in str(raised.value)
    assert edges.exists()
    assert not files_in(cache)


def test_a_raw_folder_that_lacks_a_file_is_passed_over(put_in_data_folder, mirror):
    (put_in_data_folder("ogbn-arxiv") / "node-feat.csv.gz").unlink()
    serve(mirror, "ogbn-arxiv", raw_files("ogbn-arxiv"))
    assert_is_the_tiny_graph(load("ogbn-arxiv"))


@pytest.mark.parametrize("name", ["pubmed", "cs", "wikics", "bat", "reddit", "ogbn-arxiv"])
def test_a_corrupt_download_is_not_kept(mirror, cache, files_in, name):
    serve(mirror, name, raw_files(name))
    mirror.files[next(iter(mirror.files))] = b"<html>Sign in</html>\n"
    with pytest.raises(GraphclustError, match=f"dataset {name}.*try again"):
        load(name)
    assert not files_in(cache)


def test_a_download_goes_on_from_the_file_that_failed(mirror, cli):
    serve(mirror, "texas", raw_files("texas"))
    missing = mirror.files.pop("/texas/texas_split_0.6_0.2_3.npz")
    result = cli("inspect", "texas")
    assert result.exit_code == 1
    assert "the server answered 404 Not Found" in result.stderr

    mirror.files["/texas/texas_split_0.6_0.2_3.npz"] = missing
    assert_is_the_tiny_graph(load("texas"))
    assert mirror.requests == len(mirror.files) + 1


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (MemoryError(), GraphclustError),
        (OSError(errno.ENOSPC, "No space left on device"), GraphclustError),
    ],
    ids=["interrupt", "memory", "disk"],
)
def test_a_conversion_that_stops_keeps_only_the_download(
    mirror, cache, files_in, monkeypatch, error, raised
):
    def stop(_):
        raise error

    serve(mirror, "reddit", raw_files("reddit"))
    monkeypatch.setattr(torch_geometric.datasets.Reddit, "process", stop)
    with pytest.raises(raised):
        load("reddit")
    assert files_in(cache) == [cache / "reddit" / "reddit.zip"]
