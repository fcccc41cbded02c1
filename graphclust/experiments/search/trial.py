"""One fit of a study, and the form in which it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from graphclust.core.graph import Labels
from graphclust.experiments.backend.messages import error_message
from graphclust.experiments.fit.runner import FitReport
from graphclust.experiments.search.pruning import Curve
from graphclust.objectives import Objective
from graphclust.tracking.runs import Run, State

# The index of a job followed by the values of its searched parameters, for use as a key.
type Setting = tuple[Any, ...]

# The parameter of an iterative method that ends its training.
EPOCHS = "epochs"


def make_setting(job: int, params: Mapping[str, Any]) -> Setting:
    """Return the key that all trials of this job and these parameters share."""
    return (job, *params.values())


@dataclass
class Trial:
    """One fit of a study: one setting on one seed.

    The names of these fields, but for the last two, are stored with each trial. Renaming one would
    make existing studies unreadable.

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
    state : str or None
        ``finished``, ``pruned``, ``failed`` or ``stopped``; None while the trial runs.
    step, fraction, fit_seconds
        The steps taken, the fraction done and the time spent, as of the last report.
    scores : dict
        The last value of each metric.
    epoch : int or None
        The epoch at which the trial was best, or None if it is judged by its last scores.
    counted_scores : dict
        The scores that the trial is judged by.
    curve : list of tuple
        At each report that had scores, the fraction done and the value that counted then.
    sample_curve : list of tuple
        The same for a fit on subgraphs, by its scores on a sample. These serve only for pruning.
    trace : str
        The traceback, if the trial failed.
    study_seconds : float
        The time that the study had used when the trial was last saved.
    labels : ndarray or None
        The clusters that `counted_scores` are of, for as long as they may get a vote.
    run : Run
        The trial's MLflow run.
    """

    number: int
    job: int
    params: dict[str, Any]
    seed: int
    state: State | None = None
    step: int = 0
    fraction: float = 0.0
    fit_seconds: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)
    epoch: int | None = None
    counted_scores: dict[str, float] = field(default_factory=dict)
    curve: list[tuple[float, float]] = field(default_factory=list)
    sample_curve: list[tuple[float, float]] = field(default_factory=list)
    trace: str = ""
    study_seconds: float = 0.0
    labels: Labels | None = field(default=None, repr=False)
    run: Run = field(default_factory=Run)

    @property
    def value(self) -> float:
        """The first objective's value that counts, signed so that higher is better."""
        _, value = self.curve[-1]
        return value

    @property
    def sample_value(self) -> float:
        """The same on the sample, at the last report that had one."""
        _, value = self.sample_curve[-1]
        return value

    @property
    def error(self) -> str:
        """The message that ends the traceback, or an empty string if the trial has not failed."""
        return error_message(self.trace)

    @property
    def setting(self) -> Setting:
        """The key that this trial shares with its repeats on other seeds."""
        return make_setting(self.job, self.params)

    @property
    def best_params(self) -> dict[str, Any]:
        """The parameters with which a fit ends where this trial was best."""
        return self.params if self.epoch is None else self.params | {EPOCHS: self.epoch}

    def add_report(self, report: FitReport, objective: Objective, may_stop: bool) -> None:
        """Bring the trial and its MLflow run up to date with a report from its worker.

        `may_stop` says whether a fit could be told to end at the report's epoch.
        """
        report.log_to(self.run)
        self.step = report.step
        self.fraction = report.fraction
        self.fit_seconds = report.fit_seconds
        if objective.function is None and objective.name in report.sample_scores:
            value = objective.signed_value(report.sample_scores)
            self.sample_curve = _extended(self.sample_curve, report.fraction, value)
        if not report.scores:
            return
        self.scores = report.scores
        if self.epoch is None or (
            (may_stop or report.final)
            and objective.signed_value(report.scores) >= objective.signed_value(self.counted_scores)
        ):
            self.epoch = report.epoch if may_stop and not report.final else None
            self.counted_scores = report.scores
            self.labels = report.labels
        value = objective.signed_value(self.counted_scores)
        self.curve = _extended(self.curve, report.fraction, value)

    def to_json(self) -> dict[str, Any]:
        """Return the fields to store, which are keyword arguments that rebuild the trial."""
        return {name: value for name, value in vars(self).items() if name not in ("labels", "run")}


def _extended(curve: Curve, fraction: float, value: float) -> list[tuple[float, float]]:
    """Add a point. A trial that restarts from a checkpoint goes over the end of its curve again."""
    return [*(point for point in curve if point[0] < fraction), (fraction, value)]
