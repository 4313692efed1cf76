"""Makes the mistake that its argument names."""

from __future__ import annotations

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def fill(values: tl.tensor) -> None:
    tl.store(values + tl.arange(0, 128), 1.0)


@triton.jit
def fill_through(table: tl.tensor) -> None:
    fill(tl.load(table).to(tl.pointer_type(tl.float32)))


@triton.jit
def wait_for(flag: tl.tensor) -> None:
    while tl.load(flag, volatile=True) == 0:
        pass


@triton.jit
def take_ticket(counter: tl.tensor, tickets: tl.tensor) -> None:
    ticket = tl.load(counter)
    tl.store(tickets + tl.arange(0, 128), ticket)
    tl.store(counter, ticket + 1)


def race() -> None:
    take_ticket[(1,)](torch.zeros(1, device="cuda"), torch.zeros(128, device="cuda"))


def overrun() -> None:
    fill[(1,)](torch.zeros(127, device="cuda"))


def dangling() -> None:
    table = torch.tensor([torch.zeros(128, device="cuda").data_ptr()], device="cuda")
    fill_through[(1,)](table)


def hang() -> None:
    wait_for[(1,)](torch.zeros(1, dtype=torch.int32, device="cuda"))


try:
    {"overrun": overrun, "dangling": dangling, "hang": hang, "race": race}[sys.argv[1]]()
except RuntimeError as error:
    print("caught:", error)
later = torch.zeros(128, device="cuda")
fill[(1,)](later)
print("later sum:", later.sum().item())
