"""Streams and events. Work is done when it is queued, but hopsim judges kernels by the order that these calls give."""

import collections
import ctypes
import functools
import math
import os
import threading
from collections.abc import Callable

from . import cuda
from .cuda import U64

_STREAM_NON_BLOCKING = 1
_EVENT_DISABLE_TIMING = 2


class Stream:
    """Stands in for torch.cuda.Stream. As in PyTorch, a new one does not wait for the default stream."""

    device_index = 0

    def __init__(self, device: object = None, priority: int = 0, *, handle: int | None = None) -> None:
        self.priority = priority
        self.cuda_stream: int = cuda.get(U64, "cuStreamCreate", _STREAM_NON_BLOCKING) if handle is None else handle
        self._outer: list[Stream] = []

    @property
    def device(self) -> object:
        import torch

        return torch.device("cuda", 0)

    def query(self) -> bool:
        cuda.call("cuStreamQuery", U64(self.cuda_stream))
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
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        self.wait_event(stream.record_event())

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


class Unsimulated:
    """The PyTorch operations that have run on device tensors. They have no time, and are not judged for races."""

    def __init__(self) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        # The streams whose latest work is such an operation.
        self.last_in: set[int] = set()

    def add(self, name: str) -> None:
        self.counts[name] += 1
        self.last_in.add(current.stream.cuda_stream)


unsimulated = Unsimulated()


def wait_for_current_stream() -> None:
    if cuda.started():
        current.stream.synchronize()


def wait_for_device() -> None:
    if cuda.started():
        cuda.call("cuCtxSynchronize")


class Event:
    """Stands in for torch.cuda.Event. As in PyTorch, one that was never recorded counts as complete."""

    def __init__(self, enable_timing: bool = False, *flags: bool, **named_flags: bool) -> None:
        self.cuda_event = 0
        self._timed = enable_timing
        self._process = os.getpid()
        self._unsimulated = unsimulated.counts.copy()

    def __del__(self) -> None:
        if self.cuda_event and self._process == os.getpid():
            cuda.call("cuEventDestroy_v2", U64(self.cuda_event))

    def record(self, stream: Stream | None = None) -> None:
        self.cuda_event = self.cuda_event or cuda.get(U64, "cuEventCreate", 0 if self._timed else _EVENT_DISABLE_TIMING)
        cuda.call("cuEventRecord", U64(self.cuda_event), U64((stream or current.stream).cuda_stream))
        self._unsimulated = unsimulated.counts.copy()

    def query(self) -> bool:
        if self.cuda_event:
            cuda.call("cuEventQuery", U64(self.cuda_event))
        return True

    def wait(self, stream: Stream | None = None) -> None:
        if self.cuda_event:
            cuda.call("cuStreamWaitEvent", U64((stream or current.stream).cuda_stream), U64(self.cuda_event), 0)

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
        if holds_no_work(milliseconds):
            cuda.note(f"PyTorch's operations are not simulated, so the time of these is given as NaN: {left_out}")
            return math.nan
        cuda.note(f"PyTorch's operations are not simulated, so a measured time leaves these out: {left_out}")
        return milliseconds

    def simulated_time(self, end_event: "Event") -> float:
        return float(cuda.get(ctypes.c_float, "cuEventElapsedTime", U64(self.cuda_event), U64(end_event.cuda_event)))


def holds_no_work(milliseconds: float) -> bool:
    """Reports whether an interval is only the cost of its events."""
    return math.isclose(milliseconds, _empty_interval(), rel_tol=1e-3)


@functools.cache
def _empty_interval() -> float:
    start, end = between_events(lambda: None)
    return start.simulated_time(end)


def between_events(fn: Callable[[], object]) -> tuple[Event, Event]:
    start, end = Event(enable_timing=True), Event(enable_timing=True)
    start.record()
    fn()
    end.record()
    return start, end
