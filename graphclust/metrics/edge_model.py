"""How many nats a partition saves in describing a graph's edges and their weights."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.sparse.csgraph import connected_components
from scipy.special import entr, gammaln, ndtri

from graphclust.core.graph import Graph, Labels
from graphclust.system.bands import entry_rows, row_bands, sparse_bands, upper_triangle

# Up to this many pairs of clusters, counting into a dense table is quicker than sorting the edges.
MAX_DENSE_CELLS = 2**22
# The concentrations that are tried for the prior on the table of edge counts, in numbers of edges
# of the graph. A low one lets the table be anything, and a high one holds it to the planted model.
CONCENTRATIONS = 4.0 ** np.arange(-7, 3)
# The variances that are tried for the mean weights of pairs of clusters, against that of an edge.
VARIANCE_RATIOS = 4.0 ** np.arange(-5, 2)
# A node's own effect on its weights is shrunk as though it had this many more typical edges.
NODE_EFFECT_PRIOR = 3
# Without a cap, weights that the clusters explain exactly would save an infinite amount.
MAX_EXPLAINED_SHARE = 0.95
# Nearly every graph has an odd cycle among this many nodes this close to its largest hub.
NODES_NEAR_HUB = 5000
MAX_STEPS_FROM_HUB = 20
# Two clusters of a nearest-neighbour graph have a gap between them if no more edges cross it, and
# if no more than this share of the edges on one side of it leave that side.
MAX_EDGES_ACROSS_GAP = 2
MAX_SHARE_ACROSS_GAP = 0.02


class BlockCounts(NamedTuple):
    """The pairs of clusters that have edges, with ``first <= second``, and each pair's totals."""

    first: Labels
    second: Labels
    edges: NDArray[np.float64]
    weight_scores: NDArray[np.float64] | None


class EdgeModel:
    """A degree-corrected block model of one graph's edges, with a normal model of their weights.

    Attributes
    ----------
    weight_scores : ndarray of shape (n_edges,) or None
        For each edge of the upper triangle, the normal score of its weight's rank, less the effects
        of its two nodes. Ranks make the weights' unit and skew irrelevant.
    """

    def __init__(self, graph: Graph) -> None:
        edges = upper_triangle(graph.adjacency)
        self._indptr, self._targets = edges.indptr, edges.indices
        self.n_edges = graph.n_edges
        self._degrees = np.diff(graph.adjacency.indptr)
        self.weight_scores = None
        if graph.weighted and edges.data.min() < edges.data.max():
            ranks, self._weight_entropy = rank_shares(edges.data)
            scores = self._without_node_effects(ndtri(ranks))
            # Where the nodes' effects explain every weight, only rounding is left.
            if scores.std() > 1e-6:
                self.weight_scores = scores / scores.std()

    def block_counts(self, labels: Labels) -> BlockCounts:
        """Total the edges between each pair of clusters, in time linear in the edges."""
        k = int(labels.max()) + 1
        narrow = labels.astype(np.min_scalar_type(k * k))
        cells = np.empty(self.n_edges, narrow.dtype)
        for rows, entries in sparse_bands(self._indptr):
            at_source = entry_rows(self._indptr, rows, narrow)
            at_target = narrow.take(self._targets[entries])
            cells[entries] = np.minimum(at_source, at_target) * narrow.dtype.type(k)
            cells[entries] += np.maximum(at_source, at_target)
        if k * k <= MAX_DENSE_CELLS:
            counts = np.zeros(k * k, dtype=np.int64)
            for band in row_bands(len(cells), width=1):
                np.add.at(counts, cells[band].astype(np.intp), 1)
            occupied = positions = np.flatnonzero(counts)
        else:
            occupied, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
            positions = np.arange(len(occupied))
        scores = None
        if self.weight_scores is not None:
            scores = np.bincount(cells, self.weight_scores)[positions].astype(np.float64)
        first, second = np.divmod(occupied.astype(np.int64), k)
        return BlockCounts(first, second, counts[positions].astype(np.float64), scores)

    def edge_savings(self, labels: Labels, blocks: BlockCounts) -> tuple[float, float]:
        """Return the nats saved by links that point inwards, and the further nats of any mixing.

        Both are against a random graph with the same degrees. The first is from a model in which
        a fixed share of each cluster's edges stay inside it, and the rest go anywhere. The second
        is from a Dirichlet prior around that model, so it pays for only those rates that differ.
        """
        volumes = np.bincount(labels, self._degrees) / max(1, 2 * self.n_edges)
        if self.n_edges == 0 or volumes.max() >= 1:
            return 0.0, 0.0
        is_inside = blocks.first == blocks.second
        by_chance = np.where(is_inside, 1, 2) * volumes[blocks.first] * volumes[blocks.second]
        rates, points_inwards = _planted_rates(blocks, is_inside, volumes)
        planted = max(0.0, float(blocks.edges @ np.log(rates) - np.log(self.n_edges) / 2))
        shares = rates * by_chance
        mixing = max(0.0, *(self._dirichlet_saving(blocks, shares, c) for c in CONCENTRATIONS))
        return (planted, mixing) if points_inwards else (0.0, planted + mixing)

    def weight_saving(self, blocks: BlockCounts) -> float:
        """Return the nats saved by a mean weight for each pair of clusters, less those means' cost.

        Edges inside clusters share one mean and the others another, and each pair of clusters
        departs from its mean by a random effect.
        """
        if blocks.weight_scores is None:
            return 0.0
        residuals = blocks.weight_scores.copy()
        explained = 0.0
        is_inside = blocks.first == blocks.second
        for cells in (is_inside, ~is_inside):
            n_edges = max(1, blocks.edges[cells].sum())
            mean = residuals[cells].sum() / n_edges
            explained += n_edges * mean**2
            residuals[cells] -= mean * blocks.edges[cells]

        savings = [self._saving_by_explaining(explained)]
        for ratio in VARIANCE_RATIOS:
            shrinkage = 1 + ratio * blocks.edges
            by_pairs = (ratio * np.square(residuals) / shrinkage).sum()
            cost = np.log(shrinkage).sum() / 2
            savings.append(self._saving_by_explaining(explained + by_pairs) - cost)
        return max(0.0, float(max(savings) - np.log(self.n_edges) / 2))

    def gap_saving(self, labels: Labels, blocks: BlockCounts) -> float:
        """Return the nats saved by the gaps between clusters, where edges join nearest neighbours.

        Any slice of such a graph keeps most edges inside, so only an empty gap is evidence.
        """
        k = int(labels.max()) + 1
        touching = blocks.edges > MAX_EDGES_ACROSS_GAP
        pairs = blocks.first[touching], blocks.second[touching]
        _, islands = connected_components(sp.csr_array((blocks.edges[touching], pairs), (k, k)))
        volumes = np.bincount(islands[labels], self._degrees, islands.max() + 1)
        first, second = islands[blocks.first], islands[blocks.second]
        across = np.where(first != second, blocks.edges, 0)
        cuts = np.bincount(first, across, len(volumes)) + np.bincount(second, across, len(volumes))
        # A tiny cluster has few edges to any one other, however many it has in all.
        is_apart = cuts <= MAX_SHARE_ACROSS_GAP * volumes
        shares = np.append(volumes[is_apart], volumes[~is_apart].sum()) / volumes.sum()
        return float(self.n_edges * entr(shares).sum())

    def _dirichlet_saving(
        self, blocks: BlockCounts, shares: NDArray[np.float64], concentration: float
    ) -> float:
        """Compare the Dirichlet-multinomial with the multinomial. Empty cells add nothing."""
        strength = concentration * self.n_edges
        return float(
            _log_rising_ratio(strength * shares, blocks.edges).sum()
            - _log_rising_ratio(strength, self.n_edges)
        )

    def _saving_by_explaining(self, sum_of_squares: float) -> float:
        share = min(sum_of_squares / self.n_edges, MAX_EXPLAINED_SHARE)
        # Weights with few distinct values are not normal, and hold no more than their entropy.
        return float(self.n_edges * min(-np.log1p(-share) / 2, share * self._weight_entropy))

    def _without_node_effects(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """Remove each node's tendency to have heavy edges, which says nothing about clusters."""
        scores = scores - scores.mean()
        n_nodes = len(self._degrees)
        sources = np.repeat(np.arange(n_nodes), np.diff(self._indptr))
        totals = np.bincount(sources, scores, n_nodes)
        totals += np.bincount(self._targets, scores, n_nodes)
        effects = totals / (self._degrees + NODE_EFFECT_PRIOR)
        scores -= effects[sources] + effects[self._targets]
        return np.asarray(scores - scores.mean())


def _planted_rates(
    blocks: BlockCounts, is_inside: NDArray[np.bool_], volumes: NDArray[np.float64]
) -> tuple[NDArray[np.float64], bool]:
    """Fit each block's rate of edges against chance, and tell whether they point inwards."""
    n_edges = blocks.edges.sum()
    inside = blocks.edges[is_inside]
    own_volumes = volumes[blocks.first[is_inside]]
    rates = np.empty(len(is_inside))
    if inside @ (1 / own_volumes) <= n_edges:
        # Clusters that avoid themselves have one rate inside and one between.
        share, share_by_chance = inside.sum() / n_edges, volumes @ volumes
        rates[is_inside] = share / share_by_chance
        rates[~is_inside] = (1 - share) / (1 - share_by_chance)
        return rates, False

    def cost(staying: float) -> float:
        outside = (n_edges - inside.sum()) * np.log1p(-staying)
        return -float(inside @ np.log(staying / own_volumes + 1 - staying) + outside)

    staying = minimize_scalar(cost, bounds=(0, 1), method="bounded").x
    rates[is_inside] = staying / own_volumes + 1 - staying
    rates[~is_inside] = 1 - staying
    return rates, True


def rank_shares(weights: NDArray[Any]) -> tuple[NDArray[np.float64], float]:
    """Return each weight's rank as a share between 0 and 1, and the entropy of the values."""
    _, inverse, counts = np.unique(weights, return_inverse=True, return_counts=True)
    shares = counts / len(weights)
    return (np.cumsum(shares) - shares / 2)[inverse], float(entr(shares).sum())


def find_sides(graph: Graph) -> Labels | None:
    """Return each node's side, 0 or 1, if every edge joins two sides; otherwise None.

    In each connected component, the side with more nodes is 0.
    """
    if graph.n_edges == 0:
        return None
    adjacency = graph.adjacency
    if graph.n_nodes > NODES_NEAR_HUB:
        nearby = _near_hub(adjacency)
        if _two_colouring(adjacency[nearby][:, nearby]) is None:
            return None
    return _two_colouring(adjacency)


def _near_hub(adjacency: sp.csr_array) -> Labels:
    """Return the nodes within a few steps of the largest hub, without searching the whole graph."""
    nearby = np.diff(adjacency.indptr).argmax(keepdims=True)
    for _ in range(MAX_STEPS_FROM_HUB):
        reached = np.setdiff1d(adjacency[nearby].indices, nearby)
        nearby = np.append(nearby, reached)[:NODES_NEAR_HUB]
        if len(nearby) == NODES_NEAR_HUB:
            break
    return np.asarray(nearby)


def _two_colouring(adjacency: sp.csr_array) -> Labels | None:
    # In the double cover, a node reaches its own copy exactly if it lies near an odd cycle.
    double_cover = sp.block_array([[None, adjacency], [adjacency, None]], format="csr")
    n_pieces, pieces = connected_components(double_cover, connection="strong")
    own, opposite = np.split(pieces, 2)
    if (own == opposite).any():
        return None
    sizes = np.bincount(own, minlength=n_pieces)
    is_smaller = (sizes[own] < sizes[opposite]) | (sizes[own] == sizes[opposite]) & (own > opposite)
    return np.asarray(is_smaller, dtype=np.int64)


def _log_rising_ratio(start: Any, count: Any) -> Any:
    """Return log(start · (start + 1) ··· (start + count − 1) / start^count)."""
    return gammaln(start + count) - gammaln(start) - count * np.log(start)
