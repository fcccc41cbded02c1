"""Methods that train in steps, and the training loop that all of them share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, ClassVar, NamedTuple, SupportsFloat

from numpy.typing import ArrayLike, NDArray

from graphclust.core.checkpoints import Checkpoint, Checkpointer
from graphclust.core.clusterer import Clusterer, Progress
from graphclust.core.global_generators import seeded
from graphclust.core.graph import Graph
from graphclust.core.params import param
from graphclust.core.predictions import SamplePrediction, as_array, renumber_by_size
from graphclust.errors import TrialError
from graphclust.memo import stream_seed

# Losses stay tensors for up to this many steps, because reading one makes the host wait for the
# GPU. The limit is a judgement: small tensors that outlive their step fragment the memory.
MAX_PENDING_STEPS = 50
# Without this, a rounding error in fraction × reports could put a report off by one step.
ROUNDING_TOLERANCE = 1e-9
# A checkpoint begins with this, and the number of steps that had been taken.
STEPS_PREFIX = b"graphclust steps: "


class UnsuitableCheckpointError(Exception):
    """A checkpoint is of a fit that was planned in another way, so the fit has to start again."""


class Step(NamedTuple):
    """The outcome of one step of a `Training`.

    Attributes
    ----------
    losses : mapping of str to float
        The step's losses, by name. A loss may be a detached 0-d tensor. It is read some steps
        later, so the host need not wait for the GPU at every step.
    fraction : float
        The share of the fit that is done after this step, from 0 to 1.
    """

    losses: Mapping[str, SupportsFloat]
    fraction: float


class Training(ABC):
    """The state of one fit of an `IterativeClusterer`, such as its network and optimiser.

    graphclust runs the loop: it calls `step` until the fit is done, and now and then `predict` and
    `save`.
    """

    @abstractmethod
    def step(self) -> Step:
        """Do a bounded piece of work, such as an epoch. The fit ends once the fraction is 1."""

    @abstractmethod
    def predict(self) -> ArrayLike | None:
        """Return the current labels, or None before there are any.

        Calling it must not change the course of training.
        """

    @abstractmethod
    def save(self) -> bytes:
        """Return all that `load` needs to continue the fit to the same result."""

    @abstractmethod
    def load(self, state: bytes) -> None:
        """Restore what `save` returned, into a training started with the same arguments."""

    def predict_sample(self) -> SamplePrediction | None:
        """Return the clusters of a sample of the nodes, for a trial whose `predict` gives None.

        Every fit of one graph must use the same sample, so that a study can compare their scores.
        Calling it must not change the course of training.
        """
        return None

    def predict_without_results(self) -> ArrayLike | None:
        """Return the last labels of a trial, whose `results` will not be asked for.

        Override this if the last call of `predict` does work that only `results` needs.
        """
        return self.predict()

    def results(self) -> Mapping[str, Any]:
        """Return the attributes to set on the estimator at the end, such as ``embedding_``."""
        return {}

    def trained_weights(self) -> Mapping[str, NDArray[Any]]:
        """Return the weights that were learned, by name. A tracked run keeps them."""
        return {}

    def share_of_epochs(self, fraction: float) -> float:
        """Return the share of the method's ``epochs`` that is done at this fraction of the fit.

        Override this if the fit has another phase too, so that `tune` can choose the epoch.
        """
        return fraction


class SeededTraining(Training):
    """A training whose draws from the global random generators depend on a seed alone.

    The generators are seeded anew for each call, from the seed and the number of steps taken. So a
    prediction cannot change the next step's draws, and a checkpoint needs only that number.

    Parameters
    ----------
    start : callable
        Returns the training to wrap.
    seed : int

    Attributes
    ----------
    inner : Training
        What `start` returned.
    """

    def __init__(self, start: Callable[[], Training], seed: int) -> None:
        self._seed = seed
        self._steps = 0
        with self._seeded("start"):
            self.inner = start()

    def step(self) -> Step:
        """Take a step of the wrapped training."""
        with self._seeded("step"):
            step = self.inner.step()
        self._steps += 1
        return step

    def predict(self) -> ArrayLike | None:
        """Return its labels."""
        with self._seeded("predict"):
            return self.inner.predict()

    def predict_sample(self) -> SamplePrediction | None:
        """Return its labels for a sample."""
        with self._seeded("predict"):
            return self.inner.predict_sample()

    def predict_without_results(self) -> ArrayLike | None:
        """Return its last labels."""
        with self._seeded("predict"):
            return self.inner.predict_without_results()

    def results(self) -> Mapping[str, Any]:
        """Return its fitted attributes."""
        with self._seeded("results"):
            return self.inner.results()

    def trained_weights(self) -> Mapping[str, NDArray[Any]]:
        """Return its weights."""
        return self.inner.trained_weights()

    def share_of_epochs(self, fraction: float) -> float:
        """Return its share of the epochs."""
        return self.inner.share_of_epochs(fraction)

    def save(self) -> bytes:
        """Return its state, after a line that gives the number of steps."""
        return b"%s%d\n%s" % (STEPS_PREFIX, self._steps, self.inner.save())

    def load(self, state: bytes) -> None:
        """Restore what `save` returned, or a state that the wrapped training saved itself."""
        if state.startswith(STEPS_PREFIX):
            steps, _, state = state.removeprefix(STEPS_PREFIX).partition(b"\n")
            self._steps = int(steps)
        with self._seeded("load"):
            self.inner.load(state)

    def _seeded(self, call: str) -> AbstractContextManager[None]:
        return seeded(stream_seed(self._seed, f"{call} after {self._steps} steps"))


class IterativeClusterer(Clusterer):
    """A method that trains in steps.

    A subclass implements `start` instead of ``cluster``. In return it gets live losses and scores,
    checkpoints, and the pruning of poor trials.

    Parameters
    ----------
    epochs : int, default 100
        The number of training epochs.

    Attributes
    ----------
    trained_weights_ : dict
        The arrays that the training learned, by name, if it reports any.
    """

    relative_cost: ClassVar[float] = 100

    epochs: int = param(100, ge=1, doc="Training epochs.")

    def start(self, graph: Graph) -> Training:
        """Prepare a fit of `graph` and return its state, without taking a step."""
        raise NotImplementedError(f"{type(self).__name__} does not implement start().")

    def _start_from(self, graph: Graph, checkpoint: Checkpoint | None) -> tuple[Training, int]:
        """Return a training that continues `checkpoint` if it can, and its number of steps."""
        if checkpoint is not None:
            with suppress(UnsuitableCheckpointError):
                training, _ = self._start_from(graph, None)
                training.load(checkpoint.state)
                return training, checkpoint.step
        return SeededTraining(partial(self.start, graph), self.random_state), 0

    def _iter_progress(
        self, graph: Graph, reports: int, checkpoints: Checkpointer | None, is_trial: bool
    ) -> Iterator[Progress]:
        """Run the training loop, and yield whenever a prediction or a checkpoint is due."""
        training, step = self._start_from(graph, None if checkpoints is None else checkpoints.start)
        losses = _LossBuffer(type(self).__name__)
        reports_made = 0
        finished = False
        while not finished:
            step += 1
            step_losses, fraction = training.step()
            losses.add(step, step_losses)
            finished = fraction >= 1
            reports_due = int(fraction * reports + ROUNDING_TOLERANCE)
            prediction_due = finished or reports_due > reports_made
            checkpoint = None
            if checkpoints is not None and not finished:
                checkpoint = checkpoints.save_if_due(step, training.save)
            if not prediction_due and checkpoint is None:
                continue

            # The losses are read first, so that a diverged fit is reported as that.
            new_losses = losses.take()
            prediction = sample = None
            if finished:
                prediction = self._finish(training, is_trial)
            elif prediction_due:
                prediction = training.predict()
                if prediction is None and is_trial:
                    sample = self._checked_sample(training)
            labels = None if prediction is None else as_array(prediction, type(self).__name__)
            yield Progress(
                step=step,
                fraction=fraction,
                losses=new_losses,
                labels=labels,
                checkpoint=checkpoint,
                epoch=_whole_number(training.share_of_epochs(fraction) * self.epochs),
                sample=sample,
            )
            reports_made = reports_due

    def _finish(self, training: Training, is_trial: bool) -> ArrayLike | None:
        """Return the last prediction. Unless the fit is a trial, set the fitted attributes too."""
        if is_trial:
            return training.predict_without_results()
        prediction = training.predict()
        self.__dict__.update(training.results())
        self.trained_weights_ = dict(training.trained_weights())
        return prediction

    def _checked_sample(self, training: Training) -> SamplePrediction | None:
        """Return any prediction for a sample, with its clusters numbered in the standard way."""
        sample = training.predict_sample()
        if sample is None:
            return None
        labels, _ = renumber_by_size(sample.labels, len(sample.nodes), type(self).__name__)
        return SamplePrediction(sample.nodes, labels)


def _whole_number(value: float) -> int | None:
    """Return the positive whole number that `value` is, but for a rounding error; or else None."""
    nearest = round(value)
    return nearest if nearest > 0 and math.isclose(value, nearest) else None


class _LossBuffer:
    """Holds the losses between two reports, and converts them to floats many steps at a time."""

    def __init__(self, method_name: str) -> None:
        self._method_name = method_name
        self._pending: dict[int, Mapping[str, SupportsFloat]] = {}
        self._floats: dict[int, dict[str, float]] = {}

    def add(self, step: int, losses: Mapping[str, SupportsFloat]) -> None:
        """Store one step's losses."""
        self._pending[step] = losses
        if len(self._pending) == MAX_PENDING_STEPS:
            self._convert_pending()

    def take(self) -> dict[int, dict[str, float]]:
        """Return the losses by step, and empty the buffer."""
        self._convert_pending()
        floats = self._floats
        self._floats = {}
        return floats

    def _convert_pending(self) -> None:
        """Read the pending losses, and raise an error at the first that is not finite."""
        for step, losses in self._pending.items():
            self._floats[step] = {name: float(loss) for name, loss in losses.items()}
            for name, value in self._floats[step].items():
                if not math.isfinite(value):
                    fault = "NaN" if math.isnan(value) else "infinite"
                    raise TrialError(
                        f"{self._method_name} diverged: its {name} loss is {fault} at step {step}."
                    )
        self._pending = {}
