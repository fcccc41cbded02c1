"""How well a node's cluster can be told from its features and its neighbours."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import entr, softmax

from graphclust.graph import Graph, Labels, Matrix

# Larger graphs are scored on a fixed sample of nodes, and further clusters are pooled.
MAX_NODES = 50_000
MAX_CLUSTERS = 256
PSEUDO_COUNT = 0.1

Table = NDArray[np.float64]


class Predictability:
    """Naive Bayes guesses each node's cluster; the values say how much the guesses reveal.

    There are two guesses: from the node's features, under a multinomial fitted to all other nodes,
    and from those together with its neighbours' clusters, under a degree-corrected block model.
    Each value is I(cluster; guess) / √(H(cluster) · log k), from 0 to 1. Dividing by H alone would
    reward tiny clusters, and by log k alone would reward equal sizes.
    """

    def __init__(self, graph: Graph) -> None:
        assert graph.features is not None
        self._nodes = np.sort(np.random.default_rng(0).permutation(graph.n_nodes)[:MAX_NODES])
        self._tokens = as_tokens(graph.features[self._nodes])
        self._lengths = self._tokens.sum(axis=1)
        self._adjacency = graph.adjacency[self._nodes].astype(np.float64)
        if self._adjacency.nnz:
            self._adjacency /= self._adjacency.data.mean()

    def __call__(self, groups: Labels, k: int | None = None) -> list[float]:
        """The two values, for a partition that is numbered from 0."""
        rank = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))
        groups = np.minimum(rank[groups], MAX_CLUSTERS - 1)
        everyone = sp.eye_array(groups.max() + 1, format="csr")[groups]
        members, own = everyone[self._nodes], groups[self._nodes]
        shares = members.sum(axis=0) / len(own)
        if shares.max() == 1:
            return [0.0, 0.0]
        by_features = np.log(shares + 1e-300) + self._feature_evidence(members, own)
        by_both = by_features + _edge_evidence(members, (self._adjacency @ everyone).toarray())
        scale = np.sqrt(entr(shares).sum() * np.log(max(k or 0, len(shares))))
        return [
            _information(members.T @ softmax(evidence, axis=1)) / scale
            for evidence in (by_features, by_both)
        ]

    def _feature_evidence(self, members: sp.csr_array, own: Labels) -> Table:
        """log P(a node's tokens | cluster), with the node's own tokens left out of the counts."""
        counts = self._tokens.T @ members.toarray() + PSEUDO_COUNT
        totals, nodes = counts.sum(axis=0) + PSEUDO_COUNT, np.arange(len(own))
        evidence: Table = self._tokens @ np.log(counts / totals)
        others = self._tokens @ np.log(np.maximum(counts - 1, PSEUDO_COUNT))
        evidence[nodes, own] = others[nodes, own]
        evidence[nodes, own] -= self._lengths * np.log(totals[own] - self._lengths)
        return evidence


def as_tokens(features: Matrix) -> sp.csr_array:
    """Turn each row into a set of tokens, so that no column's unit matters.

    Binary or mostly zero columns with no negative value are words: a row holds those that are not
    zero, or a token for holding none. Any other column gives the row's quartile.
    """
    matrix = sp.csc_array(features)
    n_rows = matrix.shape[0]
    present, top = np.diff(matrix.indptr), matrix.max(axis=0).toarray().astype(np.float64)
    binary = np.isclose(matrix.astype(np.float64).sum(axis=0), present * top, rtol=1e-9, atol=0)
    words = (matrix.min(axis=0).toarray() >= 0) & (binary | (2 * present <= n_rows))
    held = matrix[:, words] != 0
    wordless = (held.sum(axis=1) == 0)[:, None] & words.any()

    numbers = matrix[:, ~words].toarray()
    quartile = np.zeros(numbers.shape, dtype=np.int64)
    for edge in np.quantile(numbers, [0.25, 0.5, 0.75], axis=0):
        # A column that is mostly at its maximum is split just below it.
        quartile += (numbers > edge) | (numbers == numbers.max(axis=0))
    width = numbers.shape[1]
    columns, offsets = (quartile + 4 * np.arange(width)).ravel(), width * np.arange(n_rows + 1)
    quartiles = sp.csr_array((np.ones(len(columns)), columns, offsets), (n_rows, 4 * width))
    tokens = sp.hstack([held, wordless, quartiles], format="csr", dtype=np.float64)
    return tokens[:, tokens.sum(axis=0) > 0]


def _edge_evidence(members: sp.csr_array, neighbours: Table) -> Table:
    """log P(a node's neighbours' clusters | cluster), from their weight in each cluster."""
    mixing = members.T @ neighbours + PSEUDO_COUNT
    evidence: Table = neighbours @ np.log(mixing / mixing.sum(axis=1, keepdims=True)).T
    return evidence


def _information(table: Table) -> float:
    joint = table / table.sum()
    marginals = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return max(0.0, float(marginals - entr(joint).sum()))
