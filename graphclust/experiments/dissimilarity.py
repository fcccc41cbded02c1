"""`dissimilarity`: how unlike each pair of nodes is by a method's measure, without clustering."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from graphclust.core.clusterer import Clusterer
from graphclust.core.pairwise import PairwiseClusterer
from graphclust.data.writing import TABLES, check_contents, check_output, write_matrix, write_table
from graphclust.errors import InputError
from graphclust.experiments.fit.console import Console
from graphclust.experiments.setup.config import merge_config
from graphclust.experiments.setup.loading import load_job
from graphclust.registry import methods
from graphclust.system.limits import check_fits_memory

# A judgement. It allows for a row of the table, its entry in the matrix, and a working copy.
BYTES_PER_NEIGHBOUR = 40


def dissimilarity(
    method: str | type[Clusterer] | None = None,
    data: Any = None,
    *,
    features: Any = None,
    labels: Any = None,
    params: Mapping[str, Any] | None = None,
    seed: int | None = None,
    neighbours: int | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **read: Any,
) -> pd.DataFrame:
    """Measure how unlike the nodes are, as input for a clustering algorithm of your own.

    Nothing is recorded in MLflow.

    Parameters
    ----------
    method : str or subclass of PairwiseClusterer, optional
        A method that clusters a dissimilarity, such as GraphTrees or UET.
    data, features, labels, params, seed, config, quiet : optional
        As for `run`.
    neighbours : int, optional
        Keep only this many nearest neighbours of each node, which avoids an n × n matrix.
    out : path, optional
        Where to write the result: a ``.csv`` or ``.npy`` file, or with `neighbours` a ``.csv``,
        ``.parquet`` or ``.xlsx`` file.
    overwrite : bool
        Whether `out` may replace a file that graphclust did not write.
    **read
        Options for reading the files, as for `load`.

    Returns
    -------
    pandas.DataFrame
        An n × n frame whose index and columns are the node ids. With `neighbours`, it has instead
        the columns ``node``, ``neighbour`` and ``dissimilarity``, with the nearest neighbour first.

    Examples
    --------
    >>> dissimilarity("graphtrees", "demo:50", quiet=True).shape
    (50, 50)
    >>> dissimilarity("graphtrees", "demo:50", neighbours=3, quiet=True).shape
    (150, 3)
    """
    request = merge_config(config, method, data=data, features=features, labels=labels, read=read)
    request = request.updated(params=params, seed=seed)
    suffixes = TABLES if neighbours else (".csv", ".npy")
    path = None if out is None else check_output(out, suffixes)

    console = Console(quiet)
    job = load_job(request, console)
    estimator = job.estimator(request.seed or 0)
    if not isinstance(estimator, PairwiseClusterer):
        choices = [summary["name"] for summary in methods() if summary.get("has_dissimilarity")]
        raise InputError(f"{job.name} has no dissimilarity. Choose from: {', '.join(choices)}.")
    ids = job.dataset.ids
    n_rows = len(ids)
    if neighbours is not None:
        n_rows *= min(neighbours, len(ids) - 1)
        check_fits_memory(
            f"A table of {n_rows:,} neighbours", BYTES_PER_NEIGHBOUR * n_rows, "Ask for fewer."
        )
    if path is not None:
        check_contents(path, job.dataset.files, ids, n_rows, overwrite=overwrite)
    console.notify(str(job.dataset))

    matrix = estimator.dissimilarity(job.dataset.graph, neighbours)
    if neighbours is None:
        frame = pd.DataFrame(matrix, index=pd.Index(ids, name="node"), columns=ids, copy=False)
        if path is not None:
            write_matrix(frame, path)
        return frame

    # The matrix is in CSR form, with an entry for each neighbour of each node.
    frame = pd.DataFrame(
        {
            "node": np.repeat(ids, np.diff(matrix.indptr)),
            "neighbour": ids[matrix.indices],
            "dissimilarity": matrix.data,
        }
    )
    if path is not None:
        write_table(frame, path, ["node", "neighbour"])
    return frame
