"""Reading the clusters that an earlier run wrote, for the option ``--previous``."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphclust.data.files import File, FileError, errors_naming
from graphclust.data.formats.networks import NETWORK_SUFFIXES, read_network
from graphclust.data.options import Options
from graphclust.data.raw_graph import Sides
from graphclust.data.tables import Table, read_table
from graphclust.data.tables.column_names import ID_NAMES
from graphclust.data.tables.values import matches
from graphclust.data.writing import unescape_formula
from graphclust.errors import InputError

# A cluster's number, or -1 for noise. A spreadsheet may have added decimals, as in 3.0 or 3,00.
_CLUSTER_NUMBER = r"^(-1|\d{1,9})([.,]00?)?$"


def read_previous(source: str | PathLike[str]) -> pd.Series:
    """Read a table or a network file that has a column or an attribute called ``cluster``.

    Returns each node's cluster, indexed by the node's id as text.
    """
    file = File(Path(source).expanduser())
    if not file.path.is_file():
        raise InputError(f"There is no file {source}.")
    with errors_naming(file):
        ids, table = _read_ids_and_table(file)
    rows = pd.DataFrame({"node": ids, "cluster": _read_clusters(table)}).drop_duplicates()
    repeated_nodes = rows["node"][rows["node"].duplicated()]
    if len(repeated_nodes) > 0:
        node = repeated_nodes.iloc[0]
        raise FileError(f"{file}: the node {node!r} is in two clusters. Keep one row.")
    if not (rows["cluster"] >= 0).any():
        raise FileError(f"{file} holds no clusters.")
    return rows.set_index("node")["cluster"]


def _read_ids_and_table(file: File) -> tuple[list[str], Table]:
    """Return the nodes' ids, and a table with a row for each of them."""
    if file.suffix in NETWORK_SUFFIXES:
        graph = read_network(file, Options(label_column="none"))
        if graph.ids is None or graph.attributes is None:
            raise InputError("Its nodes have no attribute called cluster.")
        return graph.ids.to_pylist(), graph.attributes
    table = read_table(file, "nodes", Options(header=True))
    candidates = table.columns_called(["node", *ID_NAMES])
    # Without a candidate, `require` raises the error that lists the table's columns.
    id_column = candidates[0] if candidates else table.require("node")
    ids = pd.Series([unescape_formula(cell) for cell in table.text(id_column).to_pylist()])
    if "side" in table.names:
        # Both sides of two-mode data were written, and they may have ids in common.
        sides = Sides("both", np.array(table.text("side").to_pylist()) == "target")
        if ids[sides.is_target].isin(ids[sides.is_main]).any():
            ids[sides.is_target] = sides.prefix + ids[sides.is_target]
    return ids.tolist(), table


def _read_clusters(table: Table) -> NDArray[np.int64]:
    """Return the column ``cluster`` as integers."""
    column = table.require("cluster")
    text = table.text(column)
    is_valid = matches(text, _CLUSTER_NUMBER)
    if not is_valid.all():
        row = np.argmin(is_valid)
        raise table.cell_error(row, column, f"{text[row].as_py()!r} is not a cluster's number.")
    without_decimals = text.to_pandas().str.replace(r"[.,]0*$", "", regex=True)
    return np.asarray(without_decimals.astype("int64"))
