"""Choosing the device on which a method runs, and its floating-point format."""

import re
from typing import Literal

import torch

from graphclust.errors import InputError
from graphclust.system.gpu_plan import planned_gpu_bytes
from graphclust.system.gpus import find_gpus, warn_of_unusable_gpu

#: The values of a neural method's ``precision`` parameter.
type Precision = Literal["auto", "float32", "bfloat16"]

# NVIDIA's GPUs multiply in bfloat16 from compute capability 8.0 (Ampere) on.
FIRST_CUDA_CAPABILITY_WITH_BFLOAT16 = 8
# The x86 instruction sets that multiply in bfloat16. Other CPUs emulate it, which is slow.
CPU_FLAGS_FOR_BFLOAT16 = ("avx512_bf16", "amx_bf16")


def resolve_device(name: str) -> torch.device:
    """Return the device that a method's ``device`` parameter names.

    Parameters
    ----------
    name : str
        ``cpu``, ``cuda``, ``cuda:N``, or ``auto`` for a GPU if there is one that torch can use.
        ``auto`` logs a warning about a GPU that it cannot use.

    Raises
    ------
    InputError
        If the name is unknown, or this machine has no such device that torch can use.

    Examples
    --------
    >>> resolve_device("cpu")
    device(type='cpu')
    """
    match = re.fullmatch(r"auto|cpu|cuda(?::(?P<index>0|[1-9]\d*))?", name)
    if match is None:
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if name == "cpu":
        return torch.device("cpu")

    gpus = find_gpus()
    if name == "auto" and gpus.problem:
        warn_of_unusable_gpu(gpus.problem, bool(gpus.usable))
    if match["index"] is None and gpus.usable:
        # A plain "cuda" is torch's current GPU, which may be the one that it cannot use.
        return torch.device("cuda", min(gpus.usable)) if gpus.problem else torch.device("cuda")
    if name == "auto":
        return torch.device("cpu")
    if int(match["index"] or 0) in gpus.usable:
        return torch.device(name)
    if gpus.problem:
        raise InputError(f"Device {name!r} cannot be used. {gpus.problem}")
    n_gpus = len(gpus.usable)
    raise InputError(f"Device {name!r} does not exist: torch sees {n_gpus} GPUs. Use cpu.")


def gpu_memory(name: str) -> float | None:
    """Return the bytes of the GPU that a fit on the device `name` goes by, or None on the CPU."""
    planned = planned_gpu_bytes()
    if name != "cpu" and planned is not None:
        return planned
    device = resolve_device(name)
    if device.type != "cuda":
        return None
    return float(torch.cuda.get_device_properties(device).total_memory)


def compute_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """Return the dtype in which large matrix products run on `device`.

    Parameters
    ----------
    precision : {"auto", "float32", "bfloat16"}
        ``auto`` gives bfloat16 where the hardware supports it, and otherwise float32.
    device : torch.device

    Examples
    --------
    >>> compute_dtype("float32", torch.device("cpu"))
    torch.float32
    """
    if precision == "bfloat16" or (precision == "auto" and _has_native_bfloat16(device)):
        return torch.bfloat16
    return torch.float32


def _has_native_bfloat16(device: torch.device) -> bool:
    """Return whether the device has instructions for bfloat16, and torch can use them."""
    if device.type == "cuda":
        major_version, _ = torch.cuda.get_device_capability(device)
        return major_version >= FIRST_CUDA_CAPABILITY_WITH_BFLOAT16
    if not torch.backends.mkldnn.is_available():
        return False
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(flag) for flag in CPU_FLAGS_FOR_BFLOAT16)
