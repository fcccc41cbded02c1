"""Customers and products, which both count from 0 and must not be taken for each other."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import graphclust
from graphclust import InputError, load

CUSTOMER_GROUPS = np.arange(60) % 3
PRODUCT_GROUPS = np.arange(24) // 8
IS_LIKELY = CUSTOMER_GROUPS[:, None] == PRODUCT_GROUPS
BASKETS = np.random.default_rng(0).random(IS_LIKELY.shape) < np.where(IS_LIKELY, 0.8, 0.02)
PURCHASES = pd.DataFrame(np.argwhere(BASKETS), columns=["customer_id", "product_id"])


@pytest.fixture
def purchases():
    PURCHASES.to_csv("purchases.csv", index=False)
    return "purchases.csv"


@pytest.mark.parametrize("top", ["customer_id,product_id", "userId,movieId", "% bip unweighted"])
def test_two_kinds_of_thing_are_never_merged_unasked(write, top):
    file = write("edges.csv", f"{top}\n{PURCHASES.to_csv(index=False, header=False)}")
    with pytest.raises(InputError, match=r"--two-mode source.*--two-mode no"):
        load(file)
    assert load(file, two_mode="no").graph.n_nodes == 60
    assert load(file, two_mode="source").graph.n_nodes == 84


@pytest.mark.parametrize("top", ["user1,user2", "author,coauthor", "user_id,friend_id"])
def test_two_names_for_one_kind_of_thing_need_no_option(write, top):
    file = write("edges.csv", f"{top}\n{PURCHASES.to_csv(index=False, header=False)}")
    assert load(file).graph.n_nodes == 60


@pytest.mark.parametrize(
    ("side", "groups"), [("source", CUSTOMER_GROUPS), ("target", PRODUCT_GROUPS)]
)
@pytest.mark.parametrize("data", [PURCHASES, BASKETS, sp.csr_array(BASKETS), pd.DataFrame(BASKETS)])
def test_results_cover_the_side_that_was_asked_for(data, side, groups):
    dataset = load(data, labels=dict(enumerate(groups)), two_mode=side)
    result = graphclust.run("auto", dataset, track=False)
    assert result.assignments()["node"].tolist() == list(range(len(groups)))
    assert adjusted_rand_score(groups, result.labels) == 1
    assert result.to_dict()["metrics"]["nmi"] == pytest.approx(1)


def test_the_number_of_an_order_is_no_end():
    orders = PURCHASES.rename_axis("order_id").reset_index()
    assert load(orders, two_mode="source").graph.n_nodes == 84


def test_a_rectangular_table_needs_the_option_and_keeps_its_names():
    frame = pd.DataFrame(BASKETS.astype(int)).rename(index="c{}".format, columns="p{}".format)
    frame.to_csv("baskets.csv")
    with pytest.raises(InputError, match="--two-mode"):
        load("baskets.csv")
    dataset = load("baskets.csv", two_mode="target")
    assert set(dataset.node_frame()["node"]) == set(frame.columns)
    assert dataset.graph.n_edges == BASKETS.sum()


@pytest.mark.parametrize("side", ["source", "both"])
def test_the_output_has_the_users_ids_and_serves_as_previous(cli_json, purchases, side):
    command = ["run", "auto", purchases, "--two-mode", side, "-k", 3, "--no-track"]
    cli_json(*command, "--out", "first.csv")
    cli_json(*command, "--previous", "first.csv", "--seed", 5, "--out", "second.csv")

    first, second = pd.read_csv("first.csv"), pd.read_csv("second.csv")
    assert first["cluster"].equals(second["cluster"])
    assert first["node"].tolist() == [*range(60), *range(24 if side == "both" else 0)]
    if side == "both":
        assert first["side"].tolist() == ["source"] * 60 + ["target"] * 24


def test_a_tracked_run_writes_one_side_and_a_report(cli, cli_json, purchases):
    cli_json("run", "auto", purchases, "--two-mode", "target", "-k", 3, "--out", "c.xlsx")
    assert pd.read_excel("c.xlsx")["node"].astype(int).tolist() == list(range(24))
    assert cli("report", "auto-purchases", "--out", "report.html").exit_code == 0


def test_a_node_table_describes_the_side_that_was_asked_for(purchases):
    products = pd.DataFrame({"id": range(23, -1, -1), "price": np.arange(24.0) ** 2})
    dataset = load(purchases, products, two_mode="target")
    assert dataset.node_frame()["node"].astype(int).tolist() == products["id"].tolist()
    assert dataset.graph.n_nodes == 84
    assert not any("no row" in note for note in dataset.notes)


def test_a_networks_sides_come_from_its_attribute():
    network = nx.davis_southern_women_graph()
    dataset = load(network, two_mode="target")
    assert dataset.node_frame()["node"].tolist() == network.graph["bottom"]
    assert dataset.graph.n_features == 0
    with pytest.raises(InputError, match="each edge to join the two sides"):
        load(nx.complete_graph(3), two_mode="source")
