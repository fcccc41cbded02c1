"""Writing the clusters onto the user's own objects, whose nodes may be in any order."""

from dataclasses import replace

import anndata
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import graphclust
from graphclust import Dataset, InputError


def clustered(dataset):
    return graphclust.run("kmeans", dataset, k=3, track=False, quiet=True)


@pytest.fixture(scope="module")
def numbered(easy):
    return clustered(easy)


@pytest.fixture(scope="module")
def named(easy):
    return clustered(Dataset(easy.graph, ids=[f"n{number}" for number in range(120)]))


@pytest.fixture
def ids(named):
    """Some of the ids out of order, and then one that was not clustered."""
    return [*named.dataset.ids[::-7].tolist(), "stranger"]


@pytest.fixture
def expected(named):
    return named.labels[::-7].tolist()


def test_a_frame_is_matched_by_its_column_of_ids_or_its_index(named, ids, expected):
    for frame in (pd.DataFrame({"town": "n1", "person": ids}), pd.DataFrame(index=ids)):
        assert named.write_to(frame, "team") is frame
        assert frame["team"].tolist() == [*expected, pd.NA]


def test_numbers_in_a_column_of_ids_count_before_the_row_numbers(numbered):
    frame = pd.DataFrame({"age": np.arange(120), "Node ID": np.arange(120)[::-1]})
    assert numbered.write_to(frame)["cluster"].tolist() == numbered.labels[::-1].tolist()
    assert frame["cluster"].dtype == np.int64
    shuffled = frame[["age"]].sample(frac=1, random_state=0)
    assert (numbered.write_to(shuffled)["cluster"] == numbered.labels[shuffled.index]).all()


def test_graphs_are_matched_by_their_nodes_names(named, ids, expected):
    network = nx.Graph()
    network.add_nodes_from(ids, cluster=99)
    named.write_to(network)
    assert nx.get_node_attributes(network, "cluster") == dict(zip(ids, expected, strict=False))
    graph = igraph.Graph(n=len(ids), vertex_attrs={"name": ids})
    assert named.write_to(graph).vs["cluster"] == [*expected, None]


def test_anndata_gets_categories_at_every_level(named, ids, expected):
    data = anndata.AnnData(obs=pd.DataFrame(index=ids))
    replace(named, deeper_levels=(np.full(120, 2),)).write_to(data)
    assert data.obs["cluster"].cat.categories.tolist() == ["0", "1", "2"]
    assert data.obs["cluster_2"].tolist()[:-1] == [f"{cluster}.2" for cluster in expected]
    assert data.obs.loc["stranger"].isna().all()


def test_pyg_gets_a_tensor_and_a_sample_is_matched_by_n_id(easy, numbered):
    data = easy.graph.to_pyg()
    sample = data.subgraph(torch.tensor([90, 4, 50]))
    assert numbered.write_to(data).cluster.tolist() == numbered.labels.tolist()
    with pytest.raises(InputError, match="not the 120 that were clustered"):
        numbered.write_to(sample)
    sample.n_id = torch.tensor([90, 4, 50])
    assert numbered.write_to(sample).cluster.tolist() == numbered.labels[[90, 4, 50]].tolist()


def test_what_cannot_be_matched_is_refused_and_left_as_it_was(named, ids):
    frame = pd.DataFrame({"id": ["a", "b"]})
    with pytest.raises(InputError, match=r"such as \['a', 'b'\].*such as \['n0'"):
        named.write_to(frame)
    assert list(frame) == ["id"]
    with pytest.raises(InputError, match="holds the ids"):
        named.write_to(pd.DataFrame({"id": ids}), column="id")
    with pytest.raises(InputError, match="got list"):
        named.write_to([])
