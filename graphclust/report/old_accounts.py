"""Filling in what the accounts of earlier format versions lack, so that one page shows them all."""

from collections.abc import Mapping
from typing import Any

# An account of version 1 does not say which version of the score it has.
_SCORE_VERSION_OF_VERSION_1 = 2
# Version 1 lacks the first four keys, and versions 1 to 3 lack the rest.
_ABSENT_FROM_RUN: dict[str, Any] = {
    "cautions": [],
    "alternatives": [],
    "label_coverage": None,
    "stability_of_k": None,
    "method": None,
    "files": [],
    "k_source": None,
    "subclusters": [],
    "undescribed_below": 0,
    "totals": None,
    "members": None,
}
_ABSENT_FROM_CLUSTER: dict[str, Any] = {"stability": None, "bridges": None, "outliers": None}
_ABSENT_FROM_STUDY: dict[str, Any] = {"gain": None, "outcomes": [], "search_winner": None}


def with_current_keys(account: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `account` with every key, and with None for a section that it lacks."""
    complete: dict[str, Any] = dict.fromkeys(["date", "run", "study", "bench"])
    complete |= {"score_version": _SCORE_VERSION_OF_VERSION_1, **account}
    if complete["run"]:
        complete["run"] = _current_run(complete["run"])
    if complete["study"]:
        complete["study"] = _ABSENT_FROM_STUDY | complete["study"]
    if complete["bench"]:
        complete["bench"] = {"ranking": None} | complete["bench"]
    return complete


def _current_run(run: Mapping[str, Any]) -> dict[str, Any]:
    complete = _ABSENT_FROM_RUN | dict(run)
    # Version 1 has one caution, and keeps it in the account of how k was chosen.
    if "cautions" not in run and run["count"] and not run["count"]["beyond_chance"]:
        complete["cautions"] = run["count_lines"][:1]
    complete["clusters"] = [
        _ABSENT_FROM_CLUSTER | {"typical": [""] * len(cluster["central"])} | cluster
        for cluster in run["clusters"]
    ]
    return complete
