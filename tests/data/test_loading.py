from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from graphclust import InputError, generate, load
from graphclust.data.writing import write_table

PATH = np.eye(4, k=1)


def test_a_file_is_read_by_path_or_by_name(save_npz, easy, monkeypatch):
    Path("shelf").mkdir()
    path = save_npz("shelf/mine.npz", easy.graph.adjacency, easy.graph.features, labels=easy.labels)
    monkeypatch.setenv("GRAPHCLUST_DATA", "shelf")
    for dataset in (load(path), load(Path(path)), load("mine")):
        assert (dataset.name, dataset.graph.fingerprint) == ("mine", easy.graph.fingerprint)
        assert np.array_equal(dataset.labels, easy.labels)
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        load("mien")


def test_other_npz_layouts_give_the_same_graph(save_npz):
    x = np.arange(8.0).reshape(4, 2)
    dense = load(save_npz("dense.npz", None, adj_matrix=PATH, attr_matrix=x))
    assert dense.graph.fingerprint == load(save_npz("csr.npz", PATH, x)).graph.fingerprint
    sp.save_npz("scipy.npz", sp.coo_array(PATH))
    assert (load("scipy.npz").graph.adjacency != dense.graph.adjacency).nnz == 0


@pytest.mark.parametrize(
    "labels", [[7, 30, -1, 7], [1.0, 2.0, np.nan, 1.0], ["a", "b", "", "a"], [[1], [2], [-1], [1]]]
)
def test_labels_may_be_text_or_partly_missing(save_npz, labels):
    dataset = load(save_npz("g.npz", PATH, labels=labels))
    assert (dataset.labels.tolist(), dataset.n_classes) == ([0, 1, -1, 0], 2)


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
        load(save_npz("bad.npz", PATH, **arrays))


@pytest.mark.parametrize("kept", [3, 200])
def test_a_cut_file_is_refused(save_npz, kept):
    path = Path(save_npz("cut.npz", PATH))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.npz is damaged"):
        load(path)


def test_a_named_dataset_has_its_published_size(real_data):
    assert str(load("dblp")) == "dblp: 4,057 nodes, 3,528 edges, 334 features, 4 classes"


def test_the_generator_plants_what_was_asked():
    dataset = generate(5000, 5, degree=10, homophily=0.6, seed=1)
    edges = dataset.graph.adjacency.tocoo()
    inside = np.mean(dataset.labels[edges.row] == dataset.labels[edges.col])
    assert inside == pytest.approx(0.6 + 0.4 / 5, abs=0.02)
    assert edges.nnz / 5000 == pytest.approx(10, rel=0.03)
    assert np.bincount(dataset.labels).tolist() == [1000] * 5
    assert load("demo").graph.fingerprint == generate().graph.fingerprint
    assert generate(seed=1).graph.fingerprint != generate().graph.fingerprint


def test_csv_text_cannot_run_in_a_spreadsheet():
    write_table(pd.DataFrame({"node": ["=1+1", "@SUM(A1)", "@handle", "-5"]}), Path("out.csv"))
    assert Path("out.csv").read_text().split() == ["node", "'=1+1", "'@SUM(A1)", "@handle", "-5"]
