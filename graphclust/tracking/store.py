"""Opening an MLflow store, and creating it safely."""

import logging
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from graphclust.errors import GraphclustError, InputError
from graphclust.tracking.settings import Settings, sqlite_uri, without_credentials


def open_store(settings: Settings) -> tuple[MlflowClient, str]:
    """Return a client and the experiment's id, creating the store and experiment if need be."""
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    database = settings.database
    try:
        with FileLock(f"{database}.lock") if database else nullcontext():
            if database and not database.exists():
                _create(database)
            client = MlflowClient(settings.uri)
            experiment = client.get_experiment_by_name(settings.experiment)
            if experiment is None:
                # The tag opens the UI on the table of runs rather than on its GenAI pages.
                tags = {"mlflow.experimentKind": "custom_model_development"}
                return client, client.create_experiment(
                    settings.experiment, settings.artifact_location, tags
                )
    except Exception as error:
        cause = without_credentials(str(error))
        raise GraphclustError(f"Cannot open the MLflow store {settings.shown}: {cause}") from None
    if experiment.lifecycle_stage == "deleted":
        raise InputError(
            f"The MLflow experiment {settings.experiment!r} was deleted. Name another in "
            f"mlflow.ini, or run: mlflow experiments restore -x {experiment.experiment_id}"
        )
    return client, experiment.experiment_id


def _create(database: Path) -> None:
    """Build the store elsewhere and move it into place, since a half-built one never opens."""
    with TemporaryDirectory(prefix=f"{database.name}.", dir=database.parent) as folder:
        draft = Path(folder, database.name)
        store = SqlAlchemyStore(sqlite_uri(draft), (database.parent / "mlartifacts").as_uri())
        store.engine.dispose()
        draft.replace(database)
