"""`tune`: search a method's settings, then refit the winner."""

import math
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from os import PathLike
from typing import Any

from graphclust.clusterer import Clusterer
from graphclust.data.options import as_arguments
from graphclust.data.writing import write_table
from graphclust.errors import InputError
from graphclust.experiments.accounts import save_account
from graphclust.experiments.config import Config
from graphclust.experiments.console import Console
from graphclust.experiments.importance import importance
from graphclust.experiments.job import Job, announce, announce_k, load_jobs, settle, share_out
from graphclust.experiments.objective import choose_objective
from graphclust.experiments.outputs import Outputs
from graphclust.experiments.resources import allocate_for, available
from graphclust.experiments.running import combine, fit_seeds, open_tracker
from graphclust.experiments.space import count_settings, search_space
from graphclust.experiments.study import Budget, Study, Trial
from graphclust.experiments.study_results import TuneResult, study_account
from graphclust.params import Range
from graphclust.registry import is_method

DEFAULT_TRIALS, TRIALS_EACH = 20, 10
REFIT_SEEDS = 3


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
    method : str, subclass of Clusterer, or several
        As for `run`. Several, as a list or joined by commas, are searched together.
    data, features, labels, k, config, track, tracking_uri, quiet, **read
        As for `run`.
    out, embedding, probabilities, edge_weights
        As for `run`, from the refit.
    params : mapping, optional
        Parameters to fix, which are then not searched. Among several methods, ``NAME`` is for
        each that has it and ``METHOD.NAME`` for one, here and in `space`.
    space : mapping, optional
        Ranges (`Int`, `Float`, or a list of values) that replace or add to the method's own.
    gpus : int, optional
        GPUs to share among the trials; by default all.
    trials : int, optional
        By default 20 (10 for each of several methods), or as many as `time_budget` allows.
    time_budget : float or str, optional
        Seconds, or text such as ``"10m"``, for the search. The refit comes after it.
    objective : str, optional
        By default the label-free ``score``; ``modularity`` if k can vary.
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
    jobs = [settle(job) for job in load_jobs(asked, console)]
    announce(jobs[0].dataset, max(job.about_k for job in jobs), console)
    announce_k(jobs, console)
    for job in jobs:
        outputs.check(job)
    methods = [(job.name, job.method) for job in jobs]
    fixed = share_out(asked.params, methods)
    spaces = list(map(search_space, jobs, fixed, share_out(asked.space, methods)))
    goal, budget = choose_objective(asked.objective, jobs), _budget(asked, spaces)
    machine = available(any(job.method.uses_gpu for job in jobs) or bool(asked.gpus))
    allocation = allocate_for(machine, asked.gpus, jobs, budget.trials)
    if machine.gpus and not allocation.gpus:
        jobs = [replace(job, device="cpu") for job in jobs]

    tracker = open_tracker(track, tracking_uri)
    whole, ranges = _as_one(jobs, spaces)
    name = name or f"{whole.title}-{datetime.now():%Y%m%d-%H%M%S}"
    tags = partial(whole.tags, study=name, objective=goal.name, used_labels=goal.uses_labels)
    logged = whole.logged_params(seed=asked.seed or 0, **_describe(budget, ranges))
    console.say(f"Study {name}: {allocation}, searching {', '.join(ranges) or 'nothing'}.")

    with tracker.start(name, logged, tags("study")) as record:
        # Imported late, so that bad input is refused without waiting for Ray.
        from graphclust.experiments.scheduling import schedule

        study = Study(jobs, spaces, goal, budget, asked.seed or 0, record)
        with console.bar() as show:
            study.on_change = partial(_announce, study, console, show)
            try:
                schedule(study, machine, allocation)
            finally:
                study.close()
                record.save("trials.csv", partial(write_table, table := study.table()))
                shares = importance(study)
                save_account(record, partial(study_account, name, goal.name, table, shares, None))

        winner = study.winner()
        best = jobs[winner.job].with_params(winner.params)
        fresh = range(study.unused_seed, study.unused_seed + (asked.seeds or REFIT_SEEDS))
        command = _run_command(best, fresh, [*spaces[winner.job], *fixed[winner.job]])
        record.tag({"best_trial": winner.number, "command": command or ""})
        console.say(f"Refitting trial {winner.number} on fresh seeds.")
        logged = best.logged_params(seed=fresh.start, seeds=len(fresh))
        with tracker.start(f"{name}-best", logged, tags("refit")) as refit:
            result = fit_seeds(best, fresh, [refit, record], console, outputs)
        outcome = TuneResult(
            name,
            goal.name,
            goal.uses_labels,
            result,
            winner.number,
            command,
            table,
            record.id,
            shares,
        )
        save_account(record, outcome.account)
    return outcome


def _budget(asked: Config, spaces: Sequence[Mapping[str, Range]]) -> Budget:
    if (asked.trials or math.inf) < len(spaces):
        raise InputError(f"{len(spaces)} methods need at least as many trials, not {asked.trials}.")
    unasked = math.inf if asked.time_budget else max(DEFAULT_TRIALS, TRIALS_EACH * len(spaces))
    settings = sum(map(count_settings, spaces))
    return Budget(asked.trials or min(unasked, settings), asked.time_budget or math.inf)


def _as_one(
    jobs: Sequence[Job], spaces: Sequence[Mapping[str, Range]]
) -> tuple[Job, dict[str, Range]]:
    """For the study's own record: a job with all the fixed parameters, and all the ranges."""
    fixed: dict[str, Any] = {}
    ranges: dict[str, Range] = {}
    for job, space in zip(jobs, spaces, strict=True):
        prefix = f"{job.short_name}." * (len(jobs) > 1)
        fixed |= {prefix + name: value for name, value in job.params.items() if name not in space}
        ranges |= {prefix + name: span for name, span in space.items()}
    name = ",".join(job.short_name for job in jobs) if jobs[1:] else jobs[0].name
    return replace(max(jobs, key=lambda job: job.k or 0), name=name, params=fixed), ranges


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
    method = [study.jobs[trial.job].short_name] if study.jobs[1:] else []
    setting = " ".join(method + [f"{key}={value}" for key, value in trial.params.items()])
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
