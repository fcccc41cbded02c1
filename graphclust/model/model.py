"""`Model`, which places the new nodes of a graph in the clusters of an earlier fit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.data import Dataset
from graphclust.data.dataset import is_numeric
from graphclust.data.encoders import Encoder
from graphclust.data.formats.in_memory import as_dataset
from graphclust.data.ids import find_ids
from graphclust.data.loading import load_with
from graphclust.data.options import Options
from graphclust.data.tables.values import as_text, to_column
from graphclust.errors import InputError
from graphclust.model.drift import find_drift
from graphclust.model.prediction import CONFIDENCE_DECIMALS, Prediction
from graphclust.placement import Placer
from graphclust.placement.placer import NEW

# These say what to make of the data that is fitted, and new data needs none of them.
_OPTIONS_OF_FIT_ALONE = ("label_column", "name_column", "text_model", "knn", "kinds")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How the fitted data was read, which is how new data must be.

    Attributes
    ----------
    options : dict
        The reading options.
    encoders : list
        The fitted encoders, if the features came from a node table.
    id_column, weight_column : str or None
        The columns that had the nodes' ids and the edges' weights, if any had.
    """

    options: dict[str, Any]
    encoders: list[Encoder]
    id_column: str | None
    weight_column: str | None

    @classmethod
    def of(cls, dataset: Dataset) -> "Reading":
        """Return how `dataset` was read."""
        options = dict(dataset.options)
        for name in _OPTIONS_OF_FIT_ALONE:
            options.pop(name, None)
        return cls(
            options=options,
            encoders=dataset.encoders,
            id_column=_column_for("id", dataset),
            weight_column=_column_for("weight", dataset),
        )


@dataclass(frozen=True, kw_only=True)
class Model:
    """The clusters of a fitted graph, with all that is needed to place new nodes in them.

    A result has one as its ``model``, and `graphclust.load_model` opens a saved one.

    Attributes
    ----------
    method : str
        The name of the method that found the clusters.
    data : str
        The name of the data that it was fitted on.
    ids : ndarray of shape (n_known,)
        The known nodes.
    confidence : ndarray of shape (n_known,) or None
        The method's confidence in each one's cluster, if it gave any.
    reading : Reading
    placer : graphclust.placement.Placer

    Examples
    --------
    >>> import pandas as pd
    >>> import graphclust
    >>> edges = pd.DataFrame({"source": list("aabdde"), "target": list("bcceff")})
    >>> model = graphclust.run("louvain", edges, track=False, quiet=True).model
    >>> more = pd.DataFrame({"source": ["g", "g"], "target": ["e", "f"]})
    >>> model.predict(more).labels.tolist()
    [1, 1, 1]
    """

    method: str
    data: str
    ids: NDArray[Any] = field(repr=False)
    confidence: NDArray[Any] | None = field(repr=False)
    reading: Reading = field(repr=False)
    placer: Placer = field(repr=False)

    @property
    def labels(self) -> Labels:
        """Each known node's cluster, in the order of `ids`."""
        return self.placer.labels

    def predict(self, data: Any = None, features: Any = None, **read: Any) -> Prediction:
        """Give a cluster to every node of a graph. Those that the model knows keep theirs.

        Parameters
        ----------
        data, features, **read
            As for `graphclust.load`. They need hold only the new nodes and their edges. The
            reading options are those of the fit, unless they are given.
        """
        dataset = self.load(data, features, **read)
        has_ids = data is not None or _column_for("id", dataset)
        # Rows with neither ids nor edges are numbered from 0, but are not the known nodes 0, 1, ...
        rows = self.rows_of(node_keys(dataset)) if has_ids else np.full(dataset.graph.n_nodes, NEW)
        return self.predict_rows(dataset, rows)

    def predict_rows(self, dataset: Dataset, rows: Labels) -> Prediction:
        """Do the work of `predict`, given each node's position in `ids`, or -1."""
        placed = self.placer.place(dataset.graph, rows)
        is_new = rows == NEW
        confidence = placed.confidence
        if self.confidence is not None:
            confidence = np.where(is_new, confidence, self.confidence[rows])
        wanted = slice(dataset.n_wanted)
        table = dataset.node_frame().assign(
            cluster=placed.labels[wanted],
            confidence=confidence[wanted].round(CONFIDENCE_DECIMALS),
            new=is_new[wanted],
            unusual=placed.is_unusual[wanted],
        )
        drift = find_drift(self.placer, self.reading.encoders, dataset.graph, rows, placed)
        return Prediction(self.method, self.data, dataset, table, drift)

    def load(self, data: Any = None, features: Any = None, **read: Any) -> Dataset:
        """Read new data as the fitted data was read, with the same features."""
        if data is None and features is None:
            raise InputError("Give the data whose nodes are to be placed.")
        encoders = self.reading.encoders
        given = {name: value for name, value in read.items() if value is not None}
        loaded = as_dataset(data) if features is None else None
        if loaded is not None:
            if not encoders or loaded.encoders == encoders:
                return loaded
            if loaded.origin is not None:
                # Its own encoders have other scales and other words.
                given = Reading.of(loaded).options | given
                data, features = loaded.origin.get("data"), loaded.origin.get("features")

        options = self.reading.options | {"label_column": "none", "name_column": "none"} | given
        dataset = load_with(Options.parse(options), data, features, fitted=encoders)
        self._check_columns(dataset, is_weighed_as_fitted="weight_column" not in given)
        return dataset

    def rows_of(self, keys: NDArray[Any]) -> Labels:
        """Return each node's position in `ids`, or -1. The id 7 is the same as the id "7"."""
        if is_numeric(keys) and is_numeric(self.ids):
            return np.asarray(pd.Index(self.ids).get_indexer(keys))
        return find_ids(as_text(to_column(keys)), among=as_text(to_column(self.ids)))

    def _check_columns(self, dataset: Dataset, is_weighed_as_fitted: bool) -> None:
        """Refuse data that lacks the node table, the matrix or the weights that were fitted."""
        encoders = self.reading.encoders
        if encoders and not dataset.encoders:
            columns = dict.fromkeys(repr(encoder.column) for encoder in encoders)
            raise InputError(
                f"The model was fitted on a node table with the columns {', '.join(columns)}. "
                "Give such a table, as it is, with --features."
            )
        if self.placer.n_features and dataset.graph.features is None:
            raise InputError(
                f"The model was fitted on a matrix of {self.placer.n_features:,} features. Give "
                "such a matrix with --features."
            )
        rule = self.placer.rule
        column = self.reading.weight_column
        needs_weights = is_weighed_as_fitted and column and rule and rule.mean_weight is not None
        has_weights = dataset.graph.weighted or _column_for("weight", dataset)
        if needs_weights and dataset.graph.n_edges > 0 and not has_weights:
            raise InputError(
                f"The model was fitted with the weights in the column {column!r}, and these edges "
                "have none. Add it, or give --weight-column none to count each as 1."
            )


def node_keys(dataset: Dataset) -> NDArray[Any]:
    """Return what a model knows each node by: its id, and in two-mode data its side too."""
    sides = dataset.sides
    if sides is None:
        return dataset.ids
    # The dataset's own ids have the prefix only if the two sides have one in common.
    keys = pd.Series(dataset.ids).astype(str)
    others = keys[~sides.is_main]
    if not others.str.startswith(sides.prefix).all():
        keys[others.index] = sides.prefix + others
    return np.asarray(keys, dtype=object)


def _column_for(role: str, dataset: Dataset) -> str | None:
    return next((column.column for column in dataset.roles if column.role == role), None)
