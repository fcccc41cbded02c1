"""The folder that ``--save-model`` names."""

import os
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from graphclust.errors import InputError
from graphclust.model import Model
from graphclust.model.files import ARRAYS, DESCRIPTION, IDS
from graphclust.system.storage import replace_file
from graphclust.tracking.models import write_mlflow_model


def check_model_folder(folder: str | os.PathLike[str]) -> Path:
    """Refuse a folder that cannot be written or that holds other things. Return its full path."""
    path = Path(folder).expanduser().resolve()
    if path.exists() and not path.is_dir():
        raise InputError(f"Cannot save the model in {folder}: it is a file.")
    has_model = all((path / name).exists() for name in (DESCRIPTION, IDS, ARRAYS))
    if path.exists() and any(path.iterdir()) and not has_model:
        raise InputError(
            f"Cannot save the model in {folder}: it holds other files. Name a new folder."
        )
    nearest = next(parent for parent in (path, *path.parents) if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot save the model in {folder}: {nearest} cannot be written to.")
    return path


def save_model(model: Model, folder: Path) -> None:
    """Write an MLflow model into `folder`, in place of any that is there."""
    with TemporaryDirectory() as scratch:
        draft = Path(scratch, "model")
        write_mlflow_model(model, draft)
        folder.mkdir(parents=True, exist_ok=True)
        for file in draft.iterdir():
            replace_file(folder / file.name, partial(shutil.copyfile, file))
