"""Lowers TensorFlow's ops that cut tensors apart and join them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size
from canon.symbolic import MAX_SIZE

from ._axes import FedAxis, constant_axis
from ._sizes import (
    divided,
    equal,
    from_front,
    iota,
    larger,
    listed,
    plus,
    proved_at_most,
    ranked_by,
    scalar,
    smaller,
    window,
)


@rule(tf.StridedSlice)
def lower_strided_slice(
    op: tf.StridedSlice, x: Value, begin: Value, end: Value, strides: Value
) -> Value:
    """x[a:b:c, i, None, ...] = a Slice for each range, a Gather for each index, and new axes."""
    count = next((v for v in (strides, end) if v.facts.static), begin).static_size(0)
    entries = zip(listed(begin, count), listed(end, count), listed(strides, count), strict=True)
    ellipses = op.ellipsis_mask & (1 << count) - 1
    skipped = x.rank - count + ((ellipses | op.new_axis_mask) & (1 << count) - 1).bit_count()
    if skipped < 0 or ellipses.bit_count() > 1:
        raise CanonError(f"the index has too many entries or ellipses for {x.facts}")
    axis = 0
    new_axes: list[int] = []
    for place, (start, stop, step) in enumerate(entries):
        if ellipses >> place & 1:
            axis += skipped
        elif op.new_axis_mask >> place & 1:
            new_axes.append(axis + len(new_axes))
        elif op.shrink_axis_mask >> place & 1:
            x = _pick(x, axis, from_front(start, ops.size(x, axis)))
        else:
            first = None if op.begin_mask >> place & 1 else start
            x = _stride(x, axis, first, None if op.end_mask >> place & 1 else stop, step)
            axis += 1
    return ops.expand_dims(x, new_axes)


def _pick(x: Value, axis: int, index: Size) -> Value:
    """The slice of `x` at `index`, without that axis."""
    if not isinstance(index, int):
        return ops.Gather(x, scalar(index), axis=axis)
    if index < 0 or (isinstance(size := x.shape[axis], int) and index >= size):
        raise CanonError(f"the index is out of range for axis {axis} of {x.facts}")
    return ops.Gather(x, const(index, np.int64), axis=axis)


def _stride(x: Value, axis: int, begin: Size | None, end: Size | None, step: Size) -> Value:
    """Python's x[begin:end:step] along `axis`."""
    if step == 0:
        raise CanonError("a stride must not be 0")
    size, backwards = ops.size(x, axis), step < 0
    # Backwards from i is forwards from -1 - i in the reversed axis.
    begin, end = (
        i if i is None or backwards is False else ops.select(backwards, -1 - i, i)
        for i in (begin, end)
    )
    start = 0 if begin is None else _clamp(begin, size)
    stop = size if end is None else _clamp(end, size)
    if begin is not None and end is not None:
        start = smaller(start, stop)
    if isinstance(step, int):
        x = ops.Reverse(x, axes=[axis]) if backwards else x
        whole = start == 0 and stop is size and abs(step) == 1
        return x if whole else ops.slice_axis(x, axis, start, stop, min(abs(step), MAX_SIZE))
    stride = ops.Abs(ops.Max(step, -MAX_SIZE))
    indices = iota(-((start - stop) // stride)) * stride + start
    return ops.Gather(x, ops.Select(backwards, size - 1 - indices, indices), axis=axis)


def _clamp(index: Size, size: Size) -> Size:
    """An end of a Python slice, as a position from 0 to `size`."""
    if proved_at_most(0, index):
        return smaller(index, size)
    if proved_at_most(index, -1):
        return larger(index + size, 0)
    return ops.select(index < 0, larger(index + size, 0), smaller(index, size))


@rule(tf.Slice)
def lower_slice(x: Value, begin: Value, size: Value) -> Value:
    """Slice(x, begin, size) = a Slice on each axis that loses something."""
    x = ranked_by(x, begin, size)
    entries = zip(listed(begin, x.rank), listed(size, x.rank), strict=True)
    for axis, (start, length) in enumerate(entries):
        if length != -1:
            rest = ops.size(x, axis) - start
            x = window(x, axis, start, ops.select(equal(length, -1), rest, length))
        elif start != 0:
            x = ops.slice_axis(x, axis, start, ops.size(x, axis))
    return x


def _ranked_alike(values: Sequence[Value]) -> list[Value]:
    """`values`, which have one rank in any valid run, each with that rank among its facts."""
    if not values:
        raise CanonError("there is nothing to join")
    ranked = [value for value in values if value.dtype and value.ranked]
    rank = (ranked or values)[0].rank
    return [ops.with_rank(value, rank) for value in values]


def _join(values: Sequence[Value], axis: Value) -> Value:
    parts = _ranked_alike(values)
    if axis.constant:
        return ops.Concat(*parts, axis=constant_axis(axis, parts[0].rank))
    fed = FedAxis(axis, parts[0].rank)
    return fed.restore(ops.Concat(*map(fed.isolate, parts), axis=1), parts[0])


@rule(tf.Concat)
def lower_concat(concat_dim: Value, *values: Value) -> Value:
    """Concat(axis, values) = the same, with the axis as an attribute."""
    return _join(values, concat_dim)


@rule(tf.ConcatV2)
def lower_concat_v2(*operands: Value) -> Value:
    """ConcatV2(values, axis) = Concat(values), with the axis as an attribute."""
    return _join(operands[:-1], operands[-1])


@rule(tf.Pack)
def lower_pack(op: tf.Pack, *values: Value) -> Value:
    """Pack(values) = the values joined, each with the new axis."""
    parts = [ops.expand_dims(value, [op.axis]) for value in _ranked_alike(values)]
    axis = ops.positive_axis(op.axis, parts[0].rank)
    return ops.Concat(*parts, axis=axis) if len(parts) > 1 else parts[0]


@rule(tf.Unpack)
def lower_unpack(op: tf.Unpack, x: Value) -> list[Value]:
    """Unpack(x) = x[0], x[1], ... along the axis."""
    axis = ops.positive_axis(op.axis, x.rank)
    if isinstance(x.shape[axis], int) and x.shape[axis] != op.num:
        raise CanonError(f"axis {axis} of {x.facts} does not have size {op.num}")
    return [_pick(x, axis, index) for index in range(op.num)]


@rule(tf.Split)
def lower_split(op: tf.Split, split_dim: Value, x: Value) -> list[Value]:
    """Split(axis, x) = a Slice for each part."""
    return _cut(x, split_dim, lambda size: [divided(size, op.num_split)] * op.num_split)


@rule(tf.SplitV)
def lower_split_v(op: tf.SplitV, x: Value, size_splits: Value, split_dim: Value) -> list[Value]:
    """SplitV(x, sizes, axis) = a Slice for each part."""
    given = listed(size_splits, op.num_split)

    def lengths(size: Size) -> list[Size]:
        rest = size - (reduce(plus, given) + 1)
        parts = [ops.select(equal(length, -1), rest, length) for length in given]
        if all(isinstance(n, int) for n in (size, *parts)) and sum(parts) != size:
            raise CanonError(f"parts of {given} do not add up to {size}")
        return parts

    return _cut(x, split_dim, lengths)


def _cut(x: Value, axis: Value, lengths: Callable[[Size], list[Size]]) -> list[Value]:
    """`x` in parts along `axis`, whose size gives their `lengths`."""
    if not axis.constant:
        fed = FedAxis(axis, x.rank)
        return [fed.restore(part, x) for part in _cut(fed.isolate(x), const(1), lengths)]
    along = constant_axis(axis, x.rank)
    parts: list[Value] = []
    start: Size = 0
    for length in lengths(ops.size(x, along)):
        parts.append(window(x, along, start, length))
        start = plus(start, length)
    return parts
