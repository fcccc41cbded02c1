"""Quietening a library's log for a while, and leaving it as the host program had it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def warnings_only(logger: logging.Logger) -> Iterator[None]:
    """Hide the logger's messages below the level of a warning, until the end of the block."""
    level = logger.level
    logger.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)


def ignore_pyg_import_warning() -> None:
    """Filter the warning that importing PyG draws from torch, which no user can act on."""
    warnings.filterwarnings("ignore", "`torch.jit.script`", FutureWarning)
