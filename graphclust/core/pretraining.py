"""Training in two phases, of which trials can share the first."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from numpy.typing import ArrayLike, NDArray

from graphclust.core.graph import Graph
from graphclust.core.predictions import SamplePrediction
from graphclust.core.training import IterativeClusterer, SeededTraining, Step, Training
from graphclust.memo import memo, stream_seed
from graphclust.system.gpu_plan import planned_gpu_bytes

# This marks the parameters and losses of the first phase, such as `pretrain_epochs`.
PREFIX = "pretrain_"
# The first byte of a checkpoint says which phase the rest of it belongs to.
FIRST_PHASE = b"1"
SECOND_PHASE = b"2"


class Pretrained(Training):
    """A training that first trains another method, and then continues from its result.

    If an earlier fit in this process had the same pretraining parameters, graph and seed, its
    pretraining is reused. There is no prediction until pretraining has ended.

    Parameters
    ----------
    method : IterativeClusterer
        The method that is being fitted.
    graph : Graph
    base : subclass of IterativeClusterer
        The method to pretrain. Its parameter ``NAME`` takes the value of ``method.pretrain_NAME``
        if that exists, and otherwise of ``method.NAME``.
    then : callable
        Takes the finished training of `base`, and returns the training of the second phase.
    """

    def __init__(
        self,
        method: IterativeClusterer,
        graph: Graph,
        base: type[IterativeClusterer],
        then: Callable[[Any], Training],
    ) -> None:
        params = method.get_params()
        settings = {name: params.get(PREFIX + name, params[name]) for name in base.method_params()}
        settings["device"] = method.device
        seed = stream_seed(method.random_state, "pretraining")
        # The size of GPU that is planned for can decide whether training is on subgraphs.
        conditions = settings | {"planned GPU": planned_gpu_bytes()}
        self._memo_key = memo.key(base, graph, seed, conditions)
        self._pretraining_share: float = settings["epochs"] / (settings["epochs"] + method.epochs)
        self._pretraining_seconds = 0.0
        self._then = then
        self._second_seed = stream_seed(method.random_state, "after pretraining")
        # Each phase seeds the global generators itself, so that skipping one changes no draw.
        pretrainer = base(random_state=seed, **settings)
        self._first = SeededTraining(partial(pretrainer.start, graph), seed)
        self._second: Training | None = None
        cached = memo.find(self._memo_key)
        if cached is not None:
            method.note_reuse("pretraining", cached.seconds)
            self._first.load(cached.result)
            self._second = self._start_second()

    def step(self) -> Step:
        """Take a step of the current phase. The fraction that is returned covers both phases."""
        if self._second is None:
            return self._pretraining_step()
        losses, fraction = self._second.step()
        # Counting back from 1 makes the last step's fraction exactly 1, without a rounding error.
        return Step(losses, 1 - (1 - self._pretraining_share) * (1 - fraction))

    def predict(self) -> ArrayLike | None:
        """Return the labels of the second phase, or None during pretraining."""
        return None if self._second is None else self._second.predict()

    def predict_sample(self) -> SamplePrediction | None:
        """Return the same for a sample of the nodes."""
        return None if self._second is None else self._second.predict_sample()

    def results(self) -> Mapping[str, Any]:
        """Return the fitted attributes of the second phase."""
        return {} if self._second is None else self._second.results()

    def trained_weights(self) -> Mapping[str, NDArray[Any]]:
        """Return the weights of the current phase."""
        return (self._second or self._first).trained_weights()

    def share_of_epochs(self, fraction: float) -> float:
        """Return how much of the second phase is done, which is what ``epochs`` counts."""
        return (fraction - self._pretraining_share) / (1 - self._pretraining_share)

    def save(self) -> bytes:
        """Return the state of the current phase, after a byte that says which phase it is."""
        if self._second is None:
            return FIRST_PHASE + self._first.save()
        return SECOND_PHASE + self._second.save()

    def load(self, state: bytes) -> None:
        """Restore what `save` returned, and switch to the phase that it was saved in."""
        if state.startswith(FIRST_PHASE):
            self._second = None
            self._first.load(state.removeprefix(FIRST_PHASE))
            return
        if self._second is None:
            self._second = self._start_second()
        self._second.load(state.removeprefix(SECOND_PHASE))

    def _start_second(self) -> Training:
        return SeededTraining(partial(self._then, self._first.inner), self._second_seed)

    def _pretraining_step(self) -> Step:
        """Take a step of the first phase. After its last, cache it and start the second."""
        started = time.perf_counter()
        losses, fraction = self._first.step()
        self._pretraining_seconds += time.perf_counter() - started
        if fraction >= 1:
            memo.keep(self._memo_key, self._first.save(), self._pretraining_seconds)
            self._second = self._start_second()
        renamed_losses = {PREFIX + name: loss for name, loss in losses.items()}
        return Step(renamed_losses, self._pretraining_share * fraction)
