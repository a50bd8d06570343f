"""Lowers TensorFlow's ops that cut tensors apart and join them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.axes import FedAxis, constant_axis
from ..lowering.sizes import (
    divided,
    equal,
    from_front,
    listed,
    plus,
    ranked_alike,
    ranked_by,
    window,
)
from ..lowering.slices import pick, python_slice


@rule(tf.StridedSlice)
def lower_strided_slice(
    op: tf.StridedSlice, x: Value, begin: Value, end: Value, strides: Value
) -> Value:
    """x[a:b:c, i, None, ...] = a Slice for each range, a Gather for each index, and new axes."""
    count = next((v for v in (strides, end) if v.facts.static), begin).static_size(0)
    entries = zip(listed(begin, count), listed(end, count), listed(strides, count), strict=True)
    # Bit k of each mask is for entry k. An ellipsis skips the axes that no other entry takes.
    in_use = (1 << count) - 1
    ellipses = op.ellipsis_mask & in_use
    taking_an_axis = count - ((ellipses | op.new_axis_mask) & in_use).bit_count()
    skipped = x.rank - taking_an_axis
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
            x = pick(x, axis, from_front(start, ops.size(x, axis)))
        else:
            first = None if op.begin_mask >> place & 1 else start
            x = python_slice(x, axis, first, None if op.end_mask >> place & 1 else stop, step)
            axis += 1
    return ops.expand_dims(x, new_axes)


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


def _join(values: Sequence[Value], axis: Value) -> Value:
    parts = ranked_alike(values)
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
    parts = [ops.expand_dims(value, [op.axis]) for value in ranked_alike(values)]
    axis = ops.positive_axis(op.axis, parts[0].rank)
    return ops.Concat(*parts, axis=axis) if len(parts) > 1 else parts[0]


@rule(tf.Unpack)
def lower_unpack(op: tf.Unpack, x: Value) -> list[Value]:
    """Unpack(x) = x[0], x[1], ... along the axis."""
    axis = ops.positive_axis(op.axis, x.rank)
    if isinstance(x.shape[axis], int) and x.shape[axis] != op.num:
        raise CanonError(f"axis {axis} of {x.facts} does not have size {op.num}")
    return [pick(x, axis, index) for index in range(op.num)]


@rule(tf.Split)
def lower_split(op: tf.Split, split_dim: Value, x: Value) -> list[Value]:
    """Split(axis, x) = a Slice for each part."""
    return _cut(x, split_dim, lambda size: [divided(size, op.num_split)] * op.num_split)


@rule(tf.SplitV)
def lower_split_v(op: tf.SplitV, x: Value, size_splits: Value, split_dim: Value) -> list[Value]:
    """SplitV(x, sizes, axis) = a Slice for each part."""
    given = listed(size_splits, op.num_split)

    def lengths(size: Size) -> list[Size]:
        rest = size - (reduce(plus, given) + 1)  # The sum has the -1 in it.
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
