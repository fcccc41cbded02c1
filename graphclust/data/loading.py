"""Turning whatever the user calls their data into a `Dataset`."""

import os
import re
from pathlib import Path
from typing import Any

from graphclust.data.dataset import Dataset
from graphclust.data.npz import MAX_SIDE, read_npz
from graphclust.data.synthetic import generate
from graphclust.errors import InputError, unknown
from graphclust.graph import as_graph


def load(data: Any = "demo") -> Dataset:
    """Load a dataset.

    Parameters
    ----------
    data
        ``"demo"``, or ``"demo:N"`` for N nodes; the path of an ``.npz`` file; the name of one in
        the folder ``GRAPHCLUST_DATA``; or a `Dataset`, `Graph`, PyG ``Data``, networkx graph or
        adjacency matrix.

    Examples
    --------
    >>> load("demo:100").graph.n_nodes
    100
    """
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        return _from_name(os.fspath(data))
    graph = as_graph(data)
    if hasattr(data, "edge_index"):
        # A y that has no row per node is a target of some other task.
        per_node = data.y is not None and data.y.shape in ((graph.n_nodes,), (graph.n_nodes, 1))
        return Dataset(graph, data.y.cpu().numpy() if per_node else None)
    if hasattr(data, "nodes"):
        return Dataset(graph, ids=[str(node) for node in data.nodes])
    return Dataset(graph)


def _from_name(name: str) -> Dataset:
    if demo := re.fullmatch(r"demo(?::(\d+))?", name):
        if demo[1] and int(demo[1]) > MAX_SIDE:
            raise InputError(f"{name} is past the limit of {MAX_SIDE:,} nodes.")
        dataset = generate(int(demo[1])) if demo[1] else generate()
        dataset.name = dataset.source = name
        return dataset

    path = Path(name).expanduser()
    if path.is_file():
        if path.suffix.lower() != ".npz":
            raise InputError(f"Cannot read {name}: graphs are read from .npz files.")
        return read_npz(path)

    folder = os.environ.get("GRAPHCLUST_DATA")
    named = {file.stem: file for file in Path(folder).expanduser().glob("*.npz")} if folder else {}
    if name in named:
        dataset = read_npz(named[name])
        dataset.source = name
        return dataset
    if path.suffix or len(path.parts) > 1:
        beside = [str(file) for file in path.parent.glob("*.npz")]
        raise unknown("file", name, beside) if beside else InputError(f"There is no file {name}.")
    where = f"names a file NAME.npz in {folder}" if folder else "needs GRAPHCLUST_DATA to be set"
    raise unknown("dataset", name, ["demo", *named], f"Any other dataset {where}.")
