"""The objects of other libraries, and the order in which their nodes come back."""

import anndata
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data
from torch_geometric.datasets import KarateClub

import graphclust
from graphclust import InputError, load
from graphclust.core.graph import as_graph

ADJACENCY = np.array([[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]], dtype=np.float32)
EDGES = {"source": ["c", "a"], "target": ["a", "b"], "weight": [2.0, 0.5]}
PATH = {("a", "c"): 2, ("a", "b"): 0.5}
EDGE_INDEX = torch.tensor([[0, 1], [1, 2]])


def cells():
    obs = pd.DataFrame({"leiden": ["0", "0", "1"], "type": ["T", "B", "B"]}, index=list("cab"))
    graphs = {"connectivities": sp.csr_matrix(ADJACENCY), "distances": sp.csr_matrix(ADJACENCY * 9)}
    return anndata.AnnData(np.eye(3, 5), obs=obs, obsp=graphs, obsm={"X_pca": np.eye(3, 2)})


@pytest.mark.parametrize(
    "attributes",
    [
        {"edge_index": EDGE_INDEX, "weight": torch.tensor([2, 0.5])},
        {"edge_index": EDGE_INDEX, "edge_attr": torch.tensor([[2], [0.5]])},
        {"adj_t": torch.from_numpy(ADJACENCY).to_sparse()},
    ],
    ids=["weight", "edge_attr", "adj_t"],
)
def test_pyg_keeps_its_weights_wherever_they_are(attributes):
    data = Data(num_nodes=3, **attributes)
    for graph in (load(data).graph, as_graph(data)):
        assert np.array_equal(graph.adjacency.toarray(), ADJACENCY)


def test_a_pyg_dataset_stands_for_its_one_graph():
    dataset = load(KarateClub())
    assert (dataset.graph.n_nodes, dataset.graph.n_edges, dataset.n_classes) == (34, 78, 4)


def test_igraph_gives_names_weights_and_attributes(edges_of):
    graph = igraph.Graph(
        [(0, 1), (1, 2)],
        vertex_attrs={"name": list("cab"), "age": [30, 41, 59]},
        edge_attrs={"weight": [2, 0.5]},
    )
    dataset = load(graph)
    assert (dataset.ids.tolist(), dataset.graph.n_features) == (list("cab"), 1)
    assert edges_of(dataset) == PATH


@pytest.mark.parametrize("is_saved", [False, True])
def test_anndata_gives_its_neighbours_and_components(edges_of, is_saved):
    cells().write_h5ad("cells.h5ad")
    source = "cells.h5ad" if is_saved else cells()
    dataset = load(source)
    assert (dataset.ids.tolist(), dataset.graph.n_features) == (list("cab"), 2)
    assert edges_of(dataset) == PATH
    assert dataset.labels is None
    assert load(source, label_column="type").labels.tolist() == [1, 0, 0]


def test_anndata_with_distances_alone_is_refused():
    data = cells()
    del data.obsp["connectivities"]
    with pytest.raises(InputError, match="connectivities"):
        load(data)


@pytest.mark.parametrize("library", [pd, pl])
def test_the_nodes_follow_the_rows_of_a_frame(edges_of, library):
    nodes = library.DataFrame({"id": ["b", "c", "a"], "age": [59, 30, 41]})
    dataset = load(library.DataFrame(EDGES), nodes)
    assert dataset.ids.tolist() == ["b", "c", "a"]
    assert edges_of(dataset) == PATH


def test_a_result_can_be_set_beside_its_frame():
    network = nx.relabel_nodes(nx.connected_caveman_graph(3, 6), lambda node: f"n{node}")
    nodes = pd.DataFrame({"id": list(network), "cave": np.repeat(list("xyz"), 6)})
    nodes = nodes.sample(frac=1, random_state=0)

    edges = nx.to_pandas_edgelist(network)
    nodes["found"] = graphclust.run("kmeans", edges, features=nodes, k=3, track=False).labels
    assert len(nodes[["cave", "found"]].drop_duplicates()) == 3
