"""A Triton driver that loads and launches kernels on the simulated GPU."""

import contextvars
import ctypes
import math
import re
from collections.abc import Callable
from typing import Any

from triton.backends.nvidia.driver import CudaDriver
from triton.runtime import _allocation

from . import cuda, memory, parameters, streams, timing
from .cuda import U64, DeviceAttribute, FunctionAttribute, LaunchAttributeID

_MAX_PORTABLE_CLUSTER = 8
_LIMIT_PRINTF_FIFO_SIZE = 1
_SCRATCH_PARAMETERS = ("global_scratch", "profile_scratch")

# The CompiledKernel that is being loaded. Triton hands a driver only the cubin, and hopsim needs the PTX.
loading: contextvars.ContextVar[Any] = contextvars.ContextVar("loading")


class Launcher:
    """Launches one compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        names = [key if isinstance(key, str) else f"arg{key}" for key in source.signature]
        layouts = getattr(metadata, "tensordesc_meta", None) or ()
        self._arguments = parameters.plan(names, list(source.signature.values()), layouts)
        self.parameter_names = [*self._arguments.names, *_SCRATCH_PARAMETERS]
        self._metadata = metadata
        self._attributes: dict[LaunchAttributeID, tuple[int, ...]] = {}
        if metadata.num_ctas > 1:
            self._attributes[LaunchAttributeID.CLUSTER_DIMENSION] = (metadata.num_ctas, 1, 1)
        if metadata.launch_cooperative_grid:
            self._attributes[LaunchAttributeID.COOPERATIVE] = (1,)

    def __call__(
        self,
        grid_x: int,
        grid_y: int,
        grid_z: int,
        stream: int,
        function: int,
        packed_metadata: tuple[int, int, int],
        hook_metadata: object,
        enter_hook: Callable[[object], None] | None,
        exit_hook: Callable[[object], None] | None,
        *args: object,
    ) -> None:
        warps, cluster_size, shared_bytes = packed_metadata
        grid = (grid_x * cluster_size, grid_y, grid_z)
        scratch = self._allocate_scratch(math.prod(grid), stream)
        if enter_hook is not None:
            enter_hook(hook_metadata)
        values = self._arguments.encode(args) + [parameters.pointer(buffer, -1) for buffer in scratch]
        if math.prod(grid) > 0:
            attributes = dict(self._attributes)
            # After one of PyTorch's operations, a dependent launch overlaps that and not the last simulated kernel.
            if self._metadata.launch_pdl and stream not in streams.unsimulated.last_in:
                attributes[LaunchAttributeID.PROGRAMMATIC_STREAM_SERIALIZATION] = (1,)
            _launch(function, cuda.launch_config(grid, 32 * warps, shared_bytes, stream, attributes), values)
        if exit_hook is not None:
            exit_hook(hook_metadata)

    def _allocate_scratch(self, ctas: int, stream: int) -> list[object]:
        """Returns the buffers for a kernel's last two parameters, from the allocators that the program has set."""
        metadata = self._metadata
        needs = (
            (_allocation._allocator, metadata.global_scratch_size, metadata.global_scratch_align),
            (_allocation._profile_allocator, metadata.profile_scratch_size, metadata.profile_scratch_align),
        )
        return [allocator.get()(ctas * size, align, stream) if size else None for allocator, size, align in needs]


def _launch(function: int, config: cuda.LaunchConfig, values: list[bytes]) -> None:
    """Runs a kernel. A fault is raised here, at the line that caused it, and then cleared so that later tests run."""
    memory.mirrors.release_stale()
    streams.unsimulated.last_in.discard(config.stream)
    try:
        pointers = (ctypes.c_char_p * len(values))(*values)
        cuda.call("cuLaunchKernelEx", ctypes.byref(config), U64(function), pointers, None)
        cuda.call("hopsimKernelError")
    except cuda.CudaError:
        cuda.call("hopsimResetError")
        raise


class Utils:
    """What Triton and its users call through `driver.active.utils`."""

    def load_binary(self, name: str, cubin: bytes, shared_bytes: int, device: int) -> tuple[int, int, int, int, int]:
        """Returns the module, the function, its registers, its spilled words and its most threads."""
        kernel = loading.get(None)
        if kernel is None or "ptx" not in kernel.asm:
            cuda.refuse(f"the Triton kernel {name} was loaded from a cubin alone, and hopsim runs PTX")
        ptx, names = kernel.asm["ptx"], kernel._run.parameter_names
        _check_parameter_count(name, ptx, len(names))
        module = cuda.get(U64, "hopsimModuleLoad", name.encode(), ptx.encode(), cubin, U64(len(cubin)))
        function = cuda.get(U64, "cuModuleGetFunction", U64(module), name.encode())
        cuda.call("hopsimNameParameters", U64(function), ",".join(names).encode())
        _allow(function, shared_bytes, kernel.metadata.num_ctas)
        return (
            module,
            function,
            cuda.function_attribute(function, FunctionAttribute.NUM_REGS),
            cuda.function_attribute(function, FunctionAttribute.LOCAL_SIZE_BYTES) // 4,
            cuda.function_attribute(function, FunctionAttribute.MAX_THREADS_PER_BLOCK),
        )

    def unload_module(self, module: int) -> None:
        cuda.call("cuModuleUnload", U64(module))

    def get_device_properties(self, device: int) -> dict[str, int]:
        attributes = {
            "max_shared_mem": DeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            "max_num_regs": DeviceAttribute.MAX_REGISTERS_PER_BLOCK,
            "multiprocessor_count": DeviceAttribute.MULTIPROCESSOR_COUNT,
            "warpSize": DeviceAttribute.WARP_SIZE,
            "sm_clock_rate": DeviceAttribute.CLOCK_RATE,
            "mem_clock_rate": DeviceAttribute.MEMORY_CLOCK_RATE,
            "mem_bus_width": DeviceAttribute.GLOBAL_MEMORY_BUS_WIDTH,
        }
        return {name: cuda.device_attribute(attribute) for name, attribute in attributes.items()}

    def cuOccupancyMaxActiveClusters(self, function: int, shared_bytes: int, cluster_size: int) -> int:
        """Counts clusters of CTAs of four warps, as Triton's own driver does."""
        _allow(function, shared_bytes, cluster_size)
        cluster = (cluster_size, 1, 1)
        config = cuda.launch_config(cluster, 128, shared_bytes, 0, {LaunchAttributeID.CLUSTER_DIMENSION: cluster})
        return int(cuda.get(ctypes.c_int, "cuOccupancyMaxActiveClusters", U64(function), ctypes.byref(config)))

    def set_printf_fifo_size(self, size: int) -> None:
        cuda.call("cuCtxSetLimit", _LIMIT_PRINTF_FIFO_SIZE, U64(size))


def _allow(function: int, shared_bytes: int, cluster_size: int) -> None:
    """Opts in to what CUDA does not allow a kernel by default."""
    cuda.call("cuFuncSetAttribute", U64(function), FunctionAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
    if cluster_size > _MAX_PORTABLE_CLUSTER:
        cuda.call("cuFuncSetAttribute", U64(function), FunctionAttribute.NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)


def _check_parameter_count(name: str, ptx: str, expected: int) -> None:
    """Guards against a Triton that passes its arguments in another way, where a launch would read past them.

    PTX that overrides the compiler's may leave out the scratch buffers, which come last.
    """
    entry = re.search(rf"\.entry\s+{re.escape(name)}\s*\(([^)]*)\)", ptx)
    declared = entry[1].count(".param") if entry else 0
    if not expected - len(_SCRATCH_PARAMETERS) <= declared <= expected:
        cuda.refuse(f"the Triton kernel {name} has {declared} parameters, where hopsim's launcher passes {expected}")


class Driver(CudaDriver):  # type: ignore[misc]
    """Triton's CUDA driver, less everything that is compiled against libcuda. Making one does not start a GPU."""

    def __init__(self) -> None:
        self.utils = Utils()
        self.launcher_cls = Launcher

    @staticmethod
    def is_active() -> bool:
        return True

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: int) -> None:
        if device != 0:
            raise RuntimeError(f"invalid device ordinal: hopsim simulates one GPU, so there is no device {device}")

    def get_device_capability(self, device: int = 0) -> tuple[int, int]:
        return cuda.capability()

    def get_current_stream(self, device: int = 0) -> int:
        return streams.current.stream.cuda_stream

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return timing.time_config

    def get_empty_cache_for_benchmark(self) -> None:
        """Returns nothing, because clear_cache needs no tensor."""

    def clear_cache(self, cache: object) -> None:
        timing.flush_l2()
