"""`run`: fit one setting, on one seed or several."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from graphclust.clusterer import Clusterer
from graphclust.data.writing import check_output, write_csv
from graphclust.errors import InputError
from graphclust.experiments.config import Config, read_config
from graphclust.experiments.console import Console
from graphclust.experiments.job import Job, plan_job
from graphclust.experiments.results import RunResult
from graphclust.experiments.trial import Report, TrialRunner
from graphclust.tracking.runs import Run, Tracker
from graphclust.tracking.settings import find_settings


def run(
    method: str | type[Clusterer] | None = None,
    data: Any = None,
    *,
    k: int | None = None,
    params: Mapping[str, Any] | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    device: str = "auto",
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    track: bool = True,
    tracking_uri: str | None = None,
    quiet: bool = False,
) -> RunResult:
    """Cluster a graph with one setting of one method, and record the run in MLflow.

    Parameters
    ----------
    method : str or subclass of Clusterer
        A registered name, ``file.py:Class``, or a class.
    data
        Anything that `load` takes; by default ``demo``.
    k : int, optional
        The number of clusters; by default the number of classes in the labels.
    params : mapping, optional
        Method parameters.
    seed, seeds : int, optional
        Fit `seeds` times (default 1), counting up from `seed` (default 0).
    device : str
        ``auto``, ``cpu``, ``cuda`` or ``cuda:N``.
    config : path or name, optional
        A YAML file of settings. The other arguments take precedence.
    out : path, optional
        A CSV file for the assignments.
    track : bool
    tracking_uri : str, optional
        The MLflow store; by default from the environment or ``mlflow.ini``.
    quiet : bool
        Show no progress.

    Examples
    --------
    >>> run("kmeans", "demo", track=False, quiet=True).assignments().shape
    (600, 2)
    """
    asked = combine(config, method, data=data, k=k, params=params, seed=seed, seeds=seeds)
    console, path = Console(quiet), check_output(out)
    job = plan_job(asked, console, device)
    tracker = open_tracker(track, tracking_uri)
    first, count = asked.seed or 0, asked.seeds or 1
    logged = job.logged_params(seed=first, seeds=count)
    with tracker.start(job.title, logged, job.tags("run")) as record:
        return fit_seeds(job, range(first, first + count), [record], console, path)


def combine(config: str | PathLike[str] | None, method: Any, **given: Any) -> Config:
    """Lay the caller's arguments over their config file."""
    saved = read_config(config)
    names = [name.rpartition(":")[2] for name in (method, saved.method) if isinstance(name, str)]
    if len(set(names)) > 1:
        raise InputError(f"The config {config} is for {saved.method}, not {method}.")
    return saved.updated(method=method, **given)


def open_tracker(track: bool, uri: str | None) -> Tracker:
    if not track:
        return Tracker()
    settings = find_settings(uri)
    from graphclust.tracking.mlflow_runs import MlflowTracker

    return MlflowTracker(settings)


def fit_seeds(
    job: Job, seeds: range, records: list[Run], console: Console, out: Path | None
) -> RunResult:
    """Fit `job` on each seed under the first of `records`; all get the outcome and artifacts."""
    record, runner = records[0], TrialRunner(job.dataset)
    fits: dict[int, Report] = {}
    curves: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    best: Clusterer | None = None
    with console.bar() as show:
        for done, seed in enumerate(seeds):
            estimator, label = job.estimator(seed), f"seed {seed}"
            with (
                record.child(label, job.logged_params(seed=seed), {"kind": "seed"})
                if len(seeds) > 1
                else nullcontext(record)
            ) as fit_record:
                for report in runner.reports(estimator):
                    report.log_to(fit_record)
                    for step, losses in report.losses.items():
                        for name, value in losses.items():
                            curves[label][name][step] = value
                    show((done + report.fraction) / len(seeds), f"{label}: {report}")
            fits[seed] = report
            if len(seeds) > 1:
                console.say(f"{label}: {report}")
            if best is None or report.scores["score"] > fits[best.random_state].scores["score"]:
                best = estimator
    assert best is not None
    result = RunResult(job.name, job.dataset, job.params, job.k_source, best, fits, record.id)
    if out is not None:
        write_csv(result.assignments(), out)
    for each in records:
        if each is not record or len(seeds) > 1:
            each.log(result.metrics | {"fit_seconds": result.fit_seconds})
            each.log({f"{name}_std": value for name, value in result.metrics_std.items()})
        each.save("assignments.csv", partial(write_csv, result.assignments()))
        each.save("config.yaml", job.as_config(seeds.start, len(seeds)).write)
        if curves:
            each.save("loss.png", partial(_plot, curves))
    return result


def _plot(curves: Mapping[str, Any], path: Path) -> None:
    from graphclust.report.plots import plot_losses

    plot_losses(curves, path)
