"""A trial's checkpoint on disk: a line of JSON, and then the training's bytes."""

import io
import json
import logging
import zipfile
import zlib
from pathlib import Path

from graphclust.core.checkpoints import Checkpoint
from graphclust.system.storage import replace_bytes

# How a ZIP archive begins. torch saves its state as one.
_ZIP_SIGNATURE = b"PK\x03\x04"

_log = logging.getLogger(__name__)


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write a checkpoint, with a checksum of its state."""
    header = {
        "step": checkpoint.step,
        "seconds": checkpoint.seconds,
        "crc32": zlib.crc32(checkpoint.state),
    }
    replace_bytes(path, json.dumps(header).encode() + b"\n" + checkpoint.state)


def read_checkpoint(path: Path) -> Checkpoint | None:
    """Read a checkpoint, or return None if there is none. One that is damaged is deleted."""
    if not path.exists():
        return None
    first_line, _, state = path.read_bytes().partition(b"\n")
    try:
        header = json.loads(first_line)
        if _is_whole(state, header.get("crc32")):
            return Checkpoint(header["step"], state, header["seconds"])
    except (ValueError, KeyError, AttributeError):
        # The damage is in the first line.
        pass
    _log.warning(f"{path} is damaged, so its trial starts again.")
    path.unlink()
    return None


def _is_whole(state: bytes, checksum: int | None) -> bool:
    """Return whether a training's state is as it was written, as far as can be told."""
    if checksum is not None:
        return zlib.crc32(state) == checksum
    # The first release stored no checksum, but an archive that is cut off has lost its index.
    if _ZIP_SIGNATURE.startswith(state[: len(_ZIP_SIGNATURE)]):
        return zipfile.is_zipfile(io.BytesIO(state))
    return True
