"""A second process, which calls the methods of an object on behalf of the first."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from multiprocessing.connection import Connection
from typing import Any, cast

from graphclust.errors import GraphclustError
from graphclust.tracking.credentials import without_credentials

# How long the process has to delete its temporary files before it is killed. It is a judgement.
STOP_TIMEOUT_SECONDS = 1.0


class SecondProcess[Server]:
    """A fork of this process that carries out requests, in the order of their sending.

    A request is a function of the object that `serving` yields. It must be picklable, and so must
    its result.

    Parameters
    ----------
    serving : context manager
        The second process enters this as it starts, and leaves it as it ends.

    Attributes
    ----------
    failure : Exception or None
        The error of a request that was given to `begin`. Every later request raises it too.
    """

    def __init__(self, serving: AbstractContextManager[Server]) -> None:
        self.failure: Exception | None = None
        self._is_stopping = False
        context = multiprocessing.get_context("fork")
        self._connection, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(serving, far_end, self._connection))
        # Ctrl-C and a scheduler's SIGTERM reach both processes, and the second must stay to record
        # them. It inherits this mask, and keeps it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        far_end.close()
        # Only the main thread is ever interrupted, so this one leaves no message half read.
        self._messenger = ThreadPoolExecutor(1)

    def call[Result](self, request: Callable[[Server], Result]) -> Result:
        """Wait for a request, and return its result or raise its error."""
        return cast(Result, self._messenger.submit(self._exchange, request).result())

    def begin(self, request: Callable[[Server], object]) -> None:
        """Send a request without waiting. If it fails, the main thread is sent SIGTERM."""
        self._messenger.submit(self._exchange_or_interrupt, request)

    def stop(self) -> None:
        """End the process, whatever it is doing."""
        self._is_stopping = True
        if self._process.is_alive():
            os.kill(cast(int, self._process.pid), signal.SIGUSR1)
        self._process.join(STOP_TIMEOUT_SECONDS)
        self._process.kill()
        self._process.join()
        self._messenger.shutdown(cancel_futures=True)
        self._connection.close()

    def _exchange(self, request: Callable[[Server], object]) -> object:
        if self.failure is not None:
            raise self.failure
        try:
            self._connection.send(request)
            result, error = self._connection.recv()
        except (EOFError, ConnectionError):
            raise GraphclustError("The process that writes to MLflow has ended.") from None
        if error is not None:
            raise error
        return result

    def _exchange_or_interrupt(self, request: Callable[[Server], object]) -> None:
        try:
            self._exchange(request)
        except Exception as error:
            if not self._is_stopping:
                self.failure = error
                signal.pthread_kill(cast(int, threading.main_thread().ident), signal.SIGTERM)


def _serve(serving: AbstractContextManager[Any], connection: Connection, other: Connection) -> None:
    """Answer requests until the first process has gone, or sends SIGUSR1."""
    # While this copy of the first process's end is open, its death would go unnoticed.
    other.close()
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit())
    # Standard output is for the first process's results.
    sys.stdout = sys.stderr
    with serving as server, suppress(EOFError, ConnectionError):
        while True:
            request = connection.recv()
            connection.send(_outcome(request, server))


def _outcome(request: Callable[[Any], object], server: object) -> tuple[object, Exception | None]:
    """Return the result of a request and its error, one of which is None."""
    try:
        return request(server), None
    except (GraphclustError, OSError) as error:
        return None, error
    except Exception:
        # A library's own error may not survive pickling, and no traceback does.
        return None, RuntimeError(without_credentials(traceback.format_exc()))
