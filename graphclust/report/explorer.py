"""The data behind the part of a page that can be explored, which the page's scripts read."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from graphclust.report.clusters import every_cluster
from graphclust.report.colours import NOISE_COLOUR, PALETTE
from graphclust.report.descriptions import MAX_IN_MATRIX
from graphclust.report.embeddings import in_the_plane
from graphclust.report.groups import largest
from graphclust.report.levels import parent_of, path_of
from graphclust.report.map_labels import label_places

# Positions are whole numbers up to this, which are short in JSON and fine enough to zoom into.
MAP_SIZE = 9999


def map_positions(run: Mapping[str, Any]) -> NDArray[np.int64]:
    """Return a place in the plane for each sampled node in the section ``run`` of an account."""
    positions = in_the_plane(np.array(run["sample"]["points"])).astype(np.float64)
    positions -= positions.min(axis=0)
    return np.asarray(np.round(MAP_SIZE * positions / (positions.max() or 1)), dtype=np.int64)


def divisions(run: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """Return the parts of each cluster that was split, by its number. The top level is ``""``."""
    parts: dict[str, list[dict[str, Any]]] = {"": []}
    for cluster in every_cluster(run):
        parts.setdefault(parent_of(cluster["cluster"]), []).append(cluster)
    return {
        parent: its_parts
        for parent, its_parts in parts.items()
        if not parent or its_parts[0]["share"] < 1
    }


def explorer_json(run: Mapping[str, Any], max_bytes: int) -> str:
    """Return the data as JSON that is safe inside a script, with as many nodes as fit.

    The nodes on the map are always there, if only without their ids and names.
    """
    positions = map_positions(run)
    # An account before version 4 has no list of nodes, but only the clusters of the map's points.
    members = run["members"] or {"levels": [run["sample"]["groups"]]}
    levels = np.array(members["levels"])[:, : len(positions)]
    data = {
        "palette": PALETTE,
        "noiseColour": NOISE_COLOUR,
        "nNodes": run["totals"] and run["totals"]["nodes"],
        "map": {
            "x": positions[:, 0].tolist(),
            "y": positions[:, 1].tolist(),
            "levels": levels.tolist(),
        },
        "views": {
            parent: _view(parent, parts, positions, levels)
            for parent, parts in divisions(run).items()
        },
        "clusters": {
            str(cluster["cluster"]): {key: cluster[key] for key in ("name", "size", "linked")}
            for cluster in every_cluster(run)
        },
    }
    if run["members"] is None:
        return _as_script_text(data | {"members": None})

    n_listed = len(members["ids"])
    while True:
        listed = {key: values[:n_listed] for key, values in members.items()}
        listed["levels"] = [level[:n_listed] for level in members["levels"]]
        text = _as_script_text(data | {"members": listed})
        size = len(text.encode())
        if size <= max_bytes or n_listed == 0:
            return text
        n_listed = max(0, min(n_listed - 1, n_listed * max_bytes // size))


def _view(
    parent: str, parts: list[dict[str, Any]], positions: NDArray[Any], levels: NDArray[Any]
) -> dict[str, Any]:
    """Return what the page needs to show the `parts` of one cluster."""
    path = path_of(parent) if parent else ()
    is_inside = (np.equal(levels[: len(path)].T, path)).all(axis=1)
    return {
        "parts": [str(part["cluster"]) for part in parts],
        "labels": label_places(positions[is_inside], levels[len(path), is_inside], len(path)),
        "ring": _ring(parts),
    }


def _ring(parts: list[dict[str, Any]]) -> list[str]:
    """Return the largest of `parts` in an order that has closely linked ones side by side."""
    sizes = np.array([part["size"] for part in parts])
    shown = [parts[at] for at in largest(sizes, MAX_IN_MATRIX)]
    numbers = [part["cluster"] for part in shown]
    if len(shown) < 2:
        return list(map(str, numbers))
    shares = np.array([[dict(part["linked"]).get(other, 0) for other in numbers] for part in shown])
    distances = squareform(np.maximum(1 - np.maximum(shares, shares.T), 0), checks=False)
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    return [str(numbers[at]) for at in order]


def _as_script_text(data: Mapping[str, Any]) -> str:
    """Write JSON without a ``<``, so that no text of the user's can end the script element."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
