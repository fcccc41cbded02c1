"""The lines of a delimited text file, rewritten in the plain form that a CSV parser expects."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from graphclust.data.files import File
from graphclust.data.limits import LIMITS, check_limit
from graphclust.data.options import Options
from graphclust.errors import InputError

# A line that is a comment, a Markdown code fence, or Excel's hint "sep=;". A comment's mark must
# be followed by a space or end the line, because "#python" may be an id.
COMMENT = re.compile(r"^ *(?:[#%]+(?: .*)?|```\w*|sep=.)$", re.MULTILINE)

# A line from networkx's write_edgelist, such as "a b {'weight': np.float64(0.5)}".
_NETWORKX_EDGE = re.compile(
    r"^(?P<endpoints>\S+ \S+) \{(?:.*'weight': (?:np\.\w+\()?(?P<weight>[^,})]+))?.*\}$",
    re.MULTILINE,
)

_DELIMITERS = [",", ";", "\t", "|", " "]
# Detecting the delimiter is slow, so it is done on a sample, whose sizes are a judgement. The
# sample comes from the file's first characters. It is the first lines, and fewer if they are long.
_SNIFF_WITHIN_CHARACTERS = 2**20
_SNIFF_MAX_LINES = 100
_SNIFF_MIN_LINES = 5
_SNIFF_SAMPLE_CHARACTERS = 2**14


class Record(NamedTuple):
    """A row of cells, and the number of the line on which it ends, counted from 1."""

    line: int
    cells: list[str]


class DelimitedText:
    """A text file that can be read several times, as blocks of lines or as rows of cells.

    Lines are rewritten but never added or removed, so their numbers are those in the user's file.

    Attributes
    ----------
    delimiter : str
        The one that the user gave, or else the one that was detected. A space stands for any run
        of spaces and tabs.
    """

    def __init__(self, file: File, options: Options) -> None:
        self._file = file
        self._encoding = options.encoding
        self.delimiter = options.delimiter or _detect_delimiter(next(self._whole_lines(), ""))

    def blocks(self, skip_lines: int = 0) -> Iterator[str]:
        """Yield the text in blocks of whole lines, leaving out the first `skip_lines`."""
        for block in self._whole_lines():
            if skip_lines > 0:
                *skipped, block = block.split("\n", skip_lines)
                skip_lines -= len(skipped)
            # A comment's words could pass for a row's cells. The search for a mark comes first
            # because it is much faster than the pattern.
            if self.delimiter in " \t" and any(mark in block for mark in "#%`"):
                block = COMMENT.sub("", block)
            if self.delimiter == " ":
                block = _collapse_spaces(block)
            elif f'{self.delimiter} "' in block:
                block = _strip_spaces_before_quotes(block, self.delimiter)
            yield block

    def top_comments(self) -> list[str]:
        """Return the comments that the file starts with, without their marks."""
        comments = []
        for line in io.StringIO(next(self._whole_lines(), "")):
            if line.strip() and not COMMENT.fullmatch(line.rstrip("\n")):
                break
            comments.append(line.strip().lstrip("#% "))
        return [comment for comment in comments if comment]

    def records(self, strict: bool = False) -> Iterator[Record]:
        """Yield each row, using Python's parser, which is slower than Arrow's but counts lines.

        A comment is given as a row without cells. With `strict`, bad quoting is an error.
        """
        csv.field_size_limit(LIMITS["bytes in a line"])
        lines = (line for block in self.blocks() for line in io.StringIO(block))
        reader = csv.reader(lines, delimiter=self.delimiter, strict=strict)
        last_line = 0
        try:
            for cells in reader:
                last_line = reader.line_num
                yield Record(last_line, [] if _is_comment(cells) else cells)
        except csv.Error:
            raise InputError(
                f'line {last_line + 1} has a " that is never closed. Remove it.'
            ) from None

    def _whole_lines(self) -> Iterator[str]:
        """Yield the decoded text in blocks that each end with a newline, of the Unix kind."""
        newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
        unfinished_line = ""
        for piece in self._file.text(self._encoding):
            text = unfinished_line + newline_decoder.decode(piece)
            lines, newline, unfinished_line = text.rpartition("\n")
            check_limit("bytes in a line", len(unfinished_line))
            if lines.endswith("}"):
                lines = _NETWORKX_EDGE.sub(_endpoints_and_weight, lines)
            if newline:
                yield lines + newline
        if unfinished_line:
            yield unfinished_line + "\n"


def _endpoints_and_weight(edge: re.Match[str]) -> str:
    """Rewrite an edge from networkx as three cells. Without a weight of its own it has 1."""
    return f"{edge['endpoints']} {edge['weight'] or 1}"


def _is_comment(cells: list[str]) -> bool:
    """Tell whether a row is a comment, which the parser has split if it held the delimiter."""
    # A lone "#" is a usual name for a column of row numbers.
    if not cells or cells[0] == "#":
        return False
    return cells[0] == "sep=" or COMMENT.fullmatch(cells[0]) is not None


def _collapse_spaces(text: str) -> str:
    """Outside quotes, make each run of spaces and tabs one space, and trim every line."""
    pieces = text.split('"')
    # The pieces at even indices are outside quotes.
    for index in range(0, len(pieces), 2):
        piece = pieces[index].replace("\t", " ")
        while "  " in piece:
            piece = piece.replace("  ", " ")
        pieces[index] = piece.replace(" \n", "\n").replace("\n ", "\n")
    return '"'.join(pieces).lstrip(" ")


def _strip_spaces_before_quotes(text: str, delimiter: str) -> str:
    """Turn ``a, "b"`` into ``a,"b"``, since the space would make the quotes part of the cell."""
    spaces_before_quote = f'({re.escape(delimiter)}) +(?=")'
    # Quoted text is matched too, and put back as it is, so that nothing inside it changes.
    quoted_text = '("[^"]*")'
    return re.sub(f"{spaces_before_quote}|{quoted_text}", r"\1\2", text)


def _detect_delimiter(text: str) -> str:
    """Guess the delimiter from the start of a file. It is a comma if nothing suggests another."""
    from clevercsv import Detector

    uncommented = COMMENT.sub("", text[:_SNIFF_WITHIN_CHARACTERS])
    lines = [line for line in uncommented.split("\n") if line.strip()][:_SNIFF_MAX_LINES]
    longest = max(map(len, lines), default=1)
    n_lines = max(_SNIFF_MIN_LINES, _SNIFF_SAMPLE_CHARACTERS // longest)
    # Spaces that only align the columns would be counted as empty cells.
    sample = "\n".join(re.sub(" +", " ", line.strip(" ")) for line in lines[:n_lines])
    dialect = Detector().detect(sample.replace("\0", ""), delimiters=_DELIMITERS)
    if dialect is None or not dialect.delimiter:
        return ","
    return str(dialect.delimiter)
