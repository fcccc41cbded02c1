"""Text encoded by a pretrained model, which these tests download unless HF_HUB_OFFLINE is set."""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import graphclust
from graphclust import InputError, load
from graphclust.data import text_vectors

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# No two of these have a word in common.
NAMES = ["violin", "cello", "trumpet", "clarinet", "Portugal", "Norway", "Hungary", "Spain"]
NODES = pd.DataFrame({"id": [f"n{row}" for row in range(8)], "name": NAMES})
EDGES = pd.DataFrame({"source": NODES["id"], "target": np.roll(NODES["id"], 1)})

needs_the_hub = pytest.mark.skipif(bool(os.environ.get("HF_HUB_OFFLINE")), reason="offline")


def forbid_loading(monkeypatch):
    monkeypatch.setattr(text_vectors, "_load_model", lambda name: pytest.fail(f"loaded {name}"))


@needs_the_hub
def test_a_model_groups_names_by_meaning_and_is_not_needed_again(monkeypatch):
    dataset = load(EDGES, NODES, text_model=MODEL)
    labels = graphclust.run("kmeans", dataset, k=2, track=False).labels
    assert adjusted_rand_score(labels, np.repeat([0, 1], 4)) == 1

    forbid_loading(monkeypatch)
    reversed_rows = load(EDGES, NODES[::-1], text_model=MODEL)
    assert np.allclose(reversed_rows.graph.features[::-1], dataset.graph.features, atol=1e-6)


@needs_the_hub
def test_a_saved_model_places_new_names_by_their_meaning():
    options = {"k": 2, "text_model": MODEL, "save_model": "saved", "track": False}
    labels = graphclust.run("kmeans", EDGES, features=NODES, **options).labels
    new = pd.DataFrame({"id": ["a", "b"], "name": ["Sweden", "flute"]})
    assert graphclust.predict("saved", features=new).labels.tolist() == [labels[7], labels[0]]


@needs_the_hub
def test_a_model_may_be_a_folder():
    text_vectors._load_model(MODEL).save("model")
    by_folder, by_name = (load(EDGES, NODES, text_model=name) for name in ("model", MODEL))
    assert np.allclose(by_folder.graph.features, by_name.graph.features, atol=1e-5)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot load the text model"):
        load(EDGES, NODES, text_model=tmp_path)


def test_no_model_is_loaded_unasked_but_run_mentions_it(cli, monkeypatch):
    forbid_loading(monkeypatch)
    NODES.assign(name=[f"all about {name} and {NAMES[0]}" for name in NAMES]).rename(
        columns={"name": "title"}
    ).to_csv("nodes.csv", index=False)
    result = cli("run", "kmeans", "--features", "nodes.csv", "--knn", 2, "-k", 2, "--no-track")
    assert f"--text-model {MODEL}" in result.stderr


def test_a_model_without_any_text_is_refused(monkeypatch):
    forbid_loading(monkeypatch)
    with pytest.raises(InputError, match="needs a column of text"):
        load(EDGES, text_model=MODEL)
