"""`run`: fit one setting of one method, on one seed or several."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from graphclust.core.clusterer import Clusterer
from graphclust.core.progress import report_progress
from graphclust.errors import InputError
from graphclust.experiments.backend.resources import this_machine
from graphclust.experiments.fit.console import Console
from graphclust.experiments.fit.seeds import fit_seeds
from graphclust.experiments.levels import find_deeper_levels, parse_levels
from graphclust.experiments.results.run import RunResult
from graphclust.experiments.results.saving import save_results
from graphclust.experiments.setup.cluster_count import resolve_k
from graphclust.experiments.setup.config import merge_config
from graphclust.experiments.setup.loading import load_job
from graphclust.experiments.setup.memory_check import check_memory
from graphclust.experiments.setup.outputs import Outputs
from graphclust.experiments.setup.previous import Previous
from graphclust.experiments.setup.printing import print_dataset, print_k_evidence
from graphclust.experiments.stability import measure_stability
from graphclust.tracking.forwarding import open_tracker
from graphclust.tracking.settings import find_settings


def run(
    method: str | type[Clusterer] | None = None,
    data: Any = None,
    *,
    features: Any = None,
    labels: Any = None,
    k: int | str | None = None,
    params: Mapping[str, Any] | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    device: str = "auto",
    config: str | PathLike[str] | None = None,
    previous: str | PathLike[str] | None = None,
    changes: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    embedding: str | PathLike[str] | None = None,
    probabilities: str | PathLike[str] | None = None,
    edge_weights: str | PathLike[str] | None = None,
    save_model: str | PathLike[str] | None = None,
    overwrite: bool = False,
    levels: int = 1,
    stability: bool = False,
    used_labels: bool = False,
    name: str | None = None,
    track: bool = True,
    tracking_uri: str | None = None,
    quiet: bool = False,
    **read: Any,
) -> RunResult:
    """Cluster a graph with one setting of one method, and record the run in MLflow.

    Parameters
    ----------
    method : str or subclass of Clusterer, optional
        A registered name, ``file.py:Class``, or a class. It may be left to `config`.
    data, features, labels : optional
        The graph, its node features and its true classes, as for `load`. By default the generated
        ``demo`` graph is used. Labels are for scoring, and the method never sees them.
    k : int or "auto", optional
        The number of clusters. By default it is that of `previous`, or else the number of classes
        in labels that cover at least a quarter of the nodes, or else ``"auto"``, which chooses it
        from the graph.
    params : mapping, optional
        Values for the method's parameters.
    seed : int, optional
        The first random seed, by default 0.
    seeds : int, optional
        How many times to fit, on consecutive seeds, by default once.
    device : str
        ``auto``, ``cpu``, ``cuda`` or ``cuda:N``.
    config : path or str, optional
        A YAML file of settings, or the name of one that ships with graphclust. The other arguments
        take precedence over it.
    previous : path, optional
        The `out` file of an earlier run. Its k and its clusters are kept, and only the nodes whose
        data clearly points elsewhere move.
    changes : path, optional
        Where to write a table of the nodes that have moved, arrived or departed since `previous`.
    out : path, optional
        Where to write each node's cluster: a ``.csv``, ``.parquet``, ``.xlsx`` or ``.graphml``
        file.
    embedding, probabilities, edge_weights : path, optional
        Where to write these tables, for a method that provides them.
    save_model : path, optional
        A folder to save the model in, for `predict`. A tracked run also logs it in MLflow.
    overwrite : bool
        Whether an output may replace a file that graphclust did not write. No input is replaced.
    levels : int
        With 2 or more, each cluster is clustered in its turn, to this depth.
    stability : bool
        Whether to refit on ten resamples of the data, and give a figure for how stable each
        cluster and k are. The figures are in the result's ``stability``.
    used_labels : bool
        Mark the run as one whose setting was chosen with the true labels. The command and the
        config with which such a study repeats its winner both do so.
    name : str, optional
        What MLflow, `runs`, `predict` and `load_result` know the run by. By default it is
        ``METHOD-DATASET``.
    track : bool
        Whether to record the run in MLflow.
    tracking_uri : str, optional
        The MLflow store. By default it comes from ``MLFLOW_TRACKING_URI`` or ``mlflow.ini``.
    quiet : bool
        Whether to hide progress, which otherwise goes to standard error.
    **read
        Options for reading the files, as for `load`.

    Returns
    -------
    RunResult
        The mean scores over the seeds, and the clusters of the seed with the best ``score``.

    Raises
    ------
    InputError
        If the request cannot be met. This is checked before any fitting.

    Examples
    --------
    >>> result = run("kmeans", "demo", track=False, quiet=True)
    >>> result.clusters
    4
    >>> result.assignments().shape
    (600, 2)
    """
    request = merge_config(config, method, data=data, features=features, labels=labels, read=read)
    request = request.updated(k=k, params=params, seed=seed, seeds=seeds)
    request = request.updated(used_labels=used_labels or None)
    if changes is not None and previous is None:
        raise InputError(f"Cannot write {changes}: give the earlier clusters with --previous.")
    if name is not None and not name.strip():
        raise InputError("A run's name cannot be empty.")
    levels = parse_levels(levels)
    outputs = Outputs(
        overwrite,
        assignments=out,
        changes=changes,
        embedding=embedding,
        probabilities=probabilities,
        edge_weights=edge_weights,
        model=save_model,
    )

    console = Console(quiet)
    job = replace(load_job(request, console), device=device)
    previous_run = None if previous is None else Previous.read(previous, job.dataset)
    outputs.check(job, other_inputs=[] if previous is None else [Path(previous).expanduser()])
    with console.showing_progress():
        report_progress("choosing k", 0)
        job = resolve_k(job, previous_k=previous_run.k if previous_run else None)
    check_memory(job, [this_machine(job.method.uses_gpu)])
    print_dataset(job.dataset, job.k_description, console)
    print_k_evidence([job], console)

    seed_range = request.seed_range(default_count=1)
    depth = {"levels": levels} if levels > 1 else {}
    logged_params = job.logged_params(seed=seed_range.start, seeds=len(seed_range), **depth)
    with (
        open_tracker(find_settings(tracking_uri) if track else None) as tracker,
        tracker.start(name or job.title, logged_params, job.tags("run")) as record,
    ):
        result, curves = fit_seeds(
            job, seed_range, record, console, previous=previous_run, name=name
        )
        with console.showing_progress():
            seed = result.estimator.random_state
            deeper_levels = find_deeper_levels(job, result.all_labels, levels, seed)
        result = replace(result, deeper_levels=deeper_levels)
        if stability:
            with console.showing_progress():
                result = result.with_stability(
                    measure_stability(job, result.all_labels, seed_range.start)
                )
        save_results(job, result, curves, records=[record], outputs=outputs)
    return result
