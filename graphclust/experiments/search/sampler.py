"""Asking Optuna for settings, and for its pruner's verdicts."""

from collections.abc import Mapping
from copy import copy
from datetime import datetime
from typing import Any

import optuna
from optuna.storages import InMemoryStorage
from optuna.trial import FrozenTrial, TrialState

from graphclust.core.ranges import Choice, Range
from graphclust.experiments.search.algorithms import FULL_PROGRESS, make_pruner, make_sampler
from graphclust.experiments.search.coverage import Coverage
from graphclust.experiments.search.optuna_adapter import (
    OPTUNA_STATES,
    distribution,
    quiet_optuna,
    suggest,
)
from graphclust.experiments.search.space import applies, qualified_name, readable
from graphclust.experiments.search.spec import StudySpec
from graphclust.experiments.search.trial import Trial

# Among several methods, Optuna sees the choice of one as a parameter of this name.
METHOD = "method"
# Hyperband sorts trials into brackets by a hash of their study's name. This one is fixed, so that
# a search depends on its seed alone.
NAME_IN_MEMORY = "graphclust"


class _AskedStudy(optuna.Study):
    """An Optuna study that is driven by ``ask`` and ``tell``, and that a sampler may stop."""

    is_stopped = False

    def stop(self) -> None:
        """Note that the sampler has no more settings. Optuna's own would raise an error."""
        self.is_stopped = True


class Sampler:
    """An Optuna study in memory, whose trials have the same numbers as ours.

    Sampling from memory is several times faster than from a database. `snapshot` gives what the
    database is to hold.

    Parameters
    ----------
    spec : StudySpec
    seed : int
        Seeds a sampler that is given by name.

    Attributes
    ----------
    coverage : Coverage
        The settings that have been proposed or restored.
    """

    def __init__(self, spec: StudySpec, seed: int) -> None:
        self.coverage = Coverage(spec.jobs, spec.spaces)
        self._spec = spec
        # What the user's own sampler proposes is neither rounded nor moved off a tried setting.
        self._adjusts_proposals = isinstance(spec.sampler, str)
        self._storage = InMemoryStorage()
        self._open_trials: dict[int, optuna.Trial] = {}
        with quiet_optuna():
            optuna.create_study(
                storage=self._storage, study_name=NAME_IN_MEMORY, directions=spec.directions
            )
            sampler = make_sampler(spec.sampler, seed, n_methods=len(spec.jobs))
            self._study = _AskedStudy(
                NAME_IN_MEMORY, self._storage, sampler, make_pruner(spec.pruner)
            )
        self._study_id = self._storage.get_study_id_from_name(NAME_IN_MEMORY)

    @property
    def is_stopped(self) -> bool:
        """Whether the user's own sampler has said that it has no more settings."""
        return self._study.is_stopped

    def ask(self, job: int | None, given: Mapping[str, Any]) -> tuple[int, dict[str, Any]]:
        """Start the next trial, and return its job and the values of its searched parameters.

        If the `job` is given, so may be any of its parameters. The sampler chooses the rest.
        """
        if job is not None:
            self._study.enqueue_trial(self._optuna_params(job, given))
        trial = self._study.ask()
        self._open_trials[trial.number] = trial
        job = self._choose_job(trial, is_given=job is not None)
        params: dict[str, Any] = {}
        for name, search_range in self._spec.spaces[job].items():
            if not applies(search_range, self._spec.jobs[job].params | params):
                continue
            if name not in given:
                params[name] = self._choose_value(trial, job, params, name)
                continue
            params[name] = given[name]
            # A default outside its range still runs, but Optuna cannot record that value.
            if given[name] in search_range:
                suggest(trial, self._optuna_name(job, name), search_range)
        self._cover(job, params)
        return job, params

    def given_by(self, optuna_params: Mapping[str, Any]) -> tuple[int | None, dict[str, Any]]:
        """Return the arguments of `ask` for parameters that a user has queued through Optuna."""
        methods = self._methods()
        method = optuna_params.get(METHOD) if len(methods) > 1 else methods[0]
        if method not in methods:
            return None, {}
        job = methods.index(method)
        names = {self._optuna_name(job, name): name for name in self._spec.spaces[job]}
        given = {names[key]: value for key, value in optuna_params.items() if key in names}
        return job, self._spec.within_ranges(job, given)

    def restore(self, trial: Trial, stored: FrozenTrial) -> None:
        """Add the next trial of a resumed study, from what `snapshot` once gave."""
        template = copy(stored)
        template.user_attrs = {}
        if not self._is_within_space(trial.job, trial.params) and stored.state.is_finished():
            template.state = TrialState.FAIL
        trial_id = self._storage.create_new_trial(self._study_id, template)
        if not stored.state.is_finished():
            self._open_trials[trial.number] = optuna.Trial(self._study, trial_id)
        self._cover(trial.job, trial.params)

    def report(self, trial: Trial) -> None:
        """Record the value that a running trial has reached, on its sample if it has no other.

        Optuna takes one objective's only.
        """
        step = round(FULL_PROGRESS * trial.fraction)
        # A trial that restarts from a checkpoint comes to some steps again.
        is_new = step not in self._frozen(trial.number).intermediate_values
        if is_new and len(self._spec.objectives) == 1:
            value = trial.value if trial.curve else trial.sample_value
            self._open_trials[trial.number].report(self._spec.objective.signed(value), step)

    def should_prune(self, trial: Trial) -> bool:
        """Return the verdict of Optuna's pruner on a running trial."""
        return self._open_trials[trial.number].should_prune()

    def tell(self, trial: Trial) -> None:
        """Record that `trial` has finished, failed or been pruned."""
        state = OPTUNA_STATES[trial.state]
        if not self._is_within_space(trial.job, trial.params):
            # Samplers model jointly only the parameters that every completed trial has. So a trial
            # that lacks one is hidden from them.
            state = TrialState.FAIL
        values = self._values(trial) if state == TrialState.COMPLETE else None
        self._study.tell(self._open_trials.pop(trial.number), values, state)

    def snapshot(self, trial: Trial) -> FrozenTrial:
        """Return Optuna's record of `trial` as it stands."""
        frozen = copy(self._frozen(trial.number))
        frozen.state = OPTUNA_STATES[trial.state]
        has_values = trial.state in ("finished", "pruned") and trial.counted_scores
        frozen.values = self._values(trial) if has_values else None
        if frozen.state.is_finished():
            frozen.datetime_complete = datetime.now()
        return frozen

    def _choose_job(self, trial: optuna.Trial, is_given: bool) -> int:
        methods = self._methods()
        if len(methods) == 1:
            return 0
        job = methods.index(suggest(trial, METHOD, methods))
        if self._adjusts_proposals and not is_given:
            job = self.coverage.nearest_open_job(job)
            self._overwrite(trial, METHOD, methods[job], methods)
        return job

    def _choose_value(
        self, trial: optuna.Trial, job: int, chosen: Mapping[str, Any], name: str
    ) -> Any:
        search_range = self._spec.spaces[job][name]
        optuna_name = self._optuna_name(job, name)
        value = suggest(trial, optuna_name, search_range)
        if self._adjusts_proposals:
            value = readable(value, search_range)
            value = self.coverage.nearest_open_value(job, chosen, name, value)
            self._overwrite(trial, optuna_name, value, search_range)
        return value

    def _overwrite(self, trial: optuna.Trial, name: str, value: Any, search_range: Range) -> None:
        """Make Optuna record the value that will be tried, in place of the one that it proposed."""
        form = distribution(search_range)
        trial_id = self._trial_id(trial.number)
        self._storage.set_trial_param(trial_id, name, form.to_internal_repr(value), form)

    def _cover(self, job: int, params: Mapping[str, Any]) -> None:
        if self._is_within_space(job, params):
            self.coverage.add(job, params)

    def _is_within_space(self, job: int, params: Mapping[str, Any]) -> bool:
        return len(self._spec.within_ranges(job, params)) == len(params)

    def _optuna_params(self, job: int, params: Mapping[str, Any]) -> dict[str, Any]:
        usable = self._spec.within_ranges(job, params)
        named = {self._optuna_name(job, name): value for name, value in usable.items()}
        methods = self._methods()
        return named if len(methods) == 1 else {METHOD: methods[job], **named}

    def _optuna_name(self, job: int, name: str) -> str:
        return qualified_name(name, self._spec.jobs[job], len(self._spec.jobs))

    def _methods(self) -> Choice:
        return Choice([job.short_name for job in self._spec.jobs])

    def _values(self, trial: Trial) -> list[float]:
        return [trial.counted_scores[objective.name] for objective in self._spec.objectives]

    def _trial_id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    def _frozen(self, number: int) -> FrozenTrial:
        return self._storage.get_trial(self._trial_id(number))
