"""The search space, and Optuna's TPE over it."""

import math
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from graphclust.errors import InputError
from graphclust.experiments.config import Config
from graphclust.experiments.job import Job
from graphclust.params import Choice, Float, Int, Param, Range

RANDOM_TRIALS = 8


def search_space(job: Job, config: Config) -> dict[str, Range]:
    """The method's declared ranges and the config's, less the parameters that are fixed."""
    declared, unused = job.method.method_params(), job.estimator(0).unused_params(job.dataset.graph)
    ranges = {n: spec.search for n, spec in declared.items() if spec.search and n not in unused}
    return {
        name: _checked(job.spec(name), given)
        for name, given in (ranges | config.space).items()
        if name not in config.params
    }


def count_settings(space: Mapping[str, Range]) -> float:
    """How many different settings the space holds; infinite if a range is continuous."""
    return math.prod(map(_count, space.values()))


class Sampler:
    """Proposes settings, the defaults first, and learns from values where higher is better."""

    def __init__(self, space: Mapping[str, Range], defaults: Mapping[str, Any], seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        tpe = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=tpe)
        self._space, self._defaults = space, {name: defaults[name] for name in space}
        self._asked: list[optuna.Trial] = []

    def ask(self) -> tuple[int, dict[str, Any]]:
        """Return a ticket for `tell`, and a value for each searched parameter."""
        ticket, space = len(self._asked), self._space
        if ticket == 0:
            # A default outside its search range still runs, but Optuna cannot model it.
            space = {name: span for name, span in space.items() if self._defaults[name] in span}
            self._study.enqueue_trial({name: self._defaults[name] for name in space})
        trial = self._study.ask({name: _distribution(span) for name, span in space.items()})
        self._asked.append(trial)
        if ticket == 0:
            return ticket, self._defaults
        return ticket, {name: _rounded(trial.params[name], space[name]) for name in space}

    def tell(self, ticket: int, value: float | None, pruned: bool = False) -> None:
        """Record a trial's last value, or None if it has none to learn from."""
        trial = self._asked[ticket]
        if value is None:
            self._study.tell(trial, state=TrialState.FAIL)
        elif pruned:
            trial.report(value, 0)
            self._study.tell(trial, state=TrialState.PRUNED)
        else:
            self._study.tell(trial, value)


def _checked(spec: Param, given: Any) -> Range:
    if isinstance(given, list | tuple):
        return Choice([spec.parse(value) for value in given])
    if isinstance(given, Float):
        given = vars(given)
    if isinstance(given, Mapping) and given.keys() - {"log"} == {"low", "high"}:
        log = Param(False, {}, None, "", "log", bool).parse(given.get("log", False))
        return spec.range_between(given["low"], given["high"], log)
    raise InputError(
        f"The search range of {spec.name} must be a list of values or "
        f"{{low: ..., high: ..., log: true}}, got {given!r}."
    )


def _count(span: Range) -> float:
    if isinstance(span, Choice):
        return len(set(span))
    return span.high - span.low + 1 if isinstance(span, Int) or span.low == span.high else math.inf


def _distribution(span: Range) -> BaseDistribution:
    if isinstance(span, Choice):
        return CategoricalDistribution(span)
    if isinstance(span, Int):
        return IntDistribution(span.low, span.high, log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)


def _rounded(value: Any, span: Range) -> Any:
    """Three significant digits, where the range is wide enough, keep commands readable."""
    if isinstance(span, Choice | Int) or span.high - span.low < abs(value) / 2:
        return value
    return min(max(float(f"{value:.3g}"), span.low), span.high)
