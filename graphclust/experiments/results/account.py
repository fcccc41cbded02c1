"""Storing and loading a result's *account*: the contents of its HTML report, as JSON.

Each run, study and bench keeps its account in MLflow, so that a report can be made later without
the data.
"""

import json
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from graphclust.errors import InputError
from graphclust.experiments.results.bench_old_account import correct_deviations
from graphclust.tracking.runs import Run, StoredRun

ARTIFACT = "account.json"
# The version of the artifact's format. It is a tag too, so it can be checked without a download.
VERSION = 4
# Earlier versions lack some keys, which `graphclust.report.old_accounts` fills in. Versions 1 and 2
# have the population deviation in a bench's table.
READABLE_VERSIONS = ("1", "2", "3", str(VERSION))


def today() -> str:
    """Return the date that an account is made on, as it is stored."""
    return date.today().isoformat()


def save_account(record: Run, account: Callable[[], Mapping[str, Any]]) -> None:
    """Store what `account` returns in the MLflow run `record`.

    An account is costly to build, so `account` is a function, which an untracked run never calls.
    """

    def write(path: Path) -> None:
        path.write_text(json.dumps({"version": VERSION, **account()}), encoding="utf-8")

    record.save(ARTIFACT, write)
    record.tag({"account_version": VERSION})


def load_account(run: StoredRun) -> dict[str, Any]:
    """Return the account stored in an MLflow run, or raise an error that says why there is none."""
    version = run.tags.get("account_version")
    if version is None:
        parent_id = run.tags.get("mlflow.parentRunId")
        if parent_id:
            raise InputError(f"The run {run.id} is a part of {parent_id}. Report on that one.")
        raise InputError(f"The run {run.id} has not finished, so there is nothing to report.")
    if version not in READABLE_VERSIONS:
        raise InputError(f"The run {run.id} was stored by a later graphclust. Upgrade this one.")
    account = dict(json.load(run.open(ARTIFACT)))
    if "bench" in account and int(version) < 3:
        correct_deviations(account["bench"], run)
    # The account of a study that has not finished leaves the version of the score to the tag.
    if "score_version" in run.tags:
        account.setdefault("score_version", int(run.tags["score_version"]))
    # Accounts before version 4 have no date.
    account.setdefault("date", run.started.date().isoformat())
    return account
