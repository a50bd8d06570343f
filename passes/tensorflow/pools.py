"""Lowers TensorFlow's pooling. Canonical pools are channels-first, so transposes wrap them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from canon import CanonError, Value, const, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.sizes import iota, listed, product, scalar, wait_for
from ..lowering.windows import Window, lowest, pool, unfold
from ._windows import channels_first, in_format, spatial, spatial_axes, window

x = variables("x")


@rule(one_of(tf.MaxPool, tf.MaxPool3D)(x))
def lower_max_pool(op: Any, x: Value) -> Value:
    """MaxPool = MaxPool."""
    return _max_pool(op, x, op.ksize, op.strides)


@rule(tf.MaxPoolV2)
def lower_max_pool_v2(op: Any, x: Value, ksize: Value, strides: Value) -> Value | bool:
    """MaxPoolV2 = MaxPool, or for a fed window the maximum over gathered cells."""
    if ksize.pending or strides.pending:
        return False
    return _max_pool(op, x, listed(ksize, 4), listed(strides, 4))


def _max_pool(op: Any, x: Value, ksize: Sequence[Size], strides: Sequence[Size]) -> Value:
    fill, rank = lowest(x.dtype), len(op.data_format)
    if not len(ksize) == len(strides) == rank:
        raise CanonError(f"ksize and strides must have {rank} entries")
    x, order = channels_first(op, x), [0, op.data_format.index("C"), *spatial_axes(op)]
    windows = [
        window(op, axis, size, ksize[axis], strides[axis])
        for axis, size in zip(order, ops.sizes(x), strict=True)
    ]
    fixed = [isinstance(w.taps, int) and isinstance(w.stride, int) for w in windows]
    # TensorFlow can also pool over channels, but never over the batch.
    for axis in range(1, rank):
        w = windows[axis]
        if not fixed[axis] or (axis == 1 and (w.taps, w.stride) != (1, 1)):
            x = ops.squeeze(ops.ReduceMax(unfold(x, [w], fill, axis), axes=[axis + 1]), [axis + 1])
            windows[axis] = Window(1, 1, 1, 0, 0)
    if any((w.taps, w.stride) != (1, 1) for w in windows[2:]):
        x = pool(ops.MaxPool, x, windows[2:], fill)
    return in_format(op, x)


@rule(one_of(tf.AvgPool, tf.AvgPool3D)(x))
def lower_avg_pool(op: Any, x: Value) -> Value | bool:
    """AvgPool = AvgPool, over the share of real cells if a Pad has to add the padding."""
    if x.pending:
        return False
    x = channels_first(op, x)
    sizes = ops.sizes(x)[2:]
    rows = zip(spatial_axes(op), sizes, spatial(op, "ksize"), spatial(op, "strides"), strict=True)
    windows = [window(op, *row) for row in rows]
    y = pool(ops.AvgPool, x, windows, 0)
    if not all(w.static for w in windows):
        y /= pool(ops.AvgPool, ops.broadcast(const(1, x.dtype), [1, 1, *sizes]), windows, 0)
    return in_format(op, y)


@rule(tf.MaxPoolWithArgmax)
def lower_max_pool_with_argmax(op: Any, x: Value) -> tuple[Value, Value]:
    """MaxPoolWithArgmax = the maximum of each window's cells, and the least place that has it."""
    if any(len(values) != 4 or values[::3] != (1, 1) for values in (op.ksize, op.strides)):
        raise CanonError("ksize and strides must have the form [1, rows, columns, 1]")
    wait_for(x)
    x = ops.with_rank(x, 4)
    batch, height, width, channels = ops.sizes(x)
    windows = [window(op, a, ops.size(x, a), op.ksize[a], op.strides[a]) for a in (1, 2)]
    cells = unfold(x, windows, lowest(x.dtype), first=1)
    largest = ops.ReduceMax(cells, axes=[2, 4])
    count, beyond = product([height, width]), np.iinfo(np.int32).max
    pixels = ops.reshape(ops.cast(iota(count), np.int32), [1, height, width, 1])
    hits = ops.Select(ops.Equal(cells, largest), unfold(pixels, windows, beyond, first=1), beyond)
    pixel = ops.cast(ops.squeeze(ops.ReduceMin(hits, axes=[2, 4]), [2, 4]), np.int64)
    if op.include_batch_in_index:
        pixel += ops.expand_dims(iota(batch) * count, [1, 2, 3])
    places = pixel * scalar(channels) + ops.expand_dims(iota(channels), [0, 1, 2])
    return ops.squeeze(largest, [2, 4]), ops.cast(places, op.Targmax)
