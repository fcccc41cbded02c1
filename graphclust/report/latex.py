"""A table of results as LaTeX, for a paper that loads the package booktabs."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from graphclust.report.tables import Emphasis, Field, ResultTable, escape_around

# A float cannot break across pages. With a long caption, this many lines of rows and notes fill a
# page of the class ``article``, whose pages are among the smallest. A line of notes there holds
# about this many characters.
MAX_LINES_IN_FLOAT = 36
CHARACTERS_IN_LINE = 80

type Section = tuple[str, list[list[Field]]]

# pdfLaTeX stops at these characters unless they are written as math.
_GREEK_LETTERS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SYMBOLS = {"±": "pm", "≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "∞": "infty", "→": "to"}

_EMPHASIS = Emphasis(best=r"\textbf{{{}}}", second=r"\underline{{{}}}")
_MINUS_SIGN = re.compile(r"(?<![^\s(=])-(?=\d)|\N{MINUS SIGN}")
# This sets the box that holds the table, shrunk to the line if need be and if graphicx is loaded.
_SHRINK_TO_FIT = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
)


def _greek_character(command: str) -> str:
    """Return the letter that a command such as ``lambda`` or ``Delta`` stands for."""
    case = "SMALL" if command.islower() else "CAPITAL"
    # Unicode spells this one letter differently.
    letter = command.upper().replace("LAMBDA", "LAMDA")
    return unicodedata.lookup(f"GREEK {case} LETTER {letter}")


_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{_greek_character(command): rf"$\{command}$" for command in _GREEK_LETTERS.split()},
        **{symbol: rf"$\{command}$" for symbol, command in _SYMBOLS.items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as part of the preceding line break.
        "[": "{[}",
        "*": "{*}",
        "†": r"$^\dagger$",
    }
)


@dataclass
class _Float:
    """The part of a table that one ``table`` environment holds."""

    sections: list[Section] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    n_lines: int = 0


def as_latex(table: ResultTable) -> str:
    """Format the table as a ``table`` environment, or as several if it is longer than a page."""
    formulas = {formula: formula for formula in table.formulas}
    escape = partial(escape_around, formulas=formulas, escape=_escape)
    label = "tab:" + (re.sub(r"[^A-Za-z0-9]+", "-", table.name).strip("-") or "bench")
    lines = [r"% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to fit."]
    for number, contents in enumerate(_split_into_floats(table)):
        lines += [r"\begin{table}", r"\centering"]
        if number == 0:
            lines += [rf"\caption{{{escape(table.caption_with_marks())}}}", rf"\label{{{label}}}"]
        else:
            lines.append(rf"\caption{{Table~\ref{{{label}}}, continued.}}")
        if contents.sections:
            lines += [
                r"\smallskip\small\setlength{\tabcolsep}{4pt}",
                r"\sbox0{%",
                *_tabular(table, contents.sections, escape),
                "}",
                _SHRINK_TO_FIT,
                r"\usebox0",
            ]
        if contents.notes:
            lines.append(r"\par\smallskip\footnotesize\raggedright")
            lines += [escape(note) + r"\par" for note in contents.notes]
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _split_into_floats(table: ResultTable) -> list[_Float]:
    """Share the table among floats. A section is divided only if it exceeds a whole one."""
    floats: list[_Float] = []

    def float_with_room(n_lines: int) -> _Float:
        if not floats or floats[-1].n_lines + n_lines > MAX_LINES_IN_FLOAT:
            floats.append(_Float())
        floats[-1].n_lines += n_lines
        return floats[-1]

    # A section's title takes a line too.
    longest = MAX_LINES_IN_FLOAT - 1
    for title, rows in table.sections.items():
        for start in range(0, len(rows), longest):
            part = rows[start : start + longest]
            float_with_room(len(part) + 1).sections.append((title, part))
    for note in table.notes:
        float_with_room(math.ceil(len(note) / CHARACTERS_IN_LINE)).notes.append(note)
    return floats


def _tabular(
    table: ResultTable, sections: list[Section], escape: Callable[[str], str]
) -> list[str]:
    """Return the lines of a ``tabular`` environment: the header, and then each section."""
    has_one_section = len(table.sections) == 1
    header = table.header_of(sections[0][0]) if has_one_section else table.header
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        _row([escape(heading) for heading in header]),
    ]
    for title, rows in sections:
        lines.append(r"\midrule")
        if not has_one_section:
            lines.append(
                _row([rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{escape(title)}}}}}"])
            )
        lines += [_row([_EMPHASIS.apply(cell, escape) for cell in row]) for row in rows]
    return [*lines, r"\bottomrule", r"\end{tabular}%"]


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escape(text: str) -> str:
    # pdfLaTeX knows an accented letter only as one character, and some file systems store two.
    escaped = unicodedata.normalize("NFC", text).translate(_ESCAPES)
    # Two hyphens, as in an option's name, would be joined into a dash.
    return _MINUS_SIGN.sub("$-$", escaped).replace("--", "-{}-")
