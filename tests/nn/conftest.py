"""A stand-in for a GPU, which computes on the CPU but keeps CUDA's rules.

It refuses what CUDA refuses: an operation on tensors of two devices, a generator of another
device or a generator's state from one, and ``.numpy()``. It also refuses the operations that CUDA
does in no fixed order, since a seed would not repeat a fit that used them. It cannot show that a
kernel is missing on CUDA, nor anything about speed or memory.

Its tensors claim the device ``meta``, which is the only other that torch accepts without hardware.
"""

import sys
from contextlib import contextmanager

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

from graphclust.nn import Pairs, resolve_device

DEVICE = torch.device("meta")
CpuGenerator = torch.Generator

# The state of a CUDA generator is a seed and an offset, of 8 bytes each.
STATE_BYTES = 16
# These may take tensors of two devices.
COPYING = {"copy_", "_to_copy"}
# These may take their indices, which are the second argument, from the CPU.
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
# On CUDA these add atomically, in no fixed order. See `torch.use_deterministic_algorithms`.
SCATTERED_SUMS = {"index_add", "scatter_add", "scatter_reduce", "index_reduce"}


class DeviceTensor(torch.Tensor):
    """A tensor on the stand-in, whose values are in the CPU tensor ``on_host``."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, on_host):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls,
            on_host.shape,
            strides=on_host.stride(),
            storage_offset=on_host.storage_offset(),
            dtype=on_host.dtype,
            device=DEVICE,
        )
        tensor.on_host = on_host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        return run_on_host(operation, arguments, options or {})

    def __repr__(self):
        return f"DeviceTensor({self.on_host})"

    def __reduce_ex__(self, protocol):
        """Be saved as a CPU tensor, which is what ``map_location`` makes of a CUDA one."""
        return self.on_host.__reduce_ex__(protocol)


class GeneratorType(type(CpuGenerator)):
    """Lets `Generator` take the place of ``torch.Generator`` in ``isinstance`` too."""

    def __instancecheck__(cls, instance):
        return isinstance(instance, CpuGenerator)


class Generator(CpuGenerator, metaclass=GeneratorType):
    """Makes a CPU generator, or one for the stand-in, which has a short state like CUDA's."""

    device = DEVICE

    def __new__(cls, device="cpu"):
        return super().__new__(cls) if torch.device(device) == DEVICE else CpuGenerator()

    def __init__(self, device):
        self.manual_seed(0)

    def manual_seed(self, seed):
        self.position = (seed, 0)
        return self

    def advance(self):
        """Prepare for one operation's draws, which depend only on the seed and the offset."""
        seed, offset = self.position
        CpuGenerator.manual_seed(self, hash((seed, offset)) % 2**32)
        self.position = (seed, offset + 1)

    def get_state(self):
        return torch.tensor(self.position).view(torch.uint8)

    def set_state(self, state):
        if len(state) != STATE_BYTES:
            raise RuntimeError("RNG state is wrong size")
        self.position = tuple(state.view(torch.int64).tolist())


def flattened(arguments, options):
    """Yield an operation's arguments, and the members of those that are lists."""
    for value in (*arguments, *options.values()):
        yield from value if isinstance(value, list | tuple) else [value]


def to_host(value):
    if isinstance(value, list | tuple):
        return type(value)(to_host(member) for member in value)
    return value.on_host if isinstance(value, DeviceTensor) else value


def to_device(value):
    if isinstance(value, list | tuple):
        return type(value)(to_device(member) for member in value)
    return DeviceTensor(value) if isinstance(value, torch.Tensor) else value


def check_one_device(name, arguments, options):
    if name in COPYING:
        return
    if name in INDEXING and isinstance(arguments[0], DeviceTensor):
        arguments = [arguments[0], *arguments[2:]]
    for value in flattened(arguments, options):
        # A CPU tensor with no dimensions counts as a number.
        if isinstance(value, torch.Tensor) and not isinstance(value, DeviceTensor) and value.dim():
            raise RuntimeError(f"{name} got tensors of two devices.")


def check_fixed_order(name, arguments):
    """Refuse a scattered sum of floats, unless no two of its terms go to the same place."""
    if name.rstrip("_") not in SCATTERED_SUMS or not arguments[0].is_floating_point():
        return
    _, dimension, index = arguments[:3]
    along = 0 if index.dim() == 1 else dimension
    if (index.sort(dim=along).values.diff(dim=along) == 0).any():
        raise RuntimeError(f"{name} adds in no fixed order on CUDA.")


def run_on_host(operation, arguments, options):
    """Do an operation on the tensors' values, and put its result on the right device."""
    name = operation.overloadpacket.__name__
    reads_device = any(isinstance(one, DeviceTensor) for one in flattened(arguments, options))
    target = options.get("device")
    if not reads_device and target != DEVICE:
        return operation(*arguments, **options)

    host_arguments = to_host(arguments)
    host_options = {key: to_host(value) for key, value in options.items()}
    if reads_device:
        check_one_device(name, arguments, options)
        check_fixed_order(name, host_arguments)
    if target is not None:
        host_options["device"] = torch.device("cpu")
    result = operation(*host_arguments, **host_options)

    changes_shape = torch.Tag.inplace_view in operation.tags
    if name.endswith("_") and isinstance(arguments[0], torch.Tensor) and not changes_shape:
        return arguments[0]
    if target not in (None, DEVICE):
        return result
    result = to_device(result)
    if changes_shape:
        return return_and_correct_aliasing(operation, arguments, options, result)
    return result


class Operations(TorchDispatchMode):
    """Catches the operations that create a tensor on the stand-in, or move one there."""

    @classmethod
    def _should_skip_dynamo(cls):
        """Keep torch from importing its compiler, which takes seconds."""
        return False

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        return run_on_host(operation, arguments, options or {})


class Functions(TorchFunctionMode):
    """Catches what is hidden by the time that a call has become operations."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = options or {}
        if function in (torch.tensor, torch.as_tensor) and options.get("device") == DEVICE:
            return function(*arguments, **options | {"device": None}).to(DEVICE)
        is_attention = function is torch.nn.functional.scaled_dot_product_attention
        if is_attention and arguments[0].device == DEVICE and arguments[0].requires_grad:
            raise RuntimeError("Attention's gradient adds in no fixed order on CUDA.")

        generator = options.get("generator")
        if type(generator) is Generator:
            generator.advance()
        result = function(*arguments, **options)
        if generator is not None and generator.device != result.device:
            raise RuntimeError(f"{function.__name__} got the generator of another device.")
        return result


def sampled_product(pairs, left, right):
    """Compute `Pairs.sampled_product` densely, since the stand-in has no sparse tensors."""
    products = left.float() @ right.float().T
    rows = torch.arange(pairs.size).repeat_interleave(pairs.offsets.diff().cpu())
    return products[rows, pairs.cols]


@pytest.fixture
def stand_in():
    """A context manager that gives the stand-in, which methods then get for any name but cpu."""
    return standing_in


@contextmanager
def standing_in():

    def resolve(name):
        return torch.device("cpu") if name == "cpu" else DEVICE

    with pytest.MonkeyPatch.context() as patch, Functions(), Operations():
        for name, module in list(sys.modules.items()):
            is_ours = name.startswith("graphclust")
            if is_ours and vars(module).get("resolve_device") is resolve_device:
                patch.setattr(module, "resolve_device", resolve)
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(Pairs, "sampled_product", sampled_product)
        yield DEVICE
