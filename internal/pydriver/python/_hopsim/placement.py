"""Records which tensors count as being on the device.

Every tensor is a CPU tensor to PyTorch. One is on the device if its storage carries an Allocation, so views,
parameters and saved tensors need no tracking of their own.
"""

import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from . import memory

DEVICE = torch.device("cuda", 0)

_ATTRIBUTE = "_hopsim_allocation"


class Usage:
    """Bytes of device tensors, for torch.cuda.memory_allocated and its kin."""

    now = 0
    peak = 0

    def add(self, size: int) -> None:
        self.now += size
        self.peak = max(self.peak, self.now)


usage = Usage()


class Allocation:
    """Marks a storage that kernels may use. It lives as long as the storage does."""

    def __init__(self, storage: torch.UntypedStorage, *, pinned: bool = False) -> None:
        self.pinned = pinned
        self._storage = weakref.ref(storage)
        self._usage = usage  # The module may be gone when __del__ runs.
        self._counted = 0 if pinned else storage.nbytes()
        usage.add(self._counted)
        setattr(storage, _ATTRIBUTE, self)
        if pinned:
            memory.pinned.add(self)

    def __del__(self) -> None:
        self._usage.add(-self._counted)

    def nbytes(self) -> int:
        storage = self._storage()
        return 0 if storage is None else storage.nbytes()

    def host_address(self) -> int:
        storage = self._storage()
        return 0 if storage is None else _host_address(storage)


def _host_address(storage: torch.UntypedStorage) -> int:
    return int(torch._C.StorageBase.data_ptr(storage))  # type: ignore[attr-defined]


def storage_of(tensor: torch.Tensor) -> torch.UntypedStorage:
    """Returns a tensor's storage. One that has none, as a sparse one, is given an empty storage to carry the mark."""
    with torch._C.DisableTorchFunction():
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        if torch._C._has_storage(tensor):
            return tensor.untyped_storage()
    storage: torch.UntypedStorage = vars(tensor).setdefault("_hopsim_storage", torch.UntypedStorage())
    return storage


def is_device_storage(storage: object) -> bool:
    allocation = getattr(storage, _ATTRIBUTE, None)
    return allocation is not None and not allocation.pinned


def on_device(tensor: torch.Tensor) -> bool:
    return is_device_storage(storage_of(tensor))


def is_pinned(tensor: torch.Tensor) -> bool:
    allocation = getattr(storage_of(tensor), _ATTRIBUTE, None)
    return allocation is not None and allocation.pinned


def place(storage: torch.UntypedStorage, *, device: bool) -> None:
    """Puts a newly made storage on the device or on the host."""
    if device and not is_device_storage(storage):
        Allocation(storage)
    elif not device and is_device_storage(storage):
        delattr(storage, _ATTRIBUTE)


def tensors_in(values: Iterable[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from tensors_in(value)


def storage_data_ptr(storage: torch.UntypedStorage) -> int:
    """Stands in for UntypedStorage.data_ptr."""
    if is_device_storage(storage):
        return memory.mirrors.address(getattr(storage, _ATTRIBUTE))
    return _host_address(storage)


def data_ptr(tensor: torch.Tensor) -> int:
    """Stands in for Tensor.data_ptr."""
    with torch._C.DisableTorchFunction():
        address = torch._C.TensorBase.data_ptr(tensor)
    if address == 0:
        return 0
    storage = storage_of(tensor)
    return storage_data_ptr(storage) + address - _host_address(storage)


def is_cuda_device(device: Any) -> bool:
    """Reports whether a `device` argument names the GPU, and rejects any GPU but the first."""
    with torch._C.DisableTorchFunction():
        parsed = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if parsed.type == "cuda" and parsed.index not in (None, 0):
        raise RuntimeError(f"CUDA error: invalid device ordinal: hopsim simulates one GPU, so there is no {parsed}")
    return parsed.type == "cuda"
