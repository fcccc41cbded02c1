"""`bench`: compare methods on datasets, over several seeds."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from graphclust.errors import unknown
from graphclust.experiments.backend.pool import open_pool
from graphclust.experiments.comparison.config import plotted_metric, read_bench_config
from graphclust.experiments.comparison.driver import run_bench
from graphclust.experiments.comparison.entries import plan_entries, table_metrics
from graphclust.experiments.comparison.outputs import BenchOutputs
from graphclust.experiments.fit.console import Console
from graphclust.experiments.results.bench import BenchResult
from graphclust.tracking.opening import open_tracker
from graphclust.tracking.settings import find_settings


def bench(
    methods: Any = None,
    data: Any = None,
    *,
    k: int | str | None = None,
    params: Mapping[str, Any] | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    trials: int | None = None,
    objective: Any = None,
    metrics: str | Sequence[str] | None = None,
    reference: str | None = None,
    layout: str | None = None,
    math: bool | None = None,
    gpus: int | None = None,
    address: str | None = None,
    trial_timeout: float | str | None = None,
    name: str | None = None,
    force: bool = False,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    overwrite: bool = False,
    track: bool = True,
    tracking_uri: str | None = None,
    quiet: bool = False,
) -> BenchResult:
    """Fit each method to each dataset on several seeds, and tabulate the scores.

    Each fit, called a *cell*, runs as a Ray Tune trial and is recorded in MLflow. A cell that fails
    is marked in the table, and does not stop the others.

    Parameters
    ----------
    methods, data : list or str, optional
        A list, or names separated by commas. Each item is a method or a dataset as for `run`, or a
        mapping like those in a config file. With `config`, names select among its methods and
        datasets. The method ``all`` stands for every method that suits each dataset.
    params : mapping, optional
        The key ``NAME`` sets a parameter of every method that has it, and ``METHOD.NAME`` sets it
        for one method. A row that sets the parameter itself keeps its own value.
    seed : int, optional
        The first random seed, by default 0.
    seeds : int, optional
        How many times to fit each method to each dataset, on consecutive seeds, by default 3.
    trials : int, optional
        If given, each method's parameters are first tuned on each dataset for this many trials.
        The row then has the better of the tuned setting and the default.
    metrics : list or str, optional
        The table's columns. By default they are the scores against the labels and ``score``, or
        the label-free scores if no dataset has labels.
    reference : str, optional
        The name of the row that the others are compared with, by Welch's t-test.
    layout : {"paper", "long"}, optional
        ``paper`` has a column for each dataset, and is the default in LaTeX. ``long`` has a section
        for each, shows time and memory too, and is the default elsewhere.
    math : bool, optional
        Whether to set as math what a row's name has between dollar signs. By default it is text.
    name : str, optional
        The bench's name in MLflow. Cells that an earlier bench of this name finished are reused,
        and its searches are continued, unless their data, parameters or source code have changed.
    force : bool
        Whether to run such cells again.
    out : path or list of paths, optional
        Where to write the table: ``.csv``, ``.md`` or ``.tex`` files. A ``.pdf``, ``.png`` or
        ``.svg`` file gets the critical-difference diagram. Any pictures are written beside the
        first file.
    overwrite : bool
        Whether `out` may replace a file that graphclust did not write.
    k, objective, gpus, address, trial_timeout, config, track, tracking_uri, quiet : optional
        As for `tune`.

    Returns
    -------
    BenchResult
        A row of scores for each method on each dataset.

    Raises
    ------
    InputError
        If the request cannot be met. This is checked before any fitting.
    TrialError
        If every row fails.

    Examples
    --------
    >>> result = bench("kmeans,louvain", "demo", seeds=2)  # doctest: +SKIP
    >>> print(result.to_text())  # doctest: +SKIP
    """
    file_config = read_bench_config(config)
    request = file_config.updated(
        methods=methods,
        data=data,
        k=k,
        params=params,
        seed=seed,
        seeds=seeds,
        trials=trials,
        objective=objective,
        gpus=gpus,
        name=name,
        metrics=metrics,
        reference=reference,
        layout=layout,
        math=math,
        trial_timeout=trial_timeout,
    )
    outputs = BenchOutputs(out, overwrite=overwrite)
    console = Console(quiet)
    entries = plan_entries(request, file_config, console)
    jobs = [entry.job for entry in entries]
    outputs.check(entries, plotted_metric(table_metrics(request, entries)))

    row_names = {entry.name for entry in entries}
    if request.reference is not None and request.reference not in row_names:
        # A caller who selects some of a config's methods may leave out its reference.
        left_out_by_selection = not reference and request.methods != file_config.methods
        if not left_out_by_selection:
            raise unknown("reference", request.reference, row_names)

    with (
        open_pool(jobs, address, request.gpus, request.trial_timeout) as pool,
        open_tracker(find_settings(tracking_uri) if track else None) as tracker,
    ):
        return run_bench(
            request,
            entries,
            force=force,
            is_tracked=track,
            outputs=outputs,
            pool=pool,
            tracker=tracker,
            console=console,
        )
