"""The nodes one by one: all of them in a table, and as many as a page can hold in an account."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphclust.core.graph import Labels
from graphclust.data import Dataset
from graphclust.report.clusters import SHEET_DECIMALS, every_cluster
from graphclust.report.descriptions import names_of
from graphclust.report.groups import highest
from graphclust.report.levels import numbers_by_column
from graphclust.report.map_points import MapSample
from graphclust.report.node_roles import NodeRoles

# Every tracked run stores the list. With short titles, about this many nodes fill a page's 5 MB.
MAX_LISTED = 20_000
# A longer id is cut in the list, as a name is.
MAX_ID_LENGTH = 160
# Each cluster has at least this many of its most typical members in the list, and as many of its
# least typical members, of its bridges and of its outliers. It is a judgement.
NOTABLE_PER_KIND = 10


def members_table(
    dataset: Dataset, levels: Sequence[Labels], roles: NodeRoles, description: Mapping[str, Any]
) -> pd.DataFrame:
    """Return each wanted node's name, cluster at each level, and role."""
    frame = dataset.node_frame()
    if dataset.names is not None:
        frame["name"] = dataset.names[: len(frame)].fill_null("").to_pandas()
    names = {cluster["cluster"]: cluster["name"] for cluster in every_cluster(description)}
    numbers = numbers_by_column([level[: len(frame)] for level in levels])
    for column, its_numbers in numbers.items():
        frame[column] = its_numbers
        frame[f"{column}_name"] = its_numbers.map(names).astype(object).fillna("").astype(str)
    is_bridge = roles.bridges_to >= 0
    return frame.assign(
        typicality=roles.typicality.round(SHEET_DECIMALS),
        bridge=is_bridge,
        bridges_to=pd.arrays.IntegerArray(roles.bridges_to, mask=~is_bridge),
        outlier=roles.is_outlier,
    )


def listed_members(
    dataset: Dataset,
    levels: Sequence[Labels],
    roles: NodeRoles,
    sample: MapSample,
    described: Sequence[int],
) -> dict[str, Any]:
    """Return the nodes that a page can search, as a list for each of their properties.

    Those on the map come first, in its order. The notable members of the `described` clusters
    follow, and then other nodes at random. A page that is too large can therefore cut the end.

    Returns
    -------
    dict
        ``ids``, ``names``, the clusters at each of the ``levels``, ``typicality``,
        ``bridges_to``, ``outlier``, and the ``place`` on the map of the node or of the one most
        like it, which is -1 if that is not known.
    """
    notable = _notable_nodes(levels[0][: dataset.n_wanted], roles, described)
    n_drawn = min(MAX_LISTED, dataset.n_wanted)
    at_random = np.random.default_rng(0).choice(dataset.n_wanted, n_drawn, replace=False)
    nodes = pd.unique(np.concatenate([sample.nodes, *notable, at_random]))[:MAX_LISTED]
    n_mapped = len(sample.nodes)
    return {
        "ids": [_shortened(str(node_id)) for node_id in dataset.ids[nodes]],
        "names": names_of(dataset, nodes),
        "levels": [level[nodes].tolist() for level in levels],
        "typicality": roles.typicality[nodes].round(SHEET_DECIMALS).tolist(),
        "bridges_to": roles.bridges_to[nodes].tolist(),
        "outlier": roles.is_outlier[nodes].astype(int).tolist(),
        "place": [*range(n_mapped), *sample.stand_ins(nodes[n_mapped:]).tolist()],
    }


def _notable_nodes(labels: Labels, roles: NodeRoles, described: Sequence[int]) -> list[Labels]:
    """Return each cluster's most typical members, and then its other notable ones."""
    members_of = pd.Series(labels).groupby(labels).indices
    untypicality = -roles.typicality
    most_typical = []
    others = []
    for number in described:
        members = members_of[number]
        most_typical.append(highest(members, roles.typicality, NOTABLE_PER_KIND))
        bridges = members[roles.bridges_to[members] >= 0]
        for kind in (members, bridges, members[roles.is_outlier[members]]):
            others.append(highest(kind, untypicality, NOTABLE_PER_KIND))
    return most_typical + others


def _shortened(node_id: str) -> str:
    return node_id if len(node_id) <= MAX_ID_LENGTH else f"{node_id[: MAX_ID_LENGTH - 1]}…"
