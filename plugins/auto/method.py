"""The `auto` method."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphclust import Clusterer, Graph, InputError, Labels, Matrix, param, report_progress
from graphclust.metrics import Assessment, Scorer, blank_nodes
from graphclust.selection import (
    MAX_DENSE_CLUSTERS,
    Candidate,
    Count,
    GraphEmbeddings,
    choose_k,
    cluster_for_isolated,
    effort_for,
    has_structure,
    no_structure_caution,
    pool_for,
    with_neighbour_edges,
)

from .alternatives import find_alternatives, groupings_to_try
from .confidence import with_guesses
from .embedding import embed
from .explanation import explain
from .groupings import Grouping, data_for, search_limits
from .many_clusters import ManyClustersSearch
from .missing_rows import with_missing_rows_placed
from .roles import RoleSearch
from .search import CandidateSearch, eligible_candidates

# EM holds about ten float32 arrays of memberships. An unknown k is taken to be the second value.
BYTES_PER_MEMBERSHIP = 40
TYPICAL_K = 25
# The features say nothing of an isolated node if they save under this share of the labels' cost.
MIN_FEATURE_SHARE = 0.05


class Auto(Clusterer):
    """Ranks about a hundred cheap partitions without labels, refines the leaders, and votes.

    Without ``n_clusters`` it chooses k too.

    Attributes
    ----------
    candidates_ : list of graphclust.selection.Candidate
        All that were tried: those that were allowed to vote and then the rest, each best first.
    probabilities_ : ndarray or scipy.sparse.csr_array of shape (n_nodes, n_clusters)
        How far the good candidates agree on each node. It is at chance for a node about which
        nothing is known, and sparse only if a dense array would pass 256 MB.
    embedding_ : ndarray of shape (n_nodes, at most 32)
        The features and edges, each weighted by how far the clusters follow it.
    explanation_ : list of str
        What was chosen, and why.
    cautions_ : list of str
        What there is to doubt.
    alternatives_ : list of dict
        The graph's other groupings. Each has ``by``, its number of ``clusters``, and its
        ``nmi`` with ``labels_``.

    Examples
    --------
    >>> from graphclust import generate
    >>> Auto(3).fit(generate(60, 3).graph).probabilities_.shape
    (60, 3)
    """

    chooses_k = True
    is_ensemble = True
    uses_weights = True
    provides = ("probabilities", "embedding")

    by: Grouping = param(
        "best",
        doc="The grouping to find: the best supported, or by communities, attributes or roles.",
    )

    def cluster(self, graph: Graph) -> Labels:
        """Return each node's cluster, by the vote of the best candidates."""
        self.explanation_: list[str] = []
        self.cautions_: list[str] = []
        count = None
        k = self.n_clusters
        if k is None:
            count = self.choose_k(graph)
            k = count.k
            self.explanation_ += count.lines()
            self.cautions_ += count.cautions()

        data = data_for(graph, self.by)
        labels, memberships, assessment = self._search(with_neighbour_edges(data), k)
        if count is not None:
            is_structured = count.beyond_chance
        else:
            is_structured = k == 1 or has_structure(data, assessment, k, self._inward_only)
            if not is_structured:
                self.cautions_.append(no_structure_caution())
        is_guess = self._unknown_nodes(data, assessment) | (not is_structured)
        self.probabilities_ = with_guesses(memberships, labels, is_guess)

        best = self.candidates_[0]
        self.explanation_ += explain(best, len(self.candidates_), assessment, is_structured)
        others = groupings_to_try(graph, self.by, assessment.savings, self.candidates_)
        self.alternatives_ = find_alternatives(graph, labels, others, self.random_state)
        return labels

    def choose_k(self, graph: Graph) -> Count:
        """Choose the number of clusters from the data that ``by`` names."""
        return choose_k(
            data_for(graph, self.by, for_counting=True), self.random_state, **search_limits(self.by)
        )

    def check(self, graph: Graph) -> dict[str, Any]:
        """Also refuse a grouping whose data the graph does not have."""
        values = super().check(graph)
        if values["by"] == "attributes" and graph.features is None:
            raise InputError("by=attributes needs node features. Give them with --features.")
        if values["by"] in ("communities", "roles") and graph.n_edges == 0:
            raise InputError(f"by={values['by']} needs edges, and this graph has none.")
        return values

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes that a fit adds: the embeddings, and the memberships of EM."""
        dense_columns = min(self.n_clusters or TYPICAL_K, MAX_DENSE_CLUSTERS)
        effort = effort_for(graph)
        needed = (effort.bytes_per_node + BYTES_PER_MEMBERSHIP * dense_columns) * graph.n_nodes
        # The search that saves memory copies only weighted edges and sparse features.
        if not effort.saves_memory or graph.weighted or sp.issparse(graph.features):
            needed += super().memory_needed(graph)
        return needed

    @property
    def _inward_only(self) -> bool:
        return self.by == "communities"

    def _search(self, graph: Graph, k: int) -> tuple[Labels, Matrix, Assessment]:
        """Return the labels, memberships and their assessment; set the candidates and embedding."""
        with pool_for(graph) as pool:
            report_progress("preparing the graph", 0)
            scorer_task = pool.submit(Scorer, graph, self._inward_only)
            embeddings = pool.submit(GraphEmbeddings, graph, self.random_state, k).result()
            scorer = scorer_task.result()
            search_type: type[CandidateSearch | ManyClustersSearch | RoleSearch] = CandidateSearch
            if self.by == "roles":
                search_type = RoleSearch
            elif k > MAX_DENSE_CLUSTERS:
                search_type = ManyClustersSearch
            search = search_type(embeddings, scorer, k, pool)

            candidates = search.candidates()
            eligible = eligible_candidates(candidates)
            names = {candidate.name for candidate in eligible}
            others = [candidate for candidate in candidates if candidate.name not in names]
            self.candidates_: list[Candidate] = eligible + others
            memberships = with_missing_rows_placed(graph, search.consensus(eligible))
            # Its refinements hold large arrays, and the embedding needs the room.
            del search
            labels = np.asarray(memberships.argmax(axis=1), dtype=np.int64)
            assessment = scorer.assess(labels)
            if k <= MAX_DENSE_CLUSTERS and graph.n_edges > 0:
                labels = self._with_unknown_nodes_placed(graph, labels, assessment)
            report_progress("embedding the nodes", 0.95)
            self.embedding_ = pool.submit(embed, embeddings, labels).result()
        return labels, memberships, assessment

    def _unknown_nodes(self, graph: Graph, assessment: Assessment) -> np.ndarray:
        """Mark the isolated nodes whose features are missing, or unrelated to the clusters."""
        savings = assessment.savings
        if savings.features + savings.gaps < MIN_FEATURE_SHARE * savings.labels:
            return np.asarray(np.diff(graph.adjacency.indptr) == 0)
        return blank_nodes(graph)

    def _with_unknown_nodes_placed(
        self, graph: Graph, labels: Labels, assessment: Assessment
    ) -> Labels:
        is_unknown = self._unknown_nodes(graph, assessment)
        placed = np.where(is_unknown, cluster_for_isolated(graph.adjacency, labels), labels)
        # Where k is nearly the number of nodes, an isolated node may be all that a cluster has.
        return placed if len(np.unique(placed)) == len(np.unique(labels)) else labels
