"""Reading the clusters that an earlier run wrote."""

from os import PathLike
from pathlib import Path

import pandas as pd

from graphclust.data.files import File, FileError, blame
from graphclust.data.formats.networks import NETWORK_SUFFIXES, read_network
from graphclust.data.options import Options
from graphclust.data.tables import read_table
from graphclust.data.tables.header import IDS
from graphclust.data.tables.values import matches
from graphclust.data.writing import unguarded
from graphclust.errors import InputError


def read_previous(source: str | PathLike[str]) -> pd.Series:
    """Each node's cluster, indexed by its id as text."""
    file = File(Path(source).expanduser())
    if not file.path.is_file():
        raise InputError(f"There is no file {source}.")
    with blame(file):
        if file.suffix in NETWORK_SUFFIXES:
            parts = read_network(file, Options(label_column="none"))
            if parts.ids is None or parts.attributes is None:
                raise InputError("Its nodes have no attribute called cluster.")
            table, ids = parts.attributes, parts.ids.to_pylist()
        else:
            table = read_table(file, "nodes", Options(header=True))
            id_column = next(iter(table.known(["node", *IDS])), None) or table.require("node")
            ids = list(map(unguarded, table.text(id_column).to_pylist()))
    column = table.require("cluster")
    numbers = table.text(column)
    for row in (~matches(numbers, r"^(-1|\d{1,9})([.,]00?)?$")).nonzero()[0].tolist():
        raise table.error(row, column, f"{numbers[row].as_py()!r} is not a cluster's number.")
    whole = numbers.to_pandas().str.replace(r"[.,]0*$", "", regex=True).astype("int64")
    rows = pd.DataFrame({"node": ids, "cluster": whole.to_numpy()}).drop_duplicates()
    for node in rows["node"][rows["node"].duplicated()]:
        raise FileError(f"{file}: the node {node!r} is in two clusters. Keep one row.")
    if not (rows["cluster"] >= 0).any():
        raise FileError(f"{file} holds no clusters.")
    return rows.set_index("node")["cluster"]
