"""Encoding text with a sentence-transformers model, and keeping the vectors in the cache."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphclust.core.progress import report_progress
from graphclust.data.cache import cache_folder
from graphclust.data.files import FileError
from graphclust.system.storage import replace_file

# Progress is reported after each batch of this many texts.
TEXTS_PER_BATCH = 256


def encode_texts(texts: Sequence[str], model_name: str) -> NDArray[np.float32]:
    """Return a unit vector for each text, by the model in that folder or on the hub."""
    distinct, position = np.unique(np.array(texts, dtype=object), return_inverse=True)
    key = hashlib.sha256(json.dumps([_identity(model_name), *distinct]).encode()).hexdigest()
    path = cache_folder() / "text" / f"{key}.npy"
    if path.exists():
        return np.asarray(np.load(path, allow_pickle=False)[position])

    model = _load_model(model_name)
    # Texts of like length need the least padding.
    by_length = np.argsort([len(text) for text in distinct], kind="stable")
    batches = []
    for start in range(0, len(distinct), TEXTS_PER_BATCH):
        report_progress(f"encoding text with {model_name}", start / len(distinct))
        batch = distinct[by_length[start : start + TEXTS_PER_BATCH]].tolist()
        batches.append(model.encode(batch, normalize_embeddings=True, show_progress_bar=False))
    vectors = np.vstack(batches).astype(np.float32)[np.argsort(by_length)]
    # The vectors reveal much of the text, so other users are kept out of the folder.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(path, lambda temporary: np.save(temporary, vectors))
    return np.asarray(vectors[position])


def _identity(model_name: str) -> Any:
    """Return what tells a model from others. For a folder, that changes if it is trained again."""
    folder = Path(model_name)
    if not folder.is_dir():
        return model_name
    files = sorted(file for file in folder.resolve().rglob("*") if file.is_file())
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


@cache
def _load_model(model_name: str) -> Any:
    report_progress(f"loading {model_name}", 0)
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise FileError(
            "--text-model needs sentence-transformers. Install graphclust with its extra `text`, "
            "as in `pip install '.[text]'`."
        ) from None
    try:
        return SentenceTransformer(model_name)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise FileError(
            f"Cannot load the text model {model_name!r}: {cause} Give a name on the Hugging Face "
            "hub, or a folder."
        ) from error
