"""PyTorch with no kernels. Each expectation is what a CUDA build of PyTorch does, unless it says otherwise."""

import copy
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

GPU = torch.device("cuda", 0)

MAKERS: dict[str, Callable[[], Tensor]] = {
    "name": lambda: torch.ones(2, 3, device="cuda"),
    "index": lambda: torch.ones(2, 3, device=0),
    "object": lambda: torch.ones(2, 3, device=GPU),
    "list": lambda: torch.tensor([[1.0] * 3] * 2, device="cuda:0"),
    "cuda": lambda: torch.ones(2, 3).cuda(),
    "to": lambda: torch.ones(2, 3).to("cuda", torch.float16),
    "to keyword": lambda: torch.ones(2, 3).to(device="cuda", non_blocking=True),
    "to other": lambda: torch.ones(2, 3).to(torch.ones(1, device="cuda")),
    "type_as": lambda: torch.ones(2, 3).type_as(torch.ones(1, device="cuda")),
    "type": lambda: torch.ones(2, 3).type("torch.cuda.HalfTensor"),
    "like": lambda: torch.ones_like(torch.ones(2, 3, device="cuda")),
    "like a host tensor": lambda: torch.ones_like(torch.ones(2, 3), device="cuda"),
    "new": lambda: torch.zeros(1, device="cuda").new_ones(2, 3),
    "numpy": lambda: torch.as_tensor(np.ones((2, 3)), device="cuda"),
    "arithmetic": lambda: torch.zeros(2, 3, device="cuda") + torch.tensor(1.0),
    "view": lambda: torch.ones(3, 4, device="cuda").T[1:3],
    "named tuple": lambda: torch.ones(2, 3, 4, device="cuda").max(dim=2).values,
    "cat": lambda: torch.cat([torch.ones(1, 3, device="cuda")] * 2),
    "fp8": lambda: torch.ones(2, 3, device="cuda").to(torch.float8_e4m3fn),
    "deepcopy": lambda: copy.deepcopy(torch.ones(2, 3, device="cuda")),
    "parameter": lambda: torch.nn.Parameter(torch.ones(2, 3, device="cuda")),
    "sparse": lambda: torch.ones(2, 3, device="cuda").to_sparse().to_dense(),
    "vmap": lambda: torch.vmap(lambda row: row + 1)(torch.zeros(2, 3, device="cuda")),
    "grad": lambda: torch.func.grad(lambda x: x.cpu().sum())(torch.zeros(2, 3, device="cuda")),
    "thread": lambda: ThreadPoolExecutor().submit(lambda: torch.zeros(2, 3, device="cuda") + 1).result(),
}


@pytest.mark.parametrize("how", MAKERS)
def test_tensor_is_on_the_device(how: str) -> None:
    tensor = MAKERS[how]()
    assert (tensor.device, tensor.is_cuda, tensor.is_cpu, tensor.get_device()) == (GPU, True, False, 0)
    assert tensor.cuda() is tensor
    assert tensor.cpu().device == torch.device("cpu")
    assert tensor.float().tolist() == [[1, 1, 1], [1, 1, 1]]


def test_host_tensors_stay_on_the_host() -> None:
    three = torch.tensor(3, device="cuda")
    host = torch.zeros(())
    host.copy_(three)
    for tensor in (host, host.view_as(three), torch.tensor([three]), torch.ones_like(three, device="cpu")):
        assert not tensor.is_cuda
    assert three.to("meta").device == torch.device("meta")


def test_moving_copies() -> None:
    array = np.zeros(3)
    there = torch.from_numpy(array).cuda().add_(1)
    torch.as_tensor(array, device="cuda").add_(1)
    there.cpu().add_(1)
    assert array.tolist() == [0, 0, 0] and there.tolist() == [1, 1, 1]
    with pytest.raises(TypeError, match="Use Tensor"):
        there.numpy()


def test_there_is_one_gpu() -> None:
    assert torch.cuda.device_count() == 1
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.ones(1, device="cuda:1")


def test_default_device() -> None:
    torch.set_default_device("cuda")
    try:
        assert torch.get_default_device() == GPU
        assert torch.ones(1).is_cuda and torch.nn.Linear(2, 2).weight.is_cuda
        assert not torch.ones(1, device="cpu").is_cuda and not torch.ones(1).cpu().is_cuda
        assert copy.deepcopy(torch.ones(1)).is_cuda
    finally:
        torch.set_default_device(None)
    with torch.device("cuda"):
        assert torch.arange(3).is_cuda
    assert not torch.ones(1).is_cuda


def test_printing() -> None:
    assert str(torch.ones(2, device="cuda")) == "tensor([1., 1.], device='cuda:0')"
    assert f"{torch.ones(1, device='cuda').half()}" == "tensor([1.], device='cuda:0', dtype=torch.float16)"
    assert str(torch.nn.Parameter(torch.ones(1, device="cuda"))).endswith("device='cuda:0', requires_grad=True)")
    assert f"{torch.ones((), device='cuda'):.2f}" == "1.00"


def test_seeds_and_generators() -> None:
    def draw(seed: int) -> list[float]:
        torch.cuda.manual_seed(seed)
        return torch.rand(4, device="cuda").tolist()

    assert draw(1) == draw(1) != draw(2)
    first, second = (torch.Generator(device="cuda").manual_seed(5) for _ in range(2))
    assert first.device.type == "cuda" and torch.Generator().device.type == "cpu"
    assert isinstance(first, torch.Generator) and isinstance(torch.default_generator, torch.Generator)
    assert torch.equal(torch.randn(4, device="cuda", generator=first), torch.randn(4, device="cuda", generator=second))


def test_empty_is_filled_with_nan() -> None:
    """A GPU leaves whatever was there."""
    for dtype in (torch.float64, torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2):
        tensor = torch.empty(5, dtype=dtype, device="cuda")
        assert tensor.float().isnan().all() and torch.empty_like(tensor).float().isnan().all()


class Split(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor) -> tuple[Tensor, Tensor]:
        return tensor * 2, tensor * 3

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        assert all(gradient.is_cuda for gradient in gradients)
        assert not gradients[0].cpu().is_cuda
        return 2 * gradients[0] + 3 * gradients[1] + torch.zeros(1, device="cuda")


def test_gradients_follow_their_tensors() -> None:
    host = torch.ones(3, requires_grad=True)
    used, _ = Split.apply(host.cuda())
    used[1:].sum().backward()
    assert host.grad is not None and not host.grad.is_cuda and host.grad.tolist() == [0, 2, 2]

    there = torch.ones(3, device="cuda", requires_grad=True)
    (gradient,) = torch.autograd.grad(torch.cat(Split.apply(there)).cpu().sum(), there)
    assert gradient.is_cuda and gradient.tolist() == [5, 5, 5]


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(reentrant: bool) -> None:
    x = torch.zeros(3, device="cuda", requires_grad=True)
    checkpoint(lambda x: Split.apply(x.exp())[0], x, use_reentrant=reentrant).sum().backward()
    assert x.grad is not None and x.grad.is_cuda and x.grad.tolist() == [2, 2, 2]


def test_training_a_module() -> None:
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.LayerNorm(4)).to("cuda")
    assert all(parameter.is_cuda for parameter in model.parameters())
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.1)
    inputs = torch.randn(8, 4, device="cuda")
    losses = []
    for _ in range(3):
        optimiser.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[2] < losses[0]
    assert not any(parameter.is_cuda for parameter in model.cpu().parameters())


def test_layer_norm_sums_gradients_in_float32() -> None:
    bias = torch.zeros(8, dtype=torch.float16, device="cuda", requires_grad=True)
    rows = torch.randn(20_000, 8, dtype=torch.float16, device="cuda")
    torch.nn.functional.layer_norm(rows, [8], torch.ones_like(bias), bias).sum().backward()
    assert bias.grad is not None and bias.grad.tolist() == [20_000] * 8  # A float16 sum of ones stops at 2,048.


def test_autocast_applies_to_the_device_only() -> None:
    host = torch.ones(2, 2)
    with torch.autocast("cuda", torch.bfloat16):
        assert (host.cuda() @ host.cuda()).dtype == torch.bfloat16
        assert (host @ host).dtype == torch.float32


def test_custom_operator_picks_the_kernel_for_the_device() -> None:
    @torch.library.custom_op("tests::where", mutates_args=(), device_types="cuda")
    def where(tensor: Tensor) -> Tensor:
        return torch.full((1,), int(tensor.is_cuda), device=tensor.device)

    assert where(torch.ones(1, device="cuda")).tolist() == [1]
    with pytest.raises(NotImplementedError, match="'CPU' backend"):
        where(torch.ones(1))
    where.register_kernel("cpu", lambda tensor: torch.full((1,), 7))
    assert where(torch.ones(1)).tolist() == [7] and where(torch.ones(1, device="cuda")).is_cuda


def test_saving_keeps_the_device() -> None:
    file = io.BytesIO()
    torch.save([torch.ones(2, device="cuda"), torch.ones(2)], file)
    for location, expected in ((None, [True, False]), ("cpu", [False, False]), ("cuda", [True, True])):
        file.seek(0)
        assert [tensor.is_cuda for tensor in torch.load(file, map_location=location)] == expected


def test_memory_statistics() -> None:
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    tensor = torch.zeros(1024, device="cuda")
    assert torch.cuda.memory_allocated() == before + 4096
    assert torch.cuda.memory.memory_allocated() == before + 4096
    del tensor
    assert torch.cuda.memory_stats()["allocated_bytes.all.peak"] == before + 4096
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (before, before + 4096)


def test_streams_and_events_of_any_device() -> None:
    stream = torch.Stream(device="cuda")
    with stream:
        assert torch.get_device_module().current_stream() == stream != torch.cuda.default_stream()
        event = torch.Event()
        event.record()
    assert event.query() and isinstance(event, torch.Event) and isinstance(torch.cuda.streams.Stream(), torch.Stream)
    assert (stream.device, torch.Stream(device="cpu").device) == (GPU, torch.device("cpu"))


def test_properties_are_those_of_an_h100() -> None:
    properties: Any = torch.cuda.get_device_properties("cuda")
    assert "H100" in torch.cuda.get_device_name() and torch.cuda.get_device_capability() == (9, 0)
    assert (properties.multi_processor_count, properties.warp_size) == (132, 32)
    assert (properties.shared_memory_per_block_optin, properties.L2_cache_size) == (227 << 10, 50 << 20)
    assert (properties.regs_per_multiprocessor, properties.max_threads_per_multi_processor) == (65536, 2048)
