"""The settings under which graphclust uses MLflow, kept apart from the host program's own.

MLflow is configured through environment variables and loggers, which the whole process shares.
Ours are therefore in force only while MLflow is being imported or is serving one of our calls.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from graphclust.system.logs import warnings_only
from graphclust.tracking.credentials import without_credentials

# A judgement: long enough for a busy server, and short enough to report a dead one promptly.
TIMEOUT_SECONDS = 20

# Each applies only if the user has not set that variable.
DEFAULT_VARIABLES = {
    # These two stop requests to the outside. MLflow reads the first on import and on each call.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # MLflow would otherwise wait minutes for a dead server. The outbox does the retrying.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(TIMEOUT_SECONDS),
    "PGCONNECT_TIMEOUT": str(TIMEOUT_SECONDS),
    # MLflow would print each run's address, along with any password in it.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # The bar would show even when a command is quiet.
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}

# Importing MLflow overwrites the level, handlers and propagation of these loggers.
_LOGGERS_RESET_BY_IMPORT = ("mlflow", "sqlalchemy.engine", "alembic", "huey")


@contextmanager
def importing_mlflow() -> Iterator[None]:
    """Import MLflow inside this block, so that it starts no telemetry and resets no logger.

    A logger that the host program has not created yet is left as MLflow configures it. MLflow
    decides once, on its first import, whether to create its telemetry client. If that import is
    ours, the process has none.
    """
    with ExitStack() as restore:
        for name in _LOGGERS_RESET_BY_IMPORT:
            if isinstance(logging.root.manager.loggerDict.get(name), logging.Logger):
                restore.enter_context(_preserved(logging.getLogger(name)))
        with _variables.in_force():
            yield


@contextmanager
def calling_mlflow() -> Iterator[None]:
    """Apply `DEFAULT_VARIABLES` and quieten MLflow's logs, for a block or a decorated function."""
    with _variables.in_force(), _quiet_logs.in_force():
        yield


@contextmanager
def _default_variables() -> Iterator[None]:
    """Set those of `DEFAULT_VARIABLES` that are unset, and unset them afterwards."""
    added = {name: value for name, value in DEFAULT_VARIABLES.items() if name not in os.environ}
    try:
        os.environ.update(added)
        yield
    finally:
        for name, value in added.items():
            # Another thread of the host program may have set its own value in the meantime.
            if os.environ.get(name) == value:
                del os.environ[name]


@contextmanager
def _quieter_logs() -> Iterator[None]:
    """Hide MLflow's progress messages, the tracebacks of errors that it raises, and secrets."""
    database_logger = logging.getLogger("mlflow.store.db.utils")
    database_logger.addFilter(_has_no_traceback)
    # This logs the options of each address that it requests.
    http_logger = logging.getLogger("urllib3.connectionpool")
    http_logger.addFilter(_mask_credentials)
    try:
        with warnings_only(logging.getLogger("mlflow")):
            yield
    finally:
        database_logger.removeFilter(_has_no_traceback)
        http_logger.removeFilter(_mask_credentials)


def _mask_credentials(record: logging.LogRecord) -> bool:
    record.msg = without_credentials(record.getMessage())
    record.args = ()
    return True


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


@contextmanager
def _preserved(logger: logging.Logger) -> Iterator[None]:
    """Put the logger's configuration back at the end of the block."""
    level = logger.level
    handlers = list(logger.handlers)
    propagate = logger.propagate
    try:
        yield
    finally:
        logger.setLevel(level)
        logger.handlers = handlers
        logger.propagate = propagate


class _SharedChange:
    """A change to the process that the first block to enter makes and the last to leave undoes.

    Blocks in different threads can overlap in any order. If each undid its own change, the first
    to leave would turn telemetry back on under the others.
    """

    def __init__(self, change: Callable[[], AbstractContextManager[None]]) -> None:
        self._change = change
        self._lock = threading.Lock()
        self._open_blocks = 0
        self._undo = ExitStack()

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Keep the change in force for the length of the block."""
        with self._lock:
            if self._open_blocks == 0:
                self._undo.enter_context(self._change())
            self._open_blocks += 1
        try:
            yield
        finally:
            with self._lock:
                self._open_blocks -= 1
                if self._open_blocks == 0:
                    self._undo.close()


_variables = _SharedChange(_default_variables)
_quiet_logs = _SharedChange(_quieter_logs)
