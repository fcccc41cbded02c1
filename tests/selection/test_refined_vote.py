"""The vote that makes a study's consensus."""

import numpy as np
import pytest
import scipy.sparse as sp

from graphclust import Graph, dense, generate
from graphclust.metrics import label_scores
from graphclust.selection import refined_vote


def spoiled(labels, share, seed):
    """Move a share of the nodes at random, and shuffle the clusters' numbers."""
    rng = np.random.default_rng(seed)
    k = labels.max() + 1
    moved = np.where(rng.random(len(labels)) < share, rng.integers(k, size=len(labels)), labels)
    return rng.permutation(k)[moved]


def test_the_vote_beats_each_voter_and_is_surer_where_it_is_right():
    data = generate()
    voters = [spoiled(data.labels, 0.4, seed) for seed in range(6)]
    shares = refined_vote(data.graph, voters, k=4)
    labels = shares.argmax(axis=1)
    best_voter = max(label_scores(data.labels, voter)["nmi"] for voter in voters)
    assert label_scores(data.labels, labels)["nmi"] > best_voter + 0.2
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-4)

    class_of_cluster = np.array([np.bincount(data.labels[labels == c]).argmax() for c in range(4)])
    is_right = class_of_cluster[labels] == data.labels
    assert shares.max(axis=1)[is_right].mean() > shares.max(axis=1)[~is_right].mean() + 0.1


def test_voters_may_differ_in_their_number_of_clusters_and_have_noise(easy):
    nodes = np.arange(easy.graph.n_nodes)
    finer = 2 * easy.labels + nodes % 2
    with_noise = np.where(nodes % 4 == 0, -1, easy.labels)
    shares = refined_vote(easy.graph, [finer, with_noise, easy.labels, easy.labels // 2])
    assert shares.shape == (len(nodes), 3)
    assert label_scores(easy.labels, shares.argmax(axis=1))["acc"] > 0.98


def test_a_node_that_the_voters_call_noise_gets_no_cluster(easy):
    labels = np.where(np.arange(easy.graph.n_nodes) < 5, -1, easy.labels)
    shares = dense(refined_vote(easy.graph, [labels, labels]))
    assert not shares[:5].any()
    assert shares[5:].argmax(axis=1).tolist() == labels[5:].tolist()


def test_hundreds_of_clusters_are_voted_on_sparsely():
    cliques = np.arange(1000) // 5
    graph = Graph(sp.block_diag([sp.coo_array(np.ones((5, 5)))] * 200))
    shares = refined_vote(graph, [spoiled(cliques, 0.01, seed) for seed in range(5)])
    assert sp.issparse(shares)
    assert label_scores(cliques, shares.argmax(axis=1))["acc"] > 0.998


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("adjacency", [np.zeros((6, 6)), np.ones((6, 6)), np.zeros((1, 1))])
@pytest.mark.parametrize("with_features", [True, False])
def test_degenerate_graphs_give_finite_shares(adjacency, with_features):
    n_nodes = len(adjacency)
    graph = Graph(adjacency, np.zeros((n_nodes, 3)) if with_features else None)
    for labels in (np.zeros(n_nodes, int), np.arange(n_nodes), np.full(n_nodes, -1)):
        assert np.isfinite(dense(refined_vote(graph, [labels, labels]))).all()
