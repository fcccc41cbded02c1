"""Finding out which GPUs the installed torch can use, and what would mend the others."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

# The oldest and the newest compute capability that torch's builds have kernels for, by their
# version of CUDA. The source is torch's own table, with which a test compares this one.
CAPABILITIES_OF_BUILD = {"12.6": (50, 90), "13.0": (75, 120)}
# This build runs on the oldest drivers.
OLDEST_BUILD = "12.6"
# This build runs on the newest cards.
NEWEST_BUILD = "13.0"
# This file exists where NVIDIA's driver offers a GPU.
NVIDIA_DEVICE_FILE = Path("/dev/nvidiactl")


@dataclass(frozen=True)
class Gpus:
    """The GPUs that this process sees.

    Attributes
    ----------
    usable : dict
        The bytes of memory of each GPU that torch can use, by its index.
    problem : str
        Why torch cannot use some GPU, and the remedy. It is empty if torch can use them all.
    """

    usable: dict[int, int] = field(default_factory=dict)
    problem: str = ""


@cache
def find_gpus() -> Gpus:
    """Examine the GPUs. This imports torch, and runs no kernel, so it takes no GPU's memory."""
    import torch

    if not torch.backends.cuda.is_built():
        if not NVIDIA_DEVICE_FILE.exists() or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
            return Gpus()
        return Gpus(problem=f"This torch was built without CUDA. {_installing(NEWEST_BUILD)}")

    with warnings.catch_warnings():
        # Torch warns of the same problems, at length, and then carries on.
        warnings.simplefilter("ignore")
        # The count comes from NVIDIA's management library, which answers even if CUDA cannot start.
        if torch.cuda.device_count() == 0:
            return Gpus()
        try:
            torch.cuda.init()
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            return Gpus(problem=_why_cuda_does_not_start(str(error)))

    usable = {}
    problems = []
    for index in range(torch.cuda.device_count()):
        card = torch.cuda.get_device_properties(index)
        capability = 10 * card.major + card.minor
        # AMD's cards, which torch also calls CUDA devices, have other names for their kernels.
        if torch.version.hip or _has_kernels(torch.cuda.get_arch_list(), capability):
            usable[index] = card.total_memory
        else:
            problems.append(
                f"This torch has no kernels for GPU {index} ({card.name}, compute capability "
                f"{card.major}.{card.minor}). {_remedy_for_card(capability)}"
            )
    return Gpus(usable, problem=problems[0] if problems else "")


@cache
def warn_of_unusable_gpu(problem: str, has_others: bool) -> None:
    """Tell the user, once, that a GPU is passed over, and what is used instead."""
    instead = "The other GPUs are used." if has_others else "The CPU is used instead."
    logging.getLogger("graphclust").warning(f"{problem} {instead}")


def cuda_in_use() -> Any:
    """Return ``torch.cuda`` if this process has started CUDA, or else None. It imports nothing."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return None
    return torch.cuda


def _has_kernels(architectures: Sequence[str], capability: int) -> bool:
    """Return whether a card can run code for any of `architectures`, such as ``sm_86``.

    Machine code (``sm``) runs on later cards of the same major version. PTX (``compute``) runs on
    all later cards.
    """
    for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(architectures)):
        built_for = int(number)
        has_same_major = built_for // 10 == capability // 10
        if built_for <= capability and (has_same_major or kind == "compute"):
            return True
    # A build that does not say what it has is given the benefit of the doubt.
    return not architectures


def _why_cuda_does_not_start(error: str) -> str:
    """Turn torch's error into a problem, with the remedy if the driver is the cause."""
    import torch

    if "too old" not in error:
        reason = error.partition("\n")[0].rstrip(".")
        return f"CUDA does not start: {reason}."
    problem = f"The NVIDIA driver is too old for this torch, which needs CUDA {torch.version.cuda}."
    if torch.version.cuda == OLDEST_BUILD:
        return f"{problem} Update the driver."
    return f"{problem} Update the driver, or change the build. {_installing(OLDEST_BUILD)}"


def _remedy_for_card(capability: int) -> str:
    """Say which build of torch has kernels for a card."""
    for build, (oldest, newest) in CAPABILITIES_OF_BUILD.items():
        if oldest <= capability and capability // 10 <= newest // 10:
            return _installing(build)
    return "No published build of this version of torch supports that card."


def _installing(build: str) -> str:
    """Say how to install this version of torch in its build for a version of CUDA."""
    import torch

    release = torch.__version__.partition("+")[0]
    tag = "cu" + build.replace(".", "")
    return (
        f"Install the build for CUDA {build}, with `pip install torch=={release}+{tag} "
        f"--index-url https://download.pytorch.org/whl/{tag}`."
    )
