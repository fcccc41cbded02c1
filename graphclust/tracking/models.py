"""Saving a model as an MLflow model, and fetching one from MLflow's registry."""

import json
from importlib.metadata import distribution
from pathlib import Path

from graphclust.errors import InputError
from graphclust.model import Model
from graphclust.model.files import VERSION, write_model
from graphclust.tracking.credentials import without_credentials
from graphclust.tracking.environment import calling_mlflow, importing_mlflow
from graphclust.tracking.settings import Settings

with importing_mlflow():
    import mlflow.artifacts
    import mlflow.models
    import mlflow.pyfunc
    from mlflow.exceptions import MlflowException

REQUIREMENTS = "requirements.txt"
ENVIRONMENT = "python_env.yaml"
# The module in which MLflow finds `_load_pyfunc`. Saved models name it, so it cannot move.
LOADER = "graphclust.tracking.pyfunc"


@calling_mlflow()
def write_mlflow_model(model: Model, folder: Path) -> None:
    """Create `folder`, with the model's own files and those by which MLflow opens it."""
    folder.mkdir()
    write_model(model, folder)
    # `mlflow.pyfunc.save_model` would also copy the working folder's uv project into the model.
    description = mlflow.models.Model(metadata={"method": model.method, "data": model.data})
    mlflow.pyfunc.add_to_model(description, loader_module=LOADER, python_env=ENVIRONMENT)
    description.add_flavor("graphclust", format_version=VERSION)
    description.save(str(folder / "MLmodel"))
    (folder / REQUIREMENTS).write_text(f"{_requirement()}\n", encoding="utf-8")
    # JSON is YAML too.
    environment = {
        "python": mlflow.utils.PYTHON_VERSION,
        "build_dependencies": ["pip"],
        "dependencies": [f"-r {REQUIREMENTS}"],
    }
    (folder / ENVIRONMENT).write_text(json.dumps(environment), encoding="utf-8")


@calling_mlflow()
def download_model(uri: str, settings: Settings, folder: Path) -> Path:
    """Copy the model at a ``models:/`` or ``runs:/`` address into `folder`, and return its path."""
    try:
        path = mlflow.artifacts.download_artifacts(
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
