"""Kernels of Triton and Gluon, checked against PyTorch."""

from __future__ import annotations

import multiprocessing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor as GluonDescriptor
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def copy(src: tl.tensor, dst: tl.tensor, n: tl.tensor) -> None:
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(dst + i, tl.load(src + i, i < n), i < n)


def copied(src: Tensor, **options: object) -> Tensor:
    dst = torch.empty_like(src)
    copy[(triton.cdiv(src.numel(), 128),)](src, dst, src.numel(), **options)
    return dst


@pytest.mark.parametrize("name", ["bool", "int8", "uint16", "int64", "bfloat16", "float64", "float8_e4m3fn"])
def test_dtypes(name: str) -> None:
    src = torch.arange(200, device="cuda").to(getattr(torch, name))
    assert torch.equal(copied(src).view(torch.uint8), src.view(torch.uint8))


def test_views_share_their_storage() -> None:
    whole = torch.arange(12.0, device="cuda")
    assert whole[5:].data_ptr() == whole.data_ptr() + 20 == whole.untyped_storage().data_ptr() + 20
    copy[(1,)](whole[1:], whole.view(3, 4)[2], 3)
    assert whole.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 11]


def test_reinterpreted_and_pinned_tensors() -> None:
    src, dst = torch.arange(200.0).pin_memory(), torch.zeros(200, dtype=torch.int32, device="cuda")
    copy[(2,)](src, triton.reinterpret(dst, tl.float32), 200)
    assert src.is_pinned() and not src.is_cuda and torch.equal(dst.view(torch.float32).cpu(), src)


def test_a_cpu_tensor_is_rejected() -> None:
    with pytest.raises(ValueError, match=r"Pointer argument \(at 1\) cannot be accessed from Triton \(cpu tensor\?\)"):
        copy[(2,)](torch.zeros(200, device="cuda"), torch.zeros(200), 200)


def test_an_empty_grid_does_nothing() -> None:
    assert copied(torch.zeros(0, device="cuda")).shape == (0,)


def test_a_resized_tensor_is_followed() -> None:
    src = torch.ones(200, device="cuda")
    copied(src)
    assert copied(src.resize_(1000).fill_(2)).tolist() == [2] * 1000


def test_a_loop_reuses_addresses_and_sees_new_data() -> None:
    addresses = set()
    for value in range(6):
        result = copied(torch.full((200,), float(value), device="cuda"))
        assert result.tolist() == [value] * 200
        addresses.add(result.data_ptr())
    assert len(addresses) <= 3


class Pair(NamedTuple):
    out: Tensor
    value: int


@triton.jit
def store_scalars(
    out: tl.tensor,
    flag: tl.tensor,
    small: tl.int8,
    negative: tl.tensor,
    one: tl.tensor,
    large: tl.tensor,
    absent: tl.tensor,
    half: tl.float16,
    brain: tl.bfloat16,
    single: tl.tensor,
    double: tl.float64,
    pair: tl.tuple,
) -> None:
    values = (flag, small, negative, large, half, brain, single, double)
    for i in tl.static_range(8):
        tl.store(out + i * one, values[i].to(tl.float64))
    tl.store(pair.out, pair.value)


def test_scalars_and_tuples() -> None:
    out = torch.zeros(9, dtype=torch.float64, device="cuda")
    store_scalars[(1,)](out, True, 100, -7, 1, 1 << 40, None, 1.5, -2.5, 0.25, 0.1, Pair(out[8:], 42))
    assert out.tolist() == [1, 100, -7, 1 << 40, 1.5, -2.5, 0.25, 0.1, 42]


@triton.jit
def number_rows(table: tl.tensor) -> None:
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(row + tl.arange(0, 32), tl.program_id(0) + 1.0)


def test_a_table_of_pointers() -> None:
    rows = [torch.zeros(32, device="cuda") for _ in range(3)]
    number_rows[(3,)](torch.tensor([row.data_ptr() for row in rows], device="cuda"))
    assert [row.tolist() for row in rows] == [[value] * 32 for value in (1, 2, 3)]


@triton.jit
def transpose(src: tl.tensor_descriptor, dst: tl.tensor_descriptor) -> None:
    row, column = tl.program_id(0) * 32, tl.program_id(1) * 32
    dst.store([column, row], src.load([row, column]).T)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_host_descriptors(dtype: torch.dtype) -> None:
    src = torch.randn(40, 192, dtype=dtype, device="cuda")[:, 64:160]
    dst = torch.zeros(96, 64, dtype=dtype, device="cuda")
    transpose[2, 3](TensorDescriptor.from_tensor(src, [32, 32], "nan"), TensorDescriptor.from_tensor(dst, [32, 32]))
    assert torch.equal(dst[:, :40], src.T) and dst[:, 40:].isnan().all()


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, SIZE: tl.constexpr) -> None:
    a_tiles = tl.make_tensor_descriptor(a, [SIZE, SIZE], [SIZE, 1], [SIZE, 64])
    b_tiles = tl.make_tensor_descriptor(b, [SIZE, SIZE], [SIZE, 1], [64, SIZE])
    total = tl.zeros([SIZE, SIZE], tl.float32)
    for k in range(0, SIZE, 64):
        total = tl.dot(a_tiles.load([0, k]), b_tiles.load([k, 0]), total)
    i = tl.arange(0, SIZE)
    tl.store(c + i[:, None] * SIZE + i[None, :], total)


@pytest.mark.parametrize("cluster_size", [1, 2])
def test_device_descriptors_use_the_allocator(cluster_size: int) -> None:
    a, b = (torch.randint(-3, 4, (128, 128), device="cuda").half() for _ in range(2))
    c = torch.empty(128, 128, device="cuda")
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    matmul[(1,)](a, b, c, 128, num_ctas=cluster_size)
    assert torch.equal(c, a.float() @ b.float())


@triton.jit
def add_rows(src: tl.tensor, dst: tl.tensor) -> None:
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.store(dst + rows, tl.sum(tl.load(src + rows[:, None] * 32 + tl.arange(0, 32)[None, :]), axis=1))


def test_clusters() -> None:
    src = torch.arange(3 * 1024, dtype=torch.int32, device="cuda")
    assert torch.equal(copied(src, num_ctas=2), src)
    sums = torch.zeros(96, dtype=torch.int32, device="cuda")
    add_rows[(3,)](src, sums, num_ctas=2)
    assert sums.tolist() == src.view(96, 32).sum(dim=1).tolist()


def test_a_cooperative_grid_must_fit() -> None:
    src = torch.ones(256, device="cuda")
    assert torch.equal(copied(src, launch_cooperative_grid=True), src)
    with pytest.raises(RuntimeError, match="cooperative"):
        copy[(132 * 32 + 1,)](src, src.clone(), 256, launch_cooperative_grid=True)


@triton.jit
def add_least(data: tl.tensor, SIZE: tl.constexpr) -> None:
    values = tl.load(data + tl.arange(0, SIZE))
    tl.store(data + tl.arange(0, SIZE), values + tl.min(values))


@pytest.mark.parametrize("size", [1, 32, 64])
def test_updating_a_small_tensor_in_place_is_no_race(size: int) -> None:
    """Several threads load each element, and one stores it."""
    data = torch.arange(5, 5 + size, dtype=torch.int32, device="cuda")
    add_least[(1,)](data, size)
    assert data.tolist() == list(range(10, 10 + size))


@triton.jit
def increment(data: tl.tensor) -> None:
    tl.extra.cuda.gdc_launch_dependents()
    tl.extra.cuda.gdc_wait()
    tl.store(data, tl.load(data) + 1)


def test_dependent_launches() -> None:
    data = torch.zeros(1, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(5):
            increment[(1,)](data, launch_pdl=True, num_warps=1)
    assert data.item() == 5


@gluon.jit
def copy_tile(src: tma.tensor_descriptor, dst: tma.tensor_descriptor) -> None:
    tile = gl.allocate_shared_memory(src.dtype, src.block_type.shape, src.layout)
    barrier = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(barrier, count=1)
    mbarrier.expect(barrier, src.block_type.nbytes)
    tma.async_copy_global_to_shared(src, [gl.program_id(0) * 16, 0], barrier, tile)
    mbarrier.wait(barrier, phase=0)
    tma.async_copy_shared_to_global(dst, [gl.program_id(0) * 16, 0], tile)
    tma.store_wait(0)


def test_gluon() -> None:
    src, dst = torch.randn(64, 32, device="cuda"), torch.empty(64, 32, device="cuda")
    layout = gl.NVMMASharedLayout.get_default_for([16, 32], gl.float32)
    copy_tile[(4,)](*(GluonDescriptor.from_tensor(tensor, [16, 32], layout) for tensor in (src, dst)))
    assert torch.equal(dst, src)


class Identity(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor) -> Tensor:
        return copied(tensor)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return copied(gradients[0].contiguous())


def test_kernels_in_a_backward_pass() -> None:
    x = torch.randn(200, device="cuda", requires_grad=True)
    Identity.apply(Identity.apply(x).square()).sum().backward()
    torch.testing.assert_close(x.grad, 2 * x)


def test_kernels_in_a_custom_operator() -> None:
    def plain_copy(src: Tensor) -> Tensor:
        return copied(src)

    operator = torch.library.triton_op("tests::copied", mutates_args=())(plain_copy)
    operator.register_autograd(lambda ctx, gradient: operator(gradient.contiguous()))
    x = torch.randn(200, device="cuda", requires_grad=True)
    operator(x).square().sum().backward()
    torch.testing.assert_close(x.grad, 2 * x)


@pytest.fixture
def hook_calls() -> Iterator[list[str]]:
    calls = []
    hooks = {
        triton.knobs.runtime.launch_enter_hook: lambda metadata: calls.append("enter " + metadata.get()["name"]),
        triton.knobs.runtime.launch_exit_hook: lambda metadata: calls.append("exit"),
    }
    for chain, hook in hooks.items():
        chain.add(hook)
    yield calls
    for chain, hook in hooks.items():
        chain.remove(hook)


def test_hooks_and_a_precompiled_kernel(hook_calls: list[str]) -> None:
    src, dst = torch.ones(200, device="cuda"), torch.zeros(200, device="cuda")
    kernel = copy.warmup(src, dst, 200, grid=(2,))
    kernel[2, 1, 1](src, dst, 200)
    assert torch.equal(dst, src) and hook_calls == ["enter copy", "exit"]
    assert 4 <= kernel.n_regs <= 32 and kernel.n_spills == 0


STORE_SEVEN = """
.version 8.0
.target sm_90a
.address_size 64
.visible .entry increment(.param .u64 data) {
    .reg .u64 address;
    ld.param.u64 address, [data];
    st.global.u32 [address], 7;
    ret;
}
"""


def test_overriding_ptx_may_leave_out_the_scratch_buffers(tmp_path: Path) -> None:
    path, data = tmp_path / "increment.ptx", torch.zeros(1, dtype=torch.int32, device="cuda")
    path.write_text(STORE_SEVEN)
    increment[(1,)](data, num_warps=1, ir_override=str(path))
    assert data.item() == 7


def check_copy(src: Tensor) -> None:
    assert copied(src).tolist() == src.tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_its_own_gpu() -> None:
    """CUDA cannot be used after a fork at all."""
    src = torch.arange(200.0, device="cuda")
    check_copy(src)
    child = multiprocessing.get_context("fork").Process(target=check_copy, args=(src,))
    child.start()
    child.join()
    assert child.exitcode == 0
    check_copy(src)
