"""`runs` and `load_result`: listing what MLflow has tracked, and bringing a result back."""

from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatch
from typing import Any

import pandas as pd

from graphclust.core.params import Param
from graphclust.errors import InputError, unknown
from graphclust.experiments.results.stored import StoredResult
from graphclust.tracking.opening import open_existing, open_tracker
from graphclust.tracking.runs import StoredRun
from graphclust.tracking.settings import find_settings

# What the commands `run`, `tune` and `bench` each record, and the parts of those.
_MAIN_KINDS = ("run", "study", "bench")
_KINDS = (*_MAIN_KINDS, "seed", "trial", "refit", "default", "rejected", "row", "cell")
_STATES = ("finished", "running", "failed", "stopped", "pruned")
_COLUMNS = (
    *("name", "kind", "run_id", "started", "state", "method", "data", "source"),
    *("k", "score", "score_version", "nmi", "used_labels"),
)


@dataclass(frozen=True)
class History:
    """Some tracked runs, newest first.

    Attributes
    ----------
    runs : list of dict
        Each has ``name``, ``kind``, ``run_id``, ``started``, ``state``, ``method``, ``data``, the
        data's ``source``, ``k``, ``score``, ``score_version``, ``nmi`` and ``used_labels``. What a
        run lacks is None.
    """

    runs: list[dict[str, Any]]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each run."""
        frame = pd.DataFrame(self.runs, columns=list(_COLUMNS))
        return frame.astype({"k": "Int64", "score_version": "Int64"})

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``graphclust runs --json`` prints."""
        return {"runs": self.runs}


def runs(
    *,
    name: str | None = None,
    method: str | None = None,
    data: str | None = None,
    kind: str | None = None,
    state: str | None = None,
    since: str | datetime | None = None,
    limit: int | None = None,
    tracking_uri: str | None = None,
) -> History:
    """List the tracked runs, studies and benches, newest first.

    Parameters
    ----------
    name, method, data : str, optional
        Keep the runs that have this name, method or dataset. ``*`` stands for any text.
    kind : str, optional
        ``run``, ``study`` or ``bench``; or one of their parts, such as ``seed``, ``trial`` or
        ``cell``, which are otherwise left out.
    state : str, optional
        ``finished``, ``running``, ``failed``, ``stopped`` or ``pruned``.
    since : str or datetime, optional
        Keep the runs that started at this time or later, such as ``"2027-01-31"``.
    limit : int, optional
        The most runs to list.
    tracking_uri : str, optional
        The MLflow store, as for `run`.

    Returns
    -------
    History
    """
    if kind is not None and kind not in _KINDS:
        raise unknown("kind of run", kind, _KINDS)
    if state is not None and state not in _STATES:
        raise unknown("state", state, _STATES)
    if limit is not None:
        limit = Param(name="limit", annotation=int, bounds={"ge": 1}).parse(limit)
    earliest = None if since is None else _as_time(since)

    settings = find_settings(tracking_uri)
    if settings.database and not settings.database.exists():
        return History([])
    with open_tracker(settings) as tracker:
        stored = tracker.history(_MAIN_KINDS if kind is None else [kind])
    if kind is None:
        # A bench's searches are studies too, but are a part of it.
        stored = [run for run in stored if "mlflow.parentRunId" not in run.tags]
    rows = [
        row
        for run in stored
        if earliest is None or run.started >= earliest
        if _is_wanted(row := _describe(run), name, method, data, state)
    ]
    return History(rows[:limit])


def load_result(name: str, *, tracking_uri: str | None = None) -> StoredResult:
    """Bring back the result of a tracked run or study, without its data and without a new fit.

    Parameters
    ----------
    name : str
        The name or id of a run, a study, a seed or a bench's cell. Of several runs with that name
        on the same data, the latest is taken.
    tracking_uri : str, optional
        The MLflow store, as for `run`.

    Returns
    -------
    StoredResult

    Raises
    ------
    InputError
        If there is no such run, or the name belongs to runs on different data.
    """
    with open_existing(find_settings(tracking_uri), wanted=name) as tracker:
        return StoredResult(tracker.lookup(name))


def _describe(run: StoredRun) -> dict[str, Any]:
    return {
        "name": run.name,
        "kind": run.tags["kind"],
        "run_id": run.id,
        "started": run.started.isoformat(timespec="seconds"),
        "state": run.tags.get("state", "running"),
        "method": run.tags.get("method", run.params.get("methods")),
        "data": run.params.get("data", run.tags.get("dataset")),
        "source": run.tags.get("dataset_source"),
        "k": _if_digits(run.params.get("k")),
        "score": run.metrics.get("score"),
        "score_version": _if_digits(run.tags.get("score_version")),
        "nmi": run.metrics.get("nmi"),
        "used_labels": run.tags.get("used_labels") == "True",
    }


def _if_digits(text: str | None) -> int | None:
    return int(text) if text is not None and text.isdecimal() else None


def _is_wanted(
    row: dict[str, Any], name: str | None, method: str | None, data: str | None, state: str | None
) -> bool:
    """Apply the filters. They are not put in a query, where a user's text cannot be quoted."""
    for column, wanted in {"name": name, "method": method, "data": data, "state": state}.items():
        if wanted is None:
            continue
        text = row[column] or ""
        # A bench or a study may have several methods and datasets.
        values = [text, *(part.strip() for part in text.split(","))]
        if not any(value == wanted or fnmatch(value, wanted) for value in values):
            return False
    return True


def _as_time(since: str | datetime) -> datetime:
    try:
        return datetime.fromisoformat(str(since)).astimezone()
    except ValueError:
        raise InputError(f"since must be a date such as 2027-01-31, got {since!r}.") from None
