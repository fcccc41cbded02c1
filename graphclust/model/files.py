"""The files that hold a model. They are JSON and plain arrays, and nothing in them is ever run.

``model.json``
    The format's `VERSION`, the method, how data is read, and the checksums of the other two.
``ids.json``
    The known nodes' ids, as a list.
``arrays.npz``
    Their clusters and confidences, the general rule, and the state of the method's own rule.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from graphclust.core.clusterer import Clusterer
from graphclust.errors import InputError
from graphclust.model.model import Model, Reading
from graphclust.placement import Placer
from graphclust.placement.arrays import as_arrays, rule_from
from graphclust.registry import get_method, is_method, names_a_file

VERSION = 1
DESCRIPTION = "model.json"
IDS = "ids.json"
ARRAYS = "arrays.npz"

_OWN_STATE = "state."


class _Description(BaseModel):
    """The contents of ``model.json``."""

    version: int
    method: str
    data: str
    has_own_rule: bool
    checksums: dict[str, str]
    reading: Reading


def write_model(model: Model, folder: Path) -> None:
    """Write the model's files into a folder that exists."""
    placer = model.placer
    arrays = as_arrays(placer.labels.astype(np.int32), "labels")
    arrays |= as_arrays(placer.numbers, "numbers")
    arrays |= as_arrays(model.confidence, "confidence") | as_arrays(placer.rule, "rule")
    arrays |= {_OWN_STATE + name: array for name, array in (placer.state or {}).items()}
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
    (folder / IDS).write_text(json.dumps(model.ids.tolist(), default=str), encoding="utf-8")
    description = _Description(
        version=VERSION,
        method=model.method,
        data=model.data,
        has_own_rule=placer.method is not None,
        checksums={name: _checksum(folder / name) for name in (IDS, ARRAYS)},
        reading=model.reading,
    )
    (folder / DESCRIPTION).write_text(description.model_dump_json(), encoding="utf-8")


def read_model(folder: Path, shown: str, method: str | type[Clusterer] | None = None) -> Model:
    """Read the model in `folder`, which messages call `shown`.

    `method` is needed only for a method that has its own rule and is not installed.
    """
    description = _read_description(folder, shown)
    for name in (IDS, ARRAYS):
        if not (folder / name).is_file():
            raise _damaged(shown, f"{name} is missing")
        if _checksum(folder / name) != description.checksums.get(name):
            raise _damaged(shown, f"{name} is cut short or has been changed")

    try:
        ids = json.loads((folder / IDS).read_bytes())
        with np.load(folder / ARRAYS, allow_pickle=False) as file:
            arrays = dict(file)
        labels = arrays["labels"].astype(np.int64)
        placer = Placer(labels, arrays["numbers"], rule_from(arrays, "rule"))
    except (KeyError, ValueError) as error:
        raise _damaged(shown, f"{ARRAYS} does not hold a model ({error})") from None
    widths = [encoder.width for encoder in description.reading.encoders]
    if widths and placer.rule is not None and sum(widths) != placer.n_features:
        raise _damaged(shown, f"the columns in {DESCRIPTION} are not those that were fitted")

    if description.has_own_rule:
        state = {
            name.removeprefix(_OWN_STATE): array
            for name, array in arrays.items()
            if name.startswith(_OWN_STATE)
        }
        placer = placer.with_own_rule(_find_method(description.method, method, shown), state)
    return Model(
        method=description.method,
        data=description.data,
        ids=_as_array(ids),
        confidence=arrays.get("confidence"),
        reading=description.reading,
        placer=placer,
    )


def _read_description(folder: Path, shown: str) -> _Description:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise InputError(f"{shown} is not a graphclust model: it has no {DESCRIPTION}.")
    try:
        document = json.loads(path.read_bytes())
        # A later format may differ in everything else, so the version is looked at first.
        is_newer = document["version"] > VERSION
    except (KeyError, RecursionError, TypeError, ValueError):
        raise _damaged(shown, f"{DESCRIPTION} cannot be read") from None
    if is_newer:
        raise InputError(
            f"The model {shown} has format version {document['version']}, which is newer than "
            f"this graphclust reads ({VERSION}). Upgrade graphclust."
        )
    try:
        return _Description.model_validate(document)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"][:3]))
        raise _damaged(shown, f"{place} in {DESCRIPTION} is not valid") from None


def _find_method(stored: str, given: str | type[Clusterer] | None, shown: str) -> type[Clusterer]:
    """Return the method's class. A model may come from anyone, so no file that it names is run."""
    if isinstance(given, type):
        return given
    if given is None and (names_a_file(stored) or not is_method(stored)):
        raise InputError(
            f"The model {shown} places nodes by the code of {stored}, which is not installed. "
            "Install it, or name its file with --method."
        )
    return get_method(given or stored)


def _as_array(ids: list[Any]) -> Any:
    return np.array(ids, dtype=object if isinstance(ids[0], str) else None)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _damaged(shown: str, cause: str) -> InputError:
    return InputError(f"The model {shown} is damaged: {cause}. Copy it or save it again.")
