"""Lowers TensorFlow's ops that fill a tensor: with copies, or with evenly spaced numbers."""

from __future__ import annotations

import numpy as np

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size
from canon.symbolic import bounds

from ._sizes import iota, known, listed, ranked_by, scalar, shape_of, single, size_vector, times


@rule(tf.Fill)
def lower_fill(dims: Value, value: Value) -> Value:
    """Fill(dims, value) = value broadcast to dims."""
    return ops.Broadcast(ops.reshape(value, []), size_vector(dims))


@rule(tf.Empty)
def lower_empty(op: tf.Empty, shape: Value) -> Value:
    """Empty(shape) = 0 broadcast to shape."""
    return ops.Broadcast(const(0, op.dtype), size_vector(shape))


@rule(tf.ZerosLike, tf.OnesLike)
def lower_filled_like(op: tf.ZerosLike, x: Value) -> Value:
    """ZerosLike(x) = 0 broadcast to the shape of x; OnesLike(x) likewise."""
    return ops.Broadcast(const(int(isinstance(op, tf.OnesLike)), x.dtype), shape_of(x))


@rule(tf.BroadcastTo)
def lower_broadcast_to(x: Value, shape: Value) -> Value:
    """BroadcastTo(x, shape) = Broadcast(x, shape)."""
    return ops.Broadcast(x, size_vector(shape))


@rule(tf.Tile)
def lower_tile(x: Value, multiples: Value) -> Value:
    """Tile(x, multiples) = the same, with int64 multiples."""
    x = ranked_by(x, multiples)
    return ops.Tile(x, ops.vector(listed(multiples, x.rank))) if x.rank else x


@rule(tf.Range)
def lower_range(start: Value, limit: Value, delta: Value) -> Value:
    """Range(start, limit, delta) = start + Iota(⌈(limit - start) / delta⌉) * delta."""
    dtype = start.dtype
    if delta.splat == 0:
        raise CanonError("delta must not be 0")
    if dtype.kind == "f":
        start, limit, delta = (ops.reshape(x, []) for x in (start, limit, delta))
        length = ops.cast(ops.Ceil((limit - start) / delta), np.int64)
        return start + ops.cast(iota(ops.reshape(length, [1])), dtype) * delta
    first, last, step = single(start), single(limit), single(delta)
    count = _count(first, last, step, dtype.itemsize == 8)
    if isinstance(count, int) and count < 0:
        raise CanonError(f"a delta of {step} leads away from {last}, starting at {first}")
    steps = times(iota(count), step)
    return ops.cast(steps if first == 0 else steps + first, dtype)


def _count(first: Size, last: Size, step: Size, wide: bool) -> Size:
    """⌈(last - first) / step⌉. If the operands are `wide`, their difference may overflow."""
    if step == 1:
        return last if first == 0 else last - first
    spans = [known(n) for n in (first, last)]
    if wide and not all(n is not None and max(map(abs, bounds(n))) < 2**62 for n in spans):
        return last // step - first // step - (first % step - last % step) // step
    return -((first - last) // step)


@rule(tf.LinSpace)
def lower_lin_space(start: Value, stop: Value, num: Value) -> Value:
    """LinSpace(start, stop, num) = start + Iota(num) * step, with both ends exact."""
    start, stop, count = ops.reshape(start, []), ops.reshape(stop, []), single(num)
    if isinstance(count, int) and count < 1:
        raise CanonError(f"num must be positive, not {count}")
    positions, last = iota(count), scalar(count - 1)
    step = (stop - start) / ops.cast(last, start.dtype)
    inner = start + step * ops.cast(positions, start.dtype)
    return ops.Select(ops.Equal(positions, 0), start, ops.Select(positions < last, inner, stop))
