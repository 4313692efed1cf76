"""Turns the arguments of a Triton call into the parameters of its PTX kernel."""

import ctypes
import operator
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import cuda, memory
from .cuda import U64

# A type in a Triton signature: a name such as "*fp16" or "i32", or a tuple of types.
Type = str | tuple["Type", ...]
# How the compiler lowered one tensor descriptor: its swizzle, element type and box.
MapLayout = Mapping[str, Any]

_TENSOR_MAP_BYTES = 128
_TENSOR_MAP_ALIGNMENT = 64
_L2_PROMOTION_128B = 2
# The compiler numbers element types as tensormap.replace does. CUtensorMapDataType differs for these three.
_HOST_DATA_TYPE = {8: 10, 9: 8, 10: 9}
_DATA_TYPE_TFLOAT32 = 11

_FLOATS: dict[str, Callable[[float], bytes]] = {
    "fp16": struct.Struct("<e").pack,
    "bf16": lambda value: bytes(ctypes.c_float(value))[2:],  # Triton's launcher truncates.
    "fp32": lambda value: bytes(ctypes.c_float(value)),
    "f32": lambda value: bytes(ctypes.c_float(value)),
    "fp64": struct.Struct("<d").pack,
}


@dataclass(frozen=True)
class Argument:
    """How to pass one argument. It becomes as many parameters as it has names."""

    names: list[str]
    encode: Callable[[Any], list[bytes]]


def plan(names: Sequence[str], types: Sequence[Type], layouts: Sequence[MapLayout]) -> Argument:
    """Plans how to pass a whole argument list. There is a layout for each descriptor, or none at all."""
    return _Planner(iter(layouts)).sequence(names, types)


@dataclass
class _Planner:
    layouts: Iterator[MapLayout]
    position: int = -1

    def sequence(self, names: Sequence[str], types: Sequence[Type]) -> Argument:
        parts = [self._argument(name, kind) for name, kind in zip(names, types, strict=True)]

        def encode(values: Sequence[Any]) -> list[bytes]:
            if len(values) != len(parts):
                raise TypeError(f"the kernel takes {len(parts)} arguments, but {len(values)} were given")
            return [parameter for part, value in zip(parts, values, strict=True) for parameter in part.encode(value)]

        return Argument([name for part in parts for name in part.names], encode)

    def _argument(self, name: str, kind: Type) -> Argument:
        if isinstance(kind, tuple):
            fields = getattr(kind, "_fields", range(len(kind)))
            return self.sequence([f"{name}.{field}" for field in fields], kind)
        self.position += 1
        position = self.position
        if kind == "constexpr":
            return Argument([], lambda value: [])
        if kind.startswith("*"):
            return Argument([name], lambda value: [pointer(value, position)])
        if kind in _FLOATS:
            return Argument([name], lambda value: [_FLOATS[kind](value)])
        if re.fullmatch(r"[iu](1|8|16|32|64)", kind):
            size = max(int(kind[1:]) // 8, 1)
            return Argument([name], lambda value: [_integer(value, size)])
        descriptor = re.match(r"tensordesc<\w+\[([^]]*)\]", kind)
        if descriptor is None:
            cuda.refuse(f"argument {name} of a Triton kernel has the type {kind}, which is not supported")
        return _descriptor(name, descriptor[1].count(",") + 1, next(self.layouts, None), position)


def _integer(value: Any, size: int) -> bytes:
    number = operator.index(value)
    return number.to_bytes(size, "little", signed=number < 0)


def pointer(value: Any, position: int) -> bytes:
    """Encodes None, an address, or anything with a data_ptr method, with the errors of Triton's own launcher."""
    if value is None or isinstance(value, int):
        return _integer(value or 0, 8)
    if not hasattr(value, "data_ptr"):
        raise TypeError("Pointer argument must be either uint64 or have data_ptr method")
    address = value.data_ptr()
    reachable = address and memory.device_pointer(address)
    if reachable is None:
        raise ValueError(f"Pointer argument (at {position}) cannot be accessed from Triton (cpu tensor?)")
    return _integer(reachable, 8)


def _descriptor(name: str, rank: int, layout: MapLayout | None, position: int) -> Argument:
    """Plans a host tensor descriptor, which is a tensor map followed by the tensor's shape and strides."""
    if layout is None:
        cuda.refuse(f"argument {name} is a tensor descriptor that was not compiled for Hopper's TMA")
    extents = [f"{name}.{field}{axis}" for field in ("shape", "stride") for axis in range(rank)]

    def encode(descriptor: Any) -> list[bytes]:
        return [
            _tensor_map(descriptor, layout, position),
            *(_integer(extent, 4) for extent in descriptor.shape),
            *(_integer(stride, 8) for stride in descriptor.strides),
        ]

    return Argument([name, *extents], encode)


def _tensor_map(descriptor: Any, layout: MapLayout, position: int) -> bytes:
    rank = len(descriptor.shape)
    data_type = _HOST_DATA_TYPE.get(layout["elem_type"], layout["elem_type"])
    if getattr(descriptor, "round_f32_to_tf32", False):
        data_type = _DATA_TYPE_TFLOAT32
    room = ctypes.create_string_buffer(_TENSOR_MAP_BYTES + _TENSOR_MAP_ALIGNMENT)
    start = -ctypes.addressof(room) % _TENSOR_MAP_ALIGNMENT
    # CUDA lists dimensions from the innermost outwards, and leaves out the innermost stride.
    cuda.call(
        "cuTensorMapEncodeTiled",
        ctypes.byref(room, start),
        data_type,
        rank,
        U64.from_buffer_copy(pointer(descriptor.base, position)),
        (U64 * rank)(*reversed(descriptor.shape)),
        (U64 * rank)(*(stride * layout["elem_size"] for stride in reversed(descriptor.strides[:-1]))),
        (ctypes.c_uint32 * rank)(*reversed(layout["block_size"])),
        (ctypes.c_uint32 * rank)(*[1] * rank),
        0,  # No interleave.
        layout["swizzle"],
        _L2_PROMOTION_128B,
        int(descriptor.padding == "nan"),
    )
    return room.raw[start : start + _TENSOR_MAP_BYTES]
