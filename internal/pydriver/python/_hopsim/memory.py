"""Device addresses for tensors whose bytes stay in host memory.

A storage gets a mirror, which is device memory backed by the storage's own bytes, when its address is first needed.
"""

import collections
import contextlib
import os
import threading
import weakref
from dataclasses import dataclass
from typing import Protocol

from . import cuda
from .cuda import U64

_POINTER_ATTRIBUTE_DEVICE_POINTER = 3
_MAX_SPARE_MIRRORS = 256


class Storage(Protocol):
    def nbytes(self) -> int: ...
    def host_address(self) -> int: ...


@dataclass(frozen=True)
class _Mirror:
    address: int
    size: int
    host: int


class Mirrors:
    """The mirrors of one process.

    The address of a dead storage goes to the next storage of its size, as with PyTorch's caching allocator. hopsim
    answers a repeated launch from an earlier result only if the addresses are the same.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Starts afresh, as a forked child must: it has a new device."""
        self._lock = threading.RLock()
        self._live: dict[weakref.ref[Storage], _Mirror] = {}
        self._spare: collections.deque[_Mirror] = collections.deque()

    def address(self, storage: Storage) -> int:
        """Returns the device address of a storage's first byte, or 0 if it has no bytes."""
        with self._lock:
            key = weakref.ref(storage)
            mirror = self._live.get(key)
            if mirror is not None and _matches(mirror, storage):
                return mirror.address
            self.release_stale()
            if storage.nbytes() == 0:
                return 0
            self._live[key] = mirror = self._take(storage.host_address(), storage.nbytes())
            return mirror.address

    def holds(self, address: int) -> bool:
        with self._lock:
            return any(0 <= address - mirror.address < mirror.size for mirror in reversed(self._live.values()))

    def release_stale(self) -> None:
        """Detaches the mirrors of storages that have died or been resized. It must precede every launch.

        A kernel can reach any mirror through a table of pointers, and must never write to freed host memory.
        """
        with self._lock:
            for key, mirror in list(self._live.items()):
                storage = key()
                if storage is None or not _matches(mirror, storage):
                    del self._live[key]
                    cuda.call("hopsimMoveMirror", U64(mirror.address), None)
                    self._spare.append(mirror)
            self.free_spare(keep=_MAX_SPARE_MIRRORS)

    def free_spare(self, keep: int = 0) -> None:
        with self._lock:
            while len(self._spare) > keep:
                cuda.call("cuMemFree_v2", U64(self._spare.popleft().address))

    def _take(self, host: int, size: int) -> _Mirror:
        alike = [mirror for mirror in self._spare if mirror.size == size]
        if alike:
            # Taking the lowest address gives each pass of a loop the same ones.
            mirror = min(alike, key=lambda mirror: mirror.address)
            self._spare.remove(mirror)
            # The move fails, and ends the mirror, if hopsim has given its address to another allocation.
            with contextlib.suppress(cuda.CudaError):
                cuda.call("hopsimMoveMirror", U64(mirror.address), U64(host))
                return _Mirror(mirror.address, size, host)
        return _Mirror(cuda.get(U64, "hopsimMirror", U64(host), U64(size)), size, host)


def _matches(mirror: _Mirror, storage: Storage) -> bool:
    return mirror.host == storage.host_address() and mirror.size == storage.nbytes()


mirrors = Mirrors()
os.register_at_fork(after_in_child=mirrors.forget)

# Pinned storages. The program knows them by their host addresses, and kernels may use them too.
pinned: "weakref.WeakSet[Storage]" = weakref.WeakSet()


def device_pointer(address: int) -> int | None:
    """Returns the address by which a kernel reaches the given one, or None if that is ordinary host memory."""
    if mirrors.holds(address):  # The usual case needs no call to hopsim.
        return address
    for storage in pinned:
        offset = address - storage.host_address()
        if 0 <= offset < storage.nbytes():
            return mirrors.address(storage) + offset
    try:
        return int(cuda.get(U64, "cuPointerGetAttribute", _POINTER_ATTRIBUTE_DEVICE_POINTER, U64(address)))
    except cuda.CudaError as error:
        if error.code != cuda.ERROR_INVALID_VALUE:
            raise
        return None
