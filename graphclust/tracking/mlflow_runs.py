"""The `Tracker` and `Run` that write to MLflow, in batches."""

import io
import re
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphclust.errors import InputError, unknown
from graphclust.tracking.credentials import without_credentials
from graphclust.tracking.delivery import ExperimentClient, RunRecord, now_in_milliseconds
from graphclust.tracking.limits import legal_name
from graphclust.tracking.outbox import Outboxes, outbox_root
from graphclust.tracking.provenance import provenance_tags
from graphclust.tracking.runs import Run, State, StoredRun, Tracker, digest
from graphclust.tracking.settings import Settings
from graphclust.tracking.store import open_store

# A metric costs MLflow far less inside a batch than alone. A judgement: a longer wait would make
# the UI lag behind a fit, and lose more of a curve in a crash.
FLUSH_SECONDS = 2.0
# A judgement: the tag `error` is for reading in a table. The whole traceback is an artifact.
MAX_ERROR_TAG_LENGTH = 500
# Judgements that keep a look-up quick in a large store: how many runs of one name are examined,
# and how many names are offered after a misspelt one.
MAX_RUNS_EXAMINED = 200
MAX_NAMES_SUGGESTED = 20

# MLflow has no status for a pruned trial, which ended as planned. The tag `state` tells it apart.
_MLFLOW_STATUS = {
    "finished": "FINISHED",
    "pruned": "FINISHED",
    "failed": "FAILED",
    "stopped": "KILLED",
}
_RUN_ID = re.compile("[0-9a-f]{32}")


class MlflowTracker(Tracker):
    """Records runs in the store that `settings` names.

    Opening a tracker also delivers the updates that earlier commands left on disk.

    Attributes
    ----------
    client : ExperimentClient
    outboxes : Outboxes
    provenance : dict
        Tags that every new run gets.
    adopted : dict
        By key, the runs that `adopt_runs` found and that have not been started again yet.
    """

    def __init__(self, settings: Settings) -> None:
        mlflow_client, experiment_id = open_store(settings)
        self.client = ExperimentClient(mlflow_client, experiment_id)
        self.provenance = provenance_tags()
        self.adopted: dict[str, RunRecord] = {}
        self.outboxes = Outboxes(outbox_root(settings), self.client)

    def start(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any], key: str | None = None
    ) -> Run:
        """Create a run in the store, or continue the adopted run that has this `key`."""
        return MlflowRun(self, name, params, tags, key=key)

    def adopt_runs(self, tag: str, digest: str) -> None:
        """Take over the runs whose `tag` is `digest`, closing any that a crash left open."""
        # A run that is still waiting on disk would not be found, and would be created twice.
        self.outboxes.require_none_waiting()
        for run in self.client.search(f"tags.{tag} = '{digest}'"):
            key = run.data.tags["run_key"]
            self.adopted[key] = run
            self.client.run_ids[key] = run.info.run_id
            if run.info.status == "RUNNING":
                self.client.mark_killed(key)
                run.data.tags["state"] = "stopped"

    def find(self, tag: str, digest: str, finished: bool = True) -> list[StoredRun]:
        """Return the runs whose `tag` is `digest`, oldest first."""
        query = f"tags.{tag} = '{digest}'"
        if finished:
            query += " and attributes.status = 'FINISHED'"
        return [self._as_stored_run(run) for run in reversed(self.client.search(query))]

    def lookup(self, name: str) -> StoredRun:
        """Return the run with that id, or else the latest of that name if all had one dataset."""
        runs = []
        if _RUN_ID.fullmatch(name):
            runs = self.client.search_latest(f"attributes.run_id = '{name}'", MAX_RUNS_EXAMINED)
        if not runs:
            query = f"tags.name_digest = '{digest(name)}'"
            runs = self.client.search_latest(query, MAX_RUNS_EXAMINED)
        if not runs:
            recent = self.client.search_latest("tags.account_version LIKE '%'", MAX_NAMES_SUGGESTED)
            raise unknown("run", name, {run.info.run_name for run in recent}, "Or give a run's id.")
        # A later run that left nothing to report on must not hide an earlier one that did.
        reportable = [run for run in runs if "account_version" in run.data.tags]
        matches = [self._as_stored_run(run) for run in reportable or runs]
        _check_on_same_data(name, matches)
        return matches[0]

    def history(self, kinds: Sequence[str]) -> list[StoredRun]:
        """Return the runs of these kinds, newest first."""
        runs = [run for kind in kinds for run in self.client.search(f"tags.kind = '{kind}'")]
        runs.sort(key=lambda run: run.info.start_time, reverse=True)
        return [self._as_stored_run(run) for run in runs]

    def attach(self, run: StoredRun, name: str, write: Callable[[Path], object]) -> None:
        """Record the file that `write` makes as an artifact of an earlier run."""
        key = run.tags["run_key"]
        self.client.run_ids[key] = run.id
        self.save_artifact(key, name, write)

    def save_artifact(self, key: str, name: str, write: Callable[[Path], object]) -> None:
        """Record the file that `write` makes as an artifact of the run with this `key`."""
        with TemporaryDirectory() as folder:
            artifact = Path(folder, name)
            write(artifact)
            self.outboxes.own.send({"key": key}, artifact)

    def close(self) -> None:
        """Make a last attempt to deliver everything, and warn of what is left on disk."""
        self.outboxes.close()

    def _as_stored_run(self, run: RunRecord) -> StoredRun:
        def open_artifact(name: str) -> io.BytesIO:
            return io.BytesIO(self.client.read_artifact(run.info.run_id, name))

        return StoredRun(
            id=run.info.run_id,
            tags=run.data.tags,
            metrics=run.data.metrics,
            open=open_artifact,
            name=run.info.run_name,
            params=run.data.params,
            started=datetime.fromtimestamp(run.info.start_time / 1000).astimezone(),
            artifacts=partial(self.client.list_artifacts, run.info.run_id),
            download=partial(self.client.download_artifact, run.info.run_id),
        )


class MlflowRun(Run):
    """A run that buffers its metrics and tags, and sends them through the tracker's outbox.

    With a `key`, a later command can continue the run and its children. Without one, the run gets
    a random key.
    """

    def __init__(
        self,
        tracker: MlflowTracker,
        name: str,
        params: Mapping[str, Any],
        tags: Mapping[str, Any],
        key: str | None,
        parent_key: str | None = None,
    ) -> None:
        self._tracker = tracker
        self._key = key or uuid.uuid4().hex
        self._is_resumable = key is not None
        self._initial_tags = tags
        self._buffered_metrics: list[tuple[str, float, int, int]] = []
        self._buffered_tags: dict[str, str] = {}
        self._last_flush = time.monotonic()
        # The last (step, value) of each metric.
        self._last_points: dict[str, tuple[int, float]] = {}
        self._end_state: str | None = None
        self._state_tag: str | None = None

        adopted = tracker.adopted.pop(self._key, None)
        if adopted is None:
            self._create(name, params, parent_key)
        else:
            self._continue_from(adopted, params)

    @property
    def id(self) -> str | None:
        """MLflow's id for the run, or None while its creation waits in the outbox."""
        return self._tracker.client.run_ids.get(self._key)

    @property
    def last_step(self) -> int:
        """The furthest step that has a metric."""
        return max((step for step, _ in self._last_points.values()), default=0)

    def child(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any], key: str | None = None
    ) -> Run:
        """Start a nested run. If this run is resumable, so is the child, by its name."""
        if key is None and self._is_resumable:
            key = digest(self._key, name)
        tags = {**self._initial_tags, **tags}
        return MlflowRun(self._tracker, name, params, tags, key=key, parent_key=self._key)

    def reopen(self) -> None:
        """Mark the run as running again, if it had ended."""
        if self._end_state:
            self._end_state = None
            self.tag({"state": "running"})
            self._send(status="RUNNING")

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Buffer the metrics, and send the buffer if `FLUSH_SECONDS` have passed."""
        for raw_name, value in metrics.items():
            name = legal_name(raw_name)
            if not self._is_already_logged(name, step, value):
                self._last_points[name] = (step, value)
                self._buffered_metrics.append((name, float(value), now_in_milliseconds(), step))
        if time.monotonic() - self._last_flush > FLUSH_SECONDS:
            self.flush()

    def tag(self, tags: Mapping[str, Any]) -> None:
        """Buffer the tags, as text without credentials."""
        self._buffered_tags |= _as_text(tags)
        self._state_tag = tags.get("state", self._state_tag)

    def rename(self, name: str) -> None:
        """Change the run's name, and the digest that it is looked up by."""
        self.tag({"mlflow.runName": name, "name_digest": digest(name)})

    def save(self, name: str, write: Callable[[Path], object]) -> None:
        """Record the file that `write` makes as the artifact `name`."""
        self._tracker.save_artifact(self._key, name, write)

    def flush(self) -> None:
        """Send whatever is buffered."""
        if self._buffered_metrics or self._buffered_tags:
            self._send()

    def end(self, state: State, trace: str | None = None) -> None:
        """Send what is buffered and close the run, unless it has ended in this state already."""
        if state == self._end_state:
            self.flush()
            return
        if state != self._state_tag:
            self.tag({"state": state})
        if trace is not None:
            text = without_credentials(trace)
            last_line = text.strip().splitlines()[-1]
            self.tag({"error": last_line[:MAX_ERROR_TAG_LENGTH]})
            contents = text.encode(errors="backslashreplace")
            self.save("traceback.txt", lambda path: path.write_bytes(contents))
        self._send(status=_MLFLOW_STATUS[state])
        self._end_state = state
        # A study holds on to thousands of ended runs, and only a stopped one logs again.
        if state != "stopped":
            self._last_points = {}

    def _create(self, name: str, params: Mapping[str, Any], parent_key: str | None) -> None:
        tags = _as_text(
            {**self._tracker.provenance, **self._initial_tags, "name_digest": digest(name)}
        )
        start: dict[str, Any] = {"name": name, "tags": tags, "parent": parent_key, "dataset": False}
        if "dataset" in tags:
            start["dataset"] = {
                "name": tags["dataset"],
                "digest": tags["dataset_fingerprint"],
                "source": tags.get("dataset_source"),
                "size": tags.get("dataset_size"),
            }
        self._send(start=start, params=_as_text(params))

    def _continue_from(self, adopted: RunRecord, params: Mapping[str, Any]) -> None:
        # Of a run's views of its metrics, only the protocol buffer has their steps.
        for metric in adopted.data.to_proto().metrics:
            self._last_points[metric.key] = (metric.step, metric.value)
        self._end_state = adopted.data.tags.get("state", "stopped")
        # A crash can come between the creation of a run and the logging of its parameters.
        if not adopted.data.params:
            self._send(params=_as_text(params))

    def _is_already_logged(self, name: str, step: int, value: float) -> bool:
        """Detect the steps that a fit goes over again after restarting from a checkpoint."""
        if name not in self._last_points:
            return False
        last_step, _ = self._last_points[name]
        return step < last_step or (step, value) == self._last_points[name]

    def _send(self, **fields: Any) -> None:
        """Empty the buffers into one update, along with any further `fields` of an `Update`."""
        self._tracker.outboxes.own.send(
            {
                "key": self._key,
                "time": now_in_milliseconds(),
                "metrics": self._buffered_metrics,
                "tags": self._buffered_tags,
                **fields,
            }
        )
        self._buffered_metrics = []
        self._buffered_tags = {}
        self._last_flush = time.monotonic()


def _check_on_same_data(name: str, runs: Sequence[StoredRun]) -> None:
    """Refuse a name whose `runs`, newest first, are on different data, and offer one of each."""
    latest_by_data: dict[str | None, StoredRun] = {}
    for run in runs:
        latest_by_data.setdefault(run.tags.get("dataset_fingerprint"), run)
    if len(latest_by_data) == 1:
        return
    choices = [
        f"  {run.id}  {run.started:%Y-%m-%d %H:%M}  "
        + run.tags.get("dataset_source", run.tags.get("dataset", ""))
        for run in list(latest_by_data.values())[:MAX_NAMES_SUGGESTED]
    ]
    advice = f"Runs on different data are called {name!r}. Give the id of the one that you mean:"
    raise InputError("\n".join([advice, *choices]))


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: without_credentials(str(value)) for name, value in values.items()}
