"""Answering the requests that MLflow passes to a model: frames with a row for each node.

Beside the columns that the model was fitted on, a frame may have these:

``node``
    The node's id. The fitted table's own column of ids serves too. Without ids, every row is new.
``neighbours``
    A list of the ids that it is linked to, which are known nodes or other rows.
``weights``
    A list of the weights of those links. Without it, each is as heavy as the average fitted one.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphclust.core.graph import Graph
from graphclust.core.tables import as_table
from graphclust.data import Dataset
from graphclust.data.raw_graph import Sides
from graphclust.data.tables.values import as_text, to_column
from graphclust.errors import InputError
from graphclust.model.model import Model
from graphclust.placement.placer import NEW

NEIGHBOURS = "neighbours"
WEIGHTS = "weights"
# The column of row numbers that is added to a frame, so that nothing is guessed about its ids.
_ROW = "graphclust row"


def answer(model: Model, request: Any) -> pd.DataFrame:
    """Return a row of `Prediction.assignments` for each row of a frame or an array."""
    frame = pd.DataFrame(request).reset_index(drop=True)
    if frame.empty:
        raise InputError("The request has no rows.")
    id_column = next((name for name in (model.reading.id_column, "node") if name in frame), None)
    nodes = frame.index if id_column is None else frame[id_column]
    keys = pd.Index([f"{_ROW} {row}" for row in nodes] if id_column is None else _as_keys(nodes))
    if keys.has_duplicates:
        raise InputError(f"The node {keys[keys.duplicated()][0]!r} has two rows. Keep one.")

    links = _links(model, frame)
    all_keys = keys.append(pd.Index(links["neighbour"])).unique()
    ends = (links["row"].to_numpy(np.int64), all_keys.get_indexer(links["neighbour"]))
    adjacency = sp.csr_array((links["weight"].to_numpy(float), ends), shape=(len(all_keys),) * 2)
    features = _features(model, frame.drop(columns=[id_column] if id_column else []))
    if features is not None:
        # The neighbours that have no row of their own have no features.
        features = sp.csr_array(features)
        features.resize((len(all_keys), features.shape[1]))

    rows = model.rows_of(np.asarray(all_keys, dtype=object))
    if id_column is None:
        rows[: len(frame)] = NEW
    table = model.predict_rows(Dataset(Graph(adjacency, features)), rows).assignments()
    return table.head(len(frame)).assign(node=nodes)


def _as_keys(ids: Any) -> list[str]:
    return list(as_text(to_column(list(ids))).to_pylist())


def _links(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame's links, in the columns ``row``, ``neighbour`` and ``weight``."""
    rule = model.placer.rule
    usual_weight = 1.0 if rule is None or rule.mean_weight is None else float(rule.mean_weight)
    nothing = [None] * len(frame)
    cells = zip(frame.get(NEIGHBOURS, nothing), frame.get(WEIGHTS, nothing), strict=True)
    records = []
    for row, (neighbours_cell, weights_cell) in enumerate(cells):
        neighbours = _as_list(neighbours_cell, NEIGHBOURS)
        weights = _as_list(weights_cell, WEIGHTS) or [usual_weight] * len(neighbours)
        if len(weights) != len(neighbours):
            raise InputError(f"Row {row + 1} needs one weight for each of its neighbours.")
        records += [(row, *link) for link in zip(neighbours, weights, strict=True)]

    links = pd.DataFrame(records, columns=["row", "neighbour", "weight"], dtype=object)
    keys = _as_keys(links["neighbour"])
    wanted_side = model.reading.options.get("two_mode", "no")
    if wanted_side != "no":
        prefix = Sides(wanted_side, np.zeros(0, dtype=bool)).prefix
        keys = [prefix + key for key in keys]
    return links.assign(neighbour=keys).drop_duplicates(["row", "neighbour"])


def _as_list(cell: Any, column: str) -> list[Any]:
    if pd.api.types.is_list_like(cell):
        return list(cell)
    if pd.isna(cell):
        return []
    raise InputError(f"The column {column!r} must hold a list in each row, got {cell!r}.")


def _features(model: Model, frame: pd.DataFrame) -> Any:
    """Return the rows' features: encoded as the fitted table was, or else as they are."""
    if model.placer.n_features == 0:
        return None
    if not model.reading.encoders:
        return as_table(frame.drop(columns=[NEIGHBOURS, WEIGHTS], errors="ignore"))
    table = frame.assign(**{_ROW: frame.index})
    return model.load(features=table, id_column=_ROW, two_mode="no", header=True).graph.features
