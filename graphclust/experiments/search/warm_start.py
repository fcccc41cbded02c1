"""Starting a study from the best settings of an earlier one."""

from dataclasses import replace

from graphclust.errors import InputError
from graphclust.experiments.search.ranking import Leaderboard
from graphclust.experiments.search.spec import StudySpec
from graphclust.experiments.search.store import read_study
from graphclust.experiments.search.trial import make_setting
from graphclust.metrics import LABEL_METRICS
from graphclust.registry import short_name

# This many of the earlier settings are tried first. A judgement: in a study of 20 trials, they
# leave the sampler a few random ones as well before its model takes over.
N_SETTINGS = 4


def warm_started(spec: StudySpec, name: str) -> StudySpec:
    """Return `spec`, with the best settings of the study called `name` to follow its defaults.

    They are fitted anew, because values on other data or by another objective do not compare. A
    value that is outside its present range is left to the sampler.
    """
    description, trials = read_study(name)
    earlier_methods = [short_name(job["name"]) for job in description["jobs"]]
    methods = [job.short_name for job in spec.jobs]
    seen = {make_setting(job, spec.default_params(job)) for job in range(len(methods))}
    if not set(methods) & set(earlier_methods):
        raise InputError(
            f"The study {name!r} is of {', '.join(earlier_methods)}, so it cannot warm-start "
            f"one of {', '.join(methods)}."
        )
    ranked = Leaderboard.of(trials).ranked_trials()
    if not ranked:
        raise InputError(f"The study {name!r} has no finished trial to start from.")

    settings = []
    for trial in ranked:
        if earlier_methods[trial.job] not in methods:
            continue
        job = methods.index(earlier_methods[trial.job])
        params = spec.within_ranges(job, trial.params)
        if params and make_setting(job, params) not in seen:
            seen.add(make_setting(job, params))
            settings.append((job, params))

    # Labels that chose those settings have a part in this study's result too.
    used_labels = description["used_labels"] or any(
        objective["name"] in LABEL_METRICS for objective in description["objectives"]
    )
    jobs = [replace(job, used_labels=job.used_labels or used_labels) for job in spec.jobs]
    return replace(spec, jobs=jobs, first_settings=settings[:N_SETTINGS])
