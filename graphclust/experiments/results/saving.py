"""Saving the result of a run or a refit, to the user's files and to MLflow."""

import json
from functools import cache, partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from graphclust.data.writing import write_table
from graphclust.experiments.fit.seeds import LossCurves
from graphclust.experiments.results import artifacts
from graphclust.experiments.results.account import save_account
from graphclust.experiments.results.cautions import cautions_tag
from graphclust.experiments.results.run import RunResult
from graphclust.experiments.results.spread import deviation_metrics
from graphclust.experiments.setup.job import Job
from graphclust.experiments.setup.outputs import Outputs
from graphclust.placement.arrays import as_arrays
from graphclust.tracking.models import write_mlflow_model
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
        record.log({"clusters": result.clusters})
        record.tag(cautions_tag(result.cautions))
        record.save(artifacts.ASSIGNMENTS, partial(write_table, result.assignments()))
        record.save("config.yaml", config.write)
        if result.previous is not None:
            record.save(artifacts.CHANGES, partial(write_table, result.changes()))
        if result.stability is not None:
            record.log(result.stability.metrics())
            record.tag({"resampled_ks": ", ".join(map(str, result.stability.resampled_ks))})
            record.save("stability.csv", partial(write_table, result.stability.clusters))
        if curves:
            record.save("loss.png", lambda path: path.write_bytes(loss_plot()))
    save_account(fit_record, result.account)
    for record in records:
        _save_for_later(record, result)


def _save_for_later(record: Run, result: RunResult) -> None:
    """Store what `load_result` and `predict` need: the summary, the arrays and the model."""

    def write_summary(path: Path) -> None:
        summary = {"version": artifacts.VERSION, "result": result.to_dict()}
        path.write_text(json.dumps(summary, default=str), encoding="utf-8")

    def write_model(folder: Path) -> None:
        write_mlflow_model(result.model, folder)

    record.save(artifacts.SUMMARY, write_summary)
    too_large = []
    for name, arrays in _arrays_to_keep(result).items():
        if sum(array.nbytes for array in arrays.values()) > artifacts.MAX_ARRAY_BYTES:
            too_large.append(name)
        else:
            record.save(f"{name}.npz", partial(_write_arrays, arrays))
    if too_large:
        record.tag({artifacts.TOO_LARGE_TAG: ", ".join(too_large)})
    record.save(artifacts.MODEL, write_model)


def _write_arrays(arrays: dict[str, np.ndarray], path: Path) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def _arrays_to_keep(result: RunResult) -> dict[str, dict[str, np.ndarray]]:
    """Return the arrays of each artifact that the method has something for."""
    kept = {}
    for name in ("embedding", "probabilities"):
        matrix = getattr(result.estimator, f"{name}_", None)
        if matrix is not None:
            matrix = sp.csr_array(matrix) if sp.issparse(matrix) else np.asarray(matrix)
            kept[name] = as_arrays(matrix.astype(np.float32, copy=False), name)
    if "probabilities" in kept:
        kept["probabilities"]["clusters"] = result.probability_columns
    weights = getattr(result.estimator, "trained_weights_", None)
    if weights:
        kept["weights"] = dict(weights)
    return kept
