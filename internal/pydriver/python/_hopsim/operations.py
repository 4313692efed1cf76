"""Runs PyTorch's operations on the CPU, and places their results where a CUDA build would."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode

from . import cuda, methods, streams, timing, waiting
from .placement import is_cuda_device, is_device_storage, on_device, place, storage_of, tensors_in

Function = Callable[..., Any]
Keywords = dict[str, Any]

# These take a device without making a tensor.
_PARSERS = (torch.device, torch._C._nn._parse_to)
# These may return the memory that they were given.
_CONVERTERS = (torch.as_tensor, torch.asarray)
# On a GPU these add 16-bit floats in float32. On a CPU, the products can take thirty times as long in float16, and
# layer_norm sums its weights' gradients in 16 bits, which is too rough for a reference.
_ADDS_IN_FLOAT32 = (
    torch.matmul,
    torch.mm,
    torch.bmm,
    Tensor.matmul,
    Tensor.__matmul__,
    functional.linear,
    functional.layer_norm,
)

_UNINITIALISED = re.compile(r"(new_)?empty(_like|_strided|_permuted)?")
_IN_PLACE = re.compile(
    r"(?!requires_grad_|detach_).*[^_]_|__setitem__|__i(add|sub|mul|\w*div|mod|pow|and|x?or|.shift)__"
)
# Filling a larger tensor would commit memory that the program may never touch.
_MAX_POISONED_BYTES = 1 << 28


class DeviceMode(TorchFunctionMode):
    """Sees each call that the program makes to PyTorch. Inside such a call the mode is off, and all is on the CPU."""

    def __torch_function__(
        self, func: Function, types: object, args: Sequence[Any] = (), kwargs: Keywords | None = None
    ) -> Any:
        return run(func, args, kwargs or {})


def device_mode_is_on() -> bool:
    return any(isinstance(mode, DeviceMode) for mode in torch.overrides._get_current_function_mode_stack())


def run(func: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
    if waiting.reads_on_host(func, args, kwargs):
        streams.wait_for_current_stream()
    if func in methods.OF_ANY_TENSOR:
        return methods.OF_ANY_TENSOR[func](*args, **kwargs)
    if func in methods.OF_DEVICE_TENSOR and on_device(args[0]):
        return methods.OF_DEVICE_TENSOR[func](*args, **kwargs)
    if func in _PARSERS:
        if args and isinstance(args[0], int):
            args = (f"cuda:{args[0]}", *args[1:])
        return func(*args, **kwargs)
    if kwargs.get("pin_memory"):
        return methods.pin_memory(run(func, args, kwargs | {"pin_memory": False}))
    if kwargs.get("device") is not None:
        return _run_on_named_device(func, args, kwargs)
    copies_tensor = func in (torch.tensor, *_CONVERTERS) and args and isinstance(args[0], Tensor)
    if func in _device_constructors() and not copies_tensor:
        return func(*args, **kwargs)  # A size or a value may be a device tensor, yet the result is on the host.
    return _run_beside_inputs(func, args, kwargs)


def _run_on_named_device(func: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
    device = is_cuda_device(kwargs["device"])
    if device:
        kwargs = kwargs | {"device": "cpu"}
    result = func(*args, **kwargs)
    if func in _CONVERTERS:
        if device:
            streams.wait_for_current_stream()
        return methods.moved(result, device=device)
    made = [storage_of(tensor) for tensor in tensors_in([result])]
    for storage in made:
        place(storage, device=device)
    if device:
        _finish(func.__name__, made)
    return result


def _run_beside_inputs(func: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
    """Runs a call whose new tensors are on the device if any of its inputs is."""
    arguments = [args, *kwargs.values()]
    if torch.is_autocast_enabled("cuda") and any(map(on_device, tensors_in(arguments))):
        with torch.autocast("cpu", torch.get_autocast_dtype("cuda")):
            result = func(*args, **kwargs)
    elif func in _ADDS_IN_FLOAT32 and "out" not in kwargs:
        result = _run_in_float32(func, args, kwargs)
    else:
        result = func(*args, **kwargs)
    name = getattr(func, "__name__", "")
    outputs = [storage_of(tensor) for tensor in tensors_in([result])]
    in_place = kwargs.get("out") is not None or _IN_PLACE.fullmatch(name)
    if not outputs and not in_place:
        return result
    inputs = [storage_of(tensor) for tensor in tensors_in(arguments)]
    if not any(map(is_device_storage, inputs)):
        return result
    made = _place_new_on_device(outputs, inputs)
    if name in ("zero_", "fill_"):
        _flush_l2_if_swept(args[0])
    if in_place or (made and name != "__get__"):
        _finish(name, made)
    return result


def _run_in_float32(func: Function, args: Sequence[Any], kwargs: Keywords) -> Any:
    """Computes in float32 and rounds once, if the inputs are device tensors of one 16-bit float type."""
    tensors = list(tensors_in([args, *kwargs.values()]))
    dtypes = {tensor.dtype for tensor in tensors}
    if dtypes not in ({torch.float16}, {torch.bfloat16}) or not all(map(on_device, tensors)):
        return func(*args, **kwargs)

    def widen(value: object) -> object:
        return value.float() if isinstance(value, Tensor) else value

    kwargs = {name: widen(value) for name, value in kwargs.items()}
    dtype = kwargs.pop("out_dtype", dtypes.pop())
    return func(*map(widen, args), **kwargs).to(dtype)


def _place_new_on_device(
    outputs: list[torch.UntypedStorage], inputs: list[torch.UntypedStorage]
) -> list[torch.UntypedStorage]:
    given = set(map(id, inputs))
    made = [storage for storage in outputs if id(storage) not in given]
    for storage in made:
        place(storage, device=True)
    return made


def _finish(name: str, made: list[torch.UntypedStorage]) -> None:
    """Counts an operation on the device as work that was not simulated, unless it only allocated."""
    if not _UNINITIALISED.fullmatch(name):
        streams.unsimulated.add(name)
        if not waiting.only_queues(name):
            streams.wait_for_current_stream()
    elif torch.utils.deterministic.fill_uninitialized_memory:  # type: ignore[attr-defined]
        # All ones is NaN in each float type. Leftovers could be the very answer that a test expects.
        for storage in made:
            if storage.nbytes() <= _MAX_POISONED_BYTES:
                storage.fill_(0xFF)  # type: ignore[attr-defined]


def _flush_l2_if_swept(tensor: Tensor) -> None:
    """Benchmarks empty L2 by filling a large tensor, so the simulated L2 must notice."""
    if tensor.nbytes >= 1 << 20 and tensor.nbytes >= cuda.device_attribute(cuda.DeviceAttribute.L2_CACHE_SIZE):
        timing.flush_l2()


class GradientMode(TorchDispatchMode):
    """Places what autograd computes. It does so in C++, where DeviceMode sees nothing."""

    def __init__(self, *, device: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._device = device  # Where tensors that are made from nothing go, such as the zeros for an unused output.

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Skipping would import the compiler, which takes seconds.

    def __torch_dispatch__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: Keywords | None = None
    ) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction():
            result = func(*args, **kwargs)
        inputs = [storage_of(tensor) for tensor in tensors_in([args, *kwargs.values()])]
        # DeviceMode is off only while it runs a call from Python, and then it places the result itself.
        if device_mode_is_on() and (any(map(is_device_storage, inputs)) if inputs else self._device):
            made = _place_new_on_device([storage_of(tensor) for tensor in tensors_in([result])], inputs)
            name = func.overloadpacket.__name__
            if not _UNINITIALISED.fullmatch(name) and (made or _IN_PLACE.fullmatch(name)):
                streams.unsimulated.add(name)
        return result
