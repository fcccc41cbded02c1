"""`resume`: continue a study that was interrupted, or extend one that has finished."""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from typing import Any

from graphclust.errors import InputError
from graphclust.experiments.backend.pool import open_pool
from graphclust.experiments.fit.console import Console
from graphclust.experiments.results.study import TuneResult
from graphclust.experiments.search import format_1
from graphclust.experiments.search.description import describe_study
from graphclust.experiments.search.driver import StudyDriver
from graphclust.experiments.search.migration import migrate_trials
from graphclust.experiments.search.restoring import (
    changed_code,
    relocate_paths,
    restore_study_spec,
    restore_tracking,
)
from graphclust.experiments.search.spec import Budget
from graphclust.experiments.search.store import StudyFolder, resume_command
from graphclust.experiments.setup.config import Config
from graphclust.experiments.setup.outputs import Outputs
from graphclust.experiments.setup.validation import without_none
from graphclust.tracking.opening import open_tracker


def resume(
    name: str,
    *,
    trials: int | None = None,
    time_budget: float | str | None = None,
    trial_timeout: float | str | None = None,
    gpus: int | None = None,
    address: str | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    consensus: str | PathLike[str] | None = None,
    allow_changed_code: bool = False,
    method: Any = None,
    data: Any = None,
    objective: Any = None,
    sampler: Any = None,
    pruner: Any = None,
    tracking_uri: str | None = None,
    quiet: bool = False,
) -> TuneResult:
    """Continue or extend a study that `tune` began in this folder, and refit its winner.

    Trials that have ended are not run again, and one that was interrupted restarts from its last
    checkpoint. An argument that is not given keeps the value that the study had. So does the
    version of ``score``: a study that began under an earlier one is scored by it to the end.

    Parameters
    ----------
    name : str
        The study's name.
    trials : int, optional
        The new total number of trials, counting those that the study has had.
    time_budget : float or str, optional
        The new total time, counting what the study has used. Giving this or `trials` replaces the
        whole of the old budget.
    trial_timeout, gpus, address, out, overwrite, consensus, tracking_uri, quiet
        As for `tune`. The address ``"local"`` moves a study from a cluster to this machine.
    allow_changed_code : bool
        Go on although the code of a method or an objective has changed. Trials from before and
        after the change then compete, and unfinished ones start again.
    method, data, objective, sampler, pruner : optional
        The study's own. Each is needed only if it was an object in memory, which cannot be saved.

    Returns
    -------
    TuneResult
        All of the study's trials, and its winner refitted on fresh seeds.

    Raises
    ------
    InputError
        If there is no such study, if it is still running, or if its data or code has changed.

    Examples
    --------
    >>> resume("first", trials=50).trials  # doctest: +SKIP
    50
    """
    given = Config().updated(
        trials=trials, time_budget=time_budget, trial_timeout=trial_timeout, gpus=gpus
    )
    given = given.updated(method=method, data=data)
    given = given.updated(objective=objective, sampler=sampler, pruner=pruner)
    return resume_study(
        name,
        given,
        address=address,
        files={"assignments": out, "consensus": consensus},
        overwrite=overwrite,
        allow_changed_code=allow_changed_code,
        tracking_uri=tracking_uri,
        console=Console(quiet),
    )


def resume_study(
    name: str,
    changes: Config,
    *,
    address: str | None,
    files: Mapping[str, str | PathLike[str] | None],
    overwrite: bool,
    allow_changed_code: bool,
    tracking_uri: str | None,
    console: Console,
) -> TuneResult:
    """Do the work of `resume`. `changes` and `files` have None for all that was not given."""
    with ExitStack() as stack:
        store = stack.enter_context(StudyFolder.open(name))
        saved = relocate_paths(store.load_description())
        with console.showing_progress():
            spec = restore_study_spec(saved, changes)
        edited = " and ".join(changed_code(saved, spec))
        if edited and not allow_changed_code:
            raise InputError(
                f"The code of {edited} has changed since the study {name!r} began, so its old and "
                "new trials would not compare. Put it back, start a new study with --warm-start, "
                f"or go on regardless with `{resume_command(name, '--allow-changed-code')}`."
            )
        if changes.trials or changes.time_budget:
            spec = replace(spec, budget=_new_budget(changes, store))

        output_paths = saved["outputs"] | without_none(files)
        outputs = Outputs(overwrite, **output_paths)
        outputs.check(*spec.jobs)

        address = address or saved["address"]
        gpus = saved["gpus"] if changes.gpus is None else changes.gpus
        timeout = changes.trial_timeout or saved["trial_timeout"]
        pool = stack.enter_context(open_pool(spec.jobs, address, gpus, timeout))
        pool.check_memory(*spec.jobs)

        tracking = restore_tracking(saved, tracking_uri)
        tracker = stack.enter_context(open_tracker(tracking))
        # The study's earlier MLflow runs are continued, so that no trial is recorded twice.
        tracker.adopt_runs("study_key", spec.key)

        if saved["version"] == format_1.VERSION:
            migrate_trials(store, spec)
        if edited:
            console.notify(f"The code of {edited} has changed. Earlier trials still compete.")
            store.delete_checkpoints()
        store.save_description(
            describe_study(spec, pool=pool, address=address, outputs=outputs, tracking=tracking)
        )
        driver = StudyDriver(
            name=name,
            spec=spec,
            pool=pool,
            store=store,
            tracker=tracker,
            outputs=outputs,
            console=console,
        )
        return driver.run()


def _new_budget(changes: Config, store: StudyFolder) -> Budget:
    """Return the budget in `changes`, unless it has fewer trials than the study has started."""
    n_started = len(store.read_trials())
    if changes.trials and changes.trials < n_started:
        raise InputError(
            f"The study {store.name!r} has {n_started} trials already. --trials is the total: give "
            f"{n_started + changes.trials} for {changes.trials} more."
        )
    return Budget(trials=changes.trials or math.inf, seconds=changes.time_budget or math.inf)
