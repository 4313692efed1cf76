"""Answers torch.cuda and torch.accelerator for the simulated GPU."""

import contextlib
import ctypes
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NoReturn

import torch

from . import cuda, memory, streams
from .cuda import U64, DeviceAttribute
from .placement import is_cuda_device, usage


@dataclass(frozen=True)
class DeviceProperties:
    """The fields of torch.cuda.get_device_properties, under PyTorch's names."""

    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    L2_cache_size: int
    warp_size: int
    max_threads_per_block: int
    max_threads_per_multi_processor: int
    regs_per_multiprocessor: int
    shared_memory_per_block: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    clock_rate: int
    memory_clock_rate: int
    memory_bus_width: int
    gcnArchName: str
    is_integrated: int = 0
    is_multi_gpu_board: int = 0


def _check_device(device: object = None) -> None:
    if device not in (None, -1) and not is_cuda_device(device):
        raise ValueError(f"Expected a cuda device, but got: {device}")


def _total_memory() -> int:
    return int(cuda.get(U64, "cuDeviceTotalMem_v2", 0))


def get_device_properties(device: object = None) -> DeviceProperties:
    _check_device(device)
    name = ctypes.create_string_buffer(256)
    cuda.call("cuDeviceGetName", name, len(name), 0)
    read = cuda.device_attribute
    return DeviceProperties(
        name=name.value.decode(),
        major=read(DeviceAttribute.COMPUTE_CAPABILITY_MAJOR),
        minor=read(DeviceAttribute.COMPUTE_CAPABILITY_MINOR),
        total_memory=_total_memory(),
        multi_processor_count=read(DeviceAttribute.MULTIPROCESSOR_COUNT),
        L2_cache_size=read(DeviceAttribute.L2_CACHE_SIZE),
        warp_size=read(DeviceAttribute.WARP_SIZE),
        max_threads_per_block=read(DeviceAttribute.MAX_THREADS_PER_BLOCK),
        max_threads_per_multi_processor=read(DeviceAttribute.MAX_THREADS_PER_MULTIPROCESSOR),
        regs_per_multiprocessor=read(DeviceAttribute.MAX_REGISTERS_PER_MULTIPROCESSOR),
        shared_memory_per_block=read(DeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK),
        shared_memory_per_block_optin=read(DeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        shared_memory_per_multiprocessor=read(DeviceAttribute.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        clock_rate=read(DeviceAttribute.CLOCK_RATE),
        memory_clock_rate=read(DeviceAttribute.MEMORY_CLOCK_RATE),
        memory_bus_width=read(DeviceAttribute.GLOBAL_MEMORY_BUS_WIDTH),
        gcnArchName=name.value.decode(),
    )


def synchronize(device: object = None) -> None:
    _check_device(device)
    streams.wait_for_device()


def _empty_cache() -> None:
    streams.wait_for_device()  # As cudaFree does.
    memory.mirrors.release_stale()
    memory.mirrors.free_spare()


def _reset_peak(device: object = None) -> None:
    usage.peak = usage.now


def _memory_stats(device: object = None) -> dict[str, int]:
    kinds, moments = ("allocated", "reserved", "active", "requested"), {"current": usage.now, "peak": usage.peak}
    return {f"{kind}_bytes.all.{moment}": size for kind in kinds for moment, size in moments.items()}


def _set_stream(stream: streams.Stream | None) -> None:
    streams.current.stream = stream or streams.current.stream


def _select_stream(stream: streams.Stream | None) -> contextlib.AbstractContextManager[object]:
    return stream or contextlib.nullcontext()


class _SelectDevice(contextlib.nullcontext[None]):
    """Stands in for torch.cuda.device. There is one GPU, so it is always selected."""

    def __init__(self, device: object) -> None:
        super().__init__()
        _check_device(device)
        self.idx = 0


class _ExternalStream(streams.Stream):
    def __init__(self, stream_ptr: int, device: object = None) -> None:
        super().__init__(handle=stream_ptr)


def _refuse_graphs(*args: object, **kwargs: object) -> NoReturn:
    cuda.refuse("CUDA graphs (torch.cuda.CUDAGraph) are not modelled; launch the kernels directly")


def _constant(value: object) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


def _replacements() -> dict[str, object]:
    """Returns what torch.cuda and torch.accelerator have in common."""
    return {
        "is_available": _constant(True),
        "device_count": _constant(1),
        "synchronize": synchronize,
        "current_stream": lambda device=None: streams.current.stream,
        "set_stream": _set_stream,
        "empty_cache": _empty_cache,
        "memory_allocated": lambda device=None: usage.now,
        "memory_reserved": lambda device=None: usage.now,
        "max_memory_allocated": lambda device=None: usage.peak,
        "max_memory_reserved": lambda device=None: usage.peak,
        "memory_stats": _memory_stats,
        "reset_peak_memory_stats": _reset_peak,
        "reset_accumulated_memory_stats": _constant(None),
    }


def _replace_in_package(package: ModuleType, **replacements: object) -> None:
    """Replaces names in a package, and in the modules that define them, such as torch.cuda.memory."""
    for name, replacement in replacements.items():
        if not isinstance(replacement, type) and callable(replacement):
            replacement = _own_copy(replacement)
        home = getattr(getattr(package, name, None), "__module__", "")
        if home.startswith(package.__name__):
            setattr(sys.modules[home], name, replacement)
        setattr(package, name, replacement)


def _own_copy(function: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch's compiler, which optimisers import, rejects one function under two of the names that it knows."""
    return lambda *args, **kwargs: function(*args, **kwargs)


def _for_any_device(original: Any, stand_in: type) -> type:
    """Makes torch.Stream or torch.Event, whose first argument is a device and by default the GPU."""

    class Kind(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, (original, stand_in))

    def new(cls: type, device: object = None, *args: object, **kwargs: object) -> Any:
        if cls is not generic:
            return original.__new__(cls)
        if device is None or is_cuda_device(device):
            return stand_in(**kwargs)
        return original(device, *args, **kwargs)

    generic = Kind(original.__name__, (original,), {"__new__": new})
    return generic


def install() -> None:
    # Device tensors draw from the CPU's generator, so seeding the GPU seeds that.
    generator = torch.default_generator
    _replace_in_package(
        torch.cuda,
        **_replacements(),
        init=_constant(None),
        is_initialized=_constant(True),
        current_device=_constant(0),
        set_device=_check_device,
        device=_SelectDevice,
        device_of=lambda tensor: _SelectDevice(None),
        get_device_properties=get_device_properties,
        get_arch_list=lambda: ["sm_{}{}".format(*cuda.capability())],
        is_bf16_supported=_constant(True),
        is_tf32_supported=_constant(True),
        is_current_stream_capturing=_constant(False),
        mem_get_info=lambda device=None: (_total_memory() - usage.now, _total_memory()),
        reset_max_memory_allocated=_reset_peak,
        memory_summary=lambda *args, **kwargs: f"{usage.now:,} bytes are allocated, and the peak is {usage.peak:,}.",
        _sleep=lambda cycles: streams.unsimulated.add("_sleep"),
        ipc_collect=_constant(None),
        Event=streams.Event,
        Stream=streams.Stream,
        ExternalStream=_ExternalStream,
        stream=_select_stream,
        StreamContext=_select_stream,
        default_stream=lambda device=None: streams.Stream(handle=0),
        default_generators=(generator,),
        manual_seed=generator.manual_seed,
        manual_seed_all=generator.manual_seed,
        seed=generator.seed,
        seed_all=_constant(None),
        initial_seed=generator.initial_seed,
        get_rng_state=lambda device=None: generator.get_state(),
        get_rng_state_all=lambda: [generator.get_state()],
        set_rng_state=lambda new_state, device=None: generator.set_state(new_state),
        set_rng_state_all=lambda new_states: generator.set_state(*new_states),
    )
    _replace_in_package(
        torch.accelerator,
        **_replacements(),
        current_accelerator=_constant(torch.device("cuda")),
        current_device_index=_constant(0),
        set_device_index=_check_device,
        device_index=_SelectDevice,
    )
    vars(torch._C).update(_cuda_getCurrentRawStream=lambda device: streams.current.stream.cuda_stream)
    vars(torch).update(
        Stream=_for_any_device(torch.Stream, streams.Stream),
        Event=_for_any_device(torch.Event, streams.Event),
        get_device_module=lambda device=None, find=torch.get_device_module: find(device or "cuda"),
    )
    vars(torch.cuda.profiler).update(start=_constant(None), stop=_constant(None))
    for name in ("range_push", "range_pop", "range_start", "range_end", "mark"):
        setattr(torch.cuda.nvtx, name, _constant(0))
    torch.cuda.CUDAGraph.__new__ = _refuse_graphs  # type: ignore[method-assign]
