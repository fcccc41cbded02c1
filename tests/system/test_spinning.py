"""OpenMP's spin is cut short, by idle threads, only during a fit on a crowded machine."""

import os
import threading
import time

import psutil
import pytest

import graphclust
from graphclust.system import spinning

CORES = len(os.sched_getaffinity(0))


@pytest.fixture
def set_runnable(monkeypatch, tmp_path):
    """Return a function that sets how many threads the machine claims to have runnable."""
    for name in spinning.USERS_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(spinning, "LOAD_FILE", tmp_path / "loadavg")

    def set_runnable(count):
        # The file is replaced whole, since a watcher may be reading it.
        (tmp_path / "next").write_text(f"0.10 0.20 0.30 {count}/150 4321\n")
        (tmp_path / "next").replace(spinning.LOAD_FILE)

    return set_runnable


def thread_ids():
    return {thread.id for thread in psutil.Process().threads()}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_the_machine_is_crowded_when_another_thread_waits_for_a_core(set_runnable):
    # One of the runnable threads is the one that looks.
    set_runnable(CORES + 1)
    assert not spinning._is_crowded()
    set_runnable(CORES + 2)
    assert spinning._is_crowded()


def test_a_crowded_fit_has_idle_openmp_threads_that_end_with_it(set_runnable, monkeypatch):
    libraries = spinning._openmp_libraries

    def with_two_threads():
        # A new thread takes its limit from OMP_NUM_THREADS, which the tests set to 1.
        for library in libraries():
            library.omp_set_num_threads(2)
            yield library

    monkeypatch.setattr(spinning, "_openmp_libraries", with_two_threads)
    set_runnable(0)
    graph = graphclust.Graph([[0]], [[1.0]])
    # A first fit may import libraries that start threads of their own.
    graphclust.get_method("kmeans")(1).fit(graph)
    set_runnable(CORES + 2)
    before = thread_ids()

    def native_threads():
        return thread_ids() - before - {thread.native_id for thread in threading.enumerate()}

    class Waiting(graphclust.Clusterer):
        def cluster(self, graph):
            # With the fit's own two threads, OpenMP then has more than there are cores.
            wait_until(lambda: len(native_threads()) + 2 > CORES)
            return [0]

    assert Waiting(1).fit_predict(graph).tolist() == [0]
    wait_until(lambda: thread_ids() <= before)


@pytest.mark.parametrize("name", spinning.USERS_VARIABLES)
def test_a_users_setting_is_left_to_hold(name, set_runnable, monkeypatch):
    set_runnable(CORES + 2)
    monkeypatch.setenv(name, "chosen")
    before = thread_ids()
    with spinning.sharing_cores():
        assert thread_ids() <= before
