"""What `load_result` returns."""

import json
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.data.writing import unescape_formula
from graphclust.errors import InputError
from graphclust.experiments.results import artifacts
from graphclust.experiments.results.account import load_account
from graphclust.experiments.results.node_tables import embedding_table, probability_table
from graphclust.experiments.results.spread import DEVIATION_SUFFIX
from graphclust.metrics import LABEL_FREE_METRICS, LABEL_METRICS
from graphclust.model import Model
from graphclust.model.files import read_model
from graphclust.placement.arrays import array_from
from graphclust.report import notebook
from graphclust.report.clusters import as_sheets
from graphclust.tracking.runs import StoredRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class StoredResult:
    """A result that was read back from MLflow. It needs neither the data nor a new fit.

    Each table is fetched when it is asked for. That of a study is its winner's. A seed, a bench's
    cell and a run of the first release have their clusters and scores, but no model or arrays.

    Attributes
    ----------
    name, run_id, kind : str
    method, data : str
        The names of the method and of the dataset.
    fingerprint : str
        That of the graph.
    """

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self.name = run.name
        self.run_id = run.id
        self.kind = run.tags.get("kind", "")
        self.fingerprint = run.tags.get("dataset_fingerprint")
        self._artifacts = run.artifacts()
        if artifacts.ASSIGNMENTS not in self._artifacts:
            raise InputError(
                f"The {self.kind or 'run'} {run.name!r} ({run.id}) holds no clusters. A finished "
                "run or study does, and so does each of a bench's cells, which `graphclust runs "
                "--kind cell` lists."
            )
        self._summary = self._read_summary()
        self.method: str = self._summary["method"]
        self.data: str = self._summary["data"]

    @property
    def params(self) -> dict[str, Any]:
        """The method's parameters. Where the run has no summary, they are MLflow's own text."""
        return dict(self._summary["params"])

    @property
    def metrics(self) -> dict[str, float]:
        """The mean of each score over the seeds."""
        return dict(self._summary["metrics"])

    @property
    def metrics_std(self) -> dict[str, float | None]:
        """The standard deviation of each score over the seeds, or None for one seed."""
        return dict(self._summary["metrics_std"])

    @property
    def cautions(self) -> list[str]:
        """What there is to doubt about the result."""
        return list(self._summary["cautions"])

    @property
    def labels(self) -> Labels:
        """Each node's cluster, or -1 for noise, in the order of `assignments`."""
        return np.asarray(self._assignments["cluster"])

    @property
    def clusters(self) -> int:
        """The number of clusters."""
        return len(np.unique(self.labels[self.labels >= 0]))

    @cached_property
    def model(self) -> Model:
        """The model that places new nodes in these clusters."""
        return self.load_model()

    def load_model(self, method: Any = None) -> Model:
        """Fetch the model. `method` is as for `graphclust.load_model`."""
        self._require(artifacts.MODEL, "model")
        with TemporaryDirectory() as folder:
            path = self._run.download(artifacts.MODEL, Path(folder))
            return read_model(path, shown=f"of the run {self.name!r}", method=method)

    def assignments(self) -> pd.DataFrame:
        """Return each node's cluster, as the result's own ``assignments`` did."""
        return self._assignments.copy()

    def embedding(self) -> pd.DataFrame:
        """Return the nodes' embedding, in the columns ``node``, ``dim_0``, ``dim_1`` and so on."""
        return embedding_table(self._nodes, array_from(self._arrays("embedding"), "embedding"))

    def probabilities(self) -> pd.DataFrame:
        """Return the soft assignments, in the columns ``node``, ``cluster_0`` and so on."""
        arrays = self._arrays("probabilities")
        matrix = array_from(arrays, "probabilities")
        return probability_table(self._nodes, matrix, arrays["clusters"])

    def weights(self) -> dict[str, NDArray[Any]]:
        """Return the trained weights of a neural method, by name."""
        return self._arrays("weights")

    def summary(self) -> pd.DataFrame:
        """Return each cluster's name, size, distinguishing attributes and central nodes."""
        return as_sheets(self.account()["run"])["summary"]

    def account(self) -> dict[str, Any]:
        """Return the contents of the HTML report, as data that JSON can hold."""
        return load_account(self._run)

    def to_dict(self) -> dict[str, Any]:
        """Return what ``graphclust run --json`` printed, or as much of it as the run has."""
        return dict(self._summary)

    def plot(self) -> "Figure":
        """Draw a map of the nodes, coloured by cluster."""
        return notebook.plot(self.account())

    def _repr_html_(self) -> str | None:
        # Without an account, a notebook falls back on `repr`.
        return notebook.as_html(self.account()) if "account_version" in self._run.tags else None

    def __repr__(self) -> str:
        return f"StoredResult({self.name}: {self.method} on {self.data}, run {self.run_id})"

    @property
    def _nodes(self) -> pd.DataFrame:
        return self._assignments.filter(["node", "side"])

    @cached_property
    def _assignments(self) -> pd.DataFrame:
        # An id such as 007 or NA, and a nested number such as 1.10, must stay text.
        table = pd.read_csv(self._run.open(artifacts.ASSIGNMENTS), dtype=str, keep_default_na=False)
        types = {"cluster": np.int64, "confidence": np.float64}
        if self._run.tags.get("integer_ids") == "True":
            types["node"] = np.int64
        else:
            table["node"] = table["node"].map(unescape_formula)
        return table.astype({name: types[name] for name in table if name in types})

    def _read_summary(self) -> dict[str, Any]:
        run = self._run
        if artifacts.SUMMARY in self._artifacts:
            stored = json.load(run.open(artifacts.SUMMARY))
            if stored["version"] > artifacts.VERSION:
                raise InputError(
                    f"The run {run.id} was stored by a later graphclust. Upgrade this."
                )
            # A study's run holds its winner's summary.
            return dict(stored["result"], name=run.name, run_id=run.id)
        scores = [name for name in (*LABEL_FREE_METRICS, *LABEL_METRICS) if name in run.metrics]
        first_seed = int(run.params.get("seed", 0))
        own_params = {
            name.removeprefix("param."): value
            for name, value in run.params.items()
            if name not in ("method", "data", "k", "seed", "seeds")
        }
        return {
            "name": run.name,
            "method": run.params.get("method", ""),
            "data": run.tags.get("dataset", ""),
            "params": own_params,
            "k": run.params.get("k"),
            "seeds": list(range(first_seed, first_seed + int(run.params.get("seeds", 1)))),
            "metrics": {name: run.metrics[name] for name in scores},
            "metrics_std": {name: run.metrics.get(name + DEVIATION_SUFFIX) for name in scores},
            "score_version": int(run.tags["score_version"]),
            "used_labels": run.tags.get("used_labels") == "True",
            "cautions": run.tags.get("cautions", "").splitlines(),
            "run_id": run.id,
        }

    def _arrays(self, name: str) -> dict[str, NDArray[Any]]:
        self._require(f"{name}.npz", name)
        with np.load(self._run.open(f"{name}.npz"), allow_pickle=False) as file:
            return dict(file)

    def _require(self, artifact: str, noun: str) -> None:
        if artifact in self._artifacts:
            return
        if noun in self._run.tags.get(artifacts.TOO_LARGE_TAG, ""):
            reason = f"that was over {artifacts.MAX_ARRAY_BYTES // 2**20} MB"
        elif artifacts.SUMMARY in self._artifacts:
            reason = f"{self.method} gives none"
        else:
            reason = "only its clusters were stored. Run it again with `graphclust run`"
        raise InputError(f"The {self.kind} {self.name!r} kept no {noun}: {reason}.")
