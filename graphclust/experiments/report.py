"""`write_report`: one HTML page about a run, study or bench."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from graphclust.data.writing import check_output, check_replaceable
from graphclust.experiments.results.account import load_account
from graphclust.system.storage import replace_bytes
from graphclust.tracking.opening import open_existing
from graphclust.tracking.settings import find_settings


class Result(Protocol):
    """What `run`, `tune` and `bench` return, as far as a report needs it."""

    def account(self) -> dict[str, Any]:
        """Return the contents of the report, as data that JSON can hold."""


def write_report(
    source: str | Result,
    out: str | PathLike[str],
    *,
    names: Mapping[Any, str] | str | PathLike[str] | None = None,
    overwrite: bool = False,
    tracking_uri: str | None = None,
) -> Path:
    """Write a self-contained HTML report on a run, a study or a bench.

    Parameters
    ----------
    source : str, RunResult, TuneResult or BenchResult
        What `run`, `tune` or `bench` returned, or the id or name of its MLflow run. If several runs
        on one dataset have that name, the latest is used. A report on an MLflow run is also stored
        there, as the artifact ``report.html``.
    out : path
        The ``.html`` file to write.
    names : mapping or path, optional
        Names to use in place of those made from the attributes, by cluster number, such as
        ``{0: "Sales", "3.1": "Payroll"}``. A file has the numbers and the names as its two columns.
    overwrite : bool
        Whether `out` may replace a file that graphclust did not write.
    tracking_uri : str, optional
        The MLflow store, as for `run`.

    Returns
    -------
    pathlib.Path
        The absolute path of the report.

    Examples
    --------
    >>> import tempfile
    >>> import graphclust
    >>> result = graphclust.run("kmeans", "demo:100", track=False, quiet=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(result, f"{folder}/report.html").name
    'report.html'
    """
    path = check_output(out, (".html", ".htm"))
    check_replaceable(path, overwrite=overwrite)
    # The plotting libraries are slow to import, so a bad path is refused first.
    from graphclust.report.page import render
    from graphclust.report.renaming import read_names, renamed

    own_names = None if names is None else read_names(names)

    def page_of(account: dict[str, Any]) -> bytes:
        return render(account if own_names is None else renamed(account, own_names)).encode()

    if not isinstance(source, str):
        replace_bytes(path, page_of(source.account()))
        return path

    with open_existing(find_settings(tracking_uri), wanted=source) as tracker:
        stored_run = tracker.lookup(source)
        page = page_of(load_account(stored_run))
        replace_bytes(path, page)
        tracker.attach(stored_run, "report.html", lambda artifact: artifact.write_bytes(page))
    return path
