"""`predict` on users' tables, with models in memory and in folders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import graphclust
from graphclust import InputError
from graphclust.model.requests import answer

QUIET = {"track": False, "quiet": True}


def new_rows(prediction):
    table = prediction.assignments().query("new")
    return table.sort_values("node").reset_index(drop=True)


def test_the_command_places_new_nodes_and_keeps_the_old(firm, fitted, cli_json):
    firm.edges.sample(frac=1, random_state=0).to_csv("edges.csv", index=False)
    firm.nodes[firm.nodes.columns[::-1]].assign(extra="x").to_csv("nodes.csv", index=False)
    arguments = ("predict", fitted.folder, "edges.csv", "--features", "nodes.csv", "--out", "a.csv")
    summary = cli_json(*arguments)
    assert (summary["known"], summary["new"], summary["refit"]) == (240, 60, False)
    assert summary["unusual"] <= 2

    table = pd.read_csv("a.csv", dtype={"node": str}).replace("'=1+1", "=1+1")
    assert list(table) == ["node", "cluster", "confidence", "new", "unusual"]
    table = table.set_index("node").loc[firm.nodes["id"]]
    assert table["new"].tolist() == [False] * 240 + [True] * 60
    assert (table["cluster"][:240] == fitted.result.labels).all()
    assert adjusted_rand_score(firm.classes, table["cluster"]) == 1
    assert table["confidence"].between(0.5, 1).all()
    # Its own output may be replaced.
    assert cli_json(*arguments) == summary


def test_the_fitted_rows_get_the_fitted_features_again(firm, fitted):
    # Alone, these rows have other means, fewer categories, and dates that could be month first.
    rows = np.flatnonzero((firm.classes[:240] == 1) & (firm.old_nodes["joined"] < "12"))
    dataset = graphclust.load_model(fitted.folder).load(features=firm.nodes.iloc[rows])
    expected = graphclust.dense(fitted.result.dataset.graph.features)[rows]
    np.testing.assert_allclose(graphclust.dense(dataset.graph.features), expected, atol=1e-6)


def test_only_the_new_part_of_the_graph_is_needed(firm, fitted):
    whole = graphclust.predict(fitted.result, firm.edges, features=firm.nodes)
    part = graphclust.predict(fitted.folder, firm.new_edges, features=firm.new_nodes)
    pd.testing.assert_frame_equal(new_rows(whole), new_rows(part))
    assert part.drift == []
    # Nor is it drift if the old nodes have their edges and no rows.
    assert graphclust.predict(fitted.result, firm.edges, features=firm.new_nodes).drift == []


def test_a_dataset_with_its_own_encoders_is_read_again_or_refused(firm, fitted):
    firm.edges.to_csv("edges.csv", index=False)
    firm.nodes.to_csv("nodes.csv", index=False)
    from_files = graphclust.predict(fitted.result, graphclust.load("edges.csv", "nodes.csv"))
    expected = graphclust.predict(fitted.result, firm.edges, features=firm.nodes)
    pd.testing.assert_frame_equal(new_rows(from_files), new_rows(expected))
    with pytest.raises(InputError, match="Give such a table"):
        graphclust.predict(fitted.result, graphclust.load(firm.edges, firm.nodes))


def test_unseen_categories_and_words_and_gaps_are_no_error(firm, fitted):
    nodes = firm.new_nodes.assign(town="Quito", about="zebra yak gnu", joined=None, vector=None)
    prediction = graphclust.predict(fitted.result, firm.new_edges, features=nodes)
    assert adjusted_rand_score(firm.classes[240:], prediction.labels[:60]) > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda nodes: nodes.drop(columns=["town", "income"]), "not have: 'income', 'town'"),
        (lambda nodes: nodes.assign(income="high"), "'income'.*fitted on numbers.*'high'"),
        (lambda nodes: nodes.assign(town=1.5), "'town'.*fitted on categories"),
        (lambda nodes: nodes.assign(about=3), "'about'.*fitted on text"),
        (lambda nodes: nodes.assign(joined="soon"), "'joined'.*fitted on dates"),
        (lambda nodes: nodes.assign(vector="[0.5, 1.5]"), "'vector'.*of 2 numbers"),
        (lambda nodes: None, "node table with the columns 'income'"),
    ],
)
def test_a_missing_or_retyped_column_is_refused_by_name(firm, fitted, change, message):
    with pytest.raises(InputError, match=message):
        graphclust.predict(fitted.result, firm.edges, features=change(firm.nodes))


def test_no_other_column_stands_in_for_a_missing_one():
    values = np.random.default_rng(0).normal(size=(20, 3))
    table = pd.DataFrame(values, columns=["2", "net pay", "Net_Pay"])
    result = graphclust.run("kmeans", features=table, k=2, **QUIET)
    for missing in table:
        with pytest.raises(InputError, match=f"not have: '{missing}'"):
            graphclust.predict(result, features=table.drop(columns=missing))


def test_missing_weights_are_refused_by_name(firm):
    weighted = firm.old_edges.assign(weight=np.arange(len(firm.old_edges)) % 3 + 1)
    result = graphclust.run("louvain", weighted, **QUIET)
    with pytest.raises(InputError, match="weights in the column 'weight'"):
        graphclust.predict(result, firm.edges)
    assert graphclust.predict(result, firm.edges, weight_column="none").to_dict()["new"] == 60


def test_odd_nodes_are_flagged_and_many_of_them_are_drift(firm, fitted):
    nodes = firm.nodes.copy()
    nodes.loc[299, "income"] = 900_000
    prediction = graphclust.predict(fitted.result, firm.edges, features=nodes)
    assert prediction.assignments()["unusual"][299]
    assert prediction.drift == []
    nodes.loc[270:, "income"] += 100_000
    (sign,) = graphclust.predict(fitted.result, firm.edges, features=nodes).drift
    assert "of the 60 new nodes are unlike every cluster" in sign


def test_a_new_community_is_flagged(firm):
    result = graphclust.run("louvain", firm.old_edges, **QUIET)
    clique = [(f"new {a}", f"new {b}") for a in range(12) for b in range(a)]
    more = pd.DataFrame([*clique, ("new 0", "7")], columns=["source", "target"])
    prediction = graphclust.predict(result, pd.concat([firm.edges, more]))
    unusual = prediction.assignments().query("unusual")["node"]
    assert set(unusual) == {f"new {n}" for n in range(12)}
    assert prediction.drift


def test_other_nodes_under_the_same_ids_and_great_growth_are_drift():
    result = graphclust.run("kmeans", graphclust.generate(300, 3, signal=0.8), **QUIET)
    (sign,) = graphclust.predict(result, graphclust.generate(300, 3, signal=0.8, seed=1)).drift
    assert "ids now mean other nodes" in sign
    larger = graphclust.predict(result, graphclust.generate(600, 3, signal=0.8))
    assert "There are 300 new nodes, and the fit saw only 300." in larger.drift


def test_rows_without_ids_or_edges_are_all_new():
    table = pd.DataFrame(
        {"x": [0.1, 0.2, 0.3, 0.15, 9.1, 9.2], "y": [0.5, 0.1, 0.2, 0.3, 5.5, 5.1]}
    )
    result = graphclust.run("kmeans", features=table, k=2, **QUIET)
    prediction = graphclust.predict(result, features=table[::-1].reset_index(drop=True))
    assert prediction.labels.tolist() == [1, 1, 0, 0, 0, 0]


def test_two_mode_nodes_are_known_by_their_side():
    pairs = [(person, item) for person in range(20) for item in range(8) if person % 2 == item % 2]
    edges = pd.DataFrame(pairs, columns=["source", "target"])
    result = graphclust.run("louvain", edges, two_mode="source", **QUIET)
    # Here the sides have no id in common, where in the fitted data they had.
    prediction = graphclust.predict(result, pd.DataFrame({"source": [50, 51], "target": [2, 3]}))
    assert prediction.labels.tolist() == result.labels[:2].tolist()
    served = answer(result.model, pd.DataFrame({"node": [50, 51], "neighbours": [[2], [3]]}))
    assert served["cluster"].tolist() == result.labels[:2].tolist()


def edit_description(folder, **changes):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "arrays.npz").write_bytes(b"PK"), "damaged: arrays.npz is cut"),
        (lambda folder: (folder / "ids.json").unlink(), "damaged: ids.json is missing"),
        (lambda folder: (folder / "model.json").write_text('{"ver'), "damaged: model.json"),
        (lambda folder: edit_description(folder, reading={}), "damaged: reading"),
        (lambda folder: edit_description(folder, version=2), "version 2.*Upgrade"),
        (lambda folder: (folder / "model.json").unlink(), "not a graphclust model"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(fitted, damage, message):
    folder = Path(shutil.copytree(fitted.folder, "copy"))
    damage(folder)
    with pytest.raises(InputError, match=f"copy.*{message}"):
        graphclust.load_model("copy")


def test_a_model_is_json_and_plain_arrays(fitted):
    names = {file.name for file in fitted.folder.iterdir()}
    own = {"model.json", "ids.json", "arrays.npz"}
    assert names == own | {"MLmodel", "requirements.txt", "python_env.yaml"}
    arrays = np.load(fitted.folder / "arrays.npz", allow_pickle=False)
    assert {array.dtype.kind for array in arrays.values()} <= set("bif")


def test_only_a_model_is_replaced_by_a_model(firm):
    for _ in range(2):
        graphclust.run("louvain", firm.edges, save_model="models/june", **QUIET)
    with pytest.raises(InputError, match="holds other files"):
        graphclust.run("louvain", firm.edges, save_model="models", **QUIET)


OWN_RULE = """
import numpy as np
from graphclust import Clusterer

class Sign(Clusterer):
    needs_k = False

    def cluster(self, graph):
        return graph.features[:, 0] > 0

    def placement_state(self, graph):
        return {"positive": self.labels_[graph.features[:, 0].argmax()]}

    @classmethod
    def place_nodes(cls, state, graph, labels, nodes):
        is_positive = graph.features[nodes, 0] > 0
        return np.eye(2)[np.where(is_positive, state["positive"], 1 - state["positive"])]
"""


def test_a_method_s_own_rule_is_saved_but_its_file_is_run_only_on_request():
    Path("sign.py").write_text(OWN_RULE)
    features = np.array([[-0.2], [-0.1], [-0.3], [8.0], [9.0]])
    graphclust.run("sign.py:Sign", features=features, save_model="model", **QUIET)
    new = np.array([[0.1], [-5.0]])
    with pytest.raises(InputError, match=r"sign\.py:Sign.*--method"):
        graphclust.predict("model", features=new)
    prediction = graphclust.predict("model", features=new, method="sign.py:Sign")
    assert prediction.labels.tolist() == [1, 0]
