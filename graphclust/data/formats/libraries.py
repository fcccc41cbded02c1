"""Converting the graphs of igraph, AnnData and PyG. None is imported unless the user has it."""

import sys
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphclust.core.graph import pyg_adjacency, pyg_features
from graphclust.data.files import File
from graphclust.data.formats.networks import from_network
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph, from_matrix
from graphclust.data.tables import from_frame
from graphclust.data.tables.values import as_text, to_column
from graphclust.errors import InputError

# Where scanpy keeps the graph of neighbours, and the principal components that it was built from.
_GRAPH_KEY = "connectivities"
_COMPONENTS_KEY = "X_pca"


def is_instance_of(value: Any, module_name: str, class_name: str) -> bool:
    """Test an object's class without importing its library. None exists until that is imported."""
    module = sys.modules.get(module_name)
    return module is not None and isinstance(value, getattr(module, class_name))


def from_igraph(graph: Any, options: Options) -> RawGraph:
    """Convert an igraph graph. The attribute ``name`` holds the ids, if it has one."""
    import networkx as nx

    network = nx.MultiDiGraph() if graph.is_directed() else nx.MultiGraph()
    network.add_nodes_from((vertex.index, vertex.attributes()) for vertex in graph.vs)
    network.add_edges_from((*edge.tuple, edge.attributes()) for edge in graph.es)
    id_attribute = "name" if "name" in graph.vs.attributes() else None
    return from_network("the igraph graph", network, options, id_attribute)


def from_pyg(data: Any) -> RawGraph:
    """Convert a PyG ``Data``."""
    return from_matrix(
        "the PyG graph", pyg_adjacency(data), features=pyg_features(data), labels=pyg_labels(data)
    )


def pyg_labels(data: Any) -> Any:
    """Return a PyG ``Data``'s ``y``, unless it is the target of some task other than the nodes'."""
    y = getattr(data, "y", None)
    if y is None or y.shape not in ((data.num_nodes,), (data.num_nodes, 1)):
        return None
    return y.cpu().numpy()


def read_anndata(file: File) -> RawGraph:
    """Read an ``.h5ad`` file."""
    try:
        import anndata
    except ImportError:
        raise InputError("Reading it needs anndata: `pip install anndata`.") from None
    with file.unpacked() as path:
        return from_anndata(str(file), anndata.read_h5ad(path))


def from_anndata(name: str, data: Any) -> RawGraph:
    """Convert an AnnData. Its ``obs`` may give labels, but never features."""
    graph_keys = [key for key in data.obsp if key.endswith(_GRAPH_KEY)] or list(data.obsp)
    if _GRAPH_KEY in graph_keys:
        graph_keys = [_GRAPH_KEY]
    if len(graph_keys) > 1 or any(key.endswith("distances") for key in graph_keys):
        raise InputError(
            f"Its obsp has {', '.join(graph_keys)}. Store the edges' weights as {_GRAPH_KEY!r}."
        )
    has_components = _COMPONENTS_KEY in data.obsm
    features = np.asarray(data.obsm[_COMPONENTS_KEY]) if has_components else data.X
    adjacency = data.obsp[graph_keys[0]] if graph_keys else sp.csr_array((data.n_obs, data.n_obs))
    ids = as_text(to_column(pd.Series(data.obs_names))).combine_chunks()
    if not data.obs_names.is_unique:
        raise InputError("Its obs_names repeat. Call obs_names_make_unique() first.")

    graph = from_matrix(name, adjacency, ids=ids, has_numeric_ids=False, features=features)
    graph.needs_edges = not graph_keys
    if graph_keys:
        graph.notes.append(f"took the edges from obsp[{graph_keys[0]!r}]")
    if features is not None:
        source = f"obsm[{_COMPONENTS_KEY!r}]" if has_components else "X"
        graph.notes.append(f"took the features from {source}")
    if len(data.obs.columns) > 0:
        graph.attributes = from_frame(data.obs.reset_index(drop=True), name)
    return graph
