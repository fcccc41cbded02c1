from dataclasses import replace

import pytest

from graphclust.experiments.backend import cluster


@pytest.fixture
def one_worker(request, monkeypatch):
    """Make the machine seem to have one core, unless the test is marked ``two_cores``.

    Starting a worker takes most of a small study's time.
    """
    if request.node.get_closest_marker("two_cores"):
        return
    list_machines = cluster.list_machines

    def one_machine_with_one_core(*arguments):
        return [replace(list_machines(*arguments)[0], cpus=1)]

    # The first reaches a Ray that is running already, and the second a command that starts its own.
    monkeypatch.setattr(cluster, "list_machines", one_machine_with_one_core)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")


@pytest.fixture(scope="module")
def shared_ray(quick_ray):
    """A real Ray with four logical GPUs, started once for a module's tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        with quick_ray(cpus=2, gpus=4):
            yield
