"""Commands on a user's files, and the files that they write."""

import shlex
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import graphclust
from graphclust.experiments.fit.console import Console
from graphclust.experiments.search.final import run_command
from graphclust.experiments.setup.cluster_count import resolve_k
from graphclust.experiments.setup.config import Config
from graphclust.experiments.setup.loading import load_job
from graphclust.selection import no_structure_caution

# Two cliques, whose ids a careless reader or a spreadsheet would take for something else.
GROUPS = [["007", "7", "=1+1", "@handle"], ["NA", "東京", "a,b", "-5"]]
IDS = sorted(GROUPS[0] + GROUPS[1])
QUICK_AGCDRR = shlex.split("agcdrr edges.csv --features nodes.csv -k 2 -p epochs=3 -p width=8")


@pytest.fixture(autouse=True)
def input_files():
    """Write the two cliques, with one edge between them and one loop, and a table of nodes."""
    network = nx.compose_all(map(nx.complete_graph, GROUPS))
    network.add_edges_from([("7", "NA"), ("7", "7")])
    nx.to_pandas_edgelist(network).to_csv("edges.csv", index=False)
    rows = [
        (node, base_size + position, team, position % 2)
        for group, team, base_size in zip(GROUPS, ["x", "y"], [0, 9], strict=True)
        for position, node in enumerate(group)
    ]
    pd.DataFrame(rows, columns=["id", "size", "team", "floor"]).to_csv("nodes.csv", index=False)


def test_inspect_shows_what_was_understood(cli, cli_json):
    arguments = ["inspect", "edges.csv", "--features", "nodes.csv", "--label-column", "team"]
    expected = {
        "nodes": 8,
        "edges": 13,
        "features": 2,
        "classes": 2,
        "isolated": 0,
        "components": 1,
        "weighted": False,
    }
    assert cli_json(*arguments).items() >= expected.items()
    shown = " ".join(cli(*arguments).stdout.split())
    assert "label 'team'" in shown
    assert "numeric 'size', 'floor'" in shown
    assert "dropped 1 loop" in shown
    assert "dropped 1 loop" in cli("run", "leiden", "edges.csv", "--no-track").stderr


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "graphml"])
def test_clusters_go_out_under_the_ids_that_came_in(cli_json, suffix):
    cli_json("run", "leiden", "edges.csv", "--no-track", "--out", f"out.{suffix}")
    groups = GROUPS
    if suffix == "graphml":
        network = nx.read_graphml("out.graphml")
        cluster_of = dict(network.nodes(data="cluster"))
        assert network.number_of_edges() == 13
    elif suffix == "xlsx":
        _, *rows = openpyxl.load_workbook("out.xlsx").active.rows
        cluster_of = {node.value: cluster.value for node, cluster in rows}
        assert {node.data_type for node, _ in rows} == {"s"}
    elif suffix == "parquet":
        cluster_of = dict(pd.read_parquet("out.parquet").to_numpy())
    else:
        cluster_of = dict(pd.read_csv("out.csv", dtype=str, na_filter=False).to_numpy())
        # In a CSV file, a quote keeps a spreadsheet from running the id as a formula.
        groups = [[node.replace("=", "'=") for node in group] for group in GROUPS]
    assert len(cluster_of) == 8
    assert sorted([int(cluster_of[node]) for node in group] for group in groups) == [
        [0] * 4,
        [1] * 4,
    ]


def test_what_a_method_learned_is_exported_under_the_same_ids(cli_json):
    names = ["out", "embedding", "probabilities", "edge-weights"]
    outputs = [f"--{name}={name}.parquet" for name in names]
    printed = cli_json("run", *QUICK_AGCDRR, "--no-track", *outputs)
    out, embedding, probabilities, edges = (pd.read_parquet(f"{name}.parquet") for name in names)
    assert (
        out["node"].tolist() == embedding["node"].tolist() == probabilities["node"].tolist() == IDS
    )
    assert embedding.shape == (8, 9)
    # Eight nodes may be too few to tell from chance, which then limits the confidence.
    limit = 1 / 2 if no_structure_caution() in printed["cautions"] else 1
    expected_confidence = probabilities.iloc[:, 1:].max(axis=1).clip(upper=limit)
    np.testing.assert_allclose(out["confidence"], expected_confidence, atol=1e-6)
    assert len(edges) == 26
    assert edges["weight"].between(0, 1).all()
    assert {("7", "NA"), ("NA", "7")} <= set(zip(edges["source"], edges["target"], strict=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "./edges.csv"], "it is an input"),
        (["--out", "link.csv"], "it is an input"),
        (["--out", "o.json"], r".csv or .parquet"),
        (["--embedding", "o.csv"], "kmeans gives no embedding"),
        (["--out", "o.csv", "--probabilities", "o.csv"], "the same file"),
        (["--kind", "size=numerc"], "Did you mean 'numeric'"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(cli, arguments, message):
    Path("link.csv").symlink_to("nodes.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli("run", "kmeans", "edges.csv", "--features", "nodes.csv", "-k", 2, *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_config_replays_the_column_roles_on_new_files(cli_json, store):
    roles = ["--label-column", "team", "--kind", "floor=categorical"]
    first = cli_json("run", "kmeans", "edges.csv", "--features", "nodes.csv", *roles)
    config = store().artifact(first["run_id"], "config.yaml")
    assert cli_json("run", "--config", config, "--no-track")["metrics"] == first["metrics"]

    Path("nodes.csv").rename("april.csv")
    again = graphclust.run(data="edges.csv", features="april.csv", config=config, track=False)
    assert [column.name for column in again.dataset.graph.columns] == ["size", "floor=0", "floor=1"]
    with pytest.raises(graphclust.InputError, match="team"):
        graphclust.run(data="edges.csv", config=config, track=False)


def test_a_studys_command_repeats_the_reading_options(cli_json):
    read = {
        "label_column": "team",
        "ignore": ["size"],
        "kinds": {"floor": "categorical"},
        "header": True,
    }
    config = Config(method="kmeans", features="nodes.csv", read=read)
    job = resolve_k(load_job(config, Console(quiet=True)))
    repeated = cli_json(*shlex.split(run_command(job, range(1), []))[1:], "--no-track")
    direct = graphclust.run("kmeans", features="nodes.csv", track=False, **read)
    assert repeated["metrics"] == direct.metrics
