"""Calls into hopsim's stand-in for libcuda. Names and numbers are those of cuda.h."""

import ctypes
import enum
import functools
import os
import sys
from typing import Any, NoReturn

ERROR_INVALID_VALUE = 1

# Addresses, handles and sizes are 64 bits wide. A bare Python int would be passed as 32.
U64 = ctypes.c_uint64


class DeviceAttribute(enum.IntEnum):
    MAX_THREADS_PER_BLOCK = 1
    MAX_SHARED_MEMORY_PER_BLOCK = 8
    WARP_SIZE = 10
    MAX_REGISTERS_PER_BLOCK = 12
    CLOCK_RATE = 13
    MULTIPROCESSOR_COUNT = 16
    MEMORY_CLOCK_RATE = 36
    GLOBAL_MEMORY_BUS_WIDTH = 37
    L2_CACHE_SIZE = 38
    MAX_THREADS_PER_MULTIPROCESSOR = 39
    COMPUTE_CAPABILITY_MAJOR = 75
    COMPUTE_CAPABILITY_MINOR = 76
    MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81
    MAX_REGISTERS_PER_MULTIPROCESSOR = 82
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97


class FunctionAttribute(enum.IntEnum):
    MAX_THREADS_PER_BLOCK = 0
    SHARED_SIZE_BYTES = 1
    LOCAL_SIZE_BYTES = 3
    NUM_REGS = 4
    MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
    NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14


class LaunchAttributeID(enum.IntEnum):
    COOPERATIVE = 2
    CLUSTER_DIMENSION = 4
    PROGRAMMATIC_STREAM_SERIALIZATION = 6


class LaunchAttribute(ctypes.Structure):
    """CUlaunchAttribute. Its value is a union of 64 bytes, of which only leading integers are used here."""

    _fields_ = (("id", ctypes.c_int), ("padding", ctypes.c_int), ("value", ctypes.c_uint * 16))


class LaunchConfig(ctypes.Structure):
    """CUlaunchConfig."""

    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_uint),
        ("stream", U64),
        ("attributes", ctypes.POINTER(LaunchAttribute)),
        ("attribute_count", ctypes.c_uint),
    )


class CudaError(RuntimeError):
    """A driver call failed. The text is Triton's, because programs match on it."""

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        text = ctypes.c_char_p()
        _library().cuGetErrorString(self.code, ctypes.byref(text))
        return f"Triton Error [CUDA]: {(text.value or b'unknown error').decode()}"


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ["HOPSIM_LIBCUDA"])


@functools.cache
def _initialised_library() -> ctypes.CDLL:
    code = _library().cuInit(0)
    if code != 0:
        raise CudaError(code)
    return _library()


os.register_at_fork(after_in_child=_initialised_library.cache_clear)


def started() -> bool:
    """Reports whether this process has used the GPU. Until it has, there is no work to wait for."""
    return _initialised_library.cache_info().currsize > 0


def call(name: str, *args: object) -> None:
    """Calls a driver function, and raises CudaError if it fails."""
    code = getattr(_initialised_library(), name)(*args)
    if code != 0:
        raise CudaError(code)


def get(kind: "type[ctypes._SimpleCData[Any]]", name: str, *args: object) -> Any:
    """Calls a driver function whose first parameter receives a value of the given kind, and returns that value."""
    out = kind()
    call(name, ctypes.byref(out), *args)
    return out.value


@functools.cache
def device_attribute(attribute: DeviceAttribute) -> int:
    return int(get(ctypes.c_int, "cuDeviceGetAttribute", attribute, 0))


def function_attribute(function: int, attribute: FunctionAttribute) -> int:
    return int(get(ctypes.c_int, "cuFuncGetAttribute", attribute, U64(function)))


def capability() -> tuple[int, int]:
    return (
        device_attribute(DeviceAttribute.COMPUTE_CAPABILITY_MAJOR),
        device_attribute(DeviceAttribute.COMPUTE_CAPABILITY_MINOR),
    )


def launch_config(
    grid: tuple[int, int, int],
    threads: int,
    shared_bytes: int,
    stream: int,
    attributes: dict[LaunchAttributeID, tuple[int, ...]],
) -> LaunchConfig:
    array = (LaunchAttribute * len(attributes))(*(LaunchAttribute(key, 0, value) for key, value in attributes.items()))
    return LaunchConfig(grid, (threads, 1, 1), shared_bytes, stream, array, len(attributes))


def note(message: str) -> None:
    """Has hopsim print a message, once. The program's own standard error may be captured, as under pytest."""
    call("hopsimNote", message.encode())


def refuse(message: str) -> NoReturn:
    """Refuses what hopsim cannot do. `hopsim exec` then fails even if the program catches the exception."""
    sys.stdout.flush()
    _initialised_library().hopsimRefuse(message.encode())
    raise NotImplementedError(f"hopsim: {message}")
