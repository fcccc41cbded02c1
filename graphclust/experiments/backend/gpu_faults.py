"""Telling a failure that is the GPU's from one that is the setting's. It never imports torch."""

import re
from typing import Literal

from graphclust.system.gpus import cuda_in_use

#: A fit ran out of the GPU's memory, or left CUDA in a state in which every later call fails.
type GpuFault = Literal["memory", "context"]

# The text of an error is tested, because only torch's own allocator raises `OutOfMemoryError`. CUDA
# and its libraries allocate memory too, and their failures arrive as any other RuntimeError.
_OUT_OF_MEMORY_TEXT = re.compile(
    r"(CUDA|HIP) (driver )?(error: )?out of memory|\bCU\w+_STATUS_\w*ALLOC\w*_FAILED"
)


def find_gpu_fault(error: BaseException) -> GpuFault | None:
    """Return what went wrong with the GPU in a fit that raised `error`, or None if nothing did."""
    if any(_OUT_OF_MEMORY_TEXT.search(str(cause)) for cause in _chain(error)):
        return "memory"
    if _has_broken_context():
        return "context"
    return None


def release_gpu_memory() -> None:
    """Hand back the memory that torch keeps for reuse, since other workers share the GPU."""
    cuda = cuda_in_use()
    if cuda is not None:
        cuda.empty_cache()


def _chain(error: BaseException) -> list[BaseException]:
    """Return `error` and the errors that led to it, which a method may have wrapped."""
    errors: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in errors:
        errors.append(cause)
        cause = cause.__cause__ or cause.__context__
    return errors


def _has_broken_context() -> bool:
    """Return whether CUDA has a sticky error, as after an illegal access or a failed assertion."""
    cuda = cuda_in_use()
    if cuda is None:
        return False
    try:
        cuda.synchronize()
    except RuntimeError:
        return True
    return False
