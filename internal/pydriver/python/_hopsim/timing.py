"""Streams, events and benchmarks, in predicted time.

PyTorch's own operations run on the CPU and are not simulated, so they have no predicted time. An interval that holds
only such operations measures NaN, and one that also holds kernels measures the kernels. A note says so.
"""

import collections
import ctypes
import functools
import math
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import cuda
from .cuda import U64


class UnsimulatedWork:
    """The PyTorch operations that have run on device tensors."""

    def __init__(self) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self.since_launch = False

    def add(self, name: str) -> None:
        self.counts[name] += 1
        self.since_launch = True


unsimulated = UnsimulatedWork()


class Stream:
    """Stands in for torch.cuda.Stream. All work is finished when its call returns, so there is nothing to wait for."""

    device_index = 0

    def __init__(self, device: object = None, priority: int = 0, *, handle: int | None = None) -> None:
        self.priority = priority
        self.cuda_stream: int = cuda.get(U64, "cuStreamCreate", 0) if handle is None else handle
        self._outer: list[Stream] = []

    @property
    def device(self) -> object:
        import torch

        return torch.device("cuda", 0)

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return False

    def synchronize(self) -> None:
        cuda.call("cuStreamSynchronize", U64(self.cuda_stream))

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: "Event") -> None:
        pass

    def wait_stream(self, stream: "Stream") -> None:
        pass

    def __enter__(self) -> "Stream":
        self._outer.append(current.stream)
        current.stream = self
        return self

    def __exit__(self, *exception: object) -> None:
        current.stream = self._outer.pop()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.cuda_stream == self.cuda_stream

    def __hash__(self) -> int:
        return self.cuda_stream


class _Current(threading.local):
    stream = Stream(handle=0)


current = _Current()
os.register_at_fork(after_in_child=lambda: vars(current).clear())


class Event:
    """Stands in for torch.cuda.Event."""

    def __init__(self, enable_timing: bool = False, *flags: bool, **named_flags: bool) -> None:
        self.cuda_event = 0
        self._timed = enable_timing
        self._process = os.getpid()
        self._unsimulated = unsimulated.counts.copy()

    def __del__(self) -> None:
        if self.cuda_event and self._process == os.getpid():
            cuda.call("cuEventDestroy_v2", U64(self.cuda_event))

    def record(self, stream: Stream | None = None) -> None:
        self.cuda_event = self.cuda_event or cuda.get(U64, "cuEventCreate", 0)
        cuda.call("cuEventRecord", U64(self.cuda_event), U64((stream or current.stream).cuda_stream))
        self._unsimulated = unsimulated.counts.copy()

    def query(self) -> bool:
        return True

    def wait(self, stream: Stream | None = None) -> None:
        pass

    def synchronize(self) -> None:
        if self.cuda_event:
            cuda.call("cuEventSynchronize", U64(self.cuda_event))

    def elapsed_time(self, end_event: "Event") -> float:
        """Returns the predicted milliseconds from this event to a later one."""
        if not (self._timed and end_event._timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if not (self.cuda_event and end_event.cuda_event):
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        milliseconds = self.simulated_time(end_event)
        left_out = ", ".join(sorted(end_event._unsimulated - self._unsimulated))
        if not left_out:
            return milliseconds
        if _holds_no_work(milliseconds):
            cuda.note(f"PyTorch's operations are not simulated, so the time of these is given as NaN: {left_out}")
            return math.nan
        cuda.note(f"PyTorch's operations are not simulated, so a measured time leaves these out: {left_out}")
        return milliseconds

    def simulated_time(self, end_event: "Event") -> float:
        return float(cuda.get(ctypes.c_float, "cuEventElapsedTime", U64(self.cuda_event), U64(end_event.cuda_event)))


def flush_l2() -> None:
    cuda.call("hopsimFlushL2")


def _holds_no_work(milliseconds: float) -> bool:
    """Reports whether an interval is only the cost of its events."""
    return math.isclose(milliseconds, _empty_interval(), rel_tol=1e-3)


@functools.cache
def _empty_interval() -> float:
    start, end = _between_events(lambda: None)
    return start.simulated_time(end)


def _between_events(fn: Callable[[], object]) -> tuple[Event, Event]:
    start, end = Event(enable_timing=True), Event(enable_timing=True)
    start.record()
    fn()
    end.record()
    return start, end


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
    for tensor in grad_to_none or ():
        tensor.grad = None
    if cold:
        flush_l2()
    start, end = _between_events(fn)
    milliseconds = start.elapsed_time(end)
    if _holds_no_work(milliseconds):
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
    start, end = _between_events(kernel_call)
    return [start.simulated_time(end)] * len(quantiles)
