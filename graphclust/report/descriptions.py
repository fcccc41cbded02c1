"""A description of each cluster, at every level, as plain values that JSON can hold."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Column, Labels
from graphclust.data import Dataset
from graphclust.metrics.structure import inner_weights, noise_as_own_groups, weighted_degrees
from graphclust.report.attributes import AttributeFinder, word_of
from graphclust.report.cluster_names import Evidence, name_clusters
from graphclust.report.groups import (
    evenly_spaced,
    highest,
    largest,
    membership_matrix,
    weights_between_groups,
)
from graphclust.report.levels import SEPARATOR
from graphclust.report.node_roles import NodeRoles
from graphclust.report.phrases import Phrases

# Judgements that keep a page small and legible, even with thousands of clusters. The largest
# clusters are described, and the largest of those have a row in the matrices. The deeper levels
# share one allowance, from the top down.
MAX_DESCRIBED = 200
MAX_SUBCLUSTERS = 600
MAX_IN_MATRIX = 24
ATTRIBUTES_PER_CLUSTER = 6
TYPICAL_NODES = 5
LINKED_CLUSTERS = 3
# The phrases in a cluster's name are found in the titles of this many members. It is a judgement.
TITLES_FOR_PHRASES = 300


class _Parent(NamedTuple):
    """A cluster that is being divided, or the whole graph, whose `number` is empty."""

    number: str
    nodes: Labels
    name: str = ""


class _Division(NamedTuple):
    """The described parts of one parent. Row i of each matrix belongs to `clusters`[i]."""

    clusters: list[dict[str, Any]]
    parts: list[_Parent]
    link_shares: NDArray[Any]


class ClusterDescriber:
    """Describes the largest clusters, and how they relate to each other and to any known classes.

    Of two-mode data, a cluster's size, attributes and members are those of the wanted side.

    Parameters
    ----------
    dataset : Dataset
    levels : sequence of ndarray of shape (n_nodes,)
        Each node's cluster, or -1 for noise, and then its number within that at each deeper level.
    roles : NodeRoles
    confidence : ndarray of shape (n_nodes,), optional
        How sure the method is of each node's cluster.
    stability : mapping, optional
        How well each cluster recurs on resampled data, by its number.
    """

    def __init__(
        self,
        dataset: Dataset,
        levels: Sequence[Labels],
        roles: NodeRoles,
        confidence: NDArray[Any] | None = None,
        stability: Mapping[int, float] | None = None,
    ) -> None:
        self._dataset = dataset
        self._levels = levels
        self._roles = roles
        self._confidence = confidence
        self._stability = stability or {}
        self._attributes = AttributeFinder(dataset)
        self._degrees = weighted_degrees(dataset.graph.adjacency)
        self._n_wanted = dataset.n_wanted

    def describe(self) -> dict[str, Any]:
        """Return a part of the stored ``account.json``, whose keys therefore cannot change.

        Returns
        -------
        dict
            ``clusters``
                For each cluster, its number (``cluster``), ``name``, ``size``, ``share`` of the
                nodes, mean ``confidence``, ``stability``, the share of its edge weight that stays
                ``inside``, its distinguishing attributes (``traits``), the ids (``central``) and
                names (``typical``) of its most typical members, how many of its members are
                ``bridges`` and ``outliers``, and the clusters that it is most ``linked`` to.
            ``subclusters``
                The same for the deeper levels, whose numbers are text, such as ``"3.1"``. Each is
                compared with the rest of its parent, and its ``share`` is of that parent.
            ``undescribed``, ``undescribed_below``
                How many clusters were left out at the first level, and in the described clusters.
            ``totals``
                The numbers of ``nodes``, ``isolated`` nodes, ``bridges`` and ``outliers``, and the
                share of the edge weight that is ``inside`` clusters, and would be by ``chance``.
                ``weighted`` says whether the edges have weights.
            ``noise``
                How many nodes are in no cluster.
            ``links``, ``confusion``
                Matrices, each with ``rows``, ``columns`` and ``values``. Without classes, the
                second is None.
        """
        labels = self._levels[0]
        everything = _Parent("", np.arange(len(labels)))
        (top,), n_left_out = self._describe_level([everything], labels, MAX_DESCRIBED)
        subclusters: list[dict[str, Any]] = []
        n_left_out_below = 0
        parents = top.parts
        for parts in self._levels[1:]:
            allowance = MAX_SUBCLUSTERS - len(subclusters)
            divisions, n_left_out_here = self._describe_level(parents, parts, allowance)
            subclusters += [cluster for division in divisions for cluster in division.clusters]
            parents = [part for division in divisions for part in division.parts]
            n_left_out_below += n_left_out_here

        rows = largest(np.array([cluster["size"] for cluster in top.clusters]), MAX_IN_MATRIX)
        headings = [top.clusters[row]["cluster"] for row in rows]
        return {
            "clusters": top.clusters,
            "subclusters": subclusters,
            "undescribed": n_left_out,
            "undescribed_below": n_left_out_below,
            "noise": int((labels[: self._n_wanted] < 0).sum()),
            "totals": self._totals(),
            "links": _labelled_matrix(headings, headings, top.link_shares[np.ix_(rows, rows)]),
            "confusion": _confusion_matrix(self._dataset, labels, headings),
        }

    def _describe_level(
        self, parents: list[_Parent], labels: Labels, limit: int
    ) -> tuple[list[_Division], int]:
        """Describe the largest parts of `parents`, and count the parts that are left out."""
        found = []
        for position, parent in enumerate(parents):
            wanted = labels[parent.nodes[parent.nodes < self._n_wanted]]
            numbers, sizes = np.unique(wanted[wanted >= 0], return_counts=True)
            found.append(np.column_stack([np.full(len(numbers), position), numbers, sizes]))
        if not found:
            return [], 0
        parent_of_part, part_numbers, part_sizes = np.concatenate(found).T
        kept = largest(part_sizes, limit)
        divisions = [
            self._divide(parent, labels, part_numbers[kept[parent_of_part[kept] == position]])
            for position, parent in enumerate(parents)
        ]
        return divisions, len(part_sizes) - len(kept)

    def _divide(self, parent: _Parent, labels: Labels, numbers: Labels) -> _Division:
        """Describe the parts of `parent` that have these `numbers` in `labels`."""
        if len(numbers) == 0:
            return _Division([], [], np.zeros((0, 0)))
        groups = pd.Index(numbers).get_indexer(labels[parent.nodes])
        membership = membership_matrix(groups, len(numbers))
        prefix = parent.number + SEPARATOR if parent.number else ""
        parts = [
            _Parent(f"{prefix}{number}", parent.nodes[membership[[row]].indices])
            for row, number in enumerate(numbers)
        ]
        # At the first level, a cluster's number is stored as a number.
        stored_numbers = [part.number if prefix else int(part.number) for part in parts]
        volumes = membership @ self._degrees[parent.nodes]
        link_weights = weights_between_groups(self._edges_among(parent.nodes), groups, len(numbers))
        link_shares = link_weights / np.where(volumes > 0, volumes, 1)[:, None]
        is_wanted = parent.nodes < self._n_wanted
        attributes = self._attributes.distinguishing(
            parent.nodes[is_wanted], groups[is_wanted], len(numbers)
        )

        clusters = []
        evidence = []
        for row, part in enumerate(parts):
            members = part.nodes[part.nodes < self._n_wanted]
            inside = float(link_shares[row, row])
            cluster = {
                "cluster": stored_numbers[row],
                "size": len(members),
                "share": len(members) / int(is_wanted.sum()),
                "stability": None if prefix else self._stability.get(int(numbers[row])),
                "inside": inside,
                "traits": [
                    [_heading(attribute.column), attribute.detail]
                    for attribute in attributes[row][:ATTRIBUTES_PER_CLUSTER]
                ],
                "linked": [
                    [stored_numbers[other], float(link_shares[row, other])]
                    for other in _most_linked(link_shares, row)
                ],
                **self._about_members(members),
            }
            clusters.append(cluster)
            has_words = any(attribute.column.kind == "text" for attribute in attributes[row])
            evidence.append(
                Evidence(
                    number=part.number,
                    attributes=attributes[row],
                    phrases=self._phrases_of(members if has_words else members[:0]),
                    typical_member=_telling_name(cluster["typical"][0], cluster["central"][0]),
                    size=len(members),
                    inside=inside if volumes[row] > 0 else None,
                )
            )
        was_not_split = parent.name and len(parts[0].nodes) == len(parent.nodes)
        names = [parent.name] if was_not_split else name_clusters(evidence)
        return _Division(
            [cluster | {"name": name} for cluster, name in zip(clusters, names, strict=True)],
            [part._replace(name=name) for part, name in zip(parts, names, strict=True)],
            link_shares,
        )

    def _edges_among(self, nodes: Labels) -> sp.csr_array:
        adjacency = self._dataset.graph.adjacency
        return adjacency if len(nodes) == adjacency.shape[0] else adjacency[nodes][:, nodes]

    def _about_members(self, members: Labels) -> dict[str, Any]:
        typical = highest(members, self._roles.typicality, TYPICAL_NODES)
        confidence = self._confidence
        return {
            "confidence": None if confidence is None else float(confidence[members].mean()),
            "central": [str(node_id) for node_id in self._dataset.ids[typical]],
            "typical": names_of(self._dataset, typical),
            "bridges": int((self._roles.bridges_to[members] >= 0).sum()),
            "outliers": int(self._roles.is_outlier[members].sum()),
        }

    def _phrases_of(self, members: Labels) -> Phrases:
        titles = names_of(self._dataset, evenly_spaced(members, TITLES_FOR_PHRASES))
        return Phrases(titles, self._attributes.stop_words)

    def _totals(self) -> dict[str, Any]:
        total_weight = self._degrees.sum()
        inside = chance = None
        if total_weight > 0:
            groups, n_clusters = noise_as_own_groups(self._levels[0])
            inner = inner_weights(self._dataset.graph.adjacency, groups)
            inside = float(inner.sum() / total_weight)
            volumes = np.bincount(groups, self._degrees)[:n_clusters]
            chance = float(np.square(volumes / total_weight).sum())
        return {
            "nodes": self._n_wanted,
            "isolated": int((self._degrees[: self._n_wanted] == 0).sum()),
            "bridges": int((self._roles.bridges_to >= 0).sum()),
            "outliers": int(self._roles.is_outlier.sum()),
            "weighted": self._dataset.graph.weighted,
            "inside": inside,
            "chance": chance,
        }


def names_of(dataset: Dataset, nodes: Labels) -> list[str]:
    """Return the name, title or excerpt of each of `nodes`. It is empty where there is none."""
    if dataset.names is None:
        return [""] * len(nodes)
    return [name or "" for name in dataset.names.take(nodes).to_pylist()]


def _heading(column: Column) -> str:
    return f"“{word_of(column)}” in {column.source}" if column.kind == "text" else column.name


def _telling_name(name: str, node_id: str) -> str | None:
    """Return what a reader would know a node by, or None if it has only a number or a code."""
    if name:
        return name
    return None if any(character.isdigit() for character in node_id) else node_id


def _most_linked(link_shares: NDArray[Any], row: int) -> list[int]:
    """Return the rows of the other clusters that most of this one's edge weight leads to."""
    by_share = np.argsort(-link_shares[row], kind="stable")
    linked = [other for other in by_share if other != row and link_shares[row, other] != 0]
    return linked[:LINKED_CLUSTERS]


def _confusion_matrix(
    dataset: Dataset, labels: Labels, cluster_numbers: list[int]
) -> dict[str, Any] | None:
    """Count the nodes of each cluster in each of the largest classes, if classes are known."""
    if dataset.labels is None:
        return None
    groups = pd.Index(cluster_numbers, dtype=np.int64).get_indexer(labels)
    membership = membership_matrix(groups, len(cluster_numbers))
    class_membership = membership_matrix(dataset.labels, len(dataset.class_names))
    classes = largest(class_membership.sum(axis=1), MAX_IN_MATRIX)
    counts = (membership @ class_membership[classes].T).toarray().astype(int)
    # There are no clusters if every node is noise.
    if cluster_numbers:
        # With each class under the cluster that holds most of it, agreement shows as a diagonal.
        order = np.argsort(counts.argmax(axis=0), kind="stable")
        classes = classes[order]
        counts = counts[:, order]
    class_names = [dataset.class_names[number] for number in classes]
    return _labelled_matrix(cluster_numbers, class_names, counts)


def _labelled_matrix(rows: list[Any], columns: list[Any], values: NDArray[Any]) -> dict[str, Any]:
    return {"rows": rows, "columns": columns, "values": values.tolist()}
