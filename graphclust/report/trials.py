"""A study's trials, as its report shows them."""

from collections.abc import Mapping
from typing import Any

from graphclust.metrics import higher_is_better

# A longer table would slow the page, and the artifact trials.csv has every row.
MAX_ROWS = 500
# More parameters than this share one column, so that the table fits a printed page.
MAX_PARAMETER_COLUMNS = 4
PARAMETER_PREFIX = "params."

type Trial = Mapping[str, Any]


def prepare_study(study: Mapping[str, Any]) -> dict[str, Any]:
    """Return the section ``study`` of an account, with what its template and its plots need.

    Each trial gains its ``setting`` and its ``marks``. The section gains the ``methods``, the
    ``directions`` of the objectives, and the ``rows`` and ``columns`` of the table.
    """
    objective = study["objective"]
    # An account without directions has one objective, which is a built-in metric.
    built_in = {objective: "maximize" if higher_is_better(objective) else "minimize"}
    directions = study.get("directions", built_in)
    trials = _with_marks(study)

    # A message is too long for a cell, so it has a line of its own below its trial.
    columns = [column for column in study["columns"] if column != "error"]
    parameters = [column for column in columns if column.startswith(PARAMETER_PREFIX)]
    if len(parameters) > MAX_PARAMETER_COLUMNS:
        columns = [column for column in columns if column not in parameters] + ["setting"]
    return {
        **study,
        "methods": list(dict.fromkeys(trial["method"] for trial in trials)),
        "directions": directions,
        "trials": trials,
        "rows": _rows(trials, objective, directions[objective]),
        "columns": columns,
    }


def cell_text(value: Any) -> str:
    """Write a value of a trial, with a number cut to the digits that matter."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4g}"
    return str(value)


def _with_marks(study: Mapping[str, Any]) -> list[Trial]:
    """Mark the default settings, the winner, and the search's best if it lost on fresh seeds."""
    defaults: dict[str, dict[str, Any]] = {}
    settings = {one["trial"]: (one["method"], _parameters(one)) for one in study["trials"]}
    trials: list[Trial] = []
    for trial in study["trials"]:
        number = trial["trial"]
        method, parameters = settings[number]
        marks = []
        # A method's first trial is always its default.
        if defaults.setdefault(method, parameters) == parameters:
            marks.append("default")
        if number == study["best_trial"]:
            marks.append("winner")
        elif number == study["search_winner"] and settings[number] != settings[study["best_trial"]]:
            marks.append("rejected")
        setting = ", ".join(f"{name}={cell_text(value)}" for name, value in parameters.items())
        trials.append({**trial, "marks": marks, "setting": setting})
    return trials


def _parameters(trial: Trial) -> dict[str, Any]:
    return {
        key.removeprefix(PARAMETER_PREFIX): value
        for key, value in trial.items()
        if key.startswith(PARAMETER_PREFIX)
    }


def _rows(trials: list[Trial], objective: str, direction: str) -> list[Trial]:
    """Return the marked trials and the best of the rest, in the order that they started."""
    sign = -1 if direction == "maximize" else 1

    def priority(trial: Trial) -> tuple[bool, bool, float]:
        return not trial["marks"], objective not in trial, sign * trial.get(objective, 0)

    return sorted(sorted(trials, key=priority)[:MAX_ROWS], key=lambda trial: trial["trial"])
