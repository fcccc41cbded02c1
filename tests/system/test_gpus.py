"""GPUs that the installed torch cannot use, with made-up answers from ``torch.cuda``."""

from types import SimpleNamespace

import pytest
import torch

import graphclust
from graphclust import InputError
from graphclust.experiments.backend.pool import open_pool
from graphclust.experiments.setup.job import make_job
from graphclust.nn import resolve_device
from graphclust.system import gpus
from graphclust.system.limits import GB

GTX_1080 = SimpleNamespace(name="GTX 1080", major=6, minor=1, total_memory=8 * GB)
RTX_4090 = SimpleNamespace(name="RTX 4090", major=8, minor=9, total_memory=24 * GB)
TESLA_K80 = SimpleNamespace(name="Tesla K80", major=3, minor=7, total_memory=12 * GB)
RTX_5090 = SimpleNamespace(name="RTX 5090", major=12, minor=0, total_memory=32 * GB)
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040). Please update it."


def forget_gpus():
    gpus.find_gpus.cache_clear()
    gpus.warn_of_unusable_gpu.cache_clear()


@pytest.fixture
def install_cards(monkeypatch):
    def install(*cards, architectures=CUDA_13, error=None):
        def init():
            if error:
                raise RuntimeError(error)

        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.cuda, "init", init)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: cards[index])
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)

    forget_gpus()
    yield install
    forget_gpus()


@pytest.mark.parametrize(
    ("card", "options", "words"),
    [
        (GTX_1080, {}, ["GTX 1080, compute capability 6.1", "whl/cu126"]),
        (RTX_5090, {"architectures": ["sm_50", "sm_90"]}, ["RTX 5090", "whl/cu130"]),
        (TESLA_K80, {}, ["Tesla K80", "No published build"]),
        (RTX_4090, {"error": OLD_DRIVER}, ["driver is too old", "whl/cu126"]),
        (RTX_4090, {"error": "Error 802: not ready"}, ["CUDA does not start: Error 802"]),
    ],
)
def test_an_unusable_gpu_is_explained_once_and_refused_only_if_asked_for(
    card, options, words, install_cards, easy, caplog
):
    install_cards(card, **options)
    method = graphclust.get_method("gae")
    assert len(method(3, epochs=1).fit_predict(easy.graph)) == easy.graph.n_nodes
    jobs = [make_job("gae", method, easy, k=3)]
    with open_pool(jobs, address="local", gpus=None, timeout=None) as pool:
        assert pool.allocate(jobs, trials=4).gpus == 0
    (warning,) = caplog.messages
    assert warning.endswith("The CPU is used instead.")

    with pytest.raises(InputError) as of_device:
        resolve_device("cuda")
    with pytest.raises(InputError) as of_gpus, open_pool(jobs, "local", gpus=1, timeout=None):
        pytest.fail("The study would have begun.")
    for message in (warning, str(of_device.value), str(of_gpus.value)):
        assert all(word in message for word in words), message


def test_an_old_card_beside_a_good_one_is_passed_over(install_cards):
    install_cards(GTX_1080, RTX_4090)
    assert gpus.find_gpus().usable == {1: 24 * GB}
    assert resolve_device("auto") == resolve_device("cuda:1") == torch.device("cuda:1")
    with pytest.raises(InputError, match="no kernels for GPU 0"):
        resolve_device("cuda:0")


@pytest.mark.parametrize("architectures", [CUDA_13, ["sm_70", "compute_70"]])
def test_a_card_may_be_newer_than_the_code_that_it_runs(architectures, install_cards, caplog):
    install_cards(RTX_4090, architectures=architectures)
    assert resolve_device("auto") == torch.device("cuda")
    assert not caplog.messages


@pytest.mark.usefixtures("install_cards")
def test_a_torch_without_cuda_is_mentioned_only_beside_a_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    monkeypatch.setattr(gpus, "NVIDIA_DEVICE_FILE", tmp_path / "nvidiactl")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert gpus.find_gpus() == gpus.Gpus()
    forget_gpus()
    (tmp_path / "nvidiactl").touch()
    assert "built without CUDA" in gpus.find_gpus().problem


def test_the_builds_that_we_advise_are_those_that_torch_publishes():
    for build, capabilities in gpus.CAPABILITIES_OF_BUILD.items():
        published = torch.cuda.PYTORCH_RELEASES_CODE_CC[build]["x86_64"]
        assert capabilities == (min(published), max(published))
