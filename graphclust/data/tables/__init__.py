"""Reading tables from delimited text, Excel workbooks, Parquet files and pandas frames."""

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from graphclust.data.files import File
from graphclust.data.limits import check_limit
from graphclust.data.options import Options
from graphclust.data.tables.delimited import read_delimited
from graphclust.data.tables.header import Purpose
from graphclust.data.tables.sheets import WORKBOOK_SUFFIXES, read_sheet
from graphclust.data.tables.table import Table
from graphclust.data.tables.values import to_column
from graphclust.errors import InputError

__all__ = ["Table", "from_frame", "read_table"]

# A file with an unknown suffix is read as text. These would give a confusing message if they were.
_REFUSED_SUFFIXES = {
    (".xls", ".xlsb", ".ods", ".numbers"): (
        "It is a spreadsheet of another format. Save it as .xlsx or .csv."
    ),
    (".pkl", ".pickle", ".gpickle", ".pt"): (
        "It is a pickle, which could run code. Save it as .npz or .csv."
    ),
    (".tar", ".tgz", ".7z", ".rar", ".zst"): "It is an archive that is not a zip. Unpack it.",
    (".json", ".net", ".dot", ".mat", ".h5ad", ".pdf", ".gephi"): (
        "It is in a format that is not read as a table. Save it as .graphml or .csv."
    ),
}


def read_table(file: File, purpose: Purpose, options: Options) -> Table:
    """Read a table of edges or of nodes, in the format that the file's suffix names."""
    for suffixes, message in _REFUSED_SUFFIXES.items():
        if file.suffix in suffixes:
            raise InputError(message)
    if file.suffix in WORKBOOK_SUFFIXES:
        return read_sheet(file, purpose, options)
    if file.suffix in (".parquet", ".pq"):
        return _read_parquet(file)
    return read_delimited(file, purpose, options)


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Convert a pandas frame. Any index but the default one becomes the first column."""
    has_default_index = frame.index.names == [None] and frame.index.equals(
        pd.RangeIndex(len(frame))
    )
    if not has_default_index:
        index_names = [level or "index" for level in frame.index.names]
        is_also_a_column = bool(set(index_names) & set(frame.columns))
        frame = frame.reset_index(names=index_names, drop=is_also_a_column)
    columns = [to_column(series) for _, series in frame.items()]
    return Table(name, columns, header=[str(label) for label in frame.columns])


def _read_parquet(file: File) -> Table:
    """Read a Parquet file, after checking the size that its metadata states."""
    with file.open() as stream:
        source = parquet.ParquetFile(stream)
        check_limit("columns", source.metadata.num_columns)
        check_limit("edges", source.metadata.num_rows)
        check_limit("values", source.metadata.num_rows * source.metadata.num_columns)
        content: pa.Table = source.read()
    # pandas stores an index that has no name as the column __index_level_0__.
    header = [name.replace("__index_level_0__", "index") for name in content.column_names]
    return Table(str(file), content.columns, header)
