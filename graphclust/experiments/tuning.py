"""`tune`: search a method's settings, then refit the winner."""

import math
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from os import PathLike
from typing import Any

from graphclust.clusterer import Clusterer
from graphclust.data.options import as_arguments
from graphclust.data.writing import write_table
from graphclust.experiments.config import Config
from graphclust.experiments.console import Console
from graphclust.experiments.job import Job, plan_job
from graphclust.experiments.objective import choose_objective
from graphclust.experiments.outputs import Outputs
from graphclust.experiments.resources import allocate, available
from graphclust.experiments.results import TuneResult
from graphclust.experiments.running import combine, fit_seeds, open_tracker
from graphclust.experiments.space import count_settings, search_space
from graphclust.experiments.study import Budget, Study, Trial
from graphclust.registry import is_method

DEFAULT_TRIALS = 20
REFIT_SEEDS = 3


def tune(
    method: str | type[Clusterer] | None = None,
    data: Any = None,
    *,
    features: Any = None,
    labels: Any = None,
    k: int | None = None,
    params: Mapping[str, Any] | None = None,
    space: Mapping[str, Any] | None = None,
    gpus: int | None = None,
    trials: int | None = None,
    time_budget: float | str | None = None,
    objective: str | None = None,
    name: str | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    embedding: str | PathLike[str] | None = None,
    probabilities: str | PathLike[str] | None = None,
    edge_weights: str | PathLike[str] | None = None,
    track: bool = True,
    tracking_uri: str | None = None,
    quiet: bool = False,
    **read: Any,
) -> TuneResult:
    """Search a method's settings with Ray Tune and Optuna's TPE, recording each trial in MLflow.

    Ray starts on this machine alone and stops afterwards, unless it is running already.

    Parameters
    ----------
    method, data, features, labels, k, config, track, tracking_uri, quiet, **read
        As for `run`.
    out, embedding, probabilities, edge_weights
        As for `run`, from the refit.
    params : mapping, optional
        Parameters to fix, which are then not searched.
    space : mapping, optional
        Ranges (`Int`, `Float`, or a list of values) that replace or add to the method's own.
    gpus : int, optional
        GPUs to share among the trials; by default all.
    trials : int, optional
        By default 20, or as many as `time_budget` allows.
    time_budget : float or str, optional
        Seconds, or text such as ``"10m"``, for the search. The refit comes after it.
    objective : str, optional
        By default the label-free ``score``; ``modularity`` if k can vary and there are features.
    name : str, optional
        The study's name in MLflow.
    seed : int, optional
        Seeds the sampler and the trials; by default 0.
    seeds : int, optional
        The number of fresh seeds that the winner is refitted on; by default 3.
    """
    asked = combine(config, method, data=data, features=features, labels=labels, read=read)
    asked = asked.updated(k=k, params=params, space=space, gpus=gpus)
    asked = asked.updated(trials=trials, time_budget=time_budget, objective=objective)
    asked = asked.updated(seed=seed, seeds=seeds)
    console = Console(quiet)
    outputs = Outputs(
        assignments=out, embedding=embedding, probabilities=probabilities, edge_weights=edge_weights
    )
    job = plan_job(asked, console)
    outputs.check(job)
    goal, ranges = choose_objective(asked.objective, job), search_space(job, asked)
    budget = _budget(asked, count_settings(ranges))
    machine = available(look_for_gpus=job.method.uses_gpu or bool(asked.gpus))
    trial_bytes = job.estimator(0).memory_needed(job.dataset.graph)
    allocation = allocate(machine, asked.gpus, job.method.uses_gpu, trial_bytes, budget.trials)
    if machine.gpus and not allocation.gpus:
        job = replace(job, device="cpu")

    tracker = open_tracker(track, tracking_uri)
    name = name or f"{job.title}-{datetime.now():%Y%m%d-%H%M%S}"
    tags = partial(job.tags, study=name, objective=goal.name, used_labels=goal.uses_labels)
    fixed = replace(job, params={n: v for n, v in job.params.items() if n not in ranges})
    logged = fixed.logged_params(seed=asked.seed or 0, **_describe(budget, ranges))
    console.say(f"Study {name}: {allocation}, searching {', '.join(ranges) or 'nothing'}.")

    with tracker.start(name, logged, tags("study")) as record:
        # Imported late, so that bad input is refused without waiting for Ray.
        from graphclust.experiments.scheduling import schedule

        study = Study(job, ranges, goal, budget, asked.seed or 0, record)
        with console.bar() as show:
            study.on_change = partial(_announce, study, console, show)
            try:
                schedule(study, machine, allocation)
            finally:
                study.close()
                record.save("trials.csv", partial(write_table, study.table()))

        winner = study.winner()
        best = job.with_params(winner.params)
        fresh = range(study.unused_seed, study.unused_seed + (asked.seeds or REFIT_SEEDS))
        command = _run_command(best, fresh, [*ranges, *asked.params])
        record.tag({"best_trial": winner.number, "command": command or ""})
        console.say(f"Refitting trial {winner.number} on fresh seeds.")
        logged = best.logged_params(seed=fresh.start, seeds=len(fresh))
        with tracker.start(f"{name}-best", logged, tags("refit")) as refit:
            result = fit_seeds(best, fresh, [refit, record], console, outputs)
    return TuneResult(
        name, goal.name, goal.uses_labels, result, winner.number, command, study.table(), record.id
    )


def _budget(asked: Config, settings: float) -> Budget:
    unasked = math.inf if asked.time_budget else DEFAULT_TRIALS
    return Budget(asked.trials or min(unasked, settings), asked.time_budget or math.inf)


def _describe(budget: Budget, ranges: Mapping[str, Any]) -> dict[str, Any]:
    limits = {f"budget.{name}": at for name, at in vars(budget).items() if math.isfinite(at)}
    return limits | {f"space.{name}": span for name, span in ranges.items()}


def _announce(
    study: Study, console: Console, show: Callable[[float, str], None], trial: Trial
) -> None:
    name, leader = study.objective.name, study.leader
    best = f"best so far {leader.scores[name]:.4f} (trial {leader.number})" if leader else ""
    ended = sum(other.state is not None for other in study.trials)
    show(study.fraction, f"{ended} trials done  {best}")
    if trial.state is None:
        return
    if leader:
        study.record.log({"best_so_far": leader.scores[name]}, ended)
    outcome = trial.cause or (f"{name} {trial.scores[name]:.4f}" if trial.scores else "")
    setting = " ".join(f"{key}={value}" for key, value in trial.params.items())
    parts = f"trial {trial.number:<3} {trial.state:<8}", outcome, best, setting
    console.say(" | ".join(part for part in parts if part))


def _run_command(job: Job, seeds: range, names: list[str]) -> str | None:
    origin = job.dataset.origin
    if origin is None or not is_method(job.name):
        return None
    words = ["graphclust", "run", job.name]
    for role, name in origin.items():
        words += [name] if role == "data" else [f"--{role}", name]
    words += as_arguments(job.dataset.options)
    words += ["-k", str(job.k)] if job.k else []
    for name in names:
        words += ["-p", f"{name}={job.params[name]}"]
    words += ["--device", job.device] if job.device != "auto" else []
    return shlex.join([*words, "--seed", str(seeds.start), "--seeds", str(len(seeds))])
