"""The methods and properties of Tensor that tell or change its device."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor

from . import streams, waiting
from .placement import DEVICE, Allocation, is_cuda_device, is_pinned, on_device, place, storage_of


def _copy(tensor: Tensor, *, device: bool) -> Tensor:
    with torch._C.DisableTorchFunction():
        copy = tensor.clone()
    place(storage_of(copy), device=device)
    streams.unsimulated.add("to")
    return copy


class ToCopy(torch.autograd.Function):
    """Copies a tensor between host and device, and its gradient the other way."""

    generate_vmap_rule = True

    @staticmethod
    def forward(tensor: Tensor, device: bool) -> Tensor:
        return _copy(tensor, device=device)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.came_from_device = not inputs[1]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _copy(gradients[0], device=ctx.came_from_device), None


def moved(tensor: Tensor, *, device: bool) -> Tensor:
    """Returns the tensor itself if it is already on the device or the host, as asked, and otherwise a copy."""
    if on_device(tensor) == device:
        return tensor
    copy: Tensor = ToCopy.apply(tensor, device) if tensor.requires_grad else _copy(tensor, device=device)
    return copy


def _to(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    was_on_device = device = on_device(tensor)
    target = args[0] if args else kwargs.get("device", kwargs.get("other"))
    if isinstance(target, Tensor):
        device = on_device(target)
    elif isinstance(target, (str, int, torch.device)):
        device = is_cuda_device(target)
        if device and args:
            args = ("cpu", *args[1:])
        elif device:
            kwargs["device"] = "cpu"
    converted = tensor.to(*args, **kwargs)
    if converted is not tensor and was_on_device:
        place(storage_of(converted), device=not converted.is_meta)
        streams.unsimulated.add("to")
    if device != was_on_device and not waiting.is_non_blocking(args, kwargs):
        streams.wait_for_current_stream()
    return moved(converted, device=device)


def _cuda(tensor: Tensor, device: object = None, non_blocking: bool = False, **kwargs: Any) -> Tensor:
    if device is not None and not is_cuda_device(device):
        raise RuntimeError("Invalid device, must be cuda device")
    return _to(tensor, DEVICE, non_blocking=non_blocking, **kwargs)


def _type(tensor: Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Tensor | str:
    """Tensor.type, whose old names for types, such as torch.cuda.FloatTensor, include the device."""
    if dtype is None:
        return tensor.type().replace("torch.", "torch.cuda.") if on_device(tensor) else tensor.type()
    if isinstance(dtype, torch.dtype):
        return _to(tensor, dtype)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    converted = torch.empty(0, device="cpu").type(name.replace(".cuda", ""))
    return _to(tensor, DEVICE if ".cuda" in name else "cpu", converted.dtype)


def pin_memory(tensor: Tensor, device: object = None) -> Tensor:
    if on_device(tensor):
        raise RuntimeError(f"cannot pin '{_type(tensor)}' only dense CPU tensors can be pinned")
    if is_pinned(tensor):
        return tensor
    copy = tensor.detach().clone().requires_grad_(tensor.requires_grad) if tensor.is_leaf else tensor.clone()
    Allocation(storage_of(copy), pinned=True)
    return copy


def _naming_device(text: str) -> str:
    """Adds the device to a printed tensor, before any other suffix."""
    return re.sub(r"(,\s+(size|dtype|grad_fn|requires_grad)=|\)\Z)", rf", device='{DEVICE}'\1", text, count=1)


def _repr(tensor: Tensor, tensor_contents: str | None = None) -> str:
    return _naming_device(torch._tensor_str._str(tensor, tensor_contents=tensor_contents))


def _refuse_numpy(tensor: Tensor, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError(
        f"can't convert {DEVICE} device type tensor to numpy. Use Tensor.cpu() to copy the tensor to host memory first."
    )


def _numpy(tensor: Tensor, *, force: bool = False) -> object:
    return tensor.numpy(force=True).copy() if force else _refuse_numpy(tensor)


def _getter(name: str) -> Callable[..., Any]:
    getter: Callable[..., Any] = getattr(Tensor, name).__get__
    return getter


OF_ANY_TENSOR: dict[Callable[..., Any], Callable[..., Any]] = {
    Tensor.to: _to,
    Tensor.cuda: _cuda,
    Tensor.cpu: lambda tensor, **kwargs: _to(tensor, "cpu", **kwargs),
    Tensor.type: _type,
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.pin_memory: pin_memory,
    Tensor.is_pinned: lambda tensor, device=None: is_pinned(tensor),
}

OF_DEVICE_TENSOR: dict[Callable[..., Any], Callable[..., Any]] = {
    _getter("device"): lambda tensor: DEVICE,
    _getter("is_cuda"): lambda tensor: True,
    _getter("is_cpu"): lambda tensor: False,
    Tensor.get_device: lambda tensor: DEVICE.index,
    Tensor.numpy: _numpy,
    Tensor.__array__: _refuse_numpy,
    Tensor.__repr__: _repr,
    Tensor.__format__: lambda tensor, spec: _naming_device(format(tensor, spec)),
}
