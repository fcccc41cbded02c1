"""A table of results, and its forms as plain text and Markdown. ``latex`` has the third form.

Names in a table come from users, so each format escapes whatever it would read as markup.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

_FORMULA = re.compile(r"\$[^$]+\$")
# An underscore inside a word means nothing in Markdown, and parameter names are full of them.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$~#]|\b_|_\b")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]+")


class Field(NamedTuple):
    """One cell of a table.

    Attributes
    ----------
    text : str
    best : bool
        Whether `text` is emphasised, as the best in its column.
    after : str
        What follows `text` without emphasis, such as a footnote's mark.
    second : bool
        Whether `text` is emphasised less strongly, as the second best.
    """

    text: str
    best: bool = False
    after: str = ""
    second: bool = False


class ResultTable(NamedTuple):
    """A table in sections that share their columns.

    Attributes
    ----------
    caption : str
    header : list of str
        The columns' headings.
    sections : dict
        By title, the section's rows. A section may stop short of the last columns.
    notes : list of str
        Sentences that follow the table.
    formulas : sequence of str
        The pieces of text, each with its dollar signs, that are math and must not be escaped.
    name : str
        What a LaTeX document refers to the table by.
    """

    caption: str
    header: list[str]
    sections: dict[str, list[list[Field]]]
    notes: list[str]
    formulas: Sequence[str] = ()
    name: str = "bench"

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "ResultTable":
        """Rebuild a table whose ``_asdict()`` was stored as JSON."""
        sections = {
            title: [[Field(*cell) for cell in row] for row in rows]
            for title, rows in stored["sections"].items()
        }
        return cls(**{**stored, "sections": sections})

    def header_of(self, title: str) -> list[str]:
        """Return the headings of one section's columns, with its title in place of the first."""
        n_columns = len(self.sections[title][0])
        return [title, *self.header[1:n_columns]]

    def caption_with_marks(self, best: str = "in bold", second: str | None = "underlined") -> str:
        """Return the caption, and then what those marks mean that the table has."""
        fields = [field for rows in self.sections.values() for row in rows for field in row]
        if second and any(field.second for field in fields):
            return f"{self.caption} The best is {best}, and the second best is {second}."
        if any(field.best for field in fields):
            return f"{self.caption} The best is {best}."
        return self.caption


class Emphasis(NamedTuple):
    """How a format marks the best and the second best, as templates for `str.format`."""

    best: str
    second: str

    def apply(self, field: Field, escape: Callable[[str], str]) -> str:
        """Return the field as escaped text, with any mark."""
        text = escape(field.text)
        if field.best:
            text = self.best.format(text)
        elif field.second:
            text = self.second.format(text)
        return text + escape(field.after)


_TEXT_EMPHASIS = Emphasis(best="{}*", second="{}")
# Markdown cannot underline. Git hosts remove the tag <u>, but keep <ins>.
_MARKDOWN_EMPHASIS = Emphasis(best="**{}**", second="<ins>{}</ins>")


def as_text(table: ResultTable) -> str:
    """Format the table in aligned columns, for a terminal. An asterisk marks the best value."""
    blocks = []
    for title, rows in table.sections.items():
        cells = [table.header_of(title)]
        cells += [[_TEXT_EMPHASIS.apply(field, _on_one_line) for field in row] for row in rows]
        blocks.append(_aligned(cells))
    caption = table.caption_with_marks(best="marked *", second=None)
    blocks.append("\n".join([caption, *table.notes]))
    return "\n\n".join(blocks)


def as_markdown(table: ResultTable) -> str:
    """Format each section as a Markdown table."""
    # A bar would end the table's cell even inside a formula.
    formulas = {formula: formula.replace("|", r"\|") for formula in table.formulas}
    escape = partial(escape_around, formulas=formulas, escape=_escape_markdown)
    blocks = [escape(table.caption_with_marks())]
    for title, rows in table.sections.items():
        header = [escape(heading) for heading in table.header_of(title)]
        cells = [header, ["---"] * len(header)]
        cells += [[_MARKDOWN_EMPHASIS.apply(field, escape) for field in row] for row in rows]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
    blocks += [escape(note) for note in table.notes]
    return "\n\n".join(blocks) + "\n"


def find_formulas(names: Iterable[str]) -> list[str]:
    """Return the parts of `names` that stand between a pair of dollar signs, with the signs.

    Examples
    --------
    >>> find_formulas(["$k$-means", "costs 5$", "with $a_1$ and $k$"])
    ['$k$', '$a_1$']
    """
    found = [formula for name in names for formula in _FORMULA.findall(_on_one_line(name))]
    return list(dict.fromkeys(found))


def escape_around(text: str, formulas: Mapping[str, str], escape: Callable[[str], str]) -> str:
    """Put `text` on one line and escape it, but replace each key of `formulas` by its value."""
    text = _on_one_line(text)
    if not formulas:
        return escape(text)
    any_formula = "|".join(map(re.escape, formulas))
    pieces = re.split(f"({any_formula})", text)
    return "".join(formulas.get(piece) or escape(piece) for piece in pieces)


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _on_one_line(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def _escape_markdown(text: str) -> str:
    escaped = _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)
    return escaped.replace("&", "&amp;").replace("<", "&lt;")
