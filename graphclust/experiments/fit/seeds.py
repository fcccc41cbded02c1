"""Fitting one job on each of several seeds, and gathering the fits into a result."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache

from graphclust.core.clusterer import Clusterer
from graphclust.core.graph import Labels
from graphclust.core.predictions import renumber_by_size
from graphclust.core.progress import report_progress
from graphclust.experiments.fit.carrying import Carried, carry_over
from graphclust.experiments.fit.console import Console
from graphclust.experiments.fit.runner import Fit, FitReport, TrialRunner
from graphclust.experiments.results.artifacts import save_clusters
from graphclust.experiments.results.cautions import cautions_for_fit
from graphclust.experiments.results.run import RunResult
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.previous import Previous
from graphclust.tracking.runs import Run

# Training losses, indexed as ``curves["seed 0"][loss_name][step]``.
type LossCurves = dict[str, dict[str, dict[int, float]]]


def fit_seeds(
    job: Job,
    seeds: range,
    record: Run,
    console: Console,
    previous: Previous | None = None,
    fit: Fit | None = None,
    name: str | None = None,
) -> tuple[RunResult, LossCurves]:
    """Fit `job` on each seed, logging to MLflow and showing progress.

    Parameters
    ----------
    job, seeds, console
        What to fit, on which seeds, and where to show progress.
    record : Run
        The MLflow run to log to. If there are several seeds, each gets a child run of it.
    previous : Previous, optional
        An earlier run whose clusters each seed starts from.
    fit : callable, optional
        Supplies each seed's estimator and reports. By default, fits run in this process.
    name : str, optional
        What `record` is called, if that is not the job's title.

    Returns
    -------
    result : RunResult
    curves : dict
        The losses of every step. It is empty if the method reports none.
    """
    # Preparing a scorer is costly, so there is one at most.
    runner = cache(lambda: TrialRunner(job.dataset, job.score_version))
    if fit is None:
        fit = fit_in_this_process(job, runner=runner())
    name = name or job.title
    final_reports: dict[int, FitReport] = {}
    curves: LossCurves = {}
    best_estimator: Clusterer | None = None
    best_carried: Carried | None = None
    best_seed = seeds.start
    best_score = 0.0

    with console.showing_progress(), console.bar() as show_progress, job.naming_method_in_errors():
        for n_finished, seed in enumerate(seeds):
            seed_label = f"seed {seed}"
            with _record_for_seed(record, job, name, seed, n_seeds=len(seeds)) as seed_record:
                estimator, reports = fit(seed)
                carried = None
                for report in reports:
                    if report.final and previous is not None:
                        carried, report = _from_previous(previous, job, runner(), estimator, report)
                    report.log_to(seed_record)
                    _extend_curves(curves, seed_label, report)
                    fraction = (n_finished + report.fraction) / len(seeds)
                    show_progress(fraction, f"{seed_label}: {report}")
                if len(seeds) > 1:
                    labels = estimator.labels_ if carried is None else carried.labels
                    save_clusters(seed_record, job.dataset, labels)
            final_reports[seed] = report
            if len(seeds) > 1:
                console.notify(f"{seed_label}: {report}")
            # Only the best estimator is kept, because each may hold a large embedding.
            if best_estimator is None or report.scores["score"] > best_score:
                best_estimator = estimator
                best_carried = carried
                best_seed = seed
                best_score = report.scores["score"]

    assert best_estimator is not None
    with console.showing_progress():
        report_progress("checking the clusters", 0)
        assessment = final_reports[best_seed].assessment
        cautions = cautions_for_fit(job, best_estimator, assessment)
    if best_carried is not None and best_carried.caution is not None:
        cautions.append(best_carried.caution)
    result = RunResult(
        name=name,
        method=job.name,
        dataset=job.dataset,
        params=job.params,
        k_source=job.k_source,
        estimator=best_estimator,
        fits=final_reports,
        run_id=record.id,
        score_version=job.score_version,
        used_labels=job.used_labels,
        cautions=cautions,
        count=job.count,
        previous=previous,
        carried=best_carried,
    )
    return result, curves


def fit_in_this_process(
    job: Job, with_labels: bool = False, runner: TrialRunner | None = None
) -> Fit:
    """Return a `Fit` whose seeds share one runner, so that the scorer is prepared once."""
    runner = runner or TrialRunner(job.dataset, job.score_version)

    def fit(seed: int) -> tuple[Clusterer, Iterable[FitReport]]:
        estimator = job.estimator(seed)
        return estimator, runner.reports(estimator, job.objectives, with_labels=with_labels)

    return fit


def _from_previous(
    previous: Previous, job: Job, runner: TrialRunner, estimator: Clusterer, report: FitReport
) -> tuple[Carried, FitReport]:
    """Combine a finished fit with the earlier clusters, and give its report the result's scores."""

    def assess(labels: Labels) -> FitReport:
        # The earlier numbers may have gaps.
        compact, _ = renumber_by_size(labels, len(labels), job.name)
        scores, assessment = runner.score(compact, None if estimator.finds_k else job.k)
        return replace(report, scores=scores, assessment=assessment)

    carried = carry_over(previous, job, estimator.labels_, lambda one: assess(one).scores["score"])
    return carried, assess(carried.labels)


def _record_for_seed(
    record: Run, job: Job, name: str, seed: int, n_seeds: int
) -> AbstractContextManager[Run]:
    """Start a child run for one of several seeds. A lone seed logs to `record` itself."""
    if n_seeds == 1:
        return nullcontext(record)
    return record.child(f"{name}-seed-{seed}", job.logged_params(seed=seed), {"kind": "seed"})


def _extend_curves(curves: LossCurves, seed_label: str, report: FitReport) -> None:
    """Add the losses in `report` to one seed's curves."""
    for step, losses in report.losses.items():
        for name, value in losses.items():
            seed_curves = curves.setdefault(seed_label, {})
            seed_curves.setdefault(name, {})[step] = value
