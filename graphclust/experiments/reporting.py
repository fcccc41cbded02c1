"""`report`: one HTML page about a run, study or bench."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from graphclust.data.writing import check_output, replace_file
from graphclust.errors import InputError
from graphclust.experiments.accounts import load_account
from graphclust.experiments.running import open_tracker
from graphclust.tracking.settings import find_settings


class Result(Protocol):
    def account(self) -> dict[str, Any]: ...


def write_report(
    source: str | Result, out: str | PathLike[str], *, tracking_uri: str | None = None
) -> Path:
    """Write a self-contained HTML report, and return its path.

    Parameters
    ----------
    source : str, or what `run`, `tune` or `bench` returned
        Text is the id or the name of an MLflow run; of several with that name, the latest. The
        report then also becomes its artifact ``report.html``.
    out : path
    tracking_uri : str, optional
        As for `run`.
    """
    path = check_output(out, (".html", ".htm"))
    from graphclust.report.page import render

    if not isinstance(source, str):
        replace_file(path, partial(Path.write_bytes, data=render(source.account()).encode()))
        return path
    settings = find_settings(tracking_uri)
    if settings.database and not settings.database.exists():
        raise InputError(f"There is no store at {settings.shown}, so no run called {source!r}.")
    tracker = open_tracker(True, tracking_uri)
    found = tracker.lookup(source)
    write = partial(Path.write_bytes, data=render(load_account(found)).encode())
    replace_file(path, write)
    tracker.attach(found.id, "report.html", write)
    return path
