"""Telling the files that graphclust writes from a user's other files, by their contents.

Tables carry no mark, because other programs read them, and because those of earlier releases have
none. Each kind is known by its layout instead. A new column or caption must be added here, and none
may be removed, since users keep their old outputs.
"""

import csv
import re
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from graphclust.data.limits import LIMITS

# The title of a workbook's first sheet, which holds the table.
MAIN_SHEET = "graphclust"
# A workbook lists the sheets that we wrote in this custom property. No title can hold a slash.
_SHEETS_PROPERTY = "graphclust sheets"
_TITLE_SEPARATOR = "/"
# Workbooks of the first release have no such list, and some of these sheets.
_FIRST_RELEASE_SHEETS = [MAIN_SHEET, "summary", "links", "confusion", "changes"]

# The names of each table's columns, joined by commas.
_HEADERS = (
    r"node(,side)?,cluster(,cluster_\d)*(,confidence)?",
    r"node(,side)?(,dim_\d+)+",
    r"node(,side)?(,cluster_\d+)+",
    r"node(,side)?,cluster,confidence,new,unusual",
    r"node,change,(previous,cluster|a,b)",
    r"node,neighbour,dissimilarity",
    r"name,method,data,state,clusters,seeds,.*,run_id,params(,cautions)?",
)
_EDGE_WEIGHT_COLUMNS = ["source", "target", "weight"]
_GRAPHML_ATTRIBUTE = re.compile(rb"cluster(_\d)?|confidence|weight")

# This much from the start of a file is enough to hold what it is known by.
_HEAD_BYTES = 4096
_BENCH_CAPTION = r"(Mean \S+ (sample )?standard deviation in percent over|Scores in percent from) "
_BENCH_IN_LATEX = r"(% Needs .*\s+)?\\begin\{table\}\s+\\centering\s+\\caption\{" + _BENCH_CAPTION
_REPORT_POLICY = b"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# What a bench's diagram has in its metadata, in each format.
DIAGRAM_CREATOR = "graphclust bench"


def is_own_output(path: Path) -> bool:
    """Return whether an existing file is laid out as one of graphclust's outputs."""
    try:
        return _TEST_OF_SUFFIX[path.suffix.lower()](path)
    except Exception:
        # The file may hold anything, and each library has errors of its own for what it cannot
        # read. Whichever it is, the file is not known to be ours.
        return False


def record_sheets(book: Any) -> None:
    """Note an openpyxl workbook's sheets in it, so that any that a user adds can be told apart."""
    from openpyxl.packaging.custom import StringProperty

    titles = _TITLE_SEPARATOR.join(book.sheetnames)
    book.custom_doc_props.append(StringProperty(name=_SHEETS_PROPERTY, value=titles))


def _is_own_table(columns: Iterable[Any]) -> bool:
    header = ",".join(map(str, columns))
    return any(re.fullmatch(pattern, header) for pattern in _HEADERS)


def _has_both_directions(edges: pd.DataFrame) -> bool:
    """Tell learned edge weights from the many edge lists that have the same columns."""
    forwards = pd.MultiIndex.from_frame(edges[["source", "target"]])
    return bool(forwards.swaplevel().isin(forwards).all())


def _is_own_csv(path: Path) -> bool:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(iter(lambda: file.readline(LIMITS["bytes in a line"]), ""))
        columns = next(rows)
        if columns == _EDGE_WEIGHT_COLUMNS:
            return _has_both_directions(pd.read_csv(path, dtype=str, keep_default_na=False))
        if _is_own_table(columns):
            return True
        # A matrix of dissimilarities begins its rows and its columns with the same node.
        return columns[:2] == ["node", next(rows)[0]]


def _is_own_parquet(path: Path) -> bool:
    columns = pq.read_schema(path).names
    if columns == _EDGE_WEIGHT_COLUMNS:
        return _has_both_directions(pd.read_parquet(path))
    return _is_own_table(columns)


def _is_own_workbook(path: Path) -> bool:
    """Return whether a workbook is ours, with no sheet or column that a user has added."""
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        own_sheets = _FIRST_RELEASE_SHEETS
        if _SHEETS_PROPERTY in book.custom_doc_props.names:
            own_sheets = book.custom_doc_props[_SHEETS_PROPERTY].value.split(_TITLE_SEPARATOR)
        if not set(book.sheetnames).issubset(own_sheets):
            return False
        header = next(book[MAIN_SHEET].iter_rows(max_row=1, values_only=True))
    columns = [name for name in header if name is not None]
    return columns == _EDGE_WEIGHT_COLUMNS or _is_own_table(columns)


def _is_own_graphml(path: Path) -> bool:
    attributes = set(re.findall(rb'attr\.name="([^"]*)"', _head(path)))
    return b"cluster" in attributes and all(map(_GRAPHML_ATTRIBUTE.fullmatch, attributes))


def _is_own_matrix(path: Path) -> bool:
    matrix = np.load(path, mmap_mode="r", allow_pickle=False)
    is_square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    return bool(is_square and matrix.dtype.kind == "f")


def _is_own_markdown(path: Path) -> bool:
    return re.match(_BENCH_CAPTION.encode(), _head(path)) is not None


def _is_own_latex(path: Path) -> bool:
    return re.match(_BENCH_IN_LATEX.encode(), _head(path)) is not None


def _is_own_report(path: Path) -> bool:
    return _REPORT_POLICY in _head(path)


def _is_own_diagram(path: Path) -> bool:
    # A PDF has its metadata at the end.
    return DIAGRAM_CREATOR.encode() in path.read_bytes()


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


_TEST_OF_SUFFIX: dict[str, Callable[[Path], bool]] = {
    ".csv": _is_own_csv,
    ".parquet": _is_own_parquet,
    ".xlsx": _is_own_workbook,
    ".graphml": _is_own_graphml,
    ".npy": _is_own_matrix,
    ".md": _is_own_markdown,
    ".tex": _is_own_latex,
    ".html": _is_own_report,
    ".htm": _is_own_report,
    ".pdf": _is_own_diagram,
    ".png": _is_own_diagram,
    ".svg": _is_own_diagram,
}
