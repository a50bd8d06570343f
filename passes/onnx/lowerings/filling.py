"""Lowers ONNX's ops that fill a tensor: with copies, or with evenly spaced numbers."""

from __future__ import annotations

import numpy as np

from canon import FLOATS, FOLD_LIMIT, CanonError, Never, Value, const, made_by, never, ops
from canon.dialects import onnx
from canon.dialects.onnx._types import element_type
from canon.ops import Size

from ...lowering.sizes import iota, known, larger, plus, settled, times
from ...support.queries import holds_sizes
from ..guard import lowers
from ..sizes import known_sizes

# Up to here, float32 holds every whole number.
_EXACT = 2**24


@lowers(onnx.ConstantOfShape)
def lower_onnx_constant_of_shape(op: onnx.OnnxOp, shape: Value) -> Value:
    """ConstantOfShape(shape) = its value broadcast to shape."""
    value = np.zeros(1, np.float32) if op.value is None else op.value.array
    if value.size != 1:
        raise CanonError("its value must have one element")
    return ops.Broadcast(const(value.reshape(())), shape)


@lowers(onnx.Expand)
def lower_onnx_expand(x: Value, shape: Value) -> Value:
    """Expand(x, shape) = x broadcast to what its own shape and that one broadcast to."""
    if all(size == 1 for size in x.shape) and x.rank <= shape.static_size(0):
        return ops.Broadcast(x, shape)
    wanted = known_sizes(shape)
    rank = max(x.rank, len(wanted))
    own, wanted = ([1] * (rank - len(sizes)) + sizes for sizes in (ops.sizes(x), wanted))
    return ops.broadcast(x, map(_common_size, own, wanted))


def _common_size(a: Size, b: Size) -> Size:
    if b == 1 or known(a) == known(b):
        return a
    return b if a == 1 else settled(ops.CommonSize(ops.vector([a]), ops.vector([b])))


@lowers(onnx.Tile)
def lower_onnx_tile(x: Value, repeats: Value) -> Value:
    """Tile(x, repeats) = the same."""
    return ops.Tile(x, repeats) if x.rank else x


@lowers(onnx.Range)
def lower_onnx_range(start: Value, limit: Value, delta: Value) -> Value:
    """Range(start, limit, delta) = start + Iota(max(⌈(limit - start) / delta⌉, 0)) * delta."""
    first, last, step = map(_whole_number, (start, limit, delta))
    if not isinstance(step, int) or step == 0:
        raise CanonError("its delta is not a constant other than 0")
    distance = settled(last - first if step > 0 else first - last)
    count = larger(distance if abs(step) == 1 else (distance + (abs(step) - 1)) // abs(step), 0)
    return ops.cast(ops.vector([plus(times(iota(count), step), first)]), start.dtype)


def _whole_number(x: Value) -> Size:
    """An operand of Range as a size. A float must be whole, and small enough to count exactly."""
    if x.dtype not in FLOATS:
        (size,) = known_sizes(x)
        return size
    if x.dtype.itemsize < 4:
        raise CanonError(f"runtimes round a range of {x.dtype} differently")
    if made_by(x, ops.Cast) and holds_sizes(x.operands[0]) and not x.operands[0].constant:
        return _whole_number(x.operands[0])
    number = x.array.item()
    if not (number.is_integer() and abs(number) <= _EXACT // 2):
        raise CanonError("runtimes round a range of fractions or large floats differently")
    return int(number)


@lowers(onnx.EyeLike)
def lower_onnx_eye_like(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """EyeLike(x) = a constant, if it is small."""
    rows, columns = x.static_size(0), x.static_size(1)
    dtype = x.dtype if op.dtype is None else element_type(op.dtype)
    if not isinstance(dtype, np.dtype):
        return never(f"canon does not compute with {dtype}")
    if rows * columns > FOLD_LIMIT:
        return never("it is too large for a constant")
    return const(np.arange(columns) - np.arange(rows)[:, None] == op.k, dtype)
