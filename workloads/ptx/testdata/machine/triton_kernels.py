"""Triton kernels. Run as a script, it writes NAME.ptx for each and prints its shared memory."""

from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def rms_norm(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    at = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    v = tl.load(x + at)
    tl.store(out + at, v * tl.rsqrt(tl.sum(v * v) / 2048 + 1e-6) * tl.load(x + n + tl.arange(0, 2048)))


@triton.jit
def column_sums(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    columns = tl.program_id(0) * 64 + tl.arange(0, 64)
    total = tl.zeros([32, 64], tl.float32)
    for row in range(0, n // 16, 32):
        total += tl.load(x + (row + tl.arange(0, 32))[:, None] * 128 + columns[None, :])
    tl.store(out + columns, tl.sum(total, axis=0))


@triton.jit
def exact_product(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    rows, columns, k = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64), tl.arange(0, 16)
    total = tl.zeros([64, 64], tl.float32)
    for first in range(0, n // 32, 16):
        a = tl.load(x + rows[:, None] * 128 + first + k[None, :])
        b = tl.load(x + 16384 + (first + k[:, None]) * 64 + columns[None, :])
        total += tl.dot(a, b, input_precision="ieee")
    tl.store(out + rows[:, None] * 64 + columns[None, :], total)


@triton.jit
def swap_halves(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    rows, columns = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64)
    tile = tl.load(x + rows[:, None] * 64 + columns[None, :])
    tl.store(out + columns[None, :] * (n // 32) + rows[:, None], tile * tl.sigmoid(tile))


@triton.jit
def scores(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    rows, k = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 64)
    q = tl.load(x + rows[:, None] * 64 + k[None, :]).to(tl.float16)
    most = tl.full([128], -1e30, tl.float32)
    for first in range(0, n // 16, 64):
        keys = tl.load(x + 16384 + (first + k[None, :]) * 64 + k[:, None]).to(tl.float16)
        most = tl.maximum(most, tl.max(tl.dot(q, keys), axis=1))
    tl.store(out + rows, most)


# The kernels from here on were written after the passes were finished.


@triton.jit
def cross_entropy(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    at = tl.arange(0, 4096)
    v = tl.load(x + tl.program_id(0) * n + at, mask=at < n - 3, other=-1e30)
    most = tl.max(v)
    tl.store(out + tl.program_id(0), tl.log(tl.sum(tl.exp(v - most))) + most)


@triton.jit
def rotary(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    rows, half = tl.program_id(0) * 16 + tl.arange(0, 16)[:, None], tl.arange(0, 64)[None, :]
    low, high = tl.load(x + rows * 128 + half), tl.load(x + rows * 128 + 64 + half)
    cos, sin = tl.load(x + n + rows * 64 + half), tl.load(x + 2 * n + rows * 64 + half)
    tl.store(out + rows * 128 + half, low * cos - high * sin)
    tl.store(out + rows * 128 + 64 + half, high * cos + low * sin)


@triton.jit
def running_sums(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    carry = 0.0
    for first in range(0, n, 1024):
        at = tl.program_id(0) * n + first + tl.arange(0, 1024)
        v = tl.load(x + at)
        tl.store(out + at, tl.cumsum(v) + carry)
        carry += tl.sum(v)


@triton.jit
def sorted_rows(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(out + at, tl.sort(tl.load(x + at)))


@triton.jit
def fast_product(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    rows, columns, k = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 128), tl.arange(0, 32)
    total = tl.zeros([128, 128], tl.float32)
    for first in range(0, n // 32, 32):
        a = tl.load(x + rows[:, None] * 128 + first + k[None, :])
        b = tl.load(x + 32768 + columns[None, :] * 128 + first + k[:, None])
        total = tl.dot(a, b, total)
    tl.store(out + rows[:, None] * 128 + columns[None, :], tl.maximum(total, 0))


@triton.jit
def quantise(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)
    at = rows[:, None] * 128 + tl.arange(0, 128)[None, :]
    v = tl.load(x + at)
    scale = tl.max(tl.abs(v), axis=1) / 127
    tl.store(out.to(tl.pointer_type(tl.int8)) + at, (v / scale[:, None]).to(tl.int8))
    tl.store(out + n + rows, scale)


@triton.jit
def outer_sums(out: tl.tensor, x: tl.tensor, n: tl.tensor) -> None:
    rows, columns = tl.program_id(0) * 32 + tl.arange(0, 32), tl.arange(0, 128)
    tile = tl.load(x + rows[:, None] * 128 + columns[None, :])
    centred = tile - tl.sum(tile, axis=0)[None, :] / 32 - tl.sum(tile, axis=1)[:, None] / 128
    tl.store(out + rows[:, None] * 128 + columns[None, :], centred)


def build(kernel: Any) -> None:
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(3)}
    source = ASTSource(kernel, {"out": "*fp32", "x": "*fp32", "n": "i32"}, attrs=aligned)
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 8})
    Path(kernel.__name__ + ".ptx").write_text(compiled.asm["ptx"])
    print(kernel.__name__, "shared:", compiled.metadata.shared)


if __name__ == "__main__":
    for each in (rms_norm, column_sums, exact_product, swap_halves, scores):
        build(each)
    for each in (cross_entropy, rotary, running_sums, sorted_rows, fast_product, quantise, outer_sums):
        build(each)
