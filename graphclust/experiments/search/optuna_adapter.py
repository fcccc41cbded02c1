"""Our search ranges and trials in Optuna's terms, and Optuna's log kept quiet."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.exceptions import ExperimentalWarning
from optuna.trial import Trial, TrialState

from graphclust.core.ranges import Choice, Int, Range
from graphclust.system.logs import warnings_only
from graphclust.tracking.runs import State

# A trial that was stopped will be continued, so to Optuna it is still running.
OPTUNA_STATES: dict[State | None, TrialState] = {
    None: TrialState.RUNNING,
    "stopped": TrialState.RUNNING,
    "finished": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Keep Optuna from announcing each new study, and each experimental option that we use."""
    with (
        warnings_only(logging.getLogger("optuna")),
        warnings.catch_warnings(action="ignore", category=ExperimentalWarning),
    ):
        yield


def distribution(search_range: Range) -> BaseDistribution:
    """Return Optuna's form of a range."""
    if isinstance(search_range, Choice):
        return CategoricalDistribution(tuple(search_range))
    high = search_range.high
    if search_range.step is not None:
        # Optuna would warn about an end that is not on a step.
        high = search_range.value_at(int(search_range.n_values) - 1)
    if isinstance(search_range, Int):
        step = int(search_range.step or 1)
        return IntDistribution(search_range.low, int(high), log=search_range.log, step=step)
    return FloatDistribution(search_range.low, high, log=search_range.log, step=search_range.step)


def suggest(trial: Trial, name: str, search_range: Range) -> object:
    """Have `trial` choose a value from `search_range` for the parameter `name`."""
    match distribution(search_range):
        case IntDistribution(low=low, high=high, log=log, step=step):
            return trial.suggest_int(name, low, high, log=log, step=step)
        case FloatDistribution() as reals:
            return trial.suggest_float(name, reals.low, reals.high, log=reals.log, step=reals.step)
    assert isinstance(search_range, Choice)
    return trial.suggest_categorical(name, tuple(search_range))
