"""Which of a fit's errors are put down to its GPU."""

import pytest
import torch

from graphclust import TrialError
from graphclust.experiments.backend.gpu_faults import find_gpu_fault


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_a_lack_of_gpu_memory_is_recognised_even_inside_another_error(error):
    assert find_gpu_fault(error) == "memory"
    wrapped = TrialError("The method failed.")
    wrapped.__cause__ = error
    assert find_gpu_fault(wrapped) == "memory"


@pytest.mark.gpu
def test_on_cuda_a_lack_of_memory_is_recognised():
    with pytest.raises(RuntimeError) as raised:
        torch.empty(2**42, device="cuda")
    assert find_gpu_fault(raised.value) == "memory"
    assert find_gpu_fault(ValueError("Something else went wrong.")) is None


def test_another_error_is_the_gpus_only_if_cuda_keeps_failing(monkeypatch):
    def fail():
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    error = ValueError("Something went wrong.")
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    assert find_gpu_fault(error) is None
    monkeypatch.setattr(torch.cuda, "synchronize", fail)
    assert find_gpu_fault(error) == "context"
