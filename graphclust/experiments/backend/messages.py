"""What passes between a plan and the workers that carry it out.

The plan lives in the driver, which is Ray's word for the process that the user started.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from graphclust.core.checkpoints import Checkpoint
from graphclust.core.clusterer import Clusterer
from graphclust.experiments.backend.gpu_faults import GpuFault
from graphclust.experiments.fit.runner import FitReport
from graphclust.experiments.setup.job import Job


@dataclass(frozen=True)
class FitRequest:
    """One fit for a worker to run.

    Attributes
    ----------
    job : int
        An index into the plan's `jobs`.
    params : dict
        Method parameters that override the job's own.
    seed : int
        The estimator's ``random_state``.
    extras : tuple of str
        What the last update should carry besides its reports. ``cost`` is peak memory and the
        like, and ``delta`` is the gap between the classes in a learned dissimilarity; both go in
        `FitUpdate.measures`. ``sample`` and ``estimator`` fill the fields of those names. With
        ``labels``, each report has its clusters.
    start : Checkpoint or None
        The checkpoint to continue from, if the fit was interrupted.
    is_trial : bool
        As for `Clusterer.iter_fit`.
    """

    job: int
    params: dict[str, Any]
    seed: int
    extras: tuple[str, ...] = ()
    start: Checkpoint | None = None
    is_trial: bool = False


@dataclass(frozen=True)
class FitUpdate:
    """A worker's message about the fit that it is running.

    Attributes
    ----------
    reports : sequence of FitReport
        The progress since the previous update.
    trace : str or None
        The traceback, if the fit has failed.
    measures, sample, estimator
        What `FitRequest.extras` asked for. Only the last update has these.
    tags : dict
        Where the fit is running. Only a worker's first update about a fit has these.
    gpu_fault : str or None
        What went wrong with the GPU, if that is why the fit has failed. A plan never gets such an
        update, because the fit is tried again.
    """

    reports: Sequence[FitReport] = ()
    trace: str | None = None
    measures: dict[str, float] = field(default_factory=dict)
    sample: dict[str, NDArray[Any]] | None = None
    estimator: Clusterer | None = None
    tags: dict[str, Any] = field(default_factory=dict)
    gpu_fault: GpuFault | None = None


class FitPlan(Protocol):
    """Decides which fits to run and takes in their results, without depending on Ray.

    The backend calls `ask` whenever there is room for a fit, and `tell` with each update.
    """

    @property
    def jobs(self) -> Sequence[Job]:
        """The jobs that requests refer to by index. They are sent to each worker once."""

    @property
    def out_of_time(self) -> bool:
        """Whether the fits that are running should be stopped."""

    @property
    def may_have_more(self) -> bool:
        """Whether `ask` may return another request once a running fit has ended."""

    def ask(self, key: str, /) -> FitRequest | None:
        """Return the next fit, or None if there is none to start. `key` identifies it in `tell`."""

    def tell(self, key: str, update: FitUpdate, /) -> bool:
        """Take in an update about the fit `key`, and return whether that fit has ended."""


def error_message(trace: str) -> str:
    """Return the error message that ends a traceback, on one line."""
    lines = trace.strip().splitlines()
    # Stack frames are indented, and the message is all that follows the last of them.
    message_start = 0
    for index, line in enumerate(lines):
        if line.startswith("  "):
            message_start = index + 1
    if lines and message_start == len(lines):
        return lines[-1]
    return " ".join(lines[message_start:])
