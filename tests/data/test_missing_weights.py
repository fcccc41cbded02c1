"""Edges of a network that have no weight, beside others that have one."""

import math

import networkx as nx

import graphclust


def test_edges_whose_weight_is_missing_or_nan_are_noted():
    network = nx.Graph([(0, 1, {"weight": 5}), (1, 2, {"weight": math.nan}), (2, 3)])
    notes = graphclust.load(network).describe()["notes"]
    assert notes == ["gave the weight 1 to 2 edges with none, or NaN"]
