"""Recording one run through a second process, which imports MLflow while the first one works.

Importing MLflow and its store takes as long as all the rest of a small run. The second process
holds an ordinary tracker, with its outbox, and the `Tracker` and `Run` here forward their calls.
"""

import gc
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import count
from operator import attrgetter, methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from graphclust.tracking import opening
from graphclust.tracking.runs import Run, State, Tracker
from graphclust.tracking.second_process import SecondProcess
from graphclust.tracking.settings import Settings

# MLflow imports these if it can, for kinds of dataset that graphclust does not log. They would add
# a third to the time of its import.
UNUSED_LIBRARIES = ("numpy", "pandas", "polars")

# The second process, from when it is started until `open_tracker` takes it.
_idle_processes: list[SecondProcess["_Recorder"]] = []
_run_numbers = count()


@contextmanager
def mlflow_in_second_process() -> Iterator[None]:
    """Start a process for `open_tracker` to use within the block, where that is safe and quicker.

    The block must treat SIGTERM as Ctrl-C, since that is how a store that fails to open stops a
    fit. The store's error is then raised in place of the interrupt.
    """
    # A process with threads cannot be forked safely, and importing NumPy starts some.
    can_fork = sys.platform == "linux" and "numpy" not in sys.modules
    if not can_fork or len(os.sched_getaffinity(0)) == 1:
        yield
        return
    process = SecondProcess(_recording())
    try:
        _idle_processes.append(process)
        yield
    except KeyboardInterrupt:
        if process.failure is not None:
            raise process.failure from None
        raise
    finally:
        _idle_processes.clear()
        process.stop()


def open_tracker(settings: Settings | None) -> Tracker:
    """Return a tracker for starting runs, in the second process if there is one.

    For None, it records nothing. To read earlier runs, use the tracker of ``opening``.
    """
    if settings is None or not _idle_processes:
        return opening.open_tracker(settings)
    return _ForwardingTracker(_idle_processes.pop(), settings)


class _ForwardingTracker(Tracker):
    def __init__(self, process: SecondProcess["_Recorder"], settings: Settings) -> None:
        self._process = process
        self._settings = settings
        # A SQLite file that is there will hardly fail to open, so the fit need not wait for it.
        self._must_wait = settings.database is None or not settings.database.exists()
        if self._must_wait:
            process.call(methodcaller("open", settings))

    def start(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any], key: str | None = None
    ) -> Run:
        number = next(_run_numbers)
        request = methodcaller(
            "start", self._settings, number, name, _text(params), _text(tags), key
        )
        if self._must_wait:
            self._process.call(request)
        else:
            self._process.begin(request)
        return _ForwardingRun(self._process, number)

    def close(self) -> None:
        self._process.call(methodcaller("close"))


class _ForwardingRun(Run):
    """A run whose methods each return once the second process has carried them out."""

    def __init__(self, process: SecondProcess["_Recorder"], number: int) -> None:
        self._process = process
        self._number = number
        self._has_ended = False

    @property
    def id(self) -> str | None:
        return cast(str | None, self._forward(attrgetter("id")))

    @property
    def last_step(self) -> int:
        return cast(int, self._forward(attrgetter("last_step")))

    def child(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any], key: str | None = None
    ) -> Run:
        number = next(_run_numbers)
        self._process.call(
            methodcaller("start_child", self._number, number, name, _text(params), _text(tags), key)
        )
        return _ForwardingRun(self._process, number)

    def reopen(self) -> None:
        # Entering a new run comes here too, and must not wait for MLflow's import.
        if self._has_ended:
            self._has_ended = False
            self._forward(methodcaller("reopen"))

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        # Unpickling one of NumPy's or torch's numbers would import that library.
        plain = {name: float(value) for name, value in metrics.items()}
        self._forward(methodcaller("log", plain, int(step)))

    def tag(self, tags: Mapping[str, Any]) -> None:
        self._forward(methodcaller("tag", _text(tags)))

    def rename(self, name: str) -> None:
        self._forward(methodcaller("rename", name))

    def save(self, name: str, write: Callable[[Path], object]) -> None:
        with TemporaryDirectory() as folder:
            artifact = Path(folder, name)
            write(artifact)
            self._forward(methodcaller("save", name, partial(shutil.move, artifact)))

    def flush(self) -> None:
        self._forward(methodcaller("flush"))

    def end(self, state: State, trace: str | None = None) -> None:
        self._has_ended = True
        self._forward(methodcaller("end", state, trace))

    def _forward(self, action: Callable[[Run], object]) -> object:
        return self._process.call(methodcaller("act_on", self._number, action))


class _Recorder:
    """The second process's tracker, and its runs by the numbers that the first process gave."""

    def __init__(self) -> None:
        self._tracker: Tracker | None = None
        self._runs: dict[int, Run] = {}

    def open(self, settings: Settings) -> None:
        if self._tracker is None:
            self._tracker = opening.open_tracker(settings)

    def start(self, settings: Settings, number: int, *arguments: Any) -> None:
        self.open(settings)
        assert self._tracker is not None
        self._runs[number] = self._tracker.start(*arguments)

    def start_child(self, parent: int, number: int, *arguments: Any) -> None:
        self._runs[number] = self._runs[parent].child(*arguments)

    def act_on(self, number: int, action: Callable[[Run], object]) -> object:
        return action(self._runs[number])

    def close(self) -> None:
        if self._tracker is not None:
            tracker, self._tracker = self._tracker, None
            tracker.close()


@contextmanager
def _recording() -> Iterator[_Recorder]:
    """Import MLflow and yield a recorder. If the first process is killed, close its runs."""
    gc.disable()
    _import_mlflow()
    gc.freeze()
    gc.enable()
    recorder = _Recorder()
    yield recorder
    recorder.close()


def _import_mlflow() -> None:
    """Import the tracker that uses MLflow, without `UNUSED_LIBRARIES` if MLflow allows that."""
    imported_before = set(sys.modules)
    # Importing a module whose entry is None raises ImportError.
    sys.modules.update(cast(Any, dict.fromkeys(UNUSED_LIBRARIES)))
    try:
        import_module("graphclust.tracking.mlflow_runs")
    except ImportError:
        # Opening the tracker will import MLflow afresh, with all that it wants.
        for name in set(sys.modules) - imported_before:
            if name.partition(".")[0] in ("graphclust", "mlflow"):
                del sys.modules[name]
    finally:
        for name in UNUSED_LIBRARIES:
            del sys.modules[name]


def _text(values: Mapping[str, Any]) -> dict[str, str]:
    """Return values as MLflow will hold them, since a parameter's own type may not be picklable."""
    return {name: str(value) for name, value in values.items()}
