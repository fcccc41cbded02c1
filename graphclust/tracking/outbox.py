"""Where a command's updates wait while the store cannot take them.

Each command has an outbox: a folder named ``TIME-EXPERIMENT_ID-RANDOM``, which is locked while
the command lives. It holds ``KEY.open``, an empty marker for each run that has started and not
ended, and the ``entries`` of the updates that are not delivered. The next command that finds the
folder unlocked delivers the updates and closes the marked runs.

An update fails in one of two ways. If the store is *away*, it waits, and so do all after it. If the
store is there, the update is *refused*: it is kept for another try, and the others go past it.
"""

import logging
import os
import shutil
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from graphclust.errors import GraphclustError, InputError, counted
from graphclust.system.storage import make_folder, state_folder
from graphclust.tracking.credentials import without_credentials
from graphclust.tracking.delivery import ExperimentClient, Update, split_update
from graphclust.tracking.entries import delete_entry, read_entry, write_entry
from graphclust.tracking.refusals import Refusal, Refusals
from graphclust.tracking.runs import digest
from graphclust.tracking.settings import Settings

# After a failed attempt, the next waits this many times as long as that one took, so that an
# unreachable store costs a command at most a tenth of its time. The share is a judgement.
RETRY_WAIT_FACTOR = 10
# A refused connection fails at once. This floor keeps it from being tried on every update.
MIN_RETRY_WAIT_SECONDS = 2.0

_log = logging.getLogger("graphclust")


class _StoreAwayError(Exception):
    """The store can take nothing at present, whatever it is sent."""


class Outbox:
    """One command's queue of updates, which are offered to the store in the order of sending.

    Raises
    ------
    filelock.Timeout
        If a running command owns `folder`.
    """

    def __init__(self, folder: Path, client: ExperimentClient, refusals: Refusals) -> None:
        self.folder = folder
        self._client = client
        self._refusals = refusals
        make_folder(folder)
        self._lock = FileLock(folder / "lock")
        self._lock.acquire(blocking=False)
        self._waiting: deque[Path] = deque()
        self._last_number = 0
        self._next_attempt = 0.0
        self._has_warned = False
        # The keys of the runs whose creation was refused.
        self._uncreated: set[str] = set()

    def send(self, update: Update, artifact: Path | None = None) -> None:
        """Write an update to the store, or else to disk. Once this returns, no crash loses it.

        The artifact may be moved away.
        """
        marker = self._marker(update["key"])
        status = update.get("status")
        if "start" in update or status == "RUNNING":
            marker.touch()

        if self._waiting and time.monotonic() >= self._next_attempt:
            with suppress(_StoreAwayError):
                self._deliver_waiting()
        self._last_number += 1
        # Leading zeros make the names sort in the order of their numbers.
        path = self.folder / f"{self._last_number:09}.json"
        try:
            self._deliver_or_enqueue(path, update, artifact)
        except GraphclustError as error:
            if artifact is None:
                raise
            # A disk with no room for a large file may well have room for the scores.
            _log.warning(f"The artifact {artifact.name} is lost. {error}")

        if status not in (None, "RUNNING"):
            marker.unlink(missing_ok=True)

    def close(self) -> int:
        """Try all that is kept, and close the open runs. Return how much waits for the store."""
        self._refusals.forget(self.folder)
        self._uncreated.clear()
        self._waiting = deque(self._entries())
        n_waiting = 0
        try:
            self._deliver_waiting()
            self._close_open_runs()
        except _StoreAwayError:
            n_waiting = len(self._waiting) + len(self._markers())
        finally:
            self._lock.release()
        if not self._entries() and not self._markers():
            shutil.rmtree(self.folder, ignore_errors=True)
        return n_waiting

    def _entries(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.json"))

    def _marker(self, key: str) -> Path:
        return self.folder / f"{key}.open"

    def _markers(self) -> list[Path]:
        return list(self.folder.glob("*.open"))

    def _close_open_runs(self) -> None:
        for marker in self._markers():
            key = marker.stem
            if key in self._uncreated:
                continue
            cause = self._attempt(partial(self._client.mark_killed, key))
            if cause is None:
                marker.unlink()
            else:
                reason = f"The end of {self._client.describe_run(key)}: {cause}"
                self._refusals.add(Refusal(marker, None, reason))

    def _deliver_or_enqueue(self, path: Path, update: Update, artifact: Path | None) -> None:
        if not self._waiting:
            with suppress(_StoreAwayError):
                self._deliver(path, update, artifact, is_retry=False)
                return
        write_entry(path, update, artifact)
        self._waiting.append(path)

    def _deliver_waiting(self) -> None:
        """Offer the waiting updates in order, until there are none or the store is away."""
        previous_key = None
        while self._waiting:
            path = self._waiting[0]
            try:
                update, artifact = read_entry(path)
            except InputError as error:
                self._refusals.add(Refusal(path, None, str(error)))
                # This may have been the end of the last run, which would then stay open for ever.
                if previous_key is not None:
                    self._marker(previous_key).touch()
            else:
                previous_key = update["key"]
                if self._deliver(path, update, artifact, is_retry=True):
                    delete_entry(path)
            self._waiting.popleft()

    def _deliver(self, path: Path, update: Update, artifact: Path | None, is_retry: bool) -> bool:
        """Return whether the store took all of an update. What it refused is kept at `path`."""
        cause = self._apply(update, artifact, is_retry)
        if cause is None:
            return True
        parts = split_update(update)
        if len(parts) > 1:
            # One bad metric must not cost the run its tags and its status.
            refused = [part for part in parts if self._apply(part, None, is_retry=True) is not None]
            if not refused:
                return True
            update = {field: value for part in refused for field, value in part.items()}

        write_entry(path, update, artifact)
        key = update["key"]
        if "start" in update:
            self._uncreated.add(key)
        subject = artifact.name if artifact else "An update"
        reason = f"{subject} of {self._client.describe_run(key)}: {cause}"
        self._refusals.add(Refusal(path, key, reason))
        return False

    def _apply(self, update: Update, artifact: Path | None, is_retry: bool) -> str | None:
        """Write an update to the store. Return the cause if it is refused."""
        cause = self._attempt(partial(self._client.apply, update, artifact, is_retry))
        if cause is None:
            self._refusals.supersede(update, artifact)
        return cause

    def _attempt(self, request: Callable[[], None]) -> str | None:
        """Make a request. Return the cause if it is refused, and raise if the store is away."""
        began = time.monotonic()
        try:
            request()
        except Exception as error:
            message = without_credentials(str(error)).strip() or type(error).__name__
            cause = message.partition("\n")[0]
            if not self._client.is_away(error):
                return cause
            if not self._has_warned:
                self._has_warned = True
                _log.warning(f"Cannot write to MLflow, so results wait on disk. {cause}")
            failed_at = time.monotonic()
            wait = max(MIN_RETRY_WAIT_SECONDS, RETRY_WAIT_FACTOR * (failed_at - began))
            self._next_attempt = failed_at + wait
            raise _StoreAwayError from None
        return None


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
        self._refusals = Refusals()
        self._has_named_refusals = False
        # Without this lock, one command could clear away an outbox that another is just creating.
        self._root_lock = FileLock(root / "lock")
        with self._root_lock:
            self._n_waiting = self._deliver_abandoned(client)
            # The time comes first, so that outboxes sort in the order of their commands.
            name = f"{time.time_ns()}-{client.experiment_id}-{uuid.uuid4().hex[:8]}"
            self.own = Outbox(root / name, client, self._refusals)

    def require_none_waiting(self) -> None:
        """Raise `GraphclustError` if updates from earlier commands still wait for the store."""
        if self._n_waiting:
            updates = counted(self._n_waiting, "update")
            raise GraphclustError(f"MLflow has yet to take {updates} in {self._root}.")

    def require_delivered(self) -> None:
        """Raise `GraphclustError` if updates from earlier commands are waiting or were refused."""
        self.require_none_waiting()
        if self._refusals:
            self._has_named_refusals = True
            raise GraphclustError(self._refusals.describe())

    def close(self) -> None:
        """Close this command's outbox, and warn of the updates that are left."""
        with self._root_lock:
            n_waiting = self.own.close()
        if n_waiting:
            _log.warning(
                f"Waiting in {self.own.folder}: {counted(n_waiting, 'update')} for MLflow. "
                "`graphclust sync`, or the next tracked command, delivers them."
            )
        if self._refusals and not self._has_named_refusals:
            _log.warning(self._refusals.describe())

    def _deliver_abandoned(self, client: ExperimentClient) -> int:
        """Close every outbox whose command has ended. Return how many updates still wait."""
        n_waiting = 0
        for folder in sorted(self._root.glob("*-*-*/")):
            if _is_another_users(folder):
                continue
            experiment_client = client.for_experiment(folder.name.split("-")[1])
            # An outbox that is locked belongs to a command that is still running.
            with suppress(Timeout):
                n_waiting += Outbox(folder, experiment_client, self._refusals).close()
        return n_waiting


def outbox_root(settings: Settings) -> Path:
    """Return the folder that holds this user's outboxes for a store."""
    if settings.database is None:
        state = state_folder()
        has_former = (state / "outbox" / digest(settings.former_name)).exists()
        name = settings.former_name if has_former else settings.shown
    else:
        state = state_folder(settings.database.parent)
        # Only the file's name counts, since a database may be moved with the folder beside it.
        name = settings.database.name
    inside = Path("outbox", digest(name))
    # A state folder is private, so in a folder that a team shares, only the first to come has it.
    if _is_another_users(state) or _is_another_users(state / inside):
        state = state.with_name(f"{state.name}-{os.geteuid()}")
    return state / inside


def _is_another_users(folder: Path) -> bool:
    """Return whether a folder belongs to someone else, who does not let this user write to it."""
    if not folder.exists() or os.access(folder, os.W_OK | os.X_OK):
        return False
    return folder.stat().st_uid != os.geteuid()
