"""Reading and writing the runs of an MLflow experiment. An update applied twice does no harm."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphclust.tracking.environment import calling_mlflow, importing_mlflow
from graphclust.tracking.limits import (
    MAX_DATASET_NAME_LENGTH,
    MAX_NAME_LENGTH,
    MAX_PARAM_LENGTH,
    MAX_TAG_LENGTH,
    legal_name,
    legal_text,
)
from graphclust.tracking.privacy import protect_new_folder

with importing_mlflow():
    from mlflow import MlflowClient
    from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
    from mlflow.exceptions import MlflowException
    from mlflow.protos.databricks_pb2 import RESOURCE_DOES_NOT_EXIST
    from mlflow.utils.file_utils import local_file_uri_to_path

# A change to one run, in plain JSON so that the outbox can store it. Only `key` is required.
#   key      Our name for the run, kept in its tag `run_key`. Only the store can give a run its
#            id, and the store may be unreachable when the run starts.
#   time     When the update was made, in milliseconds.
#   start    Creates the run: its `name`, its `tags`, its `parent`'s key or None, and its
#            `dataset` (a `name`, a `digest`, and perhaps a `source` and a `size`) or False.
#   metrics  A list of (name, value, time, step).
#   params   Text by name.
#   tags     Text by name.
#   status   One of MLflow's statuses, such as RUNNING or FINISHED.
type Update = Mapping[str, Any]
type RunRecord = Run

_PARTS_OF_UPDATE = ("start", "params", "metrics", "tags", "status")
# A store that gives one of these errors is there, and objects to the request itself.
_REFUSAL_CODES = ("INVALID_PARAMETER_VALUE", "INVALID_STATE", "RESOURCE_DOES_NOT_EXIST")
# MLflow's error for a database that is down, locked or full. It may still be possible to read it.
_UNAVAILABLE_CODE = "TEMPORARILY_UNAVAILABLE"


def now_in_milliseconds() -> int:
    """Return the time as MLflow keeps it."""
    return int(time.time() * 1000)


def split_update(update: Update) -> list[Update]:
    """Return updates that each do one thing, and that in order do the same as `update`."""
    common = {field: value for field, value in update.items() if field not in _PARTS_OF_UPDATE}
    return [{**common, part: update[part]} for part in _PARTS_OF_UPDATE if update.get(part)]


def _error_code(error: Exception) -> str | None:
    return error.error_code if isinstance(error, MlflowException) else None


def _legal_tags(tags: Mapping[str, str]) -> dict[str, str]:
    legal = {}
    for name, value in tags.items():
        # MLflow copies this tag into the run's name.
        max_length = MAX_NAME_LENGTH if name == "mlflow.runName" else MAX_TAG_LENGTH
        legal[legal_name(name)] = legal_text(value, max_length)
    return legal


def _legal_params(params: Mapping[str, str]) -> dict[str, str]:
    return {legal_name(name): legal_text(text, MAX_PARAM_LENGTH) for name, text in params.items()}


def _profile(size: str) -> str:
    """Describe a dataset, whose `size` is a JSON object of counts. The UI shows `num_rows`."""
    counts = json.loads(size)
    return json.dumps({"num_rows": counts["nodes"], **counts})


class ExperimentClient:
    """The runs of one MLflow experiment, addressed by the keys that graphclust gives them.

    Attributes
    ----------
    experiment_id : str
    run_ids : dict
        MLflow's id for each key whose run has been created or found so far.
    """

    def __init__(self, client: MlflowClient, experiment_id: str) -> None:
        self._client = client
        self.experiment_id = experiment_id
        self.run_ids: dict[str, str] = {}

    def for_experiment(self, experiment_id: str) -> "ExperimentClient":
        """Return a new client for an experiment in the same store."""
        return ExperimentClient(self._client, experiment_id)

    def describe_run(self, key: str) -> str:
        """Name a run in a message, without asking the store."""
        if key in self.run_ids:
            return f"the run {self.run_ids[key]}"
        return f"the run whose tag run_key is {key}"

    @calling_mlflow()
    def is_away(self, error: Exception) -> bool:
        """Return whether a request failed because the store is away, rather than for what it held.

        Most errors do not tell, since each driver and each kind of artifact store has its own. The
        store is then asked a simple question.
        """
        if _error_code(error) == _UNAVAILABLE_CODE:
            return True
        if _error_code(error) in _REFUSAL_CODES:
            return False
        try:
            self._client.get_experiment(self.experiment_id)
        except Exception as second_error:
            return _error_code(second_error) not in _REFUSAL_CODES
        return False

    @calling_mlflow()
    def search(self, query: str) -> list[RunRecord]:
        """Return every run that matches an MLflow filter, latest first."""
        runs: list[RunRecord] = []
        token = None
        while True:
            page = self._client.search_runs([self.experiment_id], query, page_token=token)
            runs.extend(page)
            token = page.token
            if not token:
                return runs

    @calling_mlflow()
    def search_latest(self, query: str, limit: int) -> list[RunRecord]:
        """Return at most `limit` runs that match an MLflow filter, latest first."""
        return list(self._client.search_runs([self.experiment_id], query, max_results=limit))

    @calling_mlflow()
    def read_artifact(self, run_id: str, name: str) -> bytes:
        """Return the contents of a run's artifact."""
        with TemporaryDirectory() as folder:
            return self.download_artifact(run_id, name, Path(folder)).read_bytes()

    @calling_mlflow()
    def download_artifact(self, run_id: str, name: str, folder: Path) -> Path:
        """Copy a run's artifact, which may be a folder, into `folder`. Return the copy's path."""
        return Path(self._client.download_artifacts(run_id, name, str(folder)))

    @calling_mlflow()
    def list_artifacts(self, run_id: str) -> list[str]:
        """Return the names of a run's artifacts."""
        return [artifact.path for artifact in self._client.list_artifacts(run_id)]

    @calling_mlflow()
    def tag_experiment(self, name: str, value: str) -> None:
        """Set a tag on the experiment itself."""
        self._client.set_experiment_tag(self.experiment_id, name, value)

    @calling_mlflow()
    def apply(self, update: Update, artifact: Path | None = None, is_retry: bool = False) -> None:
        """Write an update, and any artifact that goes with it, to the store.

        `is_retry` says that an earlier attempt may have got through, so the run may exist already.
        """
        key = update["key"]
        start = update.get("start")
        if start:
            already_created = is_retry and self._find_run_id(key) is not None
            if not already_created:
                self._create_run(key, start, update["time"])
        run_id = self._require_run_id(key)
        if start and start["dataset"]:
            self._log_dataset(run_id, start["dataset"])
        metrics = [Metric(legal_name(name), *point) for name, *point in update.get("metrics", ())]
        params = [Param(*pair) for pair in _legal_params(update.get("params", {})).items()]
        tags = [RunTag(*pair) for pair in _legal_tags(update.get("tags", {})).items()]
        if metrics or params or tags:
            self._client.log_batch(run_id, metrics=metrics, params=params, tags=tags)
        if artifact:
            self._log_artifact(run_id, artifact)
        if update.get("status") == "RUNNING":
            self._client.update_run(run_id, "RUNNING")
        elif "status" in update:
            self._client.set_terminated(run_id, update["status"], update["time"])

    @calling_mlflow()
    def mark_killed(self, key: str) -> None:
        """Close a run that its command could not, if the run exists and is still open."""
        run_id = self._find_run_id(key)
        if run_id is None or self._client.get_run(run_id).info.status != "RUNNING":
            return
        tags = {"state": "stopped"}
        self.apply({"key": key, "time": now_in_milliseconds(), "tags": tags, "status": "KILLED"})

    def _create_run(self, key: str, start: Mapping[str, Any], start_time: int) -> None:
        tags = _legal_tags({**start["tags"], "run_key": key})
        if start["parent"]:
            tags["mlflow.parentRunId"] = self._require_run_id(start["parent"])
        name = legal_text(start["name"], MAX_NAME_LENGTH)
        run = self._client.create_run(self.experiment_id, start_time, tags, name)
        self.run_ids[key] = run.info.run_id

    def _log_artifact(self, run_id: str, artifact: Path) -> None:
        location = self._client.get_run(run_id).info.artifact_uri
        if location.startswith(("file:", "/")):
            protect_new_folder(Path(local_file_uri_to_path(location)))
        self._client.log_artifact(run_id, str(artifact))

    def _log_dataset(self, run_id: str, dataset: Mapping[str, str]) -> None:
        """Fill the UI's Dataset column. Data that is in no file has the source type "code"."""
        source = legal_text(dataset.get("source") or "", MAX_TAG_LENGTH)
        size = dataset.get("size")
        is_file = Path(source).is_absolute()
        entity = Dataset(
            legal_text(dataset["name"], MAX_DATASET_NAME_LENGTH),
            dataset["digest"],
            source_type="local" if is_file else "code",
            source=json.dumps({"uri": source} if is_file else {"tags": {"source": source}}),
            profile=None if size is None else _profile(size),
        )
        self._client.log_inputs(run_id, [DatasetInput(entity)])

    def _require_run_id(self, key: str) -> str:
        run_id = self._find_run_id(key)
        if run_id is None:
            raise MlflowException("The run is not in the store.", RESOURCE_DOES_NOT_EXIST)
        return run_id

    def _find_run_id(self, key: str) -> str | None:
        if key not in self.run_ids:
            matches = self.search(f"tags.run_key = '{key}'")
            if matches:
                self.run_ids[key] = matches[0].info.run_id
        return self.run_ids.get(key)
