"""Saving a model as an MLflow model, and fetching one from MLflow's registry."""

import platform
import uuid
from datetime import UTC, datetime
from importlib.metadata import distribution, version
from pathlib import Path

import yaml

from graphclust.errors import InputError
from graphclust.model import Model
from graphclust.model.files import VERSION, write_model
from graphclust.tracking.credentials import without_credentials
from graphclust.tracking.environment import calling_mlflow, importing_mlflow
from graphclust.tracking.settings import Settings

REQUIREMENTS = "requirements.txt"
ENVIRONMENT = "python_env.yaml"
# The module in which MLflow finds `_load_pyfunc`. Saved models name it, so it cannot move.
LOADER = "graphclust.tracking.pyfunc"


def write_mlflow_model(model: Model, folder: Path) -> None:
    """Create `folder`, with the model's own files and those by which MLflow opens it.

    MLflow's own writer would take seconds to import. A test compares the two.
    """
    folder.mkdir()
    write_model(model, folder)
    description = {
        "flavors": {
            "python_function": {
                "loader_module": LOADER,
                "python_version": platform.python_version(),
                "env": {"virtualenv": ENVIRONMENT},
            },
            "graphclust": {"format_version": VERSION},
        },
        "metadata": {"method": model.method, "data": model.data},
        "mlflow_version": version("mlflow"),
        "model_uuid": uuid.uuid4().hex,
        "utc_time_created": str(datetime.now(UTC).replace(tzinfo=None)),
    }
    environment = {
        "python": platform.python_version(),
        "build_dependencies": ["pip"],
        "dependencies": [f"-r {REQUIREMENTS}"],
    }
    (folder / "MLmodel").write_text(yaml.safe_dump(description), encoding="utf-8")
    (folder / ENVIRONMENT).write_text(yaml.safe_dump(environment), encoding="utf-8")
    (folder / REQUIREMENTS).write_text(f"{_requirement()}\n", encoding="utf-8")


def download_model(uri: str, settings: Settings, folder: Path) -> Path:
    """Copy the model at a ``models:/`` or ``runs:/`` address into `folder`, and return its path."""
    with importing_mlflow():
        from mlflow.artifacts import download_artifacts
        from mlflow.exceptions import MlflowException

    try:
        with calling_mlflow():
            path = download_artifacts(
                uri, dst_path=str(folder), tracking_uri=settings.uri, registry_uri=settings.uri
            )
    except MlflowException as error:
        cause = without_credentials(error.message)
        raise InputError(f"Cannot get the model {uri} from {settings.shown}: {cause}") from None
    return Path(path)


def _requirement() -> str:
    """Say where this graphclust came from. Its bare name may be another package's on an index."""
    package = distribution("graphclust")
    origin = package.origin
    if origin is None:
        return f"graphclust=={package.version}"
    url = without_credentials(origin.url)
    if hasattr(origin, "vcs_info"):
        url = f"{origin.vcs_info.vcs}+{url}@{origin.vcs_info.commit_id}"
    return f"graphclust @ {url}"
