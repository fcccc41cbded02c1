"""Replacing the clusters' names with the user's own."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from graphclust.data.files import File, errors_naming
from graphclust.data.options import Options
from graphclust.data.tables import read_table
from graphclust.data.writing import unescape_formula
from graphclust.errors import InputError, unknown
from graphclust.report.clusters import every_cluster

type Names = Mapping[Any, str] | str | PathLike[str]


def read_names(names: Names) -> dict[str, str]:
    """Return names by cluster number, from a mapping or from a table of those two columns."""
    if isinstance(names, Mapping):
        return {str(number): str(name) for number, name in names.items()}
    if not isinstance(names, str | PathLike):
        raise InputError(f"names must be a mapping or a file, got {type(names).__name__}.")
    file = File(Path(names).expanduser())
    if not file.path.is_file():
        raise InputError(f"There is no file {names}.")
    with errors_naming(file):
        table = read_table(file, "nodes", Options(header=False))
        if len(table.names) != 2:
            raise InputError("It must have two columns: a cluster's number, and its name.")
        numbers, texts = (table.text(column).to_pylist() for column in table.names)
        rows = list(zip(numbers, texts, strict=True))
        has_header = bool(rows) and not numbers[0][:1].isdigit()
        by_number: dict[str, str] = {}
        for number, text in rows[1:] if has_header else rows:
            if number in by_number:
                raise InputError(f"The cluster {number} has two names. Keep one row.")
            by_number[number] = unescape_formula(text)
    return by_number


def renamed(account: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Return a copy of `account` whose clusters have `names`. An empty name changes nothing."""
    run = account.get("run")
    if not run:
        raise InputError("This report has no clusters to name.")
    known = [str(cluster["cluster"]) for cluster in every_cluster(run)]
    for number in names:
        if number not in known:
            raise unknown("cluster", number, known)
    changed = {
        key: [
            cluster | {"name": names.get(str(cluster["cluster"])) or cluster["name"]}
            for cluster in run.get(key, [])
        ]
        for key in ("clusters", "subclusters")
    }
    return {**account, "run": run | changed}
