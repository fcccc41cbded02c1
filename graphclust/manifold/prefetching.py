"""Asking the processor for memory shortly before a compiled kernel reads it.

A large graph's arrays are far larger than the processor's cache, and are read at random. A
kernel that waited for each read in turn would be idle most of the time. No result is affected.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from graphclust.system.compiling import compiled

CACHE_LINE_BYTES = 64
# A kernel asks for what it will read this many steps later. It is a judgement: far enough ahead for
# the memory to arrive, and near enough for it to be still in the cache.
STEPS_AHEAD = 4
# The arguments of llvm.prefetch that mean: for reading, into every level of the cache, as data.
LLVM_OPTIONS = (0, 3, 1)


@intrinsic
def _prefetch_line(typing_context: Any, address: Any) -> tuple[Any, Any]:
    """Emit the instruction that fetches the cache line at an address. It never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        options = [cgutils.int32_t(option) for option in LLVM_OPTIONS]
        operands = [builder.inttoptr(arguments[0], cgutils.voidptr_t), *options]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        builder.call(function, operands)

    return types.void(types.intp), generate


@compiled(forceinline=True)
def prefetch(array: NDArray[Any], index: int) -> None:
    """Start to fetch ``array[index]``, which is an entry or a row of a contiguous array.

    This is for compiled kernels, which call it `STEPS_AHEAD` steps before they read that memory.
    """
    n_bytes = array.strides[0]
    start = np.intp(array.ctypes.data) + index * n_bytes
    for address in range(start - start % CACHE_LINE_BYTES, start + n_bytes, CACHE_LINE_BYTES):
        # numba supplies the first argument.
        _prefetch_line(address)  # type: ignore[call-arg]
