"""Benchmarks, events and the autotuner."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from triton.testing import do_bench, do_bench_cudagraph

ELEMENTS = 1 << 20
HBM_BYTES_PER_MS = 3.35e9  # The H100 SXM's data sheet.


@triton.jit
def double(src: tl.tensor, dst: tl.tensor, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(dst + i, 2 * tl.load(src + i))


@pytest.fixture
def launch() -> Callable[[], object]:
    src, dst = torch.ones(ELEMENTS, device="cuda"), torch.empty(ELEMENTS, device="cuda")
    return lambda: double[(ELEMENTS // 1024,)](src, dst, 1024)


def between_events(fn: Callable[[], object]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    fn()
    end.record()
    torch.cuda.synchronize()
    return float(start.elapsed_time(end))


def test_do_bench_predicts_a_cold_launch(launch: Callable[[], object]) -> None:
    cold = do_bench(launch)
    assert 4 * ELEMENTS / HBM_BYTES_PER_MS < cold < 0.02
    assert do_bench(launch, quantiles=[0.5, 0.2, 0.8]) == pytest.approx([cold] * 3, rel=0.02)
    assert do_bench_cudagraph(launch) < 0.95 * cold


def test_filling_a_large_tensor_empties_l2(launch: Callable[[], object]) -> None:
    launch()
    warm = between_events(launch)
    torch.empty(64 << 20, dtype=torch.int8, device="cuda").zero_()
    assert between_events(launch) > 1.05 * warm


def test_pytorch_has_no_time(launch: Callable[[], object]) -> None:
    x = torch.ones(8, device="cuda")
    assert math.isnan(do_bench(lambda: x + x)) and math.isnan(do_bench(lambda: None))
    assert math.isnan(between_events(lambda: x.add_(1)))
    assert between_events(lambda: torch.empty_like(x).view(2, 4)) == pytest.approx(between_events(lambda: None))
    assert do_bench(lambda: (x.sin(), launch())) == pytest.approx(do_bench(launch), rel=0.02)


def test_autotuner_launches_each_config_once_and_keeps_nothing_on_disk() -> None:
    launched = []
    configs = [triton.Config({"BLOCK": block}, num_warps=warps) for block, warps in ((32, 1), (1024, 4))]
    tuned = triton.autotune(configs, key=["src"], cache_results=True)(double)
    src, dst = torch.ones(ELEMENTS // 4, device="cuda"), torch.empty(ELEMENTS // 4, device="cuda")

    def grid(meta: dict[str, int]) -> tuple[int]:
        launched.append(meta["BLOCK"])
        return (src.numel() // meta["BLOCK"],)

    tuned[grid](src, dst)
    assert launched == [32, 1024, 1024] and torch.equal(dst, 2 * src)
    cache = Path(os.environ["TRITON_CACHE_DIR"])
    assert list(cache.glob("*/double.ptx")) and not list(cache.glob("*/*.autotune.json"))


@triton.jit
def dot_rows(a: tl.tensor, out: tl.tensor, steps: tl.tensor) -> None:
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros([64, 64], tl.float32)
    for step in range(steps):
        rows = tl.load(a + step * 4096 + tile)
        total = tl.dot(rows, rows.T, total)
    tl.store(out + tile, total)


def test_autotuner_skips_a_config_that_needs_too_much_shared_memory() -> None:
    a, out = torch.ones(2, 64, 64, dtype=torch.float16, device="cuda"), torch.empty(64, 64, device="cuda")
    with pytest.raises(triton.OutOfResources, match="shared memory"):
        dot_rows[(1,)](a, out, 2, num_stages=30)
    tuned = triton.autotune([triton.Config({}, num_stages=stages) for stages in (30, 2)], key=[])(dot_rows)
    tuned[(1,)](a, out, 2)
    assert tuned.best_config.num_stages == 2 and (out == 128).all()
