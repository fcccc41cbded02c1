"""Retries and time limits, with made-up workers."""

from types import SimpleNamespace

import pytest

from graphclust.core.checkpoints import Checkpoint
from graphclust.experiments.backend.messages import FitRequest, FitUpdate
from graphclust.experiments.backend.resources import Allocation
from graphclust.experiments.backend.retries import Dispatcher
from graphclust.experiments.fit.runner import FitReport


def update_at(step, fraction, checkpoint=None):
    report = FitReport(
        step=step,
        fraction=fraction,
        losses={},
        scores={},
        fit_seconds=0.0,
        reused_stages=[],
        checkpoint=checkpoint,
    )
    return FitUpdate([report])


FINISHED = update_at(step=9, fraction=1.0)


class EndlessPlan:
    """Always has another fit, whose seed counts up from 1."""

    may_have_more = False
    jobs = (SimpleNamespace(method=SimpleNamespace(uses_gpu=True)),)

    def __init__(self):
        self.n_started = 0
        self.failed = []

    def ask(self, key):
        self.n_started += 1
        return FitRequest(job=0, params={}, seed=self.n_started)

    def tell(self, key, update):
        if update.trace:
            self.failed.append(key)
            self.last_trace = update.trace
            return True
        return update is FINISHED


@pytest.fixture
def dispatcher():
    allocation = Allocation(concurrency=2, cpus_each=1)
    return Dispatcher(EndlessPlan(), allocation, timeout=None, notify=print)


def test_the_last_attempt_runs_alone_and_then_the_fit_fails(dispatcher):
    greedy = dispatcher.ask("first attempt")
    dispatcher.ask("neighbour")
    dispatcher.on_worker_lost("first attempt", "Killed")
    assert dispatcher.ask("second attempt") == greedy
    dispatcher.on_worker_lost("second attempt", "Killed")

    # The last attempt waits for its neighbour to end, and then nothing starts beside it.
    assert dispatcher.ask("last attempt") is None
    assert dispatcher.tell("neighbour", FINISHED)
    assert dispatcher.ask("last attempt") == greedy
    assert dispatcher.ask("newcomer") is None

    dispatcher.on_worker_lost("last attempt", "Killed")
    assert dispatcher.plan.failed == ["first attempt"]
    assert dispatcher.ask("newcomer").seed == 3


def test_a_fit_that_gets_further_each_time_outlasts_any_number_of_workers(dispatcher):
    checkpoint = None
    for step in range(1, 10):
        attempt = f"attempt {step}"
        assert dispatcher.ask(attempt) == FitRequest(job=0, params={}, seed=1, start=checkpoint)
        checkpoint = Checkpoint(step, b"state")
        dispatcher.tell(attempt, update_at(step, fraction=0.5, checkpoint=checkpoint))
        dispatcher.on_worker_lost(attempt, "Killed")
    assert not dispatcher.plan.failed


@pytest.fixture
def on_two_gpus():
    """A dispatcher with the attempts 0 to 3 running, two to a GPU."""
    allocation = Allocation(concurrency=4, cpus_each=1, gpus=2, gpus_each=0.5)
    dispatcher = Dispatcher(EndlessPlan(), allocation, timeout=None, notify=print)
    for attempt in "0123":
        assert dispatcher.ask(attempt)
        assert dispatcher.resources(attempt)["GPU"] == 0.5
    return dispatcher


def report_fault(dispatcher, attempt, fault):
    """Do as a worker does: send the fault, and then end if asked for more."""
    assert not dispatcher.tell(attempt, FitUpdate(trace=f"The fit's {fault}", gpu_fault=fault))
    dispatcher.on_worker_lost(attempt, "The worker process died.")


def test_a_fit_that_runs_out_of_gpu_memory_gets_a_whole_gpu_and_only_then_fails(on_two_gpus):
    report_fault(on_two_gpus, "0", "memory")
    assert not on_two_gpus.plan.failed

    # It waits until a whole GPU is within the allowance, and nothing starts until it has one.
    assert on_two_gpus.ask("retry") is None
    assert on_two_gpus.tell("1", FINISHED)
    assert on_two_gpus.ask("retry").seed == 1
    assert on_two_gpus.resources("retry")["GPU"] == 1
    assert on_two_gpus.tell("2", FINISHED)
    assert on_two_gpus.ask("newcomer") is None

    # The other GPU then goes on working.
    on_two_gpus.on_attempt_started("retry", kill_worker=pytest.fail)
    assert on_two_gpus.ask("newcomer").seed == 5
    assert on_two_gpus.ask("one too many") is None

    report_fault(on_two_gpus, "retry", "memory")
    assert (on_two_gpus.plan.failed, on_two_gpus.plan.last_trace) == (["0"], "The fit's memory")


def test_a_fit_that_breaks_cuda_in_each_worker_fails_with_its_own_error(on_two_gpus):
    for attempt in "123":
        on_two_gpus.tell(attempt, FINISHED)
    report_fault(on_two_gpus, "0", "context")
    for attempt in ("second", "third"):
        assert not on_two_gpus.plan.failed
        assert on_two_gpus.ask(attempt).seed == 1
        assert on_two_gpus.resources(attempt)["GPU"] == 0.5
        report_fault(on_two_gpus, attempt, "context")
    assert (on_two_gpus.plan.failed, on_two_gpus.plan.last_trace) == (["0"], "The fit's context")
