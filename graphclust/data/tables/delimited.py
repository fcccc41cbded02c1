"""CSV, TSV and whitespace-separated text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from graphclust.data.files import File
from graphclust.data.limits import LIMITS, check_limit
from graphclust.data.options import Options
from graphclust.data.tables.header import Purpose, find_start, tidied
from graphclust.data.tables.table import HEAD_ROWS, Table
from graphclust.errors import InputError

# "#python" may be an id, so a comment's mark is followed by a space.
_COMMENT = re.compile(r"^ *(?:[#%]+(?: .*)?|```\w*|sep=.)$", re.MULTILINE)
_EDGE_DATA = re.compile(r"^(\S+ \S+) \{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}$", re.MULTILINE)


def read_delimited(file: File, purpose: Purpose, options: Options) -> Table:
    text = _Text(file, options)
    head = list(islice(text.records(), HEAD_ROWS))
    start = find_start([row for _, row in head], purpose, options)
    check_limit("columns", start.width)
    above, body = head[: start.row], start.row + start.is_header

    def rows() -> Iterator[tuple[int, list[str]]]:
        """The slow way through the file, taken only to name the line of a mistake."""
        for line, row in islice(text.records(), body, None):
            if len(row) == start.width:
                yield line, row
            elif "".join(row).strip():
                raise InputError(
                    f"line {line} has {len(row)} cells where the table has {start.width}: "
                    f"{text.delimiter.join(row)[:80]!r}. Mend the line, quote any cell that "
                    f"holds {text.delimiter!r}, or give --delimiter."
                )

    def on_odd_row(row: Any) -> str:
        empty = not row.text.strip(f" \t{text.delimiter}") or _COMMENT.fullmatch(row.text)
        return "skip" if empty else "error"

    names = list(map(str, range(start.width)))
    try:
        columns = arrow_csv.read_csv(
            io.BufferedReader(_Utf8(text.blocks(skip=head[body - 1][0] if body else 0))),
            arrow_csv.ReadOptions(
                column_names=names, block_size=LIMITS["bytes in a line"], use_threads=False
            ),
            arrow_csv.ParseOptions(
                delimiter=text.delimiter, newlines_in_values=True, invalid_row_handler=on_odd_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid:
        if sum(1 for _ in rows()):
            raise
        columns = [pa.chunked_array([], pa.string())] * start.width
    check_limit("edges", len(columns[0]))
    table = Table(
        str(file),
        columns,
        None,
        lambda row: f"line {next(islice(rows(), row, None))[0]}",
        delimiter=text.delimiter,
    )
    if len(table) and table.row(len(table) - 1)[-1].count("\n") > 1:
        # A quote that is never closed swallows the rest of the file.
        list(text.records(strict=True))
    titles = [" ".join(row).strip() for _, row in above]
    return tidied(table, start, head[start.row][1], [title for title in titles if title])


class _Text:
    """A file's lines, in the plain form that a CSV parser takes. None is added or removed."""

    def __init__(self, file: File, options: Options) -> None:
        self._file, self._encoding = file, options.encoding
        self.delimiter = options.delimiter or _sniff(next(self._whole_lines(), ""))

    def blocks(self, skip: int = 0) -> Iterator[str]:
        for block in self._whole_lines():
            if skip:
                *skipped, block = block.split("\n", skip)
                skip -= len(skipped)
            if self.delimiter in " \t" and any(mark in block for mark in "#%`"):
                block = _COMMENT.sub("", block)
            if self.delimiter == " ":
                block = _single_spaced(block)
            elif f'{self.delimiter} "' in block:
                # A space before an opening quote would make the quotes part of the cell.
                gap = f'({re.escape(self.delimiter)}) +(?=")|("[^"]*")'
                block = re.sub(gap, r"\1\2", block)
            yield block

    def records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line that it ends on. A comment is an empty row."""
        csv.field_size_limit(LIMITS["bytes in a line"])
        lines = (line for block in self.blocks() for line in io.StringIO(block))
        reader, line = csv.reader(lines, delimiter=self.delimiter, strict=strict), 0
        try:
            for row in reader:
                line = reader.line_num
                yield line, [] if _is_remark(row) else row
        except csv.Error:
            raise InputError(f'line {line + 1} has a " that is never closed. Remove it.') from None

    def _whole_lines(self) -> Iterator[str]:
        newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
        for piece in self._file.text(self._encoding):
            lines, end, rest = (rest + newlines.decode(piece)).rpartition("\n")
            check_limit("bytes in a line", len(rest))
            # networkx writes each edge's attributes as a Python dict.
            if lines.endswith("}"):
                lines = _EDGE_DATA.sub(lambda edge: f"{edge[1]} {edge[2] or 1}", lines)
            if end:
                yield lines + end
        if rest:
            yield rest + "\n"


def _is_remark(row: list[str]) -> bool:
    """A comment may hold the delimiter, which Excel's hint does."""
    return bool(row and ((_COMMENT.fullmatch(row[0]) and row[0] != "#") or row[0] == "sep="))


def _single_spaced(text: str) -> str:
    """Runs of spaces and tabs become one space, except within quotes and at a line's ends."""
    parts = text.split('"')
    for at in range(0, len(parts), 2):
        part = parts[at].replace("\t", " ")
        while "  " in part:
            part = part.replace("  ", " ")
        parts[at] = part.replace(" \n", "\n").replace("\n ", "\n")
    return '"'.join(parts).lstrip(" ")


def _sniff(text: str) -> str:
    from clevercsv import Detector

    lines = [line for line in _COMMENT.sub("", text[: 2**20]).split("\n") if line.strip()][:100]
    # Detection is slow, so a wide table gives only a few lines.
    lines = lines[: max(5, 2**14 // max(map(len, lines), default=1))]
    sample = "\n".join(re.sub(" +", " ", line.strip(" ")) for line in lines).replace("\0", "")
    dialect = Detector().detect(sample, delimiters=list(",;\t| "))
    return str(getattr(dialect, "delimiter", "") or ",")


class _Utf8(io.RawIOBase):
    """Text in pieces, as a file."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._unread = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._pieces, "").encode())
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size
