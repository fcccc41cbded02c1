"""`runs`, `load_result`, `compare` and `score`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphclust
from graphclust import Dataset, InputError
from graphclust.data.naming import dataset_name
from graphclust.experiments.results import artifacts

DATA = graphclust.generate(120, 3, degree=10, homophily=0.9, n_features=60, signal=0.7)
IDS = np.array(["=1+1", "007", "7", "NA", *(f"user {n}" for n in range(4, 120))])
NAMED = Dataset(DATA.graph, DATA.labels, IDS, name="firm")


def write_edges(path, seed=0):
    pairs = sp.triu(
        graphclust.generate(120, 3, degree=14, homophily=0.9, seed=seed).graph.adjacency
    ).tocoo()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"source": pairs.row, "target": pairs.col}).to_csv(path, index=False)


def test_a_result_comes_back_whole(store):
    result = graphclust.run("auto", NAMED, seeds=2, name="it's 100%", quiet=True)
    stored = graphclust.load_result("it's 100%")
    assert stored.to_dict() == json.loads(json.dumps(result.to_dict()))
    assert (stored.labels == result.labels).all()
    for table in ("assignments", "embedding", "probabilities", "summary"):
        pd.testing.assert_frame_equal(getattr(stored, table)(), getattr(result, table)())
    assert (stored.model.labels == result.labels).all()
    assert "firm" in stored._repr_html_()
    with pytest.raises(InputError, match="kept no weights: auto gives none"):
        stored.weights()

    seed = graphclust.load_result("it's 100%-seed-1")
    expected = graphclust.run("auto", NAMED, seed=1, track=False, quiet=True)
    assert (seed.labels == expected.labels).all()
    assert seed.metrics == expected.metrics
    assert graphclust.compare(seed, expected).settings == {}


def test_trained_weights_are_kept_and_large_arrays_are_not(monkeypatch):
    result = graphclust.run("gae", DATA, params={"epochs": 2}, quiet=True)
    weights = graphclust.load_result(result.run_id).weights()
    assert any(60 in array.shape for array in weights.values())
    np.testing.assert_equal(weights, dict(result.estimator.trained_weights_))

    monkeypatch.setattr(artifacts, "MAX_ARRAY_BYTES", 100)
    stored = graphclust.load_result(graphclust.run("ssgc", DATA, quiet=True).run_id)
    assert stored.assignments()["node"].tolist() == list(range(120))
    with pytest.raises(InputError, match="kept no embedding: that was over"):
        stored.embedding()


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("/clients/acme/edges.csv", "acme"),
        ("/clients/acme/raw/data/EdgeList.tsv.gz", "acme"),
        ("/clients/acme/edges-june.csv", "edges-june"),
        ("/graph.npz", "graph"),
        ("cora", "cora"),
    ],
)
def test_a_dataset_is_named_by_what_says_something(source, name):
    assert dataset_name(source) == name


def test_runs_can_be_told_apart_listed_and_compared(cli, cli_json, store):
    assert cli_json("runs") == {"runs": []}
    assert not Path("mlflow.db").exists()
    write_edges("acme/edges.csv")
    write_edges("zenith/edges.csv", seed=1)
    acme = cli_json("run", "louvain", "acme/edges.csv")
    assert acme["name"] == "louvain-acme"
    first = cli_json("run", "leiden", "acme/edges.csv", "--name", "same", "-p", "resolution=4")
    second = cli_json("run", "louvain", "zenith/edges.csv", "--name", "same", "--seeds", 2)

    (logged,) = store().get_run(acme["run_id"]).inputs.dataset_inputs
    assert json.loads(logged.dataset.source) == {"uri": str(Path("acme/edges.csv").resolve())}
    assert json.loads(logged.dataset.profile)["nodes"] == 120
    for command in (["report", "same"], ["predict", "same", "acme/edges.csv"]):
        refusal = cli(*command)
        assert refusal.exit_code == 1
        assert all(run["run_id"] in refusal.output for run in (first, second))

    def listed(*filters):
        return [run["run_id"] for run in cli_json("runs", *filters)["runs"]]

    assert listed() == [second["run_id"], first["run_id"], acme["run_id"]]
    assert listed("--method", "louvain", "--data", "ac*") == [acme["run_id"]]
    assert listed("--name", "same", "--limit", 1) == [second["run_id"]]
    assert len(listed("--kind", "seed")) == 2
    assert listed("--since", "2999-01-01") == listed("--state", "failed") == []
    assert "louvain-acme" in cli("runs").output

    difference = cli_json("compare", "louvain-acme", first["run_id"], "--out", "moved.csv")
    assert difference["settings"]["method"] == ["louvain", "leiden"]
    assert difference["settings"]["resolution"] == [1.0, 4.0]
    assert difference["b"]["metrics"] == first["metrics"]
    assert difference["cautions"] == []
    assert len(pd.read_csv("moved.csv")) == len(difference["moved"]) > 0
    assert "graphs differ" in cli("compare", "louvain-acme", second["run_id"]).output


def test_compare_pairs_the_clusters_and_names_the_movers():
    class Given(graphclust.Clusterer):
        needs_k = False

        def cluster(self, graph):
            return graph.features[:, 0]

    def result(clusters, ids):
        graph = graphclust.Graph(np.eye(len(ids), k=1), np.array(clusters)[:, None] + 1)
        return graphclust.run(Given, Dataset(graph, ids=list(ids)), track=False, quiet=True)

    a = result([0, 0, 0, 0, 1, 1, 1], "abcdefg")
    b = result([0, 0, 1, 1, 1, 1, 1], "bcdefgh")
    difference = graphclust.compare(a, b)
    assert difference.change_counts == {"stayed": 5, "moved": 1, "new": 1, "departed": 1}
    assert difference.to_dict()["moved"] == [{"node": "d", "a": 0, "b": 0}]
    assert difference.agreement["stayed"] == pytest.approx(5 / 6)


@pytest.fixture(scope="module")
def louvain():
    return graphclust.run("louvain", NAMED, track=False, quiet=True)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "graphml"])
def test_score_gives_a_run_s_own_output_the_run_s_scores(suffix):
    result = graphclust.run("auto", NAMED, out=f"a.{suffix}", track=False, quiet=True)
    assert graphclust.score(f"a.{suffix}", NAMED).metrics == pytest.approx(result.metrics)


def test_score_reads_other_tools_layouts(louvain):
    gephi = pd.DataFrame({"Id": IDS, "Label": IDS, "modularity_class": louvain.labels + 1})
    gephi[::-1].to_csv("gephi.csv", index=False, sep=";")
    names = pd.Series([f"team {number}" for number in louvain.labels], index=IDS)
    names.to_csv("pairs.txt", header=False, sep="\t")
    for clusters in ("gephi.csv", "pairs.txt", names, names.to_dict(), louvain.labels.tolist()):
        assert graphclust.score(clusters, NAMED).metrics == pytest.approx(louvain.metrics)

    partial = graphclust.score(names[10:], NAMED)
    assert partial.noise == 10
    assert "No cluster is listed for 10 nodes" in partial.cautions[0]
    assert partial.metrics["score"] < louvain.metrics["score"]


def test_score_refuses_what_it_would_have_to_guess(louvain, cli, cli_json):
    # Another tool cannot know the order in which we hold nodes that have names.
    np.savetxt("bare.txt", louvain.labels, fmt="%d")
    with pytest.raises(InputError, match="no ids"):
        graphclust.score("bare.txt", NAMED)
    with pytest.raises(InputError, match="fractions"):
        graphclust.score(np.linspace(0, 1, 120), NAMED)

    write_edges("edges.csv")
    pd.DataFrame({"id": range(120), "a": louvain.labels, "b": 0}).to_csv("two.csv", index=False)
    assert "--cluster-column" in cli("score", "two.csv", "edges.csv").output
    chosen = cli_json("score", "two.csv", "edges.csv", "--cluster-column", "a")
    assert chosen["metrics"] == cli_json("score", "bare.txt", "edges.csv")["metrics"]
