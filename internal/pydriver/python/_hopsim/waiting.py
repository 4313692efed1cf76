"""Says which of PyTorch's calls make the host wait for the current stream, which orders all later work after it.

Many do so unseen, to size a result or to check a value. A wait that was left out here could be reported as a race,
so an operation counts as waiting unless it is known not to.
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._device import _device_constructors

from .placement import on_device, tensors_in

_RETURNS_VALUES = re.compile(
    r"item|tolist|numpy|equal|allclose|is_nonzero|__(bool|int|index|float|complex|contains|repr|format)__"
)
# These take a size, a count or a position, and read it from a tensor if they are given one.
_TAKES_NUMBERS = re.compile(r"__getitem__|narrow|select|view|reshape|expand|(tensor_)?split|new_[a-z]+")
# Besides these, PyTorch's pointwise operations and reductions only queue kernels.
_ONLY_QUEUES = re.compile(
    r"(new_)?(zeros|ones|full|rand|randn|randint|arange)(_like)?|(zero|fill|normal|uniform|copy)_"
    r"|contiguous|reshape|flatten|cat|stack|float|half|bfloat16|double|int|long"
    r"|__matmul__|matmul|mm|bmm|addmm|linear|softmax|layer_norm"
)
# One form of each of these reads a tensor on the host.
_POINTWISE_YET_WAIT = ("where", "masked_fill")


def reads_on_host(func: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Reports whether a call waits because the host reads a device tensor, or copies to or from one."""
    name = getattr(func, "__name__", "")
    if _RETURNS_VALUES.fullmatch(name):
        return any(map(on_device, tensors_in(args)))
    if _TAKES_NUMBERS.fullmatch(name):
        return any(map(on_device, tensors_in(_with_slice_bounds(args[1:]))))
    if func is Tensor.copy_:
        places = set(map(on_device, tensors_in([args, *kwargs.values()])))
        return len(places) > 1 and not is_non_blocking(args, kwargs)
    if func in _device_constructors():
        return any(map(on_device, tensors_in([args, *kwargs.values()])))
    return False


def _with_slice_bounds(values: Sequence[Any]) -> list[Any]:
    return [
        _with_slice_bounds(v) if isinstance(v, tuple) else (v.start, v.stop, v.step) if isinstance(v, slice) else v
        for v in values
    ]


def is_non_blocking(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Reads the argument of a copy, which is its first flag."""
    return bool(kwargs.get("non_blocking", next((arg for arg in args if isinstance(arg, bool)), False)))


@functools.cache
def only_queues(name: str) -> bool:
    """Reports whether the named operation is known to queue its kernels and return."""
    if _ONLY_QUEUES.fullmatch(name):
        return True
    name = name.strip("_")
    operator: Any = getattr(torch.ops.aten, name, None)
    if name in _POINTWISE_YET_WAIT or not isinstance(operator, torch._ops.OpOverloadPacket):
        return False
    tags = {tag.name for overload in operator.overloads() for tag in getattr(operator, overload).tags}
    return bool(tags & {"pointwise", "reduction"}) and not tags & {"data_dependent_output", "dynamic_output_shape"}
