"""Telling when data has moved so far from what a model was fitted on that it needs a new fit."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from graphclust.core.graph import Graph, Labels
from graphclust.data.encoders import Encoder, NumberEncoder
from graphclust.placement import Placed, Placer
from graphclust.placement.placer import NEW

# All of these are judgements. A share means little in fewer nodes than this.
MIN_NODES = 10
# Of the new nodes, more than this share must be unusual, and no fewer than this number.
MAX_UNUSUAL_SHARE = 0.1
MIN_UNUSUAL = 5
# The new nodes may be this many for each known one.
MAX_GROWTH = 0.5
# The share of known nodes whose data points to their own cluster may fall by this much, beyond two
# standard errors. It is measured on a sample.
MAX_FALL_IN_AGREEMENT = 0.1
NODES_RECONSIDERED = 2_000


def find_drift(
    placer: Placer, encoders: Sequence[Encoder], graph: Graph, rows: Labels, placed: Placed
) -> list[str]:
    """Return a sentence for each sign of drift, given what ``placer.place(graph, rows)`` gave."""
    n_new = np.count_nonzero(rows == NEW)
    n_known = len(placer.labels)
    n_unusual = np.count_nonzero(placed.is_unusual)
    signs = []
    if n_unusual >= MIN_UNUSUAL and n_unusual > MAX_UNUSUAL_SHARE * n_new:
        signs.append(f"{n_unusual:,} of the {n_new:,} new nodes are unlike every cluster.")
    if n_new >= MIN_NODES and n_new > MAX_GROWTH * n_known:
        signs.append(f"There are {n_new:,} new nodes, and the fit saw only {n_known:,}.")

    nodes = _known_with_data(placer, encoders, graph, rows, placed.labels)
    if placer.rule is not None and len(nodes) >= MIN_NODES:
        before = float(placer.rule.agreement)
        now = placer.agreement(graph, rows, nodes)
        standard_error = np.sqrt(now * (1 - now) / len(nodes))
        if before - now > MAX_FALL_IN_AGREEMENT + 2 * standard_error:
            signs.append(
                f"The known nodes have changed, or their ids now mean other nodes: {now:.0%} "
                f"look like their cluster, where {before:.0%} did."
            )
    return signs


def _known_with_data(
    placer: Placer, encoders: Sequence[Encoder], graph: Graph, rows: Labels, labels: Labels
) -> Labels:
    """Return a sample of the known nodes whose own edges and features were given again."""
    is_known = rows != NEW
    nodes = np.flatnonzero(is_known & (labels >= 0))
    nodes = np.random.default_rng(0).choice(nodes, min(len(nodes), NODES_RECONSIDERED), False)
    if placer.rule is not None and placer.rule.examples is None:
        nodes = nodes[graph.adjacency[nodes] @ is_known > 0]
    if placer.n_features and graph.features is not None:
        features = sp.csr_array(graph.features[nodes])
        # A node without a row has only the values that stand in for missing numbers.
        blank = [
            [encoder.missing] if isinstance(encoder, NumberEncoder) else [0] * encoder.width
            for encoder in encoders
        ]
        stand_ins = np.concatenate(blank or [[0] * graph.n_features]).astype(np.float32)
        is_stand_in = features.data == stand_ins[features.indices]
        features.data = (~is_stand_in).astype(np.float32)
        nodes = nodes[features.sum(axis=1) > 0]
    return nodes
