"""Where downloads, converted datasets and the vectors of texts are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path

# The version is part of the cache's path. Raise it whenever a converted file would change.
CACHE_VERSION = 1


def cache_folder() -> Path:
    """Return the cache's folder, without creating it."""
    root = os.environ.get("GRAPHCLUST_CACHE") or user_cache_path("graphclust")
    return Path(root).expanduser() / f"v{CACHE_VERSION}"
