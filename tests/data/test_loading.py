"""Finding data by path or by name, and reading ``.npz`` files."""

import gzip
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from graphclust import InputError, generate, load

# The adjacency matrix of a path through four nodes.
PATH_GRAPH = np.eye(4, k=1)


def test_a_file_is_read_by_path_or_by_name(save_npz, easy, monkeypatch):
    Path("datasets").mkdir()
    path = save_npz(
        "datasets/mine.npz", easy.graph.adjacency, easy.graph.features, labels=easy.labels
    )
    monkeypatch.setenv("GRAPHCLUST_DATA", "datasets")
    for dataset in (load(path), load(Path(path)), load("mine")):
        assert dataset.name == "mine"
        assert dataset.graph.fingerprint == easy.graph.fingerprint
        assert np.array_equal(dataset.labels, easy.labels)
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        load("mien")


def test_other_npz_layouts_give_the_same_graph(save_npz):
    features = np.arange(8.0).reshape(4, 2)
    dense = load(save_npz("dense.npz", None, adj_matrix=PATH_GRAPH, attr_matrix=features))
    sparse = load(save_npz("csr.npz", PATH_GRAPH, features))
    assert dense.graph.fingerprint == sparse.graph.fingerprint
    sp.save_npz("scipy.npz", sp.coo_array(PATH_GRAPH))
    assert (load("scipy.npz").graph.adjacency != dense.graph.adjacency).nnz == 0


def test_a_gzipped_npz_is_not_unpacked_again_and_again(save_npz, monkeypatch):
    whole = generate(200, 4, features="gaussian", n_features=100).graph
    path = Path(save_npz("g.npz", whole.adjacency, attr_matrix=whole.features))
    Path("g.npz.gz").write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))
    readers = defaultdict(set)
    seek = gzip.GzipFile.seek

    def noted_seek(stream, *position):
        readers[stream].add(threading.get_ident())
        return seek(stream, *position)

    monkeypatch.setattr(gzip.GzipFile, "seek", noted_seek)
    assert load("g.npz.gz").graph.fingerprint == whole.fingerprint
    # Threads that shared a stream would take turns to send it back to its start.
    assert {len(threads) for threads in readers.values()} == {1}


@pytest.mark.parametrize(
    "labels", [[7, 30, -1, 7], [1.0, 2.0, np.nan, 1.0], ["a", "b", "", "a"], [[1], [2], [-1], [1]]]
)
def test_labels_may_be_text_or_partly_missing(save_npz, labels):
    dataset = load(save_npz("g.npz", PATH_GRAPH, labels=labels))
    assert dataset.labels.tolist() == [0, 1, -1, 0]
    assert dataset.n_classes == 2


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"labels": np.array([{}, 1, 2, 3], dtype=object)}, "Save labels as a plain array"),
        ({"labels": [0, 1]}, "Expected 4 labels"),
        ({"adj_indices": [1, 2, 99]}, "indices must be < 4"),
        ({"adj_shape": [4, 10**12]}, "limit"),
        ({"attr_data": [1.0]}, "attr_indices is missing"),
        ({"attr_matrix": np.full((4, 2), np.nan)}, "NaN"),
    ],
)
def test_a_bad_file_gives_its_name_and_the_cause(save_npz, arrays, message):
    with pytest.raises(InputError, match=rf"bad\.npz.*{message}"):
        load(save_npz("bad.npz", PATH_GRAPH, **arrays))


@pytest.mark.parametrize("bytes_kept", [3, 200])
def test_a_truncated_file_is_refused(save_npz, bytes_kept):
    path = Path(save_npz("cut.npz", PATH_GRAPH))
    path.write_bytes(path.read_bytes()[:bytes_kept])
    with pytest.raises(InputError, match=r"cut\.npz is damaged"):
        load(path)


def test_a_named_dataset_has_its_published_size(real_data):
    assert str(load("dblp")) == "dblp: 4,057 nodes, 3,528 edges, 334 features, 4 classes"
