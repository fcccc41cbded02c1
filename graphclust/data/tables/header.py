"""Finding where a table starts, under any title, and the usual names of its columns."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.options import Options
from graphclust.data.tables.table import Cells, Table, as_text, simplified
from graphclust.errors import InputError, counted

Purpose: TypeAlias = Literal["edges", "nodes"]

ENDS = [
    pair.split(">")
    for pair in [
        "source>target",
        "from>to",
        "src>dst",
        "src>dest",
        "src>tgt",
        "src>trg",
        "src>target",
        "source>destination",
        "sourceid>targetid",
        "sourcenode>targetnode",
        "fromid>toid",
        "fromnode>tonode",
        "fromnodeid>tonodeid",
        "srcid>dstid",
        "startid>endid",
        "node1>node2",
        "nodea>nodeb",
        "id1>id2",
        "vertex1>vertex2",
        "origin>destination",
        "sender>receiver",
        "sender>recipient",
        "follower>followee",
        "citing>cited",
        "parent>child",
        "head>tail",
        "u>v",
    ]
]
WEIGHTS = [
    "weight",
    "weights",
    "w",
    "wt",
    "strength",
    "similarity",
    "value",
    "count",
    "frequency",
    "score",
]
IDS = ["id", "nodeid", "node", "vertex", "vertexid", "nodename", "key", "index"]
LABELS = [
    "label",
    "labels",
    "class",
    "classlabel",
    "truelabel",
    "groundtruth",
    "gt",
    "community",
    "cluster",
]

TITLE_ROWS = 40


class Start(NamedTuple):
    """The table's first row, its number of columns, and whether that row is surely the header."""

    row: int
    width: int
    is_header: bool


def find_start(rows: Sequence[Sequence[str]], purpose: Purpose, options: Options) -> Start:
    """Look at the first rows of a file. Blank lines and comments are given as empty rows."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("The file is empty, apart from blank lines or comments.")
    # On a tie, later rows are the likelier to be data.
    width = statistics.mode(len(row) for row, n in zip(rows[::-1], filled[::-1], strict=True) if n)
    top = [at for at in range(min(len(rows), TITLE_ROWS)) if filled[at]]
    for at in top if options.header is not False else []:
        if filled[at] > width / 2 and _names_the_roles(rows[at], purpose, options):
            return Start(at, max(width, len(rows[at])), True)

    usual = statistics.median(n for n in filled if n)
    for at in top:
        row, below = rows[at], {cell for later in rows[at + 1 :] for cell in later[:2]}
        # Neither pandas nor R names the column of row names, and R leaves out its place too.
        if purpose == "nodes" and filled[at] == width - 1 and at + 1 in top:
            is_pandas = len(row) == width and not row[0]
            if is_pandas or (len(row) == width - 1 > 1 and not any(map(str.isdigit, row))):
                return Start(at, width, options.header is not False)
        is_title = filled[at] <= max(usual / 2, usual > 1) or row[0].strip().endswith(":")
        # Words split at spaces can fill the columns by chance, but then a blank line follows.
        is_title |= len(row) != width and at == top[0] and at + 1 not in top
        is_edge = purpose == "edges" and len(row) == width and all(row[:2]) and below & {*row[:2]}
        if is_edge or not is_title:
            return Start(at, max(width, len(row)), options.header is True)
    return Start(filled.index(max(filled)), width, options.header is True)


def tidied(table: Table, start: Start, first: Sequence[str], above: Sequence[str]) -> Table:
    """Drop blank rows and the nameless empty columns at the right, and set the header if known.

    `table` holds the rows under the header if there surely is one, and otherwise all of them.
    """
    columns, names = list(table.columns), list(first) if start.is_header else []
    while len(columns) > 1 and not "".join(names[len(columns) - 1 :]).strip():
        if not (_equal(columns[-1][:1], "").all() and _equal(columns[-1], "").all()):
            break
        columns.pop()
    names = [""] * (len(columns) - len(names)) + names[: len(columns)]
    notes = (
        [f"skipped {counted(len(above), 'line')} above the table, from {above[0][:40]!r}"]
        if above
        else []
    )
    table = replace(table, columns=columns, header=names if start.is_header else None, notes=notes)
    # Files that were joined end to end repeat their header.
    for unwanted in ([""] * len(columns), table.header or []):
        same = np.full(len(table), bool(unwanted))
        for cells, text in zip(table.columns, unwanted, strict=False):
            if same.any():
                same &= _equal(cells, text.strip())
        table = table.keeping(~same)
    if not len(table):
        raise InputError("The table is empty: it has a header and no rows.")
    return table


def _equal(cells: Cells, text: str) -> NDArray[np.bool_]:
    """A chunk at a time, so that no copy of a long column is held."""
    chunks = [pc.equal(as_text(chunk), text) for chunk in cells.chunks]
    return np.asarray(pa.chunked_array(chunks, pa.bool_()))


def _names_the_roles(row: Sequence[str], purpose: Purpose, options: Options) -> bool:
    names = {simplified(cell) for cell in row}
    if purpose == "edges":
        asked = [options.source_column, options.target_column, options.weight_column]
        known = any({*pair} <= names for pair in ENDS[:-1])
    else:
        asked, known = [options.id_column, options.label_column], bool(names & {*IDS[:3]})
    return known or any(simplified(a) in names for a in asked if a and not a.isdigit())
