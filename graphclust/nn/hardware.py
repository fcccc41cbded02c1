"""Where a method runs, and in which floating-point format."""

import ctypes
import platform
import re
from functools import cache
from typing import Literal, TypeAlias

import torch

from graphclust.errors import InputError

Precision: TypeAlias = Literal["auto", "float32", "bfloat16"]


def resolve_device(name: str) -> torch.device:
    """Turn ``auto``, ``cpu``, ``cuda`` or ``cuda:N`` into a device that exists."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(0|[1-9]\d*))?", name)
    if match is None:
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    gpus = torch.cuda.device_count()
    if name == "auto":
        return torch.device("cuda" if gpus and torch.cuda.is_available() else "cpu")
    if name != "cpu" and int(match[1] or 0) >= gpus:
        raise InputError(f"Device {name!r} does not exist: torch sees {gpus} GPUs. Use cpu.")
    return torch.device(name)


def compute_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """The format of large products. ``auto`` is bfloat16 only where the hardware has it."""
    if precision != "auto":
        native = precision == "bfloat16"
    elif device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        capabilities = torch.cpu.get_capabilities()
        native = torch.backends.mkldnn.is_available() and any(
            capabilities.get(flag) for flag in ("avx512_bf16", "amx_bf16")
        )
    return torch.bfloat16 if native else torch.float32


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep up to 1 GB of freed memory for this process's next allocations.

    Otherwise each epoch returns its activations to the system and faults them back in, which
    takes up to a third of its time.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
    # Before 2.35, glibc refuses the second size and keeps the first.
    for size in (2**25, 2**30):
        mallopt(mmap_threshold, size)
    mallopt(trim_threshold, 2**30)
