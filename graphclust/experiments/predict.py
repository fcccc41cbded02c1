"""`predict` and `load_model`: placing new nodes with the model of an earlier run."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphclust.core.clusterer import Clusterer
from graphclust.data.writing import TABLES, check_contents, check_output, write_table
from graphclust.errors import InputError
from graphclust.experiments.fit.console import Console
from graphclust.experiments.history import load_result
from graphclust.model import Model, Prediction
from graphclust.model.files import DESCRIPTION, read_model
from graphclust.tracking.opening import open_existing
from graphclust.tracking.settings import find_settings

_MLFLOW_ADDRESSES = ("models:/", "runs:/")


def load_model(
    source: str | PathLike[str],
    *,
    method: str | type[Clusterer] | None = None,
    tracking_uri: str | None = None,
) -> Model:
    """Open a saved model.

    Parameters
    ----------
    source : str or path
        A folder that ``save_model`` wrote, the name or id of a run or study, or an address in
        MLflow's registry: ``models:/NAME/VERSION`` or ``models:/NAME@ALIAS``.
    method : str or subclass of Clusterer, optional
        The model's method, as for `run`. It is needed only if that has its own rule for new nodes
        and is not installed.
    tracking_uri : str, optional
        The MLflow store, as for `run`.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If there is no such model, it is damaged, or its format is newer than this graphclust.
    """
    name = str(source)
    if name.startswith(_MLFLOW_ADDRESSES):
        from graphclust.tracking.models import download_model

        settings = find_settings(tracking_uri)
        with open_existing(settings, wanted=name), TemporaryDirectory() as folder:
            return read_model(download_model(name, settings, Path(folder)), name, method)

    path = Path(name).expanduser()
    if isinstance(source, PathLike) or (path / DESCRIPTION).exists():
        return read_model(path, name, method)
    # A run may well be named after the folder that holds its data.
    try:
        result = load_result(name, tracking_uri=tracking_uri)
    except InputError as error:
        if path.exists():
            raise InputError(
                f"{name} is not a graphclust model: it has no {DESCRIPTION}. {error}"
            ) from None
        raise InputError(f"There is no folder {name}. {error}") from None
    return result.load_model(method)


def predict(
    model: Any,
    data: Any = None,
    *,
    features: Any = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    method: str | type[Clusterer] | None = None,
    tracking_uri: str | None = None,
    quiet: bool = False,
    **read: Any,
) -> Prediction:
    """Place a graph's new nodes in the clusters of an earlier run. Its old nodes keep theirs.

    Parameters
    ----------
    model : str, path, Model or result
        Anything that `load_model` takes, a model, or what `run` or `load_result` returned.
    data, features, **read
        As for `run`. Nodes are told apart by their ids. The data must hold the new nodes and their
        edges, and may hold the old ones too. It is read with the options of the fit.
    out : path, optional
        Where to write each node's cluster: a ``.csv``, ``.parquet`` or ``.xlsx`` file.
    overwrite, tracking_uri, quiet
        As for `run`.
    method : optional
        As for `load_model`.

    Returns
    -------
    Prediction
        The clusters and confidences, the unusual nodes, and any signs of ``drift``.

    Examples
    --------
    >>> import pandas as pd
    >>> import graphclust
    >>> edges = pd.DataFrame({"source": list("aabdde"), "target": list("bcceff")})
    >>> result = graphclust.run("louvain", edges, track=False, quiet=True)
    >>> more = pd.DataFrame({"source": ["g", "g"], "target": ["e", "f"]})
    >>> predict(result, more).assignments()[["node", "cluster", "new"]]
      node  cluster    new
    0    e        1  False
    1    f        1  False
    2    g        1   True
    """
    path = None if out is None else check_output(out, TABLES)
    if isinstance(model, str | PathLike):
        model = load_model(model, method=method, tracking_uri=tracking_uri)
    model = getattr(model, "model", model)
    if not isinstance(model, Model):
        raise InputError(
            f"Expected a model, its folder, or a run's name or result, got {type(model).__name__}."
        )
    with Console(quiet).showing_progress():
        prediction = model.predict(data, features, **read)
    if path is not None:
        dataset = prediction.dataset
        check_contents(path, dataset.files, dataset.ids, dataset.n_wanted, overwrite=overwrite)
        write_table(prediction.assignments(), path, id_columns=["node"])
    return prediction
