"""Where a command's updates wait while the store cannot take them.

Each command has an outbox: a folder named ``TIME-EXPERIMENT_ID-RANDOM``, which is locked while
the command lives. It holds:

- ``KEY.open``, an empty marker for each run that has started and not ended;
- ``NUMBER.json`` for each update that is waiting, with the keys ``version``, ``update`` and
  ``file``;
- ``NUMBER/FILE``, the file or folder that goes with that update as its artifact, if any.

The next command that finds the folder unlocked delivers the updates and closes the marked runs.
"""

import json
import logging
import shutil
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from graphclust.errors import GraphclustError, counted
from graphclust.system.storage import make_folder, replace_bytes, replace_file
from graphclust.tracking.delivery import ExperimentClient, Update, is_permanent
from graphclust.tracking.settings import without_credentials

FORMAT_VERSION = 1
# After a failed attempt, the next waits this many times as long as that one took, so that an
# unreachable store costs a command at most a tenth of its time. The share is a judgement.
RETRY_WAIT_FACTOR = 10
# A refused connection fails at once. This floor keeps it from being tried on every update.
MIN_RETRY_WAIT_SECONDS = 2.0

_log = logging.getLogger("graphclust")


class Outbox:
    """One command's queue of updates, which reach the store in the order that they were sent.

    Raises
    ------
    filelock.Timeout
        If a running command owns `folder`.
    """

    def __init__(self, folder: Path, client: ExperimentClient) -> None:
        self.folder = folder
        self._client = client
        make_folder(folder)
        self._lock = FileLock(folder / "lock")
        self._lock.acquire(blocking=False)
        self._waiting = deque(sorted(folder.glob("[0-9]*.json")))
        self._last_number = 0
        self._next_attempt = 0.0
        self._warned_about: set[str] = set()

    def send(self, update: Update, artifact: Path | None = None) -> None:
        """Write an update to the store, or else to disk. Once this returns, no crash loses it."""
        marker = self.folder / f"{update['key']}.open"
        status = update.get("status")
        if "start" in update or status == "RUNNING":
            marker.touch()

        if self._waiting and time.monotonic() >= self._next_attempt:
            self._deliver_waiting()
        delivered = False
        if not self._waiting:
            delivered = self._attempt(partial(self._client.apply, update, artifact))
        if not delivered:
            self._enqueue(update, artifact)

        if status not in (None, "RUNNING"):
            marker.unlink(missing_ok=True)

    def close(self) -> int:
        """Deliver what is waiting and close the open runs. Return how many updates are left."""
        try:
            self._deliver_waiting()
            if not self._waiting:
                self._close_open_runs()
            n_left = len(self._waiting) + len(self._markers())
        finally:
            self._lock.release()
        if n_left == 0:
            shutil.rmtree(self.folder, ignore_errors=True)
        return n_left

    def _markers(self) -> list[Path]:
        return list(self.folder.glob("*.open"))

    def _close_open_runs(self) -> None:
        for marker in self._markers():
            if self._attempt(partial(self._client.mark_killed, marker.stem)):
                marker.unlink()

    def _enqueue(self, update: Update, artifact: Path | None) -> None:
        self._last_number += 1
        # Leading zeros make the names sort in the order of their numbers.
        path = self.folder / f"{self._last_number:09}.json"
        artifact_name = None
        if artifact:
            artifact_name = artifact.name
            artifact_folder = path.with_suffix("")
            make_folder(artifact_folder)
            if artifact.is_dir():
                shutil.copytree(artifact, artifact_folder / artifact_name, dirs_exist_ok=True)
            else:
                replace_file(artifact_folder / artifact_name, partial(shutil.copyfile, artifact))
        entry = {"version": FORMAT_VERSION, "update": update, "file": artifact_name}
        replace_bytes(path, json.dumps(entry).encode())
        self._waiting.append(path)

    def _deliver_waiting(self) -> None:
        """Deliver updates in order, stopping at the first that has to go on waiting."""
        while self._waiting:
            path = self._waiting[0]
            entry = json.loads(path.read_bytes())
            if entry["version"] != FORMAT_VERSION:
                return
            artifact = path.with_suffix("") / entry["file"] if entry["file"] else None
            retry = partial(self._client.apply, entry["update"], artifact, is_retry=True)
            if not self._attempt(retry):
                return
            self._waiting.popleft()
            path.unlink()

    def _attempt(self, request: Callable[[], None]) -> bool:
        """Make a request. Return True if the store accepted it or refused it for good."""
        began = time.monotonic()
        try:
            request()
        except Exception as error:
            cause = without_credentials(str(error)).strip().partition("\n")[0]
            if is_permanent(error):
                self._warn_once(cause, f"MLflow refused an update: {cause}")
                return True
            warning = f"Cannot write to MLflow, so results wait on disk. {cause}"
            self._warn_once("unreachable", warning)
            failed_at = time.monotonic()
            wait = max(MIN_RETRY_WAIT_SECONDS, RETRY_WAIT_FACTOR * (failed_at - began))
            self._next_attempt = failed_at + wait
            return False
        return True

    def _warn_once(self, topic: str, warning: str) -> None:
        if topic not in self._warned_about:
            self._warned_about.add(topic)
            _log.warning(warning)


class Outboxes:
    """All the outboxes of one store. Opening them delivers those that ended commands left.

    Attributes
    ----------
    own : Outbox
        This command's outbox.
    """

    def __init__(self, root: Path, client: ExperimentClient) -> None:
        make_folder(root)
        self._root = root
        # Without this lock, one command could clear away an outbox that another is just creating.
        self._root_lock = FileLock(root / "lock")
        with self._root_lock:
            self._n_undelivered = self._deliver_abandoned(client)
            # The time comes first, so that outboxes sort in the order of their commands.
            name = f"{time.time_ns()}-{client.experiment_id}-{uuid.uuid4().hex[:8]}"
            self.own = Outbox(root / name, client)

    def require_delivered(self) -> None:
        """Raise `GraphclustError` if updates from earlier commands are still waiting."""
        if self._n_undelivered:
            updates = counted(self._n_undelivered, "update")
            raise GraphclustError(f"MLflow has yet to take {updates} in {self._root}.")

    def close(self) -> None:
        """Close this command's outbox, and warn if updates are left in it."""
        with self._root_lock:
            n_left = self.own.close()
        if n_left:
            _log.warning(
                f"Waiting in {self.own.folder}: {counted(n_left, 'update')} for MLflow. "
                "`graphclust sync`, or the next tracked command, delivers them."
            )

    def _deliver_abandoned(self, client: ExperimentClient) -> int:
        """Close every outbox whose command has ended. Return how many updates are left."""
        n_left = 0
        for folder in sorted(self._root.glob("*-*-*")):
            experiment_id = folder.name.split("-")[1]
            # An outbox that is locked belongs to a command that is still running.
            with suppress(Timeout):
                n_left += Outbox(folder, client.for_experiment(experiment_id)).close()
        return n_left
