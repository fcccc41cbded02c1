"""Finding clusters within clusters, by fitting the method again on each one's own subgraph."""

from dataclasses import replace

import numpy as np
import pandas as pd

from graphclust.core.graph import Graph, Labels
from graphclust.core.neighbour_graph import edges_come_from_features
from graphclust.core.params import Param
from graphclust.core.progress import listening, report_progress
from graphclust.core.subgraphs import subgraph, subtable
from graphclust.data import Dataset
from graphclust.errors import InputError
from graphclust.experiments.setup.cluster_count import count_clusters
from graphclust.experiments.setup.job import Job
from graphclust.metrics import Scorer
from graphclust.selection import has_structure

# Both are judgements. In a smaller cluster, structure cannot be told from chance.
MIN_NODES_TO_SPLIT = 20
MAX_LEVELS = 6


def parse_levels(levels: int) -> int:
    """Check the number of levels that the user asked for."""
    return int(
        Param(name="levels", annotation=int, bounds={"ge": 1, "le": MAX_LEVELS}).parse(levels)
    )


def find_deeper_levels(job: Job, labels: Labels, levels: int, seed: int) -> tuple[Labels, ...]:
    """Return, for each level below `labels`, each node's number within its cluster one level up.

    Each cluster's own k is chosen from its subgraph. One with no more structure than chance stays
    whole, and its nodes all get 0. Noise stays noise.
    """
    if levels == 1:
        return ()
    graph = job.dataset.graph
    is_table = edges_come_from_features(graph)
    deeper = []
    noise = labels < 0
    to_split = _members(np.flatnonzero(~noise), labels[~noise])
    for level in range(2, levels + 1):
        within = np.where(noise, -1, 0)
        parts = []
        for index, nodes in enumerate(to_split):
            report_progress(f"level {level}", index / len(to_split))
            # A fit's own progress would make the bar start again for each cluster.
            with listening(None), job.naming_method_in_errors():
                split = _split(job, _part_of(graph, nodes, is_table), seed)
            if split is not None:
                within[nodes] = without_round_numbers(split)
                parts += _members(nodes[split >= 0], split[split >= 0])
        deeper.append(within)
        noise = within < 0
        to_split = parts
    return tuple(deeper)


def without_round_numbers(parts: Labels) -> Labels:
    """Skip the numbers 10, 20 and so on, since a spreadsheet would read ``3.10`` as ``3.1``.

    Examples
    --------
    >>> without_round_numbers(np.array([-1, 0, 9, 10, 18, 19])).tolist()
    [-1, 0, 9, 11, 19, 21]
    """
    numbers_per_ten = 9
    return np.asarray(parts + np.maximum(parts - 1, 0) // numbers_per_ten)


def _members(nodes: Labels, labels: Labels) -> list[Labels]:
    """Return the nodes of each cluster that is large enough to split."""
    groups = pd.Series(labels).groupby(labels).indices.values()
    return [nodes[rows] for rows in groups if len(rows) >= MIN_NODES_TO_SPLIT]


def _part_of(graph: Graph, nodes: Labels, is_table: bool) -> Graph:
    """Return a cluster's subgraph. A table's rows are linked to their nearest within it."""
    return subtable(graph, nodes) if is_table else subgraph(graph, nodes)


def _split(job: Job, graph: Graph, seed: int) -> Labels | None:
    """Return the method's clusters of one cluster's subgraph, or None if it is to stay whole."""
    job = replace(job, dataset=Dataset(graph), k=None)
    finds_k = job.estimator(seed).finds_k
    try:
        if not finds_k:
            count = count_clusters(job)
            if not count.beyond_chance:
                return None
            job = replace(job, k=count.k)
        labels = job.estimator(seed).fit(graph).labels_
    except InputError:
        # The method took the whole graph, so this part lacks something, such as any edge.
        return None
    k = int(labels.max()) + 1
    if k < 2 or (finds_k and not has_structure(graph, Scorer(graph).assess(labels), k)):
        return None
    return labels
