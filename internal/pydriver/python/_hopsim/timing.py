"""Benchmarks and autotuning, in predicted time.

PyTorch's own operations run on the CPU and are not simulated, so they have no predicted time. An interval that holds
only such operations measures NaN, and one that also holds kernels measures the kernels. A note says so.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import cuda
from .streams import between_events, holds_no_work, wait_for_device


def flush_l2() -> None:
    cuda.call("hopsimFlushL2")


def _benchmark(
    fn: Callable[[], object],
    grad_to_none: Iterable[Any] | None,
    quantiles: Sequence[float] | None,
    return_mode: str,
    *,
    cold: bool,
) -> float | list[float]:
    """Times the second of two calls. The first may autotune, and more would only repeat the same prediction."""
    if return_mode not in ("min", "max", "mean", "median", "all"):
        raise ValueError(f"return_mode must be min, max, mean, median or all, not {return_mode!r}")
    fn()
    wait_for_device()
    for tensor in grad_to_none or ():
        tensor.grad = None
    if cold:
        flush_l2()
    start, end = between_events(fn)
    wait_for_device()
    milliseconds = start.elapsed_time(end)
    if holds_no_work(milliseconds):
        cuda.note("a benchmark launched no kernel, so its time is given as NaN")
        milliseconds = math.nan
    if quantiles is not None:
        return milliseconds if len(quantiles) == 1 else [milliseconds] * len(quantiles)
    return [milliseconds] if return_mode == "all" else milliseconds


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """Stands in for triton.testing.do_bench, which starts each call with a cold L2."""
    return _benchmark(fn, grad_to_none, quantiles, return_mode, cold=True)


def do_bench_cudagraph(
    fn: Callable[[], object],
    rep: float = 20,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """Stands in for triton.testing.do_bench_cudagraph, which leaves L2 warm."""
    cuda.note("CUDA graphs are not modelled, so do_bench_cudagraph includes the cost of ordinary launches")
    return _benchmark(fn, grad_to_none, quantiles, return_mode, cold=False)


def time_config(kernel_call: Callable[[], object], *, quantiles: Sequence[float], **options: object) -> list[float]:
    """Times one of an autotuner's configs, in one launch. Its hooks' PyTorch operations do not affect the ranking."""
    flush_l2()
    start, end = between_events(kernel_call)
    wait_for_device()
    return [start.simulated_time(end)] * len(quantiles)
