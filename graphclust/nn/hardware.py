"""Choosing the device on which a method runs, and its floating-point format."""

import re
from typing import Literal

import torch

from graphclust.errors import InputError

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
        ``cpu``, ``cuda``, ``cuda:N``, or ``auto`` for a GPU if there is one.

    Raises
    ------
    InputError
        If the name is unknown, or this machine has no such device.

    Examples
    --------
    >>> resolve_device("cpu")
    device(type='cpu')
    """
    match = re.fullmatch(r"auto|cpu|cuda(?::(?P<index>0|[1-9]\d*))?", name)
    if match is None:
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    n_gpus = torch.cuda.device_count()
    if name == "auto":
        has_gpu = n_gpus > 0 and torch.cuda.is_available()
        return torch.device("cuda" if has_gpu else "cpu")
    if name != "cpu" and int(match["index"] or 0) >= n_gpus:
        raise InputError(f"Device {name!r} does not exist: torch sees {n_gpus} GPUs. Use cpu.")
    return torch.device(name)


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
