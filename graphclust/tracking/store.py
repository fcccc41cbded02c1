"""Opening an MLflow store, and creating it safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy
from filelock import FileLock

from graphclust.errors import GraphclustError, InputError
from graphclust.tracking.credentials import without_credentials
from graphclust.tracking.environment import calling_mlflow, importing_mlflow
from graphclust.tracking.privacy import new_file_mode
from graphclust.tracking.settings import Settings, artifacts_beside, sqlite_uri

with importing_mlflow():
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore


@calling_mlflow()
def open_store(settings: Settings) -> tuple[MlflowClient, str]:
    """Return a client and the experiment's id, creating the store and experiment if need be.

    The client is MLflow's own, so calls to it belong inside `calling_mlflow`.
    """
    try:
        with _creation_lock(settings):
            if settings.database and not settings.database.exists():
                _create_sqlite_store(settings.database)
            client = MlflowClient(settings.uri)
            experiment = client.get_experiment_by_name(settings.experiment)
            if experiment is None:
                experiment = _create_experiment(client, settings)
    except Exception as error:
        # The original error is not chained, since its message may hold the password.
        cause = without_credentials(str(error))
        raise GraphclustError(f"Cannot open the MLflow store {settings.shown}: {cause}") from None
    if experiment.lifecycle_stage == "deleted":
        raise InputError(
            f"The MLflow experiment {settings.experiment!r} was deleted. Name another in "
            f"mlflow.ini, or run: mlflow experiments restore -x {experiment.experiment_id}"
        )
    return client, experiment.experiment_id


@contextmanager
def _creation_lock(settings: Settings) -> Iterator[None]:
    """Keep other commands out, since two that create a store's tables at once break it."""
    if settings.database:
        with FileLock(f"{settings.database}.lock"):
            yield
    elif settings.uri.startswith("postgresql"):
        # This also fails at once on a dead server or a wrong password, where MLflow would retry.
        engine = sqlalchemy.create_engine(settings.uri, poolclass=sqlalchemy.NullPool)
        with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql("SELECT pg_advisory_lock(hashtext('graphclust'))")
            yield
    else:
        yield


def _create_experiment(client: MlflowClient, settings: Settings) -> Any:
    """Create and return the experiment. Another command may have just done the same."""
    # The tag opens the UI on the table of runs rather than on its GenAI pages.
    tags = {"mlflow.experimentKind": "custom_model_development"}
    try:
        client.create_experiment(settings.experiment, settings.artifact_location, tags)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    return client.get_experiment_by_name(settings.experiment)


def _create_sqlite_store(database: Path) -> None:
    """Build the store elsewhere and move it into place, since a half-built one never opens."""
    with TemporaryDirectory(prefix=f"{database.name}.", dir=database.parent) as folder:
        draft = Path(folder, database.name)
        draft.touch(mode=new_file_mode(database.parent))
        with _without_waiting_for_disk(draft):
            store = SqlAlchemyStore(sqlite_uri(draft), artifacts_beside(database))
        store.engine.dispose()
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(database)


@contextmanager
def _without_waiting_for_disk(draft: Path) -> Iterator[None]:
    """Stop SQLite from flushing `draft` after each of the hundreds of steps that build it."""

    def configure(connection: sqlalchemy.Connection) -> None:
        if connection.engine.url.database == draft.as_posix():
            connection.connection.cursor().execute("PRAGMA synchronous = OFF")

    # MLflow and Alembic each make an engine of their own, so this has to listen to all engines.
    sqlalchemy.event.listen(sqlalchemy.Engine, "engine_connect", configure)
    try:
        yield
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "engine_connect", configure)
