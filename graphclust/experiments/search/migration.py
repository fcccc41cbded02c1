"""Moving the trials of a study of format 1 into Optuna's storage."""

from graphclust.experiments.search.sampler import Sampler
from graphclust.experiments.search.spec import StudySpec
from graphclust.experiments.search.store import StudyFolder


def migrate_trials(store: StudyFolder, spec: StudySpec) -> None:
    """Write each trial to a new database.

    The old files stay until the study's description is saved again, so a crash here loses nothing.
    """
    store.delete_database()
    store.open_trials(spec.objectives)
    sampler = Sampler(spec, spec.seed)
    for trial in store.read_trials():
        sampler.ask(trial.job, trial.params)
        if trial.state == "pruned":
            # Samplers rank a pruned trial by its last intermediate value.
            sampler.report(trial)
        store.save_trial(trial, sampler.snapshot(trial))
