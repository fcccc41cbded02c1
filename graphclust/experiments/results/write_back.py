"""Writing each node's cluster onto the user's own object, matching the nodes by their ids."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphclust.core.graph import Labels
from graphclust.data.dataset import Dataset
from graphclust.data.formats.libraries import is_instance_of
from graphclust.data.ids import find_ids, find_repeats
from graphclust.data.tables.column_names import ID_NAMES, simplify_name
from graphclust.data.tables.values import as_text, to_column
from graphclust.errors import InputError

# A message quotes this many ids.
_IDS_SHOWN = 3


def write_back[Target](target: Target, dataset: Dataset, clusters: pd.DataFrame) -> Target:
    """Add each column of `clusters` to `target`, in place, and return `target`.

    `clusters` has a row for each row of ``dataset.node_frame()``. Nested numbers are text.
    """
    writers = {
        ("pandas", "DataFrame"): _write_to_frame,
        ("networkx", "Graph"): _write_to_networkx,
        ("igraph", "Graph"): _write_to_igraph,
        ("anndata", "AnnData"): _write_to_anndata,
        ("torch_geometric.data", "Data"): _write_to_pyg,
    }
    for (module_name, class_name), write in writers.items():
        if is_instance_of(target, module_name, class_name):
            write(target, _Matcher(dataset, clusters))
            return target
    raise InputError(
        "Expected a pandas frame, a graph of networkx, igraph or PyG, or an AnnData, got "
        f"{type(target).__name__}."
    )


class _Matcher:
    """Looks up the clusters of an object's nodes.

    Attributes
    ----------
    id_columns : list of str
        The columns or attributes that the dataset's ids were read from.
    columns : list of str
        The names to write the clusters under.
    n_nodes : int
        The number of nodes that have a cluster.
    """

    def __init__(self, dataset: Dataset, clusters: pd.DataFrame) -> None:
        self._ids = _as_ids(dataset.node_frame()["node"])
        if len(find_repeats(self._ids)) > 0:
            raise InputError(
                "The two sides of the data have ids in common, so an id does not tell which node "
                "is meant. Merge the table of assignments on its columns node and side."
            )
        self._clusters = clusters.convert_dtypes()
        self.id_columns = [role.column for role in dataset.roles if role.role == "id"]
        self.columns = list(clusters.columns)
        self.n_nodes = len(clusters)

    def rows_of(self, ids: Iterable[Any]) -> Labels:
        """Return the row of each id, or -1 for one that was not clustered."""
        return find_ids(_as_ids(ids), among=self._ids)

    def clusters_of(self, ids: Iterable[Any]) -> pd.DataFrame:
        """Return a row for each id, which is empty if it was not clustered."""
        rows = self.rows_of(ids)
        if not (rows >= 0).any():
            theirs, ours = (some[:_IDS_SHOWN].to_pylist() for some in (_as_ids(ids), self._ids))
            raise InputError(
                f"None of the object's ids, such as {theirs}, is among those that were clustered, "
                f"such as {ours}."
            )
        return self._clusters.reindex(rows).reset_index(drop=True)

    def refuse_to_replace(self, id_column: Any) -> None:
        """Raise an error if the clusters would be written over the ids."""
        if id_column in self.columns:
            raise InputError(f"{id_column!r} holds the ids. Choose another column.")


def _as_ids(values: Iterable[Any]) -> pa.Array:
    return as_text(to_column(values)).combine_chunks()


def _write_to_frame(frame: pd.DataFrame, matcher: _Matcher) -> None:
    ids = _ids_of_frame(frame, matcher)
    matcher.refuse_to_replace(ids.name)
    for name, values in matcher.clusters_of(ids).items():
        frame[name] = values.array if values.hasnans else values.to_numpy()


def _ids_of_frame(frame: pd.DataFrame, matcher: _Matcher) -> pd.Series | pd.Index:
    """Find a frame's ids: where they were read from, or under a usual name, or in its index."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    candidates = [*levels, *(values for _, values in frame.items())]
    for name in [*map(simplify_name, matcher.id_columns), *ID_NAMES]:
        for values in candidates:
            if values.name is not None and simplify_name(str(values.name)) == name:
                return values
    # An index of plain numbers may only count the rows. Text cannot be matched by accident.
    for values in candidates:
        if not pd.api.types.is_numeric_dtype(values) and (matcher.rows_of(values) >= 0).any():
            is_index = isinstance(values, pd.Index)
            if is_index or values.is_unique:
                return values
    return levels[0]


def _write_to_networkx(graph: Any, matcher: _Matcher) -> None:
    ids = [str(node) for node in graph]
    for name in matcher.id_columns:
        stored = [attributes.get(name) for attributes in graph.nodes.values()]
        if None not in stored:
            matcher.refuse_to_replace(name)
            ids = stored
    for name, values in matcher.clusters_of(ids).items():
        for attributes, value in zip(graph.nodes.values(), _as_list(values), strict=True):
            # GraphML cannot hold None, and an earlier cluster must not be left standing.
            if value is None:
                attributes.pop(name, None)
            else:
                attributes[name] = value


def _write_to_igraph(graph: Any, matcher: _Matcher) -> None:
    ids = list(range(graph.vcount()))
    for name in [*matcher.id_columns, "name"]:
        if name in graph.vs.attributes():
            matcher.refuse_to_replace(name)
            ids = graph.vs[name]
            break
    for name, values in matcher.clusters_of(ids).items():
        graph.vs[name] = _as_list(values)


def _write_to_anndata(data: Any, matcher: _Matcher) -> None:
    """Write categories of text, in the order of their numbers, as scanpy's own clusterings do."""
    for name, values in matcher.clusters_of(data.obs_names).items():
        text = values.astype(object).map(str, na_action="ignore")
        categories = sorted(text.dropna().unique(), key=lambda one: list(map(int, one.split("."))))
        data.obs[name] = pd.Categorical(text, categories=categories)


def _write_to_pyg(data: Any, matcher: _Matcher) -> None:
    """Write a tensor. PyG's nodes are known by their rows, or in a sampled graph by ``n_id``."""
    import torch

    is_sample = "n_id" in data and data.num_nodes != matcher.n_nodes
    ids = data.n_id.cpu().numpy() if is_sample else np.arange(data.num_nodes)
    if (matcher.rows_of(ids) < 0).any() or not (is_sample or data.num_nodes == matcher.n_nodes):
        raise InputError(
            f"The PyG graph's {data.num_nodes:,} nodes, which are numbered from 0, are not the "
            f"{matcher.n_nodes:,} that were clustered."
        )
    device = None if data.edge_index is None else data.edge_index.device
    for name, values in matcher.clusters_of(ids).items():
        # A tensor cannot hold "3.1", so a deeper level has the number within the parent.
        numbers = values.astype(str).str.rpartition(".")[2].astype(np.int64)
        data[name] = torch.tensor(numbers.to_numpy(), device=device)


def _as_list(values: pd.Series) -> list[Any]:
    return [None if value is pd.NA else value for value in values.tolist()]
