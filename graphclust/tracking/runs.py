"""The interface through which experiments record runs. It does not import MLflow.

The classes here record nothing, and serve as they are when tracking is off. Their subclasses in
``mlflow_runs`` write to MLflow.
"""

import hashlib
import json
import traceback
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Literal, NamedTuple, Self

type State = Literal["finished", "pruned", "failed", "stopped"]

# 96 bits, which makes a collision negligible. Digests are stored, so this cannot change.
DIGEST_LENGTH = 24


class Run:
    """The record of one run, trial, study or bench.

    As a context manager it ends itself: as ``failed`` after an exception, as ``stopped`` after an
    interrupt, and otherwise as ``finished``.
    """

    @property
    def id(self) -> str | None:
        """The store's id for the run, or None if the run is not in a store."""
        return None

    @property
    def last_step(self) -> int:
        """The furthest step that has a metric, including those logged before a resume."""
        return 0

    def child(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any], key: str | None = None
    ) -> "Run":
        """Start a run nested under this one. It inherits the tags that this one started with.

        `key` is as for `Tracker.start`.
        """
        return self

    def reopen(self) -> None:
        """Mark a run that had ended as running again."""

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Record the value of each metric at `step`."""

    def tag(self, tags: Mapping[str, Any]) -> None:
        """Record tags, replacing any of the same names."""

    def rename(self, name: str) -> None:
        """Give the run another name."""

    def save(self, name: str, write: Callable[[Path], object]) -> None:
        """Record the file or folder that ``write(path)`` makes as the artifact `name`.

        `write` is not called when tracking is off, so an artifact then costs nothing.
        """

    def flush(self) -> None:
        """Write out buffered metrics and tags, so that a crash cannot lose them."""

    def end(self, state: State, trace: str | None = None) -> None:
        """Flush and close the run. `trace` is the traceback of a failure."""

    def __enter__(self) -> Self:
        self.reopen()
        return self

    def __exit__(
        self, error_type: type | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if error is None:
            self.end("finished")
        elif isinstance(error, Exception):
            self.end("failed", "".join(traceback.format_exception(error)))
        else:
            self.end("stopped")


class StoredRun(NamedTuple):
    """A run read back from the store.

    Attributes
    ----------
    id : str
    tags : mapping
    metrics : mapping
        The last value of each metric.
    open : callable
        Takes the name of an artifact, and returns it as a binary file.
    name : str
    params : mapping
    started : datetime
    artifacts : callable
        Returns the names of the run's artifacts.
    download : callable
        Takes the name of an artifact and a folder, copies the one into the other, and returns the
        copy's path.
    """

    id: str
    tags: Mapping[str, str]
    metrics: Mapping[str, float]
    open: Callable[[str], BinaryIO]
    name: str
    params: Mapping[str, str]
    started: datetime
    artifacts: Callable[[], list[str]]
    download: Callable[[str, Path], Path]


class Tracker:
    """Starts runs and finds earlier ones. As a context manager, it closes itself."""

    def start(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any], key: str | None = None
    ) -> Run:
        """Start a run.

        A `key` identifies the run across commands. If `adopt_runs` found a run with that key, it
        is continued instead of a new one being created, and so are its children, by their names.
        """
        return Run()

    def adopt_runs(self, tag: str, digest: str) -> None:
        """Let `start` continue the runs of an earlier command: those whose `tag` is `digest`.

        `digest` goes into a query as it is, so it must be hexadecimal.
        """

    def find(self, tag: str, digest: str, finished: bool = True) -> list[StoredRun]:
        """Return the runs whose `tag` is the hexadecimal `digest`, oldest first.

        Unless `finished` is false, runs that failed, were stopped or are running are left out.
        """
        return []

    def lookup(self, name: str) -> StoredRun:
        """Return the run with that id, or else the latest with that name.

        A name is refused if it belongs to runs on different data.
        """
        raise NotImplementedError

    def history(self, kinds: Sequence[str]) -> list[StoredRun]:
        """Return the runs whose tag ``kind`` is one of the plain words `kinds`, newest first."""
        return []

    def attach(self, run: StoredRun, name: str, write: Callable[[Path], object]) -> None:
        """Record the file that ``write(path)`` makes as an artifact of an earlier run."""

    def close(self) -> None:
        """Make a last attempt to deliver everything."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def digest(*values: Any) -> str:
    """Return a hexadecimal hash of values that JSON can hold.

    Runs are searched for by digests, because a user's text cannot be quoted safely in MLflow's
    queries.
    """
    text = json.dumps(values, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]
