"""The files in which an outbox keeps an update. They are a stored format.

``NUMBER.json`` has the keys ``version``, ``update`` and ``file``. If ``file`` is not null, then
``NUMBER/FILE`` is the file or folder that goes with the update as its artifact.
"""

import json
import os
import shutil
from pathlib import Path

from graphclust.errors import GraphclustError, InputError
from graphclust.system.storage import make_folder, read_json, replace_bytes
from graphclust.tracking.delivery import Update

FORMAT_VERSION = 1


def write_entry(path: Path, update: Update, artifact: Path | None) -> None:
    """Keep an update at `path`. Its artifact, which may be large, is moved rather than copied."""
    artifact_folder = path.with_suffix("")
    if artifact and artifact.parent != artifact_folder:
        make_folder(artifact_folder)
        try:
            _flush(Path(shutil.move(artifact, artifact_folder)))
        except OSError as error:
            shutil.rmtree(artifact_folder, ignore_errors=True)
            raise GraphclustError(f"Cannot write to {artifact_folder}: {error}") from error
    entry = {"version": FORMAT_VERSION, "update": update, "file": artifact and artifact.name}
    replace_bytes(path, json.dumps(entry).encode())


def read_entry(path: Path) -> tuple[Update, Path | None]:
    """Return the update at `path` and its artifact, or raise InputError that says what is wrong."""
    entry = read_json(path)
    version = entry.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} is from a later graphclust. Upgrade this one.")
    update = entry.get("update")
    artifact_name = entry.get("file")
    has_key = isinstance(update, dict) and isinstance(update.get("key"), str)
    if version != FORMAT_VERSION or not has_key or not isinstance(artifact_name, str | None):
        raise InputError(f"Cannot read {path}: it does not hold an update.")
    return entry["update"], path.with_suffix("") / artifact_name if artifact_name else None


def delete_entry(path: Path) -> None:
    """Delete the update at `path`, and its artifact."""
    path.unlink(missing_ok=True)
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)


def _flush(artifact: Path) -> None:
    """Put an artifact on the disk, so that a power cut cannot leave an entry with half of one."""
    for path in (artifact, *artifact.rglob("*")):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
