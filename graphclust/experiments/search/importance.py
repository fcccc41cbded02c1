"""Which parameters mattered in a study, as estimated by Optuna's PED-ANOVA evaluator."""

import warnings
from collections.abc import Mapping, Sequence

import optuna
from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances

from graphclust.core.ranges import Range
from graphclust.experiments.search.optuna_adapter import distribution, quiet_optuna
from graphclust.experiments.search.space import qualified_name
from graphclust.experiments.search.study import Study
from graphclust.experiments.search.trial import Trial

# A method with fewer usable trials gets no estimate. A judgement: it would be mostly noise.
MIN_TRIALS = 4
# PED-ANOVA asks what sets this best share of the trials apart. Optuna's own 0.1 would be only two
# trials of a study of 20, so the larger share is a judgement for small studies.
BEST_TRIALS_SHARE = 0.3


def parameter_importance(study: Study) -> dict[str, float]:
    """Return each searched parameter's share of the importance among its method's parameters.

    Each method's parameters come in falling order of importance.
    """
    shares: dict[str, float] = {}
    for job_index, (job, space) in enumerate(zip(study.jobs, study.spec.spaces, strict=True)):
        trials = [
            trial for trial in study.trials if trial.job == job_index and _is_usable(trial, space)
        ]
        for name, share in _importance_in_space(trials, space).items():
            shares[qualified_name(name, job, len(study.jobs))] = float(share)
    return shares


def _is_usable(trial: Trial, space: Mapping[str, Range]) -> bool:
    """Return whether a trial has a result and lies within `space`, which a default may not."""
    # A trial that was pruned by its scores on a sample has no value to set beside the others'.
    if trial.state not in ("finished", "pruned") or not trial.curve:
        return False
    return all(value in space[name] for name, value in trial.params.items())


def _importance_in_space(trials: Sequence[Trial], space: Mapping[str, Range]) -> dict[str, float]:
    """Return the importance of the parameters that vary among one method's `trials`."""
    varied = {
        name: distribution(search_range)
        for name, search_range in space.items()
        if len({trial.params[name] for trial in trials if name in trial.params}) > 1
    }
    results_differ = len({trial.value for trial in trials}) > 1
    if len(trials) < MIN_TRIALS or not varied or not results_differ:
        return {}
    with quiet_optuna():
        optuna_study = optuna.create_study(direction="maximize")
    for trial in trials:
        params = {name: value for name, value in trial.params.items() if name in varied}
        forms = {name: varied[name] for name in params}
        completed = optuna.create_trial(params=params, distributions=forms, value=trial.value)
        optuna_study.add_trial(completed)
    # Optuna's warnings about its evaluator are nothing that our users could act on.
    with warnings.catch_warnings(action="ignore"):
        evaluator = PedAnovaImportanceEvaluator(target_quantile=BEST_TRIALS_SHARE)
        return get_param_importances(optuna_study, evaluator=evaluator)
