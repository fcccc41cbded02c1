"""The reading options, with which a user overrules what `load` would guess about their files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from graphclust.core.neighbour_graph import DEFAULT_NEIGHBOURS
from graphclust.core.params import Param
from graphclust.errors import InputError, unknown

# The ways in which a column of a node table can be encoded as features.
KINDS = ("numeric", "categorical", "text", "date")

type TwoMode = Literal["source", "target", "both", "no"]

# Node numbers then still fit an int64.
_MAX_FIRST_ID = 10**15
# Delimiters that are awkward to type on a command line can be given by name.
_NAMED_DELIMITERS = {"tab": "\t", r"\t": "\t", "space": " "}


@dataclass(frozen=True)
class Options:
    """The keywords of `load`, which documents each of them. None leaves a choice to be guessed."""

    id_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    label_column: str | None = None
    relation_column: str | None = None
    name_column: str | None = None
    two_mode: TwoMode | None = None
    negative_weights: Literal["drop", "abs"] | None = None
    first_id: int | None = None
    text_model: str | None = None
    ignore: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    repeats: Literal["max", "sum"] = "max"
    knn: int = DEFAULT_NEIGHBOURS
    header: bool | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"

    @property
    def is_two_mode(self) -> bool:
        """Whether the user has said that the two ends of an edge are different kinds of thing."""
        return self.two_mode not in (None, "no")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        """Check and convert options from Python, a config file or the command line.

        An option whose value is None keeps its default.
        """
        annotations = {option.name: option.type for option in fields(cls)}
        parsed = {}
        for name, value in given.items():
            if name not in annotations:
                raise unknown("reading option", name, annotations)
            if value is not None:
                parsed[name] = _parse_option(name, value, annotations[name])
        return cls(**parsed)

    def given(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        defaults = vars(Options())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


def as_arguments(given: Mapping[str, Any]) -> list[str]:
    """Write reading options as arguments for the command line.

    Examples
    --------
    >>> as_arguments({"id_column": "user", "header": False, "ignore": ["age", "town"]})
    ['--id-column=user', '--no-header', '--ignore=age', '--ignore=town']
    """
    arguments = []
    for name, value in given.items():
        if name == "header":
            arguments.append("--header" if value else "--no-header")
        elif name == "kinds":
            arguments += [f"--kind={column}={kind}" for column, kind in value.items()]
        elif name == "ignore":
            arguments += [f"--ignore={column}" for column in value]
        else:
            arguments.append(f"--{name.replace('_', '-')}={value}")
    return arguments


def _parse_option(name: str, value: Any, annotation: Any) -> Any:
    """Check one option's value, and convert it to the option's type."""
    if name == "ignore":
        columns = value if isinstance(value, list | tuple) else [value]
        return [str(column) for column in columns]
    if name == "kinds":
        return _parse_kinds(value)
    if name == "delimiter":
        return _parse_delimiter(str(value))
    if name.endswith("_column"):
        return str(value)
    if name == "text_model":
        # A folder is named in full, so that a saved command or config works from any other.
        folder = Path(value).expanduser()
        return str(folder.resolve() if str(value) and folder.is_dir() else value)
    if name == "two_mode" and value is False:
        # YAML reads the word no as false.
        return "no"
    # The rest are checked as a method's parameters are, so that their messages are alike.
    bounds = {"knn": {"ge": 1}, "first_id": {"ge": 0, "le": _MAX_FIRST_ID}}.get(name, {})
    return Param(name=name, annotation=annotation, bounds=bounds).parse(value)


def _parse_kinds(kinds: Any) -> dict[str, str]:
    """Check a mapping from columns to kinds. A date may come with its format, as ``date:%Y``."""
    if not isinstance(kinds, Mapping):
        raise InputError(f"kinds must map column names to kinds, got {kinds!r}.")
    for kind in map(str, kinds.values()):
        if kind not in KINDS and not kind.startswith("date:"):
            raise unknown("kind of column", kind, KINDS)
    return {str(name): kind for name, kind in kinds.items()}


def _parse_delimiter(delimiter: str) -> str:
    """Return the delimiter as the single byte that Arrow's parser needs."""
    character = _NAMED_DELIMITERS.get(delimiter, delimiter)
    if len(character.encode()) != 1 or character in '"\r\n\0':
        raise InputError(f"The delimiter must be one character, tab or space, got {delimiter!r}.")
    return character
