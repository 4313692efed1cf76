"""Runs pairs of kernels that share a tensor, each pair ordered in its own way, or not at all.

Each case has a consumer that is named after it, so that hopsim's table says which cases have findings.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.cuda import Stream
from triton.testing import do_bench


@triton.jit
def produce(data: tl.tensor) -> None:
    tl.extra.cuda.gdc_launch_dependents()
    tl.store(data + tl.arange(0, 32), 1.0)


@triton.jit(repr=lambda specialization: specialization.constants["CASE"])
def consume(data: tl.tensor, out: tl.tensor, CASE: tl.constexpr, WAIT: tl.constexpr) -> None:
    if WAIT:
        tl.extra.cuda.gdc_wait()
    tl.store(out + tl.arange(0, 32), tl.load(data + tl.arange(0, 32)))


def zeros() -> Tensor:
    return torch.zeros(32, device="cuda")


def two_streams(case: str, between: Callable[[Stream, Stream, Tensor], object], second: Stream | None = None) -> None:
    """Calls `between` after the first kernel, while that one's stream is current."""
    data, out, first, second = zeros(), zeros(), Stream(), second or Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(first):
        produce[(1,)](data, num_warps=1)
        between(first, second, data)
    with torch.cuda.stream(second):
        consume[(1,)](data, out, case, False, num_warps=1)


def dependent_launch(case: str, *, wait: bool, between: Callable[[Tensor], object] = lambda data: None) -> None:
    data, out = zeros(), zeros()
    produce[(1,)](data, num_warps=1)
    between(data)
    consume[(1,)](data, out, case, wait, launch_pdl=True, num_warps=1)


def temporaries(case: str) -> None:
    """PyTorch does not give one stream's freed memory to another."""
    for stream in (Stream(), Stream()):
        with stream:
            consume[(1,)](zeros(), zeros(), case, False, num_warps=1)


class Saving(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor) -> Tensor:
        ctx.data = zeros()
        produce[(1,)](ctx.data, num_warps=1)
        return tensor * 2

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        out = zeros()
        consume[(1,)](ctx.data, out, "backward", False, num_warps=1)
        return out


def backward() -> None:
    """PyTorch runs a backward step in the stream of its forward step."""
    with Stream():
        loss: Any = Saving.apply(zeros().requires_grad_()).sum()
    loss.backward()


def read_in_default_stream(data: Tensor) -> None:
    with torch.cuda.default_stream():
        data.tolist()


ORDERINGS: dict[str, Callable[[Stream, Stream, Tensor], object]] = {
    "unordered": lambda first, second, data: None,
    "wrong_way": lambda first, second, data: first.wait_stream(second),
    "unrecorded_event": lambda first, second, data: second.wait_event(torch.cuda.Event()),
    "wrong_stream": lambda first, second, data: read_in_default_stream(data),
    "arithmetic": lambda first, second, data: (2 * data[1:] + zeros()[1:]).sum().half(),
    "non_blocking_copy": lambda first, second, data: data.to("cpu", non_blocking=True),
    "wait_stream": lambda first, second, data: second.wait_stream(first),
    "wait_event": lambda first, second, data: second.wait_event(first.record_event()),
    "event_wait": lambda first, second, data: first.record_event().wait(second),
    "event_query": lambda first, second, data: first.record_event().query(),
    "event_synchronize": lambda first, second, data: first.record_event().synchronize(),
    "stream_query": lambda first, second, data: first.query(),
    "stream_synchronize": lambda first, second, data: first.synchronize(),
    "synchronize": lambda first, second, data: torch.cuda.synchronize(),
    "item": lambda first, second, data: data[0].item(),
    "cpu": lambda first, second, data: data.cpu(),
    "copy_": lambda first, second, data: torch.zeros(32).copy_(data),
    "cuda": lambda first, second, data: torch.zeros(32).cuda(),
    "tensor": lambda first, second, data: torch.tensor([1], device="cuda"),
    "printing": lambda first, second, data: str(data),
    "condition": lambda first, second, data: bool(data.any()),
    "allclose": lambda first, second, data: torch.allclose(data, data),
    "mask": lambda first, second, data: data[data > 0],
    "where": lambda first, second, data: torch.where(data > 0),
    "slice": lambda first, second, data: data[: data.sum().int()],
    "save": lambda first, second, data: torch.save(data, io.BytesIO()),
    "do_bench": lambda first, second, data: do_bench(lambda: produce[(1,)](data, num_warps=1)),
}

for name, ordering in ORDERINGS.items():
    two_streams(name, ordering)
two_streams("default_stream", ORDERINGS["unordered"], torch.cuda.default_stream())
dependent_launch("no_gdc_wait", wait=False)
dependent_launch("gdc_wait", wait=True)
dependent_launch("operation_between", wait=False, between=lambda data: data.sin())
temporaries("temporaries")
backward()
