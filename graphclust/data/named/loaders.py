"""Reading a named dataset's raw files with the loaders of PyG and OGB.

The loaders only parse. They download nothing, write nothing beside the raw files, and never see a
``processed`` folder, whose files they would unpickle.
"""

import os
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from graphclust.data.formats.libraries import from_pyg
from graphclust.data.named.catalogue import CATALOGUE, raw_file_names
from graphclust.data.named.planetoid import write_safe_copy
from graphclust.data.raw_graph import RawGraph, from_matrix
from graphclust.errors import GraphclustError
from graphclust.system.logs import ignore_pyg_import_warning


def read_with_loader(name: str, raw_folder: Path, scratch: Path) -> RawGraph:
    """Read the raw files of a dataset that has a ``loader``. The loader may write in `scratch`."""
    # OGB prints its progress, and PyG changes the filters of warnings, which this restores.
    with redirect_stdout(sys.stderr), warnings.catch_warnings():
        ignore_pyg_import_warning()
        if CATALOGUE[name]["loader"] == "OGB":
            return _read_with_ogb(name, raw_folder)
        return _read_with_pyg(name, raw_folder, scratch)


def _read_with_pyg(name: str, raw_folder: Path, scratch: Path) -> RawGraph:
    """Run a dataset class of PyG on the files in `raw_folder`."""
    from torch_geometric import datasets

    entry = CATALOGUE[name]
    if entry["loader"] == "Planetoid":
        for file_name in raw_file_names(name):
            write_safe_copy(raw_folder / file_name, scratch)
        raw_folder = scratch

    graphs = []

    class Loader(getattr(datasets, entry["loader"])):  # type: ignore[misc]
        raw_dir = str(raw_folder)

        def download(self) -> None:
            raise GraphclustError(
                f"This release of PyG needs other files for {name} than graphclust knows of: "
                f"{self.raw_file_names}. Install an earlier torch-geometric."
            )

        # PyG would write the graph to disk and read it back, which takes gigabytes for Reddit.
        def save(self, data_list: list[Any], path: str) -> None:
            graphs.extend(data_list)

        def load(self, path: str) -> None:
            pass

    Loader(str(scratch), **entry.get("arguments", {}))
    # The class is freed only by the garbage collector, so its list must not keep the tensors.
    graph = from_pyg(graphs.pop())
    if entry["size"]["features"] == 0:
        # PyG gives the airports an identity matrix, which says nothing about them.
        graph.features = None
    return graph


def _read_with_ogb(name: str, raw_folder: Path) -> RawGraph:
    """Read a graph with the function that OGB's dataset classes use.

    The classes themselves ask questions on standard input, and keep their result as a pickle.
    """
    graph = _import_ogb_reader()(str(raw_folder))[0]
    sources, targets = graph["edge_index"]
    # Booleans, so that a repeated edge does not add up to a weight of 2.
    adjacency = sp.csr_array(
        (np.ones(len(sources), dtype=bool), (sources, targets)), shape=(graph["num_nodes"],) * 2
    )
    labels = pd.read_csv(raw_folder / "node-label.csv.gz", header=None)[0].to_numpy()
    return from_matrix(name, adjacency, features=graph["node_feat"], labels=labels)


def _import_ogb_reader() -> Any:
    """Import OGB's reader, without the check for a newer release that OGB starts on import.

    OGB skips that check if it cannot import the package ``outdated``, and None in ``sys.modules``
    makes an import fail. It also sets an environment variable, which is taken back.
    """
    modules: dict[str, Any] = sys.modules
    outdated = modules.get("outdated")
    had_variable = "OUTDATED_IGNORE" in os.environ
    modules["outdated"] = None
    try:
        from ogb.io.read_graph_raw import read_csv_graph_raw
    finally:
        del modules["outdated"]
        if outdated is not None:
            modules["outdated"] = outdated
        if not had_variable:
            os.environ.pop("OUTDATED_IGNORE", None)
    return read_csv_graph_raw
