import pytest

from graphclust.experiments.ray_session import ray_session
from graphclust.experiments.resources import GB, Machine


@pytest.fixture(scope="module")
def shared_ray(private_environment):
    """A real Ray with four logical GPUs, started once for a module's tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        with ray_session(Machine(cpus=2, ram_bytes=8 * GB, gpus=4)):
            yield
