"""Makes PyTorch act as if it had a GPU, while its tensors and operations stay on the CPU."""

import contextlib
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.utils.checkpoint
from torch.utils._device import DeviceContext, _device_constructors

from . import cuda, methods, operations, placement, streams, torch_cuda
from .operations import DeviceMode, Function, GradientMode, Keywords
from .placement import is_cuda_device, on_device, tensors_in

# Libraries read this to tell CUDA from ROCm.
_CUDA_VERSION = "12.9"


def install() -> None:
    torch_cuda.install()
    vars(torch.version).update(cuda=torch.version.cuda or _CUDA_VERSION)
    vars(torch).update(Generator=Generator, compile=_compile)
    # These two must give device addresses even where the mode is off.
    _replace(torch.Tensor, "data_ptr", placement.data_ptr)
    _replace(torch.UntypedStorage, "data_ptr", placement.storage_data_ptr)
    _replace(torch.Tensor, "record_stream", lambda tensor, stream: None)
    _replace(DeviceContext, "__torch_function__", _run_on_default_device)
    _wrap(torch.autograd, "_engine_run_backward", _run_backward)
    _wrap(threading.Thread, "_bootstrap_inner", _in_device_mode)
    _wrap(torch.library.Library, "impl", _register_kernel)
    _wrap(torch.autograd.profiler.profile, "__init__", _make_profile)
    # Checkpointing would compare a device seen inside an operation, which is the CPU, with one seen outside.
    torch.utils.checkpoint._allowed_determinism_checks_to_fns["default"] = _shape_and_dtype
    torch.serialization.register_package(0, _saved_location, _restore_location)
    torch._C._push_on_torch_function_stack(DeviceMode())


def _replace(owner: object, name: str, function: Function) -> None:
    setattr(owner, name, function)


def _wrap(owner: object, name: str, wrapper: Function) -> None:
    """Replaces a function by a wrapper, which is given the original as its first argument."""
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(lambda *args, **kwargs: wrapper(original, *args, **kwargs)))


def _in_device_mode(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Calls the program's code from where the mode is off: in a new thread, or inside a call to PyTorch."""
    mode = contextlib.nullcontext() if operations.device_mode_is_on() else DeviceMode()
    with torch._C._EnableTorchFunction(), mode:
        return function(*args, **kwargs)


def _run_backward(engine: Function, roots: Sequence[Any], gradients: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
    # PyTorch makes the gradient of a scalar loss while the mode is off, so that one is still on the host.
    gradients = tuple(map(_beside, roots, gradients))
    # On a GPU each step runs in the stream of its forward step, and the engine orders those streams. Here all run in
    # the current stream, so they are kept apart from the work before and after them.
    streams.wait_for_device()
    try:
        with GradientMode(device=any(map(on_device, tensors_in(roots)))):
            return _in_device_mode(engine, roots, gradients, *args, **kwargs)
    finally:
        streams.wait_for_device()


def _beside(root: object, gradient: object) -> object:
    if isinstance(root, torch.Tensor) and isinstance(gradient, torch.Tensor):
        return methods.moved(gradient, device=on_device(root))
    return gradient


def _run_on_default_device(
    context: DeviceContext, func: Function, types: object, args: Sequence[Any] = (), kwargs: Keywords | None = None
) -> Any:
    """Stands in for the mode behind set_default_device and `with torch.device(...)`, which runs after DeviceMode."""
    kwargs = kwargs or {}
    if func in _device_constructors() and kwargs.get("device") is None:
        return operations.run(func, args, kwargs | {"device": context.device})
    return func(*args, **kwargs)


def _register_kernel(
    impl: Function, library: torch.library.Library, op_name: Any, fn: Function, dispatch_key: str = "", **options: Any
) -> None:
    """Stands in for Library.impl, so that a custom operator's Python kernel sees devices as the program does.

    PyTorch always picks the CPU's kernel, so that one is made to choose between the CPU's and CUDA's.
    """
    key = dispatch_key or library.dispatch_key
    if library.ns in ("aten", "prims") or fn is torch.library.fallthrough_kernel:
        impl(library, op_name, fn, key, **options)
    elif key in ("CPU", "CUDA"):
        kernels = vars(library).setdefault("_hopsim_kernels", {}).setdefault(op_name, {})
        if not kernels:
            impl(library, op_name, functools.partial(_run_kernel, op_name, kernels), "CPU", **options)
        kernels[key] = fn
    elif key == "" or key.startswith("Composite"):
        impl(library, op_name, functools.partial(_in_device_mode, fn), key, **options)
    else:
        impl(library, op_name, fn, key, **options)


def _run_kernel(name: object, kernels: dict[str, Function], /, *args: Any, **kwargs: Any) -> Any:
    key = "CUDA" if any(map(on_device, tensors_in([args, *kwargs.values()]))) else "CPU"
    # PyTorch's own Python kernels for the CPU serve device tensors too.
    kernel = kernels.get(key, kernels.get("CPU"))
    if kernel is None:
        raise NotImplementedError(f"Could not run '{name}' with arguments from the '{key}' backend.")
    return _in_device_mode(kernel, *args, **kwargs)


def _make_profile(init: Function, /, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("use_device") == "cuda":
        cuda.refuse("PyTorch's GPU profiler is not modelled; use do_bench, or the table that hopsim prints at the end")
    return init(*args, **kwargs)


def _shape_and_dtype(tensor: torch.Tensor) -> dict[str, object]:
    return {"shape": tensor.shape, "dtype": tensor.dtype}


def _saved_location(storage: object) -> str | None:
    if not placement.is_device_storage(storage):
        return None
    streams.wait_for_current_stream()
    return str(placement.DEVICE)


def _restore_location(storage: Any, location: str) -> Any:
    if not location.startswith("cuda") or not is_cuda_device(location):
        return None
    streams.wait_for_current_stream()
    placement.place(storage, device=True)
    return storage


def _compile(model: Callable[..., Any] | None = None, **options: object) -> Callable[..., Any]:
    """Stands in for torch.compile."""
    if model is None:
        return _compile
    cuda.note(
        "torch.compile is not modelled: the function runs as written, and only its own Triton kernels are checked"
    )
    return model


_CpuGenerator = torch.Generator


class _GeneratorType(type(_CpuGenerator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _CpuGenerator)


class Generator(_CpuGenerator, metaclass=_GeneratorType):
    """Stands in for torch.Generator. One for the GPU is a CPU generator that gives the GPU as its device."""

    def __new__(cls, device: Any = "cpu") -> Any:
        return _CpuGenerator.__new__(cls) if is_cuda_device(device) else _CpuGenerator(device)

    def __init__(self, device: object = "cpu") -> None:
        pass

    @property
    def device(self) -> torch.device:  # type: ignore[override]
        return placement.DEVICE
