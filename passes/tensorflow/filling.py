"""Lowers TensorFlow's ops that fill a tensor: with copies, or with evenly spaced numbers."""

from __future__ import annotations

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf

from ..lowering.ranges import number_range
from ..lowering.sizes import (
    iota,
    listed,
    ranked_by,
    scalar,
    shape_of,
    single,
    size_vector,
)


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
    return number_range(start, limit, delta)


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
