"""Runs that are written to MLflow, in batches."""

import io
import re
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities import Metric, Param, RunTag

from graphclust.errors import unknown
from graphclust.tracking.provenance import provenance
from graphclust.tracking.runs import Recorded, Run, State, Tracker, digest
from graphclust.tracking.settings import Settings
from graphclust.tracking.store import open_store

FLUSH_SECONDS = 2.0

# MLflow has no status for pruning, which is a trial ending as planned; the tag `state` has.
_STATUS = {"finished": "FINISHED", "pruned": "FINISHED", "failed": "FAILED", "stopped": "KILLED"}


class MlflowTracker(Tracker):
    def __init__(self, settings: Settings) -> None:
        self.client, self.experiment_id = open_store(settings)
        self.provenance = provenance()

    def start(self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any]) -> Run:
        return MlflowRun(self, name, params, tags)

    def find(self, tag: str, digest: str) -> list[Recorded]:
        query = f"tags.{tag} = '{digest}' and attributes.status = 'FINISHED'"
        search = partial(self.client.search_runs, [self.experiment_id], query)
        pages = [search()]
        while pages[-1].token:
            pages.append(search(page_token=pages[-1].token))
        runs = sorted((run for page in pages for run in page), key=lambda r: r.info.start_time)
        return list(map(self._recorded, runs))

    def lookup(self, name: str) -> Recorded:
        search = partial(self.client.search_runs, [self.experiment_id], max_results=200)
        queries = [f"attributes.run_id = '{name}'"] if re.fullmatch("[0-9a-f]{32}", name) else []
        for query in [*queries, f"tags.name_digest = '{digest(name)}'"]:
            # The latest come first. One that left nothing to report on hides no earlier one.
            for run in sorted(search(query), key=lambda r: "account_version" not in r.data.tags):
                return self._recorded(run)
        names = {run.info.run_name for run in search("tags.account_version LIKE '%'")[:20]}
        raise unknown("run", name, names, "Or give a run's id.")

    def attach(self, run_id: str, name: str, write: Callable[[Path], object]) -> None:
        with TemporaryDirectory() as folder:
            write(Path(folder, name))
            self.client.log_artifact(run_id, str(Path(folder, name)))

    def _recorded(self, run: Any) -> Recorded:
        run_id = run.info.run_id
        return Recorded(run_id, run.data.tags, run.data.metrics, partial(self._open, run_id))

    def _open(self, run_id: str, name: str) -> io.BytesIO:
        with TemporaryDirectory() as folder:
            return io.BytesIO(
                Path(self.client.download_artifacts(run_id, name, folder)).read_bytes()
            )


class MlflowRun(Run):
    id: str

    def __init__(
        self, tracker: MlflowTracker, name: str, params: Mapping[str, Any], tags: Mapping[str, Any]
    ) -> None:
        self._tracker, self._client, self._inherited = tracker, tracker.client, tags
        texts = {key: str(value) for key, value in {**tracker.provenance, **tags}.items()}
        texts["name_digest"] = digest(name)
        self.id = self._client.create_run(tracker.experiment_id, None, texts, name).info.run_id
        self._params = [Param(key, str(value)) for key, value in params.items()]
        self._metrics: list[Metric] = []
        self._tags: dict[str, str] = {}
        self._flush()

    def child(self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any]) -> Run:
        tags = {**self._inherited, **tags, "mlflow.parentRunId": self.id}
        return self._tracker.start(name, params, tags)

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        self._metrics += [Metric(key, value, now, step) for key, value in metrics.items()]
        if time.monotonic() - self._flushed > FLUSH_SECONDS:
            self._flush()

    def tag(self, tags: Mapping[str, Any]) -> None:
        self._tags |= {key: str(value) for key, value in tags.items()}

    def save(self, name: str, write: Callable[[Path], object]) -> None:
        self._tracker.attach(self.id, name, write)

    def end(self, state: State, trace: str | None = None) -> None:
        self.tag({"state": state})
        try:
            if trace is not None:
                self.tag({"error": trace.strip().splitlines()[-1][:500]})
                self.save("traceback.txt", lambda path: path.write_text(trace, encoding="utf-8"))
            self._flush()
        except BaseException:
            state = "failed"
            raise
        finally:
            self._client.set_terminated(self.id, _STATUS[state])

    def _flush(self) -> None:
        tags = [RunTag(key, value) for key, value in self._tags.items()]
        self._client.log_batch(self.id, self._metrics, self._params, tags)
        self._metrics, self._params, self._tags = [], [], {}
        self._flushed = time.monotonic()
