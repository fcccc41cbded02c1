"""A study's state on disk, from which it can be resumed.

Each study has a folder. It holds ``study.json`` (see `description`), and the trials in
``optuna.db``. An unfinished trial may also have ``N.checkpoint`` (see `checkpoint_files`). A trial
that may vote in the consensus has its clusters in ``N.npy``. Each change is made in one step, so a
crash at any moment leaves a study that can be read.

Tune's own snapshots and ``Tuner.restore`` are not used. They cannot extend a study that has
finished, they are taken only now and then, and they are pickles of Ray's own objects, which another
release may not read. Tune's checkpoints also need storage that all nodes share, whereas here
workers send theirs to the driver, which alone writes this folder.
"""

import json
import logging
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout
from optuna.trial import FrozenTrial, TrialState

from graphclust.core.checkpoints import Checkpoint
from graphclust.core.graph import Labels
from graphclust.errors import InputError, unknown
from graphclust.experiments.search import format_1
from graphclust.experiments.search.checkpoint_files import read_checkpoint, write_checkpoint
from graphclust.experiments.search.database import TrialDatabase
from graphclust.experiments.search.trial import Trial
from graphclust.objectives import Objective
from graphclust.system.storage import (
    make_folder,
    read_json,
    replace_bytes,
    replace_file,
    state_folder,
)
from graphclust.tracking.runs import digest

FORMAT_VERSION = 2
DESCRIPTION_FILE = "study.json"
# A study whose description lacks one of these is damaged, and cannot be resumed.
REQUIRED_KEYS = (
    *("key", "data", "read", "contents", "other_data", "jobs", "objectives", "sampler", "pruner"),
    *("first_settings", "chooses_epoch", "used_labels", "score_version", "budget", "seed"),
    *("refit_seeds", "folder", "address", "gpus", "trial_timeout", "outputs", "tracking"),
)
DATABASE_FILE = "optuna.db"
# The user attribute of an Optuna trial that holds our own record of it.
RECORD = "graphclust"
# A folder is named by the start of the study's name, which people can read, and a digest of the
# whole, which keeps similar names apart. Changing either length would hide existing studies.
FOLDER_NAME_CHARACTERS = 60
FOLDER_DIGEST_CHARACTERS = 12

_log = logging.getLogger(__name__)


class StudyStore:
    """A store that saves nothing, for a study that will not be resumed. See `StudyFolder`."""

    @property
    def optuna(self) -> dict[str, str] | None:
        """The arguments with which ``optuna.load_study`` opens the study, if it is stored."""
        return None

    def save_description(self, description: Mapping[str, Any]) -> None:
        """Save what the study searches, and how it is run."""

    def open_trials(
        self, objectives: Sequence[Objective]
    ) -> tuple[list[tuple[Trial, FrozenTrial]], list[dict[str, Any]]]:
        """Prepare to save trials.

        Return those that are saved already, each with Optuna's record of it, and the parameters of
        any that a user has queued through Optuna.
        """
        return [], []

    def save_trial(
        self, trial: Trial, snapshot: FrozenTrial, checkpoint: Checkpoint | None = None
    ) -> None:
        """Save a trial with Optuna's record of it, its clusters, and any new checkpoint."""

    def load_checkpoint(self, trial_number: int) -> Checkpoint | None:
        """Return a trial's last checkpoint, if it has one."""
        return None

    def delete_labels(self, trial_number: int) -> None:
        """Delete the clusters of a trial that will not vote."""

    def delete(self) -> None:
        """Delete all that has been saved."""

    def close(self) -> None:
        """Let another command open the study."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class StudyFolder(StudyStore):
    """The folder of the study called `name`. Get one from `create` or `open`.

    It is locked until it is closed or the process ends, so only one command can run the study.
    `kind` is the folder that holds it: ``studies``, or ``searches`` for those inside a bench.
    """

    def __init__(self, name: str, kind: str = "studies") -> None:
        self.name = name
        self.path = _study_path(name, kind)
        make_folder(self.path)
        self._database: TrialDatabase | None = None
        self._lock = FileLock(self.path / "lock")
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            command = f"`{resume_command(name)}`" if kind == "studies" else "the same command"
            raise InputError(
                f"The study {name!r} is still running. Once it has stopped, {command} carries it "
                "on."
            ) from None
        # A crash during `replace_file` leaves its hidden temporary file behind.
        self._delete_files(".*")

    @classmethod
    def create(cls, name: str) -> Self:
        """Make the folder of a new study. The name must not be in use."""
        # The lock is taken before the check, so that two commands cannot both pass it.
        folder = cls(name)
        if folder.has_description:
            folder.close()
            raise InputError(
                f"There is a study called {name!r} already. Carry it on with "
                f"`{resume_command(name)}`, or choose another name."
            )
        folder.clear()
        return folder

    @classmethod
    def open(cls, name: str) -> Self:
        """Open the folder of an existing study."""
        _require_study(
            name, "Resume in the folder where the study began. A bench carries on by its --name."
        )
        return cls(name)

    @property
    def has_description(self) -> bool:
        """Whether the study has been saved."""
        return (self.path / DESCRIPTION_FILE).exists()

    @property
    def optuna(self) -> dict[str, str] | None:
        """The arguments with which ``optuna.load_study`` opens the study."""
        if self._database is None:
            return None
        return {"storage": self._database.url, "study_name": self.name}

    def save_description(self, description: Mapping[str, Any]) -> None:
        """Write ``study.json``, adding the study's name and the format's version."""
        document = {**description, "version": FORMAT_VERSION, "name": self.name}
        replace_bytes(self.path / DESCRIPTION_FILE, json.dumps(document).encode())
        # Only now does the study stop being of format 1, if it was.
        self._delete_files(format_1.TRIAL_FILES)

    def load_description(self, required: Sequence[str] = REQUIRED_KEYS) -> dict[str, Any]:
        """Read ``study.json``, with the keys of the current format. It must have `required`."""
        return _read_description(self.path, required)

    def read_trials(self) -> list[Trial]:
        """Return the saved trials, whichever format they are in."""
        return _read_trials(self.path, self.load_description())

    def open_trials(
        self, objectives: Sequence[Objective]
    ) -> tuple[list[tuple[Trial, FrozenTrial]], list[dict[str, Any]]]:
        """Open the database, which is made if need be, and read it."""
        self._close_database()
        path = self.path / DATABASE_FILE
        if not path.exists():
            TrialDatabase.create(path, self.name, objectives)
        self._database = TrialDatabase(path, self.name)
        stored = self._database.load()
        started = _started_trials(stored, path)
        for trial, _ in started:
            trial.labels = self._load_labels(trial.number)
        queued = [one.system_attrs.get("fixed_params", {}) for one in stored[len(started) :]]
        return started, queued

    def save_trial(
        self, trial: Trial, snapshot: FrozenTrial, checkpoint: Checkpoint | None = None
    ) -> None:
        """Write a trial and any new checkpoint, or delete a checkpoint that is obsolete."""
        assert self._database is not None
        labels = trial.labels
        if labels is not None:
            replace_file(self._labels_path(trial.number), lambda path: np.save(path, labels))
        # The trial is written before its checkpoint. After a crash its curve may then run ahead of
        # that, which the restart mends, but it cannot lag behind, which would leave a gap.
        snapshot.user_attrs = {RECORD: trial.to_json()}
        self._database.save(snapshot)
        checkpoint_path = self._checkpoint_path(trial.number)
        if checkpoint:
            write_checkpoint(checkpoint_path, checkpoint)
        elif trial.state not in (None, "stopped"):
            checkpoint_path.unlink(missing_ok=True)

    def load_checkpoint(self, trial_number: int) -> Checkpoint | None:
        """Read a trial's last checkpoint, if it has one that is whole."""
        return read_checkpoint(self._checkpoint_path(trial_number))

    def delete_labels(self, trial_number: int) -> None:
        """Delete the clusters of a trial that will not vote."""
        self._labels_path(trial_number).unlink(missing_ok=True)

    def delete_checkpoints(self) -> None:
        """Make the unfinished trials start again."""
        self._delete_files("*.checkpoint")

    def delete_database(self) -> None:
        """Delete the database, with any journal that a crash has left beside it."""
        self._close_database()
        self._delete_files(f"{DATABASE_FILE}*")

    def clear(self) -> None:
        """Delete all that is saved, but keep the folder and its lock."""
        self._delete_files(DESCRIPTION_FILE)
        self.delete_database()
        self._delete_files("[0-9]*")

    def delete(self) -> None:
        """Delete the folder."""
        self._close_database()
        shutil.rmtree(self.path, ignore_errors=True)

    def close(self) -> None:
        """Close the database, and release the lock."""
        self._close_database()
        self._lock.release()

    def _load_labels(self, trial_number: int) -> Labels | None:
        """Read a trial's clusters, if it has a file of them that is whole."""
        path = self._labels_path(trial_number)
        if not path.exists():
            return None
        try:
            labels: Labels = np.load(path, allow_pickle=False)
        except (ValueError, EOFError):
            _log.warning(f"{path} is damaged, so its trial has no vote in the consensus.")
            return None
        return labels

    def _close_database(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _delete_files(self, pattern: str) -> None:
        for path in self.path.glob(pattern):
            path.unlink()

    def _labels_path(self, trial_number: int) -> Path:
        return self.path / f"{trial_number}.npy"

    def _checkpoint_path(self, trial_number: int) -> Path:
        return self.path / f"{trial_number}.checkpoint"


def study_exists(name: str) -> bool:
    """Return whether a study called `name` has been saved."""
    return (_study_path(name) / DESCRIPTION_FILE).exists()


def read_study(name: str) -> tuple[dict[str, Any], list[Trial]]:
    """Return a study's description and trials without changing it, even while it runs."""
    _require_study(name, "Studies are found in the folder where they began.")
    description = _read_description(_study_path(name), ("jobs", "objectives", "used_labels"))
    return description, _read_trials(_study_path(name), description)


def resume_command(name: str, *options: str) -> str:
    """Return the shell command that resumes the study called `name`."""
    words = ["graphclust", "resume"]
    if name.startswith("-"):
        # The name would otherwise be read as an option.
        return shlex.join([*words, *options, "--", name])
    return shlex.join([*words, name, *options])


def _require_study(name: str, remedy: str) -> None:
    if not study_exists(name):
        raise unknown("study", name, _study_names(), remedy)


def _study_names() -> list[str]:
    """Return the names of the saved studies, leaving out any that cannot be read."""
    names = []
    for path in (state_folder() / "studies").glob(f"*/{DESCRIPTION_FILE}"):
        with suppress(InputError):
            names.append(_read_description(path.parent, required=())["name"])
    return names


def _study_path(name: str, kind: str = "studies") -> Path:
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:FOLDER_NAME_CHARACTERS]
    return state_folder() / kind / f"{readable}-{digest(name)[:FOLDER_DIGEST_CHARACTERS]}"


def _read_description(folder: Path, required: Sequence[str]) -> dict[str, Any]:
    """Read ``study.json``, and refuse one that is damaged or of a format that is not known."""
    path = folder / DESCRIPTION_FILE
    description = read_json(path)
    _check_keys(path, description, ("version", "name"))
    if description["version"] not in (format_1.VERSION, FORMAT_VERSION):
        raise InputError(
            f"{description['name']!r} was stored by a later graphclust. Upgrade this one."
        )
    if description["version"] == format_1.VERSION:
        _check_keys(path, description, ("objective", "jobs"))
        description = format_1.with_current_keys(description)
    _check_keys(path, description, required)
    return description


def _check_keys(path: Path, description: Mapping[str, Any], keys: Sequence[str]) -> None:
    for key in keys:
        if key not in description:
            raise InputError(f"Cannot read {path}: it has no {key!r}.")


def _read_trials(folder: Path, description: Mapping[str, Any]) -> list[Trial]:
    if description["version"] == format_1.VERSION:
        return format_1.read_trials(folder)
    path = folder / DATABASE_FILE
    if not path.exists():
        return []
    with closing(TrialDatabase(path, description["name"])) as database:
        return [trial for trial, _ in _started_trials(database.load(), path)]


def _started_trials(stored: Sequence[FrozenTrial], path: Path) -> list[tuple[Trial, FrozenTrial]]:
    """Pair our record of each trial with Optuna's, leaving out those that wait in its queue."""
    started = [one for one in stored if one.state != TrialState.WAITING]
    for one in started:
        if RECORD not in one.user_attrs:
            raise InputError(
                f"Trial {one.number} in {path} was run by another program, so graphclust cannot "
                "use this study. Start a new one."
            )
    return [(Trial(**one.user_attrs[RECORD]), one) for one in started]
