"""Connects an imported Triton to the simulated GPU."""

import os
import sys
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import triton

from . import cuda, timing

_TESTED_VERSION = (3, 6)


def install() -> None:
    _check_version(triton.__version__)
    # These are imported only now, since an unsupported Triton may lack them.
    from triton._C.libtriton import nvidia
    from triton.compiler import CompiledKernel

    from .triton_driver import Driver

    triton.runtime.driver._default = Driver()
    triton.testing.do_bench = timing.do_bench
    triton.testing.do_bench_cudagraph = timing.do_bench_cudagraph
    triton.runtime.Autotuner.check_disk_cache = _tune_without_disk_cache
    CompiledKernel._init_handles = _loading_with_ptx(CompiledKernel._init_handles)
    nvidia.cublas.CublasLt = CublasLt


def _check_version(version: str) -> None:
    release = tuple(int(part) for part in version.split(".")[:2])
    tested = "{}.{}".format(*_TESTED_VERSION)
    if release < _TESTED_VERSION:
        cuda.refuse(f"Triton {version} is not supported; install Triton {tested}")
    if release > _TESTED_VERSION:
        cuda.note(f"Triton {version} is newer than {tested}, the version that hopsim supports, and may not work")


def _loading_with_ptx(init_handles: Callable[[Any], None]) -> Callable[[Any], None]:
    """Wraps CompiledKernel._init_handles, to tell the driver which kernel it is loading."""
    from .triton_driver import loading

    loaded: weakref.WeakSet[Any] = weakref.WeakSet()

    def load(kernel: Any) -> None:
        if kernel.module is not None:
            return
        loaded.add(kernel)
        token = loading.set(kernel)
        try:
            init_handles(kernel)
        finally:
            loading.reset(token)

    def forget_handles() -> None:
        """A forked child has a new device, on which each kernel must be loaded again."""
        for kernel in loaded:
            kernel.module = kernel.function = kernel._run = None

    os.register_at_fork(after_in_child=forget_handles)
    return load


def _tune_without_disk_cache(autotuner: object, key: object, configs: object, benchmark: Callable[[], None]) -> bool:
    """Keeps predicted times out of the cache that a run on a real GPU reads, and that run's times out of this one."""
    benchmark()
    return False


class CublasLt:
    """Stands in for Triton's binding to cuBLAS, its usual reference. PyTorch does the work, so it has no time."""

    def __init__(self, workspace: object) -> None:
        pass

    def matmul(self, a: Any, b_transposed: Any, out: Any) -> None:
        out.copy_(a.float() @ b_transposed.float().T)

    def gemm(self, a: Any, b_transposed: Any, c: Any, out: Any, alpha: float, beta: float) -> None:
        out.copy_(c.float().addmm(a.float(), b_transposed.float().T, alpha=alpha, beta=beta))


def refuse_profiler() -> None:
    def start(*args: object, **kwargs: object) -> NoReturn:
        cuda.refuse("the Proton profiler is not modelled; use do_bench, or the table that hopsim prints at the end")

    vars(sys.modules["triton.profiler.profile"]).update(start=start)


def refuse_interpreter() -> None:
    def run(*args: object, **kwargs: object) -> NoReturn:
        cuda.refuse("TRITON_INTERPRET is set, so kernels would not reach the simulated GPU; unset it")

    sys.modules["triton.runtime.interpreter"].GridExecutor.__call__ = run
