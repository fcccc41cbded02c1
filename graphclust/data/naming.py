"""Naming a dataset after its file, or after its folder if the file's name says nothing."""

from pathlib import Path

from graphclust.data.files import File
from graphclust.data.tables.column_names import words_in

# Words for what any such file or folder holds, which do not say whose data it is.
_GENERIC_WORDS = frozenset(
    {"adj", "adjacency", "arcs", "edge", "edgelist", "edges", "links", "list", "matrix"}
    | {"attributes", "features", "node", "nodes", "vertices"}
    | {"book1", "sheet1", "table", "untitled"}
    | {"data", "dataset", "graph", "net", "network"}
    | {"csv", "export", "exports", "files", "input", "inputs", "processed", "raw"}
)


def dataset_name(source: str) -> str:
    """Return the name of the dataset at `source`, which is an absolute path or already a name.

    Examples
    --------
    >>> dataset_name("/clients/acme/data/edges.csv"), dataset_name("/clients/acme/june.csv.gz")
    ('acme', 'june')
    """
    stem = file_stem(source)
    for name in (stem, *(folder.name for folder in Path(source).parents)):
        if name and not _says_nothing(name):
            return name
    return stem


def file_stem(source: str) -> str:
    """Return a file's name without its folder and suffixes."""
    return File(Path(source)).uncompressed_name.stem


def _says_nothing(name: str) -> bool:
    words = words_in(name)
    return name.lower() in _GENERIC_WORDS or (bool(words) and _GENERIC_WORDS.issuperset(words))
