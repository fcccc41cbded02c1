"""Saving the result of a run or a refit, to the user's files and to MLflow."""

from functools import cache, partial

from graphclust.data.writing import write_table
from graphclust.experiments.fit.seeds import LossCurves
from graphclust.experiments.results.account import save_account
from graphclust.experiments.results.cautions import cautions_tag
from graphclust.experiments.results.run import RunResult
from graphclust.experiments.results.spread import deviation_metrics
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.outputs import Outputs
from graphclust.tracking.runs import Run


def save_results(
    job: Job, result: RunResult, curves: LossCurves, records: list[Run], outputs: Outputs
) -> None:
    """Write the output files, and store the scores and artifacts in each of `records`.

    The first of `records` is the MLflow run that the fits ran under. A study adds its parent run.
    """
    try:
        outputs.write(result)
    finally:
        # If a file cannot be written, the clusters can still be recovered from MLflow.
        _save_to_mlflow(job, result, curves, records)


def log_scores(record: Run, result: RunResult) -> None:
    """Log the means over the seeds, and their standard deviations."""
    record.log(result.metrics | {"fit_seconds": result.fit_seconds})
    record.log(deviation_metrics(result.metrics_std))


def _save_to_mlflow(job: Job, result: RunResult, curves: LossCurves, records: list[Run]) -> None:
    """Store the scores, cautions and artifacts, and in the first run the account."""
    config = job.as_config(seed=min(result.fits), seeds=len(result.fits))
    fit_record = records[0]

    @cache
    def loss_plot() -> bytes:
        # Matplotlib is slow to import, and an untracked run never asks for the plot.
        from graphclust.report import plots

        return plots.as_png(plots.losses(curves))

    for record in records:
        # A lone seed has logged its scores to its run already.
        has_scores = record is fit_record and len(result.fits) == 1
        if not has_scores:
            log_scores(record, result)
        record.tag(cautions_tag(result.cautions))
        record.save("assignments.csv", partial(write_table, result.assignments()))
        record.save("config.yaml", config.write)
        if result.previous is not None:
            record.save("changes.csv", partial(write_table, result.changes()))
        if result.stability is not None:
            record.log(result.stability.metrics())
            record.tag({"resampled_ks": ", ".join(map(str, result.stability.resampled_ks))})
            record.save("stability.csv", partial(write_table, result.stability.clusters))
        if curves:
            record.save("loss.png", lambda path: path.write_bytes(loss_plot()))
    save_account(fit_record, result.account)
