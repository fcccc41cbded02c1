"""`tune`: search a method's settings, then refit the winner."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from os import PathLike
from typing import Any

from graphclust.core.clusterer import Clusterer
from graphclust.errors import GraphclustError, InputError
from graphclust.experiments.backend.pool import open_pool
from graphclust.experiments.fit.console import Console
from graphclust.experiments.results.study import TuneResult
from graphclust.experiments.resume import resume_study
from graphclust.experiments.search.description import describe_study
from graphclust.experiments.search.driver import StudyDriver
from graphclust.experiments.search.spec import StudySpec, make_study_spec
from graphclust.experiments.search.store import (
    StudyFolder,
    StudyStore,
    resume_command,
    study_exists,
)
from graphclust.experiments.search.warm_start import warm_started
from graphclust.experiments.setup.all_methods import suitable_jobs
from graphclust.experiments.setup.config import merge_config
from graphclust.experiments.setup.outputs import Outputs
from graphclust.tracking.opening import open_tracker
from graphclust.tracking.runs import Tracker, digest
from graphclust.tracking.settings import find_settings


def tune(
    method: str | type[Clusterer] | Sequence[str | type[Clusterer]] | None = None,
    data: Any = None,
    *,
    features: Any = None,
    labels: Any = None,
    k: int | str | None = None,
    params: Mapping[str, Any] | None = None,
    space: Mapping[str, Any] | None = None,
    gpus: int | None = None,
    address: str | None = None,
    trials: int | None = None,
    time_budget: float | str | None = None,
    trial_timeout: float | str | None = None,
    objective: Any = None,
    sampler: Any = None,
    pruner: Any = None,
    warm_start: str | None = None,
    name: str | None = None,
    resume: bool = False,
    allow_changed_code: bool = False,
    seed: int | None = None,
    seeds: int | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    consensus: str | PathLike[str] | None = None,
    embedding: str | PathLike[str] | None = None,
    probabilities: str | PathLike[str] | None = None,
    edge_weights: str | PathLike[str] | None = None,
    save_model: str | PathLike[str] | None = None,
    overwrite: bool = False,
    track: bool = True,
    tracking_uri: str | None = None,
    quiet: bool = False,
    **read: Any,
) -> TuneResult:
    """Search a method's parameters, and set the best setting beside the default on fresh seeds.

    Optuna proposes settings, Ray Tune runs them, and MLflow records each trial. The first trial is
    the method's default setting. A method that trains is judged at its best epoch.
    Without an `address`, Ray starts on this machine alone and stops afterwards, unless it is
    running already.

    Parameters
    ----------
    method : str, subclass of Clusterer, or a list of these
        As for `run`. Several methods, as a list or joined by commas, are searched together.
        ``"all"`` is every method that suits the graph, with a time budget of 5 minutes by default.
    data : optional
        As for `run`. With several, as a list or joined by commas, one setting is tuned for them
        all, by the mean of the objective.
    features, labels, k, config, track, tracking_uri, quiet, **read
        As for `run`.
    out, embedding, probabilities, edge_weights, save_model, overwrite
        As for `run`. The files are written from the winner's refit.
    consensus : path, optional
        Where to write the consensus of the best trials, in any format that `out` takes.
    params : mapping, optional
        Parameters to fix, which are then not searched. With several methods, the key ``NAME``
        applies to each method that has that parameter, and ``METHOD.NAME`` to one method.
    space : mapping, optional
        Search ranges (`Int`, `Float`, `Choice` or a list) that replace or add to the method's
        own. The keys are as for `params`.
    gpus : int, optional
        How many GPUs to share among the trials; by default all.
    address : str, optional
        A Ray cluster to run on: its head's ``HOST:PORT``, or ``"auto"``.
    trials : int, optional
        The number of trials. By default there are 20 (10 for each of several methods), or as many
        as `time_budget` allows, but no more than there are different settings.
    time_budget : float or str, optional
        The time for the search, in seconds or as text such as ``"10m"``. The refit comes after it.
    trial_timeout : float or str, optional
        The time after which one trial fails.
    objective : str, callable or a list of these, optional
        What to optimise: a metric, ``time``, a registered objective, ``file.py:function`` or a
        function; see `objective`. By default it is the label-free ``score``, even if there are
        labels. Several give a Pareto front, and the first chooses the winner.
    sampler : str or optuna.samplers.BaseSampler, optional
        ``tpe`` (the default), ``random``, ``grid`` or ``cma-es``.
    pruner : str or optuna.pruners.BasePruner, optional
        ``default``, ``successive-halving``, ``hyperband`` or ``none``. An Optuna pruner sees the
        percentage of a trial that is done as its step.
    warm_start : str, optional
        The name of an earlier study, whose best settings are tried right after the default.
    name : str, optional
        The name that MLflow and `resume` know the study by. It must be new.
    resume : bool
        If there is a study called `name`, continue that instead. Its method and data must be the
        same, and it keeps its own k, parameters, ranges, objective and seeds.
    allow_changed_code : bool
        As for `graphclust.resume`.
    seed : int, optional
        Seeds the sampler and the trials; by default 0.
    seeds : int, optional
        The number of fresh seeds that the winner is refitted on. By default it is 3, or 1 on a
        graph of 250,000 nodes or more.

    Returns
    -------
    TuneResult
        The table of trials, the refits ``best`` and ``default``, and the ``consensus``.

    Examples
    --------
    >>> study = tune("ssgc", "demo", trials=4, track=False, quiet=True)  # doctest: +SKIP
    >>> study.trials, study.best.assignments().shape  # doctest: +SKIP
    (4, (600, 2))
    """
    options = merge_config(config, method, data=data, features=features, labels=labels, read=read)
    options = options.updated(k=k, params=params, space=space, gpus=gpus)
    options = options.updated(trials=trials, time_budget=time_budget, trial_timeout=trial_timeout)
    options = options.updated(objective=objective, seed=seed, seeds=seeds)
    options = options.updated(sampler=sampler, pruner=pruner, warm_start=warm_start)
    files = {
        "assignments": out,
        "consensus": consensus,
        "embedding": embedding,
        "probabilities": probabilities,
        "edge_weights": edge_weights,
        "model": save_model,
    }
    console = Console(quiet)
    if resume:
        if not name:
            raise InputError("To be resumed, a study needs a --name.")
        if study_exists(name):
            return resume_study(
                name,
                options,
                address=address,
                files=files,
                overwrite=overwrite,
                allow_changed_code=allow_changed_code,
                tracking_uri=tracking_uri,
                console=console,
            )

    outputs = Outputs(overwrite, **files)
    spec = make_study_spec(options, console)
    if options.warm_start is not None:
        spec = warm_started(spec, options.warm_start)
    spec = spec.keeping(suitable_jobs(spec.jobs, outputs.check, console))
    tracking = find_settings(tracking_uri) if track else None
    study_name = name or _generate_name(spec)
    with ExitStack() as stack:
        pool = stack.enter_context(
            open_pool(spec.jobs, address, options.gpus, options.trial_timeout)
        )
        spec = spec.keeping(suitable_jobs(spec.jobs, pool.check_memory, console))

        # A study that is neither tracked nor named leaves nothing on disk.
        store = StudyFolder.create(study_name) if track or name else StudyStore()
        stack.enter_context(store)
        store.save_description(
            describe_study(spec, pool=pool, address=address, outputs=outputs, tracking=tracking)
        )
        try:
            tracker = stack.enter_context(open_tracker(tracking))
            _check_name_is_new(study_name, tracker)
        except GraphclustError:
            # The study never began, so it must not keep hold of its name.
            store.delete()
            raise

        driver = StudyDriver(
            name=study_name,
            spec=spec,
            pool=pool,
            store=store,
            tracker=tracker,
            outputs=outputs,
            console=console,
        )
        return driver.run()


def _generate_name(spec: StudySpec) -> str:
    """Name a study after its methods, its data and the time."""
    # The random suffix keeps apart studies that start in the same second.
    return f"{spec.summary_job().title}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def _check_name_is_new(name: str, tracker: Tracker) -> None:
    """Refuse a name that a study in the MLflow store has, perhaps one begun in another folder."""
    runs_of_that_name = tracker.find("name_digest", digest(name), finished=False)
    if any(run.tags.get("study") == name for run in runs_of_that_name):
        raise InputError(
            f"MLflow has a study called {name!r} already. Carry it on with "
            f"`{resume_command(name)}` in the folder where it began, or choose another name."
        )
