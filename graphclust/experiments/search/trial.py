"""One fit of a study, and the form in which it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from graphclust.experiments.backend.messages import error_message
from graphclust.experiments.fit.runner import FitReport
from graphclust.experiments.search.objective import Objective
from graphclust.tracking.runs import Run, State

# The index of a job followed by the values of its searched parameters, for use as a key.
type Setting = tuple[Any, ...]


def make_setting(job: int, params: Mapping[str, Any]) -> Setting:
    """Return the key that all trials of this job and these parameters share."""
    return (job, *params.values())


@dataclass
class Trial:
    """One fit of a study: one setting on one seed.

    The names of these fields are the keys of a trial's file in a study folder, except as `to_json`
    says. Renaming one would make existing studies unreadable.

    Attributes
    ----------
    number : int
        The trial's position in the study, from 0.
    job : int
        An index into the study's jobs.
    params : dict
        The values of the searched parameters.
    seed : int
        The estimator's ``random_state``.
    proposal_id : int or None
        The sampler's id for this setting, or None if the study itself chose to repeat a setting.
    state : str or None
        ``finished``, ``pruned``, ``failed`` or ``stopped``; None while the trial runs.
    step, fraction, fit_seconds
        The steps taken, the fraction done and the time spent, as of the last report.
    curve : list of tuple
        The fraction done and the objective's signed value, at each report that had scores.
    scores : dict
        The last value of each metric.
    trace : str
        The traceback, if the trial failed.
    run : Run
        The trial's MLflow run.
    """

    number: int
    job: int
    params: dict[str, Any]
    seed: int
    proposal_id: int | None
    state: State | None = None
    step: int = 0
    fraction: float = 0.0
    curve: list[tuple[float, float]] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    fit_seconds: float = 0.0
    trace: str = ""
    run: Run = field(default_factory=Run)

    @property
    def value(self) -> float:
        """The objective's last value, signed so that higher is better."""
        _, value = self.curve[-1]
        return value

    @property
    def error(self) -> str:
        """The message that ends the traceback, or an empty string if the trial has not failed."""
        return error_message(self.trace)

    @property
    def setting(self) -> Setting:
        """The key that this trial shares with its repeats on other seeds."""
        return make_setting(self.job, self.params)

    def add_report(self, report: FitReport, objective: Objective) -> None:
        """Bring the trial and its MLflow run up to date with a report from its worker."""
        report.log_to(self.run)
        self.step = report.step
        self.fraction = report.fraction
        self.fit_seconds = report.fit_seconds
        if report.scores:
            self.scores = report.scores
            # A trial that restarts from a checkpoint goes over the end of its curve again.
            self.curve = [
                (fraction, value) for fraction, value in self.curve if fraction < report.fraction
            ]
            self.curve.append((report.fraction, objective.signed_value(report.scores)))

    def to_json(self) -> dict[str, Any]:
        """Return the fields to store. `run` is left out, and `proposal_id` is called ``ticket``."""
        stored = dict(vars(self))
        del stored["run"]
        stored["ticket"] = stored.pop("proposal_id")
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Rebuild a trial, without its MLflow run, from what `to_json` returned."""
        fields = dict(stored)
        fields["proposal_id"] = fields.pop("ticket")
        return cls(**fields)
