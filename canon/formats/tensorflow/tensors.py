"""TensorFlow's tensors, shapes and types as numpy's."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...errors import CanonError, require
from ...ir import Array, DType
from ...ir.dtype import as_dtype
from . import limits
from .schema import COMPLEX_PARTS, REAL_TYPES, type_name

_LISTS = {
    "float16": "half_val",
    "bfloat16": "half_val",
    "float32": "float_val",
    "float64": "double_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
}


class Unsupported(CanonError):
    """The node is valid TensorFlow, but canon cannot express it. It loads as an opaque node."""


def to_dtype(name: str) -> DType:
    if name not in REAL_TYPES:
        raise Unsupported(f"canon has no {name} tensors; cut them off with --input or --output")
    return as_dtype(name)


def to_shape(proto: Any) -> tuple[int, ...] | None:
    """The sizes, with -1 for an unknown one; None if the rank is unknown."""
    if proto.unknown_rank:
        return None
    shape = tuple([dim.size for dim in proto.dim])
    require(len(shape) <= limits.RANK, f"a rank of {len(shape)} is over the limit of {limits.RANK}")
    require(min(shape, default=0) >= -1, f"the shape {list(shape)} has a negative size")
    return shape


def static_shape(proto: Any, dtype: DType, limit: int) -> tuple[int, ...]:
    """The shape of a stored tensor, which may take up `limit` bytes."""
    shape = to_shape(proto)
    if shape is None or -1 in shape:
        raise CanonError("the tensor's shape is not fully known")
    # Even with no elements, numpy refuses sizes whose product overflows.
    size = math.prod([n or 1 for n in shape]) * dtype.itemsize
    if size > (2**62 if 0 in shape else limit):
        raise CanonError(f"{dtype}{list(shape)} is over the limit of {limit:,} bytes for a tensor")
    return shape


def from_bytes(content: bytes | memoryview, dtype: DType, shape: tuple[int, ...]) -> Array:
    """A view of `content`, which must fill `shape` exactly."""
    wanted = math.prod(shape) * dtype.itemsize
    if len(content) != wanted:
        raise CanonError(f"{dtype}{list(shape)} takes {wanted} bytes, but {len(content)} are there")
    array = np.frombuffer(content, dtype).reshape(shape)
    return np.asarray(array.view(np.uint8) != 0) if dtype.kind == "b" else array


class Tensors:
    """Decodes the TensorProtos of the file whose bytes are `data`."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._padded = 0

    def array(self, proto: Any) -> Array:
        name = type_name(proto.dtype)
        require(proto.dtype, "the tensor has no dtype")
        dtype = to_dtype(name)
        shape = static_shape(proto.tensor_shape, dtype, limits.TENSOR_BYTES)
        content = self._mapped(proto, "tensor_content") or proto.tensor_content
        if content:
            return from_bytes(content, dtype, shape)
        field = _LISTS.get(name, "int_val")
        if packed := self._mapped(proto, field):
            values = from_bytes(packed, dtype, (len(packed) // dtype.itemsize,))
        elif field == "half_val":
            values = np.array(proto.half_val, np.int32).astype(np.uint16).view(dtype)
        else:
            values = np.array(getattr(proto, field), np.int32 if field == "int_val" else dtype)
            values = values.astype(dtype, copy=False)
        return self._filled(values, shape)

    def parts(self, proto: Any) -> tuple[Array, Array]:
        """The real and the imaginary part of a complex tensor."""
        name = type_name(proto.dtype)
        require(name in COMPLEX_PARTS, f"its dtype is complex, but its value's {name}")
        dtype, part = np.dtype(name), to_dtype(COMPLEX_PARTS[name])
        shape = static_shape(proto.tensor_shape, dtype, limits.TENSOR_BYTES)
        if content := self._mapped(proto, "tensor_content") or proto.tensor_content:
            array = from_bytes(content, dtype, shape)
        else:
            numbers = proto.scomplex_val if name == "complex64" else proto.dcomplex_val
            require(len(numbers) % 2 == 0, "a complex number lacks its imaginary part")
            array = self._filled(np.array(numbers, part).view(dtype), shape)
        return array.real, array.imag

    def _mapped(self, proto: Any, field: str) -> memoryview | None:
        spans = proto.canon_span
        for k in range(0, len(spans) - 2, 3):
            if spans[k] == proto.DESCRIPTOR.fields_by_name[field].number:
                return self._data[spans[k + 1] :][: spans[k + 2]]
        return None

    def _filled(self, values: Array, shape: tuple[int, ...]) -> Array:
        """A list of values may be short, and then its last one repeats; or absent, for zeros."""
        size = math.prod(shape)
        if len(values) > size:
            raise CanonError(f"the shape {list(shape)} has no room for {len(values)} values")
        if len(values) < size:
            if len(values) <= 1:
                return np.broadcast_to(values[0] if len(values) else values.dtype.type(0), shape)
            self._padded += size * values.itemsize
            require(
                self._padded <= limits.PADDED_BYTES,
                f"short value lists fill more than the limit of {limits.PADDED_BYTES:,} bytes",
            )
            values = np.pad(values, (0, size - len(values)), "edge")
        values.flags.writeable = False
        return values.reshape(shape)
