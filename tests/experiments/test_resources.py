import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphclust import InputError
from graphclust.experiments.resources import GB, Machine, allocate

BOX = Machine(cpus=32, ram_bytes=128 * GB, gpus=4, gpu_bytes=16 * GB)


@pytest.mark.parametrize(
    ("gpus", "trial_bytes", "concurrency", "gpus_each"),
    [
        (4, GB, 16, 0.25),
        (None, 5 * GB, 8, 0.5),
        (2, 14 * GB, 2, 1),
        (0, GB, 32, 0),
        (0, 40 * GB, 2, 0),
    ],
)
def test_trials_share_what_they_fit_in(gpus, trial_bytes, concurrency, gpus_each):
    allocation = allocate(BOX, gpus, True, trial_bytes, math.inf)
    assert (allocation.concurrency, allocation.gpus_each) == (concurrency, gpus_each)


def test_a_cpu_method_holds_no_gpu():
    assert allocate(BOX, 4, False, GB, 20).gpus_each == 0


def test_more_gpus_than_exist_are_refused():
    with pytest.raises(InputError, match="Asked for 5 GPUs, but there are 4"):
        allocate(BOX, 5, True, GB, 20)


@given(st.integers(1, 64), st.integers(0, 8), st.integers(1, 100), st.floats(0, 30))
def test_every_allocation_can_be_scheduled_and_uses_each_gpu(cpus, gpus, trials, size):
    allocation = allocate(Machine(cpus, 64 * GB, gpus, 24 * GB), None, True, size * GB, trials)
    assert 1 <= allocation.concurrency <= trials
    assert 0 < allocation.concurrency * allocation.cpus_each <= cpus + 1e-9
    if gpus:
        assert allocation.concurrency == min(gpus, trials) * int(1 / allocation.gpus_each)
