"""Lowers the reads of a sequence whose making is in sight. With its last read, it is gone."""

from __future__ import annotations

import numpy as np

from canon import (
    CanonError,
    Never,
    Node,
    Value,
    const,
    constant,
    never,
    one_of,
    ops,
    rule,
    variables,
)
from canon.dialects import onnx
from canon.ops import Size

from ...lowering.lists import as_size
from ..guard import lowers

x, items, split, position, along, keepdims = variables("x items split position along keepdims")
_LISTED = onnx.SequenceConstruct(*items)
_SPLIT = onnx.SplitToSequence(x, split, axis=along, keepdims=keepdims)


@rule(onnx.SequenceInsert(one_of(onnx.SequenceConstruct, onnx.SequenceEmpty)(*items), x, position))
def lower_onnx_insert(x: Value, position: Value | None, *items: Value) -> Value | Never:
    """insert([a, b], x) = [a, b, x]."""
    (k,) = (len(items),) if position is None else position.ints
    if abs(k) > len(items):
        return never(f"there is no position {k} among {len(items)} items")
    return Node(onnx.SequenceConstruct(), [*items[:k], x, *items[k:]]).results[0]


@rule(onnx.SequenceAt(_LISTED, constant(position)))
def lower_onnx_listed_item(position: Value, *items: Value) -> Value | Never:
    """[a, b][1] = b."""
    (k,) = position.ints
    return items[k] if -len(items) <= k < len(items) else never(f"there is no item {k}")


@rule(onnx.SequenceLength(_LISTED))
def lower_onnx_listed_length(*items: Value) -> Value:
    """len([a, b]) = 2."""
    return const(len(items), np.int64)


@lowers(onnx.ConcatFromSequence(_LISTED))
def lower_onnx_listed_concat(op: onnx.OnnxOp, *items: Value) -> Value:
    """concat([a, b]) = Concat(a, b)."""
    parts = [ops.expand_dims(item, [op.axis]) for item in items] if op.new_axis else items
    return ops.Concat(*parts, axis=ops.positive_axis(op.axis, parts[0].rank))


def _count(x: Value, split: Value | None, axis: int) -> Size:
    """The number of parts. A scalar `split` is the size of each, and the last may be smaller."""
    if split is None:
        return ops.size(x, axis)
    if split.rank:
        return ops.size(split, 0)
    count: Size = (ops.size(x, axis) + as_size(split) - 1) // as_size(split)
    return count


def _drops_axis(split: Value | None, keepdims: int) -> bool:
    if split is not None and not split.rank and not keepdims:
        raise CanonError(
            "with a scalar split, ONNX Runtime heeds keepdims and the standard does not"
        )
    return split is None and not keepdims


@lowers(onnx.SequenceLength(_SPLIT))
def lower_onnx_split_length(x: Value, split: Value | None, along: int) -> Value:
    """len(split(x)) = the number of parts."""
    return ops.reshape(ops.vector([_count(x, split, along)]), [])


@lowers(onnx.SequenceAt(_SPLIT, position))
def lower_onnx_split_item(
    x: Value, split: Value | None, along: int, keepdims: int, position: Value
) -> Value | Never:
    """split(x)[k] = x[start:stop], or x[k] if the axis is dropped."""
    if _drops_axis(split, keepdims):
        return onnx.Gather(x, ops.reshape(position, []), axis=along)
    (k,) = position.ints
    if split is not None and split.rank:
        sizes = ops.entries(split)
        if not -len(sizes) <= k < len(sizes):
            return never(f"there is no item {k}")
        start: Size = sum(sizes[:k])
        return ops.slice_axis(x, along, start, start + sizes[k])
    size = 1 if split is None else as_size(split)
    start = (_count(x, split, along) + k if k < 0 else k) * size
    return ops.slice_axis(x, along, start, ops.minimum(start + size, ops.size(x, along)))


@lowers(onnx.ConcatFromSequence(_SPLIT))
def lower_onnx_split_concat(
    op: onnx.OnnxOp, x: Value, split: Value | None, along: int, keepdims: int
) -> Value | Never:
    """concat(split(x)) = x, with the axis moved to where the parts meet."""
    along, dropped = ops.positive_axis(along, x.rank), _drops_axis(split, keepdims)
    axis = ops.positive_axis(op.axis, x.rank - dropped + op.new_axis)
    if not dropped:
        return x if axis == along and not op.new_axis else never("it joins along another axis")
    perm = [k for k in range(x.rank) if k != along]
    perm.insert(axis, along)
    stacked = ops.transpose(x, perm)
    if op.new_axis:
        return stacked
    sizes = ops.sizes(stacked)
    return ops.reshape(stacked, [*sizes[:axis], sizes[axis] * sizes[axis + 1], *sizes[axis + 2 :]])
