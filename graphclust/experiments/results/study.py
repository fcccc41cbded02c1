"""What `tune` and `resume` return."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphclust.experiments.fit.runner import SAMPLE_PREFIX
from graphclust.experiments.results.account import today
from graphclust.experiments.results.consensus import Consensus
from graphclust.experiments.results.gain import Comparison
from graphclust.experiments.results.run import RunResult
from graphclust.objectives import Objective
from graphclust.report import notebook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The most decimal places that pandas will write to JSON. Its default of 10 would round the scores.
JSON_DECIMALS = 15


@dataclass(frozen=True)
class Outcome:
    """What a study gives on one dataset.

    Attributes
    ----------
    best : RunResult
        The better of the search's best setting and the default, on seeds that no trial used.
    default : RunResult or None
        The default setting on the same seeds, or None if it fails.
    consensus : Consensus
        The refined vote of the best fits.
    command : str or None
        The ``graphclust run`` command that repeats `best`; None for data or a class that exists
        only in memory.
    """

    best: RunResult
    default: RunResult | None
    consensus: Consensus
    command: str | None

    def metrics_by_result(self) -> dict[str, dict[str, float]]:
        """Return the scores of ``best``, ``default`` and ``consensus``, to show side by side."""
        results: dict[str, RunResult | Consensus | None] = {
            "best": self.best,
            "default": self.default,
            "consensus": self.consensus,
        }
        return {name: result.metrics for name, result in results.items() if result is not None}

    def to_dict(self) -> dict[str, Any]:
        """Return the four parts, for JSON."""
        return {
            "best": self.best.to_dict(),
            "default": None if self.default is None else self.default.to_dict(),
            "consensus": self.consensus.to_dict(),
            "command": self.command,
        }


@dataclass(frozen=True, kw_only=True)
class TuneResult:
    """A finished study.

    Attributes
    ----------
    name : str
        The name that MLflow and `resume` know the study by.
    objectives : tuple of Objective
        What the trials were compared by. The first chose the winner.
    used_labels : bool
        Whether the true labels had a part in choosing the winner.
    outcomes : list of Outcome
        One for each dataset. `best`, `default`, `consensus` and `command` are the first one's.
    comparison : Comparison or None
        The search's best setting beside the default, or None if either failed on fresh seeds.
    best_trial : int
        The number of the winning trial, which is also its row in `table`.
    table : pandas.DataFrame
        A row for each trial. `to_frame` returns a copy.
    run_id : str or None
        The parent MLflow run, if tracked.
    optuna : dict or None
        The ``storage`` and ``study_name`` for ``optuna.load_study``, if the study is on disk.
    importance : dict
        Each searched parameter's share in what set the best trials apart. It is empty if there
        were too few trials to tell.
    search_winner : int or None
        The trial that the search itself ranked first. It is not `best_trial` if it then lost to the
        default, or failed, on fresh seeds.
    """

    name: str
    objectives: tuple[Objective, ...]
    used_labels: bool
    outcomes: list[Outcome]
    comparison: Comparison | None
    best_trial: int
    table: pd.DataFrame = field(repr=False)
    run_id: str | None
    optuna: dict[str, str] | None
    importance: dict[str, float] = field(repr=False)
    search_winner: int | None = None

    @property
    def objective(self) -> str:
        """The name of the metric that chose the winner."""
        return self.objectives[0].name

    @property
    def best(self) -> RunResult:
        """The winning setting, refitted on seeds that no trial used."""
        return self.outcomes[0].best

    @property
    def default(self) -> RunResult | None:
        """The default setting on the seeds of `best`, or None if it fails."""
        return self.outcomes[0].default

    @property
    def consensus(self) -> Consensus:
        """The refined vote of the best fits."""
        return self.outcomes[0].consensus

    @property
    def command(self) -> str | None:
        """The ``graphclust run`` command that repeats `best`, if there can be one."""
        return self.outcomes[0].command

    @property
    def trials(self) -> int:
        """The number of trials that finished or were pruned."""
        return self._count_trials("finished") + self._count_trials("pruned")

    @property
    def failed(self) -> int:
        """The number of trials that failed."""
        return self._count_trials("failed")

    @property
    def pareto(self) -> list[dict[str, Any]] | None:
        """With several objectives, the trials that no other beats by them all, best first.

        Each has its ``trial``, ``method``, ``params``, ``epoch`` and the objectives' ``values``.
        """
        if "pareto" not in self.table:
            return None
        front = [
            {
                "trial": row["trial"],
                "method": row["method"],
                "params": {
                    key.removeprefix("params."): value
                    for key, value in row.items()
                    if key.startswith("params.")
                },
                "epoch": row.get("epoch"),
                "values": {objective.name: row[objective.name] for objective in self.objectives},
            }
            for row in _plain_rows(self.table[self.table["pareto"]])
        ]
        return sorted(front, key=lambda point: -self.objectives[0].signed_value(point["values"]))

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each trial.

        The columns include its ``state``, its ``seed``, ``params.NAME`` for each searched
        parameter, and each metric at the trial's best ``epoch``, which is empty for the last.
        """
        return self.table.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``--json`` prints."""
        has_several_datasets = len(self.outcomes) > 1
        return {
            "name": self.name,
            "objective": self.objective,
            "objectives": {objective.name: objective.direction for objective in self.objectives},
            "used_labels": self.used_labels,
            "trials": self.trials,
            "pruned": self._count_trials("pruned"),
            "failed": self.failed,
            "stopped": self._count_trials("stopped"),
            **self.outcomes[0].to_dict(),
            "best_trial": self.best_trial,
            "comparison": None if self.comparison is None else self.comparison.to_dict(),
            "pareto": self.pareto,
            "datasets": [one.to_dict() for one in self.outcomes] if has_several_datasets else None,
            "optuna": self.optuna,
            "run_id": self.run_id,
        }

    def account(self) -> dict[str, Any]:
        """Return the data that a report is drawn from: the trials, and the winner's clusters."""
        return self.best.account() | self._account_of_trials()

    def plot(self) -> "Figure":
        """Draw each trial's objective and the best so far. ``best.plot()`` draws the clusters."""
        return notebook.plot(self._account_of_trials())

    def _repr_html_(self) -> str:
        return notebook.as_html(self.best.report.overview() | self._account_of_trials())

    def _account_of_trials(self) -> dict[str, Any]:
        account = study_account(
            self.name, self.objectives, self.table, self.importance, best_trial=self.best_trial
        )
        account["study"]["gain"] = None if self.comparison is None else self.comparison.describe()
        account["study"]["search_winner"] = self.search_winner
        account["study"]["outcomes"] = [
            {
                "data": outcome.best.dataset.name,
                "metrics": outcome.metrics_by_result(),
                "voters": outcome.consensus.voters,
                "command": outcome.command,
            }
            for outcome in self.outcomes
        ]
        return account

    def _count_trials(self, state: str) -> int:
        """Return the number of trials that ended in `state`."""
        return int((self.table["state"] == state).sum())


def study_account(
    name: str,
    objectives: Sequence[Objective],
    table: pd.DataFrame,
    importance: dict[str, float],
    best_trial: int | None,
) -> dict[str, Any]:
    """Return the data for a report on a study's trials. `best_trial` is None until one wins."""
    trials = _plain_rows(table)
    names = [objective.name for objective in objectives]
    return {
        "title": f"Study {name}",
        "date": today(),
        "study": {
            "about": _summary_text(trials, " and ".join(names), best_trial),
            "objective": names[0],
            "directions": {objective.name: objective.direction for objective in objectives},
            "best_trial": best_trial,
            "importance": importance,
            "columns": _report_columns(table, trials, names),
            "trials": trials,
        },
    }


def _plain_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows with Python's own numbers, and without their empty cells."""
    # A column of whole numbers that has gaps would otherwise come out as floats.
    whole = table.convert_dtypes()
    rows = json.loads(whole.to_json(orient="records", double_precision=JSON_DECIMALS))
    return [{key: value for key, value in row.items() if value not in (None, "")} for row in rows]


def _summary_text(
    trials: Sequence[Mapping[str, Any]], judged_by: str, best_trial: int | None
) -> str:
    """Say how the trials ended, what they were judged by, and which won."""
    states = Counter(trial["state"] for trial in trials)
    counts = ", ".join(f"{count} {state}" for state, count in states.items())
    used_labels = any(trial["used_labels"] for trial in trials)
    labels = "with the true labels" if used_labels else "without labels"
    outcome = "The study did not finish." if best_trial is None else f"Trial {best_trial} won."
    return f"Trials: {counts}. They were judged by {judged_by}, {labels}. {outcome}"


def _report_columns(
    table: pd.DataFrame, trials: Sequence[Mapping[str, Any]], objectives: Sequence[str]
) -> list[str]:
    """Return the columns that a report shows, leaving out those that no trial has a value for."""
    columns = ["trial", "state"]
    if len({trial["method"] for trial in trials}) > 1:
        columns.append("method")
    columns += [*objectives, SAMPLE_PREFIX + objectives[0], "pareto", "epoch"]
    columns += [column for column in table if column.startswith("params.")]
    columns += ["seed", "nmi", "fit_seconds", "error"]
    return [name for name in dict.fromkeys(columns) if any(name in trial for trial in trials)]
