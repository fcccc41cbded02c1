"""A study's trials in an SQLite file of Optuna's, which ``optuna.load_study`` can open."""

import errno
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import optuna
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from graphclust.errors import GraphclustError
from graphclust.experiments.search.optuna_adapter import quiet_optuna
from graphclust.objectives import Objective
from graphclust.system.storage import replace_file

# How long to wait for a reader, such as optuna-dashboard, to let go of the file. A judgement.
LOCK_SECONDS = 60


class TrialDatabase:
    """The study called `name` in the file at `path`, which `create` has made.

    Attributes
    ----------
    url : str
        What Optuna takes as ``storage``.
    """

    def __init__(self, path: Path, name: str) -> None:
        self.url = _url(path)
        self._path = path
        with _explaining_errors(path):
            self._storage = RDBStorage(self.url, {"connect_args": {"timeout": LOCK_SECONDS}})
            self._study_id = self._storage.get_study_id_from_name(name)
        # What the file holds of each trial that can still change, by number.
        self._unfinished: dict[int, FrozenTrial] = {}

    @staticmethod
    def create(path: Path, name: str, objectives: Sequence[Objective]) -> None:
        """Make the file in one step, so that a crash cannot leave half of its tables."""

        def write(temporary: Path) -> None:
            storage = RDBStorage(_url(temporary))
            directions = [objective.direction for objective in objectives]
            study = optuna.create_study(storage=storage, study_name=name, directions=directions)
            study.set_metric_names([objective.name for objective in objectives])
            storage.engine.dispose()

        with quiet_optuna(), _explaining_errors(path):
            replace_file(path, write)

    def load(self) -> list[FrozenTrial]:
        """Return every trial, in order."""
        with _explaining_errors(self._path):
            trials = self._storage.get_all_trials(self._study_id, deepcopy=False)
        self._unfinished = {one.number: one for one in trials if not one.state.is_finished()}
        return trials

    def save(self, trial: FrozenTrial) -> None:
        """Add a trial, or bring it up to date. A crash leaves all of the change or none."""
        stored = self._unfinished.get(trial.number)
        with _explaining_errors(self._path), self._one_transaction():
            if stored is None:
                self._add(trial)
            else:
                self._update(stored, trial)
        self._unfinished[trial.number] = trial
        if trial.state.is_finished():
            del self._unfinished[trial.number]

    def close(self) -> None:
        """Let go of the file."""
        self._storage.remove_session()
        self._storage.engine.dispose()

    def _add(self, trial: FrozenTrial) -> None:
        trial_id = self._storage.create_new_trial(self._study_id, trial)
        if trial_id != self._trial_id(trial.number):
            raise GraphclustError(f"Another program has added a trial to {self._path}.")

    def _update(self, stored: FrozenTrial, trial: FrozenTrial) -> None:
        storage = self._storage
        trial_id = self._trial_id(trial.number)
        if stored.state == TrialState.WAITING:
            storage.set_trial_state_values(trial_id, TrialState.RUNNING)
            for name, form in trial.distributions.items():
                value = form.to_internal_repr(trial.params[name])
                storage.set_trial_param(trial_id, name, value, form)
        for step in trial.intermediate_values.keys() - stored.intermediate_values.keys():
            storage.set_trial_intermediate_value(trial_id, step, trial.intermediate_values[step])
        for key, attribute in trial.system_attrs.items():
            if stored.system_attrs.get(key) != attribute:
                storage.set_trial_system_attr(trial_id, key, attribute)
        for key, attribute in trial.user_attrs.items():
            storage.set_trial_user_attr(trial_id, key, attribute)
        if trial.state.is_finished():
            storage.set_trial_state_values(trial_id, trial.state, trial.values)

    def _trial_id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    @contextmanager
    def _one_transaction(self) -> Iterator[None]:
        """Join Optuna's calls, each of which would commit alone, in one transaction."""
        self._storage.remove_session()
        with self._storage.engine.begin() as connection:
            self._storage.scoped_session(bind=connection, join_transaction_mode="rollback_only")
            try:
                yield
            finally:
                self._storage.remove_session()


def _url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    """Replace an error of the database by a short one that gives its first cause."""
    try:
        yield
    except (StorageInternalError, SQLAlchemyError) as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        is_full = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        reason = os.strerror(errno.ENOSPC) if is_full else cause
        raise GraphclustError(f"Cannot use {path}: {reason}.") from error
