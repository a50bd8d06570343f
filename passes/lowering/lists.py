"""Reads and writes on a list, in the two forms that it has during lowering: Items and Blank.

No list is left in the end: each read of one becomes ops on the tensor of its items.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from canon import Facts, Never, Value, const, never, ops
from canon.dialects.lists import Blank, Items
from canon.ops import Size

from ..support.regions import Boundary, zeros
from .sizes import proved_at_most

UNDECLARED = np.array(-1, np.int32)
UNSHAPED = never("nothing tells the shape of the list's items before one is written")
RAGGED = never("the items of a list must all have one shape")


def blank(dtype: Any, length: Size, declared: Value | None = None) -> Value:
    declared = const(UNDECLARED) if declared is None else declared
    return Blank(ops.vector([length]), declared, dtype=dtype)


def is_list(value: Value) -> bool:
    return isinstance(value.op, Items | Blank)


def capture(boundary: Boundary, operands: Sequence[Value]) -> list[Value]:
    """`boundary.capture`, for lists too: their tensors cross, and they are made again inside."""
    parts = [value.operands if is_list(value) else (value,) for value in operands]
    inner = iter(boundary.capture([part for group in parts for part in group]))
    return [
        value.op(*[next(inner) for _ in group]) if is_list(value) else next(inner)
        for value, group in zip(operands, parts, strict=True)
    ]


def as_size(scalar: Value) -> Size:
    return ops.entries(ops.reshape(scalar, [1]))[0]


def length(tensors: Value) -> Size:
    first = tensors.operands[0]
    return as_size(first) if isinstance(tensors.op, Blank) else ops.size(first, 0)


def declared_sizes(*shapes: Value) -> list[Size | None] | None:
    """The sizes that element shapes agree on. In one, -1 is unknown, and so is a scalar's rank."""
    vectors = [ops.entries(shape) for shape in shapes if shape.rank]
    if len({len(vector) for vector in vectors}) != 1:
        return None
    sizes: list[Size | None] = []
    for column in zip(*vectors, strict=True):
        given = [size for size in column if isinstance(size, Value) or size >= 0]
        numbers = [size for size in given if isinstance(size, int)]
        sizes.append(numbers[0] if numbers else reduce(ops.maximum, given) if given else None)
    return sizes


def item_sizes(tensors: Value, *wanted: Value) -> list[Size | None] | None:
    """What is known of the sizes of the list's items."""
    if isinstance(tensors.op, Blank):
        return declared_sizes(tensors.operands[1], *wanted)
    return list(ops.sizes(tensors.operands[0])[1:])


def sure_sizes(tensors: Value) -> list[Size | None] | None:
    """The `item_sizes` of a list that is yet to be written. One that may be -1 tells nothing."""
    sizes = item_sizes(tensors)
    return sizes and [n if n is not None and proved_at_most(0, n) else None for n in sizes]


def filled(tensors: Value, sizes: Sequence[Size | None] | None) -> Value | Never:
    """The tensor of the list's items. If it is blank, they have `sizes`, or else the declared."""
    if not isinstance(tensors.op, Blank):
        return tensors.operands[0]
    if sizes is not None and any(size is None for size in sizes):
        declared = sure_sizes(tensors)
        if declared is not None and len(declared) == len(sizes):
            sizes = [b if a is None else a for a, b in zip(sizes, declared, strict=True)]
    known = [size for size in sizes or () if size is not None]
    if sizes is None or len(known) < len(sizes):
        return UNSHAPED
    return zeros(tensors.op.dtype, [length(tensors), *known])


def filled_like(tensors: Value, usual: Sequence[Size | None]) -> Value | Never:
    """The tensor of a blank list's items, with the `usual` sizes where it declares none."""
    declared = item_sizes(tensors)
    if declared is None:
        return filled(tensors, usual)
    if len(declared) != len(usual):
        return RAGGED
    sizes = list(usual)
    for axis, (own, other) in enumerate(zip(declared, usual, strict=True)):
        if own is not None and other is not None:
            sizes[axis] = own if proved_at_most(0, own) else ops.select(own < 0, other, own)
    return filled(tensors, sizes)


def stacked(tensors: Value, *wanted: Value) -> Value | Never:
    """The tensor of the list's items, for a read that declares their shape as `wanted`."""
    return filled(tensors, item_sizes(tensors, *wanted) if isinstance(tensors.op, Blank) else None)


def _target(tensors: Value, rows: Value) -> Value | Never:
    """The tensor of the list's items, which `rows` are about to join."""
    items = filled(tensors, ops.sizes(rows)[1:])
    if isinstance(items, Value):
        shapes = [Facts(x.dtype, x.shape[1:]) for x in (items, rows)]
        if shapes[0].contradicts(shapes[1]):
            return RAGGED
    return items


def extended(items: Value, more: Size) -> Value:
    """`items` with `more` unwritten ones at the end."""
    if isinstance(more, Value) and more.constant:
        (more,) = more.ints
    if isinstance(more, int) and not more:
        return items
    rest = [0] * (items.rank - 1)
    return ops.Pad(items, ops.vector([0, *rest]), ops.vector([more, *rest]), const(0, items.dtype))


def append(tensors: Value, rows: Value) -> Value | Never:
    if isinstance(tensors.op, Blank) and tensors.operands[0].splat == 0:
        return Items(rows)
    items = _target(tensors, rows)
    return items if isinstance(items, Never) else Items(ops.Concat(items, rows, axis=0))


def write_front(tensors: Value, rows: Value, *, grows: bool) -> Value | Never:
    """The list with `rows` for its first items."""
    count, total = ops.size(rows, 0), length(tensors)
    if isinstance(tensors.op, Blank):
        return Items(extended(rows, ops.maximum(total - count, 0) if grows else total - count))
    items = _target(tensors, rows)
    if isinstance(items, Never):
        return items
    rest = ops.slice_axis(items, 0, ops.minimum(count, total) if grows else count, total)
    return Items(rows if rest.shape[0] == 0 else ops.Concat(rows, rest, axis=0))


def write(
    tensors: Value, indices: Value, rows: Value, *, grows: bool, distinct: bool
) -> Value | Never:
    """The list with `rows` at `indices`. Unless they are `distinct`, the last write wins."""
    if counts_up(indices):
        return write_front(tensors, rows, grows=grows)
    items = _target(tensors, rows)
    if isinstance(items, Never):
        return items
    count = ops.size(rows, 0)
    indices = ops.reshape(ops.cast(indices, np.int64), [count])
    if grows:
        needed = ops.ReduceMax(ops.Concat(indices, const([-1], np.int64), axis=0), axes=[0]) + 1
        items = extended(items, ops.maximum(needed - ops.size(items, 0), 0))
    elif items.shape[0] == rows.shape[0] == 1:
        return Items(rows)
    places = ops.expand_dims(indices, [1])
    if distinct or (indices.constant and len(set(indices.ints)) == len(indices.ints)):
        return Items(ops.ScatterNd(items, places, rows))
    # A scatter leaves open which of two writes wins. So number the old items and then the rows,
    # keep the highest number that each place gets, and gather by those numbers.
    total = ops.size(items, 0)
    olds, news = ops.Iota(ops.vector([total])), ops.Iota(ops.vector([count])) + total
    latest = ops.ScatterNd(olds, places, news, combine="max")
    return Items(ops.Gather(ops.Concat(items, rows, axis=0), latest, axis=0))


def counts_up(indices: Value) -> bool:
    """Whether `indices` are 0, 1, 2 and so on, as TensorFlow 1 stacks and unstacks with."""
    if indices.constant:
        return indices.ints == tuple(range(len(indices.ints)))
    wide = isinstance(indices.op, ops.Cast) and indices.dtype in (np.int32, np.int64)
    return isinstance((indices.operands[0] if wide else indices).op, ops.Iota)
