"""Tables as people save them, read into columns of cells."""

from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from graphclust.data.files import File
from graphclust.data.limits import check_limit
from graphclust.data.options import Options
from graphclust.data.tables.delimited import read_delimited
from graphclust.data.tables.header import Purpose
from graphclust.data.tables.sheets import read_sheet
from graphclust.data.tables.table import Table, to_column
from graphclust.errors import InputError

__all__ = ["Table", "from_frame", "read_table"]

_UNREADABLE = {
    "a spreadsheet of another format. Save it as .xlsx or .csv": ".xls .xlsb .ods .numbers",
    "a pickle, which could run code. Save it as .npz or .csv": ".pkl .pickle .gpickle .pt",
    "an archive that is not a zip. Unpack it": ".tar .tgz .7z .rar .zst",
    "in a format that is not read. Save it as .graphml or .csv": ".json .net .dot .mat .pdf .gephi",
}


def read_table(file: File, purpose: Purpose, options: Options) -> Table:
    for problem, suffixes in _UNREADABLE.items():
        if file.suffix in suffixes.split():
            raise InputError(f"It is {problem}.")
    if file.suffix in (".xlsx", ".xlsm"):
        return read_sheet(file, purpose, options)
    if file.suffix in (".parquet", ".pq"):
        return _read_parquet(file)
    return read_delimited(file, purpose, options)


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """An index that is more than the row numbers becomes the first column."""
    if frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame))):
        named = [level or "index" for level in frame.index.names]
        frame = frame.reset_index(names=named, drop=bool(set(named) & set(frame)))
    return Table(name, [to_column(cells) for _, cells in frame.items()], list(map(str, frame)))


def _read_parquet(file: File) -> Table:
    with file.open() as stream:
        source = parquet.ParquetFile(stream)
        check_limit("columns", source.metadata.num_columns)
        check_limit("edges", source.metadata.num_rows)
        check_limit("values", source.metadata.num_rows * source.metadata.num_columns)
        table: pa.Table = source.read()
    names: list[Any] = [name.replace("__index_level_0__", "index") for name in table.column_names]
    return Table(str(file), table.columns, names)
