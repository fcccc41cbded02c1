"""The samplers and pruners that a study can be given, by name or as Optuna's own objects."""

import re
from collections.abc import Sequence
from typing import Any

from optuna import pruners, samplers
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler

from graphclust.errors import InputError, unknown

SAMPLERS = ("tpe", "random", "grid", "cma-es")
PRUNERS = ("default", "successive-halving", "hyperband", "none")
_OTHER_NAMES = {"halving": "successive-halving", "asha": "successive-halving"}

# TPE's model is used once this many trials have ended. Optuna's own number is 10. Ours is a
# judgement, which leaves the model more of a study of 20 trials.
STARTUP_TRIALS = 8
# Optuna's pruners measure a trial's progress in percent. Both first judge it at 10%, and keep a
# third of the trials there, at 30% and at 90%. The first value is a judgement.
FULL_PROGRESS = 100
FIRST_RUNG = 10
REDUCTION_FACTOR = 3

type SamplerChoice = str | BaseSampler
type PrunerChoice = str | BasePruner


def choose_sampler(given: Any, n_objectives: int) -> SamplerChoice:
    """Check the user's sampler, and return it or its proper name."""
    if isinstance(given, BaseSampler):
        return given
    name = _proper_name("sampler", given or "tpe", SAMPLERS)
    if name == "cma-es" and n_objectives > 1:
        raise InputError("The sampler cma-es takes one objective. With several, use tpe.")
    return name


def choose_pruner(given: Any, n_objectives: int) -> PrunerChoice:
    """Check the user's pruner, and return it or its proper name."""
    if isinstance(given, BasePruner):
        pruner: PrunerChoice = given
    else:
        pruner = _proper_name("pruner", given or "default", PRUNERS)
    if n_objectives == 1:
        return pruner
    if pruner not in ("default", "none"):
        raise InputError(
            "A trial that trails by one objective may lead by another, so a study with several "
            "is not pruned. Leave out the pruner."
        )
    return "none"


def make_sampler(choice: SamplerChoice, seed: int, n_methods: int) -> BaseSampler:
    """Return the Optuna sampler for what `choose_sampler` gave."""
    if isinstance(choice, BaseSampler):
        return choice
    if choice == "tpe":
        further_defaults = n_methods - 1
        return samplers.TPESampler(seed=seed, n_startup_trials=STARTUP_TRIALS + further_defaults)
    if choice == "cma-es":
        # CMA-ES models numbers only. Optuna draws the rest at random, and would say so each time.
        return samplers.CmaEsSampler(
            seed=seed, warn_independent_sampling=False, consider_pruned_trials=True
        )
    # No setting is tried twice, so random draws from a grid visit all of it. Unlike Optuna's
    # GridSampler, this also serves conditional ranges and several methods.
    return samplers.RandomSampler(seed=seed)


def make_pruner(choice: PrunerChoice) -> BasePruner:
    """Return the Optuna pruner for what `choose_pruner` gave. Ours is not one: see `pruning`."""
    if isinstance(choice, BasePruner):
        return choice
    if choice == "successive-halving":
        return pruners.SuccessiveHalvingPruner(
            min_resource=FIRST_RUNG, reduction_factor=REDUCTION_FACTOR
        )
    if choice == "hyperband":
        return pruners.HyperbandPruner(
            min_resource=FIRST_RUNG, max_resource=FULL_PROGRESS, reduction_factor=REDUCTION_FACTOR
        )
    return pruners.NopPruner()


def algorithm_name(choice: SamplerChoice | PrunerChoice) -> str:
    """Return the name of a sampler or a pruner, or else that of its class."""
    return choice if isinstance(choice, str) else type(choice).__name__


def _proper_name(kind: str, given: Any, known: Sequence[str]) -> str:
    """Return the known name that `given` spells, whatever its case and punctuation."""

    def letters(name: Any) -> str:
        return re.sub("[^a-z]", "", str(name).lower())

    name = ({letters(name): name for name in known} | _OTHER_NAMES).get(letters(given))
    if name not in known:
        raise unknown(kind, given, known, f"In Python, it may be any Optuna {kind}.")
    return str(name)
